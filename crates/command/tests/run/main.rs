//! `g1gc run`, run as a user runs it.

mod arguments;
mod checksums;
mod logs;
#[path = "../report/support.rs"]
#[allow(dead_code, reason = "other tests use the rest")]
mod support;

use serde_json::Value;
use support::Scratch;

/// A short run that has young pauses, cycles and mixed pauses.
const BUSY: &str = "run cache --size 20000 --ops 300000 -Xmx16m -XX:ParallelGCThreads=2";

/// The JSON object on the last line of `output`.
fn results(output: &str) -> Value {
    serde_json::from_str(output.lines().last().unwrap()).unwrap()
}
