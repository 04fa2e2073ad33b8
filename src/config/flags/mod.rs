//! HotSpot's flag spellings of [`Options`]. One table feeds parsing, range checks, help and the manual.

mod describe;
mod parse;
mod table;
mod value;

pub use describe::{flag_help, flag_reference};
pub(super) use parse::nearest;
pub(super) use value::{Range, Unit, millis_text, size_text};

use std::path::PathBuf;

use super::{Collector, ConfigError, Options};
use value::Number;

/// Flags that the manual lists together.
struct Group {
    title: &'static str,
    flags: &'static [Flag],
}

struct Flag {
    /// The first spelling is the usual one. Those without a leading dash follow `-XX:`.
    spellings: &'static [&'static str],
    setting: Setting,
    summary: &'static str,
    /// What holds when the field is `None`.
    unset: &'static str,
    /// The value that a heap uses, where that is derived from other options.
    effective: Option<fn(&Options) -> u64>,
    /// How HotSpot's default or meaning differs.
    hotspot: &'static str,
}

/// What a flag changes.
#[derive(Clone, Copy)]
enum Setting {
    Switch(fn(&mut Options) -> &mut bool),
    Number(Range, fn(&mut Options) -> &mut dyn Number),
    File(fn(&mut Options) -> &mut Option<PathBuf>),
    /// Adds a log each time it is given.
    UnifiedLog,
    Collector(Collector),
    /// A switch that also names a collector when it is turned on.
    CollectorMode(Collector, fn(&mut Options) -> &mut bool),
    /// A switch that HotSpot needs and this collector does not.
    Ignored,
}

impl Setting {
    fn is_switch(self) -> bool {
        !matches!(self, Setting::Number(..) | Setting::File(_) | Setting::UnifiedLog)
    }
}

impl Flag {
    fn all() -> impl Iterator<Item = &'static Flag> {
        table::GROUPS.iter().flat_map(|group| group.flags)
    }

    /// `spelling` as it is typed, up to its value.
    fn typed(&self, spelling: &str) -> String {
        match (spelling.starts_with('-'), self.setting.is_switch()) {
            (true, _) => spelling.to_owned(),
            (false, true) => format!("-XX:+{spelling}"),
            (false, false) => format!("-XX:{spelling}"),
        }
    }

    fn name(&self) -> String {
        self.typed(self.spellings[0])
    }

    fn with_value(&self, value: &str) -> String {
        let joint = match self.setting {
            _ if !self.spellings[0].starts_with('-') => "=",
            Setting::Number(..) => "",
            _ => ":",
        };
        format!("{}{joint}{value}", self.name())
    }
}

/// Holds options that were set as fields to the same ranges as flags.
pub(super) fn check_ranges(options: &Options) -> Result<(), ConfigError> {
    let mut options = options.clone();
    for flag in Flag::all() {
        if let Setting::Number(range, field) = flag.setting
            && let Some(value) = field(&mut options).get()
        {
            range.check(value).map_err(|problem| ConfigError::invalid(&flag.name(), problem))?;
        }
    }
    Ok(())
}
