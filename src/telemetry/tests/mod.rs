//! The renderers, fed with events whose every figure is known.

mod classic;
mod counters;
mod event_log;
mod files;
mod unified;

use std::time::Duration;

use super::*;
use crate::config::{Bytes, Options};

fn micros(count: u64) -> Duration {
    Duration::from_micros(count)
}

fn telemetry(flags: &str) -> Result<Telemetry, crate::config::ConfigError> {
    let mut options = Options::default();
    options.apply_flags(flags.split(' '))?;
    let layout = HeapLayout {
        collector: options.collector,
        min_heap: Bytes::mib(8),
        max_heap: Bytes::mib(64),
        region_size: Bytes::kib(512),
        parallel_threads: 4,
        concurrent_threads: 1,
        pause_target: micros(5000),
        max_tenuring_threshold: 15,
    };
    Telemetry::new(&options, layout, Vec::new())
}

/// What a heap with `flags` writes to the file that they call `FILE`.
fn log_of(flags: &str, events: impl IntoIterator<Item = Event>) -> String {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("log");
    let telemetry = telemetry(&flags.replace("FILE", file.to_str().unwrap())).unwrap();
    events.into_iter().for_each(|event| telemetry.emit(&event));
    drop(telemetry);
    std::fs::read_to_string(file).unwrap()
}

fn occupancy([eden, survivor, old, humongous, eden_capacity]: [usize; 5]) -> Occupancy {
    Occupancy {
        eden: Bytes::mib(eden),
        survivor: Bytes::mib(survivor),
        old: Bytes::mib(old),
        humongous: Bytes::mib(humongous),
        eden_capacity: Bytes::mib(eden_capacity),
        survivor_capacity: Bytes::mib(2),
        capacity: Bytes::mib(64),
    }
}

/// A young pause from 1.000 s to 1.012 s, after `change`.
fn pause(change: impl FnOnce(&mut Pause)) -> Event {
    let worker = |scale: u64| WorkerTimes {
        root_scan: micros(100 * scale),
        update_remembered_sets: micros(200 * scale),
        scan_remembered_sets: micros(300 * scale),
        object_copy: micros(2000 * scale),
        termination: micros(400 * scale),
    };
    let mut pause = Pause {
        id: 7,
        start: micros(1_000_000),
        duration: micros(12_000),
        safepoint_wait: micros(100),
        target: micros(5000),
        before: occupancy([16, 1, 10, 3, 16]),
        after: occupancy([0, 2, 12, 1, 14]),
        tenuring_threshold: 6,
        steps: vec![(Step::Prepare, micros(500)), (Step::Evacuate, micros(10_000)), (Step::FreeRegions, micros(300))],
        workers: vec![worker(1), worker(3)],
        cpu: Some(CpuTime { user: micros(20_000), system: Duration::ZERO }),
        ..Pause::default()
    };
    change(&mut pause);
    Event::Pause(Box::new(pause))
}

fn pause_of(kind: PauseKind, cause: Cause) -> Event {
    pause(|pause| (pause.kind, pause.cause) = (kind, cause))
}

/// From 2.000 s to 2.030 s.
fn concurrent(phase: ConcurrentPhase) -> Event {
    let (start, duration, worker_time, assist_time) = (micros(2_000_000), micros(30_000), micros(20_000), micros(1000));
    Event::Concurrent(Concurrent { id: 8, phase, start, duration, worker_time, assist_time, aborted: false })
}
