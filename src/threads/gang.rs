//! The threads that help in a pause.

use std::sync::OnceLock;
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Mutex};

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

    /// Runs `work` for each lane below `lanes`, and waits for all. No lane may depend on another having started.
    pub fn run(&self, lanes: usize, work: impl Fn(usize) + Sync) {
        match (lanes.min(self.lanes) > 1).then(|| self.pool()).flatten() {
            None => (0..lanes).for_each(work),
            Some(pool) => pool.in_place_scope(|scope| {
                let work = &work;
                (1..lanes).for_each(|lane| scope.spawn(move |_| work(lane)));
                work(0);
            }),
        }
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
        // A worker's panic has already been raised in the pause that it belonged to.
        self.threads.lock().drain(..).for_each(|thread| _ = thread.join());
    }
}
