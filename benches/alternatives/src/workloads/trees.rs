//! One lasting tree of depth `size`; about `ops` nodes of passing trees at every fourth depth.

use super::{Job, tick};
use crate::Error;
use crate::clock::Clock;
use crate::heap::{Heap, Trees};
use crate::rng::Rng;

/// Building or counting a tree of this depth begins with a tick, so any deeper tree must be held in roots.
const TICK_DEPTH: usize = 8;

/// Builds without ticking.
#[inline(always)]
pub fn grow<O: Trees>(objects: &mut O, depth: usize) -> O::Tree {
    if depth == 0 { objects.new_tree(None) } else { grow_branch(objects, depth) }
}

fn grow_branch<O: Trees>(objects: &mut O, depth: usize) -> O::Tree {
    let children = [grow(objects, depth - 1), grow(objects, depth - 1)];
    objects.new_tree(Some(children))
}

/// Counts without ticking.
#[inline(always)]
pub fn nodes<O: Trees>(objects: &O, tree: &O::Tree) -> u64 {
    objects.with_children(tree, |left, right| branch_nodes(objects, left, right)).unwrap_or(1)
}

fn branch_nodes<O: Trees>(objects: &O, left: &O::Tree, right: &O::Tree) -> u64 {
    1 + nodes(objects, left) + nodes(objects, right)
}

#[inline(always)]
fn pop<O: Trees>(objects: &mut O) -> O::Tree {
    objects.held_trees().pop().expect("a tree is held")
}

/// Pushes a new tree on the stack of roots.
fn build(heap: &mut impl Heap, depth: usize, clock: &mut Clock) -> Result<(), Error> {
    if depth == TICK_DEPTH {
        tick(heap, clock)?;
    }
    if depth > TICK_DEPTH {
        build(heap, depth - 1, clock)?;
        build(heap, depth - 1, clock)?;
    }
    heap.enter(|objects| {
        let tree = if depth > TICK_DEPTH {
            let (right, left) = (pop(objects), pop(objects));
            objects.new_tree(Some([left, right]))
        } else {
            grow(objects, depth)
        };
        objects.held_trees().push(tree);
    });
    Ok(())
}

/// Pops a tree and counts it. It is given up piece by piece, so `Box` and `Rc` never stall to free a whole tree.
fn count(heap: &mut impl Heap, depth: usize, clock: &mut Clock) -> Result<u64, Error> {
    if depth == TICK_DEPTH {
        tick(heap, clock)?;
    }
    if depth <= TICK_DEPTH {
        return Ok(heap.enter(|objects| {
            let tree = pop(objects);
            nodes(objects, &tree)
        }));
    }
    heap.enter(|objects| {
        let tree = pop(objects);
        let [left, right] = objects.take_children(tree).expect("a deep tree has children");
        objects.held_trees().extend([right, left]);
    });
    Ok(1 + count(heap, depth - 1, clock)? + count(heap, depth - 1, clock)?)
}

fn build_and_count(heap: &mut impl Heap, depth: usize, clock: &mut Clock) -> Result<u64, Error> {
    if depth < TICK_DEPTH {
        return Ok(heap.enter(|objects| {
            let tree = grow(objects, depth);
            nodes(objects, &tree)
        }));
    }
    build(heap, depth, clock)?;
    count(heap, depth, clock)
}

pub fn run<H: Heap>(heap: &mut H, Job { size, ops }: Job, _: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    build(heap, size, clock)?;
    let mut sum = 0;
    for depth in (4..size).step_by(4) {
        for step in 0..(ops >> (depth + 1)).max(1) {
            sum += build_and_count(heap, depth, clock)?;
            if step % 16 == 0 {
                tick(heap, clock)?;
            }
        }
    }
    Ok(sum + count(heap, size, clock)?)
}
