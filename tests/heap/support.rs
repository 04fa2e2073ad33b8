//! Heaps that record their events, objects to fill them with, and ways to put them in a known state.

use std::any::Any;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use g1gc::config::MarkingPhase;
use g1gc::telemetry::{Event, Pause, PauseKind};
use g1gc::{Always, Bytes, Collection, Gc, Heap, HeapBuilder, Managed, Maybe, Mutator, Ref, RegionKind, Root, Trace};

/// Each kind of collection.
pub const COLLECTIONS: [Collection; 3] = [Collection::Young, Collection::Concurrent, Collection::Full];

/// The flag of each collector.
pub const COLLECTORS: [&str; 4] = ["-XX:+UseG1GC", "-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseConcMarkSweepGC"];

/// Each point at which a cycle can be held, in order.
pub const PHASES: [MarkingPhase; 5] = [
    MarkingPhase::AfterStart,
    MarkingPhase::BeforeRemark,
    MarkingPhase::BeforeClearingReferences,
    MarkingPhase::BeforeRebuild,
    MarkingPhase::BeforeBitmapClear,
];

/// A small heap whose choices the clock has no say in, and that marks only when asked or when memory is short.
pub const STEADY: &str = "-Xmx16m -XX:MaxGCPauseMillis=3600000 -XX:-G1PromoteInPlace -XX:-G1UseAdaptiveIHOP \
    -XX:InitiatingHeapOccupancyPercent=100 -XX:ParallelGCThreads=2 -XX:+PoisonFreedRegions";

/// A heap, and the events that it has had.
pub struct Observed {
    heap: Heap,
    events: Arc<Mutex<Vec<Event>>>,
}

impl Deref for Observed {
    type Target = Heap;

    fn deref(&self) -> &Heap {
        &self.heap
    }
}

impl Observed {
    /// Builds the heap.
    pub fn new(builder: HeapBuilder) -> Observed {
        let events = Arc::<Mutex<Vec<Event>>>::default();
        let record = events.clone();
        let heap = builder.listener(move |event: &Event| record.lock().unwrap().push(event.clone())).build().unwrap();
        Observed { heap, events }
    }

    /// All so far.
    pub fn events(&self) -> Vec<Event> {
        self.events.lock().unwrap().clone()
    }

    /// The pauses so far.
    pub fn pauses(&self) -> Vec<Pause> {
        let pause = |event| if let Event::Pause(pause) = event { Some(*pause) } else { None };
        self.events().into_iter().filter_map(pause).collect()
    }

    /// Those of one kind.
    pub fn pauses_of(&self, kind: PauseKind) -> Vec<Pause> {
        self.pauses().into_iter().filter(|pause| pause.kind == kind).collect()
    }

    /// The latest that was not a remark or a cleanup.
    pub fn last_collection(&self) -> Pause {
        self.pauses().into_iter().rfind(|pause| !matches!(pause.kind, PauseKind::Remark | PauseKind::Cleanup)).unwrap()
    }

    /// The warnings so far.
    pub fn warnings(&self) -> Vec<String> {
        let message = |event| if let Event::Warning { message, .. } = event { Some(message) } else { None };
        self.events().into_iter().filter_map(message).collect()
    }

    /// Starts a cycle, with every object old, and holds it at `phase`.
    pub fn mark_until(&self, m: &mut Mutator, phase: MarkingPhase) {
        self.hold_marking(Some(phase));
        m.collect(Collection::Concurrent);
    }

    /// Ends the cycle, and leaves its mixed pauses to come.
    pub fn finish_marking(&self, m: &mut Mutator) {
        self.hold_marking(None);
        m.advance_marking();
        // Stopping the world also waits for a worker that is still reporting the end.
        m.verify().unwrap();
    }
}

/// [`STEADY`], and then `flags`.
pub fn steady(flags: &str) -> HeapBuilder {
    Heap::builder().flags(STEADY.split_whitespace()).flags(flags.split_whitespace())
}

/// The same, verified around each pause.
pub fn verified(flags: &str) -> HeapBuilder {
    steady(flags).flags(["-XX:+VerifyBeforeGC", "-XX:+VerifyAfterGC"])
}

/// Runs `test` attached to a verified heap.
pub fn with_heap<R>(flags: &str, test: impl FnOnce(&Observed, &mut Mutator) -> R) -> R {
    with_built(verified(flags), test)
}

/// Runs `test` attached to any heap.
pub fn with_built<R>(builder: HeapBuilder, test: impl FnOnce(&Observed, &mut Mutator) -> R) -> R {
    let heap = Observed::new(builder);
    heap.attach(|m| test(&heap, m))
}

/// Padded, so that few fill a heap.
#[derive(Trace)]
pub struct Node {
    /// Says which node it is.
    pub value: u64,
    /// Any other.
    pub next: Ref<Node>,
    padding: [u64; 13],
}

/// The size of a [`Node`], header included.
pub const NODE: Bytes = Bytes(128);

/// A rooted array of nodes.
pub type Table = Root<Always<[Ref<Node>]>>;

