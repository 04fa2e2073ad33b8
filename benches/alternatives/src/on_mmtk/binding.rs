//! What MMTk asks of a runtime, for a runtime with one mutator and no weak references.

use std::sync::{Condvar, Mutex, MutexGuard};

use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::{Address, ObjectReference, OpaquePointer, VMMutatorThread, VMThread, VMWorkerThread};
use mmtk::vm::slot::UnimplementedMemorySlice;
use mmtk::vm::*;
use mmtk::{Mutator, memory_manager};

use super::object::{ALIGNMENT, Slot, header};

#[derive(Default)]
pub struct Runtime;

/// What the mutator shares with the workers. It is a static since most of MMTk's calls carry no context.
pub struct World {
    pub mutator: Address,
    pub roots: Vec<Slot>,
    pub pauses: u64,
    stopped: bool,
}

static WORLD: Mutex<World> = Mutex::new(World { mutator: Address::ZERO, roots: Vec::new(), pauses: 0, stopped: false });
static STOPPED_OR_RESUMED: Condvar = Condvar::new();

pub fn world() -> MutexGuard<'static, World> {
    WORLD.lock().expect("a panic ends the process")
}

/// MMTk only compares and hands back the names of threads, so any two addresses will do.
pub fn mutator_thread() -> VMMutatorThread {
    VMMutatorThread(VMThread(OpaquePointer::from_address(Address::from_ref(&WORLD))))
}

fn worker_thread() -> VMWorkerThread {
    VMWorkerThread(VMThread(OpaquePointer::from_address(Address::from_ref(&STOPPED_OR_RESUMED))))
}

impl VMBinding for Runtime {
    type VMObjectModel = Runtime;
    type VMScanning = Runtime;
    type VMCollection = Runtime;
    type VMActivePlan = Runtime;
    type VMReferenceGlue = Runtime;
    type VMSlot = Slot;
    type VMMemorySlice = UnimplementedMemorySlice<Slot>;

    // With one alignment and no offsets, MMTk's allocators do no work to align.
    const MIN_ALIGNMENT: usize = ALIGNMENT;
    const MAX_ALIGNMENT: usize = ALIGNMENT;
    const USE_ALLOCATION_OFFSET: bool = false;
    const ALLOC_END_ALIGNMENT: usize = ALIGNMENT;
}

impl ObjectModel<Runtime> for Runtime {
    const GLOBAL_LOG_BIT_SPEC: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
    const LOCAL_FORWARDING_POINTER_SPEC: VMLocalForwardingPointerSpec = VMLocalForwardingPointerSpec::in_header(0);
    const LOCAL_FORWARDING_BITS_SPEC: VMLocalForwardingBitsSpec = VMLocalForwardingBitsSpec::in_header(0);
    const LOCAL_MARK_BIT_SPEC: VMLocalMarkBitSpec = VMLocalMarkBitSpec::side_first();
    const LOCAL_LOS_MARK_NURSERY_SPEC: VMLocalLOSMarkNurserySpec =
        VMLocalLOSMarkNurserySpec::side_after(Self::LOCAL_MARK_BIT_SPEC.as_spec());
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;
    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    // Objects do not grow when copied, so the copying plans need reserve no more than their size.
    const VM_WORST_CASE_COPY_EXPANSION: f64 = 1.0;

    #[inline(always)]
    fn copy(
        from: ObjectReference,
        semantics: CopySemantics,
        context: &mut GCWorkerCopyContext<Runtime>,
    ) -> ObjectReference {
        let bytes = header(from).object_bytes();
        let (source, target) = (from.to_raw_address(), context.alloc_copy(from, bytes, ALIGNMENT, 0, semantics));
        // SAFETY: `target` is `bytes` of fresh memory, and this worker has won the right to copy `from`.
        let copy = unsafe {
            let copy_bytes = |count| std::ptr::copy_nonoverlapping::<u8>(source.to_ptr(), target.to_mut_ptr(), count);
            // Small objects are copied without a call.
            match bytes {
                16 => copy_bytes(16),
                24 => copy_bytes(24),
                32 => copy_bytes(32),
                _ => copy_bytes(bytes),
            }
            ObjectReference::from_raw_address_unchecked(target)
        };
        context.post_copy(copy, bytes, semantics);
        copy
    }

