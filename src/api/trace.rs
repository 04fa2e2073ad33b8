//! What can be on the heap, and how Rust types become shapes.

use std::any::{TypeId, type_name};
use std::ptr;

use crate::config::Bytes;
use crate::object::{Address, Object, Shape, ShapeName, SlotMap, Tail, WORD_BYTES, Words};

/// Data with no references in it: any `Copy + Send + Sync + 'static` type, enums included.
pub trait Plain: Copy + Send + Sync + 'static {}

impl<T: Copy + Send + Sync + 'static> Plain for T {}

/// A type that can be an object, a field or an array element. Derive it; [`Plain`] types have it already.
///
/// A struct with reference fields cannot be built outside the heap. The derive makes a twin, `New` followed by the
/// struct's name, which has a value in place of each [`Slot`](crate::Slot) and [`Mut`](crate::Mut).
/// [`Mutator::alloc`](crate::Mutator::alloc) takes the twin.
///
/// # Safety
/// `SLOTS` names exactly the words that are slots. All else in the type may be shared between threads, moved by
/// copying its bytes, and forgotten.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored on the collected heap",
    note = "a field must be `Copy + Send + Sync + 'static`, a `Ref`, a `Slot`, a `Mut`, or a struct that derives `Trace`",
    note = "to have an object own any other Rust value, use `Mutator::alloc_owned`"
)]
pub unsafe trait Trace: Sized + 'static {
    /// What a new value is made from.
    type New<'m>;

    #[doc(hidden)]
    const SLOTS: SlotMap;

    /// # Safety
    /// The result is moved into an object before any safepoint, or is forgotten. It is not otherwise used.
    #[doc(hidden)]
    unsafe fn build(new: Self::New<'_>) -> Self;
}

// SAFETY: a plain type cannot hold a `Slot`, which is not `Copy`, or a `Gc`, which is not `Send`.
unsafe impl<T: Plain> Trace for T {
    type New<'m> = T;
    const SLOTS: SlotMap = SlotMap::EMPTY;

    #[inline(always)]
    unsafe fn build(new: T) -> T {
        new
    }
}

/// What an object is made from: a [`Plain`] value, or the twin of a struct that derives [`Trace`].
#[diagnostic::on_unimplemented(
    message = "an object cannot be made from `{Self}`",
    note = "pass a `Copy + Send + Sync + 'static` value, or the `New...` twin of a struct that derives `Trace`"
)]
pub trait Init<'m>: Sized {
    /// The type of the object.
    type Object: Trace<New<'m> = Self>;
}

impl<T: Plain> Init<'_> for T {
    type Object = T;
}

/// An element of which an array can start blank: zero, `false` or null.
///
/// # Safety
/// All zeros is a value of the type.
pub unsafe trait Blank: Trace {}

// SAFETY: that is what `Zeroable` says.
unsafe impl<T: Plain + bytemuck::Zeroable> Blank for T {}

/// What a [`Gc`](crate::Gc) can refer to: any [`Trace`] type, `[E]`, `str`, [`Tailed`], and this crate's object types.
///
/// # Safety
/// `view` gives the value in any object whose shape has this type's `TypeId`.
pub unsafe trait Managed: 'static {
    #[doc(hidden)]
    unsafe fn view(header: *const usize) -> *const Self;
}

/// A managed type whose shape is known when compiling.
pub(super) trait Shaped: Managed {
    const SHAPE: &'static Shape;
}

/// The shape of `T`, which has a `Fixed` part and then `tail`.
const fn shape_of<T: ?Sized + 'static, Fixed: Trace>(tail: Tail) -> Shape {
    assert!(align_of::<Fixed>() <= WORD_BYTES, "objects are aligned to 8 bytes, and this type needs more");
    Shape::new(Bytes(size_of::<Fixed>()), Fixed::SLOTS, tail, TypeId::of::<T>(), ShapeName::Type(type_name::<T>))
}

const fn tail_of<E: Trace>() -> Tail {
    assert!(align_of::<E>() <= WORD_BYTES, "objects are aligned to 8 bytes, and this element needs more");
    assert!(size_of::<E>() <= u32::MAX as usize, "an element must be smaller than 4 GiB");
    match E::SLOTS.count() {
        0 => Tail::Data(size_of::<E>() as u32),
        slots if slots * WORD_BYTES == size_of::<E>() => Tail::Slots(slots as u32),
        _ => panic!("an array's elements must be all references or all data; use two arrays, or an array of objects"),
    }
}

/// The elements of the array whose header is at `header`.
///
/// # Safety
/// The object has a tail.
#[inline(always)]
unsafe fn elements<E>(header: *const usize) -> *const [E] {
    // SAFETY: passed on to the caller.
    let object = unsafe { Object::at(Address(header.addr())) };
    ptr::slice_from_raw_parts((object.address() + Words(2)).as_ptr(), object.length())
}

// SAFETY: the value follows the header.
unsafe impl<T: Trace> Managed for T {
    #[inline(always)]
    unsafe fn view(header: *const usize) -> *const T {
        header.wrapping_add(1).cast()
    }
}

impl<T: Trace> Shaped for T {
    const SHAPE: &'static Shape = &shape_of::<T, T>(Tail::None);
}

// SAFETY: the elements follow the length.
unsafe impl<E: Trace> Managed for [E] {
    #[inline(always)]
    unsafe fn view(header: *const usize) -> *const [E] {
        // SAFETY: the shape below has a tail.
        unsafe { elements(header) }
    }
}

impl<E: Trace> Shaped for [E] {
    const SHAPE: &'static Shape = &shape_of::<[E], ()>(tail_of::<E>());
}

// SAFETY: as for `[u8]`, and it is only ever made from a `str`.
unsafe impl Managed for str {
    #[inline(always)]
    unsafe fn view(header: *const usize) -> *const str {
        // SAFETY: the shape below has a tail.
        unsafe { elements::<u8>(header) as *const str }
    }
}

impl Shaped for str {
    const SHAPE: &'static Shape = &shape_of::<str, ()>(Tail::Data(1));
}

/// An object with a fixed part and a tail whose length is chosen at allocation, such as a closure and its captures.
#[repr(C)]
pub struct Tailed<H, E> {
    /// The fixed part.
    pub head: H,
    /// A shape starts the tail on a word.
    _align: [u64; 0],
    /// The elements.
    pub tail: [E],
}

// SAFETY: the head follows the length, and `repr(C)` puts the tail where the shape does.
unsafe impl<H: Trace, E: Trace> Managed for Tailed<H, E> {
    #[inline(always)]
    unsafe fn view(header: *const usize) -> *const Tailed<H, E> {
        // SAFETY: the shape below has a tail.
        unsafe { elements::<E>(header) as *const Tailed<H, E> }
    }
}

impl<H: Trace, E: Trace> Shaped for Tailed<H, E> {
    const SHAPE: &'static Shape = &shape_of::<Tailed<H, E>, H>(tail_of::<E>());
}
