//! The heap and objects that kernels work on, and the loop that times them.
//!
//! A kernel does one operation for each source, and returns how many gave the right result. Only the kernel for polls
//! reaches a safepoint.

use std::fmt;

use divan::Bencher;
use divan::counter::ItemsCount;
use g1gc::config::MarkingPhase;
use g1gc::{Always, Collection, Error, Gc, Heap, Mutator, Ref, Root, Trace};

use crate::{c, raw, safe};

/// Laid out as the other interfaces define it.
#[derive(Trace)]
#[repr(C)]
pub struct Cell {
    pub number: usize,
    pub next: Ref<Cell>,
}

pub type Cells = Root<Always<[Ref<Cell>]>>;

/// `count` slots, each with a new cell that holds 1.
pub fn new_cells(m: &Mutator, count: usize) -> Result<Gc<'_, [Ref<Cell>]>, Error> {
    let cells = m.alloc_blank::<Ref<Cell>>(count)?;
    cells.iter().try_for_each(|slot| m.alloc(NewCell { number: 1, next: None }).map(|cell| slot.set(m, Some(cell))))?;
    Ok(cells)
}

/// A heap whose pages are all mapped, so that no sample pays for faults.
pub fn warm_heap() -> Heap {
    Heap::with_flags(["-Xms128m", "-Xmx128m", "-Xmn32m", "-XX:G1HeapRegionSize=1m", "-XX:+AlwaysPreTouch"]).unwrap()
}

#[derive(Clone, Copy)]
pub enum Interface {
    Safe,
    Raw,
    C,
}

pub const INTERFACES: [Interface; 3] = [Interface::Safe, Interface::Raw, Interface::C];

impl fmt::Display for Interface {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["safe", "raw", "c"][*self as usize])
    }
}

/// Where the targets and the sources' cells are, which decides the path that a barrier takes.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    NullSources,
    SameRegion,
    YoungToYoung,
    OldToOld,
    OldToYoung,
    /// Old to old, while marking is on.
    Marking,
    /// The kernel allocates, so pauses are part of its cost.
    Allocating,
}

pub struct Fixture {
    pub sources: Cells,
    pub targets: Cells,
}

impl Fixture {
    fn new(heap: &Heap, m: &mut Mutator, state: State, count: usize) -> Result<Fixture, Error> {
        let targets = m.new_array::<Ref<Cell>>(count)?;
        let spacers = if state == State::SameRegion { 0 } else { 2048 };
        let _spacers = (0..spacers).map(|_| m.new_array::<u8>(1024)).collect::<Result<Vec<_>, _>>()?;
        if state == State::OldToYoung {
            m.collect(Collection::Full);
        }
        let sources = m.root(if state == State::NullSources { m.alloc_blank(count)? } else { new_cells(m, count)? });
        if matches!(state, State::OldToOld | State::Marking | State::Allocating) {
            m.collect(Collection::Full);
        }
        if state == State::Marking {
            heap.hold_marking(Some(MarkingPhase::AfterStart));
            m.collect(Collection::Concurrent);
        }
        for cell in sources.get(m).iter().filter_map(|slot| slot.get(m)) {
            assert_eq!(m.region_of(cell) == m.region_of(targets.get(m)), state == State::SameRegion);
        }
        Ok(Fixture { sources, targets })
    }
}

/// One operation through each interface.
pub struct Kernels(pub safe::Kernel, pub raw::Kernel, pub c::Kernel);

/// Times batches of `count` operations, each followed by a poll.
pub fn run(bencher: Bencher, kernels: Kernels, interface: Interface, state: State, count: usize) {
    let heap = warm_heap();
    heap.attach(|m| {
        let (raw_shapes, c_shapes) = (raw::Shapes::new(m), c::Shapes::new(m));
        let fixture = Fixture::new(&heap, m, state, count).unwrap();
        let pauses = heap.statistics().pauses;
        bencher.counter(ItemsCount::new(count)).bench_local(|| {
            let done = match interface {
                Interface::Safe => kernels.0(m, &fixture).unwrap(),
                // SAFETY: the operands are read after the last safepoint, and kernels keep to what they hold.
                Interface::Raw => unsafe { kernels.1(m.raw(), raw::Operands::new(m, &fixture), &raw_shapes) }.unwrap(),
                // SAFETY: as above.
                Interface::C => unsafe { kernels.2(m.raw().as_ptr(), raw::Operands::new(m, &fixture), &c_shapes) },
            };
            assert_eq!(done, count);
            m.poll().unwrap();
        });
        assert!(state == State::Allocating || heap.statistics().pauses == pauses, "a pause changed what was timed");
    });
}
