//! Event logs, whose every figure is known.

use serde_json::json;

use crate::support::event_log;
use crate::{assert_near, recorded, samples, trace};

#[test]
fn the_summary_counts_every_pause() {
    let trace = trace(event_log((1..=100).flat_map(|length_ms| [length_ms; 2])));
    assert_eq!((&trace["pauses"], &trace["over_target"]), (&json!(200), &json!(190)));
    assert_eq!(trace["kinds"]["Mixed"]["count"], 50);
    for (figure, expected) in [("total_ms", 10_100.0), ("median_ms", 50.0), ("p99_ms", 99.0), ("max_ms", 100.0)] {
        assert_near(&trace[figure], expected, expected / 1000.0);
    }
}

#[test]
fn utilisation_is_that_of_the_worst_window() {
    // Pauses cover 100 to 110 ms, 200 to 240 ms and 300 to 320 ms.
    let curve = trace(event_log([10, 40, 20]))["utilisation"].take();
    let expected = [(1, 0.0), (2, 0.0), (5, 0.0), (10, 0.0), (20, 0.0), (50, 0.2), (100, 0.6), (200, 0.7)];
    assert_eq!(curve.as_array().unwrap().len(), expected.len());
    for (index, (window_ms, share)) in expected.into_iter().enumerate() {
        assert_near(&curve[index][0], window_ms.into(), 0.0);
        assert_near(&curve[index][1], share, 1e-9);
    }
}

#[test]
fn a_pause_brings_its_prediction_generations_phases_and_regions() {
    let trace = trace(event_log([10]));
    let pause = samples(&trace).next().unwrap();
    assert_eq!(pause["predicted_ms"], 5.0);
    let generations = json!({"eden": [16.0, 0.0], "survivor": [2.0, 2.0], "old": [8.0, 8.0], "humongous": [0.0, 0.0]});
    assert_eq!(pause["memory"]["generations"], generations);
    let phases = trace["kinds"]["Young"]["phases"].as_array().unwrap();
    for phase in [json!(["Prepare", 1.0]), json!(["Root scanning", 1.0]), json!(["Object copy", 5.0])] {
        assert!(phases.contains(&phase), "{phase}");
    }
    let map = trace["region_maps"][0][1].as_str().unwrap();
    assert_eq!((map.len(), map.matches('O').count()), (2048, 256));
}

#[test]
fn pauses_logged_in_both_formats_count_once() {
    assert_eq!(trace(event_log([1, 2]) + &recorded("jdk17-g1.log"))["pauses"], 2);
}
