//! The kit, through its public interface alone.

use g1gc_loom::{Mutator, Ref, Scenario, WriteBarrier};

#[path = "../../examples/dijkstra.rs"]
mod dijkstra;
#[path = "../../examples/looks_right.rs"]
mod looks_right;
#[path = "../../examples/steele.rs"]
mod steele;
#[path = "../../examples/yuasa.rs"]
mod yuasa;

fn plain(m: &Mutator, object: Ref, field: usize, new: Option<Ref>) {
    m.store(object, field, new);
}

fn chain<'a>(barrier: WriteBarrier) -> Scenario<'a> {
    Scenario::new(barrier).object("a", [Some("b")]).object("b", [Some("c")]).object("c", [None]).root("a")
}

#[test]
fn the_deletion_barrier_passes() {
    yuasa::main().unwrap();
}

#[test]
fn the_insertion_barrier_passes() {
    dijkstra::main().unwrap();
}

#[test]
fn the_retreating_barrier_passes() {
    steele::main().unwrap();
}

#[test]
fn the_barrier_that_looks_right_fails_as_the_manual_shows() {
    let failure = looks_right::main().unwrap_err();
    assert!(failure.cause.starts_with("lost object: c "), "{failure}");
    assert!(failure.steps.iter().any(|step| step.contains("stale")), "{failure}");
    let manual = include_str!("../../../docs/barrier-kit.md").replace("\r\n", "\n");
    assert!(manual.contains(&failure.to_string()), "{failure}");
}

#[test]
fn enumeration_finds_the_shortest_program_that_beats_an_insertion_barrier_without_a_rescan() {
    let failure = chain(dijkstra::barrier).check_all_programs(1, 3).unwrap_err();
    assert_eq!(failure.program, ["mutator 1: x1 = a.0; a.0 = null; keep x1"]);
    assert!(failure.cause.starts_with("lost object: b "), "{failure}");
}

#[test]
fn a_rescan_of_roots_does_not_make_up_for_no_barrier() {
    let heap = Scenario::new(plain).object("a", [None, Some("b")]).object("b", []).root("a").rescan_roots();
    assert!(heap.check_all_programs(1, 3).unwrap_err().cause.starts_with("lost object: b "));
}

#[test]
fn enumeration_covers_every_program() {
    // One step: a load, kept or not, or a write of null or `a`. Two: 8 that start with a load, each kept or not,
    // and 4 after each of the 2 writes.
    assert_eq!(chain(yuasa::barrier).check_all_programs(1, 2).unwrap().programs, 4 + 16 + 8);
    assert_eq!(chain(yuasa::barrier).preemptions(2).check_all_programs(2, 2).unwrap().programs, 4 * 4);
}

#[test]
fn the_report_tells_floating_garbage_from_freed() {
    let outcomes = |barrier| chain(barrier).mutator(|m| m.write(m.root("a"), 0, None)).check().unwrap().outcomes;
    assert!(outcomes(yuasa::barrier).iter().eq(["b floats", "c floats"]));
    assert!(outcomes(dijkstra::barrier).iter().eq(["b floats", "b freed", "c floats", "c freed"]));
}

#[test]
fn a_barrier_must_remember_young_and_tracked_referents() {
    fn remembering(m: &Mutator, object: Ref, field: usize, new: Option<Ref>) {
        yuasa::barrier(m, object, field, new);
        m.remember(object, field, new);
    }
    fn too_early(m: &Mutator, object: Ref, field: usize, new: Option<Ref>) {
        m.remember(object, field, new);
        m.flush();
        yuasa::barrier(m, object, field, new);
    }
    let young = |barrier| chain(barrier).mutator(|m| m.write(m.root("a"), 0, Some(m.allocate("new", 1)))).check();
    assert_eq!(young(yuasa::barrier).unwrap_err().cause, "lost edge: a.0 refers to new, and its card is clean");
    young(remembering).unwrap();
    let tracked = |barrier| {
        chain(barrier).tracked("t", []).root("t").mutator(|m| m.write(m.root("a"), 0, Some(m.root("t")))).check()
    };
    assert_eq!(tracked(too_early).unwrap_err().cause, "lost edge: a.0 refers to t, and is in no remembered set");
    tracked(remembering).unwrap();
}

#[test]
fn young_objects_are_scanned_as_roots() {
    let heap =
        |barrier| Scenario::new(barrier).young("y", [Some("b")]).object("b", []).root("y").check_all_programs(1, 2);
    heap(yuasa::barrier).unwrap();
    assert!(heap(plain).unwrap_err().cause.starts_with("lost object: b "));
}

#[test]
fn a_scenario_at_the_stated_limits_is_checked() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];
    let add =
        |heap: Scenario<'static>, at: usize| heap.tracked(names[at], [names.get(at + 1).copied(), None, None, None]);
    let heap = names[..4].iter().fold((0..12).fold(Scenario::new(yuasa::barrier), add), |heap, name| heap.root(name));
    let scenario = heap.mutator(|m| (0..12).for_each(|_| m.keep(Some(m.allocate("new", 4)))));
    assert!(scenario.preemptions(1).check().unwrap().executions >= 2);
}

#[test]
fn a_mistake_in_a_program_is_named() {
    let cause = |program: fn(&Mutator)| chain(plain).mutator(program).check().unwrap_err().cause;
    assert_eq!(cause(|m| _ = m.root("b")), "`b` is not a root");
    assert_eq!(cause(|m| _ = m.load(m.root("a"), 1)), "`a` has no field 1");
}

#[test]
#[should_panic = "no object is named `d`"]
fn an_unknown_name_is_refused() {
    _ = chain(plain).root("d").check_all_programs(1, 1);
}

#[test]
#[should_panic = "1 to 3 mutators, not 0"]
fn a_scenario_that_would_check_nothing_is_refused() {
    _ = chain(plain).check();
}
