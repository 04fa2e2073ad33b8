//! Single ownership, as safe Rust is usually written.
//!
//! Trees and splay nodes are boxes. A box cannot be in a doubly linked list, so the cache keeps its entries in a vector,
//! links them by index, and boxes only their values.

use std::cmp::Ordering;
use std::num::NonZeroU32;

use crate::Error;
use crate::clock::Clock;
use crate::heap::{Entries, Heap, Link, Trees, boxed_value};
use crate::rng::Rng;
use crate::workloads::splay::{PAYLOAD_DEPTH, STEPS_PER_TICK};
use crate::workloads::trees::{grow, nodes};
use crate::workloads::{Job, fold, run_steps};

pub struct Tree(Option<[Box<Tree>; 2]>);

/// An entry's place in the vector, counted from 1.
type Place = NonZeroU32;

struct Entry {
    key: u64,
    value: Box<[u8]>,
    links: [Option<Place>; 3],
}

#[derive(Default)]
pub struct BoxHeap {
    #[expect(clippy::vec_box, reason = "the boxes move into their parents")]
    trees: Vec<Box<Tree>>,
    entries: Vec<Entry>,
    vacant: Vec<Place>,
    end: Option<Place>,
    buckets: Vec<Option<Place>>,
}

impl Heap for BoxHeap {
    type Objects<'m> = BoxHeap;

    #[inline(always)]
    fn enter<R>(&mut self, work: impl for<'m> FnOnce(&mut Self::Objects<'m>) -> R) -> R {
        work(self)
    }
}

impl Trees for BoxHeap {
    type Tree = Box<Tree>;

    #[inline(always)]
    fn new_tree(&mut self, children: Option<[Box<Tree>; 2]>) -> Box<Tree> {
        Box::new(Tree(children))
    }

    #[inline(always)]
    fn with_children<R>(&self, tree: &Box<Tree>, visit: impl FnOnce(&Box<Tree>, &Box<Tree>) -> R) -> Option<R> {
        tree.0.as_ref().map(|[left, right]| visit(left, right))
    }

    fn take_children(&self, tree: Box<Tree>) -> Option<[Box<Tree>; 2]> {
        tree.0
    }

    fn held_trees(&mut self) -> &mut Vec<Box<Tree>> {
        &mut self.trees
    }
}

#[inline(always)]
fn index(place: &Place) -> usize {
    place.get() as usize - 1
}

impl Entries for BoxHeap {
    type Entry = Place;

    #[inline(always)]
    fn new_entry(&mut self, key: u64, length: usize) -> Place {
        let entry = Entry { key, value: boxed_value(key, length), links: [None; 3] };
        if let Some(place) = self.vacant.pop() {
            self.entries[index(&place)] = entry;
            return place;
        }
        self.entries.push(entry);
        Place::new(self.entries.len() as u32).expect("an entry was just added")
    }

    fn entry_key(&self, entry: &Place) -> u64 {
        self.entries[index(entry)].key
    }

    fn value(&self, entry: &Place) -> (u8, usize) {
        let value = &self.entries[index(entry)].value;
        (value[0], value.len())
    }

    fn same_entry(&self, one: &Place, other: &Place) -> bool {
        one == other
    }

    #[inline(always)]
    fn link(&self, entry: &Place, link: Link) -> Option<Place> {
        self.entries[index(entry)].links[link as usize]
    }

    #[inline(always)]
    fn set_link(&mut self, entry: &Place, link: Link, target: Option<Place>) {
        self.entries[index(entry)].links[link as usize] = target;
    }

    #[inline(always)]
    fn release(&mut self, entry: Place) {
        self.vacant.push(entry);
    }

    fn new_buckets(&mut self, count: usize) {
        self.buckets = vec![None; count];
        // The table's entries, the end of the list, and the newcomer that causes an eviction.
        self.entries.reserve(count + 2);
    }

    fn bucket(&self, index: usize) -> Option<Place> {
        self.buckets[index]
    }

    fn set_bucket(&mut self, index: usize, entry: Option<Place>) {
        self.buckets[index] = entry;
    }

    fn held_entry(&mut self) -> &mut Option<Place> {
        &mut self.end
    }
}

struct Node {
    key: i64,
    payload: Box<Tree>,
    left: Option<Box<Node>>,
    right: Option<Box<Node>>,
}

fn new_node(heap: &mut BoxHeap, key: i64) -> Box<Node> {
    Box::new(Node { key, payload: grow(heap, PAYLOAD_DEPTH), left: None, right: None })
}

/// Top-down splay. Borrowed holes stand in for the spine node, which is therefore not allocated.
fn splay_at(mut node: Box<Node>, key: i64) -> Box<Node> {
    let (mut lower, mut higher) = (None, None);
    let (mut low, mut high): (&mut Option<Box<Node>>, &mut Option<Box<Node>>) = (&mut lower, &mut higher);
    loop {
        match key.cmp(&node.key) {
            Ordering::Less => {
                if let Some(mut child) = node.left.take_if(|child| key < child.key) {
                    node.left = child.right.take();
                    child.right = Some(node);
                    node = child;
                }
                let Some(next) = node.left.take() else { break };
                high = &mut high.insert(node).left;
                node = next;
            }
            Ordering::Greater => {
                if let Some(mut child) = node.right.take_if(|child| key > child.key) {
                    node.right = child.left.take();
                    child.left = Some(node);
                    node = child;
                }
                let Some(next) = node.right.take() else { break };
                low = &mut low.insert(node).right;
                node = next;
            }
            Ordering::Equal => break,
        }
    }
    (*low, *high) = (node.left.take(), node.right.take());
    (node.left, node.right) = (lower, higher);
    node
}

fn insert(heap: &mut BoxHeap, root: Box<Node>, key: i64) -> Box<Node> {
    let mut root = splay_at(root, key);
    let mut added = new_node(heap, key);
    if key > root.key {
        added.right = root.right.take();
        added.left = Some(root);
    } else {
        added.left = root.left.take();
        added.right = Some(root);
    }
    added
}

/// The tree without its root, `gone`.
fn remove(gone: Node) -> Box<Node> {
    let Some(left) = gone.left else { return gone.right.expect("a node was just added") };
    let mut root = splay_at(left, gone.key);
    root.right = gone.right;
    root
}

/// The `splay` workload. The shared one needs several references to a node.
pub fn splay(heap: &mut BoxHeap, Job { size, ops }: Job, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let (mut tree, mut sum) = (Some(new_node(heap, rng.next() as i64)), 0);
    run_steps(heap, clock, ops, STEPS_PER_TICK, |heap, steps| {
        let mut root = tree.take().expect("the root is held");
        for step in steps {
            root = insert(heap, root, rng.next() as i64);
            if step >= size as u64 {
                let gone = splay_at(root, rng.next() as i64);
                sum = fold(sum, (gone.key as u64).wrapping_add(nodes(heap, &gone.payload)));
                root = remove(*gone);
            }
        }
        tree = Some(root);
    })?;
    std::mem::forget(tree);
    Ok(sum)
}
