//! MMTk, with the mutator's fast paths inlined: bump allocation, and the test of an object's log bit.
//!
//! Allocation never stops for a collection. It asks for one and goes on, and the mutator stops at its next poll, a few
//! KiB later. So MMTk, like g1gc, pays for no shadow stack.

mod binding;
mod object;
mod objects;

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use binding::{Runtime, mutator_thread, world};
use mmtk::util::alloc::{AllocationOptions, AllocatorSelector, BumpAllocator, BumpPointer, ImmixAllocator};
use mmtk::util::heap::vm_layout::VMLayout;
use mmtk::util::options::{GCTriggerSelector, PlanSelector};
use mmtk::util::{Address, VMThread};
use mmtk::vm::{Collection, ObjectModel};
use mmtk::{AllocationSemantics, BarrierSelector, GcStatus, MMTK, MMTKBuilder, Mutator, memory_manager};
use object::{ALIGNMENT, Header, Ref, Slot};

use crate::Error;
use crate::heap::Heap;

const GIB: usize = 1 << 30;
/// References of 4 bytes reach 32 GiB, and the copying plans need addresses to spare.
const LARGEST_HEAP: usize = 16 * GIB;
/// Enough for MMTk to go from a nursery collection to a full one, and on to an emergency one that defragments.
const ATTEMPTS_WHEN_FULL: usize = 4;

/// `BARRIER` says whether the plan has a barrier, so that the others pay nothing for a store.
pub struct MmtkHeap<const BARRIER: bool> {
    /// A copy of the default allocator's, which is put back before each call to MMTk that uses it.
    buffer: BumpPointer,
    allocator: AllocatorSelector,
    log_bits: Address,
    mmtk: &'static MMTK<Runtime>,
    mutator: *mut Mutator<Runtime>,
    trees: Vec<Ref>,
    node: Option<Ref>,
    entry: Option<Ref>,
    buckets: Option<Ref>,
}

/// Addresses below 32 GiB. Where it can, each space has its own range, as in MMTk's default layout, so that an object's
/// space is found without a table. A range is twice the heap and at most 2 GiB, and MMTk 0.33 panics when a space
/// reaches the last 32 MiB of its range, which happens in small heaps.
fn compressed_layout(heap_bytes: usize) -> VMLayout {
    VMLayout {
        log_address_space: 35,
        heap_start: Address::ZERO + 2 * GIB,
        heap_end: Address::ZERO + 32 * GIB,
        log_space_extent: 31,
        force_use_contiguous_spaces: (64 << 20..=GIB).contains(&heap_bytes),
    }
}

impl<const BARRIER: bool> MmtkHeap<BARRIER> {
    /// MMTk allows one heap in a process. Each of `options` is `name=value`.
    pub fn new(plan: PlanSelector, heap_bytes: usize, options: &[String]) -> Result<Self, Error> {
        if heap_bytes > LARGEST_HEAP {
            return Err(format!("--heap-mb is above the largest for MMTk, {}", LARGEST_HEAP >> 20).into());
        }
        let mut builder = MMTKBuilder::new_no_env_vars();
        builder.options.transparent_hugepages.set(cfg!(target_os = "linux"));
        builder.options.no_finalizer.set(true);
        builder.options.no_reference_types.set(true);
        for option in options {
            if !option.split_once('=').is_some_and(|(name, value)| builder.set_option(name, value)) {
                return Err(format!("MMTk does not accept the option {option}").into());
            }
        }
        builder.options.plan.set(plan);
        builder.options.gc_trigger.set(GCTriggerSelector::FixedHeapSize(heap_bytes));
        builder.set_vm_layout(compressed_layout(heap_bytes));

        let mmtk: &'static MMTK<Runtime> = Box::leak(memory_manager::mmtk_init(&builder));
        assert_eq!(BARRIER, mmtk.get_plan().constraints().barrier != BarrierSelector::NoBarrier);
        let mutator = Box::into_raw(memory_manager::bind_mutator(mmtk, mutator_thread()));
        world().mutator = Address::from_mut_ptr(mutator);
        memory_manager::initialize_collection(mmtk, VMThread::UNINITIALIZED);
        Ok(MmtkHeap {
            buffer: BumpPointer::default(),
            allocator: memory_manager::get_allocator_mapping(mmtk, AllocationSemantics::Default),
            log_bits: Runtime::GLOBAL_LOG_BIT_SPEC.extract_side_spec().get_starting_address(),
            mmtk,
            mutator,
            trees: Vec::new(),
            node: None,
            entry: None,
            buckets: None,
        })
    }

    fn mutator(&mut self) -> &mut Mutator<Runtime> {
        // SAFETY: the mutator is never freed, and workers use it only while this thread is stopped in `pause`.
        unsafe { &mut *self.mutator }
    }

