//! One tracer's private work.
//!
//! What lies near the object being scanned is probably in the cache, and is taken depth first. All else passes
//! through a short queue, so that many misses overlap: a tracer may prefetch for an item as it comes in, and again,
//! knowing what the first fetched, half-way.

use crate::object::Address;
use crate::sync::prefetch;

const QUEUE_LENGTH: usize = 32;
const CACHE_LINE_BYTES: usize = 64;
const ADJACENT_BYTES: usize = 128;
const NEAR_BYTES: usize = 1024;
const STEPS_AHEAD: usize = 8;
/// The most that is handed to a thief at once.
const SHARE_LIMIT: usize = 1024;

/// Says whether `child` is near `parent`. If so, more probably follows the same way, and is prefetched.
///
/// Only a parent's first near child may fetch many lines, which bounds the work for each object.
#[inline(always)]
pub fn follow_near(child: Address, parent: Address, is_first: bool) -> bool {
    let step = child.0.wrapping_sub(parent.0);
    let is_within = |bytes: usize| step.wrapping_add(bytes) < 2 * bytes;
    if is_within(ADJACENT_BYTES) {
        prefetch(child.0.wrapping_add(step.wrapping_mul(STEPS_AHEAD)));
    } else if is_first && is_within(NEAR_BYTES) {
        // What lies between is probably a sibling's, and the child has about as much again.
        let end = child.0.wrapping_add(step);
        let mut line = parent.0.min(end);
        while line < parent.0.max(end) {
            prefetch(line);
            line += CACHE_LINE_BYTES;
        }
    }
    is_within(NEAR_BYTES)
}

/// Fetches the start of a far object, and what lies before it: what it refers to was often made just before it.
#[inline(always)]
pub fn prefetch_object(object: Address) {
    prefetch(object.0 + 24);
    prefetch(object.0 - 40);
}

pub struct Frontier<T> {
    near: Vec<T>,
    far: Vec<T>,
    queue: [T; QUEUE_LENGTH],
    /// Positions in the queue, in rising order.
    taken: usize,
    half_way: usize,
    queued: usize,
}

impl<T: Copy> Frontier<T> {
    /// `blank` fills the unused places, and is never returned.
    pub fn new(blank: T) -> Frontier<T> {
        Frontier { near: Vec::new(), far: Vec::new(), queue: [blank; QUEUE_LENGTH], taken: 0, half_way: 0, queued: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, item: T, near: bool) {
        if near { self.near.push(item) } else { self.far.push(item) }
    }

    #[inline(always)]
    pub fn pop_near(&mut self) -> Option<T> {
        self.near.pop()
    }

    #[inline(always)]
    pub fn pop(&mut self, on_entry: impl Fn(T), at_half_way: impl Fn(T)) -> Option<T> {
        if let Some(item) = self.pop_near() {
            return Some(item);
        }
        while self.queued - self.taken < QUEUE_LENGTH
            && let Some(item) = self.far.pop()
        {
            on_entry(item);
            self.queue[self.queued % QUEUE_LENGTH] = item;
            self.queued += 1;
        }
        while self.half_way < self.queued.min(self.taken + QUEUE_LENGTH / 2) {
            at_half_way(self.queue[self.half_way % QUEUE_LENGTH]);
            self.half_way += 1;
        }
        (self.taken < self.queued).then(|| {
            self.taken += 1;
            self.queue[(self.taken - 1) % QUEUE_LENGTH]
        })
    }

    pub fn len(&self) -> usize {
        self.near.len() + self.far.len() + (self.queued - self.taken)
    }

    /// How many far items have been popped.
    pub fn far_taken(&self) -> usize {
        self.taken
    }

    pub fn adopt(&mut self, mut items: Vec<T>) {
        if items.len() > self.far.len() {
            std::mem::swap(&mut items, &mut self.far);
        }
        self.far.append(&mut items);
    }

    /// Gives up some of the work, if there is enough to split.
    pub fn split(&mut self) -> Option<Vec<T>> {
        let stack = if self.far.len() >= self.near.len() { &mut self.far } else { &mut self.near };
        match stack.len() {
            0 | 1 => None,
            // The oldest entries lead to the most work, but taking them shifts all the others.
            short if short <= 2 * SHARE_LIMIT => Some(stack.drain(..short / 2).collect()),
            long => Some(stack.split_off(long - SHARE_LIMIT)),
        }
    }

    /// Gives up all of the work, in time that does not depend on how much there is.
    pub fn take_all(&mut self) -> impl Iterator<Item = Vec<T>> + use<T> {
        self.near.extend((self.taken..self.queued).map(|position| self.queue[position % QUEUE_LENGTH]));
        (self.taken, self.half_way) = (self.queued, self.queued);
        [std::mem::take(&mut self.near), std::mem::take(&mut self.far)].into_iter().filter(|items| !items.is_empty())
    }
}
