//! Pacing: how much allocating threads owe a cycle, so that it ends before memory does.
//!
//! Using up a share of the memory that is left calls for the same share of the work that is left. Whatever the
//! workers have not done of that is the debt. As memory runs low each byte costs more, so the program slows
//! smoothly instead of stopping.

use std::time::Duration;

use crate::config::Bytes;

/// A first guess at a cycle's work, for each byte in the old generation.
const NANOS_PER_BYTE: f64 = 0.3;
/// However long a cycle has run, this share of it is assumed to remain.
const LEAST_REMAINING: f64 = 0.15;
/// Within the cushion, each such part of it calls for all the work that is left. The price of a byte stops rising
/// there, or a program that is running out of memory would take for ever to find out.
const STEPS_IN_CUSHION: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Pacer {
    expected: Duration,
    room: Bytes,
    done: Duration,
    /// In seconds. Negative while the workers are ahead.
    debt: f64,
}

impl Pacer {
    /// A cycle starts over `old`, with `room` left to allocate. The one before took `last_work`, or zero.
    pub fn start(&mut self, old: Bytes, room: Bytes, last_work: Duration) {
        let guess = Duration::from_nanos((old.0 as f64 * NANOS_PER_BYTE) as u64);
        let expected = if last_work.is_zero() { guess } else { last_work.max(self.expected.mul_f64(0.7)) };
        *self = Pacer { expected, room, done: Duration::ZERO, debt: 0.0 };
    }

    /// The cycle should end with `cushion` of the `room` left. `done` is the time that all threads have spent on it.
    pub fn debt(&mut self, room: Bytes, cushion: Bytes, done: Duration) -> Duration {
        let remaining = self.expected.saturating_sub(done).max(self.expected.max(done).mul_f64(LEAST_REMAINING));
        let runway = (self.room - cushion).max(cushion / STEPS_IN_CUSHION).max(Bytes(1));
        let due = remaining.as_secs_f64() * (self.room - room).share_of(runway);
        let paid = done.saturating_sub(self.done).as_secs_f64();
        // What is left already allows for any lead, so only enough is kept to smooth out bursts.
        self.debt = (self.debt + due - paid).clamp(-remaining.as_secs_f64() / 8.0, remaining.as_secs_f64());
        (self.room, self.done) = (room, done.max(self.done));
        Duration::from_secs_f64(self.debt.max(0.0))
    }
}