    fn allocators_buffer(&mut self) -> &mut BumpPointer {
        let (selector, mutator) = (self.allocator, self.mutator());
        // SAFETY: the selector is the plan's own, and names the allocator's type.
        unsafe {
            match selector {
                AllocatorSelector::Immix(_) => {
                    &mut mutator.allocator_impl_mut::<ImmixAllocator<Runtime>>(selector).bump_pointer
                }
                _ => &mut mutator.allocator_impl_mut::<BumpAllocator<Runtime>>(selector).bump_pointer,
            }
        }
    }

    /// A zeroed object, which must be too small for the large-object space. The plans have nothing to do after such an
    /// allocation, so `post_alloc` is left out.
    #[inline(always)]
    fn allocate(&mut self, header: Header) -> Ref {
        let (start, bytes) = (self.buffer.cursor, header.object_bytes());
        if start + bytes > self.buffer.limit {
            return self.allocate_slow(header);
        }
        self.buffer.cursor = start + bytes;
        // SAFETY: the bytes were in this mutator's buffer.
        unsafe { Self::initialise(start, header) }
    }

    /// A zeroed object of any size.
    #[cold]
    #[inline(never)]
    fn allocate_slow(&mut self, header: Header) -> Ref {
        let bytes = header.object_bytes();
        let is_large = bytes > self.mmtk.get_plan().constraints().max_non_los_default_alloc_bytes;
        let semantics = if is_large { AllocationSemantics::Los } else { AllocationSemantics::Default };
        let options = AllocationOptions { allow_overcommit: true, at_safepoint: false, allow_oom_call: false };
        *self.allocators_buffer() = self.buffer;
        let start = memory_manager::alloc_with_options(self.mutator(), bytes, ALIGNMENT, 0, semantics, options);
        assert!(!start.is_zero(), "out of memory: MMTk has no room for {bytes} bytes");
        self.buffer = *self.allocators_buffer();
        // SAFETY: MMTk has just given out these bytes.
        let object = unsafe { Self::initialise(start, header) };
        memory_manager::post_alloc(self.mutator(), object.object(), bytes, semantics);
        object
    }

    /// # Safety
    /// `start` is fresh memory of the heap, of the size that the header gives.
    #[inline(always)]
    unsafe fn initialise(start: Address, header: Header) -> Ref {
        // SAFETY: by the caller's promise.
        unsafe {
            start.store(header.0);
            Ref::at(start)
        }
    }

    /// Both of MMTk's barriers, generational and snapshot, take their slow path when the object's log bit is set, and
    /// both may run before the store, since no pause can come between.
    ///
    /// # Safety
    /// The object has more than `index` references.
    #[inline(always)]
    unsafe fn store(&mut self, object: Ref, index: usize, target: Option<Ref>) {
        // SAFETY: by the caller's promise.
        let slot = unsafe { Slot::field(object.object(), index) };
        if BARRIER {
            let bit = Ref::bits(Some(object)) as usize;
            // SAFETY: a plan with a barrier maps one log bit for each 8 bytes of its heap.
            if unsafe { (self.log_bits + bit / 8).as_ref::<AtomicU8>() }.load(Relaxed) >> (bit % 8) & 1 != 0 {
                self.log(object, slot, target);
            }
        }
        slot.set(target);
    }

    #[cold]
    #[inline(never)]
    fn log(&mut self, object: Ref, slot: Slot, target: Option<Ref>) {
        self.mutator().barrier.object_reference_write_slow(object.object(), slot, target.map(Ref::object));
    }

    #[cold]
    fn pause(&mut self) -> Result<(), Error> {
        *self.allocators_buffer() = self.buffer;
        let singles = [&mut self.node, &mut self.entry, &mut self.buckets].into_iter().flatten();
        world().roots = self.trees.iter_mut().chain(singles).map(|root| Slot(Address::from_mut_ptr(root))).collect();
        Runtime::block_for_gc(mutator_thread());

        // No allocation fails, so MMTk's own retries never run, and the limit is kept here.
        let mmtk = self.mmtk;
        let is_full = || mmtk.get_plan().get_reserved_pages() > mmtk.get_plan().get_total_pages();
        for _ in (0..ATTEMPTS_WHEN_FULL).take_while(|_| is_full()) {
            memory_manager::gc_poll(mmtk, mutator_thread());
        }
        self.buffer = *self.allocators_buffer();
        if is_full() { Err("out of memory: the live objects do not fit in --heap-mb".into()) } else { Ok(()) }
    }
}

impl<const BARRIER: bool> Heap for MmtkHeap<BARRIER> {
    type Objects<'m> = Self;

    #[inline(always)]
    fn enter<R>(&mut self, work: impl for<'m> FnOnce(&mut Self::Objects<'m>) -> R) -> R {
        work(self)
    }

    #[inline(always)]
    fn poll(&mut self) -> Result<(), Error> {
        if matches!(self.mmtk.get_gc_status(), GcStatus::PauseRequested) { self.pause() } else { Ok(()) }
    }

    fn collections(&self) -> u64 {
        world().pauses
    }
}
