//! gc-arena: incremental mark and sweep over `malloc`.

use gc_arena::arena::CollectionPhase;
use gc_arena::barrier::field;
use gc_arena::{Arena, Collect, Gc, Lock, Mutation, Rootable};

use crate::Error;
use crate::heap::{Entries, Heap, Link, Nodes, Side, Trees, boxed_value};

type Field<'gc, T> = Lock<Option<Gc<'gc, T>>>;
type TreeRef<'gc> = Gc<'gc, Tree<'gc>>;
type NodeRef<'gc> = Gc<'gc, Node<'gc>>;
type EntryRef<'gc> = Gc<'gc, Entry<'gc>>;
type Buckets<'gc> = Gc<'gc, Box<[Field<'gc, Entry<'gc>>]>>;

/// What gc-arena puts before each object: a link to the next, and a tagged table of methods.
const HEADER_BYTES: usize = 2 * size_of::<usize>();

#[derive(Collect)]
#[collect(no_drop)]
pub struct Tree<'gc>(Option<[TreeRef<'gc>; 2]>);

#[derive(Collect)]
#[collect(no_drop)]
pub struct Node<'gc> {
    key: i64,
    payload: Option<TreeRef<'gc>>,
    children: [Field<'gc, Node<'gc>>; 2],
}

/// It owns its value, since a `Gc` of a slice would take a second allocation.
#[derive(Collect)]
#[collect(no_drop)]
pub struct Entry<'gc> {
    key: u64,
    #[collect(require_static)]
    value: Box<[u8]>,
    links: [Field<'gc, Entry<'gc>>; 3],
}

/// Everything allocated so far. gc-arena itself counts objects, and not bytes.
#[derive(Clone, Copy, Default)]
struct Allocated {
    objects: usize,
    bytes: usize,
}

#[derive(Collect, Default)]
#[collect(no_drop)]
struct Roots<'gc> {
    trees: Vec<TreeRef<'gc>>,
    node: Option<NodeRef<'gc>>,
    entry: Option<EntryRef<'gc>>,
    buckets: Option<Buckets<'gc>>,
}

pub enum Schedule {
    /// `Pacing::DEFAULT`, with the debt paid at every poll.
    Incremental,
    /// A whole cycle whenever the objects, taken to be of the mean size, fill the heap.
    WhenFull { heap_bytes: usize },
}

pub struct ArenaHeap {
    arena: Arena<Rootable![Roots<'_>]>,
    schedule: Schedule,
    allocated: Allocated,
    cycles: u64,
}

pub struct Objects<'gc> {
    mutation: &'gc Mutation<'gc>,
    roots: &'gc mut Roots<'gc>,
    allocated: Allocated,
}

impl ArenaHeap {
    pub fn new(schedule: Schedule) -> ArenaHeap {
        let arena = Arena::<Rootable![Roots<'_>]>::new(|_| Roots::default());
        ArenaHeap { arena, schedule, allocated: Allocated::default(), cycles: 0 }
    }

    fn is_fuller_than(&self, heap_bytes: usize) -> bool {
        let Allocated { objects, bytes } = self.allocated;
        self.arena.metrics().total_gc_count() as u128 * bytes as u128 > heap_bytes as u128 * objects as u128
    }
}

impl Heap for ArenaHeap {
    type Objects<'m> = Objects<'m>;

    #[inline(always)]
    fn enter<R>(&mut self, work: impl for<'m> FnOnce(&mut Objects<'m>) -> R) -> R {
        self.arena.mutate_root(|mutation, roots| {
            let mut objects = Objects { mutation, roots, allocated: self.allocated };
            let result = work(&mut objects);
            self.allocated = objects.allocated;
            result
        })
    }

