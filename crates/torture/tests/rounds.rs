//! A short torture run, which must also show that it reached what it is there to test.

use std::io::Write;
use std::time::Duration;

use g1gc_torture::{Coverage, Round};

/// Which events a seed brings depends on timing, so a test takes more seeds until it has seen them all.
const MOST_SEEDS: u64 = 40;
const PATIENCE: Duration = Duration::from_secs(120);

fn run_until_seen(first_seed: u64, flags: &str, wanted: &[&str]) {
    let (flags, mut coverage) = (Vec::from_iter(flags.split_whitespace().map(str::to_owned)), Coverage::default());
    let missing = |coverage: &Coverage| Vec::from_iter(wanted.iter().filter(|what| coverage.count(what) == 0));
    for seed in first_seed..first_seed + MOST_SEEDS {
        let round = Round::new(seed, &flags).unwrap();
        // Past the harness's capture, which an abort would lose.
        _ = writeln!(std::io::stderr(), "{round}");
        let replay = format!("g1gc stress --seed {seed} --repeat {}", flags.join(" "));
        coverage.merge(&round.run(PATIENCE).unwrap_or_else(|fault| panic!("{fault}\nreplay it with: {replay}")));
        if missing(&coverage).is_empty() {
            return;
        }
    }
    panic!("these never happened: {:?}", missing(&coverage));
}

#[test]
fn every_feature_survives_on_one_to_eight_threads() {
    let wanted = [
        "round: threads 1",
        "round: threads 8",
        "cycle completed",
        "evacuation on several workers",
        "humongous object freed: Young",
        "humongous object freed: Cleanup",
        "overlapping copy",
        "weak reference cleared",
        "weak reference queued",
        "soft reference cleared",
        "ephemeron cleared",
        "weak table entry emptied",
        "object resurrected",
        "retry that needed another try",
        "heap exhausted",
    ];
    run_until_seen(1, "-Xmx4m -XX:+UseG1GC", &wanted);
}

#[test]
fn the_programs_own_code_unwinds_and_switches_fibers_wherever_it_runs() {
    let sites = "Attach Blocking Retry Element Twin Destructor RuntimeBits Equivalence Listener Policy".split(' ');
    let places = Vec::from_iter(sites.map(|site| format!(": {site}")).chain([" in a full heap".to_owned()]));
    let wanted = ["unwound", "switched fibers"].map(|lever| places.iter().map(move |place| format!("{lever}{place}")));
    let wanted = Vec::from_iter(wanted.into_iter().flatten());
    run_until_seen(50, "-Xmx4m -XX:+UseG1GC", &Vec::from_iter(wanted.iter().map(String::as_str)));
}

#[test]
fn the_program_runs_on_while_marking_is_held_at_each_phase() {
    let wanted = [
        "marking held: AfterStart",
        "marking held: BeforeRemark",
        "marking held: BeforeClearingReferences",
        "marking held: BeforeRebuild",
        "marking held: BeforeBitmapClear",
        "cycle aborted: ClearBitmap",
    ];
    run_until_seen(100, "-Xmx4m -XX:+UseG1GC", &wanted);
}

#[test]
fn failed_evacuations_lose_nothing_in_any_kind_of_pause() {
    let wanted = ["Young", "Mixed", "ConcurrentStart", "Cleanup"].map(|kind| format!("pause: {kind}, InjectedFailure"));
    let wanted = wanted.each_ref().map(String::as_str);
    run_until_seen(200, "-Xmx4m -XX:+UseG1GC -XX:EvacuationFailurePercent=40 -XX:+VerifyAfterGC", &wanted);
}

#[test]
fn deadlines_and_promotion_in_place_lose_nothing() {
    let wanted = ["pause: Young, AbandonedAtDeadline", "pause: Young, PromotedInPlace"];
    run_until_seen(300, "-Xmx8m -XX:+UseG1GC -XX:MaxGCPauseMillis=0.02 -XX:+G1PauseDeadline", &wanted);
}

#[test]
fn the_other_collectors_pass_the_same_checks() {
    run_until_seen(400, "-Xmx4m -XX:+UseSerialGC", &["round: Serial", "pause: Young, Completed"]);
    run_until_seen(500, "-Xmx4m -XX:+UseParallelGC", &["round: Parallel", "pause: Young, Completed"]);
    run_until_seen(600, "-Xmx4m -XX:+UseConcMarkSweepGC", &["round: Cms", "cycle completed"]);
}
