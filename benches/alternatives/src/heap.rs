//! What the workloads need from a way of managing memory.
//!
//! As in g1gc, a collector runs only when the program polls, so between polls references need no roots. Every use is
//! generic and inlined, and the `Side` and `Link` arguments are constants, so the traits cost nothing at run time.

use crate::Error;

pub trait Heap: 'static {
    /// The objects, as seen between two polls.
    type Objects<'m>: Trees;

    fn enter<R>(&mut self, work: impl for<'m> FnOnce(&mut Self::Objects<'m>) -> R) -> R;

    /// Lets the collector run. Fails when the live objects do not fit.
    #[inline(always)]
    fn poll(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// MMTk's pauses, or gc-arena's finished cycles.
    fn collections(&self) -> u64 {
        0
    }
}

pub trait Trees {
    type Tree;

    fn new_tree(&mut self, children: Option<[Self::Tree; 2]>) -> Self::Tree;
    /// Borrows the children, so that a walk changes no reference count.
    fn with_children<R>(&self, tree: &Self::Tree, visit: impl FnOnce(&Self::Tree, &Self::Tree) -> R) -> Option<R>;
    fn take_children(&self, tree: Self::Tree) -> Option<[Self::Tree; 2]>;
    /// A stack of roots.
    fn held_trees(&mut self) -> &mut Vec<Self::Tree>;
}

#[derive(Clone, Copy)]
pub enum Side {
    Left,
    Right,
}

/// The nodes of the splay tree.
pub trait Nodes: Trees {
    type Node: Clone;

    fn new_node(&mut self, key: i64, payload: Option<Self::Tree>) -> Self::Node;
    fn node_key(&self, node: &Self::Node) -> i64;
    fn with_payload<R>(&self, node: &Self::Node, visit: impl FnOnce(&Self::Tree) -> R) -> Option<R>;
    fn child(&self, node: &Self::Node, side: Side) -> Option<Self::Node>;
    fn set_child(&mut self, node: &Self::Node, side: Side, child: Option<Self::Node>);
    /// A root.
    fn held_node(&mut self) -> &mut Option<Self::Node>;
}

#[derive(Clone, Copy)]
pub enum Link {
    Chain,
    Older,
    Newer,
}

/// The entries of the cache, and its one array of buckets, which is a root.
pub trait Entries {
    type Entry: Clone;

    /// The entry's value is `length` bytes, all zero but the first, which is the key's lowest. Length 0 means no value.
    fn new_entry(&mut self, key: u64, length: usize) -> Self::Entry;
    fn entry_key(&self, entry: &Self::Entry) -> u64;
    /// The value's first byte and its length.
    fn value(&self, entry: &Self::Entry) -> (u8, usize);
    fn same_entry(&self, one: &Self::Entry, other: &Self::Entry) -> bool;
    fn link(&self, entry: &Self::Entry, link: Link) -> Option<Self::Entry>;
    fn set_link(&mut self, entry: &Self::Entry, link: Link, target: Option<Self::Entry>);
    /// Gives up the last reference to an entry.
    #[inline(always)]
    fn release(&mut self, _entry: Self::Entry) {}
    fn new_buckets(&mut self, count: usize);
    fn bucket(&self, index: usize) -> Option<Self::Entry>;
    fn set_bucket(&mut self, index: usize, entry: Option<Self::Entry>);
    /// A root.
    fn held_entry(&mut self) -> &mut Option<Self::Entry>;
}

/// An entry's value, for the systems that keep it in `malloc`'s memory.
#[inline(always)]
pub fn boxed_value(key: u64, length: usize) -> Box<[u8]> {
    let mut value = vec![0; length].into_boxed_slice();
    if let Some(first) = value.first_mut() {
        *first = key as u8;
    }
    value
}
