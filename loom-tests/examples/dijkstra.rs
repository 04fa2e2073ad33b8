//! An insertion barrier (Dijkstra): shade the reference that is stored. The final pause must scan the roots again.

use g1gc_loom::{Failure, Mutator, Ref, Scenario};

/// Makes `object.field = new`.
pub fn barrier(m: &Mutator, object: Ref, field: usize, new: Option<Ref>) {
    m.shade(new);
    m.store(object, field, new);
}

/// Checks the barrier.
pub fn main() -> Result<(), Failure> {
    let heap = Scenario::new(barrier).object("a", [Some("b")]).object("b", [Some("c")]).object("c", [None]).root("a");
    let report = heap.rescan_roots().check_all_programs(1, 3)?;
    println!("no object is lost in {} executions of {} programs", report.executions, report.programs);
    Ok(())
}
