//! What a heap can be asked for: [`Options`], their units, and HotSpot's flag spellings of them.

mod options;
mod units;

pub use options::{Collector, ConfigError, MarkingPhase, Options, Stress};
pub use units::{Bytes, Percent};
