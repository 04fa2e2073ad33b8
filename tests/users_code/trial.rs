//! Springs the trap of one place, under each collector and with much or little room, and then checks the heap.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use corosensei::{Coroutine, Yielder};
use g1gc::{Always, Bytes, Collection, Global, Mutator, Ref, RegionKind, Stack, Tagged};

use crate::bystander::{Bystander, NOT_IN_ORDER};
use crate::support::*;
use crate::{extensions, trap};

/// Defines the tests of a place. `$run` sets the trap, and does what reaches it.
#[macro_export]
macro_rules! place {
    ($name:ident, $setting:ident, $run:expr) => {
        mod $name {
            use super::*;
            use $crate::trial::{Place, Setting};

            const PLACE: Place = Place { setting: Setting::$setting, run: $run };

            #[test]
            fn panics() {
                PLACE.try_each_heap(Place::panic);
            }

            #[test]
            fn switches_fibers() {
                PLACE.try_each_heap(|place, heap| place.switch(heap, |mut fiber| _ = fiber.resume(())));
            }

            #[test]
            fn has_its_fiber_dropped() {
                PLACE.try_each_heap(|place, heap| place.switch(heap, drop));
            }
        }
    };
}

/// How things stand when the trap is reached.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    /// No mutator is running on the thread, and a panic comes out.
    Outside,
    /// One is, and a panic comes out.
    Running,
    /// One is, and a panic stays in.
    Listener,
    /// The same, in a pause of G1.
    Policy,
}

pub struct Place {
    pub setting: Setting,
    pub run: fn(&Observed, &mut Mutator),
}

type Fiber = Coroutine<(), (), ()>;

const FLAGS: &str = "-Xmx4m -XX:G1HeapWastePercent=0 -XX:SafepointTimeoutDelay=50 -XX:+VerifyAfterGC";
/// CMS has no workers here, which would get to some of the events first.
const STEADY_COLLECTORS: [&str; 4] = [COLLECTORS[0], COLLECTORS[1], COLLECTORS[2], "-Xincgc"];
const KEPT_NODES: usize = 4000;
/// What a nearly full heap has left.
const LITTLE_ROOM: Bytes = Bytes::kib(512);
const BALLAST: Bytes = Bytes::kib(8);

impl Place {
    pub fn try_each_heap(&self, trial: impl Fn(&Place, &Rc<Observed>)) {
        for collector in &STEADY_COLLECTORS[..if self.setting == Setting::Policy { 1 } else { STEADY_COLLECTORS.len() }]
        {
            for is_nearly_full in [false, true] {
                println!("{collector}, nearly full: {is_nearly_full}");
                let heap = Rc::new(Observed::new(extensions::install(steady(FLAGS).flags([collector]))));
                let kept = heap.attach(|m| {
                    let kept = table(m, KEPT_NODES);
                    m.global(kept.get(m)).unwrap()
                });
                let ballast = heap.attach(|m| prepare(m, is_nearly_full));
                trial(self, &heap);
                assert_eq!(trap::take_times_sprung(), 1);
                heap.attach(|m| check(m, &kept, ballast));
            }
        }
    }

    pub fn panic(&self, heap: &Rc<Observed>) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            heap.attach(|m| {
                // The mutator that the panic went through must be as good as before.
                let outcome = catch_unwind(AssertUnwindSafe(|| (self.run)(heap, m)));
                m.verify().unwrap();
                outcome.unwrap_or_else(|payload| resume_unwind(payload));
            })
        }));
        let came_out = outcome.map_err(|payload| assert!(payload.is::<trap::Sprung>())).is_err();
        assert_eq!(came_out, matches!(self.setting, Setting::Outside | Setting::Running));
    }

    /// Suspends the place's fiber at the trap, does all that another fiber can, and then lets `end` have it.
    pub fn switch(&self, heap: &Rc<Observed>, end: fn(Fiber)) {
        let other = Rc::new(Observed::new(verified("-Xmx4m")));
        let [resumed, dropped, later] = [(); 3].map(|()| [heap, &other].map(Bystander::new));
        let roots = Rc::new(std::cell::Cell::new(None));
        let (run, own_heap, own_roots) = (self.run, heap.clone(), roots.clone());
        let mut fiber = Fiber::new(move |fiber: &Yielder<(), ()>, ()| {
            own_heap.attach(|m| {
                let mut stack = Stack::<Tagged>::new(m);
                stack.push(m, node(m, 1, None).into());
                let pin = m.pin(node(m, 2, None)).unwrap();
                // Or the pin would keep what the place allocates beside it.
                m.collect(Collection::Young);
                own_roots.set(Some((stack, rooted(m, 3), m.global(node(m, 4, None)).unwrap(), pin)));
                trap::suspending(fiber, || run(&own_heap, m));
            })
        });
        assert_eq!(fiber.resume(()).as_yield(), Some(()));

        drop(roots.take().unwrap());
        heap.set_pause_target(heap.pause_target()).unwrap();
        assert!(heap.statistics().occupancy.used() > Bytes::ZERO);
        if self.setting == Setting::Outside {
            [heap, &other].iter().for_each(|heap| heap.attach(|m| m.collect(Collection::Full)));
            resumed.into_iter().for_each(Bystander::finish);
        } else {
            [heap, &other].iter().for_each(|heap| assert_panics("attached already", || heap.attach(|_| ())));
            resumed.into_iter().for_each(|bystander| assert_panics(NOT_IN_ORDER, || bystander.finish()));
        }
        drop(dropped);

        end(fiber);
        later.into_iter().for_each(Bystander::finish);
        other.attach(|m| assert_eq!((m.verify(), m.census()), (Ok(()), Vec::new())));
    }
}

/// Leaves stale words in eden, so that an object that is left half made shows. Returns what fills the heap.
fn prepare(m: &mut Mutator, is_nearly_full: bool) -> Vec<Global<Always<[u8]>>> {
    let more = || m.new_array::<u8>(BALLAST.0).and_then(|array| m.global(array.get(m))).ok();
    let mut ballast = Vec::from_iter(std::iter::from_fn(more).take_while(|_| is_nearly_full));
    ballast.truncate(ballast.len().saturating_sub(LITTLE_ROOM.0 / BALLAST.0));
    m.collect(Collection::Full);
    churn(m, Bytes::kib(128));
    m.collect(Collection::Young);
    ballast
}

fn check(m: &mut Mutator, kept: &Global<Always<[Ref<Node>]>>, ballast: impl Sized) {
    m.verify().unwrap();
    assert!(m.regions().iter().all(|region| region.kind != RegionKind::Reserved));
    let blank = m.new_array::<Ref<Node>>(Bytes::kib(128).0 / 8).unwrap();
    assert!(blank.get(m).iter().all(|slot| slot.get(m).is_none()));
    drop((blank, ballast));
    collect_every_way(m);
    assert_eq!(count_intact(m, &m.root(kept.get(m))), KEPT_NODES);
    let nodes = m.census().into_iter().find(|entry| entry.name.ends_with("Node")).unwrap();
    assert_eq!(nodes.count, KEPT_NODES, "a root has leaked");
}
