//! Mapped memory: the heap's words, and the tables beside them.

use core::range::Range;
use std::array::from_fn;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr::{self, NonNull};

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

use super::{AtomicU8, AtomicUsize};
use crate::config::Bytes;

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Atomic words that start as zero, and take physical memory only once touched.
pub struct Table {
    map: MmapRaw,
    words: NonNull<[AtomicUsize]>,
}

// SAFETY: the table owns its mapping and lends it only as atomics.
unsafe impl Send for Table {}
// SAFETY: as for `Send`.
unsafe impl Sync for Table {}

impl Table {
    /// Reserves `len` words whose first is aligned to `align_bytes`, a power of two, and asks for huge pages.
    pub fn reserve(len: usize, align_bytes: usize) -> io::Result<Table> {
        let table = Table::map(len, align_bytes.max(HUGE_PAGE_BYTES))?;
        #[cfg(target_os = "linux")]
        if size_of_val(&*table) >= HUGE_PAGE_BYTES {
            // A kernel without huge pages refuses, which costs only speed.
            let _ = table.map.advise_range(Advice::HugePage, table.offset_of(&table), size_of_val(&*table));
        }
        Ok(table)
    }

    /// Reserves `len` words of which few will be touched.
    pub fn reserve_sparse(len: usize) -> io::Result<Table> {
        Table::map(len, size_of::<usize>())
    }

    fn map(len: usize, align_bytes: usize) -> io::Result<Table> {
        let bytes = len * size_of::<usize>() + align_bytes;
        let map = MmapRaw::from(MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?);
        let start = map.as_mut_ptr().expose_provenance().next_multiple_of(align_bytes);
        let first = NonNull::new(ptr::with_exposed_provenance_mut(start)).expect("a mapping is never at zero");
        Ok(Table { map, words: NonNull::slice_from_raw_parts(first, len) })
    }

    /// Has the system supply the pages of `range` now. Their contents stay as they are.
    pub fn fault_in(&self, range: Range<usize>) {
        let words = &self[range];
        // A kernel before 5.14 refuses, and supplies them when they are touched.
        #[cfg(target_os = "linux")]
        let _ = self.map.advise_range(Advice::PopulateWrite, self.offset_of(words), size_of_val(words));
    }

    fn offset_of(&self, words: &[AtomicUsize]) -> usize {
        words.as_ptr().addr() - self.map.as_ptr().addr()
    }

    /// Gives the pages of `range` back to the system, after which they read as zero.
    ///
    /// # Safety
    /// `range` is whole pages, and nothing in it is in use.
    pub unsafe fn release(&self, range: Range<usize>) -> io::Result<()> {
        let words = &self[range];
        // SAFETY: the caller says that nobody relies on the contents.
        unsafe { self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, self.offset_of(words), size_of_val(words)) }
    }
}

impl Deref for Table {
    type Target = [AtomicUsize];

    #[inline(always)]
    fn deref(&self) -> &[AtomicUsize] {
        // SAFETY: the words lie in `map`, which lives as long as `self`, and zero is a valid atomic.
        unsafe { self.words.as_ref() }
    }
}

pub fn page_size() -> Bytes {
    let size = nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE);
    Bytes(size.ok().flatten().expect("POSIX requires a page size") as usize)
}

/// Copies words without reading them as values, since they may hold padding.
///
/// # Safety
/// Both ranges are heap memory, nobody writes the source, and nobody else uses the destination. They may overlap
/// in any way.
#[inline(always)]
pub unsafe fn copy_words(from: *const AtomicUsize, to: *const AtomicUsize, count: usize) {
    /// Copies the first and last `N` words, which covers any count from `N` to twice that without a loop.
    #[inline(always)]
    unsafe fn ends<const N: usize>(from: *const usize, to: *mut usize, count: usize) {
        // SAFETY: the caller's ranges hold at least `N` words, and both ends are read before either is written.
        unsafe {
            let read = |at: usize| from.add(at).cast::<MaybeUninit<usize>>().read();
            let (first, last): ([_; N], [_; N]) = (from_fn(read), from_fn(|at| read(count - N + at)));
            for at in 0..N {
                to.add(at).cast::<MaybeUninit<usize>>().write(first[at]);
                to.add(count - N + at).cast::<MaybeUninit<usize>>().write(last[at]);
            }
        }
    }
    let (from, to) = (from.cast::<usize>(), to.cast::<usize>().cast_mut());
    // SAFETY: each arm stays within the `count` words that the caller vouches for.
    unsafe {
        match count {
            1 => ends::<1>(from, to, count),
            2..=4 => ends::<2>(from, to, count),
            5..=8 => ends::<4>(from, to, count),
            _ => ptr::copy(from, to, count),
        }
    }
}

