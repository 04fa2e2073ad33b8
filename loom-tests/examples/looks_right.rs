//! A retreating barrier that skips objects which the marker has yet to reach. It loses an object, and exits with
//! the interleaving.
//!
//! "Either I see the mark, or the marker sees my store" needs the marker to set a mark and fence before it reads
//! the fields, and it does neither.

use std::sync::atomic::Ordering::SeqCst;

use g1gc_loom::{Failure, Mutator, Ref, Scenario, fence};

/// Makes `object.field = new`.
pub fn barrier(m: &Mutator, object: Ref, field: usize, new: Option<Ref>) {
    m.store(object, field, new);
    fence(SeqCst);
    if !m.is_white(object) {
        m.rescan(object);
    }
}

/// Checks the barrier.
pub fn main() -> Result<(), Failure> {
    let heap = Scenario::new(barrier).object("a", [None, Some("b")]).object("b", [Some("c")]).object("c", []).root("a");
    let scenario = heap.rescan_roots().mutator(|m| {
        let a = m.root("a");
        let b = m.load(a, 1).unwrap();
        m.write(a, 0, m.load(b, 0));
        m.write(b, 0, None);
    });
    println!("no object is lost in {} executions", scenario.check()?.executions);
    Ok(())
}
