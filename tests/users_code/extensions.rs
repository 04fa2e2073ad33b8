//! Listeners, policies, and what a heap is built from.

use std::panic::resume_unwind;
use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::time::Duration;

use g1gc::policy::{
    AdaptiveEden, Candidate, CollectionSetChooser, EdenInputs, EdenPlan, EdenSizer, GarbageFirst, LinearPredictor,
    PausePredictor, Work,
};
use g1gc::telemetry::{Event, Listener};
use g1gc::{Collection, Heap, HeapBuilder, Mutator};

use crate::place;
use crate::support::*;
use crate::trap::{OnDrop, Site, arm, is_armed, reach, spring};

/// A listener or a policy with traps in it. Otherwise it does what `inner` does.
struct Trapped<T> {
    inner: T,
    own_drop: OnDrop,
    payload_drop: Site,
}

impl<T> Trapped<T> {
    fn policy(inner: T) -> Trapped<T> {
        Trapped { inner, own_drop: OnDrop(Site::PolicyDrop), payload_drop: Site::PolicyPayloadDrop }
    }

    /// The two destructors run only after a panic, so their traps begin with one.
    fn reach(&self, site: Site) {
        reach(site);
        if is_armed(self.own_drop.0) || is_armed(self.payload_drop) {
            resume_unwind(Box::new(OnDrop(self.payload_drop)));
        }
    }
}

impl Listener for Trapped<()> {
    fn on_event(&mut self, _: &Event) {
        self.reach(Site::Listener);
    }

    fn wants_region_maps(&self) -> bool {
        reach(Site::Program);
        false
    }
}

impl PausePredictor for Trapped<LinearPredictor> {
    fn predict(&self, work: &Work) -> Duration {
        self.reach(Site::Predictor);
        self.inner.predict(work)
    }

    fn record(&mut self, work: &Work, took: Duration) {
        self.reach(Site::Learner);
        self.inner.record(work, took);
    }
}

impl EdenSizer for Trapped<AdaptiveEden> {
    fn plan(&mut self, inputs: &EdenInputs, predictor: &dyn PausePredictor) -> EdenPlan {
        self.reach(Site::Sizer);
        self.inner.plan(inputs, predictor)
    }
}

impl CollectionSetChooser for Trapped<GarbageFirst> {
    fn choose(&mut self, all: &[Candidate], young: &Work, budget: Duration, costs: &dyn PausePredictor) -> Vec<usize> {
        self.reach(Site::Chooser);
        self.inner.choose(all, young, budget, costs)
    }
}

pub fn install(builder: HeapBuilder) -> HeapBuilder {
    builder
        .listener(Trapped { inner: (), own_drop: OnDrop(Site::ListenerDrop), payload_drop: Site::ListenerPayloadDrop })
        .pause_predictor(Trapped::policy(LinearPredictor::default()))
        .eden_sizer(Trapped::policy(AdaptiveEden::default()))
        .collection_set_chooser(Trapped::policy(GarbageFirst))
}

fn in_a_pause(m: &mut Mutator, site: Site, collection: Collection) {
    let kept = rooted(m, 1);
    arm(site);
    m.collect(collection);
    assert_eq!(value_of(kept.get(m)), 1);
}

/// The pause takes regions for the object before it ends, and so before the listener runs.
fn in_making_room(m: &mut Mutator, site: Site) {
    while m.alloc_blank::<u8>(100_000).is_ok() {}
    arm(site);
    assert_eq!(m.new_array::<u8>(200_000).unwrap().get(m).len(), 200_000);
}

/// The pause has been requested, and has yet to begin.
fn in_the_warning_of_a_slow_thread(heap: &Observed, m: &mut Mutator, site: Site) {
    let (attached, is_attached) = mpsc::channel();
    std::thread::scope(|scope| {
        let dawdle = |_: &mut Mutator| {
            let warnings = heap.warnings().len();
            attached.send(()).unwrap();
            eventually(|| heap.warnings().len() > warnings);
        };
        scope.spawn(move || heap.attach(dawdle));
        m.blocking(|| is_attached.recv().unwrap());
        in_a_pause(m, site, Collection::Young);
    });
}

