//! The bracketed fields that open a line of a unified log. Any of them may be missing.

use jiff::Timestamp;

/// The clocks that a log can be decorated with, the most useful first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    /// `timenanos` or `uptimenanos`, which look alike.
    Nanos,
    /// `uptime`: the only one that is known to count from the start of the program.
    Uptime,
    /// `timemillis` or `uptimemillis`.
    Millis,
    /// `time` or `utctime`.
    Date,
}

/// The best reading, in milliseconds, in the decorators that end `prefix`. The program's own output may come first.
pub fn timestamp(prefix: &str) -> Option<(Clock, f64)> {
    let mut rest = prefix.trim_end();
    let fields = std::iter::from_fn(|| {
        let (before, field) = rest.strip_suffix(']')?.rsplit_once('[')?;
        rest = before;
        Some(field.trim())
    });
    fields.filter_map(reading).min_by_key(|&(clock, _)| clock)
}

fn reading(field: &str) -> Option<(Clock, f64)> {
    if let Some(nanos) = field.strip_suffix("ns") {
        Some((Clock::Nanos, number(nanos)? / 1e6))
    } else if let Some(millis) = field.strip_suffix("ms") {
        Some((Clock::Millis, number(millis)?))
    } else if let Some(seconds) = field.strip_suffix('s') {
        Some((Clock::Uptime, number(seconds)? * 1e3))
    } else if field.contains(':') {
        let date = field.parse::<Timestamp>().ok()?;
        Some((Clock::Date, date.as_millisecond() as f64))
    } else {
        None
    }
}

/// A number as HotSpot prints it: never grouped, but with a decimal comma in some locales.
pub fn number(text: &str) -> Option<f64> {
    let is_plain = text.len() <= 24 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','));
    is_plain.then(|| text.replace(',', ".").parse().ok())?
}
