//! Commands for the user to paste at a prompt, quoted for their shell.

use serde::{Deserialize, Serialize};

use crate::Shell;

/// What cmd.exe acts on outside quotes.
const CMD_SPECIAL: [char; 7] = ['&', '|', '<', '>', '^', '(', ')'];

/// One program with its arguments, and the variables to set (or unset, for `None`) before it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandLine {
    pub variables: Vec<(String, Option<String>)>,
    pub words: Vec<String>,
}

impl CommandLine {
    /// At the end of a variable's value, this stands for the value that it had: `PATH=/x/bin:"$PATH"`.
    pub const OLD_VALUE: char = '\0';

    pub fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { variables: Vec::new(), words: words.into_iter().map(Into::into).collect() }
    }

    /// Sets a variable for the rest of the shell session.
    pub fn setting(name: &str, value: Option<&str>) -> Self {
        Self { variables: vec![(name.to_owned(), value.map(str::to_owned))], words: Vec::new() }
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.set(name, Some(value));
        self
    }

    /// Sets or unsets a variable, in place of any earlier setting.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        self.variables.retain(|(own, _)| own != name);
        self.variables.push((name.to_owned(), value.map(str::to_owned)));
    }

    /// The command as one line.
    pub fn quoted(&self, shell: Shell) -> String {
        let Some((program, arguments)) = self.words.split_first() else { return self.assignments(shell, None) };
        match shell {
            Shell::Posix => self.posix_line(program, arguments),
            Shell::Cmd => self.assignments(shell, Some(shell.quote_all(&self.words))),
            Shell::PowerShell => self.assignments(shell, Some(powershell_call(program, arguments))),
        }
    }

    /// Several commands as one line, to run one after the other.
    pub fn in_turn(commands: &[Self], shell: Shell) -> String {
        // Windows PowerShell 5.1 has no `&&`.
        let joint = if shell == Shell::PowerShell { "; " } else { " && " };
        commands.iter().map(|command| command.quoted(shell)).collect::<Vec<_>>().join(joint)
    }

    fn assignments(&self, shell: Shell, then: Option<String>) -> String {
        let assignments = self.variables.iter().map(|(name, value)| shell.assignment(name, value.as_deref()));
        assignments.chain(then).collect::<Vec<_>>().join(if shell == Shell::Cmd { " & " } else { "; " })
    }

    fn posix_line(&self, program: &str, arguments: &[String]) -> String {
        let quote = |word: &str| Shell::Posix.quote(word);
        let unset = self.variables.iter().filter(|(_, value)| value.is_none());
        let mut words: Vec<String> = unset.map(|(name, _)| format!("-u {}", quote(name))).collect();
        if !words.is_empty() {
            words.insert(0, "env".to_owned());
        }
        words.extend(self.variables.iter().filter_map(|(name, value)| Some(posix_setting(name, value.as_ref()?))));
        words.push(if program.contains('=') { posix_string(program) } else { quote(program) });
        spaced(words.into_iter().chain(arguments.iter().map(|word| quote(word))))
    }
}

impl Shell {
    /// `word` as one argument. For a program's arguments in PowerShell, prefer [`CommandLine::quoted`], which also
    /// gets quotes past Windows PowerShell 5.1.
    pub fn quote(self, word: &str) -> String {
        let plain = |extra: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || extra.contains(c));
        match self {
            // zsh expands a leading `=`.
            Self::Posix if plain("_-+=/.,:@%") && !word.starts_with('=') => word.to_owned(),
            Self::Posix => posix_string(word),
            Self::Cmd if plain("_-+=/.,:@\\") => word.to_owned(),
            Self::Cmd => cmd_word(word),
            // PowerShell splits a word that starts with a dash at its first dot or colon.
            Self::PowerShell if plain("_-+=/") || (plain("_-+=/.:\\") && !word.starts_with('-')) => word.to_owned(),
            Self::PowerShell => powershell_string(word),
        }
    }

    /// `words` as arguments in a row.
    pub fn quote_all(self, words: &[String]) -> String {
        spaced(words.iter().map(|word| self.quote(word)))
    }

    fn assignment(self, name: &str, value: Option<&str>) -> String {
        let front = value.and_then(|value| value.strip_suffix(CommandLine::OLD_VALUE));
        match (self, value) {
            (Self::Posix, Some(value)) => format!("export {}", posix_setting(name, value)),
            // The old value must stay in quotes, where carets do not work. So what could end them is given up.
            (Self::Cmd, _) if let Some(front) = front => {
                format!("set \"{name}={}%{name}%\"", front.replace(['"', '%'], "?"))
            }
            (Self::PowerShell, _) if let Some(front) = front => {
                format!("$env:{name} = {} + $env:{name}", powershell_string(front))
            }
            (Self::Posix, None) => format!("unset {name}"),
            (Self::Cmd, value) => {
                let value = value.unwrap_or_default();
                let setting = format!("\"{name}={value}\"");
                format!("set {}", if value.contains('%') || escapes_quotes(value) { carets(&setting) } else { setting })
            }
            (Self::PowerShell, Some(value)) => format!("$env:{name} = {}", powershell_string(value)),
            (Self::PowerShell, None) => format!("$env:{name} = $null"),
        }
    }
}

