//! The structs that `Trace` can be derived for. Its refusals are in `tests/holes`.

use g1gc::{Always, Kind, Managed, Mut, Ref, Slot, Tagged, TaggedValue, Trace};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Colour {
    Red,
    Grey(u8),
}

#[derive(Trace)]
struct Reordered {
    flag: bool,
    left: Ref<Node>,
    colour: Colour,
    count: Mut<u16>,
    right: Slot<Always<str>>,
    weight: Mut<f64>,
    name: &'static str,
}

#[derive(Trace)]
struct Tuple(u8, Ref<Self>, Ref<Node>);

#[derive(Trace)]
struct Pair<A, B> {
    first: A,
    second: B,
}

#[derive(Trace)]
struct Bounded<T: ?Sized + Managed, K, const N: usize>
where
    K: Kind,
{
    target: Ref<T>,
    value: Slot<K>,
    bytes: [u8; N],
}

#[derive(Trace)]
#[repr(C)]
struct Wide {
    early: Ref<Node>,
    middle: [u64; 400],
    late: Ref<Node>,
    rest: [u64; 3_000],
}

#[test]
fn fields_of_every_kind_survive_however_they_are_laid_out() {
    with_heap("", |_, m| {
        let (left, right) = (Some(node(m, 1, None)), m.alloc_str("two").unwrap());
        let new = NewReordered { flag: true, left, colour: Colour::Grey(3), count: 4, right, weight: 0.5, name: "six" };
        let object = m.root(m.alloc(new).unwrap());
        assert_eq!(object.get(m).count.swap(5), 4);
        assert_eq!(object.get(m).weight.compare_exchange(0.25, 1.0), Err(0.5));
        collect_every_way(m);
        let it = object.get(m);
        assert_eq!((it.flag, value_of(it.left.get(m)), &*it.right.get(m)), (true, 1, "two"));
        assert_eq!((it.colour, it.count.get(), it.weight.get(), it.name), (Colour::Grey(3), 5, 0.5, "six"));
    });
}

#[test]
fn a_tuple_struct_can_refer_to_itself() {
    with_heap("", |_, m| {
        let object = m.root(m.alloc(NewTuple(1, None, Some(node(m, 2, None)))).unwrap());
        object.get(m).1.set(m, Some(object.get(m)));
        collect_every_way(m);
        let it = object.get(m);
        assert_eq!((it.0, it.1.get(m), value_of(it.2.get(m))), (1, Some(it), 2));
    });
}

#[test]
fn each_instance_of_a_generic_struct_has_its_own_references() {
    type Nested = Pair<Pair<u64, Ref<Node>>, Pair<Ref<Node>, Colour>>;
    with_heap("", |_, m| {
        let one = node(m, 1, None);
        // Plain data that looks like a reference must be left alone.
        let lookalike = std::ptr::from_ref(one.view()).addr() as u64 - 8;
        let first = NewPair { first: lookalike, second: Some(one) };
        let second = NewPair { first: Some(node(m, 2, None)), second: Colour::Red };
        let object: g1gc::Root<Always<Nested>> = m.root(m.alloc(NewPair { first, second }).unwrap());
        collect_every_way(m);
        let Pair { first, second } = object.get(m).view();
        assert_eq!((first.first, second.second), (lookalike, Colour::Red));
        assert_eq!([first.second.get(m), second.first.get(m)].map(value_of), [1, 2]);
    });
}

#[test]
fn parameters_may_be_unsized_targets_kinds_and_constants() {
    with_heap("", |_, m| {
        let (target, value) = (Some(m.alloc_str("text").unwrap()), TaggedValue::from(node(m, 1, None)));
        let object = m.root(m.alloc(NewBounded::<str, Tagged, 3> { target, value, bytes: [1, 2, 3] }).unwrap());
        collect_every_way(m);
        let it = object.get(m);
        assert_eq!(
            (&*it.target.get(m).unwrap(), value_of(it.value.get(m).downcast()), it.bytes),
            ("text", 1, [1, 2, 3])
        );
    });
}

#[test]
fn a_wide_struct_keeps_its_references_whether_or_not_it_is_humongous() {
    for flags in ["", "-XX:G1HeapRegionSize=128k"] {
        with_heap(flags, |_, m| {
            let (early, late) = (Some(node(m, 1, None)), Some(node(m, 2, None)));
            let object = m.root(m.alloc(NewWide { early, middle: [3; 400], late, rest: [4; 3_000] }).unwrap());
            collect_every_way(m);
            let it = object.get(m);
            assert_eq!([it.early.get(m), it.late.get(m)].map(value_of), [1, 2]);
            assert!(it.middle == [3; 400] && it.rest == [4; 3_000]);
        });
    }
}

#[test]
fn arrays_and_tails_may_be_of_structs() {
    type Edge = Pair<Ref<Node>, Ref<Node>>;
    for length in [0, 3, 2_000] {
        with_heap("", |_, m| {
            let edge = |index: usize| NewPair { first: None, second: Some(node(m, index as u64, None)) };
            let head = NewTuple(1, None, Some(node(m, 7, None)));
            let closure = m.root(m.alloc_tailed::<_, Edge>(head, length, edge).unwrap());
            let array = m.root(m.alloc_array::<Edge>(length, edge).unwrap());
            collect_every_way(m);
            assert_eq!(value_of(closure.get(m).head.2.get(m)), 7);
            for edges in [&closure.get(m).view().tail, array.get(m).view()] {
                assert!(edges.iter().map(|edge| value_of(edge.second.get(m))).eq(0..length as u64));
            }
        });
    }
}

#[test]
fn a_reference_is_one_word() {
    assert_eq!(
        [size_of::<g1gc::Gc<'_, str>>(), size_of::<Option<g1gc::Gc<'_, [u8]>>>(), size_of::<Ref<Node>>()],
        [8; 3]
    );
}
