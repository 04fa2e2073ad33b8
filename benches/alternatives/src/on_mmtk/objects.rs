//! The workloads' objects on MMTk's heap.
//!
//! The workloads are generic, so they can neither mistake one kind of reference for another nor keep one across a
//! poll. The safety of each access below rests on that.

use super::MmtkHeap;
use super::object::{HEADER_BYTES, Header, Ref, Shape, Slot, header};
use crate::heap::{Entries, Link, Nodes, Side, Trees};

/// A node's references are its two children, then its payload.
const PAYLOAD: usize = 2;
/// An entry's references are its three links, then its value.
const VALUE: usize = 3;

/// # Safety
/// The object has more than `index` references.
#[inline(always)]
unsafe fn load(object: Ref, index: usize) -> Option<Ref> {
    // SAFETY: by the caller's promise.
    unsafe { Slot::field(object.object(), index) }.get()
}

/// A new object is young, or already marked, so it is filled in without a barrier.
///
/// # Safety
/// The object is new, and has more than `index` references.
#[inline(always)]
unsafe fn fill(object: Ref, index: usize, target: Option<Ref>) {
    // SAFETY: by the caller's promise; no other thread has seen the object.
    unsafe { Slot::field(object.object(), index).0.store(Ref::bits(target)) }
}

/// Where the key is in a keyed object whose last reference is number `last`.
#[inline(always)]
fn key_of(object: Ref, last: usize) -> *mut u64 {
    (object.address() + Header::new(Shape::Refs, last + 1).object_bytes()).to_mut_ptr()
}

impl<const BARRIER: bool> MmtkHeap<BARRIER> {
    /// A keyed object whose last reference, number `last`, is `target`.
    #[inline(always)]
    fn new_keyed(&mut self, key: u64, last: usize, target: Option<Ref>) -> Ref {
        let object = self.allocate(Header::new(Shape::Keyed, last + 1));
        // SAFETY: the object is new, and has room for both.
        unsafe {
            fill(object, last, target);
            key_of(object, last).write(key);
        }
        object
    }

    #[inline(always)]
    fn buckets_with(&self, index: usize) -> Ref {
        self.buckets.filter(|buckets| index < header(buckets.object()).length()).expect("the bucket exists")
    }
}

impl<const BARRIER: bool> Trees for MmtkHeap<BARRIER> {
    type Tree = Ref;

    #[inline(always)]
    fn new_tree(&mut self, children: Option<[Ref; 2]>) -> Ref {
        let tree = self.allocate(Header::new(Shape::Refs, 2));
        if let Some([left, right]) = children {
            // SAFETY: the tree is new, and has two references.
            unsafe {
                fill(tree, 0, Some(left));
                fill(tree, 1, Some(right));
            }
        }
        tree
    }

    #[inline(always)]
    fn with_children<R>(&self, tree: &Ref, visit: impl FnOnce(&Ref, &Ref) -> R) -> Option<R> {
        self.take_children(*tree).map(|[left, right]| visit(&left, &right))
    }

    #[inline(always)]
    fn take_children(&self, tree: Ref) -> Option<[Ref; 2]> {
        // SAFETY: a tree has two references.
        unsafe { Some([load(tree, 0)?, load(tree, 1)?]) }
    }

    fn held_trees(&mut self) -> &mut Vec<Ref> {
        &mut self.trees
    }
}

impl<const BARRIER: bool> Nodes for MmtkHeap<BARRIER> {
    type Node = Ref;

    #[inline(always)]
    fn new_node(&mut self, key: i64, payload: Option<Ref>) -> Ref {
        self.new_keyed(key as u64, PAYLOAD, payload)
    }

    #[inline(always)]
    fn node_key(&self, node: &Ref) -> i64 {
        // SAFETY: a node is keyed, and its payload is its last reference.
        unsafe { key_of(*node, PAYLOAD).read() as i64 }
    }

    #[inline(always)]
    fn with_payload<R>(&self, node: &Ref, visit: impl FnOnce(&Ref) -> R) -> Option<R> {
        // SAFETY: a node has a field for its payload.
        unsafe { load(*node, PAYLOAD) }.as_ref().map(visit)
    }

    #[inline(always)]
    fn child(&self, node: &Ref, side: Side) -> Option<Ref> {
        // SAFETY: a node has a field for each side.
        unsafe { load(*node, side as usize) }
    }

    #[inline(always)]
    fn set_child(&mut self, node: &Ref, side: Side, child: Option<Ref>) {
        // SAFETY: a node has a field for each side.
        unsafe { self.store(*node, side as usize, child) }
    }

    fn held_node(&mut self) -> &mut Option<Ref> {
        &mut self.node
    }
}

impl<const BARRIER: bool> Entries for MmtkHeap<BARRIER> {
    type Entry = Ref;

    #[inline(always)]
    fn new_entry(&mut self, key: u64, length: usize) -> Ref {
        let value = (length > 0).then(|| {
            let value = self.allocate(Header::new(Shape::Bytes, length));
            // SAFETY: the value has at least one byte.
            unsafe { (value.address() + HEADER_BYTES).store(key as u8) };
            value
        });
        self.new_keyed(key, VALUE, value)
    }

    #[inline(always)]
    fn entry_key(&self, entry: &Ref) -> u64 {
        // SAFETY: an entry is keyed, and its value is its last reference.
        unsafe { key_of(*entry, VALUE).read() }
    }

    #[inline(always)]
    fn value(&self, entry: &Ref) -> (u8, usize) {
        // SAFETY: an entry has a field for its value, and a value has at least one byte.
        unsafe {
            let value = load(*entry, VALUE).expect("only the end has no value");
            ((value.address() + HEADER_BYTES).load(), header(value.object()).length())
        }
    }

    fn same_entry(&self, one: &Ref, other: &Ref) -> bool {
        one == other
    }

    #[inline(always)]
    fn link(&self, entry: &Ref, link: Link) -> Option<Ref> {
        // SAFETY: an entry has a field for each link.
        unsafe { load(*entry, link as usize) }
    }

    #[inline(always)]
    fn set_link(&mut self, entry: &Ref, link: Link, target: Option<Ref>) {
        // SAFETY: an entry has a field for each link.
        unsafe { self.store(*entry, link as usize, target) }
    }

    fn new_buckets(&mut self, count: usize) {
        self.buckets = Some(self.allocate_slow(Header::new(Shape::Refs, count)));
    }

    #[inline(always)]
    fn bucket(&self, index: usize) -> Option<Ref> {
        // SAFETY: `buckets_with` checks the index.
        unsafe { load(self.buckets_with(index), index) }
    }

    #[inline(always)]
    fn set_bucket(&mut self, index: usize, entry: Option<Ref>) {
        // SAFETY: `buckets_with` checks the index.
        unsafe { self.store(self.buckets_with(index), index, entry) }
    }

    fn held_entry(&mut self) -> &mut Option<Ref> {
        &mut self.entry
    }
}