/// What a node is made from.
pub fn new_node(value: u64, next: Option<Gc<'_, Node>>) -> NewNode<'_> {
    NewNode { value, next, padding: [value; 13] }
}

/// A new node.
pub fn node<'m>(m: &'m Mutator, value: u64, next: Option<Gc<'m, Node>>) -> Gc<'m, Node> {
    m.alloc(new_node(value, next)).unwrap()
}

/// A new node in a root.
pub fn rooted(m: &Mutator, value: u64) -> Root<Always<Node>> {
    m.root(node(m, value, None))
}

/// The value of a node that must be there, and whole.
#[track_caller]
pub fn value_of<'m>(node: impl Into<Option<Gc<'m, Node>>>) -> u64 {
    let node = node.into().expect("the node is gone");
    assert_eq!(node.padding, [node.value; 13]);
    node.value
}

/// A list that takes `size`, and counts down to 0.
pub fn list(m: &mut Mutator, size: Bytes) -> Root<Maybe<Node>> {
    let head = m.root(None::<Gc<'_, Node>>);
    for value in 0..size.0 / NODE.0 {
        m.poll().unwrap();
        head.set(m, Some(node(m, value as u64, head.get(m))));
    }
    head
}

/// The size of a list, which must count down to 0.
#[track_caller]
pub fn size_of_list(m: &Mutator, head: &Root<Maybe<Node>>) -> Bytes {
    let values: Vec<_> = std::iter::successors(head.get(m), |node| node.next.get(m)).map(value_of).collect();
    assert!(values.iter().rev().copied().eq(0..values.len() as u64));
    NODE * values.len()
}

/// Nodes whose values are their indexes.
pub fn table(m: &mut Mutator, length: usize) -> Table {
    let table = m.new_array::<Ref<Node>>(length).unwrap();
    for index in 0..length {
        m.poll().unwrap();
        table.get(m)[index].set(m, Some(node(m, index as u64, None)));
    }
    table
}

/// How many nodes are left in `table`, each of which must be at its own index.
#[track_caller]
pub fn count_intact(m: &Mutator, table: &Table) -> usize {
    let present = (0..).zip(table.get(m).view()).filter_map(|(index, slot)| Some((index, slot.get(m)?)));
    present.inspect(|&(index, node)| assert_eq!(value_of(node), index)).count()
}

/// Allocates `size` of garbage.
pub fn churn(m: &mut Mutator, size: Bytes) {
    for _ in 0..size.0 / NODE.0 {
        m.poll().unwrap();
        node(m, u64::MAX, None);
    }
}

/// Replaces the nodes of `table` at random, until `size` has been allocated.
pub fn turn_over(m: &mut Mutator, table: &Table, size: Bytes) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..size.0 / NODE.0 {
        m.poll().unwrap();
        let index = random.usize(..table.get(m).len());
        table.get(m)[index].set(m, Some(node(m, index as u64, None)));
    }
}

/// Runs each kind of collection, and reuses what they free.
pub fn collect_every_way(m: &mut Mutator) {
    for collection in [Collection::Young].into_iter().chain(COLLECTIONS) {
        m.collect(collection);
        churn(m, Bytes::kib(64));
    }
}

/// An old generation that is worth mixed pauses in a heap of 16 MiB: 3 MiB of nodes, of which one in eight lives.
pub struct Fragmented {
    /// The nodes.
    pub table: Table,
    _ballast: Root<Always<[u8]>>,
}

impl Fragmented {
    /// Slots of the table.
    pub const LENGTH: usize = Bytes::mib(3).0 / NODE.0;
    /// Nodes left in it.
    pub const LIVE: usize = Fragmented::LENGTH / 8;

    /// Uses one full collection.
    pub fn new(m: &mut Mutator) -> Fragmented {
        let (_ballast, table) = (m.new_array(Bytes::mib(6).0).unwrap(), table(m, Fragmented::LENGTH));
        m.collect(Collection::Full);
        (0..Fragmented::LENGTH).filter(|index| index % 8 != 0).for_each(|index| table.get(m)[index].set(m, None));
        Fragmented { table, _ballast }
    }

    /// Removes the live node at `index`, a multiple of 8.
    pub fn take<'m>(&self, m: &'m Mutator, index: usize) -> Gc<'m, Node> {
        self.table.get(m)[index].swap(m, None).unwrap()
    }
}

/// The kind of region that the object in `root` starts in.
pub fn kind_of<T: ?Sized + Managed>(m: &mut Mutator, root: &Root<Always<T>>) -> RegionKind {
    let region = m.region_of(root.get(m));
    m.regions()[region].kind
}

/// Where an object is now.
pub fn address<T: ?Sized>(object: Gc<'_, T>) -> String {
    format!("{object:p}")
}

/// Waits for what must happen sooner or later. The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(300), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Runs the calling test, whose path is `name`, again with no other beside it, and only then runs `test`.
pub fn in_own_process(name: &str, test: impl FnOnce()) {
    const MARK: &str = "G1GC_TEST_IS_ALONE";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output = again.args(["--exact", name]).env(MARK, "1").output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(stdout.contains("ok. 1 passed"), "{stdout}{stderr}");
}

/// A number from `/proc/self/status`, such as `Threads`.
pub fn process_status(name: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// The physical memory of this process.
pub fn resident() -> Bytes {
    Bytes::kib(process_status("VmRSS"))
}

/// The text of a panic.
pub fn message_of(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    text.expect("a panic with a message")
}

/// Checks that `action` panics, with a message that holds `words`.
#[track_caller]
pub fn assert_panics<R>(words: &str, action: impl FnOnce() -> R) {
    let Err(payload) = catch_unwind(AssertUnwindSafe(action)) else { panic!("no panic that says {words:?}") };
    assert!(message_of(&*payload).contains(words), "{}", message_of(&*payload));
}
