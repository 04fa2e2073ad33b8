//! `g1gc report`, run as a user runs it.

mod browser;
mod event_logs;
mod hotspot;
mod refusals;
#[cfg(target_os = "linux")]
mod streaming;
mod support;
mod untidy;

use std::path::Path;

use serde_json::Value;
use support::Scratch;

/// A log that a real JDK wrote. `logs/record` says how.
fn recorded(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/report/logs").join(name)).unwrap()
}

/// The runs in the data that `page` draws.
fn traces_in(page: &str) -> Vec<Value> {
    let data = page.split_once(r#"type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str::<Value>(data).unwrap()["traces"].as_array().unwrap().clone()
}

fn traces_with(options: &str, log: impl AsRef<[u8]>) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write("gc.log", log);
    scratch.succeeds(&format!("report gc.log {options}"));
    traces_in(&scratch.read("report.html"))
}

/// The only run in `log`.
#[track_caller]
fn trace(log: impl AsRef<[u8]>) -> Value {
    let mut traces = traces_with("", log);
    assert_eq!(traces.len(), 1);
    traces.remove(0)
}

fn samples(trace: &Value) -> impl Iterator<Item = &Value> {
    trace["samples"].as_array().unwrap().iter().map(|pair| &pair[1])
}

/// The pause lengths in a unified log, found the way one would with grep.
fn lengths_ms(log: &str) -> Vec<f64> {
    let pauses = log.lines().filter(|line| line.contains("Pause "));
    pauses.filter_map(|line| line.strip_suffix("ms")?.rsplit(' ').next()?.parse().ok()).collect()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= tolerance, "{found} against {expected}");
}
