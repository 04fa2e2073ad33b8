//! Which regions have remembered sets, and what those list.

use g1gc::{Bytes, Collection, Gc, Mutator, Ref, RegionKind, RememberedCard};

use crate::support::*;

fn card_of(m: &Mutator, holder: Gc<'_, [Ref<Node>]>, index: usize) -> RememberedCard {
    // The array is humongous, so it starts its region. A header and a length come before its slots.
    let offset = m.region_of(holder) * Bytes::kib(32).0 + (2 + index) * 8;
    RememberedCard { card: offset / 512, referring_region: offset / Bytes::kib(32).0 }
}

#[test]
fn a_set_lists_each_referring_card_once_with_its_region() {
    with_heap("-XX:+G1KeepAllRememberedSets", |_, m| {
        let (target, holder) = (rooted(m, 0), m.new_array::<Ref<Node>>(10_000).unwrap());
        m.collect(Collection::Full);
        let region = m.region_of(target.get(m));
        assert_eq!(m.remembered_set(region), Some(Vec::new()));
        [9_000, 0, 1, 100, 0].into_iter().for_each(|index| holder.get(m)[index].set(m, Some(target.get(m))));
        let expected = [0, 100, 9_000].map(|index| card_of(m, holder.get(m), index)).to_vec();
        assert_eq!(m.remembered_set(region), Some(expected));
    });
}

#[test]
fn a_region_with_very_many_referrers_is_listed_whole_and_loses_none() {
    with_heap("-XX:+G1KeepAllRememberedSets", |_, m| {
        let (target, holder) = (rooted(m, 0), m.new_array::<Ref<Node>>(400_000).unwrap());
        m.collect(Collection::Full);
        let in_every_other_card = (0..400_000).step_by(128);
        in_every_other_card.clone().for_each(|index| holder.get(m)[index].set(m, Some(target.get(m))));
        let listed = m.remembered_set(m.region_of(target.get(m))).unwrap();
        assert!(listed.len() > in_every_other_card.len());
        let mut written = in_every_other_card.map(|index| card_of(m, holder.get(m), index));
        assert!(written.all(|card| listed.binary_search(&card).is_ok()));
    });
}

#[test]
fn by_default_a_region_has_a_set_only_while_it_may_be_collected() {
    with_heap("", |heap, m| {
        let tracked =
            |m: &mut Mutator| m.regions().iter().filter(|it| it.kind == RegionKind::Old && it.is_tracked).count();
        let old = Fragmented::new(m);
        let region = m.region_of(old.table.get(m)[800].get(m).unwrap());
        assert_eq!((tracked(m), m.remembered_set(region)), (0, None));
        heap.mark_until(m, PHASES[0]);
        heap.finish_marking(m);
        assert!(tracked(m) >= 90);
        let card = card_of(m, old.table.get(m), 800);
        assert!(m.remembered_set(region).unwrap().contains(&card));
        m.collect(Collection::Concurrent);
        assert_eq!(tracked(m), 0);
    });
}

#[test]
fn keeping_all_sets_tracks_every_old_region_through_every_kind_of_pause() {
    with_heap("-XX:+G1KeepAllRememberedSets", |heap, m| {
        let old = Fragmented::new(m);
        for collection in [Collection::Concurrent, Collection::Young, Collection::Full] {
            m.collect(collection);
            assert!(m.regions().iter().all(|region| region.kind != RegionKind::Old || region.is_tracked));
            let card = card_of(m, old.table.get(m), 800);
            let region = m.region_of(old.table.get(m)[800].get(m).unwrap());
            assert!(m.remembered_set(region).unwrap().contains(&card), "{collection:?}");
        }
        assert!(heap.statistics().mixed_pauses > 0);
    });
}

#[test]
fn young_free_and_absent_regions_have_no_set() {
    with_heap("-XX:+G1KeepAllRememberedSets", |_, m| {
        let young = rooted(m, 0);
        for region in [m.region_of(young.get(m)), 300, 512, usize::MAX] {
            assert_eq!(m.remembered_set(region), None);
        }
    });
}
