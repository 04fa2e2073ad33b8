//! Storage that grows without copying.
//!
//! The first page doubles until it is full, so small collections are small. Later pages are kept in books, and the
//! books on a shelf. Pages and books are too small ever to be humongous.

use std::marker::PhantomData;

use super::Element;
use crate::{Error, Kind, Managed, Mut, Mutator, Ref, Slot, Trace};

/// Elements in a page, and pages in a book.
const PAGE: usize = 512;
const SMALLEST_ARRAY: usize = 4;

/// What a page is made of.
pub(super) trait Cell: Trace {
    fn blank<'m>() -> Self::New<'m>;
    fn read<'m>(&self, mutator: &'m Mutator) -> Self::New<'m>;
    fn write(&self, mutator: &Mutator, value: Self::New<'_>);
}

impl Cell for Mut<u32> {
    fn blank<'m>() -> Self::New<'m> {
        0
    }

    fn read<'m>(&self, _: &'m Mutator) -> Self::New<'m> {
        self.get()
    }

    fn write(&self, _: &Mutator, value: u32) {
        self.set(value);
    }
}

/// A slot for a value of kind `K`, which may be blank even if `K` has no null.
#[derive(Trace)]
pub(super) struct Place<K: Kind + Element> {
    slot: Slot<K::Stored>,
    kind: PhantomData<fn(K)>,
}

impl<K: Element> Place<K> {
    #[inline(always)]
    pub fn holding(value: K::Value<'_>) -> NewPlace<'_, K> {
        NewPlace { slot: K::store(value), kind: PhantomData }
    }

    #[inline(always)]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> Option<K::Value<'m>> {
        K::load(self.slot.get(mutator))
    }

    #[inline(always)]
    pub fn set(&self, mutator: &Mutator, value: K::Value<'_>) {
        self.slot.set(mutator, K::store(value));
    }
}

impl<K: Element> Cell for Place<K> {
    #[inline(always)]
    fn blank<'m>() -> NewPlace<'m, K> {
        NewPlace { slot: K::blank(), kind: PhantomData }
    }

    #[inline(always)]
    fn read<'m>(&self, mutator: &'m Mutator) -> NewPlace<'m, K> {
        NewPlace { slot: self.slot.get(mutator), kind: PhantomData }
    }

    #[inline(always)]
    fn write(&self, mutator: &Mutator, value: NewPlace<'_, K>) {
        self.slot.set(mutator, value.slot);
    }
}

impl<T: ?Sized + Managed> Cell for Ref<T> {
    fn blank<'m>() -> Self::New<'m> {
        None
    }

    fn read<'m>(&self, mutator: &'m Mutator) -> Self::New<'m> {
        self.get(mutator)
    }

    fn write(&self, mutator: &Mutator, value: Self::New<'_>) {
        self.set(mutator, value);
    }
}

/// An unbounded array of cells, which are blank until written.
#[derive(Trace)]
pub(super) struct Paged<C: Trace> {
    first: Ref<[C]>,
    shelf: Ref<[Book<C>]>,
}

type Book<C> = Ref<[Ref<[C]>]>;

#[inline(always)]
fn cells<'m, C: Trace>(array: &Ref<[C]>, mutator: &'m Mutator) -> &'m [C] {
    array.get(mutator).map_or(&[], |array| array.view())
}

/// The cell at `index`, after making `array` long enough, and at least `least` long.
fn reach<'m, C: Cell>(array: &Ref<[C]>, mutator: &'m Mutator, index: usize, least: usize) -> Result<&'m C, Error> {
    let old = cells(array, mutator);
    if let Some(cell) = old.get(index) {
        return Ok(cell);
    }
    let length = (index + 1).next_power_of_two().max(least);
    let new =
        mutator.alloc_array::<C>(length, |index| old.get(index).map_or_else(C::blank, |cell| cell.read(mutator)))?;
    array.set(mutator, Some(new));
    Ok(&new.view()[index])
}

fn blank_all<C: Cell>(cells: Option<&[C]>, mutator: &Mutator) {
    cells.unwrap_or_default().iter().for_each(|cell| cell.write(mutator, C::blank()));
}

impl<C: Cell> Paged<C> {
    pub fn empty<'m>() -> NewPaged<'m, C> {
        NewPaged { first: None, shelf: None }
    }

    /// The cell at `index`, if there is memory for it.
    #[inline(always)]
    pub fn get<'m>(&self, mutator: &'m Mutator, index: usize) -> Option<&'m C> {
        if index < PAGE {
            return self.first.get(mutator)?.view().get(index);
        }
        let book = self.shelf.get(mutator)?.view().get(index / PAGE / PAGE)?.get(mutator)?;
        book.view().get(index / PAGE % PAGE)?.get(mutator)?.view().get(index % PAGE)
    }

    /// The cell at `index`, after allocating for it if need be.
    #[inline(always)]
    pub fn reach<'m>(&self, mutator: &'m Mutator, index: usize) -> Result<&'m C, Error> {
        self.get(mutator, index).map_or_else(|| self.grow(mutator, index), Ok)
    }

    #[cold]
    fn grow<'m>(&self, mutator: &'m Mutator, index: usize) -> Result<&'m C, Error> {
        if index < PAGE {
            return reach(&self.first, mutator, index, SMALLEST_ARRAY);
        }
        let book = reach(&self.shelf, mutator, index / PAGE / PAGE, 1)?;
        let page = reach(book, mutator, index / PAGE % PAGE, SMALLEST_ARRAY)?;
        reach(page, mutator, index % PAGE, PAGE)
    }

    /// Blanks the cells from `length` on, of which `old_length` were in use, and lets go of their pages.
    #[inline]
    pub fn shrink(&self, mutator: &Mutator, old_length: usize, length: usize) {
        // A spare page is kept, or going to and fro at an edge would allocate each time.
        let kept_pages = length / PAGE + 2;
        let dropped = (length..old_length.min(kept_pages * PAGE)).filter_map(|index| self.get(mutator, index));
        dropped.for_each(|cell| cell.write(mutator, C::blank()));
        if old_length / PAGE > length / PAGE {
            self.release_pages(mutator, kept_pages);
        }
    }

    #[cold]
    fn release_pages(&self, mutator: &Mutator, kept: usize) {
        if let Some([book, later @ ..]) = cells(&self.shelf, mutator).get(kept / PAGE..) {
            blank_all(cells(book, mutator).get(kept % PAGE..), mutator);
            blank_all(Some(later), mutator);
        }
    }

    pub fn clear(&self, mutator: &Mutator) {
        self.first.set(mutator, None);
        self.shelf.set(mutator, None);
    }
}
