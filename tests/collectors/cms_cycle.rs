//! The CMS cycle: its phases, incremental update, when it starts, and losing the race.

use g1gc::config::MarkingPhase;
use g1gc::telemetry::{Cause, ConcurrentPhase, Event, PauseKind};
use g1gc::{Always, Bytes, Collection, Mutator, Ref, Root};

use crate::support::{Node, Observed, count_intact, list, node, size_of_list, table, turn_over, value_of, with_heap};
use crate::{CMS, CMS_WITH_WORKERS};

#[test]
fn a_cycle_runs_its_phases_in_order_under_one_number() {
    with_heap(CMS, |heap, m| {
        m.collect(Collection::Concurrent);
        let step = |event| match event {
            Event::Pause(pause) => Some(format!("{} {:?}", pause.id, pause.kind)),
            Event::Concurrent(phase) => Some(format!("{} {:?}", phase.id, phase.phase)),
            _ => None,
        };
        assert_eq!(
            heap.events().into_iter().filter_map(step).collect::<Vec<_>>().join(", "),
            "0 Young, 1 InitialMark, 1 Mark, 1 Preclean, 1 AbortablePreclean, 1 Remark, 1 Sweep, 1 ClearBitmap, 1 Cycle"
        );
    });
}

/// With marking out of work, `hide` is given a black node and the only reference to a white one beside it. It returns
/// the node whose `next` that has become.
fn survives_being_hidden(hide: impl Fn(&mut Mutator, Root<Always<Node>>, Root<Always<Node>>) -> Root<Always<Node>>) {
    with_heap(&format!("{CMS} -XX:MaxTenuringThreshold=0"), |heap, m| {
        let (black, white) = (m.root(node(m, 1, None)), m.root(node(m, 2, Some(node(m, 3, None)))));
        let weak = m.root(m.weak(white.get(m)).unwrap());
        m.collect(Collection::Full);
        assert_eq!(m.region_of(black.get(m)), m.region_of(white.get(m)));
        drop(white);
        heap.mark_until(m, MarkingPhase::BeforeRemark);
        let white = m.root(weak.get(m).get(m).unwrap());
        let holder = hide(m, black, white);
        heap.finish_marking(m);
        let hidden = holder.get(m).next.get(m);
        assert_eq!((value_of(hidden), value_of(hidden.unwrap().next.get(m))), (2, 3));
        assert!(weak.get(m).get(m).is_some());
    });
}

#[test]
fn a_store_into_a_black_object_of_the_same_region_is_seen() {
    survives_being_hidden(|m, black, white| {
        black.get(m).next.set(m, Some(white.get(m)));
        black
    });
}

#[test]
fn a_young_pause_leaves_the_markers_cards_dirty() {
    survives_being_hidden(|m, black, white| {
        black.get(m).next.set(m, Some(white.get(m)));
        drop(white);
        m.collect(Collection::Young);
        black
    });
}

#[test]
fn remark_scans_the_young_generation() {
    survives_being_hidden(|m, _, white| m.root(node(m, 4, Some(white.get(m)))));
}

#[test]
fn what_is_promoted_during_marking_is_scanned() {
    survives_being_hidden(|m, _, white| {
        let holder = m.root(node(m, 4, Some(white.get(m))));
        drop(white);
        m.collect(Collection::Young);
        holder
    });
}

#[test]
fn a_region_that_a_pin_promotes_during_marking_is_scanned() {
    survives_being_hidden(|m, _, white| {
        let pin = m.pin(node(m, 4, Some(white.get(m)))).unwrap();
        drop(white);
        m.collect(Collection::Young);
        m.root(pin.get(m))
    });
}

#[test]
fn a_humongous_object_made_during_marking_keeps_what_it_refers_to() {
    with_heap(CMS, |heap, m| {
        let white = m.root(node(m, 2, None));
        let weak = m.root(m.weak(white.get(m)).unwrap());
        m.collect(Collection::Full);
        drop(white);
        heap.mark_until(m, MarkingPhase::BeforeRemark);
        let array = m.root(m.alloc_array::<Ref<Node>>(10_000, |_| weak.get(m).get(m)).unwrap());
        heap.finish_marking(m);
        assert_eq!(value_of(array.get(m)[9_999].get(m)), 2);
    });
}

/// A snapshot would keep it until the next cycle.
#[test]
fn an_object_that_is_cut_off_before_the_marker_arrives_dies_in_this_cycle() {
    with_heap(CMS, |heap, m| {
        let holder = m.root(node(m, 1, Some(node(m, 2, None))));
        let weak = m.root(m.weak(holder.get(m).next.get(m).unwrap()).unwrap());
        heap.mark_until(m, MarkingPhase::AfterStart);
        holder.get(m).next.set(m, None);
        heap.finish_marking(m);
        assert!(weak.get(m).get(m).is_none());
    });
}

fn old_share_at_first_cycle(heap: &Observed, m: &mut Mutator) -> f64 {
    let mut kept = Vec::new();
    while heap.pauses_of(PauseKind::InitialMark).is_empty() {
        kept.push(list(m, Bytes::kib(64)));
    }
    let occupancy = heap.pauses_of(PauseKind::InitialMark)[0].before;
    occupancy.old_used().share_of(Bytes::mib(15))
}

#[test]
fn the_initiating_fraction_starts_a_cycle() {
    for percent in [20, 70] {
        let flags = format!("-Xincgc -Xmn1m -XX:CMSInitiatingOccupancyFraction={percent}");
        let share = with_heap(&flags, old_share_at_first_cycle);
        assert!((-2.0..8.0).contains(&(share * 100.0 - f64::from(percent))), "{share} for {percent}%");
    }
}

#[test]
fn a_cycle_that_loses_the_race_ends_in_a_concurrent_mode_failure() {
    with_heap(CMS_WITH_WORKERS, |heap, m| {
        let table = table(m, 30_000);
        heap.mark_until(m, MarkingPhase::BeforeRemark);
        turn_over(m, &table, Bytes::mib(20));
        assert_eq!(heap.pauses_of(PauseKind::Full)[0].cause, Cause::ConcurrentModeFailure);
        let is_abort =
            |event: &Event| matches!(event, Event::Concurrent(it) if it.phase == ConcurrentPhase::Cycle && it.aborted);
        assert!(heap.events().iter().any(is_abort));
        heap.finish_marking(m);
        assert_eq!(count_intact(m, &table), 30_000);
    });
}

#[test]
fn incremental_mode_does_its_cycles_on_the_programs_own_thread() {
    with_heap("-Xincgc -Xmn1m", |heap, m| {
        let (kept, table) = (list(m, Bytes::mib(1)), table(m, 10_000));
        turn_over(m, &table, Bytes::mib(48));
        let statistics = heap.statistics();
        assert!(statistics.marking_cycles > 0 && statistics.worker_time.is_zero() && !statistics.assist_time.is_zero());
        assert_eq!(size_of_list(m, &kept), Bytes::mib(1));
    });
}
