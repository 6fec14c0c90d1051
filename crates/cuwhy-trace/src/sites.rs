//! Where a call comes from.
//!
//! Unwinding takes many times as long as a launch. So each thread unwinds a call path once, and remembers where on the
//! stack its return addresses lay. A later call from the same depth that finds them all in place took the same path.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::os;
use crate::regular::History;

const FRAMES: usize = 56;
const PATHS_PER_THREAD: usize = 8192;

#[derive(Default)]
pub struct Site {
    /// Mangled names: one for a kernel, several for a graph, none for another call.
    pub kernels: Vec<String>,
    /// Return addresses, innermost first.
    pub stack: Vec<usize>,
    pub history: History,
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        self.kernels == other.kernels && self.stack == other.stack
    }
}

/// A return address on the stack. It is kept small, since it has left the processor's cache by the time it is needed.
struct Landmark {
    /// Bytes above the depth of the call.
    height: u32,
    low_half: u32,
}

struct Path {
    landmarks: Box<[Landmark]>,
    site: Arc<Site>,
}

#[derive(Default)]
struct Known {
    era: usize,
    count: usize,
    /// By subject and stack depth.
    paths: HashMap<(usize, usize), Vec<Path>, BuildHasherDefault<Multiply>>,
}

/// The standard hasher would cost more than the rest of the look-up.
#[derive(Default)]
struct Multiply(u64);

impl Hasher for Multiply {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
    }

    fn write_usize(&mut self, word: usize) {
        self.0 = (self.0 ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

static ERA: AtomicUsize = AtomicUsize::new(0);
thread_local!(static KNOWN: RefCell<Known> = RefCell::default());

/// Kernels are being unloaded, and others may get their handles.
pub fn forget() {
    ERA.fetch_add(1, Relaxed);
}

/// The site of the call in progress. `subject` stands for what `kernels` would give.
#[inline(never)]
pub fn here(subject: usize, kernels: &dyn Fn() -> Vec<String>) -> Arc<Site> {
    let depth = (&raw const subject).addr();
    let key = (subject, depth);
    let known = KNOWN.try_with(|known| known.borrow_mut().find(key));
    if let Ok(Some(site)) = known {
        return site;
    }
    let frames = os::stack(FRAMES);
    let (kernels, stack) = (kernels(), frames.iter().map(|frame| frame.return_address).collect());
    let site = Arc::new(Site { history: History::new(&kernels), kernels, stack });
    // The frames of this function and of the unwinder differ from call to call. The first has no slot.
    let callers = frames.iter().skip(1).filter(|frame| frame.slot.is_none_or(|slot| slot > depth));
    let landmark = |frame: &os::Frame| {
        Some(Landmark { height: (frame.slot? - depth).try_into().ok()?, low_half: frame.return_address as u32 })
    };
    if let Some(landmarks) = callers.map(landmark).collect() {
        let _ = KNOWN.try_with(|known| known.borrow_mut().add(key, Path { landmarks, site: site.clone() }));
    }
    site
}

impl Known {
    fn find(&mut self, key: (usize, usize)) -> Option<Arc<Site>> {
        let era = ERA.load(Relaxed);
        if self.era != era || self.count >= PATHS_PER_THREAD {
            *self = Self { era, ..Self::default() };
        }
        let (_, depth) = key;
        let in_place = |landmark: &Landmark| {
            let slot = (depth + landmark.height as usize) as *const usize;
            // SAFETY: slots are tried from the inside out, so each lies in a frame that the one before showed to be live.
            let address = unsafe { slot.read_volatile() };
            address as u32 == landmark.low_half
        };
        let path = self.paths.get(&key)?.iter().find(|path| path.landmarks.iter().all(in_place))?;
        Some(path.site.clone())
    }

    fn add(&mut self, key: (usize, usize), path: Path) {
        self.paths.entry(key).or_default().push(path);
        self.count += 1;
    }
}
