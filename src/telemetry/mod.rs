//! One [`Event`] for each pause or phase, and everything that renders it.

mod event;
mod hub;
mod statistics;

pub use event::*;
pub use hub::Listener;
pub(crate) use hub::Telemetry;
pub use statistics::Statistics;
