//! Each program in examples/scheme/programs gives what is in its `.out` file, whatever the heap does.

use std::fs;

use crate::{Run, run_file};

fn check_all(collector: &str) {
    let files = fs::read_dir("examples/scheme/programs").unwrap().map(|entry| entry.unwrap().path());
    let programs = Vec::from_iter(files.filter(|file| file.extension().is_some_and(|extension| extension == "scm")));
    assert!(!programs.is_empty());
    for program in programs {
        let expected = Run::success(&fs::read_to_string(program.with_extension("out")).unwrap());
        for heap in [&["-Xmx16m"][..], &["-Xmx1g"], &["-Xmx16m", "-XX:CollectEveryNthPoll=1"]] {
            let flags = [heap, &[collector]].concat();
            assert_eq!(run_file(&program, &flags), expected, "{} with {flags:?}", program.display());
        }
    }
}

#[test]
fn give_their_known_output_under_g1() {
    check_all("-XX:+UseG1GC");
}

#[test]
fn give_their_known_output_under_serial() {
    check_all("-XX:+UseSerialGC");
}

#[test]
fn give_their_known_output_under_parallel() {
    check_all("-XX:+UseParallelGC");
}

#[test]
fn give_their_known_output_under_cms() {
    check_all("-XX:+UseConcMarkSweepGC");
}
