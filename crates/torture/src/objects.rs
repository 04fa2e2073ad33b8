//! The types of an island's objects, and how to see each as slots and bytes.

use std::slice::from_ref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use g1gc::{
    Any, Gc, Managed, Mut, NanBoxed, Owned, Record, RecordLayout, RecordTail, Ref, Slot, Tagged, Tailed, Trace,
};

use crate::shadow::{Form, Serial};
use crate::slots::Run;

#[derive(Trace)]
pub struct Node {
    pub plain: Ref<Any>,
    pub serial: Serial,
    pub tagged: Slot<Tagged>,
    pub boxed: Slot<NanBoxed>,
}

#[derive(Trace)]
pub struct Head {
    pub serial: Serial,
    pub link: Ref<Any>,
}

pub type Closure = Tailed<Head, Slot<Tagged>>;

/// What a watcher's token refers to.
#[derive(Clone, Copy)]
pub struct Token(pub Serial);

/// The first word of each holds its serial.
pub const RECORD_LAYOUTS: [RecordLayout; 4] = [
    RecordLayout { slots: 2, words: 1, tail: RecordTail::None },
    RecordLayout { slots: RecordLayout::MOST_SLOTS, words: 3, tail: RecordTail::None },
    RecordLayout { slots: 1, words: 2, tail: RecordTail::Slots },
    RecordLayout { slots: 3, words: 1, tail: RecordTail::Bytes },
];

/// A Rust value for an object to own. It is counted for as long as it exists.
pub struct Resource {
    serial: Box<Serial>,
    existing: Arc<AtomicUsize>,
}

impl Resource {
    pub fn new(serial: Serial, existing: &Arc<AtomicUsize>) -> Resource {
        existing.fetch_add(1, Relaxed);
        Resource { serial: Box::new(serial), existing: existing.clone() }
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        assert_ne!(std::mem::take(&mut *self.serial), 0, "an owned value was dropped twice");
        self.existing.fetch_sub(1, Relaxed);
    }
}

#[track_caller]
pub fn cast<'m, T: ?Sized + Managed>(object: Gc<'m, Any>) -> &'m T {
    let typed = object.downcast::<T>();
    typed.unwrap_or_else(|| panic!("{object:?} should be a {}", std::any::type_name::<T>())).view()
}

pub fn address_of(object: Gc<'_, Any>) -> usize {
    std::ptr::from_ref(object.view()).addr()
}

/// The serial, if the object is of a type that holds one.
pub fn serial_of(object: Gc<'_, Any>) -> Option<Serial> {
    let node = object.downcast::<Node>().map(|node| node.serial);
    node.or_else(|| object.downcast::<Closure>().map(|closure| closure.head.serial))
        .or_else(|| object.downcast::<Record<Tagged>>().map(|record| record.words()[0].get()))
        .or_else(|| object.downcast::<Owned<Resource>>().map(|resource| *resource.serial))
}

/// All the slots, in the order of the twin's.
pub fn runs_of(object: Gc<'_, Any>, form: Form) -> [Run<'_>; 3] {
    let only = |run| [run, Run::EMPTY, Run::EMPTY];
    match form {
        Form::Node => {
            let Node { plain, tagged, boxed, .. } = cast(object);
            [Run::Refs(from_ref(plain)), Run::Tagged(from_ref(tagged)), Run::Boxed(from_ref(boxed))]
        }
        Form::RefArray => only(Run::Refs(cast(object))),
        Form::TaggedArray => only(Run::Tagged(cast(object))),
        Form::BoxedArray => only(Run::Boxed(cast(object))),
        Form::Closure => {
            let closure: &Closure = cast(object);
            [Run::Refs(from_ref(&closure.head.link)), Run::Tagged(&closure.tail), Run::EMPTY]
        }
        Form::Record(_) => {
            let record: &Record<Tagged> = cast(object);
            [Run::Tagged(record.slots()), Run::Tagged(record.tail_slots()), Run::EMPTY]
        }
        _ => only(Run::EMPTY),
    }
}

/// The bytes that can be written.
pub fn bytes_of(object: Gc<'_, Any>, form: Form) -> &[Mut<u8>] {
    match form {
        Form::Bytes => cast(object),
        Form::Record(_) => cast::<Record<Tagged>>(object).tail_bytes(),
        _ => &[],
    }
}
