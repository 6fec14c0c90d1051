//! What happens around each call. A runtime call makes driver calls in turn: the innermost launch gets the marker,
//! and the outermost call, which is the one that the program wrote, is the one that fails.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use crate::calls::{Kind, Launch};
use crate::cupti::Event;
use crate::driver::{self, LEGACY_STREAM, NOT_READY, Status, ask};
use crate::journal::{self, Record};
use crate::markers::{self, Lane, Launched};
use crate::sites::{self, Site};
use crate::{driver_log, failures, graphs, os, unobserved};

static LAUNCHES: AtomicU64 = AtomicU64::new(0);
static EVER_CAPTURED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Thread {
    in_call: bool,
    in_runtime: bool,
    /// Held from the start of a launch to its marker.
    lane: Option<MutexGuard<'static, Lane>>,
    /// The driver's launch within the present call.
    attempt: Option<(Launch, Arc<Site>)>,
    shares_marker: bool,
    launches_before: u64,
}

thread_local!(static THREAD: RefCell<Thread> = RefCell::default());

pub fn launches() -> u64 {
    LAUNCHES.load(Relaxed)
}

/// Whether this thread is inside a call whose result CUPTI will report.
pub fn is_in_call() -> bool {
    THREAD.try_with(|thread| thread.borrow().in_call).unwrap_or(true)
}

pub fn enter(event: &Event) {
    let _ = THREAD.try_with(|thread| thread.borrow_mut().enter(event));
}

pub fn exit(event: &Event, status: Status) {
    let _ = THREAD.try_with(|thread| thread.borrow_mut().exit(event, status));
}

impl Thread {
    fn enter(&mut self, event: &Event) {
        if event.call.in_runtime || !self.in_runtime {
            (self.in_runtime, self.attempt, self.lane) = (event.call.in_runtime, None, None);
            self.in_call = true;
            driver_log::clear();
        }
        match event.call.kind {
            Kind::Launch(_) if !event.call.in_runtime => self.begin_launch(event, false),
            Kind::BeginCapture => EVER_CAPTURED.store(true, Relaxed),
            Kind::DestroyStream => markers::retire(event.arguments.word(0)),
            Kind::SynchronizeDevice => {
                self.launches_before = launches();
                if !journal::is_fork() {
                    markers::catch_up(event.context);
                }
            }
            Kind::Reset => settle(),
            _ => {}
        }
    }

    fn exit(&mut self, event: &Event, status: Status) {
        let call = event.call;
        if let Kind::Launch(_) = call.kind {
            // A runtime that is newer than CUPTI may launch through a driver call that CUPTI does not know.
            let unseen = call.in_runtime && self.attempt.is_none() && status == 0;
            if unseen {
                self.begin_launch(event, true);
            }
            if unseen || !call.in_runtime {
                self.end_launch(status);
            }
        }
        if self.in_runtime && !call.in_runtime {
            return;
        }
        (self.in_call, self.in_runtime) = (false, false);
        let attempt = self.attempt.take();
        match (call.kind, status) {
            (Kind::ReadError, _) => failures::was_read(status),
            (_, NOT_READY) => {}
            (_, 1..) => failures::call_failed(event, status, attempt),
            (kind, 0) => {
                match kind {
                    Kind::Instantiate => instantiated(event),
                    Kind::SynchronizeDevice => markers::synchronized(event.context, self.launches_before),
                    _ => {}
                }
                failures::call_succeeded(event, attempt.as_ref().map(|(_, site)| &**site));
            }
        }
    }

    fn begin_launch(&mut self, event: &Event, is_made: bool) {
        let Some(launch) = event.arguments.launch(event.call) else { return };
        let site = if launch.is_graph {
            sites::here(graphs::identity(launch.function), &|| graphs::kernels(launch.function))
        } else {
            sites::here(launch.function, &|| event.kernel().into_iter().collect())
        };
        self.shares_marker = site.history.may_share(&launch, launches());
        self.attempt = Some((launch, site));
        // A captured launch does not run now, and a marker would become part of the graph.
        let captured = EVER_CAPTURED.load(Relaxed)
            && launch.stream != LEGACY_STREAM
            && ask(|state| driver::get().is_capturing(launch.stream, state)).is_some_and(|state| state != 0);
        if !captured && event.context != 0 && !journal::is_fork() {
            self.lane = markers::lane(event.context, launch.stream);
        }
        // A marker behind this launch cannot part it from the earlier ones.
        if let Some(lane) = self.lane.as_mut().filter(|_| !self.shares_marker && !is_made) {
            lane.mark();
        }
    }

    fn end_launch(&mut self, status: Status) {
        let (Some(mut lane), Some((launch, site)), 0) = (self.lane.take(), &self.attempt, status) else { return };
        let number = LAUNCHES.fetch_add(1, Relaxed) + 1;
        lane.add(Launched { number, launch: *launch, site: site.clone(), shares_marker: self.shares_marker });
        drop(lane);
        if number.is_power_of_two() {
            write_progress(false);
        }
        // Only now, so that it runs before the runtime's own clean-up. Windows has ended the driver's threads by then.
        if number == 1 && cfg!(unix) {
            os::at_exit(settle_at_exit);
        }
    }
}

fn instantiated(event: &Event) {
    // SAFETY: every form of the call starts with the place of its result, which it has just filled in.
    let executable = unsafe { *(event.arguments.word(0) as *const usize) };
    graphs::instantiated(executable, event.arguments.word(1));
}

pub fn write_progress(ended: bool) {
    let record = Record::default().value("launches", launches()).value("markers", markers::are_complete());
    journal::write("progress", record.value("ended", ended));
}

extern "C" fn settle_at_exit() {
    if !journal::is_fork() {
        unobserved(settle);
    }
}

/// The program ends, or resets the device, without waiting for its kernels. No call would report their fault.
fn settle() {
    const PATIENCE: Duration = Duration::from_secs(2);
    let (driver, start) = (driver::get(), Instant::now());
    while !failures::has_fault() {
        let mut contexts: Vec<usize> = markers::suspects().into_iter().map(|(context, _)| context).collect();
        contexts.dedup();
        let mut busy = !contexts.is_empty() && markers::are_complete();
        for context in contexts.into_iter().filter(|&context| driver.push_context(context) == 0) {
            markers::catch_up(context);
            let status = driver.query_stream(LEGACY_STREAM);
            if driver::is_fault(status) {
                failures::unreported_fault(context, status);
            }
            driver.pop_context(&mut 0);
            busy |= status == NOT_READY;
        }
        if !busy {
            return;
        }
        if start.elapsed() > PATIENCE {
            return journal::write("abandoned", Record::default());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
