//! Agreement between the library and the header that a program was compiled with.

use g1gc::raw::{self, inline};

use crate::heap::Statistics;
use crate::objects::{Layout, PinHandle, ShapeHandle};
use crate::status::{Failure, Status};

/// Raised when a signature or an inline path changes in a way that no other number here shows.
const INTERFACE_VERSION: usize = 1;

/// In the order of the header's `g1gc_heap_create`.
const EXPECTED: &[(&str, usize)] = &[
    ("G1GC_INTERFACE_VERSION", INTERFACE_VERSION),
    ("the offset of tlab_top", inline::TLAB_TOP),
    ("the offset of tlab_end", inline::TLAB_END),
    ("the offset of attention", inline::ATTENTION),
    ("the offset of mode", inline::MODE),
    ("the offset of heap_base", inline::HEAP_BASE),
    ("the offset of heap_words", inline::HEAP_WORDS),
    ("the offset of local_span", inline::LOCAL_SPAN),
    ("the offset of region_shift", inline::REGION_SHIFT),
    ("the offset of attributes", inline::ATTRIBUTES),
    ("the offset of stores", inline::STORE_LOG),
    ("the offset of overwritten", inline::OVERWRITTEN_LOG),
    ("the offset of a log's length", inline::LOG_LENGTH),
    ("the offset of a log's entries", inline::LOG_ENTRIES),
    ("G1GC_LOG_CAPACITY", inline::LOG_CAPACITY),
    ("G1GC_MODE_MARKING", inline::MODE_MARKING as usize),
    ("G1GC_SOURCE_SHIFT", inline::SOURCE_SHIFT as usize),
    ("G1GC_SMALL_OBJECT_LIMIT", inline::SMALL_OBJECT_LIMIT.0),
    ("G1GC_SHAPE_MASK", inline::SHAPE_MASK),
    ("G1GC_TAG_MASK", inline::TAG_MASK),
    ("G1GC_MODE_IDLE", inline::MODE_IDLE as usize),
    ("G1GC_WEAK_WORDS", inline::WEAK_SHAPE.bytes_for(0).0 / size_of::<usize>()),
    ("G1GC_REFERENT", inline::REFERENT / size_of::<usize>()),
    ("G1GC_EPHEMERON_VALUE", inline::EPHEMERON_VALUE / size_of::<usize>()),
    ("G1GC_TOKEN", inline::TOKEN / size_of::<usize>()),
    ("G1GC_EPHEMERON_KEY", inline::EPHEMERON_KEY),
    ("G1GC_BUDGET", raw::BUDGET.0),
    ("the size of g1gc_statistics", size_of::<Statistics>()),
    ("the size of g1gc_layout", size_of::<Layout>()),
    ("the size of g1gc_shape", size_of::<ShapeHandle>()),
    ("the size of g1gc_pin", size_of::<PinHandle>()),
    ("the size of g1gc_status", size_of::<Status>()),
];

const _: () = assert!(inline::LENGTH == 8, "the header takes an object's length from its second word");

/// Compares the numbers that the C compiler took from the header.
pub fn check(header: &[usize]) -> Result<(), Failure> {
    let counts = (("the number of layout facts", EXPECTED.len()), header.len());
    let mut pairs = EXPECTED.iter().copied().zip(header.iter().copied()).chain([counts]);
    match pairs.find(|&((_, ours), theirs)| ours != theirs) {
        Some(((name, ours), theirs)) => Err(Status::LayoutMismatch.because(format_args!(
            "g1gc.h does not match the library: {name} is {theirs} in the header and {ours} in the library"
        ))),
        None => Ok(()),
    }
}
