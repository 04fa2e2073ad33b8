//! Exploring a model in every order of its threads, and turning its first failure into a value.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Once;

use crate::{STALE_FAULTS, sync, trace};

/// Loom's steps in one execution, past which a thread is taken to spin for ever.
const MOST_STEPS: usize = 5000;

/// What a check that passed covered.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The programs that were checked.
    pub programs: usize,
    /// The most threads that raced.
    pub threads: usize,
    /// The executions that loom explored.
    pub executions: usize,
    /// Each outcome that some execution noted.
    pub outcomes: BTreeSet<String>,
}

/// An execution that broke a property. It prints as the cause and the steps that led to it.
#[derive(thiserror::Error)]
pub struct Failure {
    /// What went wrong, such as which object was lost.
    pub cause: String,
    /// The enumerated program that failed, a line for each mutator. Empty for one that you wrote.
    pub program: Vec<String>,
    /// The interleaving.
    pub steps: Vec<String>,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}", self.cause.trim())?;
        self.program.iter().try_for_each(|line| writeln!(formatter, "{line}"))?;
        self.steps.iter().zip(1..).try_for_each(|(step, number)| writeln!(formatter, "{number:>4}. {step}"))
    }
}

/// As `Display`, so that `unwrap` and a `main` that returns the failure print the steps.
impl fmt::Debug for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Exploration {
    /// How often a thread that could go on may be switched out in one execution.
    pub preemptions: Option<usize>,
    pub fault: Option<&'static str>,
    pub is_brief: bool,
}

thread_local! {
    static CURRENT: Cell<Option<Exploration>> = const { Cell::new(None) };
    static REPORT: RefCell<Report> = RefCell::default();
    static CAUSE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Whether this is the broken twin that has `fault`.
pub fn is_injected(fault: &str) -> bool {
    CURRENT.get().is_some_and(|exploration| exploration.fault == Some(fault))
}

pub fn outcome(name: impl Into<String>) {
    REPORT.with_borrow_mut(|report| report.outcomes.insert(name.into()));
}

/// Keeps the message of a panic within a model for its [`Failure`]. Other panics print as before.
fn capture_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match CURRENT.get() {
            Some(_) if CAUSE.with_borrow(Option::is_none) => CAUSE.set(panic.payload_as_str().map(str::to_owned)),
            _ => previous(panic),
        }));
    });
}

impl Exploration {
    /// Explores `model` once for each order in which its threads can be started, and reports on each.
    pub fn run(self, model: &dyn Fn()) -> Result<Vec<Report>, Failure> {
        if let Some(fault) = self.fault {
            assert!(!STALE_FAULTS.contains(&fault), "`{fault}` no longer fits the shipped code: see build/faults.rs");
        }
        capture_panics();
        let first = self.run_in_order(0, model)?;
        let others = (1..(1..=first.threads).product()).map(|order| self.run_in_order(order, model));
        std::iter::once(Ok(first)).chain(others).collect()
    }

    fn run_in_order(self, order: usize, borrowed: &dyn Fn()) -> Result<Report, Failure> {
        let mut builder = loom::model::Builder::new();
        (builder.preemption_bound, builder.max_branches) = (self.preemptions, MOST_STEPS);
        // Loom's environment variables could otherwise cut an exploration short, which would pass for a proof.
        (builder.max_duration, builder.max_permutations, builder.checkpoint_file) = (None, None, None);
        // SAFETY: the model is used only until the host unwinds it, below.
        let model = unsafe { std::mem::transmute::<&dyn Fn(), &'static dyn Fn()>(borrowed) };
        let host = Rc::new(sync::Host::default());
        let parts = sync::OnOneThread((host.clone(), model));
        REPORT.set(Report { programs: 1, ..Report::default() });
        CURRENT.set(Some(self));
        let ending = panic::catch_unwind(AssertUnwindSafe(|| {
            builder.check(move || {
                sync::begin_execution(order);
                trace::clear();
                let sync::OnOneThread((host, model)) = std::convert::identity(&parts);
                host.run(*model);
                REPORT.with_borrow_mut(|report| {
                    report.executions += 1;
                    report.threads = sync::racers();
                });
            });
        }));
        host.unwind();
        CURRENT.set(None);
        let cause = CAUSE.take().unwrap_or_else(|| "a thread panicked".to_owned());
        if cause == sync::OUT_OF_SPARES {
            return self.run_in_order(order, borrowed);
        }
        ending.map(|()| REPORT.take()).map_err(|_| Failure {
            cause,
            program: Vec::new(),
            steps: trace::steps(self.is_brief),
        })
    }
}

impl std::iter::Sum for Report {
    fn sum<I: Iterator<Item = Report>>(reports: I) -> Report {
        reports.fold(Report::default(), |sum, report| Report {
            programs: sum.programs + report.programs,
            threads: sum.threads.max(report.threads),
            executions: sum.executions + report.executions,
            outcomes: &sum.outcomes | &report.outcomes,
        })
    }
}
