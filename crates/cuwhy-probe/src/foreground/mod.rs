//! Runs the user's own command as their shell would, and listens to what it prints.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use cuwhy_model::AnyPath;

use crate::machine::real;
use crate::{Ending, Machine, interrupt, lookup};

/// A server that the command left running, such as MSBuild's or sccache's, keeps the streams open for good.
const SILENCE: Duration = Duration::from_millis(300);
/// Of such a server's output, no more is waited for than a pipe can have held when the command ended.
const LEFT_IN_PIPES: usize = 2 << 20;
const CHUNK: usize = 1 << 16;

static ASKED_TO_STOP: AtomicBool = AtomicBool::new(false);
static LOST_OUTPUT: OnceLock<io::Error> = OnceLock::new();

/// The child's end of a stream, and cuwhy's.
struct Channel {
    child: std::process::Stdio,
    own: File,
}

enum Event {
    /// A relay has begun to write, which takes as long as the reader behind it likes.
    Writing(usize),
    /// It has finished. These are the whole lines so far.
    Wrote(Vec<u8>),
    Ended(io::Result<Ending>),
}

/// The command that `words` name, found as a shell would find it, but never in the current folder alone.
pub fn command(machine: &dyn Machine, words: &[OsString]) -> io::Result<Command> {
    let (program, arguments) = words.split_first().ok_or_else(|| io::Error::other("no command was given"))?;
    let written = program.to_string_lossy();
    let mut command = Command::new(program);
    let is_bare = AnyPath::new(written.as_ref()).parent().is_none();
    match lookup::resolve(machine, &written) {
        // The standard library finds no batch file; cmd.exe does.
        Some(found) if machine.is_windows() => command = Command::new(found.as_str()),
        None if is_bare && lookup::in_folder(machine, &machine.current_dir(), &written).is_some() => {
            let here = if machine.is_windows() { r".\" } else { "./" };
            let reason = format!("cannot run {written}: it is not on PATH; write {here}{written} for the one here");
            return Err(io::Error::new(io::ErrorKind::NotFound, reason));
        }
        _ => {}
    }
    command.args(arguments);
    Ok(command)
}

/// Runs `command` to its end. Its output passes through unchanged, and `listen` gets it too, in whole lines.
pub fn run(mut command: Command, mut listen: impl FnMut(&[u8])) -> io::Result<Ending> {
    let (sender, events) = mpsc::sync_channel(16);
    let (out, shared) = os::channel(&io::stdout(), os::streams_are_one())?;
    command.stdout(out.child);
    let mut open = vec![(relay(out.own, io::stdout(), sender.clone()), os::unbuffered(&io::stdout()))];
    if let Some(shared) = shared {
        command.stderr(shared);
    } else {
        let (err, _) = os::channel(&io::stderr(), false)?;
        command.stderr(err.child);
        open.push((relay(err.own, io::stderr(), sender.clone()), os::unbuffered(&io::stderr())));
    }

    let id = Arc::new(OnceLock::<Option<u32>>::new());
    let known = id.clone();
    let diversion = interrupt::divert(move |signal| {
        ASKED_TO_STOP.fetch_or(os::asks_to_stop(signal), Ordering::Relaxed);
        known.wait().iter().for_each(|id| os::forward(*id, signal));
    });
    let spawned = command.spawn();
    id.get_or_init(|| spawned.as_ref().ok().map(std::process::Child::id));
    let mut child = spawned.map_err(|error| not_started(&command, &error))?;
    // It holds the child's ends of the streams.
    drop(command);
    thread::spawn(move || {
        let ending = child.wait().map(real::os::ending);
        drop(diversion);
        sender.send(Event::Ended(ending))
    });

    let (mut ending, mut writing, mut late) = (None, 0, 0);
    while late < LEFT_IN_PIPES {
        match events.recv_timeout(SILENCE) {
            Ok(Event::Writing(length)) => {
                writing += 1;
                late += if ending.is_some() { length.max(256) } else { 0 };
            }
            Ok(Event::Wrote(lines)) => {
                writing -= 1;
                listen(&lines);
            }
            Ok(Event::Ended(result)) => ending = Some(result),
            Err(RecvTimeoutError::Timeout) if ending.is_none() || writing > 0 => {}
            Err(_) => break,
        }
    }
    for (from, to) in open.into_iter().filter_map(|(from, to)| Some((from.upgrade()?, to?))) {
        os::keep_relaying(&from, to);
    }
    ending.unwrap_or_else(|| Err(io::Error::other("the command's status was lost")))
}

/// Ends when `from` does, or when nobody reads `to` any more: the child then meets a broken pipe, as without cuwhy.
/// What it returns lives as long as it does.
fn relay(from: File, to: impl os::Stream + Send + 'static, events: SyncSender<Event>) -> Weak<File> {
    let from = Arc::new(from);
    let alive = Arc::downgrade(&from);
    thread::spawn(move || {
        let (mut buffer, mut line) = (vec![0; CHUNK], Vec::new());
        let mut to = os::unbuffered(&to)?;
        loop {
            let bytes = match (&*from).read(&mut buffer) {
                Ok(length @ 1..) => &buffer[..length],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                // A terminal reports its end as an error.
                _ => &[],
            };
            let _ = events.send(Event::Writing(bytes.len()));
            let goes_on = !bytes.is_empty() && pass(bytes, &mut to);
            let whole = memchr::memrchr(b'\n', bytes).map_or(0, |end| line.len() + end + 1);
            line.extend_from_slice(bytes);
            let cut = if goes_on && line.len() - whole < 16 * CHUNK { whole } else { line.len() };
            events.send(Event::Wrote(line.drain(..cut).collect())).ok()?;
            if !goes_on {
                return Some(());
            }
        }
    });
    alive
}

/// Says whether anybody still reads. A full disk would not have killed the child, so it must not become a broken pipe.
fn pass(bytes: &[u8], to: &mut File) -> bool {
    match to.write_all(bytes) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return false,
        Err(error) => drop(LOST_OUTPUT.set(error)),
        Ok(()) => {}
    }
    true
}

