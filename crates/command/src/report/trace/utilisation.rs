//! Minimum mutator utilisation: the least share of any window of a given length that pauses left to the program.
//!
//! Some worst window ends where a pause ends, so only those are looked at.

use std::collections::VecDeque;

const WINDOWS_MS: [f64; 16] = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5];

/// Pauses within this share of a window are merged, which bounds both the memory and the error.
const RESOLUTION: f64 = 1.0 / 4096.0;

/// The utilisation curve of a stream of pauses.
pub struct Utilisation {
    windows: [Window; WINDOWS_MS.len()],
    last_end_ms: f64,
}

#[derive(Default)]
struct Window {
    length_ms: f64,
    bursts: VecDeque<Burst>,
    paused_ms: f64,
    most_paused_ms: f64,
}

/// One pause, or several that are very close together.
struct Burst {
    start_ms: f64,
    end_ms: f64,
    paused_ms: f64,
}

impl Utilisation {
    /// Has seen no pause yet.
    pub fn new() -> Utilisation {
        let windows = WINDOWS_MS.map(|length_ms| Window { length_ms, ..Window::default() });
        Utilisation { windows, last_end_ms: f64::NEG_INFINITY }
    }

    /// Takes the next pause.
    pub fn record(&mut self, start_ms: f64, paused_ms: f64) {
        // Rounded timestamps can make pauses overlap, which real ones never do.
        let start_ms = start_ms.max(self.last_end_ms);
        self.last_end_ms = start_ms + paused_ms;
        for window in &mut self.windows {
            window.record(Burst { start_ms, end_ms: self.last_end_ms, paused_ms });
        }
    }

    /// Pairs of a window in milliseconds and its utilisation, for the windows that fit in a run of `span_ms`.
    pub fn curve(&self, span_ms: f64) -> Vec<(f64, f64)> {
        let fitting = self.windows.iter().filter(|window| window.length_ms <= span_ms);
        fitting.map(|window| (window.length_ms, (1.0 - window.most_paused_ms / window.length_ms).max(0.0))).collect()
    }
}

impl Window {
    fn record(&mut self, pause: Burst) {
        let opens_ms = pause.end_ms - self.length_ms;
        self.paused_ms += pause.paused_ms;
        match self.bursts.back_mut() {
            Some(last) if pause.end_ms - last.start_ms <= self.length_ms * RESOLUTION => {
                last.end_ms = pause.end_ms;
                last.paused_ms += pause.paused_ms;
            }
            _ => self.bursts.push_back(pause),
        }
        while let Some(gone) = self.bursts.pop_front_if(|burst| burst.end_ms <= opens_ms) {
            self.paused_ms -= gone.paused_ms;
        }
        let outside_ms =
            self.bursts.front().map_or(0.0, |first| (first.paused_ms - (first.end_ms - opens_ms)).max(0.0));
        self.most_paused_ms = self.most_paused_ms.max(self.paused_ms - outside_ms);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_matches_trying_every_window() {
        const TICKS_PER_MS: f64 = 100.0;
        let mut random = fastrand::Rng::with_seed(7);
        let mut utilisation = Utilisation::new();
        let mut paused_before = vec![0u32];
        for _ in 0..2000 {
            let (gap, pause) = (random.usize(1..600), random.usize(1..150));
            utilisation.record((paused_before.len() - 1 + gap) as f64 / TICKS_PER_MS, pause as f64 / TICKS_PER_MS);
            for tick in 0..gap + pause {
                paused_before.push(paused_before.last().unwrap() + u32::from(tick >= gap));
            }
        }
        let curve = utilisation.curve(paused_before.len() as f64 / TICKS_PER_MS);
        assert_eq!(curve.last().unwrap().0, 5e3);
        for (window_ms, found) in curve {
            let ticks = (window_ms * TICKS_PER_MS) as usize;
            let worst = paused_before.iter().zip(&paused_before[ticks..]).map(|(from, to)| to - from).max().unwrap();
            let expected = 1.0 - f64::from(worst) / ticks as f64;
            assert!((found - expected).abs() <= RESOLUTION, "{window_ms} ms: {found} against {expected}");
        }
    }

    #[test]
    fn a_storm_of_tiny_pauses_takes_bounded_memory() {
        let mut utilisation = Utilisation::new();
        (0..100_000).for_each(|step| utilisation.record(f64::from(step) * 0.002, 0.001));
        assert!(utilisation.windows.iter().all(|window| window.bursts.len() as f64 <= 2.0 / RESOLUTION + 2.0));
    }
}
