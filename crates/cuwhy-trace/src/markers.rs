//! Which launches have finished.
//!
//! After each launch the stream is told to write a count into pinned host memory. A fault stops the stream, so the
//! count that is left there names the last launch that finished. Each stream has a lane, which is locked from the
//! start of a launch to its marker: otherwise two threads could put a marker behind the other's launch.
//!
//! A few `regular` launches in a row share one marker, which is written after the last or before the next launch.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::calls::Launch;
use crate::driver::{self, LEGACY_STREAM, PER_THREAD_STREAM, ask};
use crate::sites::Site;
use crate::{lock, lock_soon};

const LANE_COUNT: usize = 1024;
/// The driver blocks a launch long before a stream has this many waiting.
const WAITING: usize = 1 << 14;
/// Without markers, so many of a stream's latest launches are kept.
const RECENT: usize = 16;
/// The most launches that share a marker.
const SHARERS: u32 = 6;

#[derive(Clone)]
pub struct Launched {
    pub number: u64,
    pub launch: Launch,
    pub site: Arc<Site>,
    pub shares_marker: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stream {
    context: usize,
    handle: usize,
    /// Tells the per-thread streams apart, which share one handle.
    thread: usize,
}

/// The address of a count, for the host and for the GPU.
#[derive(Clone, Copy)]
struct Slot {
    host: usize,
    device: usize,
}

pub struct Lane {
    stream: Stream,
    slot: Option<Slot>,
    /// The count that the newest marker writes.
    count: u32,
    /// How many launches wait for the next marker.
    unmarked: u32,
    /// Each with its count. Those at the front may have finished.
    launches: VecDeque<(u32, Launched)>,
}

struct Directory {
    /// The stream of each lane in use.
    streams: Vec<Stream>,
    /// The slots of each context. The driver frees them with the context.
    pages: Vec<(usize, Option<Slot>)>,
}

const NO_STREAM: Stream = Stream { context: 0, handle: 0, thread: 0 };
static LANES: [Mutex<Lane>; LANE_COUNT] = [const { Mutex::new(Lane::new(NO_STREAM, None)) }; LANE_COUNT];
static DIRECTORY: Mutex<Directory> = Mutex::new(Directory { streams: Vec::new(), pages: Vec::new() });
static ENABLED: AtomicBool = AtomicBool::new(false);
/// Some launch went without a marker.
static GAP: AtomicBool = AtomicBool::new(false);
thread_local!(static LAST_LANE: Cell<usize> = const { Cell::new(0) });

pub fn configure(enabled: bool) {
    ENABLED.store(enabled, Relaxed);
}

/// Whether every launch has had its marker.
pub fn are_complete() -> bool {
    ENABLED.load(Relaxed) && !GAP.load(Relaxed)
}

/// Locks the lane of a stream.
pub fn lane(context: usize, handle: usize) -> Option<MutexGuard<'static, Lane>> {
    let thread = if handle == PER_THREAD_STREAM { thread_number() } else { 0 };
    let stream = Stream { context, handle, thread };
    if let Some(lane) = LANES[LAST_LANE.get()].try_lock().ok().filter(|lane| lane.stream == stream) {
        return Some(lane);
    }
    loop {
        let Some(index) = lock(&DIRECTORY).lane_of(stream) else {
            GAP.store(true, Relaxed);
            return None;
        };
        LAST_LANE.set(index);
        let lane = lock(&LANES[index]);
        // Unless another stream took it over meanwhile.
        if lane.stream == stream {
            return Some(lane);
        }
    }
}

