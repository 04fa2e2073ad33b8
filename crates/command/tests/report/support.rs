//! What the tests of `g1gc report` and `g1gc sweep` share.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::Duration;

use g1gc::config::{Bytes, Options};
use g1gc::telemetry::{Event, HeapLayout, Occupancy, Pause, PauseKind, Step, WorkerTimes};
use tempfile::TempDir;

/// A folder to run `g1gc` in.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `g1gc` with the arguments in `line`, split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_g1gc"));
        command.args(shlex::split(line).unwrap()).current_dir(&self.0).env_remove(Options::ENVIRONMENT_VARIABLE);
        command
    }

    /// Returns standard output.
    #[track_caller]
    pub fn succeeds(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        assert!(status.success(), "{line}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, expected_status: i32, cause: &str) {
        let Output { status, stderr, .. } = self.command(line).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert_eq!(status.code(), Some(expected_status), "{line}: {stderr}");
        assert!(stderr.lines().last().unwrap().contains(cause), "{line}: {stderr}");
    }
}

/// A made-up event log with a pause of each length, 100 ms apart, against a target of 5 ms. Every fourth is mixed.
pub fn event_log(lengths_ms: impl IntoIterator<Item = u64>) -> String {
    let pauses = (0..).zip(lengths_ms).map(|(id, length_ms)| Event::Pause(Box::new(pause(id, length_ms))));
    let events = [Event::Created(HeapLayout::default())].into_iter().chain(pauses);
    let lines: String = events.map(|event| serde_json::to_string(&event).unwrap() + "\n").collect();
    format!("{{\"format\":\"g1gc-events\",\"version\":1}}\n{lines}")
}

fn pause(id: u64, length_ms: u64) -> Pause {
    let duration = Duration::from_millis(length_ms);
    let old_mib = 8 + id as usize % 32;
    let occupancy = |eden_mib| Occupancy {
        eden: Bytes::mib(eden_mib),
        survivor: Bytes::mib(2),
        old: Bytes::mib(old_mib),
        capacity: Bytes::mib(64),
        ..Occupancy::default()
    };
    let worker = |object_copy| WorkerTimes { root_scan: duration / 10, object_copy, ..WorkerTimes::default() };
    Pause {
        id,
        kind: if id % 4 == 3 { PauseKind::Mixed } else { PauseKind::Young },
        start: Duration::from_millis(100 * (id + 1)),
        duration,
        target: Duration::from_millis(5),
        predicted: Some(duration / 2),
        before: occupancy(16),
        after: occupancy(0),
        steps: vec![(Step::Prepare, duration / 10), (Step::Evacuate, duration * 8 / 10)],
        workers: vec![worker(duration * 4 / 10), worker(duration * 6 / 10)],
        regions: Some(format!("{:.<2048}", "O".repeat(32 * old_mib) + &"S".repeat(64))),
        ..Pause::default()
    }
}
