//! The table of flags, and a heap's settings, as text.

use super::table::GROUPS;
use super::value::Unit;
use super::{Flag, Setting};
use crate::config::Options;

/// Every flag with its meaning and default, for a `--help` page.
pub fn flag_help() -> String {
    let mut help = String::new();
    for group in GROUPS {
        help += &format!("{}:\n", group.title);
        for flag in group.flags {
            help += &format!("  {}\n          {} [default: {}]\n", flag.syntax(), flag.summary, flag.default());
        }
        help += "\n";
    }
    help.trim_end().to_owned()
}

/// Every flag as Markdown tables, with its range and how HotSpot differs. The manual's page on flags ends with this.
pub fn flag_reference() -> String {
    let mut page = String::new();
    for group in GROUPS {
        page += &format!("\n## {}\n\n| flag | meaning | range | default | in HotSpot |\n", group.title);
        page += "|---|---|---|---|---|\n";
        for flag in group.flags {
            let aliases: String =
                flag.spellings[1..].iter().map(|alias| format!(", `{}`", flag.typed(alias))).collect();
            let range = if let Setting::Number(range, _) = flag.setting { range.bounds() } else { String::new() };
            let (syntax, default) = (flag.syntax(), flag.default());
            page += &format!("| `{syntax}`{aliases} | {} | {range} | {default} | {} |\n", flag.summary, flag.hotspot);
        }
    }
    page
}

impl Options {
    /// What `-XX:+PrintCommandLineFlags` prints: the heap's sizes, its collector, and each option that is not at its
    /// default. Applied to default options, these flags give the same heap.
    pub fn to_flags(&self) -> Vec<String> {
        let (mut options, mut defaults) = (self.clone(), Options::default());
        let mut flags = Vec::new();
        for flag in Flag::all() {
            let changed = flag.given(&mut options) != flag.given(&mut defaults);
            match flag.setting {
                Setting::Collector(collector) => flags.extend((collector == self.collector).then(|| flag.name())),
                Setting::Switch(field) | Setting::CollectorMode(_, field) if changed => {
                    flags.push(if *field(&mut options) { flag.name() } else { flag.name().replace('+', "-") });
                }
                Setting::Number(range, _) if changed || range.unit == Unit::Size => {
                    flags.extend(flag.in_effect(&mut options).map(|value| flag.with_value(&value)));
                }
                Setting::File(_) => flags.extend(flag.given(&mut options).map(|file| flag.with_value(&file))),
                Setting::UnifiedLog => {
                    flags.extend(self.logs.unified.iter().map(|log| flag.with_value(&log.to_string())));
                }
                _ => {}
            }
        }
        flags
    }

    /// What `-XX:+PrintFlagsFinal` prints: the value of each flag, and whether it is set, derived or the default.
    pub fn final_flags(&self) -> String {
        let (mut options, mut defaults) = (self.clone(), Options::default());
        let mut lines = Vec::new();
        for flag in Flag::all().filter(|flag| !matches!(flag.setting, Setting::Ignored)) {
            let origin = match flag.given(&mut options) {
                given if given != flag.given(&mut defaults) => "command line",
                None if flag.effective.is_some() => "ergonomic",
                _ => "default",
            };
            let name = flag.spellings.iter().find(|spelling| !spelling.starts_with('-')).unwrap_or(&flag.spellings[0]);
            let (kind, value) = match flag.setting {
                Setting::Number(range, field) if range.unit == Unit::Size => {
                    let bytes = flag.effective.map(|effective| effective(self)).or(field(&mut options).get());
                    ("size_t", bytes.map(|bytes| bytes.to_string()))
                }
                Setting::Number(range, _) if range.unit == Unit::Millis => ("double", flag.in_effect(&mut options)),
                Setting::Number(..) => ("uint", flag.in_effect(&mut options)),
                Setting::File(_) | Setting::UnifiedLog => ("ccstr", flag.given(&mut options)),
                _ => ("bool", flag.given(&mut options)),
            };
            let value = value.unwrap_or_default();
            lines.push((name, format!("{kind:>9} {name:<40} = {value:<20} {{product}} {{{origin}}}\n")));
        }
        lines.sort();
        lines.into_iter().fold("[Global flags]\n".to_owned(), |text, (_, line)| text + &line)
    }
}

impl Flag {
    fn syntax(&self) -> String {
        match self.setting {
            Setting::Number(range, _) => self.with_value(range.placeholder()),
            Setting::File(_) => self.with_value("<file>"),
            Setting::UnifiedLog => self.with_value("<tags>[:<output>[:<decorators>[:<options>]]]"),
            _ => self.name(),
        }
    }

    /// The value in `options`, if there is one. They are borrowed mutably only because the table's accessors are.
    fn given(&self, options: &mut Options) -> Option<String> {
        match self.setting {
            Setting::Switch(field) | Setting::CollectorMode(_, field) => Some(field(options).to_string()),
            Setting::Number(range, field) => field(options).get().map(|value| range.text(value)),
            Setting::Collector(collector) => Some((options.collector == collector).to_string()),
            Setting::File(field) => field(options).as_ref().map(|file| file.display().to_string()),
            Setting::UnifiedLog => {
                options.logs.unified.iter().map(ToString::to_string).reduce(|logs, log| format!("{logs} {log}"))
            }
            Setting::Ignored => None,
        }
    }

    fn in_effect(&self, options: &mut Options) -> Option<String> {
        match (self.setting, self.effective) {
            (Setting::Number(range, _), Some(effective)) => Some(range.text(effective(options))),
            _ => self.given(options),
        }
    }

    fn default(&self) -> String {
        match self.given(&mut Options::default()).as_deref() {
            Some("true") => "on",
            Some("false") => "off",
            Some(value) => value,
            None => self.unset,
        }
        .to_owned()
    }
}
