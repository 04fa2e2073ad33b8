//! Logs and counters use each collector's own names.

use std::process::Stdio;

use crate::support::Scratch;

const RUN: &str = "run cache --size 15000 --ops 400000 -Xmx16m";

fn logs_hold(collector: &str, unified: &[&str], classic: &[&str]) {
    let scratch = Scratch::new();
    scratch.succeeds(&format!("{RUN} {collector} -Xlog:gc*=debug:file=new -Xloggc:old -XX:+PrintGCDetails"));
    for (file, names) in [("new", unified), ("old", classic)] {
        let log = scratch.read(file);
        names.iter().for_each(|name| assert!(log.contains(name), "no {name} in\n{log}"));
        assert!(!log.contains("G1 "), "{log}");
    }
    scratch.succeeds("report new");
}

#[test]
fn serial_logs_defnew_and_tenured() {
    let unified = ["Using Serial", "Pause Young (Allocation Failure)", "Pause Full", "DefNew: ", "Tenured: "];
    logs_hold("-XX:+UseSerialGC", &unified, &["[DefNew: ", "[Full GC (Allocation Failure)", "[Tenured: "]);
}

#[test]
fn parallel_logs_psyounggen_and_paroldgen() {
    let unified = ["Using Parallel", "PSYoungGen: ", "ParOldGen: ", "Summary Phase"];
    logs_hold("-XX:+UseParallelGC", &unified, &["[PSYoungGen: ", "[ParOldGen: "]);
}

#[test]
fn cms_logs_parnew_its_phases_and_its_fragmentation() {
    let unified = [
        "Using Concurrent Mark Sweep",
        "ParNew: ",
        "Pause Initial Mark",
        "Concurrent Mark ",
        "Concurrent Preclean",
        "Concurrent Abortable Preclean",
        "Pause Remark",
        "Concurrent Sweep",
        "Concurrent Reset",
        "fragmentation_share",
    ];
    let classic = [
        "[ParNew: ",
        "CMS-initial-mark",
        "CMS-concurrent-mark",
        "CMS-concurrent-preclean",
        "CMS-concurrent-abortable-preclean",
        "CMS-remark",
        "CMS-concurrent-sweep",
        "CMS-concurrent-reset",
    ];
    logs_hold("-Xincgc -Xmn1m", &unified, &classic);
}

#[test]
fn stat_shows_concurrent_pauses_only_under_cms() {
    for (collector, has_cycles) in [("-XX:+UseSerialGC", false), ("-XX:+UseParallelGC", false), ("-Xincgc", true)] {
        let scratch = Scratch::new();
        let endless = format!("run cache --size 15000 --ops 4000000000 -Xmx16m {collector}");
        let mut run = scratch.command(&endless).stdout(Stdio::null()).spawn().unwrap();
        let view = format!("stat -gccause {}", run.id());
        let printed = loop {
            let printed = String::from_utf8(scratch.command(&view).output().unwrap().stdout).unwrap();
            if printed.contains("Allocation Failure") || run.try_wait().unwrap().is_some() {
                break printed;
            }
        };
        run.kill().and_then(|()| run.wait()).unwrap();
        let (header, row) = printed.split_once('\n').unwrap();
        let (_, pauses) =
            header.split_whitespace().zip(row.split_whitespace()).find(|&(name, _)| name == "CGC").unwrap();
        assert_eq!(pauses != "-", has_cycles, "{printed}");
    }
}
