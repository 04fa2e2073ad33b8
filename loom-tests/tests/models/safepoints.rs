//! Stopping the world. A cell stands for the heap: loom fails any use of it that overlaps a pause.

use g1gc_loom::model::outcome;
use g1gc_loom::sync::Ordering::Relaxed;
use g1gc_loom::sync::{Alarm, AtomicBool, Cell, race, racer, relax};
use g1gc_loom::threads::Thread;

use crate::support::{DATA_RACE, DEADLOCK, ENDLESS, Model, Runtime};

const SIDES: &[&str] = &["ran after 0 pauses", "ran after 1 pauses"];

fn pause(runtime: &Runtime, leader: &Thread, pauses: &Cell<usize>) {
    let _stopped = runtime.stop(leader);
    pauses.set(pauses.get() + 1);
}

fn use_heap(pauses: &Cell<usize>) {
    outcome(format!("ran after {} pauses", pauses.get()));
}

#[test]
fn a_thread_blocks_and_returns_as_a_pause_is_requested() {
    let twins =
        &[("entry ignores a pause", DATA_RACE), ("pause does not wait", DATA_RACE), ("leader not woken", DEADLOCK)];
    Model { preemptions: None, outcomes: SIDES, twins }.check(|| {
        let (runtime, pauses) = (Runtime::new(1), Cell::new(0));
        let (leader, thread) = (runtime.attached(), runtime.attached());
        race([
            racer("mutator", || {
                runtime.safepoint.leave(&thread);
                runtime.safepoint.enter(&thread);
                use_heap(&pauses);
                runtime.safepoint.detach(&thread);
            }),
            racer("leader", || pause(&runtime, &leader, &pauses)),
        ]);
    });
}

#[test]
fn one_thread_attaches_and_another_detaches_as_a_pause_is_requested() {
    let twins = &[("entry ignores a pause", DATA_RACE), ("leader not woken", DEADLOCK)];
    Model { preemptions: Some(3), outcomes: SIDES, twins }.check(|| {
        let (runtime, pauses) = (Runtime::new(1), Cell::new(0));
        let (leader, leaver, joiner) = (runtime.attached(), runtime.attached(), runtime.thread());
        race([
            racer("joiner", || {
                runtime.attach(&joiner);
                use_heap(&pauses);
                runtime.safepoint.leave(&joiner);
            }),
            racer("leaver", || {
                assert_eq!(pauses.get(), 0);
                runtime.safepoint.detach(&leaver);
            }),
            racer("leader", || pause(&runtime, &leader, &pauses)),
        ]);
    });
}

#[test]
fn a_running_thread_ends_another_attachment_of_its_own_as_a_pause_is_requested() {
    let twins = &[("detaching waits for a requested pause", DEADLOCK)];
    Model { preemptions: None, outcomes: &SIDES[..1], twins }.check(|| {
        let (runtime, pauses) = (Runtime::new(1), Cell::new(0));
        let [leader, running, blocking] = [(); 3].map(|()| runtime.attached());
        runtime.safepoint.leave(&blocking);
        race([
            racer("mutator", || {
                runtime.safepoint.enter_to_detach(&blocking);
                runtime.safepoint.detach(&blocking);
                use_heap(&pauses);
                runtime.safepoint.leave(&running);
            }),
            racer("leader", || pause(&runtime, &leader, &pauses)),
        ]);
    });
}

#[test]
fn a_blocking_thread_detaches_as_a_pause_is_requested() {
    Model { preemptions: None, outcomes: SIDES, twins: &[("detaching ignores a pause", DATA_RACE)] }.check(|| {
        let (runtime, pauses) = (Runtime::new(1), Cell::new(0));
        let (leader, thread) = (runtime.attached(), runtime.attached());
        runtime.safepoint.leave(&thread);
        race([
            racer("mutator", || {
                runtime.safepoint.enter_to_detach(&thread);
                use_heap(&pauses);
                runtime.safepoint.detach(&thread);
            }),
            racer("leader", || pause(&runtime, &leader, &pauses)),
        ]);
    });
}

#[test]
fn of_two_threads_that_request_a_pause_one_leads_at_a_time() {
    let outcomes = &["first sat out", "second sat out"];
    Model { preemptions: None, outcomes, twins: &[("second leader not turned away", DEADLOCK)] }.check(|| {
        let (runtime, pauses) = (Runtime::new(1), Cell::new(0));
        let threads = [runtime.attached(), runtime.attached()];
        let request = |index: usize| {
            match runtime.try_stop(&threads[index]) {
                Some(_stopped) => pauses.set(pauses.get() + 1),
                None => outcome(outcomes[index]),
            }
            assert_eq!(pauses.get(), 1);
            runtime.safepoint.leave(&threads[index]);
        };
        race([racer("first", || request(0)), racer("second", || request(1))]);
    });
}

#[test]
fn a_thread_that_only_polls_misses_neither_of_two_pauses() {
    let twins = &[("attaching thread not told to poll", ENDLESS), ("relaxed attention", ENDLESS)];
    let outcomes = &["ran after 0 pauses", "ran after 1 pauses", "ran after 2 pauses"];
    Model { preemptions: Some(3), outcomes, twins }.check(|| {
        let (runtime, pauses) = (Runtime::new(1), Cell::new(0));
        let (leader, thread) = (runtime.attached(), runtime.thread());
        // A new thread's flag starts raised. Lowering it leaves the safepoint's own protocol to raise it.
        thread.take_attention();
        race([
            racer("mutator", || {
                runtime.attach(&thread);
                use_heap(&pauses);
                while pauses.get() < 2 {
                    if !runtime.poll(&thread) {
                        relax();
                    }
                }
            }),
            racer("leader", || (0..2).for_each(|_| pause(&runtime, &leader, &pauses))),
        ]);
    });
}

#[test]
fn a_worker_never_sleeps_through_the_alarm() {
    let twins = &[("alarm ignores earlier rings", DEADLOCK)];
    Model { preemptions: None, outcomes: &["found work", "waited"], twins }.check(|| {
        let (alarm, has_work) = (Alarm::default(), AtomicBool::new(false));
        race([
            racer("worker", || {
                let seen = alarm.rings();
                if has_work.load(Relaxed) {
                    return outcome("found work");
                }
                alarm.wait(seen, None);
                assert!(has_work.load(Relaxed));
                outcome("waited");
            }),
            racer("mutator", || {
                has_work.store(true, Relaxed);
                alarm.ring();
            }),
        ]);
    });
}
