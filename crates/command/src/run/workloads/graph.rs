//! `size` vertices rewired and replaced at random: the worst case for remembered sets.

use g1gc::{Error, Mutator, Ref, Trace};

use super::{Clock, Rng, fold};

#[derive(Trace)]
struct Vertex {
    id: u64,
    first: Ref<Vertex>,
    second: Ref<Vertex>,
}

pub fn run(m: &mut Mutator, size: usize, ops: u64, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let vertices = m.new_array::<Ref<Vertex>>(size)?;
    clock.run_steps(m, size as u64, 256, |m, ids| {
        let vertices = vertices.get(m).view();
        for id in ids {
            vertices[id as usize].set(m, Some(m.alloc(NewVertex { id, first: None, second: None })?));
        }
        Ok(())
    })?;
    let mut sum = 0u64;
    clock.run_steps(m, ops, 64, |m, steps| {
        let vertices = vertices.get(m).view();
        for step in steps {
            let slot = &vertices[rng.below(size)];
            let (from, to) = (slot.get(m).expect("every slot is filled"), vertices[rng.below(size)].get(m));
            if step % 2 == 0 {
                if let Some(first) = from.first.get(m) {
                    sum = fold(sum, first.id);
                }
                if let Some(second) = from.second.get(m) {
                    sum = sum.wrapping_add(second.id);
                }
                from.first.set(m, to);
            } else {
                let added = m.alloc(NewVertex { id: size as u64 + step, first: None, second: None })?;
                added.first.set(m, to);
                added.second.set(m, from.first.get(m));
                from.second.set(m, None);
                from.first.set(m, None);
                slot.set(m, Some(added));
            }
        }
        Ok(())
    })?;
    Ok(sum)
}
