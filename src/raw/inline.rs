//! What a compiler needs to emit allocation, polls, both write barriers and weak references itself.
//!
//! Compiled code keeps one pointer, `t`, from [`Context::as_ptr`](super::Context::as_ptr), and a slow path gets its
//! context back with [`Context::from_ptr`](super::Context::from_ptr). Below, `[a]` is the word at address `a`,
//! `byte[a]` is the byte, and arithmetic is unsigned and wraps. The numbers may change in any release: use the names.
//!
//! ```text
//! allocate(shape, length):              only if size = shape.bytes_for(length) < SMALL_OBJECT_LIMIT
//!     object = [t + TLAB_TOP]
//!     if object + size > [t + TLAB_END]: return allocate_zeroed(shape, length)
//!     [t + TLAB_TOP] = object + size
//!     [object] = header_of(shape)
//!     if the shape has a tail: [object + LENGTH] = length
//!     initialise every slot             plain stores, before a safepoint, a barrier on it, or sharing it
//!
//! poll:
//!     if byte[t + ATTENTION] != 0: poll()               a relaxed atomic load
//!
//! read(slot):
//!     return [slot]                                     an acquiring load
//!
//! write(slot, value):
//!     if byte[t + MODE] == MODE_MARKING and is_reference([slot]):
//!         if append(t + OVERWRITTEN_LOG, the value just tested): hand_over_overwritten()
//!     [slot] = value                                    a releasing store
//!     if (slot xor value) >= [t + LOCAL_SPAN] and is_reference(value):
//!         reason = (attributes(slot) >> SOURCE_SHIFT) and attributes(value)
//!         if reason != 0 and append(t + STORE_LOG, slot or reason): hand_over_stores()
//!
//! new_weak(referent, token):                            with no queue
//!     allocate(WEAK_SHAPE), with referent at REFERENT, token at TOKEN, and null in the other slots
//! new_ephemeron(key, value):
//!     allocate(EPHEMERON_SHAPE), with key at REFERENT, value at EPHEMERON_VALUE, and null in the other slots
//!     [key] |= EPHEMERON_KEY                            a relaxed atomic update, needless if the bit is set
//! read_weak(weak), read_ephemeron(weak):                only if byte[t + MODE] == MODE_IDLE
//!     return read(weak + REFERENT), and if that is not null an ephemeron's read(weak + EPHEMERON_VALUE)
//!
//! is_reference(value) = rotate_right(value - [t + HEAP_BASE], 1) < 4 * [t + HEAP_WORDS]
//!                       or just value != 0, for a slot that holds no other immediate
//! attributes(address) = byte[[t + ATTRIBUTES] + (address >> [t + REGION_SHIFT])]
//! append(log, entry):                                   says whether the log is now full
//!     [log + LOG_ENTRIES + 8 * [log + LOG_LENGTH]] = entry
//!     [log + LOG_LENGTH] += 1
//!     return [log + LOG_LENGTH] == LOG_CAPACITY
//! ```
//!
//! Of the slow paths, only `poll` is a safepoint, and none may come inside a `write`. The words at [`HEAP_BASE`],
//! [`HEAP_WORDS`], [`REGION_SHIFT`] and [`ATTRIBUTES`] are the same for every thread of a heap and
//! never change, so code can have them as constants. Those at [`MODE`] and [`LOCAL_SPAN`]
//! change only at a safepoint.

use std::mem::offset_of;

use super::Shape;
pub use super::references::{EPHEMERON_SHAPE, WEAK_SHAPE};
use crate::barrier::{Log, Mode};
use crate::config::{Bytes, Options};
use crate::object::{Reference, WORD_BYTES};
use crate::space::Attributes;
use crate::threads::Thread;

/// The offset of the address at which the thread allocates next.
pub const TLAB_TOP: usize = offset_of!(Thread, top);
/// The offset of the end of the memory that the thread may allocate in.
pub const TLAB_END: usize = offset_of!(Thread, end);
/// The offset of the byte that sends a poll down its slow path.
pub const ATTENTION: usize = offset_of!(Thread, barrier.attention);
/// The offset of the byte that is [`MODE_MARKING`] while overwritten references are logged.
pub const MODE: usize = offset_of!(Thread, barrier.mode);
/// The offset of the heap's lowest address.
pub const HEAP_BASE: usize = offset_of!(Thread, barrier.geometry.base);
/// The offset of the heap's size in words.
pub const HEAP_WORDS: usize = offset_of!(Thread, barrier.geometry.size);
/// The offset of a region's size in bytes, or of zero while CMS marks and stores within a region are logged too, or
/// of the largest word while no store needs logging.
pub const LOCAL_SPAN: usize = offset_of!(Thread, barrier.local_span);
/// The offset of the logarithm of a region's size.
pub const REGION_SHIFT: usize = offset_of!(Thread, barrier.geometry.region_shift);
/// The offset of the address of the table with a byte for each region, biased for indexing by shifted addresses.
pub const ATTRIBUTES: usize = offset_of!(Thread, barrier.attributes);
/// The offset of the log of stores.
pub const STORE_LOG: usize = offset_of!(Thread, barrier.stores);
/// The offset of the log of overwritten references.
pub const OVERWRITTEN_LOG: usize = offset_of!(Thread, barrier.overwritten);

/// The offset in a log of its number of entries.
pub const LOG_LENGTH: usize = offset_of!(Log, length);
/// The offset in a log of its first entry.
pub const LOG_ENTRIES: usize = offset_of!(Log, entries);
/// The entries of a full log.
pub const LOG_CAPACITY: usize = crate::barrier::LOG_CAPACITY;

/// The value at [`MODE`] while no cycle asks anything of barriers.
pub const MODE_IDLE: u8 = Mode::Idle as u8;
/// The value at [`MODE`] during concurrent marking.
pub const MODE_MARKING: u8 = Mode::Marking as u8;
/// How far the attributes of a slot's region are shifted, to line up with those of the region that it refers into.
pub const SOURCE_SHIFT: u32 = Attributes::TENURED.0.trailing_zeros() - Attributes::YOUNG.0.trailing_zeros();

/// The offset of the length in an object that has a tail.
pub const LENGTH: usize = WORD_BYTES;
/// Below this, an object is not humongous in any heap.
pub const SMALL_OBJECT_LIMIT: Bytes = Bytes(Options::SMALLEST_REGION.0 / 2);
/// The bits of a header that are the [header](header_of) that the object began with, for testing its shape. Other
/// threads may be changing the rest, so the load is a relaxed atomic one.
pub const SHAPE_MASK: usize = crate::object::SHAPE_MASK;
/// The bits of a reference that are the runtime's own tag. Moves keep them.
pub const TAG_MASK: usize = crate::object::POINTER_TAG_MASK;

/// The offset of a weak reference's referent, or of an ephemeron's key. It is held without a tag.
pub const REFERENT: usize = Reference::REFERENT.0 * WORD_BYTES;
/// The offset of a weak reference's token.
pub const TOKEN: usize = Reference::TOKEN.0 * WORD_BYTES;
/// The offset of an ephemeron's value.
pub const EPHEMERON_VALUE: usize = Reference::VALUE.0 * WORD_BYTES;
/// The bit of a header that says that the object has been an ephemeron's key.
pub const EPHEMERON_KEY: usize = crate::object::EPHEMERON_KEY;

/// The first word of a new object of `shape`.
pub fn header_of(shape: &Shape) -> usize {
    crate::object::Header::new(shape).shape_address()
}
