//! Builds a [`Trace`] from a stream of pauses, in memory that does not grow with the stream.

use hdrhistogram::Histogram;

use super::thinning::{Highest, Thinned};
use super::utilisation::Utilisation;
use super::{Sample, Trace};

const STRETCHES: usize = 1024;
const LONGEST_KEPT: usize = 256;
const REGION_MAPS: usize = 256;
const REGIONS_DRAWN: usize = 2048;
/// The most kinds, phases of a kind, and notes. No collector comes near it.
const MOST_NAMES: usize = 32;
const LONGEST_PAUSE_NS: u64 = 24 * 3600 * 1_000_000_000;
const QUANTILE_STEPS_PER_NINE: u32 = 16;

/// A trace in the making.
pub struct Recorder {
    /// Readers fill in what they learn of the run as a whole.
    pub trace: Trace,
    lengths_ns: Histogram<u64>,
    utilisation: Utilisation,
    longest: Highest<(u64, Sample)>,
    longest_of_stretch: Thinned<(u64, Sample)>,
    fullest_of_stretch: Thinned<(u64, Sample)>,
    region_maps: Thinned<(f64, String)>,
    first_and_last_ms: Option<(f64, f64)>,
}

impl Recorder {
    /// Has seen nothing yet.
    pub fn new() -> Recorder {
        Recorder {
            trace: Trace::default(),
            lengths_ns: Histogram::new_with_max(LONGEST_PAUSE_NS, 3).expect("the bounds are valid"),
            utilisation: Utilisation::new(),
            longest: Highest::new(LONGEST_KEPT),
            longest_of_stretch: Thinned::new(STRETCHES),
            fullest_of_stretch: Thinned::new(STRETCHES),
            region_maps: Thinned::new(REGION_MAPS),
            first_and_last_ms: None,
        }
    }

    /// Extends the run to include this moment.
    pub fn reach(&mut self, at_ms: f64) {
        let (first, last) = self.first_and_last_ms.unwrap_or((at_ms, at_ms));
        self.first_and_last_ms = Some((first.min(at_ms), last.max(at_ms)));
    }

    /// Adds a remark for the page's reader.
    pub fn note(&mut self, note: String) {
        if self.trace.notes.len() < MOST_NAMES && !self.trace.notes.contains(&note) {
            self.trace.notes.push(note);
        }
    }

    /// Takes the next pause.
    pub fn pause(&mut self, mut sample: Sample) {
        let length_ms = sample.duration_ms;
        if let Some(start_ms) = sample.start_ms {
            self.reach(start_ms);
            self.reach(start_ms + length_ms);
            self.utilisation.record(start_ms, length_ms);
        }
        self.lengths_ns.saturating_record((length_ms * 1e6).round() as u64);
        self.add_to_kind(&mut sample);

        let trace = &mut self.trace;
        let place = trace.pauses;
        trace.pauses += 1;
        trace.total_ms += length_ms;
        trace.max_ms = trace.max_ms.max(length_ms);
        trace.target_ms = trace.target_ms.or(sample.target_ms);
        trace.over_target += u64::from(sample.target_ms.is_some_and(|target_ms| length_ms > target_ms));

        let kept = || (place, sample.clone());
        self.longest.offer(length_ms, kept);
        self.longest_of_stretch.offer(length_ms, kept);
        self.fullest_of_stretch.offer(sample.memory.map_or(0.0, |memory| memory.used[0]), kept);
    }

    fn add_to_kind(&mut self, sample: &mut Sample) {
        let kinds = &mut self.trace.kinds;
        if kinds.len() >= MOST_NAMES && !kinds.contains_key(&sample.kind) {
            sample.kind = "Other".to_owned();
        }
        let totals = kinds.entry(sample.kind.clone()).or_default();
        totals.count += 1;
        totals.total_ms += sample.duration_ms;
        for (name, length_ms) in std::mem::take(&mut sample.phases) {
            match totals.phases.iter().position(|(known, _)| *known == name) {
                Some(index) => totals.phases[index].1 += length_ms,
                None if totals.phases.len() < MOST_NAMES => totals.phases.push((name, length_ms)),
                None => {}
            }
        }
    }

    /// Takes the next map of the heap, with a letter for each region.
    pub fn region_map(&mut self, at_ms: f64, letters: &str) {
        self.trace.regions = self.trace.regions.max(letters.len());
        let step = letters.len().div_ceil(REGIONS_DRAWN).max(1);
        self.region_maps.offer(0.0, || (at_ms, letters.chars().step_by(step).collect()));
    }

    /// The finished trace.
    pub fn finish(self) -> Trace {
        let mut trace = self.trace;
        let length_at = |quantile| (self.lengths_ns.value_at_quantile(quantile) as f64 / 1e6).min(trace.max_ms);
        (trace.median_ms, trace.p99_ms) = (length_at(0.5), length_at(0.99));
        if trace.pauses > 0 {
            let steps_per_nine = f64::from(QUANTILE_STEPS_PER_NINE);
            let steps = ((trace.pauses as f64).log10() * steps_per_nine) as u32 + 1;
            let quantiles = (0..=steps).map(|step| 1.0 - 0.1f64.powf(f64::from(step) / steps_per_nine));
            trace.quantiles = quantiles.map(|quantile| (quantile, length_at(quantile))).collect();
        }
        trace.span_ms = self.first_and_last_ms.map(|(first, last)| last - first);
        trace.utilisation = self.utilisation.curve(trace.span_ms.unwrap_or(0.0));
        trace.samples.extend(self.longest.into_items());
        trace.samples.extend(self.longest_of_stretch.into_items().chain(self.fullest_of_stretch.into_items()));
        trace.samples.sort_by_key(|&(place, _)| place);
        trace.samples.dedup_by_key(|&mut (place, _)| place);
        trace.region_maps = self.region_maps.into_items().collect();
        trace
    }
}
