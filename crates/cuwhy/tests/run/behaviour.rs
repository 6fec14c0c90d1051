//! The program runs as it would alone, and cuwhy leaves nothing behind.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use cuwhy_testkit::{Outcome, Run, Sandbox};

use crate::{CUWHY, report, run, with_driver};

#[test]
fn input_and_output_pass_through_and_nothing_is_left() {
    let sandbox = with_driver();
    let input = File::open(sandbox.write("input", "one\n\x1b[1mtwo")).unwrap();
    let outcome = run(&sandbox, "./program echo fine").stdin(input).succeeds();
    assert_eq!(outcome.stdout, "one\n\x1b[1mtwo");
    assert_eq!(outcome.stderr, "cuwhy: no CUDA error in 1 launch. The program exited with status 0.\n");
    assert_eq!(fs::read_dir(sandbox.tmp()).unwrap().count(), 0);
}

fn sh(sandbox: &Sandbox, line: &str) -> Outcome {
    sandbox.sh(line).env("CUWHY", CUWHY).run()
}

#[test]
fn a_signal_that_the_program_handles_reaches_it_and_the_report_follows() {
    for signal in ["USR1", "USR2", "ALRM"] {
        let script = format!("trap 'echo saved; exit' {signal}; kill -{signal} $PPID; while :; do sleep 0.1; done");
        let outcome = run(&Sandbox::new(), "sh -c").arg(script).succeeds();
        assert!(outcome.stdout == "saved\n" && outcome.stderr.contains("status 0"), "{outcome:?}");
    }
}

#[test]
fn what_the_program_leaves_running_lives_on_and_is_heard() {
    let late = "(until [ -e ended ]; do sleep 0.1; done; echo late) & echo early";
    let outcome = sh(&Sandbox::new(), &format!("($CUWHY run -- sh -c '{late}'; touch ended) | cat"));
    assert_eq!(outcome.stdout, "early\nlate\n");
}

#[test]
fn output_that_cannot_be_written_is_no_success_and_kills_nothing() {
    let sandbox = Sandbox::new();
    let outcome = sh(&sandbox, "$CUWHY run -- sh -c 'seq 100000 && touch done' >/dev/full");
    assert!(outcome.code == Some(2) && outcome.stderr.contains("output was lost: No space"), "{outcome:?}");
    assert!(sandbox.path().join("done").exists());
    assert!(sh(&sandbox, "$CUWHY run -- yes | head -1").stderr.contains("status 141"));
}

#[test]
fn the_library_is_not_unpacked_where_others_could_swap_it() {
    let sandbox = Sandbox::new();
    let script = r#"echo "$CUDA_INJECTION64_PATH"; stat -c %a "$(dirname "$CUDA_INJECTION64_PATH")""#;
    for (mode, is_used) in [(0o1777, true), (0o777, false)] {
        fs::set_permissions(sandbox.tmp(), Permissions::from_mode(mode)).unwrap();
        let printed = run(&sandbox, "sh -c").arg(script).succeeds().stdout;
        assert_eq!(printed.starts_with(sandbox.tmp().to_str().unwrap()), is_used, "{printed}");
        assert!(printed.ends_with(".so\n700\n"), "{printed}");
    }
}

#[test]
fn a_recording_gives_the_same_report() {
    let sandbox = with_driver();
    let (_, live) = report(&mut run(&sandbox, "--format json --record trace.json ./program wide stray wait"));
    assert_eq!(report(&mut run(&sandbox, "--format json --replay trace.json")), (1, live));
}

#[test]
fn bad_input_is_named_before_anything_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.json", "{}");
    sandbox.write("notes.txt", "hello");
    for (line, complaint) in [
        ("./absent", "cannot run ./absent"),
        ("--replay empty.json", "not a recording"),
        ("--replay notes.txt", "notes.txt is not a recording"),
        ("--cupti . echo ran", "is not a file"),
        ("--record no/such.json echo ran", "cannot write no/such.json"),
        ("--output no/such.txt echo ran", "cannot write no/such.txt"),
    ] {
        let outcome = run(&sandbox, line).run();
        assert!(
            outcome.code == Some(2) && outcome.stderr.contains(complaint) && outcome.stdout.is_empty(),
            "{outcome:?}"
        );
    }
}
