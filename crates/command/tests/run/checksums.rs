//! Every workload computes what its Java definition does.

use crate::{Scratch, results};

/// One for each of a workload's three cases.
const FLAGS: [&str; 3] = [
    "-Xmn2m",
    "-XX:MaxGCPauseMillis=2 -Xmn2m -XX:InitiatingHeapOccupancyPercent=5 -XX:-G1UseAdaptiveIHOP",
    "-Xmn3m -XX:ParallelGCThreads=4 -XX:EvacuationFailurePercent=30 -XX:+G1KeepAllRememberedSets",
];

fn check(workload: &str) {
    let cases = include_str!("checksums.txt").lines().map(|line| line.split(' ').collect::<Vec<_>>());
    let cases: Vec<_> = cases.filter(|fields| fields[0] == workload).collect();
    assert_eq!(cases.len(), FLAGS.len());
    for (fields, flags) in cases.iter().zip(FLAGS) {
        let [_, size, ops, seed, threads, checksum] = fields[..] else { panic!("{fields:?}") };
        let heap = if workload == "blobs" { "-Xmx64m" } else { "-Xmx16m" };
        let line = format!(
            "run {workload} --size {size} --ops {ops} --seed {seed} --threads {threads} --json {heap} {flags} \
             -XX:+VerifyBeforeGC -XX:+VerifyAfterGC -XX:+PoisonFreedRegions"
        );
        let results = results(&Scratch::new().succeeds(&line));
        assert_eq!((&results["workload"], &results["checksum"]), (&workload.into(), &checksum.into()), "{line}");
        assert!(results["young_pauses"].as_u64() > Some(0), "{line} never collected");
    }
}

macro_rules! workloads {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

workloads!(trees ring queue splay cache graph blobs phases server);
