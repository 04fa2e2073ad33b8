//! `OutOfMemory` comes when the heap is full, and only then.

use g1gc::telemetry::Cause;
use g1gc::{Bytes, Error, Gc, Heap, Maybe, Mut, Mutator, RecordLayout, RecordTail, Ref, Root, Tagged};

use crate::support::*;

fn fill(m: &mut Mutator) -> Root<Maybe<Node>> {
    let (head, mut value) = (m.root(None::<Gc<'_, Node>>), 0);
    while m.poll().inspect_err(|&error| assert_eq!(error, Error::OutOfMemory)).is_ok() {
        head.set(m, Some(node(m, value, head.get(m))));
        value += 1;
    }
    head
}

fn default_heap(size: Bytes) -> Observed {
    Observed::new(Heap::builder().max_heap(size).flags(["-XX:+PoisonFreedRegions"]))
}

#[test]
fn a_full_heap_keeps_its_data_and_works_again_once_roots_are_dropped() {
    let heap = default_heap(Bytes::mib(4));
    heap.attach(|m| {
        for _ in 0..3 {
            let all = fill(m);
            assert_eq!((m.poll(), heap.last_collection().cause), (Err(Error::OutOfMemory), Cause::LastResort));
            assert_eq!(m.new_array::<u8>(200_000).err(), Some(Error::OutOfMemory));
            assert!(size_of_list(m, &all) > Bytes::mib(4).scaled(0.95));
            m.verify().unwrap();
            drop(all);
            churn(m, Bytes::mib(8));
        }
    });
}

#[test]
fn a_full_heap_can_be_attached_to_and_emptied_by_another_thread() {
    let heap = default_heap(Bytes::mib(4));
    let shared = heap.attach(|m| {
        let (shared, all) = (m.global(None).unwrap(), fill(m));
        shared.set(m, all.get(m));
        shared
    });
    heap.attach(|m| {
        assert_eq!(m.new_array::<u8>(200_000).err(), Some(Error::OutOfMemory));
        m.blocking(|| std::thread::spawn(|| drop(shared)).join().unwrap());
        assert_eq!(m.new_array::<u8>(3_000_000).err(), None);
    });
}

#[test]
fn absurd_sizes_are_errors_and_start_no_collection() {
    with_heap("", |heap, m| {
        let shape = m.define_record::<Tagged>("any", RecordLayout { tail: RecordTail::Slots, ..Default::default() });
        let shape = shape.unwrap();
        for length in [16 << 20, 1 << 32, 1 << 61, (1 << 61) + 1, usize::MAX / 8, isize::MAX as usize, usize::MAX] {
            let errors = [
                m.new_array::<u8>(length).err(),
                m.new_array::<Ref<Node>>(length).err(),
                m.new_record(&shape, length).err(),
                m.reserve(Bytes(length)).err(),
                m.retry(|m| m.alloc_blank::<Mut<u64>>(length).map(drop)).err(),
                m.alloc_array::<[u8; 24]>(length, |_| unreachable!()).err(),
                m.alloc_tailed::<_, u64>(1u64, length, |_| unreachable!()).err(),
                m.define_record::<Tagged>("wide", RecordLayout { words: length, ..Default::default() }).err(),
                m.define_record::<Tagged>("wide", RecordLayout { slots: length, ..Default::default() }).err(),
            ];
            assert_eq!(errors, [Some(Error::TooLarge); 9], "{length}");
        }
        assert_eq!(heap.pauses(), []);
    });
}

#[test]
fn arrays_of_60_percent_can_be_dropped_and_allocated_in_turn() {
    for size in [Bytes::mib(4), Bytes::mib(32)] {
        default_heap(size).attach(|m| {
            let (kept, length) = (table(m, size.0 / 10 / NODE.0), size.scaled(0.6).0);
            for round in 0..8 {
                match round % 2 {
                    0 => drop(m.new_array::<u8>(length).unwrap()),
                    _ => drop(m.new_array::<Ref<Node>>(length / 8).unwrap()),
                }
                turn_over(m, &kept, size / 8);
            }
            assert_eq!(count_intact(m, &kept), kept.get(m).len());
        });
    }
}

#[test]
fn scattered_humongous_objects_are_moved_to_make_room_for_a_large_one() {
    default_heap(Bytes::mib(16)).attach(|m| {
        let mut arrays: Vec<_> = (0..56u8).map(|fill| (fill, m.new_slice(&vec![fill; 250_000]).unwrap())).collect();
        arrays.retain(|(fill, _)| fill % 4 == 0);
        assert_eq!(m.new_array::<u8>(Bytes::mib(11).0).err(), None);
        assert!(arrays.iter().all(|(fill, array)| array.get(m).iter().all(|byte| byte == fill)));
        m.verify().unwrap();
    });
}

#[test]
fn sixty_four_threads_make_garbage_in_16_mib() {
    let heap = default_heap(Bytes::mib(16));
    let all_attached = std::sync::Barrier::new(64);
    let work = || {
        heap.attach(|m| {
            let kept = list(m, Bytes::kib(32));
            m.blocking(|| all_attached.wait());
            churn(m, Bytes::mib(2));
            assert_eq!(size_of_list(m, &kept), Bytes::kib(32));
        })
    };
    std::thread::scope(|scope| (0..64).for_each(|_| _ = scope.spawn(work)));
    assert!(heap.statistics().young_pauses >= 8);
}

#[test]
fn allocating_without_polling_ends_in_an_error_that_a_poll_mends() {
    with_heap("-Xmx4m", |_, m| {
        let error = std::iter::repeat_with(|| m.alloc(new_node(0, None))).find_map(Result::err);
        assert_eq!(error, Some(Error::BudgetExceeded));
        m.poll().unwrap();
        assert_eq!(value_of(node(m, 1, None)), 1);
    });
}

#[test]
fn what_was_reserved_can_be_allocated_though_another_thread_takes_all_else() {
    with_heap("-Xmx4m", |heap, m| {
        m.reserve(Bytes::kib(500)).unwrap();
        let take_all = || heap.attach(|m| while m.alloc(new_node(0, None)).is_ok() {});
        // That thread never polls, so no pause waits for this one.
        std::thread::scope(|scope| scope.spawn(take_all).join().unwrap());
        assert!((0..50).all(|_| m.alloc_blank::<u8>(10_000).is_ok()));
    });
}

#[test]
fn retry_makes_room_for_a_step_that_fits_and_gives_up_on_one_that_cannot() {
    let build = |m: &Mutator, size: Bytes| {
        let _large = m.alloc_blank::<u8>(size.0 / 4)?;
        let link = |next, value| m.alloc(new_node(value as u64, next)).map(Some);
        Ok(m.root((0..size.0 / NODE.0).try_fold(None, link)?))
    };
    with_heap("-Xmx8m", |_, m| {
        for _ in 0..4 {
            let built = m.retry(|m| build(m, Bytes::mib(4))).unwrap();
            assert_eq!(size_of_list(m, &built), Bytes::mib(4));
        }
        assert_eq!(m.retry(|m| build(m, Bytes::mib(8))).err(), Some(Error::OutOfMemory));
        churn(m, Bytes::mib(8));
    });
}

#[test]
fn threads_whose_large_arrays_always_fit_together_never_run_out() {
    let heap = default_heap(Bytes::mib(8));
    let work = |fill: u8| {
        heap.attach(|m| {
            let (kept, data) = (table(m, 1_000), vec![fill; Bytes::mib(8).scaled(0.17).0]);
            for _ in 0..30 {
                let array = m.new_slice(&data).unwrap();
                turn_over(m, &kept, Bytes::kib(100));
                assert!(*array.get(m) == *data);
            }
        })
    };
    std::thread::scope(|scope| (0..4).for_each(|fill| _ = scope.spawn(move || work(fill))));
}
