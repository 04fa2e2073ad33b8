//! How long the program runs between pauses.

use std::time::Duration;

/// The time to leave after a pause of `length`.
///
/// A pause of some weight is followed by as much time for the program. With an `interval`, the next pause must be
/// able to take the whole `target` without any such interval holding more than that.
pub fn gap_after(length: Duration, target: Duration, interval: Option<Duration>) -> Duration {
    let breather = if length > target / 8 { length.min(target) } else { Duration::ZERO };
    breather.max(interval.unwrap_or_default().saturating_sub(target))
}
