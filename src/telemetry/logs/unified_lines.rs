//! What the unified log says about each event.
//!
//! Viewers parse the tags `gc`, `gc,start` and `gc,heap`, so those hold only HotSpot's own sentences. What HotSpot
//! has no sentence for goes under `gc,ergo` and `gc,alloc`.

use std::time::Duration;

use super::measures::{EDEN, OLD, SURVIVORS, Space, YOUNG, kib, millis, time_in, worker_spreads};
use super::unified::Lines;
use crate::config::{Bytes, Collector, Level, Options};
use crate::telemetry::names::{self, Generations};
use crate::telemetry::{Concurrent, ConcurrentPhase, Event, HeapLayout, Outcome, Pause, PauseKind, Step};

pub(super) struct Wording {
    layout: HeapLayout,
    generations: Option<Generations>,
    pre_touch: bool,
    last_resumed: Duration,
}

impl Wording {
    pub fn new(options: &Options, layout: &HeapLayout) -> Wording {
        let (generations, pre_touch) = (Generations::of(options), options.pre_touch);
        Wording { layout: layout.clone(), generations, pre_touch, last_resumed: Duration::ZERO }
    }

    pub fn describe(&mut self, event: &Event, lines: &mut Lines<'_>) {
        match event {
            Event::Created(_) => self.creation(lines),
            Event::Pause(pause) => {
                self.pause(pause, lines);
                self.safepoint(pause, lines);
            }
            Event::Concurrent(phase) => self.concurrent(phase, lines),
            Event::AllocationStall { start, duration } => {
                lines.at = *start + *duration;
                lines.info("gc,alloc", format_args!("Allocation Stall {:.3}ms", millis(*duration)));
            }
            Event::Warning { at, message } => {
                lines.at = *at;
                lines.add(Level::Warning, "gc", format_args!("{message}"));
            }
        }
    }

    fn creation(&self, lines: &mut Lines<'_>) {
        let layout = &self.layout;
        let name = match layout.collector {
            Collector::G1 => "G1",
            Collector::Serial => "Serial",
            Collector::Parallel => "Parallel",
            Collector::Cms => "Concurrent Mark Sweep",
        };
        lines.info("gc", format_args!("Using {name}"));
        lines.info("gc,init", format_args!("Version: g1gc {}", env!("CARGO_PKG_VERSION")));
        for (name, size) in [
            ("Region Size", layout.region_size),
            ("Min Capacity", layout.min_heap),
            ("Initial Capacity", layout.min_heap),
            ("Max Capacity", layout.max_heap),
        ] {
            let (count, unit) = if size.0.is_multiple_of(1 << 20) { (size.0 >> 20, 'M') } else { (kib(size), 'K') };
            lines.info("gc,init", format_args!("Heap {name}: {count}{unit}"));
        }
        lines.info("gc,init", format_args!("Pre-touch: {}", if self.pre_touch { "Enabled" } else { "Disabled" }));
        lines.info("gc,init", format_args!("Parallel Workers: {}", layout.parallel_threads));
        lines.info("gc,init", format_args!("Concurrent Workers: {}", layout.concurrent_threads));
        if layout.collector == Collector::G1 {
            lines.info("gc,init", format_args!("Pause Target: {:.3}ms", millis(layout.pause_target)));
        }
    }

    fn pause(&self, pause: &Pause, lines: &mut Lines<'_>) {
        let title = self.title(pause);
        (lines.at, lines.id) = (pause.start, Some(pause.id));
        lines.info("gc,start", format_args!("{title}"));
        if !pause.workers.is_empty() {
            let (used, most) = (pause.workers.len(), self.layout.parallel_threads);
            lines.info("gc,task", format_args!("Using {used} workers of {most} for evacuation"));
        }
        lines.at = pause.end();
        if pause.outcome == Outcome::ToSpaceExhausted {
            match self.generations {
                None => lines.info("gc", format_args!("To-space exhausted")),
                Some(_) => lines.info("gc,promotion", format_args!("Promotion failed")),
            }
        }
        self.phases(pause, lines);
        if !matches!(pause.kind, PauseKind::InitialMark | PauseKind::Remark | PauseKind::Cleanup) {
            self.spaces(pause, lines);
        }
        self.ergonomics(pause, lines);
        let [before, after, capacity] =
            [pause.before.used(), pause.after.used(), pause.after.capacity].map(|size| size.0 >> 20);
        lines.info("gc", format_args!("{title} {before}M->{after}M({capacity}M) {:.3}ms", millis(pause.duration)));
        if let Some(cpu) = pause.cpu {
            let [user, system, real] = [cpu.user, cpu.system, pause.duration].map(|time| time.as_secs_f64());
            lines.info("gc,cpu", format_args!("User={user:.2}s Sys={system:.2}s Real={real:.2}s"));
        }
    }

