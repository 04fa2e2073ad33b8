//! Mistakes that types cannot rule out: each panics or leaks, and leaves the heap whole.

use g1gc::{Bytes, Collection, Mutator, RecordLayout, Ref, SlotSlice, Stack, Tagged, TaggedValue};

use crate::support::*;

#[test]
fn nothing_of_one_heap_can_be_used_in_another_even_after_the_first_is_gone() {
    let (root, mut stack, global, parked, pin, shape) = with_heap("", |_, m| {
        let (object, mut stack) = (node(m, 1, None), Stack::<Tagged>::new(m));
        let parked = stack.park(m).unwrap();
        stack.push(m, object.into());
        let shape = m.define_record::<Tagged>("Class", RecordLayout::default()).unwrap();
        (m.root(object), stack, m.global(object).unwrap(), parked, m.pin(object).unwrap(), shape)
    });
    with_heap("", |_, m| {
        assert_panics("another mutator", || root.get(m));
        assert_panics("another mutator", || root.set(m, node(m, 2, None)));
        assert_panics("another mutator", || stack.pop(m));
        assert_panics("another mutator", || stack.push(m, TaggedValue::NULL));
        assert_panics("another mutator", || stack.park(m));
        assert_panics("another heap", || global.get(m));
        assert_panics("another heap", || global.set(m, node(m, 2, None)));
        assert_panics("another heap", || parked.resume(m));
        assert_panics("another heap", || pin.get(m));
        assert_panics("another heap", || m.alloc_record(&shape, 0));
        assert_panics("another mutator", || m.path_to(root));
        collect_every_way(m);
    });
}

#[test]
fn a_local_root_ends_with_its_attachment() {
    let heap = Observed::new(verified(""));
    let root = heap.attach(|m| rooted(m, 1));
    heap.attach(|m| {
        assert_eq!(m.census(), []);
        assert_panics("another mutator", || root.get(m));
    });
}

#[test]
fn attaching_twice_is_refused_outside_a_blocking_section() {
    with_heap("", |heap, m| {
        assert_panics("attached already", || heap.attach(|_| ()));
        assert_panics("attached already", || Observed::new(steady("")).attach(|_| ()));
        collect_every_way(m);
    });
}

#[test]
fn forgotten_roots_stacks_and_pins_only_leak() {
    let heap = Observed::new(verified(""));
    heap.attach(|m| {
        let mut stack = Stack::<Tagged>::new(m);
        stack.push(m, node(m, 0, None).into());
        std::mem::forget((stack, rooted(m, 1), m.global(node(m, 2, None)), m.pin(node(m, 3, None))));
        collect_every_way(m);
    });
    heap.attach(|m| {
        collect_every_way(m);
        assert_eq!(m.census().iter().find(|entry| entry.name.ends_with("Node")).unwrap().count, 2);
    });
}

#[test]
fn a_root_dropped_in_a_blocking_section_is_released() {
    with_heap("", |heap, m| {
        let (root, stack, kept) = (rooted(m, 1), Stack::<Tagged>::new(m), rooted(m, 2));
        m.blocking(|| {
            drop((root, stack));
            heap.attach(collect_every_way);
        });
        assert_eq!((m.census()[0].count, value_of(kept.get(m))), (1, 2));
    });
}

#[test]
fn a_panic_through_a_mutator_detaches_it() {
    let heap = Observed::new(verified(""));
    let fail = |m: &mut Mutator| {
        let _kept = list(m, Bytes::kib(100));
        panic!("in the program")
    };
    assert_panics("in the program", || heap.attach(fail));
    assert_panics("in the program", || heap.attach(|m| m.blocking(|| heap.attach(fail))));
    heap.attach(|m| {
        collect_every_way(m);
        assert_eq!(m.census(), []);
    });
}

#[test]
fn a_panic_in_a_blocking_section_or_a_retry_leaves_the_thread_attached() {
    with_heap("", |heap, m| {
        let kept = rooted(m, 1);
        assert_panics("blocked", || m.blocking(|| panic!("blocked")));
        assert_panics("attached already", || heap.attach(|_| ()));
        assert_panics("retried", || m.retry::<()>(|m| m.alloc_blank::<u8>(1 << 20).map(|_| panic!("retried"))));
        collect_every_way(m);
        assert_eq!((value_of(kept.get(m)), heap.statistics().occupancy.humongous), (1, Bytes::ZERO));
    });
}

#[test]
fn a_panic_in_an_initialiser_leaves_the_heap_parsable() {
    for length in [100, 5_000] {
        with_heap("", |_, m| {
            churn(m, Bytes::kib(200));
            m.collect(Collection::Young);
            let made_inside = m.root(None);
            let element = |index| {
                made_inside.set(m, Some(node(m, index as u64, None)));
                assert!(index < 50, "half-way");
                made_inside.get(m)
            };
            assert_panics("half-way", || m.alloc_array::<Ref<Node>>(length, element));
            assert_panics("half-way", || {
                m.alloc_tailed::<_, Ref<Node>>(new_node(0, made_inside.get(m)), length, element)
            });
            m.verify().unwrap();
            collect_every_way(m);
            assert_eq!(value_of(made_inside.get(m)), 50);
        });
    }
}

#[test]
fn a_panic_in_a_destructor_comes_out_of_the_poll_and_the_others_still_run() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("in a destructor");
        }
    }
    with_heap("", |heap, m| {
        m.alloc_owned(1u8, Bytes(1)).unwrap();
        m.alloc_owned(Bomb, Bytes(1)).unwrap();
        m.alloc_owned(2u8, Bytes(1)).unwrap();
        assert_panics("in a destructor", || m.collect(Collection::Young));
        m.poll().unwrap();
        assert_eq!(heap.off_heap(), Bytes::ZERO);
        collect_every_way(m);
    });
}

#[test]
fn lengths_and_indexes_are_checked() {
    with_heap("", |_, m| {
        let (array, mut stack) = (table(m, 3), Stack::<Tagged>::new(m));
        assert_panics("one length", || array.get(m).copy_from(m, &array.get(m)[1..]));
        assert_panics("out of bounds", || stack.get(m, 0));
        assert_panics("out of bounds", || stack.set(m, 0, TaggedValue::NULL));
        assert_eq!((count_intact(m, &array), stack.pop(m)), (3, None));
    });
}
