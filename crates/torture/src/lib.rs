//! Seeded random programs that check the g1gc collector against a shadow graph. `g1gc stress` runs them.
//!
//! A [`Round`] is one heap, with options and a program drawn from a seed. The program uses only the safe interface.
//! Its objects are of two sorts:
//!
//! - An *island* is a graph with an exact shadow outside the heap. One thread visits it at a time, and threads move
//!   from island to island. After a pause, the visitor compares all that is reachable with the shadow.
//! - The *commons* have no lock and no shadow. All threads race on them, and each object there can check itself.
#![forbid(unsafe_code)]

mod bystander;
mod commons;
mod coverage;
mod island;
mod objects;
mod options;
mod shadow;
mod slots;
mod trap;
mod world;

use std::any::Any;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

pub use coverage::Coverage;
use fastrand::Rng;
use g1gc::ConfigError;
use g1gc::config::Options;

/// The threads of a round share this many steps.
const STEPS: usize = 24_000;
/// A round ends early after this many pauses, since checking each is most of the work.
const PAUSES: u64 = 500;

/// One heap and one program. The seed fixes both, but not the timing of threads and pauses.
#[derive(Clone, Debug)]
pub struct Round {
    seed: u64,
    threads: usize,
    flags: Vec<String>,
    options: Options,
}

/// How a round failed. The verifier and a fault inside a pause abort the process instead.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The heap differed from its shadow, or the interface broke a promise.
    #[error("{0}")]
    Check(String),
    /// No thread took a step for this long. The round's threads are left behind.
    #[error("no thread has made progress for {0:?}")]
    Hang(Duration),
    /// The system refused the heap.
    #[error(transparent)]
    Heap(#[from] ConfigError),
}

impl Round {
    /// The round of `seed`. The heap flags in `G1GC_OPTIONS`, and then `overrides`, replace what the seed chose.
    pub fn new(seed: u64, overrides: &[String]) -> Result<Round, ConfigError> {
        let mut random = Rng::with_seed(seed);
        let threads = options::one_of(&mut random, [1, 1, 1, 2, 2, 3, 4, 8]);
        let (flags, options) = options::choose(&mut random, overrides)?;
        Ok(Round { seed, threads, flags, options })
    }

    /// The same round on another number of threads.
    pub fn with_threads(self, threads: NonZeroUsize) -> Round {
        Round { threads: threads.get(), ..self }
    }

    /// Runs the program, and says what happened in it. It hangs if no step ends within `patience`.
    pub fn run(&self, patience: Duration) -> Result<Coverage, Fault> {
        let (round, progress) = (self.clone(), Arc::new(AtomicU64::new(0)));
        let (steps, (alive, ended)) = (progress.clone(), mpsc::channel::<()>());
        let runner = std::thread::spawn(move || {
            let _alive = alive;
            world::run(&round, &steps)
        });
        let mut before = 0;
        while ended.recv_timeout(patience) == Err(mpsc::RecvTimeoutError::Timeout) {
            let now = progress.load(Relaxed);
            if std::mem::replace(&mut before, now) == now {
                return Err(Fault::Hang(patience));
            }
        }
        Ok(runner.join().map_err(|panic| Fault::Check(message_of(&*panic)))??)
    }
}

/// The seed, the number of threads and the heap's flags.
impl std::fmt::Display for Round {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "seed {}, threads {}, {}", self.seed, self.threads, self.flags.join(" "))
    }
}

fn message_of(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    text.unwrap_or("a thread panicked").to_owned()
}
