//! A user's policies are obeyed, and bad ones cost neither safety nor progress.

use std::time::Duration;

use g1gc::policy::{Candidate, CollectionSetChooser, EdenInputs, EdenPlan, EdenSizer, PausePredictor, Work};
use g1gc::telemetry::{Outcome, PauseKind};
use g1gc::{Bytes, Collection, HeapBuilder};

use crate::support::*;

type Choice = fn(&[Candidate]) -> Vec<usize>;

struct Chooser(Choice);

impl CollectionSetChooser for Chooser {
    fn choose(&mut self, candidates: &[Candidate], _: &Work, _: Duration, _: &dyn PausePredictor) -> Vec<usize> {
        self.0(candidates)
    }
}

struct Sizer(fn() -> EdenPlan);

impl EdenSizer for Sizer {
    fn plan(&mut self, _: &EdenInputs, _: &dyn PausePredictor) -> EdenPlan {
        self.0()
    }
}

struct Predictor(fn(&Work) -> Duration, fn());

impl PausePredictor for Predictor {
    fn predict(&self, work: &Work) -> Duration {
        self.0(work)
    }

    fn record(&mut self, _: &Work, _: Duration) {
        self.1();
    }
}

/// Runs young, mixed and concurrent work under a policy, and returns the warnings.
fn survives(with_policy: impl FnOnce(HeapBuilder) -> HeapBuilder) -> Vec<String> {
    with_built(with_policy(steady("-XX:+G1PromoteInPlace -XX:InitiatingHeapOccupancyPercent=45")), |heap, m| {
        let old = Fragmented::new(m);
        m.collect(Collection::Concurrent);
        let busy = table(m, 15_000);
        turn_over(m, &busy, Bytes::mib(16));
        assert_eq!((count_intact(m, &old.table), count_intact(m, &busy)), (Fragmented::LIVE, 15_000));
        m.verify().unwrap();
        heap.warnings()
    })
}

#[test]
fn a_chooser_decides_which_regions_move() {
    let lowest = |all: &[Candidate]| (0..all.len()).min_by_key(|&at| all[at].region).into_iter().collect();
    with_built(verified("").collection_set_chooser(Chooser(lowest)), |heap, m| {
        let _old = Fragmented::new(m);
        heap.mark_until(m, PHASES[0]);
        heap.finish_marking(m);
        for _ in 0..3 {
            let mut tracked =
                || -> Vec<_> { (0..).zip(m.regions()).filter(|it| it.1.is_tracked).map(|it| it.0).collect() };
            let before: Vec<usize> = tracked();
            m.collect(Collection::Young);
            assert!(!m.regions()[before[0]].is_tracked && m.regions()[before[1]].is_tracked);
        }
        assert!(heap.pauses_of(PauseKind::Mixed).iter().map(|pause| pause.old_regions).eq([1; 3]));
    });
}

#[test]
fn a_sizer_decides_when_young_pauses_come() {
    with_built(steady("").eden_sizer(Sizer(|| EdenPlan { size: Bytes::mib(1), promote: false })), |heap, m| {
        churn(m, Bytes::mib(16));
        assert!((14..=16).contains(&heap.pauses().len()), "{}", heap.pauses().len());
    });
}

#[test]
fn absurd_choices_of_regions_are_harmless() {
    let choices: [Choice; 4] = [
        |_| Vec::new(),
        |all| vec![usize::MAX, all.len()],
        |_| vec![0; 1_000],
        |all| (0..all.len() + 5).rev().chain(0..all.len()).collect(),
    ];
    for choice in choices {
        assert!(survives(|builder| builder.collection_set_chooser(Chooser(choice))).is_empty());
    }
}

#[test]
fn absurd_edens_are_harmless() {
    let plans: [fn() -> EdenPlan; 4] = [
        || EdenPlan { size: Bytes::ZERO, promote: false },
        || EdenPlan { size: Bytes::ZERO, promote: true },
        || EdenPlan { size: Bytes(usize::MAX), promote: false },
        || EdenPlan { size: Bytes(usize::MAX), promote: true },
    ];
    for plan in plans {
        assert!(survives(|builder| builder.eden_sizer(Sizer(plan))).is_empty());
    }
}

#[test]
fn lying_predictions_are_harmless() {
    let lies: [fn(&Work) -> Duration; 3] = [
        |_| Duration::ZERO,
        |_| Duration::MAX,
        |work| if work.regions % 2 == 0 { Duration::MAX } else { Duration::ZERO },
    ];
    for lie in lies {
        assert!(survives(|builder| builder.pause_predictor(Predictor(lie, || ()))).is_empty());
    }
}

#[test]
fn a_policy_that_panics_is_replaced_with_one_warning_that_names_it() {
    type Install = fn(HeapBuilder) -> HeapBuilder;
    let cases: [(&str, Install); 4] = [
        ("collection set chooser", |builder| builder.collection_set_chooser(Chooser(|_| panic!()))),
        ("eden sizer", |builder| builder.eden_sizer(Sizer(|| panic!()))),
        ("pause predictor", |builder| builder.pause_predictor(Predictor(|_| panic!(), || ()))),
        ("pause predictor", |builder| builder.pause_predictor(Predictor(|_| Duration::ZERO, || panic!()))),
    ];
    for (name, install) in cases {
        assert_eq!(survives(install), [format!("the {name} panicked, and the default has replaced it")]);
    }
}

#[test]
fn an_eden_that_would_crowd_out_old_regions_is_promoted_before_the_mixed_pause() {
    // Within the target of an hour, but most of its budget.
    let dear_eden = |work: &Work| Duration::from_secs(if work.regions >= 20 { 1800 } else { 1 });
    let builder = verified("-XX:+G1PromoteInPlace").pause_predictor(Predictor(dear_eden, || {}));
    with_built(builder.eden_sizer(Sizer(|| EdenPlan { size: Bytes::kib(1536), promote: false })), |heap, m| {
        let old = Fragmented::new(m);
        heap.mark_until(m, PHASES[0]);
        churn(m, Bytes::mib(1));
        heap.finish_marking(m);
        eventually(|| {
            churn(m, Bytes::kib(1));
            !heap.pauses_of(PauseKind::Mixed).is_empty()
        });
        let pauses = heap.pauses();
        let before_mixed = pauses.windows(2).find(|pair| pair[1].kind == PauseKind::Mixed).unwrap();
        assert_eq!(before_mixed[0].outcome, Outcome::PromotedInPlace);
        assert_eq!(count_intact(m, &old.table), Fragmented::LIVE);
    });
}
