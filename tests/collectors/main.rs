//! Serial, Parallel and CMS: what sets them apart, and what must be the same under every collector.

mod cms_cycle;
mod cms_free_lists;
mod features;
mod generations;
#[allow(dead_code)]
#[path = "../heap/support.rs"]
mod support;

use g1gc::Mutator;
use support::{Observed, with_heap};

const SERIAL: &str = "-XX:+UseSerialGC";
const PARALLEL: &str = "-XX:+UseParallelGC";
/// Only the test's own thread works on a cycle, and only when asked or polling. None starts by itself.
const CMS: &str = "-Xincgc -XX:CMSInitiatingOccupancyFraction=100";
const CMS_WITH_WORKERS: &str = "-XX:+UseConcMarkSweepGC";

/// Runs `test` in a verified heap of each baseline.
fn under_each(flags: &str, test: impl Fn(&Observed, &mut Mutator)) {
    for collector in [SERIAL, PARALLEL, CMS, CMS_WITH_WORKERS] {
        println!("under {collector}");
        with_heap(&format!("{collector} {flags}"), &test);
    }
}
