//! Tables of words, and the accesses to them that are not atomic.

use core::range::Range;
use std::io;
use std::ops::Deref;

use super::AtomicUsize;
use crate::config::Bytes;

pub struct Table {
    words: Vec<AtomicUsize>,
    aligned: Range<usize>,
}

impl Table {
    pub fn reserve(len: usize, align_bytes: usize) -> io::Result<Table> {
        // The same number of words whatever the address, since loom needs executions to repeat exactly.
        let words: Vec<_> = (0..len + align_bytes / size_of::<usize>()).map(|_| AtomicUsize::new(0)).collect();
        let start = words.as_ptr().expose_provenance();
        let first = (start.next_multiple_of(align_bytes) - start) / size_of::<usize>();
        Ok(Table { words, aligned: (first..first + len).into() })
    }

    pub fn reserve_sparse(len: usize) -> io::Result<Table> {
        Table::reserve(len, 1)
    }

    pub fn fault_in(&self, _range: Range<usize>) {}

    /// # Safety
    /// As for the shipped function.
    pub unsafe fn release(&self, range: Range<usize>) -> io::Result<()> {
        self[range].iter().for_each(|word| word.id.write_plainly(0));
        Ok(())
    }
}

impl Deref for Table {
    type Target = [AtomicUsize];

    fn deref(&self) -> &[AtomicUsize] {
        &self.words[self.aligned]
    }
}

/// # Safety
/// Both ranges lie in a table.
pub unsafe fn copy_words(from: *const AtomicUsize, to: *const AtomicUsize, count: usize) {
    // SAFETY: passed on to the caller.
    let [from, to] = [from, to].map(|start| unsafe { std::slice::from_raw_parts(start, count) });
    let values: Vec<_> = from.iter().map(|word| word.id.read_plainly()).collect();
    to.iter().zip(values).for_each(|(word, value)| word.id.write_plainly(value));
}

/// # Safety
/// The range lies in a table.
pub unsafe fn fill_words(start: *const AtomicUsize, count: usize, byte: u8) {
    // SAFETY: passed on to the caller.
    let words = unsafe { std::slice::from_raw_parts(start, count) };
    words.iter().for_each(|word| word.id.write_plainly(usize::from_ne_bytes([byte; 8])));
}

/// # Safety
/// The range lies in a table.
pub unsafe fn zero_cold_words(start: *const AtomicUsize, count: usize) {
    // SAFETY: passed on to the caller.
    unsafe { fill_words(start, count, 0) }
}

/// # Safety
/// None: loom checks what the shipped function requires.
#[track_caller]
pub unsafe fn read_settled(word: &AtomicUsize) -> usize {
    word.id.read_plainly()
}

pub fn prefetch(_address: usize) {}

pub fn prefetch_for_writing(_address: usize) {}

/// No model gives memory back.
pub fn page_size() -> Bytes {
    Bytes::kib(4)
}
