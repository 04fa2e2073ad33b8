//! g1gc's own event log: a stamp, then one [`Event`] on each line.

use std::time::Duration;

use g1gc::config::{Bytes, Collector};
use g1gc::telemetry::{ConcurrentPhase, Event, Occupancy, Outcome, Pause, Step, WorkerTimes};

use crate::report::results::Stamp;
use crate::report::trace::{Generations, Memory, Recorder, Sample, Trace, kind_name, milliseconds};

const FORMAT: &str = "g1gc-events";
const LONGEST_WARNING: usize = 500;

/// Reads the event logs in one file. Each stamp begins a run.
#[derive(Default)]
pub struct EventLog {
    finished: Vec<Trace>,
    current: Option<Run>,
}

struct Run {
    recorder: Recorder,
    unreadable_lines: u64,
    stalls: u64,
    stalled_ms: f64,
}

impl EventLog {
    /// Takes the next line, and says whether an event log has begun.
    pub fn read(&mut self, line: &str) -> anyhow::Result<bool> {
        // The program's own output may share the file, and need not end its lines.
        let start = [r#"{"event""#, r#"{"format""#].into_iter().filter_map(|opening| line.rfind(opening)).max();
        let object = &line[start.unwrap_or(0)..];
        if object.contains(FORMAT)
            && let Ok(stamp) = serde_json::from_str::<Stamp>(object)
            && stamp.is(FORMAT)?
        {
            let run = Run { recorder: Recorder::new(), unreadable_lines: 0, stalls: 0, stalled_ms: 0.0 };
            self.finished.extend(self.current.replace(run).map(Run::finish));
        } else if let Some(run) = &mut self.current {
            match serde_json::from_str(object) {
                Ok(event) => run.record(event),
                Err(_) => run.unreadable_lines += u64::from(!line.is_empty()),
            }
        }
        Ok(self.current.is_some())
    }

    /// How many runs have begun.
    pub fn runs(&self) -> usize {
        self.finished.len() + usize::from(self.current.is_some())
    }

    /// A trace for each run.
    pub fn finish(mut self) -> Vec<Trace> {
        self.finished.extend(self.current.map(Run::finish));
        self.finished
    }
}

impl Run {
    fn record(&mut self, event: Event) {
        let recorder = &mut self.recorder;
        match event {
            Event::Created(layout) => {
                recorder.reach(0.0);
                recorder.trace.collector = Some(collector_name(layout.collector).to_owned());
            }
            Event::Pause(pause) => {
                recorder.pause(sample(&pause));
                if let Some(letters) = &pause.regions {
                    recorder.region_map(milliseconds(pause.start), letters);
                }
            }
            Event::Concurrent(work) => {
                recorder.reach(milliseconds(work.start) + milliseconds(work.duration));
                recorder.trace.marking_cycles += u64::from(work.phase == ConcurrentPhase::Cycle && !work.aborted);
            }
            Event::AllocationStall { duration, .. } => {
                self.stalls += 1;
                self.stalled_ms += milliseconds(duration);
            }
            Event::Warning { message, .. } => {
                recorder.note(format!("Warning: {message:.LONGEST_WARNING$}"));
            }
            _ => {}
        }
    }

    fn finish(self) -> Trace {
        let Run { recorder, unreadable_lines, stalls, stalled_ms } = self;
        let mut trace = recorder.finish();
        if stalls > 0 {
            trace.notes.push(format!("Allocation stalls, which are not pauses: {stalls}, {stalled_ms:.3} ms in all."));
        }
        if unreadable_lines > 0 {
            trace.notes.push(format!("Lines left out because they are cut off or are not events: {unreadable_lines}."));
        }
        trace
    }
}

fn collector_name(collector: Collector) -> &'static str {
    match collector {
        Collector::G1 => "G1",
        Collector::Serial => "Serial",
        Collector::Parallel => "Parallel",
        Collector::Cms => "Concurrent Mark Sweep",
    }
}

fn sample(pause: &Pause) -> Sample {
    let mut detail = words(pause.cause);
    if pause.outcome != Outcome::Completed {
        detail += &format!("; {}", words(pause.outcome));
    }
    if let Some(miss) = pause.miss {
        detail += &format!("; missed the target: {}", words(miss));
    }
    let pair = |amount: fn(&Occupancy) -> Bytes| [&pause.before, &pause.after].map(|moment| mib(amount(moment)));
    let generations = Generations {
        eden: pair(|moment| moment.eden),
        survivor: pair(|moment| moment.survivor),
        old: pair(|moment| moment.old),
        humongous: pair(|moment| moment.humongous),
    };
    let capacity = mib(pause.after.capacity);
    Sample {
        id: pause.id,
        kind: kind_name(pause.kind).to_owned(),
        detail,
        start_ms: Some(milliseconds(pause.start)),
        duration_ms: milliseconds(pause.duration),
        target_ms: Some(milliseconds(pause.target)),
        predicted_ms: pause.predicted.map(milliseconds),
        memory: Some(Memory { used: pair(Occupancy::used), capacity, generations: Some(generations) }),
        phases: phases(pause),
    }
}

/// The steps of a pause, with an evacuation split by its workers' mean times.
fn phases(pause: &Pause) -> Vec<(String, f64)> {
    let mut phases = vec![("Safepoint wait".to_owned(), milliseconds(pause.safepoint_wait))];
    let mut workers = pause.workers.as_slice();
    for &(step, length) in &pause.steps {
        if step != Step::Evacuate {
            phases.push((words(step), milliseconds(length)));
        } else if pause.workers.is_empty() {
            phases.push(("Evacuate".to_owned(), milliseconds(length)));
        } else if !workers.is_empty() {
            phases.extend(mean_worker_times(std::mem::take(&mut workers)));
        }
    }
    phases
}

fn mean_worker_times(workers: &[WorkerTimes]) -> [(String, f64); 5] {
    let mean = |name: &str, part: fn(&WorkerTimes) -> Duration| {
        (name.to_owned(), workers.iter().map(part).map(milliseconds).sum::<f64>() / workers.len() as f64)
    };
    [
        mean("Root scanning", |worker| worker.root_scan),
        mean("Update RS", |worker| worker.update_remembered_sets),
        mean("Scan RS", |worker| worker.scan_remembered_sets),
        mean("Object copy", |worker| worker.object_copy),
        mean("Termination", |worker| worker.termination),
    ]
}

/// `EdenFull` as "Eden full".
fn words(variant: impl std::fmt::Debug) -> String {
    let mut words = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_ascii_uppercase() && !words.is_empty() {
            words.extend([' ', letter.to_ascii_lowercase()]);
        } else {
            words.push(letter);
        }
    }
    words
}

fn mib(amount: Bytes) -> f64 {
    amount.share_of(Bytes::mib(1))
}