/// Sets every byte of `count` words.
///
/// # Safety
/// The range is mapped, and nobody else uses it.
#[inline(always)]
pub unsafe fn fill_words(start: *const AtomicUsize, count: usize, byte: u8) {
    // SAFETY: the caller has the range to itself.
    unsafe { start.cast_mut().write_bytes(byte, count) }
}

/// Zeroes `count` words without fetching them first, which for memory that is not in the cache is twice as fast.
///
/// # Safety
/// As for [`fill_words`].
pub unsafe fn zero_cold_words(start: *const AtomicUsize, count: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the caller has the range to itself, and the fence comes before any other access to what was streamed.
    unsafe {
        use std::arch::x86_64::{__m128i, _mm_setzero_si128, _mm_sfence, _mm_stream_si128};
        let words = std::slice::from_raw_parts_mut(start.cast::<MaybeUninit<usize>>().cast_mut(), count);
        let (head, lines, tail) = words.align_to_mut::<MaybeUninit<[__m128i; 4]>>();
        head.iter_mut().chain(tail).for_each(|word| _ = word.write(0));
        for line in lines {
            (0..4)
                .for_each(|part| _mm_stream_si128(line.as_mut_ptr().cast::<__m128i>().add(part), _mm_setzero_si128()));
        }
        _mm_sfence();
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: passed on to the caller.
    unsafe {
        fill_words(start, count, 0)
    }
}

/// Sets each of `count` bytes as a relaxed atomic store would, only faster.
///
/// # Safety
/// The range is mapped, and others use it only as atomic bytes.
#[inline]
pub unsafe fn fill_shared_bytes(start: *const AtomicU8, count: usize, byte: u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction stores each byte of the range once, and a byte cannot tear.
    unsafe {
        std::arch::asm!("rep stosb", inout("rdi") start => _, inout("rcx") count => _, in("al") byte, options(nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller says that these are atomic bytes.
    unsafe { std::slice::from_raw_parts(start, count) }
        .iter()
        .for_each(|cell| cell.store(byte, super::Ordering::Relaxed));
}

/// Copies `count` bytes upward, as relaxed atomic loads and stores would, only faster.
///
/// # Safety
/// As for [`fill_shared_bytes`], for both ranges.
#[inline]
pub unsafe fn copy_shared_bytes(from: *const AtomicU8, to: *const AtomicU8, count: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction loads and stores each byte of the ranges once, and a byte cannot tear.
    unsafe {
        std::arch::asm!("rep movsb", inout("rsi") from => _, inout("rdi") to => _, inout("rcx") count => _, options(nostack, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller says that these are atomic bytes.
    (0..count).for_each(|at| unsafe {
        (*to.add(at)).store((*from.add(at)).load(super::Ordering::Relaxed), super::Ordering::Relaxed)
    });
}

/// Asks for the cache line at `address`, which need not be mapped.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect that a program can see, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(ptr::without_provenance(address));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch has no effect that a program can see.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
}

/// [`prefetch`] for a line that is about to be written, which also takes it from other cores.
#[inline(always)]
pub fn prefetch_for_writing(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect that a program can see, and processors that lack this one ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{0}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch has no effect that a program can see.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{0}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
}

/// Reads a word that no longer changes.
///
/// # Safety
/// The last write to `word` happened before this call.
#[inline(always)]
pub unsafe fn read_settled(word: &AtomicUsize) -> usize {
    // SAFETY: with no write in flight, a plain read does not race.
    unsafe { *word.as_ptr() }
}
