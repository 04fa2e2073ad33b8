//! Pinning.

use g1gc::{Bytes, Collection, Mut, MutSlice};

use crate::support::*;

#[test]
fn a_pin_alone_keeps_an_object_alive_and_in_place() {
    for (first, length) in COLLECTIONS.into_iter().flat_map(|first| [(first, 100), (first, 50_000)]) {
        with_heap("", |_, m| {
            churn(m, Bytes::kib(200));
            let pinned = m.pin(m.alloc_slice(&vec![7u8; length]).unwrap()).unwrap();
            m.collect(first);
            collect_every_way(m);
            assert!(m.new_array::<u8>(Bytes::kib(16 * 1024 - 16).0 - 64).is_err());
            assert!(std::ptr::eq(pinned.as_ptr(), pinned.get(m).view()) && *pinned == *vec![7; length]);
        });
    }
}

#[test]
fn a_pinned_object_keeps_what_it_refers_to_and_follows_its_moves() {
    with_heap("", |_, m| {
        let pinned = m.pin(node(m, 0, None)).unwrap();
        churn(m, Bytes::kib(200));
        pinned.get(m).next.set(m, Some(node(m, 1, None)));
        collect_every_way(m);
        assert_eq!(value_of(pinned.get(m).next.get(m)), 1);
    });
}

#[test]
fn collection_goes_on_while_a_foreign_call_writes_to_a_pinned_buffer() {
    with_heap("", |heap, m| {
        let buffer = m.pin(m.alloc_blank::<Mut<u8>>(100).unwrap()).unwrap();
        m.blocking(|| {
            heap.attach(|m| churn(m, Bytes::mib(48)));
            buffer.fill_with_value(9);
        });
        assert!(buffer.get(m).iter().all(|byte| byte.get() == 9));
        assert!(heap.statistics().young_pauses >= 3 && heap.statistics().full_pauses == 0);
    });
}

#[test]
fn pinning_in_a_candidate_region_spares_it_alone_until_the_last_pin_goes() {
    for phase in PHASES {
        with_heap("", |heap, m| {
            let old = Fragmented::new(m);
            heap.mark_until(m, phase);
            let object = m.root(old.take(m, 8_000));
            let (place, [one, other]) = (address(object.get(m)), [(); 2].map(|()| m.pin(object.get(m)).unwrap()));
            heap.finish_marking(m);
            drop(one);
            m.collect(Collection::Young);
            assert!(heap.last_collection().old_regions >= 90);
            assert_eq!(address(object.get(m)), place);
            drop(other);
            m.collect(Collection::Full);
            assert!(address(object.get(m)) != place && value_of(object.get(m)) == 8_000);
        });
    }
}

#[test]
fn a_pin_can_be_read_after_its_heap_is_dropped() {
    let pinned = with_heap("", |_, m| m.pin(m.alloc_str("still here").unwrap()).unwrap());
    assert_eq!(&*pinned, "still here");
}
