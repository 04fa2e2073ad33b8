//! A splay tree of `size` nodes with 31-node payloads; a step adds one and drops one at random.

use g1gc::{Error, Gc, Mutator, Ref, Trace};

use super::trees::Tree;
use super::{Clock, Rng, fold};

#[derive(Trace)]
struct Node {
    key: i64,
    payload: Ref<Tree>,
    left: Ref<Node>,
    right: Ref<Node>,
}

fn new_node(m: &Mutator, key: i64) -> Result<Gc<'_, Node>, Error> {
    m.alloc(NewNode { key, payload: Some(Tree::grow(m, 4)?), left: None, right: None })
}

/// Top-down splay: the node nearest to `key` becomes the root.
fn splay_at<'m>(m: &'m Mutator, mut node: Gc<'m, Node>, key: i64) -> Result<Gc<'m, Node>, Error> {
    let spine = m.alloc(NewNode { key: 0, payload: None, left: None, right: None })?;
    let (mut low, mut high) = (spine, spine);
    while key != node.key {
        if key < node.key {
            if let Some(child) = node.left.get(m).filter(|child| key < child.key) {
                node.left.set(m, child.right.get(m));
                child.right.set(m, Some(node));
                node = child;
            }
            let Some(next) = node.left.get(m) else { break };
            high.left.set(m, Some(node));
            (high, node) = (node, next);
        } else {
            if let Some(child) = node.right.get(m).filter(|child| key > child.key) {
                node.right.set(m, child.left.get(m));
                child.left.set(m, Some(node));
                node = child;
            }
            let Some(next) = node.right.get(m) else { break };
            low.right.set(m, Some(node));
            (low, node) = (node, next);
        }
    }
    low.right.set(m, node.left.get(m));
    high.left.set(m, node.right.get(m));
    node.left.set(m, spine.right.get(m));
    node.right.set(m, spine.left.get(m));
    Ok(node)
}

fn insert<'m>(m: &'m Mutator, root: Gc<'m, Node>, key: i64) -> Result<Gc<'m, Node>, Error> {
    let root = splay_at(m, root, key)?;
    let added = new_node(m, key)?;
    if key > root.key {
        added.left.set(m, Some(root));
        added.right.set(m, root.right.get(m));
        root.right.set(m, None);
    } else {
        added.right.set(m, Some(root));
        added.left.set(m, root.left.get(m));
        root.left.set(m, None);
    }
    Ok(added)
}

/// The tree without its root, `gone`.
fn remove<'m>(m: &'m Mutator, gone: Gc<'m, Node>) -> Result<Gc<'m, Node>, Error> {
    let Some(left) = gone.left.get(m) else { return Ok(gone.right.get(m).expect("a node was just added")) };
    let root = splay_at(m, left, gone.key)?;
    root.right.set(m, gone.right.get(m));
    Ok(root)
}

pub fn run(m: &mut Mutator, size: usize, ops: u64, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let tree = m.root(new_node(m, rng.next() as i64)?);
    let mut sum = 0;
    clock.run_steps(m, ops, 8, |m, steps| {
        let mut root = tree.get(m);
        for step in steps {
            root = insert(m, root, rng.next() as i64)?;
            if step >= size as u64 {
                let gone = splay_at(m, root, rng.next() as i64)?;
                let payload = gone.payload.get(m).map_or(0, |payload| payload.nodes(m));
                sum = fold(sum, (gone.key as u64).wrapping_add(payload));
                root = remove(m, gone)?;
            }
        }
        tree.set(m, root);
        Ok(())
    })?;
    Ok(sum)
}
