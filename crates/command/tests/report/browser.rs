//! The page, drawn by a real browser.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Scratch, event_log};
use crate::{lengths_ms, recorded};

/// What `probe.js` sees of each card of `report.html`, in a browser that can reach no host.
fn cards(scratch: &Scratch) -> Vec<Value> {
    let probe = format!("<script>{}</script><header>", include_str!("probe.js"));
    scratch.write("probed.html", scratch.read("report.html").replacen("<header>", &probe, 1));
    let output = Command::new("chromium")
        // Chromium's sandbox does not start as root, which is how containers run tests.
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900"])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--virtual-time-budget=60000", "--dump-dom"])
        .arg(format!("--user-data-dir={}", scratch.path("profile").display()))
        .arg(scratch.path("probed.html"))
        .output()
        .expect("this test needs `chromium` on PATH");
    let document = String::from_utf8(output.stdout).unwrap();
    let description = document.split_once(">SCREEN ").and_then(|(_, rest)| rest.rsplit_once(" END"));
    let description = description.unwrap_or_else(|| panic!("not drawn: {}", String::from_utf8_lossy(&output.stderr)));
    let mut screen: Value = serde_json::from_str(description.0).unwrap();
    let cards = screen.as_object_mut().unwrap().remove("cards").unwrap();
    assert_eq!(screen, json!({"state": "drawn", "problems": [], "injected": 0, "overflows": false}));
    cards.as_array().unwrap().clone()
}

fn card<'a>(cards: &'a [Value], title: &str) -> &'a Value {
    cards.iter().find(|card| card["title"] == title).unwrap_or_else(|| panic!("no card is called {title}"))
}

#[test]
fn every_chart_is_drawn_with_both_sides_on_one() {
    let scratch = Scratch::new();
    let (hotspot, clockless) = (recorded("jdk25-g1.log"), recorded("decorators/none.log"));
    scratch.write("ours.jsonl", event_log(1..=12));
    scratch.write("hotspot.log", &hotspot);
    scratch.write("clockless.log", &clockless);
    scratch.succeeds("report ours.jsonl hotspot.log clockless.log");
    let cards = cards(&scratch);

    let ours = ["ours.jsonl", "G1", "1.21", "12", "0", "6.44%", "6", "12", "12", "5", "7"];
    assert_eq!(card(&cards, "Summary")["rows"][0], json!(ours));
    let timeline = card(&cards, "Pauses over time");
    assert_eq!(timeline["legend"], json!(["ours.jsonl", "hotspot.log"]));
    assert_eq!(timeline["points"], 12 + lengths_ms(&hotspot).len());
    assert_eq!(timeline["shapes"], 1, "the one known target");
    assert_eq!(card(&cards, "Pauses in order")["points"], lengths_ms(&clockless).len());
    assert_eq!(card(&cards, "Percentiles")["shapes"], 3);
    assert_eq!(card(&cards, "Minimum mutator utilisation")["shapes"], 2);
    assert_eq!(card(&cards, "Occupancy")["legend"], json!(["Old", "Humongous", "Survivor", "Eden", "Capacity"]));
    assert_eq!(card(&cards, "Phases")["legend"], json!(["Prepare", "Root scanning", "Object copy", "Other"]));
    assert_eq!(card(&cards, "Predicted against actual")["points"], 12);
    assert_eq!(card(&cards, "Regions")["shapes"], 1);
}

#[test]
fn a_sweep_shows_throughput_against_pause() {
    let scratch = Scratch::new();
    scratch.write("events", event_log([1, 2]));
    let program = r#"case $G1GC_OPTIONS in *Millis=9*) exit 3 ;; esac; cp events "${G1GC_OPTIONS##*=}""#;
    scratch.succeeds(&format!("sweep --heap 64m,1g --pause-ms 2,5,9 --runs 2 --out out -- sh -c '{program}'"));
    scratch.succeeds("report out");
    let cards = cards(&scratch);

    let chart = card(&cards, "Throughput against p99 pause");
    assert_eq!((&chart["legend"], &chart["points"]), (&json!(["heap 64m", "heap 1g"]), &json!(4)));
    assert!(chart["errorBars"].as_u64().unwrap() >= 4);
    let failed = card(&cards, "Configurations")["rows"][2].as_array().unwrap();
    assert_eq!(failed[..3], ["64m", "9", "0 of 2"]);
    assert_eq!(failed.last().unwrap(), "exit status: 3");
}

#[test]
fn markup_in_a_log_or_its_name_stays_text() {
    let scratch = Scratch::new();
    let (name, cause) = ("<b>&amp;<a href=x>.log", "(</script><!--<img src=x onerror=alert(1)>)");
    let phase = "<a href='x'>step</a>";
    scratch.write(name, format!("[1.0s] GC(0)   {phase}: 1.0ms\n[1.0s] GC(0) Pause Young {cause} 9M->3M(64M) 2.0ms\n"));
    scratch.succeeds(&format!("report '{name}'"));
    let cards = cards(&scratch);

    assert_eq!(card(&cards, "Summary")["rows"][0][0], name);
    assert_eq!(card(&cards, "Pauses over time")["legend"], json!([name]));
    assert_eq!(card(&cards, "Phases")["legend"][0], phase);
    assert_eq!(card(&cards, "Longest pauses")["rows"][0][1], cause);
}
