//! `trees` and `phases`, which build and walk binary trees.

use g1gc::{Always, Error, Gc, Mutator, Ref, Root, Trace};

use super::{Clock, Rng};

/// Building or counting a tree of this depth begins with a tick, so any deeper tree must be held in roots.
const TICK_DEPTH: usize = 8;

#[derive(Trace)]
pub struct Tree {
    left: Ref<Tree>,
    right: Ref<Tree>,
}

impl Tree {
    /// Builds without ticking.
    #[inline(always)]
    pub fn grow(m: &Mutator, depth: usize) -> Result<Gc<'_, Tree>, Error> {
        if depth == 0 { m.alloc(NewTree { left: None, right: None }) } else { Tree::grow_branch(m, depth) }
    }

    fn grow_branch(m: &Mutator, depth: usize) -> Result<Gc<'_, Tree>, Error> {
        let (left, right) = (Tree::grow(m, depth - 1)?, Tree::grow(m, depth - 1)?);
        m.alloc(NewTree { left: Some(left), right: Some(right) })
    }

    /// Counts without ticking.
    #[inline(always)]
    pub fn nodes(&self, m: &Mutator) -> u64 {
        self.left.get(m).map_or(1, |left| self.branch_nodes(m, &left))
    }

    fn branch_nodes(&self, m: &Mutator, left: &Tree) -> u64 {
        1 + left.nodes(m) + self.right.get(m).map_or(0, |right| right.nodes(m))
    }
}

fn build(m: &mut Mutator, depth: usize, clock: &mut Clock) -> Result<Root<Always<Tree>>, Error> {
    if depth == TICK_DEPTH {
        clock.tick(m)?;
    }
    if depth <= TICK_DEPTH {
        return Ok(m.root(Tree::grow(m, depth)?));
    }
    let (left, right) = (build(m, depth - 1, clock)?, build(m, depth - 1, clock)?);
    Ok(m.root(m.alloc(NewTree { left: Some(left.get(m)), right: Some(right.get(m)) })?))
}

fn count(m: &mut Mutator, tree: Root<Always<Tree>>, depth: usize, clock: &mut Clock) -> Result<u64, Error> {
    if depth == TICK_DEPTH {
        clock.tick(m)?;
    }
    if depth <= TICK_DEPTH {
        return Ok(tree.get(m).nodes(m));
    }
    let children = [&tree.get(m).left, &tree.get(m).right].map(|child| child.get(m).map(|child| m.root(child)));
    children.into_iter().flatten().try_fold(1, |sum, child| Ok(sum + count(m, child, depth - 1, clock)?))
}

fn build_and_count(m: &mut Mutator, depth: usize, clock: &mut Clock) -> Result<u64, Error> {
    if depth < TICK_DEPTH {
        return Ok(Tree::grow(m, depth)?.nodes(m));
    }
    let tree = build(m, depth, clock)?;
    count(m, tree, depth, clock)
}

/// One lasting tree of depth `size`; about `ops` nodes of passing trees at every fourth depth.
pub fn trees(m: &mut Mutator, size: usize, ops: u64, _: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let lasting = build(m, size, clock)?;
    let mut sum = 0;
    for depth in (4..size).step_by(4) {
        for step in 0..(ops >> (depth + 1)).max(1) {
            sum += build_and_count(m, depth, clock)?;
            if step % 16 == 0 {
                clock.tick(m)?;
            }
        }
    }
    Ok(sum + count(m, lasting, size, clock)?)
}

/// Quiet spells in which nothing survives, then without warning `size` trees that all do.
pub fn phases(m: &mut Mutator, size: usize, ops: u64, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let kept = m.new_array::<Ref<Tree>>(size)?;
    let mut sum = 0;
    for _ in 0..ops {
        for _ in 0..4 * size + rng.below(8 * size) {
            sum += build_and_count(m, 8, clock)?;
        }
        for index in 0..size {
            if let Some(old) = kept.get(m)[index].get(m).map(|old| m.root(old)) {
                sum += count(m, old, 8, clock)?;
            }
            let new = build(m, 8, clock)?;
            kept.get(m)[index].set(m, Some(new.get(m)));
        }
    }
    Ok(sum)
}
