//! Creating a heap, and attaching threads to it.

use std::sync::Arc;
use std::time::Duration;

use super::Mutator;
use crate::collector::{Core, Workers};
use crate::config::{Bytes, Collector, ConfigError, MarkingPhase, Options};
use crate::policy::{CollectionSetChooser, EdenSizer, PausePredictor, Policies, Predictor};
use crate::telemetry::{HeapLayout, Listener, Statistics};

/// A collected heap. Share it between threads by reference, or in an `Arc`.
///
/// Dropping it ends its threads, drops the values that its objects own, and frees its memory.
pub struct Heap {
    workers: Option<Workers>,
    pub(crate) core: Arc<Core>,
}

impl Heap {
    /// A heap with the default options, which may grow to a quarter of physical memory.
    pub fn new() -> Result<Heap, ConfigError> {
        Heap::builder().build()
    }

    /// Starts from the default options.
    pub fn builder() -> HeapBuilder {
        HeapBuilder { options: Ok(Options::default()), policies: Policies::default(), listeners: Vec::new() }
    }

    /// A heap with options in HotSpot's spelling, such as `["-Xmx1g", "-XX:MaxGCPauseMillis=2"]`.
    pub fn with_flags(flags: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Heap, ConfigError> {
        Heap::builder().flags(flags).build()
    }

    /// Attaches the current thread while `action` runs. Every pause waits for it, so it must [poll](Mutator::poll)
    /// often, and wait for locks, threads or input only in a [blocking section](Mutator::blocking).
    ///
    /// Attaching begins with a poll, so a short `action` needs none of its own.
    ///
    /// # Panics
    /// If the thread is attached to any heap already and is not in a blocking section, or is a worker that is running a
    /// listener or a policy.
    pub fn attach<R>(&self, action: impl FnOnce(&mut Mutator) -> R) -> R {
        Mutator::scope(&self.core, action)
    }

    /// The options that the heap was created with.
    pub fn options(&self) -> &Options {
        &self.core.options
    }

    /// The sizes and thread counts that were derived from the options.
    pub fn layout(&self) -> &HeapLayout {
        self.core.layout()
    }

    /// What the collector has done so far, and how full the heap is.
    pub fn statistics(&self) -> Statistics {
        self.core.statistics()
    }

    /// The current pause target.
    pub fn pause_target(&self) -> Duration {
        self.core.pause_target()
    }

    /// Changes the pause target, from the next pause on.
    pub fn set_pause_target(&self, target: Duration) -> Result<(), ConfigError> {
        self.core.set_pause_target(target)
    }

    /// For tests: has concurrent cycles stop when they reach `phase`, or go on again with `None`.
    /// [`Collection::Concurrent`](crate::Collection::Concurrent) then returns when the cycle gets there.
    pub fn hold_marking(&self, phase: Option<MarkingPhase>) {
        self.core.hold_marking(phase);
    }

    /// The off-heap memory that has been reported and not yet released.
    pub fn off_heap(&self) -> Bytes {
        self.core.off_heap.total()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        drop(self.workers.take());
        self.core.off_heap.drop_all();
    }
}

/// Options, policies and listeners for a new [`Heap`]. Later calls override earlier ones, and
/// [`HeapBuilder::build`] reports the first fault.
#[must_use]
pub struct HeapBuilder {
    options: Result<Options, ConfigError>,
    policies: Policies,
    listeners: Vec<Box<dyn Listener>>,
}

impl HeapBuilder {
    fn try_configure(mut self, change: impl FnOnce(&mut Options) -> Result<(), ConfigError>) -> HeapBuilder {
        self.options = self.options.and_then(|mut options| change(&mut options).map(|()| options));
        self
    }

    /// Changes any of the [`Options`].
    pub fn configure(self, change: impl FnOnce(&mut Options)) -> HeapBuilder {
        self.try_configure(|options| {
            change(options);
            Ok(())
        })
    }

    /// Applies flags in HotSpot's spelling.
    pub fn flags(self, flags: impl IntoIterator<Item = impl AsRef<str>>) -> HeapBuilder {
        self.try_configure(|options| options.apply_flags(flags))
    }

    /// Applies the flags in the environment variable `G1GC_OPTIONS`, if it is set.
    pub fn flags_from_environment(self) -> HeapBuilder {
        self.try_configure(Options::apply_environment)
    }

    /// The most that the heap grows to.
    pub fn max_heap(self, size: Bytes) -> HeapBuilder {
        self.configure(|options| options.max_heap = Some(size))
    }

    /// The least that it shrinks to.
    pub fn min_heap(self, size: Bytes) -> HeapBuilder {
        self.configure(|options| options.min_heap = Some(size))
    }

    /// The longest that the program should be stopped for.
    pub fn pause_target(self, target: Duration) -> HeapBuilder {
        self.configure(|options| options.pause_target = target)
    }

    /// The algorithm.
    pub fn collector(self, collector: Collector) -> HeapBuilder {
        self.configure(|options| options.collector = collector)
    }

    /// Adds a listener for the heap's events.
    pub fn listener(mut self, listener: impl Listener) -> HeapBuilder {
        self.listeners.push(Box::new(listener));
        self
    }

    /// Replaces G1's cost model.
    pub fn pause_predictor(mut self, predictor: impl PausePredictor) -> HeapBuilder {
        self.policies.predictor = Predictor::new(Box::new(predictor));
        self
    }

    /// Replaces the policy that sizes G1's eden.
    pub fn eden_sizer(mut self, sizer: impl EdenSizer) -> HeapBuilder {
        self.policies.eden = Box::new(sizer);
        self
    }

    /// Replaces the policy that chooses the old regions of a mixed pause.
    pub fn collection_set_chooser(mut self, chooser: impl CollectionSetChooser) -> HeapBuilder {
        self.policies.chooser = Box::new(chooser);
        self
    }

    /// Checks the options, reserves the memory and starts the workers.
    pub fn build(self) -> Result<Heap, ConfigError> {
        let core = Arc::new(Core::new(self.options?, self.policies, self.listeners)?);
        Ok(Heap { workers: Some(Workers::start(&core)?), core })
    }
}
