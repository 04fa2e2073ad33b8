//! Shapes, allocation, hashes and pins.

use std::ffi::{c_char, c_uint};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use g1gc::raw::{Object, Pin, Shape, ShapeError, ShapeLayout, SlotValue, Tail, inline};

use crate::arguments::{Out, ThreadPointer, invalid, object, producing, required, running, slice, text};
use crate::status::{Failure, Status, guard};

const WORD_BYTES: usize = size_of::<usize>();

/// `g1gc_layout`.
#[repr(C)]
pub struct Layout {
    words: usize,
    slots: *const usize,
    slot_count: usize,
    tail: c_uint,
    element_bytes: usize,
}

impl Layout {
    fn tail(&self) -> Result<Tail, Failure> {
        let bytes = u32::try_from(self.element_bytes).map_err(|_| invalid(ShapeError::ElementSize))?;
        match self.tail {
            0 if bytes == 0 => Ok(Tail::None),
            0 => Err(invalid("`element_bytes` must be zero when there is no tail")),
            1 => Ok(Tail::Data(bytes)),
            2 if bytes.is_multiple_of(WORD_BYTES as u32) => Ok(Tail::Slots(bytes / WORD_BYTES as u32)),
            2 => Err(invalid("`element_bytes` must be a multiple of 8 for a tail of slots")),
            other => Err(invalid(format_args!("{other} is not a g1gc_tail_kind"))),
        }
    }
}

/// `g1gc_shape`.
#[repr(C)]
pub struct ShapeHandle {
    header: usize,
    fixed_bytes: usize,
    element_bytes: usize,
    definition: *const Shape,
}

fn definition(shape: Option<&ShapeHandle>) -> Result<&Shape, Failure> {
    // SAFETY: by rule 5 it is of the heap in use, which keeps its shapes.
    let definition = unsafe { required(shape, "shape")?.definition.as_ref() };
    definition.ok_or_else(|| invalid("`shape` was not filled in by g1gc_define_shape"))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_define_shape(
    thread: ThreadPointer,
    name: *const c_char,
    layout: Option<&Layout>,
    shape: Out<'_, ShapeHandle>,
) -> Status {
    producing(thread, shape, |thread| {
        let layout = required(layout, "layout")?;
        // SAFETY: the caller passes a C string and an array.
        let (name, slots) = unsafe { (text(name, "name")?, slice(layout.slots, layout.slot_count, "slots")?) };
        let shape = thread.define_shape(name, ShapeLayout { words: layout.words, slots, tail: layout.tail()? });
        let shape = shape.map_err(|error| invalid(format_args!("shape {name}: {error}")))?;
        Ok(ShapeHandle {
            header: inline::header_of(&shape),
            fixed_bytes: shape.bytes_for(0).0,
            element_bytes: layout.element_bytes,
            definition: Arc::as_ptr(&shape),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_slow_allocate(
    thread: ThreadPointer,
    shape: Option<&ShapeHandle>,
    length: usize,
    object: Out<'_, Object>,
) -> Status {
    producing(thread, object, |thread| Ok(thread.allocate_zeroed(definition(shape)?, length)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_slow_allocate_with(
    thread: ThreadPointer,
    shape: Option<&ShapeHandle>,
    words: *const usize,
    count: usize,
    object: Out<'_, Object>,
) -> Status {
    producing(thread, object, |thread| {
        let shape = definition(shape)?;
        if shape.tail() != Tail::None || shape.bytes_for(0).0 / WORD_BYTES - 1 != count {
            return Err(invalid(format_args!("shape {} is not {count} words with no tail", shape.name())));
        }
        // SAFETY: the caller passes an array of valid values, and its size was just checked.
        Ok(unsafe { thread.allocate_with(shape, slice(words, count, "words")?) }?)
    })
}

/// The result may be a root that the collection updates, so it is not borrowed meanwhile.
#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_allocate_collecting(
    thread: ThreadPointer,
    shape: Option<&ShapeHandle>,
    length: usize,
    object: Option<NonNull<Object>>,
) -> Status {
    running(thread, |thread| {
        let object = required(object, "object")?;
        // SAFETY: the header makes this a safepoint, and the caller passes a place for the result.
        unsafe { object.write(thread.allocate_collecting(definition(shape)?, length)?) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_identity_hash(thread: ThreadPointer, value: SlotValue, hash: Out<'_, u64>) -> Status {
    producing(thread, hash, |thread| Ok(thread.identity_hash(object(thread, value, "object")?)))
}

/// `g1gc_pin`. It holds a pin exactly while `object` is not null.
#[repr(C)]
pub struct PinHandle {
    object: SlotValue,
    pin: MaybeUninit<Pin>,
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_pin_object(thread: ThreadPointer, value: SlotValue, pin: Out<'_, PinHandle>) -> Status {
    producing(thread, pin, |thread| {
        let pin = thread.pin(object(thread, value, "object")?)?;
        Ok(PinHandle { object: pin.object().into(), pin: MaybeUninit::new(pin) })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_unpin(pin: Option<&mut PinHandle>) -> Status {
    guard(|| {
        let handle = required(pin, "pin")?;
        if std::mem::replace(&mut handle.object, SlotValue::NULL) == SlotValue::NULL {
            return Err(invalid("`pin` holds no object; it may have been unpinned already"));
        }
        // SAFETY: it held an object, and the caller unpins only one copy.
        unsafe { handle.pin.assume_init_drop() };
        Ok(())
    })
}
