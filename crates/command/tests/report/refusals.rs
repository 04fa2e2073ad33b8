//! Input that cannot make a page.

use crate::recorded;
use crate::support::{Scratch, event_log};

#[test]
fn a_file_without_gc_events_is_an_error_even_beside_a_good_one() {
    let scratch = Scratch::new();
    scratch.write("good.log", recorded("jdk17-g1.log"));
    for content in ["", "hello\n", "{\"format\":1}\n", "[0.003s][info][gc] Using G1\n", &event_log([])] {
        scratch.write("bad.log", content);
        scratch.fails("report good.log bad.log", 2, "bad.log: it holds no GC events");
        assert!(!scratch.path("report.html").exists());
    }
}

#[test]
fn errors_name_their_cause() {
    let scratch = Scratch::new();
    scratch.write("gc.log", event_log([1]));
    scratch.write("newer.jsonl", event_log([1]).replace("\"version\":1", "\"version\":2"));
    scratch.write("many.jsonl", event_log([1]).repeat(65));
    scratch.write("cut.json", "{\n  \"format\": \"g1gc-sweep\",\n  \"vers");
    scratch.fails("report missing.log", 2, "cannot read missing.log");
    scratch.fails("report .", 2, "results.json");
    scratch.fails("report newer.jsonl", 2, "version 2");
    scratch.fails("report many.jsonl", 2, "at most 64 runs");
    scratch.fails("report cut.json", 2, "damaged");
    scratch.fails("report gc.log --out missing/page.html", 2, "no folder missing");
    scratch.fails("report gc.log --target-ms soon", 2, "--target-ms");
}

#[test]
fn a_page_replaces_a_page_but_never_a_log() {
    let scratch = Scratch::new();
    let log = event_log([1]);
    for name in ["a.log", "b.log", "log.html"] {
        scratch.write(name, &log);
    }
    scratch.fails("report --out a.log b.log", 2, "would overwrite");
    scratch.fails("report log.html --out ./log.html", 2, "would overwrite");
    assert_eq!([scratch.read("a.log"), scratch.read("log.html")], [&*log, &log]);
    scratch.succeeds("report a.log");
    scratch.succeeds("report b.log");
    assert!(scratch.read("report.html").contains("\"b.log\""));
}
