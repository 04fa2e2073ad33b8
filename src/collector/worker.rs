//! The threads that mark and refine beside the program.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use super::{Core, Progress, Urgency};
use crate::barrier::Barrier;
use crate::config::ConfigError;
use crate::sync::Ordering::Relaxed;
use crate::threads::{RUNNING, Role, Thread, WORKER};
use crate::unwind::AbortOnUnwind;

/// With no core to itself, a worker rests this long between slices, and leaves the rest to pacing. A busy one would
/// take a mutator off its core for a whole time slice of the system's.
const REST: Duration = Duration::from_millis(2);
const LOGS_PER_SLICE: usize = 8;

/// Dropping this ends the threads.
pub struct Workers {
    core: Arc<Core>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn start(core: &Arc<Core>) -> Result<Workers, ConfigError> {
        let mut workers = Workers { core: core.clone(), threads: Vec::new() };
        for index in 0..core.layout.concurrent_threads {
            let (core, name) = (core.clone(), format!("g1gc worker {index}"));
            let thread = std::thread::Builder::new().name(name.clone()).spawn(move || work(&core, index, name));
            workers
                .threads
                .push(thread.map_err(|source| ConfigError::System { action: "start a worker".into(), source })?);
        }
        Ok(workers)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // Relaxed: the alarm's lock orders this before a worker's next look.
        self.core.is_shutting_down.store(true, Relaxed);
        self.core.logs.alarm.ring();
        // A listener that owns the heap may be dropping it on a worker, which the others may be waiting for.
        if self.threads.iter().all(|thread| thread.thread().id() != std::thread::current().id()) {
            self.threads.drain(..).for_each(|thread| _ = thread.join());
        }
    }
}

fn work(core: &Core, index: usize, name: String) {
    let thread = Box::new(Thread::new(Barrier::new(core.logs.clone()), Role::Worker, name));
    // SAFETY: the box stays put, and detaches below. The guard keeps it from being freed by unwinding.
    unsafe { core.safepoint.attach(&thread) };
    RUNNING.set(WORKER);
    let guard = AbortOnUnwind;
    loop {
        let rings = core.logs.alarm.rings();
        if core.is_shutting_down.load(Relaxed) {
            break;
        }
        core.safepoint.yield_to_pause(&thread);
        let refine = |_: &usize| !core.safepoint.is_requested() && core.logs.refine_next();
        let has_refined = (0..LOGS_PER_SLICE).take_while(refine).count() > 0;
        let rest = match core.algorithm.work(core, &thread, Urgency::Background) {
            Progress::Waiting(time) if !has_refined => Some(time),
            Progress::Held | Progress::Idle if !has_refined && !core.release_some_memory() => None,
            _ if core.space.has_discarded_sets() => Some(Duration::ZERO),
            _ if core.has_core_for_worker(index) || !core.options.pace_allocation || !core.aims_at_target() => continue,
            _ => Some(REST),
        };
        core.safepoint.leave(&thread);
        core.space.free_discarded_sets();
        if !(index == 0 && core.has_core_for_worker(0) && core.space.fault_in_ahead(core.plan().capacity)) {
            core.logs.alarm.wait(rings, rest);
        }
        core.safepoint.enter(&thread);
    }
    core.safepoint.detach(&thread);
    guard.dismiss();
}