    fn copy_to(_: ObjectReference, _: ObjectReference, _: Address) -> Address {
        unreachable!("only the sliding plans call this")
    }

    fn get_reference_when_copied_to(_: ObjectReference, _: Address) -> ObjectReference {
        unreachable!("only the sliding plans call this")
    }

    #[inline(always)]
    fn get_current_size(object: ObjectReference) -> usize {
        header(object).object_bytes()
    }

    fn get_size_when_copied(object: ObjectReference) -> usize {
        header(object).object_bytes()
    }

    fn get_align_when_copied(_: ObjectReference) -> usize {
        ALIGNMENT
    }

    fn get_align_offset_when_copied(_: ObjectReference) -> usize {
        0
    }

    fn get_type_descriptor(_: ObjectReference) -> &'static [i8] {
        &[]
    }

    #[inline(always)]
    fn ref_to_object_start(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    #[inline(always)]
    fn ref_to_header(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn dump_object(object: ObjectReference) {
        eprintln!("{object}: header {:#x}", header(object).0);
    }
}

impl Scanning<Runtime> for Runtime {
    #[inline(always)]
    fn scan_object<V: SlotVisitor<Slot>>(_: VMWorkerThread, object: ObjectReference, visitor: &mut V) {
        for index in 0..header(object).references() {
            // SAFETY: the index is in range, and MMTk scans an object only where it will stay.
            let slot = unsafe { Slot::field(object, index) };
            // MMTk queues every slot that it is shown, so empty ones are cheaper left out.
            if slot.get().is_some() {
                visitor.visit_slot(slot);
            }
        }
    }

    fn scan_roots_in_mutator_thread(
        _: VMWorkerThread,
        _: &'static mut Mutator<Runtime>,
        mut factory: impl RootsWorkFactory<Slot>,
    ) {
        let roots = world().roots.clone();
        factory.create_process_roots_work(roots);
    }

    fn scan_vm_specific_roots(_: VMWorkerThread, _: impl RootsWorkFactory<Slot>) {}

    fn notify_initial_thread_scan_complete(_: bool, _: VMWorkerThread) {}

    fn supports_return_barrier() -> bool {
        false
    }

    fn prepare_for_roots_re_scanning() {}
}

impl Collection<Runtime> for Runtime {
    fn stop_all_mutators<F: FnMut(&'static mut Mutator<Runtime>)>(_: VMWorkerThread, visit: F) {
        drop(STOPPED_OR_RESUMED.wait_while(world(), |world| !world.stopped));
        Runtime::mutators().for_each(visit);
    }

    fn resume_mutators(_: VMWorkerThread) {
        let mut world = world();
        world.stopped = false;
        world.pauses += 1;
        STOPPED_OR_RESUMED.notify_all();
    }

    fn block_for_gc(_: VMMutatorThread) {
        let mut world = world();
        world.stopped = true;
        STOPPED_OR_RESUMED.notify_all();
        drop(STOPPED_OR_RESUMED.wait_while(world, |world| world.stopped));
    }

    fn spawn_gc_thread(_: VMThread, GCThreadContext::Worker(worker): GCThreadContext<Runtime>) {
        std::thread::spawn(move || memory_manager::start_worker(worker.mmtk, worker_thread(), worker));
    }
}

impl ActivePlan<Runtime> for Runtime {
    fn is_mutator(thread: VMThread) -> bool {
        thread == mutator_thread().0
    }

    fn mutator(_: VMMutatorThread) -> &'static mut Mutator<Runtime> {
        // SAFETY: the mutator is never freed, and MMTk asks for it only while its thread is stopped.
        unsafe { world().mutator.as_mut_ref() }
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut Mutator<Runtime>> + 'a> {
        Box::new(std::iter::once(Runtime::mutator(mutator_thread())))
    }

    fn number_of_mutators() -> usize {
        1
    }
}

impl ReferenceGlue<Runtime> for Runtime {
    type FinalizableType = ObjectReference;

    fn clear_referent(_: ObjectReference) {
        unreachable!("there are no weak references")
    }

    fn get_referent(_: ObjectReference) -> Option<ObjectReference> {
        unreachable!("there are no weak references")
    }

    fn set_referent(_: ObjectReference, _: ObjectReference) {
        unreachable!("there are no weak references")
    }

    fn enqueue_references(_: &[ObjectReference], _: VMWorkerThread) {}
}