    fn title(&self, pause: &Pause) -> String {
        let cause = names::cause(self.layout.collector, pause);
        match pause.kind {
            PauseKind::InitialMark => "Pause Initial Mark".to_owned(),
            PauseKind::Remark => "Pause Remark".to_owned(),
            PauseKind::Cleanup => "Pause Cleanup".to_owned(),
            PauseKind::Full => format!("Pause Full ({cause})"),
            _ if self.generations.is_some() => format!("Pause Young ({cause})"),
            PauseKind::Young => format!("Pause Young (Normal) ({cause})"),
            PauseKind::ConcurrentStart => format!("Pause Young (Concurrent Start) ({cause})"),
            PauseKind::Mixed => format!("Pause Young (Mixed) ({cause})"),
        }
    }

    fn phases(&self, pause: &Pause, lines: &mut Lines<'_>) {
        match pause.kind {
            _ if pause.steps.is_empty() => {}
            PauseKind::Young | PauseKind::ConcurrentStart | PauseKind::Mixed => evacuation_phases(pause, lines),
            kind => {
                let level = if kind == PauseKind::Full { Level::Info } else { Level::Debug };
                for &(step, time) in &pause.steps {
                    lines.add(level, "gc,phases", format_args!("{} {:.3}ms", self.step_name(kind, step), millis(time)));
                }
            }
        }
    }

