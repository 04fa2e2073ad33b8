//! The value of `-Xlog`: `[selections][:output[:decorators[:output options]]]`.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use super::flags::{Range, Unit, nearest};
use super::{Bytes, ConfigError};

/// One `-Xlog` flag.
///
/// ```
/// let log: g1gc::config::UnifiedLog = "gc*:file=gc.log:time,uptime".parse()?;
/// # Ok::<(), g1gc::config::ConfigError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct UnifiedLog {
    text: String,
    pub(crate) selections: Vec<Selection>,
    pub(crate) output: Output,
    /// In the order in which they are printed.
    pub(crate) decorators: Vec<Decorator>,
    pub(crate) rotation: Rotation,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Output {
    Stdout,
    Stderr,
    File(PathBuf),
}

/// When a log file is set aside as `NAME.0`, `NAME.1` and so on. The default is never.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Rotation {
    pub archives: usize,
    pub size: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Level {
    Trace,
    Debug,
    Info,
    Warning,
    Error,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decorator {
    Time,
    UtcTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    Hostname,
    Pid,
    Tid,
    Level,
    Tags,
}

/// Such as `gc+heap*=debug`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Selection {
    tags: Vec<&'static str>,
    allows_more_tags: bool,
    level: Level,
}

const LEVELS: [(&str, Level); 6] = [
    ("trace", Level::Trace),
    ("debug", Level::Debug),
    ("info", Level::Info),
    ("warning", Level::Warning),
    ("error", Level::Error),
    ("off", Level::Off),
];

const DECORATORS: [(&str, &str, Decorator); 12] = [
    ("time", "t", Decorator::Time),
    ("utctime", "utc", Decorator::UtcTime),
    ("uptime", "u", Decorator::Uptime),
    ("timemillis", "tm", Decorator::TimeMillis),
    ("uptimemillis", "um", Decorator::UptimeMillis),
    ("timenanos", "tn", Decorator::TimeNanos),
    ("uptimenanos", "un", Decorator::UptimeNanos),
    ("hostname", "hn", Decorator::Hostname),
    ("pid", "p", Decorator::Pid),
    ("tid", "ti", Decorator::Tid),
    ("level", "l", Decorator::Level),
    ("tags", "tg", Decorator::Tags),
];

const TAGS: &str = "gc age alloc cpu ergo heap init marking phases promotion safepoint start task";
/// Common on HotSpot's command lines. They select nothing here.
const UNUSED_TAGS: &str = "cset exit humongous ihop liveness metaspace mmu plab ref refine region remset \
    stats stringdedup tlab verify";

impl Level {
    pub fn name(self) -> &'static str {
        LEVELS[self as usize].0
    }
}

impl Selection {
    /// Whether `selections` ask for a line with these comma-separated `tags`. The last one that matches decides.
    pub fn includes(selections: &[Selection], level: Level, tags: &str) -> bool {
        let matches = |selection: &&Selection| {
            selection.tags.iter().all(|&wanted| tags.split(',').any(|tag| tag == wanted))
                && (selection.allows_more_tags || tags.split(',').count() == selection.tags.len())
        };
        selections.iter().rfind(matches).is_some_and(|selection| level >= selection.level)
    }

    fn parse(text: &str) -> Result<Selection, String> {
        let (tags, level) = text.split_once('=').unwrap_or((text, "info"));
        let level = look_up("level", level, LEVELS.into_iter())?;
        let (tags, allows_more_tags) = tags.strip_suffix('*').map_or((tags, false), |tags| (tags, true));
        if tags.eq_ignore_ascii_case("all") || (tags.is_empty() && allows_more_tags) {
            return Ok(Selection { tags: Vec::new(), allows_more_tags: true, level });
        }
        let known = TAGS.split(' ').chain(UNUSED_TAGS.split(' ')).map(|tag| (tag, tag));
        let tags = tags.split('+').map(|tag| look_up("tag", tag, known.clone())).collect::<Result<_, _>>()?;
        Ok(Selection { tags, allows_more_tags, level })
    }
}

