//! The destructors of owned values, in each call that runs them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use g1gc::{Bytes, Collection, Error, Gc, Mutator, Owned, Ref};

use crate::place;
use crate::support::*;
use crate::trap::{OnDrop, Site, Sprung, arm, disarm, is_armed};

/// Makes an owner that is dead at once, and whose value springs the trap.
fn doom(m: &Mutator) -> Gc<'_, Owned<OnDrop>> {
    arm(Site::Program);
    m.alloc_owned(OnDrop(Site::Program), Bytes::ZERO).unwrap()
}

/// The same, and has a pause find it dead. Then takes all free memory, still without a poll.
fn doom_and_fill(m: &mut Mutator) {
    let owner = m.root(m.weak(doom(m)).unwrap());
    while owner.get(m).get(m).is_some() {
        _ = m.alloc_blank::<u8>(8000);
        m.blocking(|| ());
    }
    while m.alloc(new_node(0, None)).is_ok() {}
}

place!(in_a_poll, Running, |_, m| {
    doom(m);
    while is_armed(Site::Program) {
        churn(m, Bytes::kib(8));
    }
});

place!(in_a_collection, Running, |_, m| {
    doom(m);
    m.collect(Collection::Full);
});

place!(in_attaching, Running, |heap, m| {
    doom_and_fill(m);
    m.blocking(|| heap.attach(|_| ()));
});

place!(in_reserving, Running, |_, m| {
    doom_and_fill(m);
    m.reserve(Bytes::kib(100)).unwrap();
});

place!(in_a_retry, Running, |_, m| {
    doom_and_fill(m);
    m.retry(|m| [(); 2].iter().try_for_each(|()| m.alloc_blank::<u8>(100_000).map(drop))).unwrap();
});

place!(in_making_a_small_object, Running, |_, m| {
    doom_and_fill(m);
    assert_eq!(&*m.new_str("text").unwrap().get(m), "text");
});

place!(in_making_a_humongous_object, Running, |_, m| {
    doom_and_fill(m);
    assert_eq!(m.new_slice(&[0x41u8; 100_000]).unwrap().get(m)[99_999], 0x41);
});

place!(after_a_failure_to_own, Running, |_, m| {
    while m.alloc(0u8).is_ok() {}
    arm(Site::Program);
    assert_eq!(m.alloc_owned(OnDrop(Site::Program), Bytes::ZERO).err(), Some(Error::BudgetExceeded));
});

place!(in_dropping_the_heap, Outside, |_, m| m.blocking(|| Observed::new(steady("")).attach(|m| _ = doom(m))));

#[test]
fn a_panic_once_a_humongous_object_is_written_leaves_nothing_in_later_blank_ones() {
    for collector in COLLECTORS {
        let mut panics = 0;
        // The object must leave the heap just too full for the next budget.
        for regions in 120..128 {
            with_heap(&format!("-Xmx4m {collector}"), |_, m| {
                let forged = vec![0x4141_4141_4140u64; regions * Bytes::kib(32).0 / 8 - 8];
                doom(m);
                panics += usize::from(catch_unwind(AssertUnwindSafe(|| drop(m.new_slice(&forged)))).is_err());
                disarm();
                let blank = m.new_array::<Ref<u64>>(100_000).unwrap();
                assert!(blank.get(m).iter().all(|slot| slot.get(m).is_none()), "{collector}, {regions} regions");
            });
        }
        assert!(panics > 0, "{collector}");
    }
}

#[test]
fn dropping_a_heap_drops_every_value_however_many_panic() {
    struct Bomb(Arc<AtomicUsize>);
    impl Drop for Bomb {
        fn drop(&mut self) {
            self.0.fetch_add(1, Relaxed);
            std::panic::resume_unwind(Box::new(Sprung));
        }
    }
    let (heap, drops) = (Observed::new(steady("")), Arc::<AtomicUsize>::default());
    heap.attach(|m| (0..3).for_each(|_| _ = m.alloc_owned(Bomb(drops.clone()), Bytes::ZERO).unwrap()));
    assert!(catch_unwind(AssertUnwindSafe(|| drop(heap))).unwrap_err().is::<Sprung>());
    assert_eq!(drops.load(Relaxed), 3);
}

#[test]
fn no_destructor_runs_under_a_lock_that_was_taken_in_a_blocking_section_even_in_a_full_heap() {
    /// Sets the flag when it is dropped.
    struct Locker(Arc<Mutex<bool>>);
    impl Drop for Locker {
        fn drop(&mut self) {
            *self.0.try_lock().expect("this would have been a deadlock") = true;
        }
    }
    for collector in COLLECTORS {
        with_heap(&format!("-Xmx4m {collector}"), |heap, m| {
            let lock = Arc::new(Mutex::new(false));
            m.alloc_owned(Locker(lock.clone()), Bytes::ZERO).unwrap();
            let list = m.root(None);
            while let Ok(link) = m.alloc(new_node(0, list.get(m))) {
                list.set(m, Some(link));
            }
            let held = m.blocking(|| lock.lock().unwrap());
            let held = m.blocking(|| held);
            assert!(heap.statistics().full_pauses > 0 && !*held, "{collector}");
            drop((held, list));
            m.poll().unwrap();
            assert!(*lock.lock().unwrap());
        });
    }
}

#[test]
fn blocking_clears_no_soft_reference_while_a_destructor_could_still_make_room() {
    with_heap("-Xmx4m", |_, m| {
        let soft = m.root(m.soft(node(m, 7, None)).unwrap());
        let owner = m.alloc_owned(m.global(None).unwrap(), Bytes::ZERO).unwrap();
        while let Ok(link) = m.alloc(new_node(0, owner.get(m))) {
            owner.set(m, Some(link));
        }
        m.blocking(|| ());
        m.poll().unwrap();
        assert_eq!(value_of(soft.get(m).get(m)), 7);
    });
}