    #[inline]
    fn poll(&mut self) -> Result<(), Error> {
        match self.schedule {
            Schedule::Incremental if self.arena.metrics().allocation_debt() > 0.0 => {
                self.arena.cycle_debt();
                self.cycles += u64::from(self.arena.collection_phase() == CollectionPhase::Sleeping);
            }
            Schedule::WhenFull { heap_bytes } if self.is_fuller_than(heap_bytes) => {
                self.arena.finish_cycle();
                self.cycles += 1;
                if self.is_fuller_than(heap_bytes) {
                    return Err("out of memory: the live objects do not fit in --heap-mb".into());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn collections(&self) -> u64 {
        self.cycles
    }
}

impl<'gc> Objects<'gc> {
    #[inline(always)]
    fn allocate<T: Collect<'gc>>(&mut self, object: T, owned_bytes: usize) -> Gc<'gc, T> {
        self.allocated.objects += 1;
        self.allocated.bytes += HEADER_BYTES + size_of::<T>() + owned_bytes;
        Gc::new(self.mutation, object)
    }

    #[inline(always)]
    fn buckets(&self) -> Buckets<'gc> {
        self.roots.buckets.expect("the buckets were made")
    }
}

impl<'gc> Trees for Objects<'gc> {
    type Tree = TreeRef<'gc>;

    #[inline(always)]
    fn new_tree(&mut self, children: Option<[Self::Tree; 2]>) -> Self::Tree {
        self.allocate(Tree(children), 0)
    }

    #[inline(always)]
    fn with_children<R>(&self, tree: &Self::Tree, visit: impl FnOnce(&Self::Tree, &Self::Tree) -> R) -> Option<R> {
        tree.0.as_ref().map(|[left, right]| visit(left, right))
    }

    fn take_children(&self, tree: Self::Tree) -> Option<[Self::Tree; 2]> {
        tree.0
    }

    fn held_trees(&mut self) -> &mut Vec<Self::Tree> {
        &mut self.roots.trees
    }
}

impl<'gc> Nodes for Objects<'gc> {
    type Node = NodeRef<'gc>;

    #[inline(always)]
    fn new_node(&mut self, key: i64, payload: Option<Self::Tree>) -> Self::Node {
        self.allocate(Node { key, payload, children: Default::default() }, 0)
    }

    fn node_key(&self, node: &Self::Node) -> i64 {
        node.key
    }

    fn with_payload<R>(&self, node: &Self::Node, visit: impl FnOnce(&Self::Tree) -> R) -> Option<R> {
        node.payload.as_ref().map(visit)
    }

    #[inline(always)]
    fn child(&self, node: &Self::Node, side: Side) -> Option<Self::Node> {
        node.children[side as usize].get()
    }

    #[inline(always)]
    fn set_child(&mut self, node: &Self::Node, side: Side, child: Option<Self::Node>) {
        field!(Gc::write(self.mutation, *node), Node, children)[side as usize].unlock().set(child);
    }

    fn held_node(&mut self) -> &mut Option<Self::Node> {
        &mut self.roots.node
    }
}

impl<'gc> Entries for Objects<'gc> {
    type Entry = EntryRef<'gc>;

    #[inline(always)]
    fn new_entry(&mut self, key: u64, length: usize) -> Self::Entry {
        self.allocate(Entry { key, value: boxed_value(key, length), links: Default::default() }, length)
    }

    fn entry_key(&self, entry: &Self::Entry) -> u64 {
        entry.key
    }

    fn value(&self, entry: &Self::Entry) -> (u8, usize) {
        (entry.value[0], entry.value.len())
    }

    fn same_entry(&self, one: &Self::Entry, other: &Self::Entry) -> bool {
        Gc::ptr_eq(*one, *other)
    }

    #[inline(always)]
    fn link(&self, entry: &Self::Entry, link: Link) -> Option<Self::Entry> {
        entry.links[link as usize].get()
    }

    #[inline(always)]
    fn set_link(&mut self, entry: &Self::Entry, link: Link, target: Option<Self::Entry>) {
        field!(Gc::write(self.mutation, *entry), Entry, links)[link as usize].unlock().set(target);
    }

    fn new_buckets(&mut self, count: usize) {
        let buckets: Box<[_]> = (0..count).map(|_| Lock::new(None)).collect();
        self.roots.buckets = Some(self.allocate(buckets, count * size_of::<usize>()));
    }

    #[inline(always)]
    fn bucket(&self, index: usize) -> Option<Self::Entry> {
        self.buckets()[index].get()
    }

    /// The usual barrier would have the whole array traced again, so this marks the entry instead.
    #[inline(always)]
    fn set_bucket(&mut self, index: usize, entry: Option<Self::Entry>) {
        let buckets = self.buckets();
        if let Some(entry) = entry {
            self.mutation.forward_barrier(Some(Gc::erase(buckets)), Gc::erase(entry));
        }
        // SAFETY: the forward barrier above lets the array adopt the entry.
        unsafe { buckets[index].as_cell() }.set(entry);
    }

    fn held_entry(&mut self) -> &mut Option<Self::Entry> {
        &mut self.roots.entry
    }
}
