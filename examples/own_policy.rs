//! Swaps in a policy of your own, and compares it with the default: `cargo run --release --example own_policy`.

use std::time::Duration;

use g1gc::policy::{Candidate, CollectionSetChooser, PausePredictor, Work};
use g1gc::{Bytes, Heap, HeapBuilder, Ref};

/// Evacuates old regions in address order, instead of those with the most garbage first.
struct LowestFirst;

impl CollectionSetChooser for LowestFirst {
    fn choose(
        &mut self,
        regions: &[Candidate],
        young: &Work,
        budget: Duration,
        costs: &dyn PausePredictor,
    ) -> Vec<usize> {
        let mut order: Vec<usize> = (0..regions.len()).collect();
        order.sort_by_key(|&at| regions[at].region);
        let mut work = *young;
        let fits = |&at: &usize| {
            work = work + regions[at].work();
            costs.predict(&work) <= budget
        };
        order.into_iter().take_while(fits).collect()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    measure("garbage first", Heap::builder())?;
    measure("lowest first", Heap::builder().collection_set_chooser(LowestFirst))
}

/// Replaces the entries of a table at random, which leaves old regions partly dead.
fn measure(name: &str, builder: HeapBuilder) -> Result<(), Box<dyn std::error::Error>> {
    const ENTRIES: usize = 200_000;
    let heap = builder.max_heap(Bytes::mib(64)).pause_target(Duration::from_millis(5)).build()?;
    heap.attach(|m| {
        let (table, mut random) = (m.new_array::<Ref<[u64; 15]>>(ENTRIES)?, fastrand::Rng::with_seed(1));
        (0..2_000_000).try_for_each(|value| {
            m.poll()?;
            m.alloc([value; 15]).map(|entry| table.get(m)[random.usize(..ENTRIES)].set(m, Some(entry)))
        })
    })?;
    let totals = heap.statistics();
    let (mixed, copied, paused) = (totals.mixed_pauses, totals.copied, totals.pause_total);
    println!("{name}: {mixed} mixed pauses, {copied} copied, {paused:.1?} in pauses");
    Ok(())
}
