//! A retreating barrier (Steele): an object that gains a white reference is scanned again, as are the roots.

use g1gc_loom::{Failure, Mutator, Ref, Scenario};

/// Makes `object.field = new`.
pub fn barrier(m: &Mutator, object: Ref, field: usize, new: Option<Ref>) {
    m.store(object, field, new);
    if new.is_some_and(|new| m.is_white(new)) {
        m.rescan(object);
    }
}

/// Checks the barrier.
pub fn main() -> Result<(), Failure> {
    let heap = Scenario::new(barrier).object("a", [Some("b")]).object("b", [Some("c")]).object("c", [None]).root("a");
    // Each rescan is more work for the marker to interleave with, so this check needs a bound.
    let report = heap.rescan_roots().preemptions(2).check_all_programs(1, 3)?;
    println!("no object is lost in {} executions of {} programs", report.executions, report.programs);
    Ok(())
}