impl UnifiedLog {
    pub(super) fn parse(text: &str) -> Result<UnifiedLog, String> {
        let [selections, output, decorators, output_options] = split_parts(text)?;
        let selections = if selections.is_empty() { "all" } else { &selections };
        let decorators = if decorators.is_empty() { "uptime,level,tags" } else { &decorators };
        Ok(UnifiedLog {
            text: text.to_owned(),
            selections: selections.split(',').map(Selection::parse).collect::<Result<_, _>>()?,
            output: parse_output(&output)?,
            decorators: parse_decorators(decorators)?,
            rotation: parse_rotation(&output_options)?,
        })
    }
}

impl FromStr for UnifiedLog {
    type Err = ConfigError;

    /// Reads what follows `-Xlog:`.
    fn from_str(text: &str) -> Result<UnifiedLog, ConfigError> {
        UnifiedLog::parse(text).map_err(|problem| ConfigError::invalid(&format!("-Xlog:{text}"), problem))
    }
}

/// What follows `-Xlog:`.
impl fmt::Display for UnifiedLog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// Splits at the colons outside double quotes.
fn split_parts(text: &str) -> Result<[String; 4], String> {
    let mut parts: [String; 4] = Default::default();
    let (mut index, mut quoted) = (0, false);
    for character in text.chars() {
        match character {
            '"' => quoted = !quoted,
            ':' if !quoted => index += 1,
            _ => parts.get_mut(index).ok_or("expected selections:output:decorators:options")?.push(character),
        }
    }
    if quoted { Err("a quote is not closed".to_owned()) } else { Ok(parts) }
}

fn parse_output(text: &str) -> Result<Output, String> {
    match (text.to_ascii_lowercase().as_str(), text.split_once('=')) {
        ("" | "stdout", _) => Ok(Output::Stdout),
        ("stderr", _) => Ok(Output::Stderr),
        (_, None) => Ok(Output::File(text.into())),
        (_, Some((kind, path))) if kind.eq_ignore_ascii_case("file") && !path.is_empty() => {
            Ok(Output::File(path.into()))
        }
        _ => Err("the output is stdout, stderr or file=NAME".to_owned()),
    }
}

fn parse_decorators(text: &str) -> Result<Vec<Decorator>, String> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    let known = DECORATORS.into_iter().flat_map(|(name, short, decorator)| [(name, decorator), (short, decorator)]);
    let mut decorators =
        text.split(',').map(|name| look_up("decorator", name, known.clone())).collect::<Result<Vec<_>, _>>()?;
    decorators.sort();
    decorators.dedup();
    Ok(decorators)
}

fn parse_rotation(text: &str) -> Result<Rotation, String> {
    let known = [
        ("filecount", Range { unit: Unit::Count, least: 0, most: 1000 }),
        ("filesize", Range { unit: Unit::Size, least: 0, most: 1 << 50 }),
    ];
    let mut rotation = Rotation { archives: 5, size: None };
    for option in text.split(',').filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let range = look_up("output option", name, known.into_iter())?;
        let value = range.parse(value).map_err(|problem| format!("{name}: {problem}"))? as usize;
        match range.unit {
            Unit::Count => rotation.archives = value,
            _ => rotation.size = (value > 0).then_some(Bytes(value)),
        }
    }
    Ok(rotation)
}

fn look_up<T>(what: &str, name: &str, known: impl Iterator<Item = (&'static str, T)> + Clone) -> Result<T, String> {
    let found = known.clone().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    found.map(|(_, value)| value).ok_or_else(|| {
        let nearest = nearest(name, known.map(|(known, _)| (known.to_owned(), known)));
        format!("unknown {what} '{name}'; the nearest is {nearest}")
    })
}
