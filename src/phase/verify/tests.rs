//! Each test plants one corruption, sees the verifier name it, and sees it pass once that is undone.

use crate::config::MarkingPhase;
use crate::object::{Address, Header, Object, Slot, SlotValue, Words};
use crate::space::{RegionId, Space};
use crate::{Always, Collection, Corruption, Heap, Mutator, Ref, Root};

type Holder = Root<Always<[Ref<u64>]>>;

/// The heap has an old array of two empty slots.
fn with_holder(flags: &[&str], test: impl FnOnce(&Heap, &mut Mutator, Holder)) {
    let heap = Heap::builder().flags(["-Xmx4m", "-XX:-G1PromoteInPlace"]).flags(flags).build().unwrap();
    heap.attach(|m| {
        let holder = m.new_array(2).unwrap();
        m.collect(Collection::Full);
        m.advance_marking();
        test(&heap, m, holder);
    });
}

fn space(m: &Mutator) -> &Space {
    &m.context().core.space
}

fn last_slot(m: &Mutator, holder: &Holder) -> Slot {
    let object = holder.get(m).object();
    object.tail_slots(object.header().shape()).get(1)
}

fn pointing_at(address: Address) -> SlotValue {
    // SAFETY: only the verifier reads it, and that checks before it follows.
    unsafe { SlotValue::from_bits(address.0) }
}

/// What the verifier says while the last slot of `holder` has `value`, stored with no barrier.
#[track_caller]
fn with_slot(m: &mut Mutator, holder: &Holder, value: SlotValue) -> String {
    let slot = last_slot(m, holder);
    slot.store(value);
    let found = m.verify();
    slot.store(SlotValue::NULL);
    m.verify().unwrap();
    let (Corruption { place, problem }, holder) = (found.unwrap_err(), holder.get(m));
    assert_eq!(place, format!("word 3 of the {} at {:?}", holder.type_name(), holder.object().address()));
    problem
}

/// What the verifier says while `object` has `header`.
#[track_caller]
fn with_header(m: &mut Mutator, object: Object, header: Header) -> String {
    let intact = object.header();
    object.set_header(header);
    let found = m.verify();
    object.set_header(intact);
    m.verify().unwrap();
    let Corruption { place, problem } = found.unwrap_err();
    assert_eq!(place, format!("{:?} in Old region 0", object.address()));
    problem
}

#[test]
fn finds_a_forwarding_header() {
    with_holder(&[], |_, m, holder| {
        let object = holder.get(m).object();
        assert_eq!(with_header(m, object, Header::forwarding_to(object.address())), "has a forwarding header");
    });
}

#[test]
fn finds_a_header_with_no_shape() {
    with_holder(&[], |_, m, holder| {
        let object = holder.get(m).object();
        // SAFETY: a header is one word, and this one goes only to the verifier.
        let zeroed = unsafe { std::mem::zeroed() };
        assert_eq!(with_header(m, object, zeroed), "has no shape");
    });
}

#[test]
fn finds_a_size_of_nothing_or_past_the_top() {
    with_holder(&[], |_, m, holder| {
        let object = holder.get(m).object();
        for size in [Words(0), Words(1 << 20)] {
            assert_eq!(with_header(m, object, Header::filler(size)), "has a size that does not fit its region");
        }
    });
}

#[test]
fn finds_a_mark_left_behind() {
    with_holder(&[], |_, m, holder| {
        let object = holder.get(m).object();
        space(m).marks.set_limit(RegionId(0), object.address() + Words(1));
        let mut buffer = crate::space::MarkBuffer::new(&space(m).marks, 0);
        buffer.mark(object);
        buffer.publish();
        let expected = format!("{:?} in Old region 0 is marked, though no marking is under way", object.address());
        assert_eq!(m.verify().unwrap_err().to_string(), expected);
    });
}

#[test]
fn finds_a_reference_into_an_object_or_a_free_region() {
    with_holder(&[], |_, m, holder| {
        let (inside, free) = (holder.get(m).object().address() + Words(1), space(m).geometry.bottom(RegionId(50)));
        for (address, kind) in [(inside, "Old"), (free, "Free")] {
            let expected = format!("refers to {address:?}, where no object starts, in a region that is {kind}");
            assert_eq!(with_slot(m, &holder, pointing_at(address)), expected);
        }
    });
}

#[test]
fn finds_a_root_that_dangles() {
    with_holder(&[], |_, m, _| {
        let (root, free) = (m.root(m.alloc(0u64).unwrap()), space(m).geometry.bottom(RegionId(50)));
        let mut roots = Vec::new();
        m.context().thread.for_each_root(&mut |slot| roots.push(slot));
        let slot = roots.into_iter().find(|slot| slot.load() == root.get(m).object().into()).unwrap();
        slot.store(pointing_at(free));
        let Corruption { place, problem } = m.verify().unwrap_err();
        assert!(place.starts_with("the root at") && problem.contains("where no object starts"), "{place} {problem}");
    });
}

#[test]
fn finds_a_clean_card_on_an_edge_to_a_young_object() {
    with_holder(&[], |_, m, holder| {
        let young = m.alloc(0u64).unwrap().object();
        let expected = format!("refers to the young object at {:?}, but its card is clean", young.address());
        assert_eq!(with_slot(m, &holder, young.into()), expected);
    });
}

#[test]
fn finds_an_edge_missing_from_a_remembered_set() {
    with_holder(&[], |_, m, holder| {
        let humongous = m.alloc_blank::<u8>(20_000).unwrap();
        let (object, region) = (humongous.object(), m.region_of(humongous));
        let expected = format!("refers to {:?}, but is not in the remembered set of region {region}", object.address());
        assert_eq!(with_slot(m, &holder, object.into()), expected);
    });
}

#[test]
fn finds_an_object_that_marking_missed() {
    with_holder(&[], |heap, m, holder| {
        let doomed = m.root(m.alloc(0u64).unwrap());
        m.collect(Collection::Full);
        let hidden = doomed.get(m).object();
        drop(doomed);
        heap.hold_marking(Some(MarkingPhase::BeforeClearingReferences));
        m.collect(Collection::Concurrent);
        assert_eq!(
            with_slot(m, &holder, hidden.into()),
            format!("refers to {:?}, which marking missed", hidden.address())
        );
    });
}

#[test]
fn the_flags_end_the_process_at_a_pause_and_name_the_fault() {
    const FLAG: &str = "G1GC_TEST_VERIFY_FLAG";
    if let Ok(flag) = std::env::var(FLAG) {
        return with_holder(&[&flag], |_, m, holder| {
            last_slot(m, &holder).store(pointing_at(space(m).geometry.bottom(RegionId(50))));
            m.collect(Collection::Young);
        });
    }
    let name = "phase::verify::tests::the_flags_end_the_process_at_a_pause_and_name_the_fault";
    for when in ["Before", "After"] {
        // Any core dump goes with the folder.
        let (mut again, folder) = (std::process::Command::new(std::env::current_exe().unwrap()), tempfile::tempdir());
        again.args(["--exact", name, "--nocapture"]).env(FLAG, format!("-XX:+Verify{when}GC"));
        let output = again.current_dir(folder.as_ref().unwrap()).output().unwrap();
        let (said, expected) = (String::from_utf8(output.stderr).unwrap(), when.to_lowercase());
        assert!(said.contains(&format!("the heap is corrupt {expected} Young pause 1: word 3 of the")), "{said}");
        assert_eq!(output.status.code(), None, "an abort has no exit code");
    }
}
