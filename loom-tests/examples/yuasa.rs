//! A deletion barrier (Yuasa): shade the reference that is about to be overwritten.

use g1gc_loom::{Failure, Mutator, Ref, Scenario};

/// Makes `object.field = new`.
pub fn barrier(m: &Mutator, object: Ref, field: usize, new: Option<Ref>) {
    m.shade(m.load(object, field));
    m.store(object, field, new);
}

/// Checks the barrier.
pub fn main() -> Result<(), Failure> {
    let heap = Scenario::new(barrier).object("a", [Some("b")]).object("b", [Some("c")]).object("c", [None]).root("a");
    let report = heap.check_all_programs(1, 3)?;
    println!("no object is lost in {} executions of {} programs", report.executions, report.programs);
    Ok(())
}
