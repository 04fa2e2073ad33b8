//! A process that exits with its heap still there loses no event of its logs.

use std::process::{Command, Stdio, exit};

use g1gc::telemetry::{Event, PauseKind};
use g1gc::{Collection, Heap, HeapBuilder};

use crate::support::*;

const PAUSES: usize = 25;
const FOLDER: &str = "G1GC_TEST_LOG_FOLDER";

/// Runs the calling test again as a child, in which `program` gets a builder with three logs and must end the process.
/// Each log must then have all the pauses.
fn loses_nothing(name: &str, program: impl FnOnce(HeapBuilder)) {
    if let Some(folder) = std::env::var_os(FOLDER) {
        std::env::set_current_dir(folder).unwrap();
        program(steady("-Xlog:gc:unified.log -Xloggc:classic.log -XX:+PrintGC -XX:EventLog=events.jsonl"));
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", &format!("exit::{name}")]).env(FOLDER, folder.path()).stdout(Stdio::null());
    assert!(child.status().unwrap().success());
    let count = |log, words| std::fs::read_to_string(folder.path().join(log)).unwrap().matches(words).count();
    let counts = [("unified.log", "Pause Full"), ("classic.log", "Full GC"), ("events.jsonl", r#""kind":"full""#)];
    assert_eq!(counts.map(|(log, words)| count(log, words)), [PAUSES; 3]);
}

fn pause_often(heap: &Heap) {
    heap.attach(|m| (0..PAUSES).for_each(|_| m.collect(Collection::Full)));
}

#[test]
fn while_attached() {
    loses_nothing("while_attached", |builder| {
        builder.build().unwrap().attach(|m| {
            (0..PAUSES).for_each(|_| m.collect(Collection::Full));
            exit(0)
        })
    });
}

#[test]
fn by_returning_from_main_with_a_heap_that_is_never_dropped() {
    let leak = |builder: HeapBuilder| pause_often(Box::leak(Box::new(builder.build().unwrap())));
    loses_nothing("by_returning_from_main_with_a_heap_that_is_never_dropped", leak);
}

#[test]
fn from_a_listener_that_hears_of_the_last_pause() {
    loses_nothing("from_a_listener_that_hears_of_the_last_pause", |builder| {
        let mut heard = 0;
        let listener = move |event: &Event| {
            heard += usize::from(matches!(event, Event::Pause(pause) if pause.kind == PauseKind::Full));
            if heard == PAUSES {
                exit(0);
            }
        };
        pause_often(&builder.listener(listener).build().unwrap());
        unreachable!();
    });
}

#[test]
fn on_a_thread_that_the_last_pause_has_only_just_resumed() {
    loses_nothing("on_a_thread_that_the_last_pause_has_only_just_resumed", |builder| {
        let heap = builder.build().unwrap();
        heap.attach(|m| {
            (1..PAUSES).for_each(|_| m.collect(Collection::Full));
            let weak = m.root(m.weak(node(m, 1, None)).unwrap());
            std::thread::scope(|scope| {
                scope.spawn(|| heap.attach(|m| m.collect(Collection::Full)));
                while weak.get(m).get(m).is_some() {
                    m.poll().unwrap();
                }
                exit(0)
            })
        })
    });
}

#[test]
fn with_standard_error_locked_while_another_log_fails() {
    loses_nothing("with_standard_error_locked_while_another_log_fails", |builder| {
        let _locked = std::io::stderr().lock();
        let heap = builder.flags(["-Xlog:gc:/dev/full"]).build().unwrap();
        pause_often(&heap);
        exit(0)
    });
}
