//! Reference counts: every object is an `Rc`, and a field that changes is a `Cell`.

use std::cell::Cell;
use std::rc::Rc;

use crate::heap::{Entries, Heap, Link, Nodes, Side, Trees, boxed_value};

type Field<T> = Cell<Option<Rc<T>>>;

pub struct Tree(Option<[Rc<Tree>; 2]>);

pub struct Node {
    key: i64,
    payload: Option<Rc<Tree>>,
    children: [Field<Node>; 2],
}

/// The links are all strong, which is quicker than `Weak`. Eviction breaks their cycles.
pub struct Entry {
    key: u64,
    value: Box<[u8]>,
    links: [Field<Entry>; 3],
}

#[derive(Default)]
pub struct RcHeap {
    trees: Vec<Rc<Tree>>,
    node: Option<Rc<Node>>,
    entry: Option<Rc<Entry>>,
    buckets: Vec<Option<Rc<Entry>>>,
}

#[inline(always)]
fn read<T>(field: &Field<T>) -> Option<Rc<T>> {
    // SAFETY: cloning an `Rc` runs no other code, so the cell cannot be written while it is borrowed.
    unsafe { (*field.as_ptr()).clone() }
}

impl Heap for RcHeap {
    type Objects<'m> = RcHeap;

    #[inline(always)]
    fn enter<R>(&mut self, work: impl for<'m> FnOnce(&mut Self::Objects<'m>) -> R) -> R {
        work(self)
    }
}

impl Trees for RcHeap {
    type Tree = Rc<Tree>;

    #[inline(always)]
    fn new_tree(&mut self, children: Option<[Rc<Tree>; 2]>) -> Rc<Tree> {
        Rc::new(Tree(children))
    }

    #[inline(always)]
    fn with_children<R>(&self, tree: &Rc<Tree>, visit: impl FnOnce(&Rc<Tree>, &Rc<Tree>) -> R) -> Option<R> {
        tree.0.as_ref().map(|[left, right]| visit(left, right))
    }

    fn take_children(&self, tree: Rc<Tree>) -> Option<[Rc<Tree>; 2]> {
        tree.0.clone()
    }

    fn held_trees(&mut self) -> &mut Vec<Rc<Tree>> {
        &mut self.trees
    }
}

impl Nodes for RcHeap {
    type Node = Rc<Node>;

    fn new_node(&mut self, key: i64, payload: Option<Rc<Tree>>) -> Rc<Node> {
        Rc::new(Node { key, payload, children: Default::default() })
    }

    fn node_key(&self, node: &Rc<Node>) -> i64 {
        node.key
    }

    fn with_payload<R>(&self, node: &Rc<Node>, visit: impl FnOnce(&Rc<Tree>) -> R) -> Option<R> {
        node.payload.as_ref().map(visit)
    }

    #[inline(always)]
    fn child(&self, node: &Rc<Node>, side: Side) -> Option<Rc<Node>> {
        read(&node.children[side as usize])
    }

    #[inline(always)]
    fn set_child(&mut self, node: &Rc<Node>, side: Side, child: Option<Rc<Node>>) {
        node.children[side as usize].set(child);
    }

    fn held_node(&mut self) -> &mut Option<Rc<Node>> {
        &mut self.node
    }
}

impl Entries for RcHeap {
    type Entry = Rc<Entry>;

    fn new_entry(&mut self, key: u64, length: usize) -> Rc<Entry> {
        Rc::new(Entry { key, value: boxed_value(key, length), links: Default::default() })
    }

    fn entry_key(&self, entry: &Rc<Entry>) -> u64 {
        entry.key
    }

    fn value(&self, entry: &Rc<Entry>) -> (u8, usize) {
        (entry.value[0], entry.value.len())
    }

    fn same_entry(&self, one: &Rc<Entry>, other: &Rc<Entry>) -> bool {
        Rc::ptr_eq(one, other)
    }

    #[inline(always)]
    fn link(&self, entry: &Rc<Entry>, link: Link) -> Option<Rc<Entry>> {
        read(&entry.links[link as usize])
    }

    #[inline(always)]
    fn set_link(&mut self, entry: &Rc<Entry>, link: Link, target: Option<Rc<Entry>>) {
        entry.links[link as usize].set(target);
    }

    fn new_buckets(&mut self, count: usize) {
        self.buckets = vec![None; count];
    }

    #[inline(always)]
    fn bucket(&self, index: usize) -> Option<Rc<Entry>> {
        self.buckets[index].clone()
    }

    #[inline(always)]
    fn set_bucket(&mut self, index: usize, entry: Option<Rc<Entry>>) {
        self.buckets[index] = entry;
    }

    fn held_entry(&mut self) -> &mut Option<Rc<Entry>> {
        &mut self.entry
    }
}
