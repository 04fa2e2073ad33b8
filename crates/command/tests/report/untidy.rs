//! Logs as they are really saved.

use crate::support::event_log;
use crate::{lengths_ms, recorded, samples, trace, traces_with};

#[test]
fn line_endings_and_encodings_change_nothing() {
    for log in [recorded("jdk25-g1.log"), event_log([1, 2, 3])] {
        let clean = trace(&log);
        let utf16: Vec<_> = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(trace(log.replace('\n', "\r\n")), clean);
        assert_eq!(trace(log.replace('\n', "\r")), clean);
        assert_eq!(trace(log.replace('\n', " \n\n")), clean);
        assert_eq!(trace(format!("\u{feff}{}", log.trim_end())), clean);
        assert_eq!(trace(utf16), clean);
    }
}

#[test]
fn decimal_commas_read_like_points() {
    let log = recorded("jdk17-g1.log");
    assert_eq!(trace(log.replace('.', ",").replace("System,gc", "System.gc")), trace(&log));
}

#[test]
fn a_line_cut_off_anywhere_is_left_out() {
    let whole = "[0.100s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 9M->3M(64M) 1.500ms\n";
    let cut = "[0.200s][info][gc] GC(1) Pause Full (System.gc()) 9M->3M(64M) 12.345ms";
    let next = "[0.300s][info][gc] GC(2) Pause Young (Mixed) (G1 Evacuation Pause) 9M->3M(64M) 2.500ms\n";
    let (alone, pair) = (trace(whole), trace(format!("{whole}{next}")));
    for length in (1..cut.len()).rev().step_by(3) {
        assert_eq!(trace(format!("{whole}{}", &cut[..length])), alone);
        assert_eq!(trace(format!("{whole}{}{next}", &cut[..length])), pair, "{}", &cut[..length]);
    }
}

#[test]
fn an_event_that_is_cut_off_is_left_out_and_noted() {
    let log = event_log([1, 2, 3]);
    let trace = trace(&log[..log.len() - 100]);
    assert_eq!(trace["total_ms"], 3.0);
    assert!(trace["notes"][0].as_str().unwrap().ends_with("not events: 1."));
}

#[test]
fn the_program_s_own_output_is_passed_over() {
    let shared = recorded("jdk17-stdout.log");
    assert!(shared.contains("12.5ms ["));
    assert_eq!(trace(&shared)["pauses"], lengths_ms(&shared).len());

    let noise: &[u8] =
        b"\xff\xfe\0 binary\n{\"event\":1}\nUsing G1 today\nran with -XX:MaxGCPauseMillis=1\n[9s] {busy} ";
    for log in [recorded("jdk25-g1.log"), event_log([1, 2, 3])] {
        let lines = log.split_inclusive('\n').flat_map(|line| [b"> ", noise, line.as_bytes()]);
        let (mixed, clean) = (trace(lines.collect::<Vec<_>>().concat()), trace(&log));
        assert!(samples(&mixed).eq(samples(&clean)));
    }
}

#[test]
fn runs_appended_to_one_file_stay_apart() {
    let log = recorded("jdk17-g1.log");
    let headless = &log[log.find("GC(0)").unwrap()..];
    for (log, pauses) in [(&*log, lengths_ms(&log).len()), (&event_log([1, 2]), 2)] {
        let traces = traces_with("", log.repeat(2));
        assert_eq!(traces.iter().map(|trace| &trace["pauses"]).collect::<Vec<_>>(), [pauses, pauses]);
    }
    let later = "[60.000s][info][gc] GC(900) Pause Remark 9M->9M(64M) 1.000ms\n";
    assert_eq!(traces_with("", format!("{later}{headless}")).len(), 2, "the clock ran backwards");
}
