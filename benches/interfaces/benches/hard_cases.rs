//! Stalls beside structures that are hard to keep out of a pause.
//!
//! `cargo bench --bench hard_cases -- -XX:MaxGCPauseMillis=2` builds each one and keeps changing it, amid enough
//! lasting garbage for marking cycles and mixed pauses. Building counts too. A word such as `weak` picks cases by name.

#[path = "../../../crates/command/src/run/clock.rs"]
#[allow(unused)]
mod clock;

use std::time::Instant;

use clock::Clock;
use g1gc::{Always, Error, Gc, Heap, Kind, Maybe, Mutator, Ref, Root, Slot, Trace, Weak};

const MILLION: usize = 1_000_000;
const STEPS: u64 = 30_000_000;

#[derive(Trace)]
struct Node {
    value: usize,
    next: Ref<Node>,
}

fn node<'m>(m: &'m Mutator, value: usize, next: Option<Gc<'m, Node>>) -> Result<Gc<'m, Node>, Error> {
    m.alloc(NewNode { value, next })
}

/// Calls `change` with each index below `count`, and then with random ones.
fn churn(
    m: &mut Mutator,
    count: usize,
    mut change: impl FnMut(&Mutator, usize) -> Result<(), Error>,
) -> Result<Clock, Error> {
    let (mut clock, mut random) = (Clock::start(), fastrand::Rng::with_seed(1));
    clock.run_steps(m, count as u64 + STEPS, 64, |m, steps| {
        let mut indices = steps.map(|step| step as usize);
        indices.try_for_each(|step| change(m, if step < count { step } else { random.usize(..count) }))
    })?;
    Ok(clock)
}

/// Churns an array of `count` slots, putting `make(index)` in them.
fn churn_array<K: g1gc::Nullable + Kind>(
    m: &mut Mutator,
    count: usize,
    make: impl Fn(&Mutator, usize) -> Result<K::Value<'_>, Error>,
) -> Result<Clock, Error> {
    let array = m.new_array::<Slot<K>>(count)?;
    churn(m, count, |m, index| make(m, index).map(|value| array.get(m)[index].set(m, value)))
}

fn ten_million_slots(m: &mut Mutator) -> Result<Clock, Error> {
    churn_array::<Maybe<Node>>(m, 10 * MILLION, |m, index| node(m, index, None).map(Some))
}

fn million_referrers(m: &mut Mutator) -> Result<Clock, Error> {
    let popular = m.root(node(m, 0, None)?);
    churn_array::<Maybe<Node>>(m, MILLION, |m, index| node(m, index, Some(popular.get(m))).map(Some))
}

fn million_weak_references(m: &mut Mutator) -> Result<Clock, Error> {
    // Each referent lives until another takes its place, which is about half as long as its weak reference.
    let strong = m.new_array::<Ref<Node>>(MILLION / 2)?;
    churn_array::<Maybe<Weak<Node>>>(m, MILLION, |m, index| {
        let referent = node(m, index, None)?;
        strong.get(m)[index / 2].set(m, Some(referent));
        m.weak(referent).map(Some)
    })
}

fn million_roots(m: &mut Mutator) -> Result<Clock, Error> {
    let mut roots: Vec<Root<Always<Node>>> = Vec::with_capacity(MILLION);
    churn(m, MILLION, |m, index| {
        let new = node(m, index, None)?;
        match roots.get(index) {
            Some(root) => root.set(m, new),
            None => roots.push(m.root(new)),
        }
        Ok(())
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    type Case = fn(&mut Mutator) -> Result<Clock, Error>;
    let cases: [(&str, &str, Case); 4] = [
        ("a million referrers", "256m", million_referrers),
        ("a million weak references", "256m", million_weak_references),
        ("a million roots", "256m", million_roots),
        // Last, since taking back this much memory can stall a virtual machine.
        ("ten million slots", "900m", ten_million_slots),
    ];
    println!("{:26} wall s  worst stall ms  p99 pause ms  worst pause ms   mmu  mixed  full  cycles", "case");
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, size, case) in cases.into_iter().filter(|(name, ..)| words.iter().all(|word| name.contains(word))) {
        let own = [format!("-Xms{size}"), format!("-Xmx{size}"), "-XX:+AlwaysPreTouch".to_owned()];
        let heap = Heap::with_flags(own.into_iter().chain(std::env::args().filter(|word| word.starts_with("-X"))))?;
        let start = Instant::now();
        let (clock, wall, pauses) = (heap.attach(case)?, start.elapsed().as_secs_f64(), heap.statistics());
        let worst = clock.stalls().max().unwrap_or_default();
        let [worst, p99, longest] = [worst, pauses.pause_p99, pauses.pause_max].map(|time| time.as_secs_f64() * 1e3);
        let mmu = clock.minimum_utilisation(heap.pause_target() * 10);
        let (mixed, full, cycles) = (pauses.mixed_pauses, pauses.full_pauses, pauses.marking_cycles);
        println!("{name:26}{wall:7.2}{worst:16.2}{p99:14.2}{longest:16.2}{mmu:6.2}{mixed:7}{full:6}{cycles:8}");
    }
    Ok(())
}
