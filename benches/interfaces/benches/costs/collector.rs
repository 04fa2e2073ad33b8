//! What collections cost for each object, which is the same through every interface; and creating a heap.

use std::cell::RefCell;
use std::sync::atomic::AtomicUsize;

use divan::Bencher;
use divan::counter::ItemsCount;
use g1gc::raw::Slot;
use g1gc::{Collection, Error, FinalizationQueue, Heap, Mutator, Ref, Weak};

use crate::fixture::{Cell, NewCell, new_cells};

const SIZES: [usize; 2] = [20_000, 200_000];

/// Times `collection` of what `prepare` makes, and then `check`s it. Neither of those is timed.
fn time<T>(
    bencher: Bencher,
    count: usize,
    collection: Collection,
    mut prepare: impl FnMut(&mut Mutator) -> Result<T, Error>,
    check: impl Fn(&Mutator, &T) -> bool,
) {
    // Survivors are always copied, and only the collection that is asked for runs.
    let flags = "-Xms256m -Xmx256m -Xmn128m -XX:+AlwaysPreTouch -XX:-G1PromoteInPlace -XX:MaxTenuringThreshold=0";
    let heap = Heap::with_flags(flags.split(' ')).unwrap();
    heap.attach(|m| {
        let (m, mut latest) = (RefCell::new(m), None);
        let mut check_and_prepare = || {
            let m = &mut **m.borrow_mut();
            assert!(latest.take().is_none_or(|made| check(m, &made)));
            m.collect(Collection::Full);
            latest = Some(prepare(m).unwrap());
        };
        let bencher = bencher.counter(ItemsCount::new(count)).with_inputs(&mut check_and_prepare);
        bencher.bench_local_values(|()| m.borrow_mut().collect(collection));
        assert!(latest.is_some_and(|made| check(&m.borrow(), &made)));
    });
}

fn time_cells(bencher: Bencher, count: usize, before: Option<Collection>, collection: Collection) {
    let prepare = |m: &mut Mutator| {
        let cells = m.root(new_cells(m, count)?);
        before.into_iter().for_each(|before| m.collect(before));
        Ok(cells)
    };
    time(bencher, count, collection, prepare, |m, cells| {
        cells.get(m).iter().all(|slot| slot.get(m).is_some_and(|cell| cell.number == 1))
    });
}

#[divan::bench(args = SIZES, sample_count = 15, sample_size = 1)]
fn evacuate(bencher: Bencher, count: usize) {
    time_cells(bencher, count, None, Collection::Young);
}

/// A whole cycle over old objects, none of which is then worth moving.
#[divan::bench(args = SIZES, sample_count = 15, sample_size = 1)]
fn mark(bencher: Bencher, count: usize) {
    time_cells(bencher, count, Some(Collection::Full), Collection::Concurrent);
}

#[divan::bench(args = SIZES, sample_count = 15, sample_size = 1)]
fn compact(bencher: Bencher, count: usize) {
    time_cells(bencher, count, None, Collection::Full);
}

#[divan::bench(args = SIZES, sample_count = 15, sample_size = 1)]
fn clear_weak_references(bencher: Bencher, count: usize) {
    let prepare = |m: &mut Mutator| {
        let weaks = m.alloc_blank::<Ref<Weak<u64>>>(count)?;
        weaks.iter().try_for_each(|slot| m.weak(m.alloc(1_u64)?).map(|weak| slot.set(m, Some(weak))))?;
        Ok(m.root(weaks))
    };
    time(bencher, count, Collection::Young, prepare, |m, weaks| {
        weaks.get(m).iter().all(|slot| slot.get(m).is_some_and(|weak| weak.get(m).is_none()))
    });
}

/// Each ephemeron's value is the key of the one before it.
#[divan::bench(args = SIZES, sample_count = 15, sample_size = 1)]
fn trace_ephemeron_chain(bencher: Bencher, count: usize) {
    let prepare = |m: &mut Mutator| {
        let (chain, mut value) = (m.alloc_blank::<Ref<_>>(count)?, m.alloc(1_u64)?);
        for slot in chain.iter() {
            let key = m.alloc(1_u64)?;
            slot.set(m, Some(m.ephemeron(key, std::mem::replace(&mut value, key))?));
        }
        Ok((m.root(chain), m.root(value)))
    };
    time(bencher, count, Collection::Young, prepare, |m, (chain, _)| {
        chain.get(m).iter().all(|slot| slot.get(m).is_some_and(|ephemeron| ephemeron.get(m).is_some()))
    });
}

#[divan::bench(args = SIZES, sample_count = 15, sample_size = 1)]
fn queue_finalizers(bencher: Bencher, count: usize) {
    let prepare = |m: &mut Mutator| {
        let queue = FinalizationQueue::<Cell>::new(m)?;
        (0..count).try_for_each(|number| queue.register(m, m.alloc(NewCell { number, next: None })?))?;
        Ok(m.root(queue))
    };
    time(bencher, count, Collection::Young, prepare, |m, queue| {
        std::iter::from_fn(|| queue.get(m).pop(m)).count() == count
    });
}

#[divan::bench(args = SIZES, sample_count = 15, sample_size = 1)]
fn pause_with_unchanged_globals(bencher: Bencher, count: usize) {
    let prepare = |m: &mut Mutator| {
        let globals = (0..count).map(|_| m.global(m.alloc(1_u64)?)).collect();
        m.collect(Collection::Full);
        globals
    };
    time(bencher, count, Collection::Young, prepare, |m, globals: &Vec<_>| {
        globals.iter().all(|global| *g1gc::Global::get(global, m) == 1)
    });
}

/// Slots that a root callback reports, all of which refer to one young object.
#[divan::bench(args = SIZES, sample_count = 15, sample_size = 1)]
fn pause_with_reported_slots(bencher: Bencher, count: usize) {
    let prepare = |m: &mut Mutator| {
        let object = m.alloc(1_u64)?;
        // SAFETY: the callback owns the slots, which start with a live object and are touched only by pauses.
        unsafe {
            let slots: Vec<_> = (0..count).map(|_| AtomicUsize::new(object.into_raw().as_ptr().addr())).collect();
            m.raw().set_thread_roots(move |visit| slots.iter().for_each(|slot| visit(Slot::from_ptr(slot.as_ptr()))));
        }
        Ok(m.root(m.weak(object)?))
    };
    time(bencher, count, Collection::Young, prepare, |m, weak| weak.get(m).get(m).is_some());
}

/// The heap is dropped outside the timing.
#[divan::bench(sample_count = 50, sample_size = 1)]
fn create_default_heap() -> Heap {
    Heap::new().unwrap()
}
