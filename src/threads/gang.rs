//! The threads that help in a pause.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicUsize, Mutex, relax};
use crate::unwind::AbortOnUnwind;

type Work = dyn Fn(usize) + Sync + 'static;

/// One call of [`Gang::run`].
struct Shift {
    work: *const Work,
    unclaimed: Mutex<Range<usize>>,
    finished: AtomicUsize,
}

// SAFETY: the pointer is to a `Sync` closure.
unsafe impl Send for Shift {}
// SAFETY: as for `Send`.
unsafe impl Sync for Shift {}

impl Shift {
    fn do_one_lane(&self) -> bool {
        let Some(lane) = self.unclaimed.lock().next() else { return false };
        // SAFETY: `Gang::run` keeps the closure alive until this lane is counted as finished.
        unsafe { (*self.work)(lane) };
        // Release: pairs with the Acquire in `Gang::run`.
        self.finished.fetch_add(1, Release);
        true
    }
}

/// The leader of a pause is lane 0. The other lanes' threads start when first needed, and end with the gang.
pub struct Gang {
    lanes: usize,
    pool: OnceLock<Option<ThreadPool>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Gang {
    pub fn new(lanes: usize) -> Gang {
        Gang { lanes, pool: OnceLock::new(), threads: Mutex::default() }
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// Nothing if the system refuses threads. The leader then does each lane's work in turn.
    fn pool(&self) -> Option<&ThreadPool> {
        let spawn = |worker: rayon::ThreadBuilder| {
            let builder = std::thread::Builder::new().name(format!("g1gc pause {}", worker.index() + 1));
            builder.spawn(|| worker.run()).map(|thread| self.threads.lock().push(thread))
        };
        let build = || ThreadPoolBuilder::new().num_threads(self.lanes - 1).spawn_handler(spawn).build().ok();
        self.pool.get_or_init(build).as_ref()
    }

    /// Runs `work` for each lane below `lanes`, and waits for all. No lane may depend on another having started: the
    /// leader takes over those that no thread has woken up for.
    ///
    /// A rayon scope would not do. It waits for sleepers, and a leader that belongs to a pool of the program's would
    /// run that pool's jobs meanwhile, with the world stopped.
    pub fn run(&self, lanes: usize, work: impl Fn(usize) + Sync) {
        let Some(pool) = (lanes.min(self.lanes) > 1).then(|| self.pool()).flatten() else {
            return (0..lanes).for_each(work);
        };
        // SAFETY: only the lifetime changes. It is called only for a claimed lane, and this function neither returns
        // nor unwinds until every lane is claimed and finished.
        let erased = unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), *const Work>(&work) };
        let guard = AbortOnUnwind;
        let shift = Arc::new(Shift { work: erased, unclaimed: Mutex::new(1..lanes), finished: AtomicUsize::new(1) });
        for _ in 1..lanes {
            let shift = shift.clone();
            pool.spawn(move || _ = shift.do_one_lane());
        }
        work(0);
        while shift.do_one_lane() {}
        // Acquire: pairs with the Release in `do_one_lane`.
        while shift.finished.load(Acquire) < lanes {
            relax();
        }
        guard.dismiss();
    }

    /// Shares `items` out among `lanes` lanes.
    pub fn for_each<T: Sync>(&self, lanes: usize, items: &[T], work: impl Fn(&T) + Sync) {
        let next = AtomicUsize::new(0);
        self.run(lanes.min(items.len()), |_| {
            std::iter::from_fn(|| items.get(next.fetch_add(1, Relaxed))).for_each(&work);
        });
    }
}

impl Drop for Gang {
    fn drop(&mut self) {
        drop(self.pool.take());
        // A panic on one of these has aborted the process.
        self.threads.lock().drain(..).for_each(|thread| _ = thread.join());
    }
}
