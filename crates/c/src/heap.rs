//! Heaps. A `g1gc_heap *` is a count of an `Arc`, and each attached thread holds another.

use std::ffi::{c_char, c_uint};
use std::sync::Arc;
use std::time::Duration;

use g1gc::Heap;
use g1gc::config::MarkingPhase;

use crate::arguments::{Out, choose, deliver, required, slice, text};
use crate::layout;
use crate::status::{Status, guard};

/// `g1gc_statistics`.
#[repr(C)]
pub struct Statistics {
    used_bytes: u64,
    capacity_bytes: u64,
    pauses: u64,
    young_pauses: u64,
    mixed_pauses: u64,
    full_pauses: u64,
    marking_cycles: u64,
    missed_targets: u64,
    pause_total_ns: u64,
    pause_median_ns: u64,
    pause_p99_ns: u64,
    pause_max_ns: u64,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_slow_heap_create(
    layout: *const usize,
    layout_count: usize,
    flags: *const *const c_char,
    count: usize,
    heap: Out<'_, *const Heap>,
) -> Status {
    guard(|| {
        // SAFETY: the header passes its own array, and the caller one of C strings.
        let flags = unsafe {
            layout::check(slice(layout, layout_count, "layout")?)?;
            let flags = slice(flags, count, "flags")?.iter().enumerate();
            flags.map(|(index, &flag)| text(flag, &format!("flags[{index}]"))).collect::<Result<Vec<_>, _>>()?
        };
        deliver(heap, || Ok(Arc::into_raw(Arc::new(Heap::with_flags(flags)?))))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn g1gc_heap_destroy(heap: *const Heap) -> Status {
    guard(|| {
        // SAFETY: it is from `Arc::into_raw`, and is given back below if it is still needed.
        match (!heap.is_null()).then(|| Arc::try_unwrap(unsafe { Arc::from_raw(heap) })) {
            Some(Err(shared)) => {
                std::mem::forget(shared);
                Err(Status::InvalidState.because("a thread is still attached to the heap"))
            }
            _ => Ok(()),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_heap_set_pause_target(heap: Option<&Heap>, nanoseconds: u64) -> Status {
    guard(|| Ok(required(heap, "heap")?.set_pause_target(Duration::from_nanos(nanoseconds))?))
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_heap_statistics(heap: Option<&Heap>, statistics: Out<'_, Statistics>) -> Status {
    guard(|| {
        let all = required(heap, "heap")?.statistics();
        let (sizes, nanoseconds) = (all.occupancy, |time: Duration| time.as_nanos() as u64);
        deliver(statistics, || {
            Ok(Statistics {
                used_bytes: (sizes.eden + sizes.survivor + sizes.old + sizes.humongous).0 as u64,
                capacity_bytes: sizes.capacity.0 as u64,
                pauses: all.pauses,
                young_pauses: all.young_pauses,
                mixed_pauses: all.mixed_pauses,
                full_pauses: all.full_pauses,
                marking_cycles: all.marking_cycles,
                missed_targets: all.missed_targets,
                pause_total_ns: nanoseconds(all.pause_total),
                pause_median_ns: nanoseconds(all.pause_median),
                pause_p99_ns: nanoseconds(all.pause_p99),
                pause_max_ns: nanoseconds(all.pause_max),
            })
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn g1gc_heap_hold_marking(heap: Option<&Heap>, hold: c_uint) -> Status {
    const HOLDS: [Option<MarkingPhase>; 6] = [
        None,
        Some(MarkingPhase::AfterStart),
        Some(MarkingPhase::BeforeRemark),
        Some(MarkingPhase::BeforeClearingReferences),
        Some(MarkingPhase::BeforeRebuild),
        Some(MarkingPhase::BeforeBitmapClear),
    ];
    guard(|| {
        required(heap, "heap")?.hold_marking(choose(&HOLDS, hold, "g1gc_hold")?);
        Ok(())
    })
}
