//! `g1gc sweep`, run as a user runs it.

mod built_in;
mod failures;
mod grid;
mod resuming;
#[path = "../report/support.rs"]
mod support;

use std::collections::HashMap;

use support::{Scratch, event_log};

type Row = HashMap<String, String>;

/// A folder with `program`, a script that stands in for a runtime.
///
/// It notes its flags in `calls`, runs `script`, and then logs pauses of 1, 2, 3 and 8 ms to `$log`.
fn with_program(script: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("events", event_log([1, 2, 3, 8]));
    let opening = r#"eval "set -- $G1GC_OPTIONS"
        for flag; do case $flag in -XX:EventLog=*) log=${flag#*=} ;; *) flags="$flags $flag" ;; esac; done
        echo $flags >>calls
        call=$(($(wc -l <calls)))"#;
    scratch.write("program", format!("{opening}\n{script}\ncp events \"$log\"\n"));
    scratch
}

/// The command line that sweeps `program` into `out`.
fn sweep(options: &str) -> String {
    format!("sweep {options} --out out -- sh program")
}

fn calls(scratch: &Scratch) -> Vec<String> {
    scratch.read("calls").lines().map(str::to_owned).collect()
}

fn rows(scratch: &Scratch, name: &str) -> Vec<Row> {
    csv::Reader::from_path(scratch.path("out").join(name)).unwrap().deserialize().map(Result::unwrap).collect()
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}