    fn step_name(&self, kind: PauseKind, step: Step) -> &'static str {
        match (step, self.layout.collector) {
            (Step::Mark, _) if kind != PauseKind::Full => "Finalize Marking",
            (Step::Mark, Collector::Parallel) => "Marking Phase",
            (Step::Mark, _) => "Phase 1: Mark live objects",
            (Step::Summarize, Collector::G1) => "Phase 2: Prepare compaction",
            (Step::Summarize, Collector::Parallel) => "Summary Phase",
            (Step::Summarize, _) => "Phase 2: Compute new object addresses",
            (Step::Adjust, Collector::Parallel) => "Adjust Pointers",
            (Step::Adjust, _) => "Phase 3: Adjust pointers",
            (Step::Compact, Collector::G1) => "Phase 4: Compact heap",
            (Step::Compact, Collector::Parallel) => "Compaction Phase",
            (Step::Compact, _) => "Phase 4: Move objects",
            (Step::Prepare, _) => "Prepare",
            (Step::Evacuate, _) => "Evacuate",
            (Step::Undo, _) => "Undo",
            (Step::References, _) => "Reference Processing",
            (Step::FreeRegions, _) => "Free Regions",
            (Step::Verify, _) => "Verify",
        }
    }

    fn spaces(&self, pause: &Pause, lines: &mut Lines<'_>) {
        if !lines.wants(Level::Info, "gc,heap") {
            return;
        }
        if let Some(Generations { young, old }) = self.generations {
            let change = |space: Space| {
                let text = |(used, capacity)| format!("{}K({}K)", kib(used), kib(capacity));
                format!("{}->{}", text(space(&pause.before)), text(space(&pause.after)))
            };
            let (eden, survivors) = (change(EDEN), change(SURVIVORS));
            lines.info("gc,heap", format_args!("{young}: {} Eden: {eden} From: {survivors}", change(YOUNG)));
            lines.info("gc,heap", format_args!("{old}: {}", change(OLD)));
            return;
        }
        let regions = |size: Bytes| size.0.div_ceil(self.layout.region_size.0);
        for (name, before, after, capacity) in [
            ("Eden", pause.before.eden, pause.after.eden, Some(pause.after.eden_capacity)),
            ("Survivor", pause.before.survivor, pause.after.survivor, Some(pause.after.survivor_capacity)),
            ("Old", pause.before.old, pause.after.old, None),
            ("Humongous", pause.before.humongous, pause.after.humongous, None),
        ] {
            let capacity = capacity.map_or(String::new(), |capacity| format!("({})", regions(capacity)));
            lines.info("gc,heap", format_args!("{name} regions: {}->{}{capacity}", regions(before), regions(after)));
        }
    }

    fn ergonomics(&self, pause: &Pause, lines: &mut Lines<'_>) {
        if let Some(outcome) = names::unusual_outcome(pause) {
            lines.info("gc,ergo", format_args!("{outcome}"));
        }
        if let Some(miss) = pause.miss {
            let target = millis(pause.target);
            lines.info("gc,ergo", format_args!("Missed the target of {target:.3}ms: {}", names::miss(miss)));
        }
        if !pause.workers.is_empty() {
            let (threshold, most) = (pause.tenuring_threshold, self.layout.max_tenuring_threshold);
            lines.add(Level::Debug, "gc,age", format_args!("New threshold {threshold} (max threshold {most})"));
        }
        if !lines.wants(Level::Debug, "gc,ergo") {
            return;
        }
        if let Some(predicted) = pause.predicted {
            let (predicted, actual) = (millis(predicted), millis(pause.duration));
            lines.add(Level::Debug, "gc,ergo", format_args!("Predicted: {predicted:.3}ms, actual: {actual:.3}ms"));
        }
        for decision in &pause.decisions {
            let inputs: String = decision.inputs.iter().map(|(name, value)| format!(", {name}: {value}")).collect();
            lines.add(Level::Debug, "gc,ergo", format_args!("Chose {}: {}{inputs}", decision.name, decision.value));
        }
    }

    fn safepoint(&mut self, pause: &Pause, lines: &mut Lines<'_>) {
        let operation = format_args!("{:?}", pause.kind);
        let [since_last, reaching, stopped, total] = [
            pause.start.saturating_sub(self.last_resumed),
            pause.safepoint_wait,
            pause.duration.saturating_sub(pause.safepoint_wait),
            pause.duration,
        ]
        .map(|time| time.as_nanos());
        (self.last_resumed, lines.id) = (pause.end(), None);
        lines.info(
            "safepoint",
            format_args!(
                "Safepoint \"{operation}\", Time since last: {since_last} ns, Reaching safepoint: {reaching} ns, \
                 At safepoint: {stopped} ns, Total: {total} ns"
            ),
        );
    }

    fn concurrent(&self, phase: &Concurrent, lines: &mut Lines<'_>) {
        let is_cms = self.layout.collector == Collector::Cms;
        let name = match phase.phase {
            ConcurrentPhase::ScanRootRegions => "Scan Root Regions",
            ConcurrentPhase::Mark => "Mark",
            ConcurrentPhase::ClearReferences => "Clear References",
            ConcurrentPhase::RebuildRememberedSets => "Rebuild Remembered Sets",
            ConcurrentPhase::ClearBitmap if is_cms => "Reset",
            ConcurrentPhase::ClearBitmap => "Cleanup for Next Mark",
            ConcurrentPhase::Preclean => "Preclean",
            ConcurrentPhase::AbortablePreclean => "Abortable Preclean",
            ConcurrentPhase::Sweep => "Sweep",
            ConcurrentPhase::Cycle => "Mark Cycle",
        };
        // G1 gives the plain tag to the whole cycle, and CMS to its phases.
        let is_cycle = phase.phase == ConcurrentPhase::Cycle;
        let is_plain = is_cycle != is_cms && phase.phase != ConcurrentPhase::ClearReferences;
        (lines.at, lines.id) = (phase.start + phase.duration, Some(phase.id));
        if is_cycle && phase.aborted {
            lines.info("gc,marking", format_args!("Concurrent Mark Abort"));
        }
        let tags = if is_plain { "gc" } else { "gc,marking" };
        lines.info(tags, format_args!("Concurrent {name} {:.3}ms", millis(phase.duration)));
    }
}

fn evacuation_phases(pause: &Pause, lines: &mut Lines<'_>) {
    let phase = |lines: &mut Lines<'_>, name, time: Option<Duration>| {
        if let Some(time) = time {
            lines.info("gc,phases", format_args!("  {name}: {:.2}ms", millis(time)));
        }
    };
    phase(lines, "Pre Evacuate Collection Set", time_in(pause, |step| step == Step::Prepare));
    phase(lines, "Evacuate Collection Set", time_in(pause, |step| step == Step::Evacuate));
    if lines.wants(Level::Debug, "gc,phases") {
        for (name, spread) in worker_spreads(&pause.workers, 2) {
            let (name, workers) = (format!("{name} (ms):"), pause.workers.len());
            lines.add(Level::Debug, "gc,phases", format_args!("    {name:30} {spread}, Workers: {workers}"));
        }
    }
    let is_after = |step| matches!(step, Step::Undo | Step::References | Step::FreeRegions);
    phase(lines, "Post Evacuate Collection Set", time_in(pause, is_after));
    let named = time_in(pause, |step| is_after(step) || matches!(step, Step::Prepare | Step::Evacuate));
    phase(lines, "Other", Some(pause.duration.saturating_sub(named.unwrap_or_default())));
}
