//! What a heap can be asked for: [`Options`], their units, and HotSpot's flag spellings of them.

mod flags;
mod options;
mod units;
mod validate;

pub use flags::{flag_help, flag_reference};
pub use options::{Collector, ConfigError, MarkingPhase, Options, Stress};
pub use units::{Bytes, Percent};
