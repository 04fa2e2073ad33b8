//! The log format of JDK 8.

use std::fmt::{self, Write};
use std::time::Duration;

use super::measures::{Calendar, EDEN, HEAP, OLD, Space, YOUNG, kib, millis, time_in, worker_spreads};
use super::{Entry, Format};
use crate::config::{Bytes, ClassicLog, Collector, Options};
use crate::telemetry::names::{self, Generations};
use crate::telemetry::{Cause, Concurrent, ConcurrentPhase, Event, Outcome, Pause, PauseKind, Step};

pub(super) struct Classic {
    settings: ClassicLog,
    collector: Collector,
    generations: Option<Generations>,
    flags: String,
    calendar: Calendar,
}

impl Format for Classic {
    fn render(&mut self, entry: &Entry, text: &mut String) {
        self.event(&entry.event, text).expect("a string takes any text");
    }
}

impl Classic {
    pub fn new(options: &Options) -> Classic {
        Classic {
            settings: options.logs.classic.clone(),
            collector: options.collector,
            generations: Generations::of(options),
            flags: options.to_flags().join(" "),
            calendar: Calendar::starting_now(),
        }
    }

    fn event(&self, event: &Event, out: &mut String) -> fmt::Result {
        match event {
            Event::Created(_) if self.settings.file.is_some() => writeln!(out, "CommandLine flags: {}", self.flags),
            Event::Pause(pause) => {
                if self.settings.has_pauses() {
                    self.pause(pause, out)?;
                }
                if self.settings.stopped_time {
                    let (stamp, total, wait) = (self.stamp(pause.end()), pause.duration, pause.safepoint_wait);
                    write!(out, "{stamp}Total time for which application threads were stopped: ")?;
                    writeln!(out, "{} seconds, Stopping threads took: {} seconds", seconds(total), seconds(wait))?;
                }
                Ok(())
            }
            Event::Concurrent(phase) if self.settings.has_pauses() => self.concurrent(phase, out),
            _ => Ok(()),
        }
    }

    fn stamp(&self, at: Duration) -> String {
        let date = self.settings.date_stamps.then(|| self.calendar.local(at));
        let uptime =
            (self.settings.time_stamps || self.settings.file.is_some()).then(|| format!("{:.3}", at.as_secs_f64()));
        date.into_iter().chain(uptime).map(|stamp| stamp + ": ").collect()
    }

