//! One [`Event`] for each pause or phase, and everything that renders it.

mod counters;
mod event;
mod hub;
mod logs;
mod names;
mod statistics;
#[cfg(test)]
mod tests;

pub use counters::{CounterReader, Counters, PauseCount};
pub use event::*;
pub use hub::Listener;
pub(crate) use hub::Telemetry;
pub use statistics::Statistics;

/// Unlike `eprintln!`, survives a closed standard error.
fn warn(message: &str) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "g1gc: warning: {message}");
}
