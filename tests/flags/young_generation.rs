//! What the flags for pauses and the young generation do to a real heap.

use g1gc::{Bytes, Collection, RegionKind};

use crate::support::*;

/// Eden at the first pause of a program that makes only garbage.
fn first_eden(flags: &str) -> Bytes {
    with_built(steady(&format!("-Xmx32m {flags}")), |heap, m| {
        while heap.statistics().pauses == 0 {
            churn(m, Bytes::kib(32));
        }
        heap.pauses()[0].before.eden
    })
}

#[track_caller]
fn assert_near(found: Bytes, expected: Bytes) {
    assert!((expected - Bytes::kib(32)..expected + Bytes::kib(256)).contains(&found), "{found} is not {expected}");
}

#[test]
fn xmn_is_eden_and_the_survivors_whatever_the_target() {
    assert_near(first_eden("-Xmn900k"), Bytes::kib(800));
    assert_near(first_eden("-Xmn18m -XX:MaxGCPauseMillis=0.1"), Bytes::mib(16));
}

#[test]
fn a_shorter_pause_target_gives_a_smaller_eden() {
    let edens = ["0.2", "1", "200"].map(|target| first_eden(&format!("-XX:MaxGCPauseMillis={target}")));
    assert!(edens[0] * 2 < edens[1] && edens[1] * 2 < edens[2], "{edens:?}");
}

#[test]
fn new_size_percent_overrules_the_target() {
    assert_near(first_eden("-XX:MaxGCPauseMillis=0.1 -XX:G1NewSizePercent=25"), Bytes::mib(8));
}

#[test]
fn max_new_size_percent_caps_eden() {
    assert_near(first_eden("-XX:G1MaxNewSizePercent=5"), Bytes::mib(32) / 20);
}

#[test]
fn a_pause_interval_puts_pauses_off_while_memory_allows() {
    let pauses = |flag: &str, garbage| {
        with_built(steady(&format!("-Xmn1m {flag}")), |heap, m| {
            churn(m, garbage);
            heap.pauses().len()
        })
    };
    assert!(pauses("", Bytes::mib(12)) >= 12);
    // Any pause uses up this target.
    let once_a_day = "-XX:MaxGCPauseMillis=0.001 -XX:-G1PauseDeadline -XX:GCPauseIntervalMillis=86400000";
    assert_eq!(pauses(once_a_day, Bytes::mib(12)), 1);
    assert_eq!(pauses(once_a_day, Bytes::mib(40)), 3);
}

#[test]
fn max_tenuring_threshold_is_how_many_pauses_an_object_stays_young_for() {
    for threshold in [0, 1, 6, 15] {
        with_heap(&format!("-XX:MaxTenuringThreshold={threshold}"), |_, m| {
            let object = rooted(m, 0);
            let stays_young = |_: &u8| (m.collect(Collection::Young), kind_of(m, &object) == RegionKind::Survivor).1;
            assert_eq!((0..20).take_while(stays_young).count(), threshold);
        });
    }
}

#[test]
fn survivor_ratio_sets_how_much_survives_before_the_rest_is_promoted() {
    for (ratio, survivors) in [(2, Bytes::mib(2)), (11, Bytes::kib(512))] {
        with_heap(&format!("-Xmn6m -XX:SurvivorRatio={ratio}"), |heap, m| {
            let _kept = list(m, Bytes::mib(3));
            m.collect(Collection::Young);
            assert_near(heap.last_collection().after.survivor, survivors);
            assert_near(heap.last_collection().promoted, Bytes::mib(3) - survivors);
        });
    }
}
