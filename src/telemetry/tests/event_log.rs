use super::*;

fn read(log: &str) -> Vec<Event> {
    let (header, events) = log.split_once('\n').unwrap();
    assert_eq!(header, r#"{"format":"g1gc-events","version":1}"#);
    events.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_event_reads_back_in_order_even_past_a_full_queue() {
    let mut events: Vec<_> = (0..10_000).map(|id| pause(|pause| pause.id = id)).collect();
    events.push(concurrent(ConcurrentPhase::Cycle));
    let logged = read(&log_of("-XX:EventLog=FILE", events.clone()));
    std::assert_matches!(logged[0], Event::Created(_));
    assert!(logged[1..] == events);
}

#[test]
fn a_number_that_is_not_finite_spoils_no_line() {
    let decision = Decision { name: "a".into(), value: f64::INFINITY, inputs: vec![("b".into(), f64::NAN)] };
    let logged = read(&log_of("-XX:EventLog=FILE", [pause(|pause| pause.decisions = vec![decision])]));
    let Event::Pause(pause) = &logged[1] else { panic!("{logged:?}") };
    assert!(pause.decisions[0].value.is_nan() && pause.decisions[0].inputs[0].1.is_nan());
}

#[test]
fn region_maps_thin_out_as_a_run_goes_on() {
    let hour = (0..7200).map(|half_seconds| {
        pause(|pause| (pause.start, pause.regions) = (micros(500_000 * half_seconds), Some("E.".into())))
    });
    let maps = log_of("-XX:EventLog=FILE", hour).matches(r#""regions":"E.""#).count();
    assert!((400..600).contains(&maps), "{maps}");
}

#[test]
fn only_the_event_log_asks_for_maps_and_only_when_one_is_due() {
    assert!(!telemetry("").unwrap().is_listening());
    assert!(!telemetry("-Xlog:gc:/dev/null").unwrap().wants_region_maps());
    let telemetry = telemetry("-XX:EventLog=/dev/null").unwrap();
    assert!(telemetry.is_listening() && telemetry.wants_region_maps());
    telemetry.emit(&pause(|pause| (pause.start, pause.regions) = (Duration::from_secs(3600), Some("E".into()))));
    assert!(!telemetry.wants_region_maps());
}