place!(listener, Listener, |_, m| in_a_pause(m, Site::Listener, Collection::Young));
place!(listener_in_making_room, Listener, |_, m| in_making_room(m, Site::Listener));
place!(listener_of_a_warning, Listener, |heap, m| in_the_warning_of_a_slow_thread(heap, m, Site::Listener));
place!(listener_destructor, Listener, |_, m| in_making_room(m, Site::ListenerDrop));
place!(listener_destructor_in_a_warning, Listener, |heap, m| in_the_warning_of_a_slow_thread(
    heap,
    m,
    Site::ListenerDrop
));
place!(listener_payload_destructor, Listener, |_, m| in_making_room(m, Site::ListenerPayloadDrop));

place!(prediction, Policy, |_, m| in_a_pause(m, Site::Predictor, Collection::Young));
place!(learning, Policy, |_, m| in_a_pause(m, Site::Learner, Collection::Young));
place!(sizer, Policy, |_, m| in_a_pause(m, Site::Sizer, Collection::Young));
place!(sizer_in_a_full_collection, Policy, |_, m| in_a_pause(m, Site::Sizer, Collection::Full));
place!(chooser, Policy, |_, m| {
    let sparse = table(m, 2000);
    m.collect(Collection::Full);
    (0..2000).filter(|index| index % 100 != 0).for_each(|index| sparse.get(m)[index].set(m, None));
    in_a_pause(m, Site::Chooser, Collection::Concurrent);
    assert_eq!(count_intact(m, &sparse), 20);
});
place!(policy_destructor, Policy, |_, m| in_a_pause(m, Site::PolicyDrop, Collection::Young));
place!(policy_payload_destructor, Policy, |_, m| in_a_pause(m, Site::PolicyPayloadDrop, Collection::Young));

/// A flag whose text is users' code.
struct Flag;

impl AsRef<str> for Flag {
    fn as_ref(&self) -> &str {
        reach(Site::Program);
        "-Xmx4m"
    }
}

fn builds(m: &mut Mutator, builder: fn() -> HeapBuilder) {
    arm(Site::Program);
    m.blocking(|| builder().build().unwrap().attach(collect_every_way));
}

place!(options_closure, Outside, |_, m| builds(m, || steady("").configure(|_| spring())));
place!(flags, Outside, |_, m| builds(m, || steady("").flags([Flag])));
place!(wish_for_region_maps, Outside, |_, m| builds(m, || install(steady(""))));

#[test]
fn on_a_worker_a_listener_cannot_attach_and_its_panics_end_nothing() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("in the listener's destructor");
        }
    }
    let (own, refusal) = (Arc::new(OnceLock::<Weak<Heap>>::new()), Arc::new(OnceLock::new()));
    let (heap, noted, bomb) = (own.clone(), refusal.clone(), Bomb);
    let listener = move |_: &Event| {
        let _ = &bomb;
        if std::thread::current().name().is_some_and(|name| name.starts_with("g1gc worker")) {
            let heap = heap.wait().upgrade().unwrap();
            assert_panics("attached already", || heap.attach(|_| ()));
            drop(heap);
            noted.set(()).unwrap();
            panic!("in the listener");
        }
    };
    let heap = Arc::new(verified("").listener(listener).build().unwrap());
    own.set(Arc::downgrade(&heap)).unwrap();
    heap.attach(|m| {
        let kept = rooted(m, 1);
        heap.hold_marking(Some(PHASES[0]));
        m.collect(Collection::Concurrent);
        m.blocking(|| {
            heap.hold_marking(None);
            eventually(|| refusal.get().is_some() && heap.statistics().marking_cycles == 1);
        });
        collect_every_way(m);
        assert_eq!(value_of(kept.get(m)), 1);
    });
}

#[test]
fn a_listener_that_turns_out_to_be_the_last_owner_drops_the_heap_on_one_of_several_workers() {
    let ((hand_over, handed), (done, is_done)) = (mpsc::channel::<Arc<Heap>>(), mpsc::channel());
    let listener = move |_: &Event| {
        if let Ok(heap) = handed.try_recv() {
            eventually(|| Arc::strong_count(&heap) == 1);
            drop(heap);
            done.send(()).unwrap();
        }
    };
    let heap = Arc::new(steady("-XX:ConcGCThreads=4").listener(listener).build().unwrap());
    heap.hold_marking(Some(PHASES[0]));
    heap.attach(|m| m.collect(Collection::Concurrent));
    hand_over.send(heap.clone()).unwrap();
    heap.hold_marking(None);
    drop(heap);
    is_done.recv_timeout(Duration::from_secs(300)).unwrap();
}
