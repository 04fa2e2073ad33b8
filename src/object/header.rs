//! The header word.
//!
//! ```text
//!            63..60   56..55   54..48         47..3   2    1..0
//! object     runtime  hash     age or slide   shape   key  00
//! forwarded  the address of the copy                       01
//! filler     the size of the gap                           10
//! ```
//!
//! A copy keeps the whole header, so forwarding can be undone from it. Compaction leaves the shape in place and
//! borrows only the age bits.

use super::{Address, Layout, Shape, Words};

const FORWARDED: usize = 0b01;
const FILLER: usize = 0b10;
pub const EPHEMERON_KEY: usize = 0b100;
pub const SHAPE_MASK: usize = (1 << 48) - 8;
const AGE_SHIFT: u32 = 48;
const AGE_MASK: usize = 0x7f << AGE_SHIFT;
const HASH_TAKEN: usize = 1 << 55;
const HASH_STORED: usize = 1 << 56;
const RUNTIME_SHIFT: u32 = 60;

/// Where an object's identity hash comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashState {
    /// Nobody has asked.
    Unused,
    /// From its address. Its next move appends the hash.
    FromAddress,
    /// From the word appended to it.
    Stored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header(pub(super) usize);

impl Header {
    /// The header of a new object.
    #[inline(always)]
    pub fn new(shape: &Shape) -> Header {
        let address = std::ptr::from_ref(shape).expose_provenance();
        debug_assert!(Header::can_name(shape));
        Header(address)
    }

    /// Whether the shape's address fits the header.
    pub fn can_name(shape: &Shape) -> bool {
        std::ptr::from_ref(shape).addr() & !SHAPE_MASK == 0
    }

    #[inline(always)]
    pub fn forwarding_to(copy: Address) -> Header {
        Header(copy.0 | FORWARDED)
    }

    #[inline(always)]
    pub fn filler(size: Words) -> Header {
        Header(size.0 << 2 | FILLER)
    }

    #[inline(always)]
    pub fn forwarded_to(self) -> Option<Address> {
        (self.0 & FORWARDED != 0).then_some(Address(self.0 & !FORWARDED))
    }

    #[inline(always)]
    pub fn filler_size(self) -> Option<Words> {
        (self.0 & FILLER != 0).then_some(Words(self.0 >> 2))
    }

    /// The shape of an object that is neither forwarded nor a filler.
    #[inline(always)]
    pub fn shape<'heap>(self) -> &'heap Shape {
        debug_assert!(self.0 & (FORWARDED | FILLER) == 0, "{self:x?} is not an object's header");
        // SAFETY: an object's header is made from a shape, which is static or lives as long as the heap.
        unsafe { &*std::ptr::with_exposed_provenance(self.shape_address()) }
    }

    #[inline(always)]
    pub fn shape_address(self) -> usize {
        self.0 & SHAPE_MASK
    }

    /// Young pauses survived.
    #[inline(always)]
    pub fn age(self) -> usize {
        (self.0 & AGE_MASK) >> AGE_SHIFT
    }

    #[inline(always)]
    pub fn with_age(self, age: usize) -> Header {
        debug_assert!(age << AGE_SHIFT & !AGE_MASK == 0);
        Header(self.0 & !AGE_MASK | age << AGE_SHIFT)
    }

    /// During compaction: how far past the first object of its block this one lands.
    pub fn slide(self) -> Words {
        Words(self.age())
    }

    pub fn with_slide(self, slide: Words) -> Header {
        self.with_age(slide.0)
    }

    #[inline(always)]
    pub fn hash_state(self) -> HashState {
        match (self.0 & HASH_TAKEN != 0, self.0 & HASH_STORED != 0) {
            (true, _) => HashState::FromAddress,
            (_, true) => HashState::Stored,
            _ => HashState::Unused,
        }
    }

    pub fn with_hash_state(self, state: HashState) -> Header {
        let bits = match state {
            HashState::Unused => 0,
            HashState::FromAddress => HASH_TAKEN,
            HashState::Stored => HASH_STORED,
        };
        Header(self.0 & !(HASH_TAKEN | HASH_STORED) | bits)
    }

    /// One word if a hash is appended, else none.
    #[inline(always)]
    pub fn stored_hash_size(self) -> Words {
        Words(usize::from(self.0 & HASH_STORED != 0))
    }

    /// Whether ephemerons may be waiting for a tracer to reach this object.
    #[inline(always)]
    pub fn is_ephemeron_key(self) -> bool {
        self.0 & EPHEMERON_KEY != 0
    }

    /// Whether tracing the object takes only a visit to the compact slots of its shape.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.shape().layout() == Layout::Compact && !self.is_ephemeron_key()
    }

    pub fn as_ephemeron_key(self) -> Header {
        Header(self.0 | EPHEMERON_KEY)
    }

    /// The four bits that belong to the runtime.
    pub fn runtime_bits(self) -> u8 {
        (self.0 >> RUNTIME_SHIFT) as u8
    }

    pub fn with_runtime_bits(self, bits: u8) -> Header {
        Header(self.0 & !(usize::MAX << RUNTIME_SHIFT) | usize::from(bits) << RUNTIME_SHIFT)
    }
}
