//! Tagged and NaN-boxed values, references of unknown type, and shapes made at run time.

use g1gc::{Any, Error, NanBoxed, NanBoxedValue, Record, RecordLayout, RecordTail, Slot, Tagged, TaggedValue};

use crate::support::*;

#[test]
fn tagged_immediates_stay_as_they_are_and_references_keep_their_tags() {
    with_heap("", |_, m| {
        let inside_the_heap = std::ptr::from_ref(node(m, 0, None).view()).addr() as i64;
        let ints = [0, -1, TaggedValue::MIN_INT, TaggedValue::MAX_INT, inside_the_heap, inside_the_heap / 2];
        let mut values = ints.map(|int| TaggedValue::try_int(int).unwrap()).to_vec();
        values.extend([TaggedValue::constant(0), TaggedValue::constant(u32::MAX), TaggedValue::NULL]);
        values.extend((0..4).map(|tag| TaggedValue::reference_with_tag(node(m, tag.into(), None), tag)));
        let array = m.root(m.alloc_array::<Slot<Tagged>>(values.len(), |index| values[index]).unwrap());
        let roots: Vec<_> = values.into_iter().map(|value| m.root(value)).collect();
        collect_every_way(m);
        let values: Vec<_> = array.get(m).iter().map(|slot| slot.get(m)).collect();
        assert!(roots.iter().map(|root| root.get(m)).eq(values.iter().copied()));
        assert!(values.iter().filter_map(|value| value.as_int()).eq(ints));
        assert!(values.iter().filter_map(|value| value.as_constant()).eq([0, u32::MAX]));
        let references = values.iter().filter_map(|value| Some((value.tag()?, value_of(value.downcast()))));
        assert!(references.eq((0..4).zip(0..4)));
    });
}

#[test]
fn an_integer_of_more_than_63_bits_is_refused_or_wrapped() {
    assert_eq!([TaggedValue::MAX_INT + 1, TaggedValue::MIN_INT - 1].map(TaggedValue::try_int), [None; 2]);
    assert_eq!(TaggedValue::wrapping_int(TaggedValue::MAX_INT + 1).as_int(), Some(TaggedValue::MIN_INT));
}

#[test]
fn no_double_is_mistaken_for_a_reference() {
    with_heap("", |_, m| {
        let object = node(m, 7, None);
        let bits = std::ptr::from_ref(object.view()).addr() as u64 - 8;
        let nans = [bits.wrapping_sub(1 << 49), u64::MAX].map(f64::from_bits);
        let doubles = [0.0, -0.0, 1.5, f64::MIN, f64::NEG_INFINITY, f64::from_bits(bits), nans[0], nans[1]];
        let mut values = doubles.map(NanBoxedValue::from).to_vec();
        values.extend([i32::MIN.into(), (-1).into(), NanBoxedValue::constant(u32::MAX), NanBoxedValue::NULL]);
        values.push(object.into());
        let array = m.root(m.alloc_array::<Slot<NanBoxed>>(values.len(), |index| values[index]).unwrap());
        collect_every_way(m);
        let values = || array.get(m).view().iter().map(|slot| slot.get(m));
        let comparable = |double: f64| (!double.is_nan()).then(|| double.to_bits());
        assert!(values().filter_map(NanBoxedValue::as_double).map(comparable).eq(doubles.map(comparable)));
        assert!(values().filter_map(NanBoxedValue::as_int).eq([i32::MIN, -1]));
        assert!(values().filter_map(NanBoxedValue::as_constant).eq([u32::MAX]));
        assert!(values().filter_map(NanBoxedValue::as_reference).map(|it| value_of(it.downcast())).eq([7]));
    });
}

#[test]
fn a_downcast_succeeds_only_to_the_objects_own_type() {
    with_heap("", |_, m| {
        let objects = [
            m.alloc(1u64).unwrap().erase(),
            m.alloc(1i64).unwrap().erase(),
            m.alloc_str("a").unwrap().erase(),
            m.alloc_slice(b"\xff").unwrap().erase(),
            m.weak(node(m, 0, None)).unwrap().erase(),
        ];
        let roots = objects.map(|object| m.root(object));
        collect_every_way(m);
        for (index, it) in roots.iter().map(|root| root.get(m)).enumerate() {
            let matches = [
                it.downcast::<u64>().is_some(),
                it.downcast::<i64>().is_some(),
                it.downcast::<str>().is_some(),
                it.downcast::<[u8]>().is_some(),
                it.downcast::<g1gc::Weak<Node>>().is_some(),
            ];
            assert_eq!((matches, it.downcast::<Any>()), (std::array::from_fn(|at| at == index), Some(it)));
        }
    });
}

#[test]
fn records_keep_their_slots_words_and_tails() {
    let cases = [(RecordTail::None, 0), (RecordTail::Slots, 5), (RecordTail::Slots, 3_000), (RecordTail::Bytes, 13)];
    for ((tail, length), slots) in cases.into_iter().flat_map(|case| [(case, 0), (case, RecordLayout::MOST_SLOTS)]) {
        with_heap("", |_, m| {
            let layout = RecordLayout { slots, words: 2, tail };
            let [shape, twin] = ["Point", "Twin"].map(|name| m.define_record::<Tagged>(name, layout).unwrap());
            let record = m.new_record(&shape, length).unwrap();
            let it = record.get(m);
            let all_slots = it.slots().iter().chain(it.tail_slots());
            (0..).zip(all_slots).for_each(|(value, slot)| slot.set(m, node(m, value, None).into()));
            it.words().iter().for_each(|word| word.set(u64::MAX - 7));
            it.tail_bytes().iter().for_each(|byte| byte.set(9));
            collect_every_way(m);
            let it = record.get(m).erase().downcast::<Record<Tagged>>().unwrap();
            assert!(it.has_shape(&shape) && !it.has_shape(&twin) && it.type_name() == "Point");
            assert_eq!((it.slots().len(), it.tail_slots().len() + it.tail_bytes().len()), (slots, length));
            let all_slots = it.slots().iter().chain(it.tail_slots());
            assert!((0..).zip(all_slots).all(|(value, slot)| value_of(slot.get(m).downcast()) == value));
            assert!(it.words().iter().map(|word| word.get()).eq([u64::MAX - 7; 2]));
            assert!(it.tail_bytes().iter().all(|byte| byte.get() == 9));
        });
    }
}

#[test]
fn a_record_outlives_the_handle_of_its_shape_and_may_not_have_too_many_slots() {
    with_heap("", |_, m| {
        let define = |slots| m.define_record::<Tagged>("Class", RecordLayout { slots, ..Default::default() });
        assert_eq!(define(RecordLayout::MOST_SLOTS + 1).err(), Some(Error::TooLarge));
        let record = m.root(m.alloc_record(&define(1).unwrap(), 0).unwrap());
        collect_every_way(m);
        assert_eq!((record.get(m).type_name(), record.get(m).slots()[0].get(m)), ("Class", TaggedValue::NULL));
    });
}
