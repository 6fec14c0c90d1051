//! Streams and signals of a foreground child on Windows.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, OwnedHandle};
use std::process::Stdio;

use super::Channel;

pub(super) use std::os::windows::io::AsHandle as Stream;

/// `ERROR_BAD_EXE_FORMAT`
pub(super) const NOT_A_PROGRAM: i32 = 193;

/// The standard library's own streams refuse to write a console anything but UTF-8, and MSVC prints in a code page.
pub(super) fn unbuffered(stream: &impl AsHandle) -> Option<File> {
    stream.as_handle().try_clone_to_owned().ok().map(File::from)
}

/// Whether standard output and error lead to one place. One channel then keeps their lines in order.
pub(super) fn streams_are_one() -> bool {
    use io::IsTerminal;
    io::stdout().is_terminal() && io::stderr().is_terminal()
}

/// A pipe, and if `twice`, a second end for the child.
pub(super) fn channel(_like: &impl AsHandle, twice: bool) -> io::Result<(Channel, Option<Stdio>)> {
    let (own, child) = io::pipe()?;
    let second = twice.then(|| child.try_clone()).transpose()?;
    Ok((Channel { child: child.into(), own: OwnedHandle::from(own).into() }, second.map(Stdio::from)))
}

/// Windows has no SIGPIPE, so what the child left running lives on.
pub(super) fn keep_relaying(_from: &File, _to: File) {}

pub(super) fn asks_to_stop(_signal: i32) -> bool {
    true
}

/// Windows sends Ctrl-C to every process of the console.
pub(super) fn forward(_child: u32, _signal: i32) {}
