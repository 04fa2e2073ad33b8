//! What the flags for marking and mixed pauses do to a real heap.

use std::time::Duration;

use g1gc::policy::{Candidate, CollectionSetChooser, PausePredictor, Work};
use g1gc::telemetry::PauseKind;
use g1gc::{Bytes, Collection};

use crate::support::*;

/// Whether marking starts unasked in 16 MiB, of which 6 are old, and 2 more after each of `cycles`.
fn starts_marking(cycles: usize, flags: &str) -> bool {
    with_heap(&format!("-Xmn256k {flags}"), |heap, m| {
        let _old = m.new_array::<u8>(Bytes::mib(6).0).unwrap();
        (0..cycles).for_each(|_| m.collect(Collection::Concurrent));
        let _growth = m.new_array::<u8>(Bytes::mib(2).0 * cycles).unwrap();
        m.collect(Collection::Young);
        heap.pauses_of(PauseKind::ConcurrentStart).len() > cycles
    })
}

#[test]
fn marking_starts_at_the_initiating_occupancy() {
    assert!(starts_marking(0, "-XX:InitiatingHeapOccupancyPercent=35"));
    assert!(!starts_marking(0, "-XX:InitiatingHeapOccupancyPercent=40"));
}

#[test]
fn the_initiating_occupancy_adapts_after_the_first_cycle_unless_that_is_off() {
    assert!(starts_marking(0, "-XX:InitiatingHeapOccupancyPercent=10 -XX:+G1UseAdaptiveIHOP"));
    assert!(starts_marking(1, "-XX:InitiatingHeapOccupancyPercent=10 -XX:-G1UseAdaptiveIHOP"));
    assert!(!starts_marking(1, "-XX:InitiatingHeapOccupancyPercent=10 -XX:+G1UseAdaptiveIHOP"));
}

#[test]
fn marking_starts_early_enough_to_leave_the_reserve_free() {
    assert!(starts_marking(1, "-XX:+G1UseAdaptiveIHOP -XX:G1ReservePercent=50"));
    assert!(!starts_marking(1, "-XX:+G1UseAdaptiveIHOP -XX:G1ReservePercent=0"));
}

/// Stands for a target that has room for little.
struct OneAtATime;

impl CollectionSetChooser for OneAtATime {
    fn choose(&mut self, _: &[Candidate], _: &Work, _: Duration, _: &dyn PausePredictor) -> Vec<usize> {
        vec![0]
    }
}

/// The mixed pauses of a cycle that finds about 96 regions, a fifth of the heap, to be an eighth full.
fn mixed_pauses(flags: &str) -> usize {
    with_built(steady(&format!("-Xmn1m {flags}")).collection_set_chooser(OneAtATime), |heap, m| {
        let old = Fragmented::new(m);
        m.collect(Collection::Concurrent);
        assert_eq!(count_intact(m, &old.table), Fragmented::LIVE);
        heap.pauses_of(PauseKind::Mixed).len()
    })
}

#[test]
fn garbage_within_the_allowed_waste_is_left() {
    assert!(mixed_pauses("-XX:G1HeapWastePercent=10") > 0);
    assert_eq!(mixed_pauses("-XX:G1HeapWastePercent=20"), 0);
}

#[test]
fn regions_above_the_live_threshold_are_left() {
    assert!(mixed_pauses("-XX:G1MixedGCLiveThresholdPercent=20") >= 90);
    assert_eq!(mixed_pauses("-XX:G1MixedGCLiveThresholdPercent=10"), 0);
}

#[test]
fn the_count_target_bounds_the_mixed_pauses_of_a_cycle() {
    assert_eq!([1, 4].map(|count| mixed_pauses(&format!("-XX:G1MixedGCCountTarget={count}"))), [1, 4]);
}
