//! The shim must show every outcome that Rust's memory model allows these programs, and no other.

use std::cell::RefCell;
use std::mem::DropGuard;

use g1gc_loom::model::{Exploration, outcome};
use g1gc_loom::sync::Ordering::{Acquire, Relaxed, Release};
use g1gc_loom::sync::{Alarm, AtomicUsize, StealQueue, copy_words, race, racer};

use crate::support::{DATA_RACE, Model};

fn outcomes(outcomes: &[&str], model: impl Fn()) {
    Model { preemptions: None, outcomes, twins: &[] }.check(model);
}

#[test]
fn a_reader_sees_both_sides_of_a_load_and_store_whoever_starts() {
    outcomes(&["0", "1"], || {
        let word = AtomicUsize::new(0);
        race([
            racer("reader", || outcome(word.load(Acquire).to_string())),
            racer("writer", || word.store(word.load(Acquire) + 1, Release)),
        ]);
    });
}

#[test]
fn a_store_never_lands_inside_a_swap() {
    outcomes(&["swap read 0, then 1", "swap read 0, then 2", "swap read 1, then 2"], || {
        let (word, stored) = (AtomicUsize::new(0), AtomicUsize::new(0));
        race([
            racer("storer", || {
                word.store(1, Relaxed);
                stored.store(1, Release);
            }),
            racer("swapper", || {
                let (old, has_stored) = (word.swap(2, Relaxed), stored.load(Acquire) == 1);
                let last = word.load(Relaxed);
                assert!(!(old == 0 && has_stored && last == 2));
                outcome(format!("swap read {old}, then {last}"));
            }),
        ]);
    });
}

#[test]
fn a_queue_orders_a_push_before_its_steal_and_nothing_else() {
    outcomes(&["nothing", "looked, read 0", "looked, read 1", "stole, read 1"], || {
        let (word, queue) = (AtomicUsize::new(0), StealQueue::default());
        race([
            racer("pusher", || {
                word.store(1, Relaxed);
                queue.push(());
            }),
            racer("thief", || {
                if queue.is_empty() {
                    return outcome("nothing");
                }
                outcome(format!("looked, read {}", word.load(Relaxed)));
                queue.steal().unwrap();
                outcome(format!("stole, read {}", word.load(Relaxed)));
            }),
        ]);
    });
}

#[test]
fn a_plain_copy_after_a_release_races_with_the_acquirer() {
    let model = || {
        let [from, to, flag] = [1, 0, 0].map(AtomicUsize::new);
        race([
            racer("copier", || {
                flag.store(1, Release);
                // SAFETY: each is one word.
                unsafe { copy_words(&from, &to, 1) };
            }),
            racer("reader", || _ = flag.load(Acquire) == 1 && to.load(Relaxed) == 1),
        ]);
    };
    assert!(Exploration::default().run(&model).unwrap_err().cause.contains(DATA_RACE));
}

#[test]
fn a_failure_unwinds_the_racers_before_the_model_that_they_borrow_from() {
    let unwound = RefCell::new(Vec::new());
    let noted = |name| DropGuard::new(name, |name| unwound.borrow_mut().push(name));
    let model = || {
        let (alarm, _noted) = (Alarm::default(), noted("model"));
        race([
            racer("sleeper", || {
                let _noted = noted("sleeper");
                alarm.wait(0, None);
            }),
            racer("failer", || panic!("planted")),
        ]);
    };
    assert_eq!(Exploration::default().run(&model).unwrap_err().cause, "planted");
    assert_eq!(unwound.take(), ["sleeper", "model"]);
}