fn thread_number() -> usize {
    static THREADS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(1);
    thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

impl Directory {
    fn lane_of(&mut self, stream: Stream) -> Option<usize> {
        if let Some(index) = self.streams.iter().position(|known| *known == stream) {
            return Some(index);
        }
        let page = self.page_of(stream.context);
        // Idle lanes are reused early, to keep the search above short.
        let reusable = if self.streams.len() < 64 { 0 } else { self.streams.len() };
        let idle =
            (0..reusable).find_map(|index| Some((index, LANES[index].try_lock().ok().filter(|lane| lane.is_idle())?)));
        let (index, mut lane) = idle.or_else(|| Some((self.streams.len(), lock(LANES.get(self.streams.len())?))))?;
        let slot = page.map(|page| Slot { host: page.host + 4 * index, device: page.device + 4 * index });
        *lane = Lane::new(stream, slot);
        lane.count = lane.finished().unwrap_or(0);
        self.streams.resize(self.streams.len().max(index + 1), NO_STREAM);
        self.streams[index] = stream;
        Some(index)
    }

    fn page_of(&mut self, context: usize) -> Option<Slot> {
        if let Some((_, page)) = self.pages.iter().find(|(owner, _)| *owner == context) {
            return *page;
        }
        const PORTABLE_AND_MAPPED: u32 = 3;
        let driver = driver::get();
        let allocate = || {
            let host = ask(|host| driver.allocate_pinned(host, 4 * LANE_COUNT, PORTABLE_AND_MAPPED))?;
            Some(Slot { host, device: ask(|device| driver.device_pointer(device, host, 0))? })
        };
        let page = if ENABLED.load(Relaxed) { driver.beside_captures(allocate) } else { None };
        self.pages.push((context, page));
        page
    }
}

impl Lane {
    const fn new(stream: Stream, slot: Option<Slot>) -> Self {
        Self { stream, slot, count: 0, unmarked: 0, launches: VecDeque::new() }
    }

    /// Call it right after the launch.
    pub fn add(&mut self, launched: Launched) {
        let can_wait = launched.shares_marker && self.slot.is_some();
        if self.slot.is_none() {
            GAP.store(true, Relaxed);
            self.launches.drain(..self.launches.len().saturating_sub(RECENT - 1));
        }
        if self.launches.len() < WAITING {
            self.launches.push_back((self.count.wrapping_add(1), launched));
        }
        self.unmarked += 1;
        if !can_wait || self.unmarked >= SHARERS {
            self.mark();
        }
    }

    /// Puts a marker behind the launches that have none.
    pub fn mark(&mut self) {
        if std::mem::take(&mut self.unmarked) == 0 {
            return;
        }
        self.count = self.count.wrapping_add(1);
        let Some(slot) = self.slot else { return };
        let status = driver::get().write_value(self.stream.handle, slot.device, self.count, 0);
        if status != 0 && !driver::is_fault(status) {
            self.slot = None;
            GAP.store(true, Relaxed);
        }
        // Not each time: the GPU's writes keep the count out of the processor's cache.
        if self.count.is_multiple_of(32) {
            self.drop_finished();
        }
    }

    fn finished(&self) -> Option<u32> {
        // SAFETY: the page lives until `forget` takes the slot away.
        self.slot.map(|slot| unsafe { (slot.host as *const u32).read_volatile() })
    }

    fn drop_finished(&mut self) {
        let Some(finished) = self.finished() else { return };
        // Counts wrap around.
        while self.launches.pop_front_if(|(count, _)| finished.wrapping_sub(*count).cast_signed() >= 0).is_some() {}
        let next = self.launches.front().map_or(self.count, |(count, _)| count.wrapping_sub(1));
        // The launch that is running now came while the list was full.
        if next.wrapping_sub(finished).cast_signed() > 0 {
            GAP.store(true, Relaxed);
        }
    }

    fn is_idle(&self) -> bool {
        self.unmarked == 0 && self.finished().is_none_or(|finished| finished == self.count)
    }
}

fn each_lane(mut visit: impl FnMut(&mut Lane)) {
    let Some(used) = lock_soon(&DIRECTORY).map(|directory| directory.streams.len()) else {
        return GAP.store(true, Relaxed);
    };
    for lane in &LANES[..used] {
        match lock_soon(lane) {
            Some(mut lane) => visit(&mut lane),
            None => GAP.store(true, Relaxed),
        }
    }
}

/// A stream is being destroyed. Its work goes on, but a new stream may get its handle.
pub fn retire(handle: usize) {
    let Some(mut directory) = lock_soon(&DIRECTORY) else { return };
    for (lane, listed) in LANES.iter().zip(&mut directory.streams).filter(|(_, listed)| listed.handle == handle) {
        listed.handle = 0;
        lock(lane).stream.handle = 0;
    }
}

/// A context is being destroyed, and its slots with it.
pub fn forget(context: usize) {
    let mut directory = lock(&DIRECTORY);
    directory.pages.retain(|(owner, _)| *owner != context);
    for (lane, listed) in LANES.iter().zip(&mut directory.streams).filter(|(_, listed)| listed.context == context) {
        (*lock(lane), *listed) = (Lane::new(NO_STREAM, None), NO_STREAM);
    }
    drop(directory);
    crate::failures::expect_new_fault();
}

/// Before a wait for the whole context, where a marker in the default stream holds nothing else up.
pub fn catch_up(context: usize) {
    let default = Stream { context, handle: LEGACY_STREAM, thread: 0 };
    let index =
        lock_soon(&DIRECTORY).and_then(|directory| directory.streams.iter().position(|known| *known == default));
    if let Some(mut lane) = index.and_then(|index| LANES[index].try_lock().ok()).filter(|lane| lane.stream == default) {
        lane.mark();
    }
}

/// The program has waited for the whole context. Lanes without markers learn only so that their launches are done.
pub fn synchronized(context: usize, launches_before: u64) {
    if !are_complete() {
        each_lane(|lane| {
            if lane.stream.context == context && lane.slot.is_none() {
                lane.launches.retain(|(_, launched)| launched.number > launches_before);
            }
        });
    }
}

/// The launches that a fault may be due to, with their contexts: those before each stream's first missing marker,
/// or its latest few if it has no markers.
pub fn suspects() -> Vec<(usize, Launched)> {
    let mut suspects = Vec::new();
    each_lane(|lane| {
        lane.drop_finished();
        let oldest = lane.launches.front().map(|(count, _)| *count);
        let unfinished =
            lane.launches.iter().take_while(|(count, _)| lane.slot.is_none() || Some(*count) == oldest).take(RECENT);
        suspects.extend(unfinished.map(|(_, launched)| (lane.stream.context, launched.clone())));
    });
    suspects.sort_by_key(|(_, launched)| launched.number);
    suspects
}