/// Why some of the command's output could not be written. The command has not heard of it.
pub fn lost_output() -> Option<&'static io::Error> {
    LOST_OUTPUT.get()
}

fn not_started(command: &Command, error: &io::Error) -> io::Error {
    let program = command.get_program();
    let name = program.to_string_lossy();
    let is_here = std::path::Path::new(program).is_file();
    let is_bare = AnyPath::new(name.as_ref()).parent().is_none();
    let reason = match error.kind() {
        io::ErrorKind::NotFound if is_here && !is_bare => {
            "the interpreter or loader that it names is missing".to_owned()
        }
        io::ErrorKind::NotFound if name.contains([' ', '=']) => {
            "there is no such program. Give the command as separate words, with variables before `cuwhy`".to_owned()
        }
        io::ErrorKind::NotFound if is_bare => "command not found on PATH".to_owned(),
        io::ErrorKind::NotFound => "no such file".to_owned(),
        _ if error.raw_os_error() == Some(os::NOT_A_PROGRAM) => {
            "it is neither a program for this machine nor a script that starts with #!".to_owned()
        }
        _ => error.to_string(),
    };
    io::Error::new(error.kind(), format!("cannot run {name}: {reason}"))
}

/// Whether the user stopped the command, so that there is nothing to explain.
pub fn was_interrupted(ending: &Ending) -> bool {
    const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;
    const HANG_UP: i32 = 1;
    const TERMINATE: i32 = 15;
    // ninja and pip catch the signal, and exit as if they had failed.
    ASKED_TO_STOP.load(Ordering::Relaxed)
        || matches!(
            ending,
            Ending::Signal(HANG_UP | interrupt::CTRL_C | TERMINATE) | Ending::Code(STATUS_CONTROL_C_EXIT)
        )
}

/// The status to exit with. A Windows status that a byte cannot hold ends cuwhy here, so write the report first.
pub fn pass_on(ending: &Ending) -> u8 {
    match *ending {
        Ending::Code(code) => u8::try_from(code).unwrap_or_else(|_| std::process::exit(code.cast_signed())),
        Ending::Signal(signal) => u8::try_from(128 + signal).unwrap_or(u8::MAX),
        Ending::TimedOut | Ending::NotStarted(..) => 1,
    }
}
