//! The kernels in the safe interface.

use g1gc::{Error, FinalizationQueue, Gc, Mutator, Ref, SlotSlice};

use crate::fixture::{Cell, Fixture, NewCell};

pub type Kernel = fn(&mut Mutator, &Fixture) -> Result<usize, Error>;

/// Counts the sources whose cell passes `operation`.
#[inline(always)]
fn count_cells<'m>(
    m: &'m Mutator,
    fixture: &Fixture,
    mut operation: impl FnMut(Option<Gc<'m, Cell>>, &Ref<Cell>) -> Result<bool, Error>,
) -> Result<usize, Error> {
    let mut pairs = fixture.sources.get(m).view().iter().zip(fixture.targets.get(m).view());
    pairs.try_fold(0, |done, (source, target)| Ok(done + usize::from(operation(source.get(m), target)?)))
}

fn first<'m>(m: &'m Mutator, fixture: &Fixture) -> Gc<'m, Cell> {
    fixture.sources.get(m)[0].get(m).unwrap()
}

pub fn allocate_cells(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    let count = fixture.sources.get(m).len();
    let last = (1..=count).try_fold(None, |next, number| m.alloc(NewCell { number, next }).map(Some))?;
    Ok(last.unwrap().number)
}

pub fn allocate_arrays(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |_, _| Ok(m.alloc_blank::<Ref<Cell>>(8)?.len() == 8))
}

pub fn poll_often(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    (0..fixture.sources.get(m).len()).try_fold(0, |done, _| m.poll().map(|()| done + 1))
}

pub fn read_fields(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |cell, _| Ok(cell.is_some_and(|cell| cell.number == 1 && cell.next.get(m).is_none())))
}

pub fn hash_cells(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |cell, _| Ok(cell.unwrap().identity_hash(m) != 0))
}

pub fn write_slots(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |cell, target| {
        target.set(m, cell);
        Ok(true)
    })
}

pub fn swap_slots(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |cell, target| Ok(target.swap(m, cell).is_none_or(|old| Some(old) == cell)))
}

pub fn exchange_slots(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |cell, target| Ok(target.compare_exchange(m, target.get(m), cell).is_ok()))
}

pub fn copy_slots(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    let targets = fixture.targets.get(m);
    targets.copy_from(m, &fixture.sources.get(m));
    Ok(targets.len())
}

pub fn fill_slots(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    let targets = fixture.targets.get(m);
    targets.fill_with_value(m, Some(first(m, fixture)));
    Ok(targets.len())
}

pub fn cycle_globals(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |cell, _| Ok(m.global(cell)?.get(m) == cell))
}

pub fn cycle_pins(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |cell, _| Ok(Some(m.pin(cell.unwrap())?.get(m)) == cell))
}

pub fn make_weaks(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |cell, _| m.weak(cell.unwrap()).map(|_| true))
}

pub fn read_weak(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    let weak = m.weak(first(m, fixture))?;
    count_cells(m, fixture, |_, _| Ok(weak.get(m).is_some()))
}

pub fn cycle_ephemerons(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    count_cells(m, fixture, |cell, _| {
        Ok(m.ephemeron(cell.unwrap(), cell)?.get(m).is_some_and(|(_, held)| held == cell))
    })
}

pub fn register_finalizers(m: &mut Mutator, fixture: &Fixture) -> Result<usize, Error> {
    let queue = FinalizationQueue::new(m)?;
    count_cells(m, fixture, |_, _| queue.register(m, m.alloc(NewCell { number: 1, next: None })?).map(|()| true))
}
