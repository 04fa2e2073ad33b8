//! Sweeping into free lists, promoting from them, and fragmentation.

use g1gc::config::MarkingPhase;
use g1gc::telemetry::{Cause, Outcome, PauseKind};
use g1gc::{Bytes, Collection, Mutator, RegionKind};

use crate::CMS;
use crate::support::{NODE, Observed, Table, churn, count_intact, list, node, size_of_list, table, with_heap};

const LENGTH: usize = 16_384;

fn with_cms(test: impl FnOnce(&Observed, &mut Mutator)) {
    with_heap(&format!("{CMS} -XX:MaxTenuringThreshold=0 -XX:ParallelGCThreads=1"), test);
}

/// Old nodes in the order of their indexes.
fn old_table(m: &mut Mutator, length: usize) -> Table {
    let table: Table = m.new_array(length).unwrap();
    for index in 0..length {
        if index % LENGTH == 0 {
            m.collect(Collection::Full);
        }
        m.poll().unwrap();
        table.get(m)[index].set(m, Some(node(m, index as u64, None)));
    }
    m.collect(Collection::Full);
    table
}

/// Drops all nodes but each `nth`.
fn thin(m: &Mutator, table: &Table, nth: usize) {
    (0..table.get(m).len()).filter(|index| index % nth != 0).for_each(|index| table.get(m)[index].set(m, None));
}

fn old_regions(m: &mut Mutator) -> usize {
    m.regions().iter().filter(|region| region.kind == RegionKind::Old).count()
}

/// What a young pause says of the free lists.
fn reported(heap: &Observed, m: &mut Mutator, input: &str) -> f64 {
    m.collect(Collection::Young);
    let decisions = heap.pauses_of(PauseKind::Young).pop().unwrap().decisions;
    let report = decisions.into_iter().find(|decision| decision.name == "fragmentation_share").unwrap();
    report.inputs.into_iter().chain([(report.name, report.value)]).find(|(name, _)| name == input).unwrap().1
}

#[test]
fn promotion_fills_the_holes_that_a_sweep_leaves_and_nothing_moves() {
    with_cms(|heap, m| {
        let table = old_table(m, LENGTH);
        thin(m, &table, 2);
        let address = |m: &Mutator| std::ptr::from_ref(table.get(m)[LENGTH - 2].get(m).unwrap().view()).addr();
        let before = (address(m), old_regions(m));
        m.collect(Collection::Concurrent);
        let swept = heap.statistics().occupancy.old;
        assert!(swept < NODE * (LENGTH * 6 / 10), "{swept}");
        let kept = list(m, NODE * (LENGTH * 4 / 10));
        m.collect(Collection::Young);
        assert_eq!((address(m), old_regions(m)), before);
        assert_eq!(heap.statistics().occupancy.old, swept + size_of_list(m, &kept));
        assert_eq!(count_intact(m, &table), LENGTH / 2);
    });
}

#[test]
fn dead_neighbours_and_old_holes_coalesce() {
    with_cms(|heap, m| {
        let table = old_table(m, LENGTH);
        let [holes, joined] = [2, 8].map(|nth| {
            thin(m, &table, nth);
            m.collect(Collection::Concurrent);
            reported(heap, m, "free_chunks") as usize
        });
        // The end of a region splits a hole.
        assert!((LENGTH / 2..LENGTH / 2 + 100).contains(&holes), "{holes}");
        assert!((LENGTH / 8..LENGTH / 8 + 100).contains(&joined), "{joined}");
        assert!(reported(heap, m, "fragmentation_share") > 0.1);
        m.collect(Collection::Full);
        assert_eq!(reported(heap, m, "fragmentation_share"), 0.0);
    });
}

#[test]
fn holes_that_are_too_small_cause_a_promotion_failure_which_loses_nothing() {
    with_cms(|heap, m| {
        let table = old_table(m, 5 * LENGTH - LENGTH / 2);
        thin(m, &table, 2);
        m.collect(Collection::Concurrent);
        // These fit the holes, so the failure has chunks to give back.
        let small = list(m, Bytes::kib(256));
        let large: Vec<_> = (0..3_600).map(|index| m.new_slice::<u64>(&[index; 128]).unwrap()).collect();
        m.collect(Collection::Young);
        let [.., young, full] = &heap.pauses()[..] else { unreachable!() };
        assert_eq!((young.outcome, full.cause), (Outcome::ToSpaceExhausted, Cause::PromotionFailure));
        let listed = young.decisions[0].inputs[0].1 as usize;
        assert!(listed > Bytes::mib(4).0, "{listed}");
        assert_eq!(size_of_list(m, &small), Bytes::kib(256));
        assert!((0..).zip(&large).all(|(index, array)| array.get(m).view() == [index; 128]));
        assert_eq!(count_intact(m, &table), table.get(m).len() / 2);
    });
}

#[test]
fn the_dirty_card_of_a_dead_object_does_not_outlive_it() {
    with_heap(CMS, |heap, m| {
        let (nodes, young) = (old_table(m, LENGTH), m.root(None));
        heap.mark_until(m, MarkingPhase::AfterStart);
        young.set(m, Some(node(m, 0, None)));
        nodes.get(m).iter().for_each(|slot| slot.get(m).unwrap().next.set(m, young.get(m)));
        thin(m, &nodes, 2);
        heap.hold_marking(Some(MarkingPhase::BeforeRebuild));
        m.advance_marking();
        // This keeps the cards dirty, as the young node is still young afterwards.
        m.collect(Collection::Young);
        heap.finish_marking(m);
        // Arrays of addresses of eden, which a stale card would have a pause take for references.
        let address = std::ptr::from_ref(young.get(m).unwrap().view()).addr() as u64 - 8;
        let arrays: Vec<_> = (0..4_000).map(|_| m.new_slice(&[address; 14]).unwrap()).collect();
        let others = table(m, 1_000);
        m.collect(Collection::Concurrent);
        churn(m, Bytes::mib(1));
        assert!(arrays.iter().all(|array| array.get(m).view() == [address; 14]));
        assert_eq!((count_intact(m, &nodes), count_intact(m, &others)), (LENGTH / 2, 1_000));
    });
}