fn spaced(words: impl Iterator<Item = String>) -> String {
    words.collect::<Vec<_>>().join(" ")
}

fn posix_setting(name: &str, value: &str) -> String {
    match value.strip_suffix(CommandLine::OLD_VALUE) {
        Some(front) => format!("{name}={}\"${name}\"", Shell::Posix.quote(front)),
        None => format!("{name}={}", Shell::Posix.quote(value)),
    }
}

fn posix_string(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `word` in quotes, as the C runtime reads it. Source: Microsoft's "Parsing C command-line arguments".
fn runtime_string(word: &str, inner_quote: &str) -> String {
    let double_last_backslashes = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
    format!("\"{}\"", word.split('"').map(double_last_backslashes).collect::<Vec<_>>().join(inner_quote))
}

/// cmd.exe knows no `\"`, so a quote inside the text would leave what follows it unprotected.
fn escapes_quotes(text: &str) -> bool {
    let quotes = text.matches('"').count();
    quotes % 2 == 1 || (quotes > 0 && text.contains(CMD_SPECIAL))
}

/// `%NAME%` is expanded even in quotes. With a caret before each sign, `NAME^` is looked up, and is never set.
fn carets(text: &str) -> String {
    let special = |c: char| CMD_SPECIAL.contains(&c) || c == '"' || c == '%';
    text.chars().flat_map(|c| special(c).then_some('^').into_iter().chain([c])).collect()
}

fn cmd_word(word: &str) -> String {
    if escapes_quotes(word) || (word.contains('"') && word.contains('%')) {
        carets(&runtime_string(word, "\\\""))
    } else {
        // The parts between percent signs are quoted apart, so that no two signs enclose a variable's name.
        let quoted =
            |part: &str| if part.is_empty() && !word.is_empty() { String::new() } else { runtime_string(part, "\\\"") };
        word.split('%').map(quoted).collect::<Vec<_>>().join("^%")
    }
}

/// PowerShell ends a string at a curly quote too.
fn powershell_string(text: &str) -> String {
    let doubled: String =
        text.chars().flat_map(|c| std::iter::repeat_n(c, 1 + usize::from("'‘’‚‛".contains(c)))).collect();
    format!("'{doubled}'")
}

/// Windows PowerShell 5.1 drops an empty argument and the quotes inside one, and breaks one that has a space and ends
/// in a backslash; 7.3 mended that (about_Parsing). Both pass on a word that is quoted for the C runtime already, once
/// 7 is told to act as 5.1 does.
fn powershell_call(program: &str, arguments: &[String]) -> String {
    let quote = |word: &str| Shell::PowerShell.quote(word);
    let spoiled = |word: &str| word.is_empty() || word.contains('"') || (word.contains(' ') && word.ends_with('\\'));
    // With `\"`, 5.1 would lose count of the quotes, and add its own.
    let argument = |word: &String| if spoiled(word) { quote(&runtime_string(word, "\"\"")) } else { quote(word) };
    let start =
        Some(quote(program)).filter(|quoted| quoted == program).unwrap_or_else(|| format!("& {}", quote(program)));
    let call = spaced(std::iter::once(start).chain(arguments.iter().map(argument)));
    if arguments.iter().any(|word| spoiled(word)) {
        format!("& {{ $PSNativeCommandArgumentPassing = 'Legacy'; {call} }}")
    } else {
        call
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shell_gets_its_own_quoting() {
        let command = CommandLine::new(["nvcc", "-I../a b", "k.cu"]).with("A", "x y");
        assert_eq!(command.quoted(Shell::Posix), "A='x y' nvcc '-I../a b' k.cu");
        assert_eq!(command.quoted(Shell::Cmd), r#"set "A=x y" & nvcc "-I../a b" k.cu"#);
        assert_eq!(command.quoted(Shell::PowerShell), "$env:A = 'x y'; nvcc '-I../a b' k.cu");
    }

    #[test]
    fn what_windows_powershell_would_spoil_is_passed_verbatim() {
        let command = CommandLine::new([r"C:\a b\nvcc", "-O2", r"-IC:\a b\", r#"-DA="x""#, "k.cu"]);
        let call = r#"& 'C:\a b\nvcc' -O2 '"-IC:\a b\\"' '"-DA=""x"""' k.cu"#;
        assert_eq!(
            command.quoted(Shell::PowerShell),
            format!("& {{ $PSNativeCommandArgumentPassing = 'Legacy'; {call} }}")
        );
    }

    #[test]
    fn cmd_expands_no_variable_and_runs_no_second_command() {
        let path = CommandLine::setting("PATH", Some(&format!("a\"&b&\";{}", CommandLine::OLD_VALUE)));
        assert_eq!(path.quoted(Shell::Cmd), r#"set "PATH=a?&b&?;%PATH%""#);
        assert_eq!(Shell::Cmd.quote("a %PATH%"), r#""a "^%"PATH"^%"#);
        assert_eq!(Shell::Cmd.quote(r#"-DA="x&y""#), r#"^"-DA=\^"x^&y\^"^""#);
    }
}
