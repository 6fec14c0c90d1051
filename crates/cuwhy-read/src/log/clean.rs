//! Removes what terminals, CI systems, launchers and forums add to a line.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Longer lines are read in pieces of this size.
const LONGEST_LINE: usize = 1 << 16;

/// A line as it was shown, before wrapped ones are joined.
pub struct Line {
    pub number: u64,
    /// Without prefixes, but with its indentation.
    pub text: String,
    /// In characters, with prefixes.
    pub width: usize,
}

static ESCAPE_CODE: LazyLock<Regex> = LazyLock::new(|| {
    // Pasting and CI viewers turn the escape byte into a picture, a caret form or the replacement character.
    regex(
        r"(?:\x1b|\u{241b}|\u{2190}|\u{fffd}|\^\[|\\033|\\x1b|\\u001b)\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B|\[[0-9;]{1,11}m\[K",
    )
});

static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // `gh run view --log`, and the time stamps of CI systems and loggers
        r"(?:[^\t]+\t[^\t]+\t)?\[?[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.,]{8,}(?:Z|[+-][0-9:]{4,5})?\]?:? ?",
        r"\[[0-9]{2}:[0-9]{2}:[0-9.,]{2,}\]:? ?|[0-9]{2}:[0-9]{2}:[0-9]{2} ",
        // Docker's builder, and Compose
        r"#[0-9]+ [0-9]+\.[0-9]+(?: |$)|[0-9]+\.[0-9]{1,3} |[A-Za-z][A-Za-z0-9_.-]*[-_][0-9]+ +\| ?",
        // MSBuild
        r" *[0-9]+(?::[0-9]+)?>",
        // torchrun, Open MPI, Slurm, Ray, vLLM
        r"\[(?:rank ?|default)[0-9]+\]:? ?|\[[0-9]+,[0-9]+\]<std(?:out|err)>: ?| {0,3}[0-9]{1,4}: |\([A-Za-z0-9_ ]*pid=[0-9]+[^)]*\) ?",
        // Markdown's quotation; an editor's, a package manager's or cargo's tag
        r">(?: |$)|\[(?:build|cmake|main|proc)\] |##\[[a-z]+\]|npm (?:ERR!|error) | *cargo::?warning=|warning: [A-Za-z0-9_-]+@[0-9][^ ]*: ?| *= note: ",
    ];
    regex(&format!("^(?:{})+", forms.join("|")))
});

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed, and tests run it")
}

/// The lines that one line of the file shows: carriage returns and escaped line ends make several.
pub fn lines(number: u64, text: &str) -> Vec<Line> {
    let text = unescape(text);
    let text = if text.contains('[') || text.contains('\x1b') { ESCAPE_CODE.replace_all(&text, "") } else { text };
    let text = plain_characters(&text);
    let mut lines = Vec::new();
    for mut shown in text.trim_end_matches('\r').split(['\r', '\n']) {
        loop {
            let (piece, rest) = shown.split_at(shown.floor_char_boundary(LONGEST_LINE));
            let bare = &piece[PREFIX.find(piece).map_or(0, |prefix| prefix.end())..];
            let is_fence = bare.trim_start().starts_with("```") && !bare.trim().contains(' ');
            lines.push(Line {
                number,
                text: if is_fence { "" } else { bare }.to_owned(),
                width: piece.chars().count(),
            });
            shown = rest;
            if shown.is_empty() {
                break;
            }
        }
    }
    lines
}

/// Undoes the typography of forums and of gcc, and drops control characters.
fn plain_characters(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '‘' | '’' | '‚' | '′' | '´' => plain.push('\''),
            '“' | '”' | '„' | '«' | '»' | '″' => plain.push('"'),
            '–' | '—'
                if characters.peek().is_some_and(|next| next.is_alphabetic())
                    && !plain.ends_with(char::is_alphanumeric) =>
            {
                plain.push_str("--");
            }
            '–' | '—' | '‑' | '−' => plain.push('-'),
            '…' => plain.push_str("..."),
            '：' => plain.push(':'),
            '\u{a0}' | '\u{202f}' | '\u{3000}' => plain.push(' '),
            '\t' | '\r' | '\n' => plain.push(character),
            '\u{feff}' | '\u{200b}' => {}
            _ if character.is_control() => {}
            _ => plain.push(character),
        }
    }
    let entities = [("&quot;", "\""), ("&#39;", "'"), ("&#x27;", "'"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];
    if plain.contains('&') { entities.iter().fold(plain, |text, (from, to)| text.replace(from, to)) } else { plain }
}

/// Opens output that was printed inside a Python or JSON string.
fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains("\\n") {
        return text.into();
    }
    match unescaped(text) {
        Some(opened) if opened.contains('\n') => {
            // What stands before the string's opening quote is no part of its first line.
            let first = opened.lines().next().unwrap_or_default();
            let start = ["\":\"", "\": \""].iter().filter_map(|quote| Some(first.rfind(quote)? + quote.len())).max();
            start.map_or_else(|| opened.clone(), |start| format!("{}\n{}", &opened[..start], &opened[start..])).into()
        }
        _ => text.into(),
    }
}

/// `None` if a backslash is no escape, as in a Windows path; there `\n` starts a name.
fn unescaped(text: &str) -> Option<String> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(before.as_bytes());
        let number = |digits: usize| u32::from_str_radix(escape.get(1..=digits)?, 16).ok();
        // `bin\nvcc` is a path, but `\nversion` is a new line.
        let is_name = ["nv", "ninja", "num"].iter().any(|name| escape.starts_with(name)) && !escape.starts_with("nver");
        if is_name && !before.is_empty() {
            return None;
        }
        let mut put = |escaped: &[u8], length: usize| {
            bytes.extend_from_slice(escaped);
            length
        };
        let length = match escape.bytes().next() {
            Some(b'n') => put(b"\n", 1),
            Some(b'r') => put(b"\r", 1),
            Some(b't') => put(b"\t", 1),
            Some(sign @ (b'\\' | b'"' | b'\'' | b'/')) => put(&[sign], 1),
            Some(b'x') => put(&[number(2)? as u8], 3),
            Some(b'u') => {
                let character = char::from_u32(number(4)?).unwrap_or(char::REPLACEMENT_CHARACTER);
                put(character.encode_utf8(&mut [0; 4]).as_bytes(), 5)
            }
            Some(_) => return None,
            None => 0,
        };
        rest = &escape[length..];
    }
    bytes.extend_from_slice(rest.as_bytes());
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    fn shown(text: &str) -> Vec<String> {
        super::lines(1, text).into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn prefixes_and_colours_go() {
        for prefix in ["2026-01-02T03:04:05.678Z #7 1.25 ", "> > ", "  12>", "[rank3]: ", "warning: k@0.1.0: "] {
            assert_eq!(shown(&format!("{prefix}\x1b[1ma.cu(3): error\x1b[0m\r")), ["a.cu(3): error"], "{prefix}");
        }
    }

    #[test]
    fn escaped_line_ends_are_opened_but_paths_are_not() {
        assert_eq!(shown(r"b'one\nnvcc fatal: C:\\new'"), ["b'one", r"nvcc fatal: C:\new'"]);
        for path in [r"C:\new\Temp", r"bin\nvcc.exe"] {
            assert_eq!(shown(path), [path]);
        }
    }
}
