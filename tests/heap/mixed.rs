//! Mixed pauses, and the references into the regions that they evacuate.

use std::time::Duration;

use g1gc::config::MarkingPhase;
use g1gc::policy::{EdenInputs, EdenPlan, EdenSizer, PausePredictor, Work};
use g1gc::telemetry::{Outcome, PauseKind};
use g1gc::{Bytes, Collection, Ref, SlotSlice};

use crate::support::*;

#[test]
fn mixed_pauses_free_the_garbage_in_partly_live_regions() {
    with_heap("", |heap, m| {
        let old = Fragmented::new(m);
        m.collect(Collection::Concurrent);
        assert!(heap.pauses_of(PauseKind::Mixed).iter().map(|pause| pause.old_regions).sum::<usize>() >= 90);
        assert!(heap.statistics().occupancy.old < Bytes::kib(700));
        assert_eq!((count_intact(m, &old.table), heap.statistics().full_pauses), (Fragmented::LIVE, 1));
    });
}

/// A minute for each 32 KiB of old objects, so that real pauses are as nothing beside it.
struct Slow;

impl PausePredictor for Slow {
    fn predict(&self, work: &Work) -> Duration {
        Duration::from_secs(60).mul_f64(work.old_copied.share_of(Bytes::kib(32)))
    }

    fn record(&mut self, _: &Work, _: Duration) {}
}

#[test]
fn each_takes_as_many_regions_as_are_predicted_to_fit_the_target() {
    let regions_per_pause = |minutes: u64| {
        with_built(verified("").pause_predictor(Slow), |heap, m| {
            heap.set_pause_target(Duration::from_secs(60 * minutes)).unwrap();
            let _old = Fragmented::new(m);
            m.collect(Collection::Concurrent);
            let mixed = heap.pauses_of(PauseKind::Mixed);
            assert!(mixed.iter().all(|pause| pause.predicted.unwrap() <= pause.target));
            assert!(mixed.iter().map(|pause| pause.old_regions).sum::<usize>() >= 90);
            mixed[0].old_regions
        })
    };
    let (short, long) = (regions_per_pause(2), regions_per_pause(8));
    assert!((8..=16).contains(&short) && (3 * short..=5 * short).contains(&long), "{short}, {long}");
}

#[test]
fn the_emptiest_regions_go_first() {
    with_built(verified("-XX:MaxGCPauseMillis=30000").pause_predictor(Slow), |heap, m| {
        let old = Fragmented::new(m);
        // Leaves a node or two in each of a few regions in the middle.
        let sparse = 10_240..12_288;
        sparse.clone().filter(|index| index % 128 != 0).for_each(|index| old.table.get(m)[index].set(m, None));
        heap.mark_until(m, MarkingPhase::AfterStart);
        heap.finish_marking(m);
        let probes = [4_000, 11_008, 11_520, 20_000].map(|index| m.root(old.table.get(m)[index].get(m).unwrap()));
        let before = probes.each_ref().map(|probe| address(probe.get(m)));
        m.collect(Collection::Young);
        let has_moved = |probe: usize| address(probes[probe].get(m)) != before[probe];
        assert!(has_moved(1) && has_moved(2) && !(has_moved(0) && has_moved(3)));
    });
}

#[test]
fn a_reference_stored_in_any_phase_follows_its_object_out_of_a_candidate() {
    for phase in PHASES {
        with_heap("-XX:MaxTenuringThreshold=0", |heap, m| {
            let (old, holder) = (Fragmented::new(m), m.new_array::<Ref<Node>>(3_000).unwrap());
            heap.mark_until(m, phase);
            holder.get(m)[0].set(m, Some(old.take(m, 800)));
            holder.get(m)[1..9].copy_from(m, &old.table.get(m)[1_600..1_608]);
            holder.get(m)[9].set(m, Some(node(m, 0, Some(old.take(m, 2_400)))));
            let before = address(holder.get(m)[0].get(m).unwrap());
            m.collect(Collection::Young);
            heap.finish_marking(m);
            m.collect(Collection::Young);
            let holder = holder.get(m);
            assert_ne!(address(holder[0].get(m).unwrap()), before);
            let found = [holder[0].get(m), holder[1].get(m), holder[9].get(m).unwrap().next.get(m)];
            assert_eq!(found.map(value_of), [800, 1_600, 2_400]);
        });
    }
}

struct AlwaysPromote;

impl EdenSizer for AlwaysPromote {
    fn plan(&mut self, inputs: &EdenInputs, _: &dyn PausePredictor) -> EdenPlan {
        EdenPlan { size: inputs.most, promote: true }
    }
}

#[test]
fn promoting_in_place_keeps_edges_to_candidates_and_to_humongous_objects() {
    for phase in PHASES {
        with_built(verified("-XX:+G1PromoteInPlace").eden_sizer(AlwaysPromote), |heap, m| {
            let old = Fragmented::new(m);
            heap.mark_until(m, phase);
            let (large, holder) = (m.new_slice(&[7u64; 5_000]).unwrap(), m.new_array::<Ref<[u64]>>(1).unwrap());
            holder.get(m)[0].set(m, Some(large.get(m)));
            let link = m.root(node(m, 0, Some(old.take(m, 800))));
            drop(large);
            m.collect(Collection::Young);
            assert_eq!(heap.last_collection().outcome, Outcome::PromotedInPlace);
            heap.finish_marking(m);
            for _ in 0..3 {
                m.collect(Collection::Young);
                // No pause is mixed until what was promoted has been walked.
                m.advance_marking();
            }
            assert!(heap.statistics().mixed_pauses > 0, "{phase:?}");
            assert_eq!(value_of(link.get(m).next.get(m)), 800);
            assert_eq!(*holder.get(m)[0].get(m).unwrap(), [7; 5_000]);
        });
    }
}

#[test]
fn a_dead_objects_reference_into_a_reused_region_is_never_followed() {
    for flags in ["", "-XX:+G1KeepAllRememberedSets"] {
        with_heap(flags, |heap, m| {
            let (neighbours, doomed) = (table(m, 1_024), table(m, 1_024));
            let old = Fragmented::new(m);
            // Every other neighbour dies, on the cards of those that live, and so does all that they refer to.
            for index in (1..1_024).step_by(2) {
                neighbours.get(m)[index].swap(m, None).unwrap().next.set(m, doomed.get(m)[index].get(m));
            }
            drop(doomed);
            heap.mark_until(m, MarkingPhase::BeforeRebuild);
            // Words that would be wild headers take the place of the dead.
            (0..200).for_each(|_| _ = m.alloc_slice(&[u64::MAX - 7; 100]).unwrap());
            for index in (0..1_024).step_by(2) {
                let target = if index % 4 == 0 { old.take(m, index * 8) } else { node(m, index as u64 * 8, None) };
                neighbours.get(m)[index].get(m).unwrap().next.set(m, Some(target));
            }
            m.collect(Collection::Young);
            heap.finish_marking(m);
            (0..2).for_each(|_| m.collect(Collection::Young));
            assert!(heap.statistics().mixed_pauses > 0);
            for index in (0..1_024).step_by(2) {
                assert_eq!(value_of(neighbours.get(m)[index].get(m).unwrap().next.get(m)), index as u64 * 8);
            }
        });
    }
}
