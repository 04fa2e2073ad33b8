//! What a heap can be asked for: [`Options`], their units, and HotSpot's flag spellings of them.

mod flags;
mod logs;
mod options;
mod units;
mod validate;
mod xlog;

pub use flags::{flag_help, flag_reference};
pub use logs::{ClassicLog, Logs};
pub use options::{Collector, ConfigError, MarkingPhase, Options, Stress};
pub use units::{Bytes, Percent};
pub use xlog::UnifiedLog;
pub(crate) use xlog::{Decorator, Level, Output, Rotation, Selection};
