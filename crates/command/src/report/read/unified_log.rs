//! HotSpot's unified log, which `-Xlog` writes here too: gathers the lines of each pause into a sample.

use g1gc::telemetry::PauseKind;

use super::decorators::{Clock, number, timestamp};
use super::unified_line::{Message, Space, mib, split_collection};
use crate::report::trace::{Generations, Memory, Recorder, Sample, Trace, kind_name};

const COLLECTORS: [&str; 6] =
    ["G1", "Serial", "Parallel", "Concurrent Mark Sweep", "The Z Garbage Collector", "Shenandoah"];
/// No line that matters is longer, so a longer one is looked at only near its end.
const LONGEST_MESSAGE: usize = 1000;
const MOST_PHASES: usize = 32;
/// Threads may write their lines slightly out of order. A larger step back in time begins another run.
const CLOCK_SLACK_MS: f64 = 1000.0;

/// Reads the unified logs in one file.
pub struct UnifiedLog {
    /// For runs that state none.
    default_target_ms: Option<f64>,
    finished: Vec<Trace>,
    current: Run,
}

struct Run {
    recorder: Recorder,
    target_ms: Option<f64>,
    region_mib: Option<f64>,
    /// The clock of the first timestamp, and its reading at time zero.
    origin: Option<(Clock, f64)>,
    latest_ms: f64,
    details: Details,
    /// The last pause, held back in case the next one turns out to contain it.
    held: Option<Sample>,
}

/// What is printed before the last line of a pause.
#[derive(Default)]
struct Details {
    id: u64,
    steps: Vec<(String, f64)>,
    last_step_number: Option<u8>,
    parts: Vec<(String, f64)>,
    generations: Option<Generations>,
}

impl UnifiedLog {
    /// Has read nothing yet.
    pub fn new(default_target_ms: Option<f64>) -> UnifiedLog {
        UnifiedLog { default_target_ms, finished: Vec::new(), current: Run::new(default_target_ms) }
    }

    /// Takes the next line, which may be the program's own.
    pub fn read(&mut self, line: &str) {
        let tail = &line[line.ceil_char_boundary(line.len().saturating_sub(LONGEST_MESSAGE))..];
        match split_collection(tail) {
            Some((decorators, id, text)) => self.read_collection(decorators, id, text),
            None => self.read_heading(line),
        }
    }

    fn read_collection(&mut self, decorators: &str, id: u64, text: &str) {
        let message = Message::parse(text);
        let is_timed = matches!(message, Some(Message::Pause { .. }));
        let mut at_ms = None;
        if is_timed || self.current.origin.is_none() {
            let latest_ms = self.current.latest_ms;
            at_ms = self.current.time(decorators);
            if at_ms.is_some_and(|at_ms| at_ms < latest_ms - CLOCK_SLACK_MS) {
                self.begin_run();
                at_ms = self.current.time(decorators);
            }
        }
        if let Some(message) = message {
            self.current.record(id, at_ms, message);
        }
    }

    fn read_heading(&mut self, line: &str) {
        if let Some((decorators, collector)) = line.rsplit_once("Using ")
            && COLLECTORS.contains(&collector)
            && (decorators.is_empty() || decorators.ends_with("] "))
        {
            self.begin_run();
            self.current.time(decorators);
            self.current.recorder.trace.collector = Some(collector.to_owned());
        } else if let Some(size) = word_after(line, &["Heap Region Size: ", "Heap region size: "]) {
            self.current.region_mib = mib(size);
        } else if let Some(target) = word_after(line, &["Pause Target: "]).and_then(|word| word.strip_suffix("ms")) {
            self.current.target_ms = number(target).or(self.current.target_ms);
        } else if line.contains("-XX:+PrintCommandLineFlags") {
            // This line comes before a run's first pause, and is the only place where HotSpot states its target.
            self.begin_run();
            let target_ms = word_after(line, &["-XX:MaxGCPauseMillis="]).and_then(number);
            self.current.target_ms = target_ms.or(self.default_target_ms);
        }
    }

    /// Ends the current run, unless it has not paused yet.
    fn begin_run(&mut self) {
        if self.current.held.is_some() {
            self.finished.push(std::mem::replace(&mut self.current, Run::new(self.default_target_ms)).finish());
        }
    }

    /// How many runs have paused.
    pub fn runs(&self) -> usize {
        self.finished.len() + usize::from(self.current.held.is_some())
    }

