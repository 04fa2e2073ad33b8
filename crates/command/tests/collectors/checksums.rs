//! Each workload computes under every collector what it does under G1.

use serde_json::Value;

use crate::support::Scratch;

fn agrees_with_g1(case: &str) {
    let run = |flags: &str| -> Value {
        serde_json::from_str(&Scratch::new().succeeds(&format!("run {case} -Xmx16m --json {flags}"))).unwrap()
    };
    let expected = &run("")["checksum"];
    for collector in ["-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseConcMarkSweepGC", "-Xincgc"] {
        let results = run(&format!("{collector} -XX:ParallelGCThreads=2 -XX:+VerifyAfterGC -XX:+PoisonFreedRegions"));
        assert_eq!(&results["checksum"], expected, "{collector}");
        assert!(results["young_pauses"].as_u64().unwrap() > 2, "{collector}: {results}");
    }
}

macro_rules! cases {
    ($($workload:ident: $sizes:literal,)*) => {$(
        #[test]
        fn $workload() {
            agrees_with_g1(concat!(stringify!($workload), " ", $sizes));
        }
    )*};
}

cases! {
    trees: "--size 15 --ops 1500000",
    ring: "--size 5000 --ops 60000",
    queue: "--size 150000 --ops 2000000",
    splay: "--size 4000 --ops 60000",
    cache: "--size 15000 --ops 400000",
    graph: "--size 60000 --ops 3000000",
    blobs: "--size 3 --ops 300",
    phases: "--size 200 --ops 6",
    server: "--size 3000 --ops 100000",
}
