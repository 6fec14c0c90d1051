//! Ctrl-C ends every child and removes every scratch folder. The first child or folder sets this up.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use crate::machine::real::os::{self, Tree};

/// SIGINT. On Windows every request to stop has this number.
pub const CTRL_C: i32 = 2;

type Handler = Arc<dyn Fn(i32) + Send + Sync>;

/// What must not outlive cuwhy.
pub(crate) struct Litter {
    pub trees: Vec<Arc<Tree>>,
    pub folders: Vec<PathBuf>,
    diverted: Option<Handler>,
}

static LITTER: Mutex<Litter> = Mutex::new(Litter { trees: Vec::new(), folders: Vec::new(), diverted: None });

pub(crate) fn litter() -> MutexGuard<'static, Litter> {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(os::watch_interrupts);
    LITTER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends when dropped.
#[must_use]
pub struct Diversion(());

/// Hands Ctrl-C and other signals to `handler` in place of ending cuwhy: for the time that the user's own program
/// runs in the foreground, where it gets Ctrl-C itself and may take its time.
pub fn divert(handler: impl Fn(i32) + Send + Sync + 'static) -> Diversion {
    litter().diverted = Some(Arc::new(handler));
    Diversion(())
}

impl Drop for Diversion {
    fn drop(&mut self) {
        litter().diverted = None;
    }
}

pub(crate) fn arrived(signal: i32) {
    let diverted = litter().diverted.clone();
    diverted.map_or_else(|| exit(signal), |handler| handler(signal));
}

/// Cleans up, and ends cuwhy as `signal` would have.
pub fn exit(signal: i32) -> ! {
    // Never released, so that other threads start nothing new and report nothing of the children killed here.
    let litter = litter();
    litter.trees.iter().for_each(|tree| tree.kill());
    litter.folders.iter().for_each(|folder| remove_folder(folder));
    crate::progress::erase();
    os::die_of(signal)
}

/// A process that was just killed may hold or add a file for a moment longer.
pub(crate) fn remove_folder(folder: &Path) {
    for _ in 0..40 {
        if std::fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            return;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}