    /// A trace for each run.
    pub fn finish(mut self) -> Vec<Trace> {
        let last = self.current.finish();
        self.finished.extend((last.pauses > 0 || last.collector.is_some()).then_some(last));
        self.finished
    }
}

fn word_after<'a>(line: &'a str, labels: &[&str]) -> Option<&'a str> {
    labels.iter().find_map(|label| line.split_once(label))?.1.split(' ').next()
}

impl Run {
    fn new(target_ms: Option<f64>) -> Run {
        let (recorder, details) = (Recorder::new(), Details::default());
        Run { recorder, target_ms, region_mib: None, origin: None, latest_ms: 0.0, details, held: None }
    }

    fn time(&mut self, decorators: &str) -> Option<f64> {
        let (clock, reading_ms) = timestamp(decorators)?;
        let (first_clock, zero_ms) =
            *self.origin.get_or_insert((clock, if clock == Clock::Uptime { 0.0 } else { reading_ms }));
        let at_ms = (clock == first_clock).then_some(reading_ms - zero_ms)?;
        if at_ms >= self.latest_ms {
            self.latest_ms = at_ms;
            self.recorder.reach(at_ms);
        }
        Some(at_ms)
    }

    fn details(&mut self, id: u64) -> &mut Details {
        if self.details.id != id {
            self.details = Details { id, ..Details::default() };
        }
        &mut self.details
    }

    fn generations(&mut self, id: u64) -> &mut Generations {
        self.details(id).generations.get_or_insert_default()
    }

    fn record(&mut self, id: u64, at_ms: Option<f64>, message: Message<'_>) {
        let add = |phases: &mut Vec<(String, f64)>, name: &str, length_ms| {
            phases.extend((phases.len() < MOST_PHASES).then(|| (name.to_owned(), length_ms)));
        };
        match message {
            Message::Step { number, name, length_ms } => {
                let details = self.details(id);
                if number.is_some() && number == details.last_step_number {
                    details.steps.pop();
                }
                details.last_step_number = number;
                add(&mut details.steps, name, length_ms);
            }
            Message::Part(name, length_ms) => add(&mut self.details(id).parts, name, length_ms),
            Message::Regions(space, counts) => self.add_regions(id, space, counts),
            Message::Young { eden, survivor } => {
                let generations = self.generations(id);
                (generations.eden, generations.survivor) = (eden, survivor);
            }
            Message::Old(old) => self.generations(id).old = old,
            Message::Pause { kind, detail, memory, length_ms } => {
                let Details { steps, parts, generations, .. } = std::mem::take(self.details(id));
                self.hold(Sample {
                    id,
                    kind: kind.to_owned(),
                    detail: detail.to_owned(),
                    // The line is written when the pause ends.
                    start_ms: at_ms.map(|end_ms| end_ms - length_ms),
                    duration_ms: length_ms,
                    target_ms: self.target_ms,
                    predicted_ms: None,
                    memory: memory.map(|memory| Memory { generations, ..memory }),
                    phases: if steps.is_empty() { parts } else { steps },
                });
            }
        }
    }

    fn add_regions(&mut self, id: u64, space: Space, counts: [f64; 2]) {
        let Some(region_mib) = self.region_mib else { return };
        let generations = self.generations(id);
        let amounts = match space {
            Space::Eden => &mut generations.eden,
            Space::Survivor => &mut generations.survivor,
            Space::Old => &mut generations.old,
            Space::Humongous => &mut generations.humongous,
        };
        *amounts = [0, 1].map(|moment| amounts[moment] + counts[moment] * region_mib);
    }

    fn hold(&mut self, mut sample: Sample) {
        match self.held.take() {
            // Older Serial and CMS log a full collection inside the young one that failed. The program stopped once.
            Some(inner)
                if inner.kind == kind_name(PauseKind::Full)
                    && sample.kind == kind_name(PauseKind::Young)
                    && inner.id.checked_sub(1) == Some(sample.id) =>
            {
                (sample.kind, sample.phases) = (inner.kind, inner.phases);
            }
            Some(earlier) => self.recorder.pause(earlier),
            None => {}
        }
        self.held = Some(sample);
    }

    fn finish(mut self) -> Trace {
        if let Some(last) = self.held {
            self.recorder.pause(last);
        }
        if self.origin.is_none() {
            self.recorder.note("The log has no timestamps; add the uptime decorator to see pauses in time.".to_owned());
        }
        self.recorder.finish()
    }
}
