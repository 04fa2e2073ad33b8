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

/// Unlike `eprintln!`, survives a closed standard error, and takes no lock that the program may hold across a pause.
fn warn(message: &str) {
    _ = nix::unistd::write(std::io::stderr(), format!("g1gc: warning: {message}\n").as_bytes());
}
