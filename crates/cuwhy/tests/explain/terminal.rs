//! What changes when a person sits at a terminal.

use std::process::Command;

use crate::{cuwhy, folder};

const LOG: &str = "kernel.resources/registers.log";
const ESCAPE: char = '\x1b';

/// What a terminal shows when cuwhy runs on it, and the user types a text and then Ctrl-D.
fn on_a_terminal(arguments: &[&str], variables: &[(&str, &str)], typed: &str) -> String {
    let script = "import os, pty, sys\n\
        child, terminal = pty.fork()\n\
        if child == 0: os.execv(sys.argv[2], sys.argv[2:])\n\
        os.write(terminal, sys.argv[1].encode() + b'\\x04')\n\
        try:\n while shown := os.read(terminal, 4096): sys.stdout.buffer.write(shown)\n\
        except OSError: pass";
    let mut command = Command::new("python3");
    command.args(["-c", script, typed, env!("CARGO_BIN_EXE_cuwhy")]).args(arguments).current_dir(folder());
    for name in ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "CI"] {
        command.env_remove(name);
    }
    let output = command.env("TERM", "xterm").envs(variables.iter().copied()).output().unwrap();
    String::from_utf8(output.stdout).unwrap().replace("\r\n", "\n")
}

#[test]
fn a_terminal_is_asked_to_paste_the_log_and_a_pipe_is_not() {
    let shown = on_a_terminal(&["explain"], &[], "CUDA error: 701\n");
    assert!(shown.contains("Paste the log, then press Ctrl-D") && shown.contains("error[kernel.resources]"), "{shown}");
    assert!(!on_a_terminal(&["explain", LOG], &[], "").contains("Paste"));
    assert!(cuwhy(&["explain"], b"CUDA error: 701\n").stderr.is_empty());
}

#[test]
fn colour_reaches_only_a_terminal_that_wants_it() {
    let piped = String::from_utf8(cuwhy(&["explain", LOG], b"").stdout).unwrap();
    let coloured = on_a_terminal(&["explain", LOG], &[], "");
    assert!(coloured.contains(ESCAPE) && !piped.contains(ESCAPE));
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), piped);
    for variable in [("NO_COLOR", "1"), ("TERM", "dumb")] {
        assert_eq!(on_a_terminal(&["explain", LOG], &[variable], ""), piped);
    }
    assert!(!on_a_terminal(&["explain", LOG, "--format", "json"], &[], "").contains(ESCAPE));
}
