//! Running a model and its broken twins, and the steps of a pause.

use std::collections::BTreeSet;
use std::time::Duration;

use g1gc_loom::Report;
use g1gc_loom::barrier::Mode;
use g1gc_loom::model::Exploration;
use g1gc_loom::threads::{Role, Safepoint, StoppedWorld, Thread};
use g1gc_loom::world::World;

pub const LOST_OBJECT: &str = "lost object";
pub const LOST_EDGE: &str = "lost edge";
pub const DATA_RACE: &str = "Causality violation";
pub const GARBAGE: &str = "uninitialised or freed";
pub const DEADLOCK: &str = "deadlock";
pub const ENDLESS: &str = "exceeded maximum number of branches";

pub struct Model<'a> {
    pub preemptions: Option<usize>,
    /// Exactly these must occur, in each order of the threads.
    pub outcomes: &'a [&'a str],
    /// Each fault, with words from the failure that it must cause.
    pub twins: &'a [(&'static str, &'a str)],
}

impl Model<'_> {
    /// Also prints the model's figures.
    pub fn check(self, model: impl Fn()) {
        let exploration = Exploration { preemptions: self.preemptions, ..Exploration::default() };
        let reports = exploration.run(&model).unwrap();
        let expected: BTreeSet<_> = self.outcomes.iter().map(|&outcome| outcome.to_owned()).collect();
        assert!(!expected.is_empty());
        reports.iter().for_each(|report| assert_eq!(report.outcomes, expected));
        for &(fault, cause) in self.twins {
            let Err(failure) = Exploration { fault: Some(fault), ..exploration }.run(&model) else {
                panic!("the twin with `{fault}` passed");
            };
            assert!(failure.cause.contains(cause), "`{fault}` should fail with `{cause}`, and not with {failure}");
        }
        let Report { threads, executions, .. } = reports.into_iter().sum();
        let bound = self.preemptions.map_or("any".to_owned(), |most| most.to_string());
        let faults: Vec<_> = self.twins.iter().map(|&(fault, _)| fault).collect();
        let name = std::thread::current().name().unwrap_or_default().to_owned();
        println!("\n| `{name}` | {threads} | {bound} | {executions} | {} |", faults.join("; "));
    }
}

/// A world with a safepoint.
pub struct Runtime {
    pub world: World,
    pub safepoint: Safepoint,
}

impl Runtime {
    pub fn new(regions: usize) -> Runtime {
        Runtime { world: World::new(regions), safepoint: Safepoint::default() }
    }

    pub fn thread(&self) -> Box<Thread> {
        Box::new(Thread::new(self.world.barrier(Mode::Idle), Role::Mutator, String::new()))
    }

    pub fn attach(&self, thread: &Thread) {
        // SAFETY: models keep their threads boxed until the race is over.
        unsafe { self.safepoint.attach(thread) };
    }

    /// A running thread that has polled.
    pub fn attached(&self) -> Box<Thread> {
        let thread = self.thread();
        self.attach(&thread);
        thread.take_attention();
        thread
    }

    /// Says whether it sat out a pause.
    pub fn poll(&self, thread: &Thread) -> bool {
        thread.needs_attention() && {
            thread.take_attention();
            self.safepoint.yield_to_pause(thread)
        }
    }

    pub fn try_stop(&self, leader: &Thread) -> Option<StoppedWorld<'_>> {
        self.safepoint.stop(leader, Duration::MAX, drop)
    }

    /// Stops the world and queues all logs, where no other thread leads a pause.
    pub fn stop(&self, leader: &Thread) -> StoppedWorld<'_> {
        let stopped = self.try_stop(leader).expect("there is one leader");
        stopped.flush_logs();
        stopped
    }
}
