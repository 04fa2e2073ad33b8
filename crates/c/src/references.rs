//! Weak and soft references, ephemerons, and finalization.

use g1gc::raw::{Context, Object, ObjectKind, Shape, SlotValue, inline};

use crate::arguments::{Out, ThreadPointer, deliver, invalid, object, producing, running};
use crate::status::{Failure, Status};

/// For the inline paths: a shape's address is the header of a new object.
#[unsafe(export_name = "g1gc_inline_weak_header")]
static WEAK_HEADER: &Shape = &inline::WEAK_SHAPE;
#[unsafe(export_name = "g1gc_inline_ephemeron_header")]
static EPHEMERON_HEADER: &Shape = &inline::EPHEMERON_SHAPE;

/// The check on which each `unsafe` block here rests.
#[inline(always)]
fn checked(thread: Context<'_>, value: SlotValue, kind: ObjectKind) -> Result<Object, Failure> {
    let (name, wanted) = match kind {
        ObjectKind::Weak => ("weak", "a weak or soft reference"),
        ObjectKind::Ephemeron => ("ephemeron", "an ephemeron"),
        ObjectKind::WeakQueue => ("queue", "a weak queue"),
        ObjectKind::FinalizationQueue => ("queue", "a finalization queue"),
    };
    match object(thread, value, name)? {
        object if object.is(kind) => Ok(object),
        other => Err(invalid(format_args!("`{name}` is not {wanted}: its shape is {}", other.shape().name()))),
    }
}

#[inline(always)]
fn optional_queue(thread: Context<'_>, queue: SlotValue) -> Result<Option<Object>, Failure> {
    (queue != SlotValue::NULL).then(|| checked(thread, queue, ObjectKind::WeakQueue)).transpose()
}

fn or_null(object: Option<Object>) -> SlotValue {
    object.map_or(SlotValue::NULL, SlotValue::from)
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_weak_queue_new(thread: ThreadPointer, queue: Out<'_, Object>) -> Status {
    producing(thread, queue, |thread| Ok(thread.new_weak_queue()?))
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_slow_weak_new(
    thread: ThreadPointer,
    referent: SlotValue,
    queue: SlotValue,
    token: SlotValue,
    weak: Out<'_, Object>,
) -> Status {
    producing(thread, weak, |thread| {
        // SAFETY: the kind is checked.
        Ok(unsafe { thread.new_weak(object(thread, referent, "referent")?, optional_queue(thread, queue)?, token) }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_soft_new(
    thread: ThreadPointer,
    referent: SlotValue,
    queue: SlotValue,
    token: SlotValue,
    weak: Out<'_, Object>,
) -> Status {
    producing(thread, weak, |thread| {
        // SAFETY: the kind is checked.
        Ok(unsafe { thread.new_soft(object(thread, referent, "referent")?, optional_queue(thread, queue)?, token) }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_slow_weak_get(thread: ThreadPointer, weak: SlotValue, referent: Out<'_, SlotValue>) -> Status {
    // SAFETY: the kind is checked.
    producing(thread, referent, |thread| Ok(unsafe { thread.read_weak(checked(thread, weak, ObjectKind::Weak)?) }))
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_weak_token(thread: ThreadPointer, weak: SlotValue, token: Out<'_, SlotValue>) -> Status {
    // SAFETY: the kind is checked.
    producing(thread, token, |thread| Ok(unsafe { thread.weak_token(checked(thread, weak, ObjectKind::Weak)?) }))
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_weak_queue_pop(thread: ThreadPointer, queue: SlotValue, weak: Out<'_, SlotValue>) -> Status {
    producing(thread, weak, |thread| {
        // SAFETY: the kind is checked.
        Ok(or_null(unsafe { thread.pop_cleared(checked(thread, queue, ObjectKind::WeakQueue)?) }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_slow_ephemeron_new(
    thread: ThreadPointer,
    key: SlotValue,
    value: SlotValue,
    ephemeron: Out<'_, Object>,
) -> Status {
    producing(thread, ephemeron, |thread| Ok(thread.new_ephemeron(object(thread, key, "key")?, value)?))
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_slow_ephemeron_get(
    thread: ThreadPointer,
    ephemeron: SlotValue,
    key: Out<'_, SlotValue>,
    value: Out<'_, SlotValue>,
) -> Status {
    producing(thread, key, |thread| {
        // SAFETY: the kind is checked.
        let (key, held) = unsafe { thread.read_ephemeron(checked(thread, ephemeron, ObjectKind::Ephemeron)?) }.unzip();
        deliver(value, || Ok(held.unwrap_or(SlotValue::NULL)))?;
        Ok(or_null(key))
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_ephemeron_set(thread: ThreadPointer, ephemeron: SlotValue, value: SlotValue) -> Status {
    running(thread, |thread| {
        // SAFETY: the kind is checked.
        unsafe { thread.write_ephemeron(checked(thread, ephemeron, ObjectKind::Ephemeron)?, value) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_finalization_queue_new(thread: ThreadPointer, queue: Out<'_, Object>) -> Status {
    producing(thread, queue, |thread| Ok(thread.new_finalization_queue()?))
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_finalizer_register(thread: ThreadPointer, queue: SlotValue, value: SlotValue) -> Status {
    running(thread, |thread| {
        let queue = checked(thread, queue, ObjectKind::FinalizationQueue)?;
        // SAFETY: the kind is checked.
        Ok(unsafe { thread.register_finalizer(queue, object(thread, value, "object")?) }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_finalization_queue_pop(
    thread: ThreadPointer,
    queue: SlotValue,
    object: Out<'_, SlotValue>,
) -> Status {
    producing(thread, object, |thread| {
        // SAFETY: the kind is checked.
        Ok(or_null(unsafe { thread.pop_finalized(checked(thread, queue, ObjectKind::FinalizationQueue)?) }))
    })
}