    fn cause(&self, pause: &Pause) -> &'static str {
        match (pause.kind, pause.cause) {
            (PauseKind::Full, Cause::EdenFull | Cause::AllocationFailure)
            | (_, Cause::PromotionFailure | Cause::ConcurrentModeFailure) => "Allocation Failure",
            _ => names::cause(self.collector, pause),
        }
    }

    fn pause(&self, pause: &Pause, out: &mut String) -> fmt::Result {
        *out += &self.stamp(pause.start);
        match self.generations {
            None => self.g1_pause(pause, out)?,
            Some(generations) => self.generational_pause(pause, generations, out)?,
        }
        if let Some(cpu) = pause.cpu.filter(|_| self.settings.details) {
            let [user, system, real] = [cpu.user, cpu.system, pause.duration].map(|time| time.as_secs_f64());
            write!(out, " [Times: user={user:.2} sys={system:.2}, real={real:.2} secs] ")?;
        }
        if !out.ends_with('\n') {
            out.push('\n');
        }
        Ok(())
    }

    fn g1_pause(&self, pause: &Pause, out: &mut String) -> fmt::Result {
        let (cause, heap, details) = (self.cause(pause), change(pause, HEAP), self.settings.details);
        let ending = match (pause.outcome == Outcome::ToSpaceExhausted, details) {
            (true, true) => " (to-space exhausted)".to_owned(),
            (false, true) => String::new(),
            (true, false) => format!("-- {heap}"),
            (false, false) => format!(" {heap}"),
        };
        let title = match pause.kind {
            PauseKind::Young => format!("GC pause ({cause}) (young){ending}"),
            PauseKind::ConcurrentStart | PauseKind::InitialMark => {
                format!("GC pause ({cause}) (young) (initial-mark){ending}")
            }
            PauseKind::Mixed => format!("GC pause ({cause}) (mixed){ending}"),
            PauseKind::Remark => "GC remark".to_owned(),
            PauseKind::Cleanup => format!("GC cleanup {heap}"),
            PauseKind::Full => format!("Full GC ({cause})  {heap}"),
        };
        writeln!(out, "[{title}, {} secs]", seconds(pause.duration))?;
        if !details || matches!(pause.kind, PauseKind::Remark | PauseKind::Cleanup) {
            return Ok(());
        }
        if pause.kind != PauseKind::Full {
            g1_phases(pause, out)?;
        }
        let [eden, heap] = [EDEN, HEAP].map(|space| {
            let text = |(used, capacity)| format!("{}({})", scaled(used), scaled(capacity));
            format!("{}->{}", text(space(&pause.before)), text(space(&pause.after)))
        });
        let (before, after) = (scaled(pause.before.survivor), scaled(pause.after.survivor));
        writeln!(out, "   [Eden: {eden} Survivors: {before}->{after} Heap: {heap}]")
    }

    fn generational_pause(&self, pause: &Pause, generations: Generations, out: &mut String) -> fmt::Result {
        let full = if pause.kind == PauseKind::Full { "Full " } else { "" };
        let (cause, heap) = match pause.kind {
            PauseKind::InitialMark => ("CMS Initial Mark", level(pause, HEAP)),
            PauseKind::Remark | PauseKind::Cleanup => ("CMS Final Remark", level(pause, HEAP)),
            _ => (self.cause(pause), change(pause, HEAP)),
        };
        let details = if self.settings.details { self.generation_details(pause, generations) } else { String::new() };
        write!(out, "[{full}GC ({cause}) {details} {heap}, {} secs]", seconds(pause.duration))
    }

    fn generation_details(&self, pause: &Pause, Generations { young, old }: Generations) -> String {
        let (young_change, old_change) = (change(pause, YOUNG), change(pause, OLD));
        let failed = pause.outcome == Outcome::ToSpaceExhausted;
        let stamp = self.stamp(pause.start + pause.safepoint_wait);
        let time = seconds(pause.duration.saturating_sub(pause.safepoint_wait));
        match (pause.kind, self.collector) {
            (PauseKind::InitialMark, _) => format!("[1 CMS-initial-mark: {}]", level(pause, OLD)),
            (PauseKind::Remark | PauseKind::Cleanup, _) => {
                let (used, capacity) = YOUNG(&pause.after);
                format!("[YG occupancy: {} K ({} K)][1 CMS-remark: {}]", kib(used), kib(capacity), level(pause, OLD))
            }
            (PauseKind::Full, Collector::Parallel) => format!("[{young}: {young_change}] [{old}: {old_change}]"),
            (_, Collector::Parallel) => format!("{}[{young}: {young_change}]", if failed { "--" } else { "" }),
            (PauseKind::Full, _) => {
                let note = if pause.cause == Cause::ConcurrentModeFailure { " (concurrent mode failure)" } else { "" };
                format!("{stamp}[{old}{note}: {old_change}, {time} secs]")
            }
            _ => {
                let note = if failed { " (promotion failed)" } else { "" };
                format!("{stamp}[{young}{note}: {young_change}, {time} secs]")
            }
        }
    }

    fn concurrent(&self, phase: &Concurrent, out: &mut String) -> fmt::Result {
        let stamp = self.stamp(phase.start + phase.duration);
        if self.collector == Collector::Cms {
            let name = match phase.phase {
                _ if !self.settings.details => return Ok(()),
                ConcurrentPhase::Mark => "mark",
                ConcurrentPhase::Preclean => "preclean",
                ConcurrentPhase::AbortablePreclean => "abortable-preclean",
                ConcurrentPhase::Sweep => "sweep",
                ConcurrentPhase::ClearBitmap => "reset",
                _ => return Ok(()),
            };
            let (busy, wall) = ((phase.worker_time + phase.assist_time).as_secs_f64(), phase.duration.as_secs_f64());
            return writeln!(out, "{stamp}[CMS-concurrent-{name}: {busy:.3}/{wall:.3} secs]");
        }
        let name = match phase.phase {
            ConcurrentPhase::Cycle if phase.aborted => return writeln!(out, "{stamp}[GC concurrent-mark-abort]"),
            _ if phase.aborted => return Ok(()),
            ConcurrentPhase::ScanRootRegions => "root-region-scan",
            ConcurrentPhase::Mark => "mark",
            ConcurrentPhase::ClearBitmap => "cleanup",
            _ => return Ok(()),
        };
        writeln!(out, "{stamp}[GC concurrent-{name}-end, {} secs]", seconds(phase.duration))
    }
}

fn g1_phases(pause: &Pause, out: &mut String) -> fmt::Result {
    let time_of = |wanted| time_in(pause, |step| step == wanted);
    let parallel = time_of(Step::Evacuate);
    if let Some(parallel) = parallel {
        writeln!(out, "   [Parallel Time: {:.1} ms, GC Workers: {}]", millis(parallel), pause.workers.len())?;
    }
    for (name, spread) in worker_spreads(&pause.workers, 1) {
        writeln!(out, "      [{name} (ms): {spread}]")?;
    }
    writeln!(out, "   [Other: {:.1} ms]", millis(pause.duration.saturating_sub(parallel.unwrap_or_default())))?;
    for (name, step) in [
        ("Evacuation Failure", Step::Undo),
        ("Choose CSet", Step::Prepare),
        ("Ref Proc", Step::References),
        ("Free CSet", Step::FreeRegions),
        ("Verify", Step::Verify),
    ] {
        if let Some(time) = time_of(step) {
            writeln!(out, "      [{name}: {:.1} ms]", millis(time))?;
        }
    }
    names::unusual_outcome(pause).map_or(Ok(()), |outcome| writeln!(out, "   [{outcome}]"))
}

fn seconds(time: Duration) -> String {
    format!("{:.7}", time.as_secs_f64())
}

/// Such as `512K(2048K)`.
fn level(pause: &Pause, space: Space) -> String {
    let (used, capacity) = space(&pause.after);
    format!("{}K({}K)", kib(used), kib(capacity))
}

/// Such as `1024K->512K(2048K)`.
fn change(pause: &Pause, space: Space) -> String {
    format!("{}K->{}", kib(space(&pause.before).0), level(pause, space))
}

/// In the largest unit of which there are a hundred, as JDK 8 does.
fn scaled(size: Bytes) -> String {
    let units = [(1_usize << 30, 'G'), (1 << 20, 'M'), (1 << 10, 'K')];
    let (unit, letter) = units.into_iter().find(|&(unit, _)| size.0 >= 100 * unit).unwrap_or((1, 'B'));
    format!("{:.1}{letter}", size.0 as f64 / unit as f64)
}
