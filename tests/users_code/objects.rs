//! Code that runs while an object is made, flagged, looked up or printed.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

use g1gc::collections::{Equivalence, HashMap};
use g1gc::{Mut, Mutator, Ref, Tagged, TaggedValue, Trace};

use crate::place;
use crate::support::*;
use crate::trap::{OnDrop, Site, arm, reach, spring};

/// The lengths of an array of references that is young, and of one that is humongous.
const SMALL: usize = 100;
const HUMONGOUS: usize = 5000;

/// Its twin has a destructor.
#[derive(Trace)]
struct Checked {
    next: Ref<Node>,
}

impl Drop for NewChecked<'_> {
    fn drop(&mut self) {
        reach(Site::Program);
    }
}

#[derive(Trace)]
#[repr(C)]
struct Outer<const PADDING: usize> {
    first: Ref<Node>,
    inner: Checked,
    padding: [u64; PADDING],
}

fn nested<const PADDING: usize>(_: &Observed, m: &mut Mutator) {
    let next = Some(node(m, 1, None));
    arm(Site::Program);
    let outer = m.alloc(NewOuter { first: next, inner: NewChecked { next }, padding: [1; PADDING] }).unwrap();
    assert_eq!((outer.first.get(m), outer.inner.next.get(m), outer.padding[0]), (next, next, 1));
}

fn head<const LENGTH: usize>(_: &Observed, m: &mut Mutator) {
    let next = Some(node(m, 1, None));
    arm(Site::Program);
    let object = m.alloc_tailed::<_, Ref<Node>>(NewChecked { next }, LENGTH, |_| next).unwrap();
    assert_eq!((object.head.next.get(m), object.tail[LENGTH - 1].get(m)), (next, next));
}

/// Sets the trap half-way through the elements, and springs it there or leaves that to the twin.
fn elements<const LENGTH: usize, const IN_CLOSURE: bool>(_: &Observed, m: &mut Mutator) {
    let element = |index| {
        if index == LENGTH / 2 {
            if IN_CLOSURE { spring() } else { arm(Site::Program) }
        }
        NewChecked { next: (index % 50 == 0).then(|| node(m, index as u64, None)) }
    };
    let array = m.root(m.alloc_array::<Checked>(LENGTH, element).unwrap());
    collect_every_way(m);
    assert!((0..LENGTH).step_by(50).all(|index| value_of(array.get(m)[index].next.get(m)) == index as u64));
}

place!(twin, Running, |_, m| {
    arm(Site::Program);
    assert_eq!(m.alloc(NewChecked { next: None }).unwrap().next.get(m), None);
});
place!(twin_of_a_field, Running, nested::<1>);
place!(twin_of_a_field_of_a_humongous_object, Running, nested::<2500>);
place!(twin_of_a_head, Running, head::<SMALL>);
place!(twin_of_a_humongous_head, Running, head::<HUMONGOUS>);
place!(twin_of_an_element, Running, elements::<SMALL, false>);
place!(twin_of_a_humongous_element, Running, elements::<HUMONGOUS, false>);
place!(element_closure, Running, elements::<SMALL, true>);
place!(humongous_element_closure, Running, elements::<HUMONGOUS, true>);

place!(destructor_of_an_element_closure, Running, |_, m| {
    let captured = OnDrop(Site::Program);
    arm(Site::Program);
    let element = move |index| {
        let _ = &captured;
        index
    };
    assert_eq!(m.alloc_array::<usize>(SMALL, element).unwrap()[7], 7);
});

place!(change_of_runtime_bits, Running, |_, m| {
    let object = node(m, 1, None);
    arm(Site::Program);
    object.update_runtime_bits(|bits| {
        reach(Site::Program);
        bits + 5
    });
    assert_eq!(object.runtime_bits(), 5);
});

/// All keys collide. The trap is in the hash, or else in the comparison.
#[derive(Clone, Copy)]
struct Trapped {
    is_in_hash: bool,
}

impl Equivalence<Tagged> for Trapped {
    fn hash(&self, _: &Mutator, _: TaggedValue<'_>) -> u64 {
        if self.is_in_hash {
            reach(Site::Program);
        }
        0
    }

    fn equal<'m>(&self, _: &'m Mutator, left: TaggedValue<'m>, right: TaggedValue<'m>) -> bool {
        reach(Site::Program);
        left == right
    }
}

/// The map must be as it was, or have the whole change.
fn with_map(m: &Mutator, is_in_hash: bool, change: impl FnOnce(&HashMap<Tagged, Tagged, Trapped>)) {
    let map = HashMap::with_equivalence(m, Trapped { is_in_hash }).unwrap();
    (0..10).for_each(|key| _ = map.insert(m, key.into(), key.into()).unwrap());
    let _checked = std::mem::DropGuard::new(map, |map| {
        assert!(map.len() >= 9 && map.iter(m).all(|(key, value)| key == value && map.get(m, key) == Some(value)));
    });
    arm(Site::Program);
    change(&map);
}

place!(hash_of_a_key, Running, |_, m| with_map(m, true, |map| _ = map.insert(m, 10.into(), 10.into()).unwrap()));
place!(comparison_of_keys, Running, |_, m| with_map(m, false, |map| assert!(map.remove(m, 3.into()).is_some())));
place!(closure_of_find, Running, |_, m| with_map(m, false, |map| {
    let is_three = |key| {
        reach(Site::Program);
        key == 3.into()
    };
    assert!(map.find(m, 0, is_three).is_some());
}));

/// Reaches the trap whenever it is written to or printed.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(transparent)]
struct Sink(u8);

impl Hasher for Sink {
    fn write(&mut self, _: &[u8]) {
        spring();
    }

    fn finish(&self) -> u64 {
        0
    }
}

impl Write for Sink {
    fn write_str(&mut self, _: &str) -> fmt::Result {
        reach(Site::Program);
        Ok(())
    }
}

impl fmt::Debug for Sink {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        spring();
        self.0.fmt(formatter)
    }
}

place!(hasher, Running, |_, m| node(m, 1, None).hash(&mut Sink(0)));
place!(formatter, Running, |_, m| {
    arm(Site::Program);
    write!(Sink(0), "{:?}", node(m, 1, None)).unwrap();
});
place!(debug_of_a_scalar, Running, |_, m| {
    assert_eq!(format!("{:?}", m.alloc_array::<Mut<Sink>>(1, |_| Sink(7)).unwrap()[0]), "7");
});
