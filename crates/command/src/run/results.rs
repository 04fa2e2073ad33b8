//! What a run measured, for programs and for people.

use std::fmt;
use std::time::Duration;

use g1gc::{Bytes, Heap};
use serde::Serialize;

use super::{Clock, Workload};

#[derive(Serialize)]
pub struct Results {
    workload: Workload,
    checksum: String,
    wall_s: f64,
    cpu_s: f64,
    stalls: usize,
    stall_total_ms: f64,
    stall_max_ms: f64,
    stalls_over_target: usize,
    mmu: f64,
    young_pauses: u64,
    mixed_pauses: u64,
    full_pauses: u64,
    marking_cycles: u64,
    pause_p99_ms: f64,
    pause_max_ms: f64,
    pause_total_ms: f64,
    promotions_in_place: u64,
    abandoned_pauses: u64,
    worker_ms: f64,
    assist_ms: f64,
    copied_bytes: Bytes,
    target_ms: f64,
    heap_bytes: Bytes,
}

fn millis(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

impl Results {
    pub fn new(workload: Workload, threads: &[(u64, Clock)], wall: Duration, cpu: Duration, heap: &Heap) -> Results {
        let (collector, target) = (heap.statistics(), heap.pause_target());
        let stalls = || threads.iter().flat_map(|(_, clock)| clock.stalls());
        Results {
            workload,
            checksum: format!("{:016x}", threads.iter().fold(0u64, |total, (sum, _)| total.wrapping_add(*sum))),
            wall_s: wall.as_secs_f64(),
            cpu_s: cpu.as_secs_f64(),
            stalls: stalls().count(),
            stall_total_ms: millis(stalls().sum()),
            stall_max_ms: millis(stalls().max().unwrap_or_default()),
            stalls_over_target: stalls().filter(|&stall| stall > target).count(),
            mmu: threads.iter().map(|(_, clock)| clock.minimum_utilisation(target * 10)).fold(1.0, f64::min),
            young_pauses: collector.young_pauses,
            mixed_pauses: collector.mixed_pauses,
            full_pauses: collector.full_pauses,
            marking_cycles: collector.marking_cycles,
            pause_p99_ms: millis(collector.pause_p99),
            pause_max_ms: millis(collector.pause_max),
            pause_total_ms: millis(collector.pause_total),
            promotions_in_place: collector.promotions_in_place,
            abandoned_pauses: collector.abandoned_pauses,
            worker_ms: millis(collector.worker_time),
            assist_ms: millis(collector.assist_time),
            copied_bytes: collector.copied,
            target_ms: millis(target),
            heap_bytes: heap.layout().max_heap,
        }
    }
}

impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Results { checksum, wall_s, cpu_s, stalls, stall_total_ms, stall_max_ms, stalls_over_target, .. } = self;
        let Results { young_pauses, mixed_pauses, full_pauses, marking_cycles, pause_p99_ms, pause_max_ms, .. } = self;
        let Results { pause_total_ms, worker_ms, assist_ms, target_ms, heap_bytes, .. } = self;
        let (name, mmu_percent, window_ms) =
            (format!("{:?}", self.workload).to_lowercase(), self.mmu * 100.0, target_ms * 10.0);
        writeln!(out, "{name} in a heap of {heap_bytes}, with a pause target of {target_ms} ms")?;
        writeln!(out, "  checksum     {checksum}")?;
        writeln!(out, "  time         {wall_s:.2} s, and {cpu_s:.2} s of CPU")?;
        writeln!(out, "  pauses       {young_pauses} young, {mixed_pauses} mixed, {full_pauses} full")?;
        writeln!(
            out,
            "  pause time   {pause_total_ms:.1} ms in all, 99% within {pause_p99_ms:.2} ms, worst {pause_max_ms:.2} ms"
        )?;
        writeln!(
            out,
            "  marking      {marking_cycles} cycles, {worker_ms:.0} ms on workers, {assist_ms:.0} ms of assists"
        )?;
        writeln!(
            out,
            "  stalls seen  {stalls} of 0.5 ms or more, {stall_total_ms:.1} ms in all, worst {stall_max_ms:.2} ms, {stalls_over_target} over the target"
        )?;
        write!(out, "  utilisation  at least {mmu_percent:.0}% of any {window_ms} ms")
    }
}
