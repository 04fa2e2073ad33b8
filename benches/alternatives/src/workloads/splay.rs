//! A splay tree of `size` nodes with 31-node payloads; a step adds one and drops one at random.

use super::trees::{grow, nodes};
use super::{Job, fold, run_steps};
use crate::Error;
use crate::clock::Clock;
use crate::heap::Side::{self, Left, Right};
use crate::heap::{Heap, Nodes};
use crate::rng::Rng;

pub const PAYLOAD_DEPTH: usize = 4;
pub const STEPS_PER_TICK: u64 = 8;

fn loaded_node<O: Nodes>(objects: &mut O, key: i64) -> O::Node {
    let payload = grow(objects, PAYLOAD_DEPTH);
    objects.new_node(key, Some(payload))
}

#[inline(always)]
fn copy_child<O: Nodes>(objects: &mut O, (to, to_side): (&O::Node, Side), (from, from_side): (&O::Node, Side)) {
    let child = objects.child(from, from_side);
    objects.set_child(to, to_side, child);
}

/// Moves `node` down its `near` side, with a rotation if the key is `beyond` the child, and hangs what it passes from
/// `tail`. False when there is no way down.
#[inline(always)]
fn descend<O: Nodes>(
    objects: &mut O,
    node: &mut O::Node,
    tail: &mut O::Node,
    [near, far]: [Side; 2],
    beyond: impl Fn(i64) -> bool,
) -> bool {
    let Some(mut next) = objects.child(node, near) else { return false };
    if beyond(objects.node_key(&next)) {
        copy_child(objects, (node, near), (&next, far));
        let parent = std::mem::replace(node, next);
        objects.set_child(node, far, Some(parent));
        let Some(child) = objects.child(node, near) else { return false };
        next = child;
    }
    objects.set_child(tail, near, Some(node.clone()));
    *tail = std::mem::replace(node, next);
    true
}

/// Top-down splay: the node nearest to `key` becomes the root.
fn splay_at<O: Nodes>(objects: &mut O, mut node: O::Node, key: i64) -> O::Node {
    let spine = objects.new_node(0, None);
    let (mut low, mut high) = (spine.clone(), spine.clone());
    loop {
        let here = objects.node_key(&node);
        let moved = if key < here {
            descend(objects, &mut node, &mut high, [Left, Right], |child| key < child)
        } else {
            key > here && descend(objects, &mut node, &mut low, [Right, Left], |child| key > child)
        };
        if !moved {
            break;
        }
    }
    copy_child(objects, (&low, Right), (&node, Left));
    copy_child(objects, (&high, Left), (&node, Right));
    copy_child(objects, (&node, Left), (&spine, Right));
    copy_child(objects, (&node, Right), (&spine, Left));
    node
}

fn insert<O: Nodes>(objects: &mut O, root: O::Node, key: i64) -> O::Node {
    let root = splay_at(objects, root, key);
    let added = loaded_node(objects, key);
    let (near, far) = if key > objects.node_key(&root) { (Left, Right) } else { (Right, Left) };
    copy_child(objects, (&added, far), (&root, far));
    objects.set_child(&root, far, None);
    objects.set_child(&added, near, Some(root));
    added
}

/// The tree without its root, `gone`.
fn remove<O: Nodes>(objects: &mut O, gone: O::Node) -> O::Node {
    let Some(left) = objects.child(&gone, Left) else {
        return objects.child(&gone, Right).expect("a node was just added");
    };
    let key = objects.node_key(&gone);
    let root = splay_at(objects, left, key);
    copy_child(objects, (&root, Right), (&gone, Right));
    root
}

pub fn run<H: Heap>(heap: &mut H, Job { size, ops }: Job, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error>
where
    for<'m> H::Objects<'m>: Nodes,
{
    heap.enter(|objects| *objects.held_node() = Some(loaded_node(objects, rng.next() as i64)));
    let mut sum = 0;
    run_steps(heap, clock, ops, STEPS_PER_TICK, |objects, steps| {
        let mut root = objects.held_node().take().expect("the root is held");
        for step in steps {
            root = insert(objects, root, rng.next() as i64);
            if step >= size as u64 {
                let gone = splay_at(objects, root, rng.next() as i64);
                let payload = objects.with_payload(&gone, |payload| nodes(objects, payload)).unwrap_or(0);
                sum = fold(sum, (objects.node_key(&gone) as u64).wrapping_add(payload));
                root = remove(objects, gone);
            }
        }
        *objects.held_node() = Some(root);
    })?;
    Ok(sum)
}
