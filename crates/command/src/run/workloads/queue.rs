//! A linked FIFO of `size` nodes: one long chain, which no tracer can share out.

use g1gc::{Error, Gc, Mutator, Ref, Trace};

use super::{Clock, Rng, fold};

#[derive(Trace)]
pub struct Link {
    pub value: u64,
    pub next: Ref<Link>,
}

impl Link {
    #[inline(always)]
    pub fn total(m: &Mutator, list: Option<Gc<'_, Link>>) -> u64 {
        let (mut total, mut rest) = (0u64, list);
        while let Some(link) = rest {
            total = total.wrapping_add(link.value);
            rest = link.next.get(m);
        }
        total
    }
}

pub fn run(m: &mut Mutator, size: usize, ops: u64, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let first = m.alloc(NewLink { value: 0, next: None })?;
    let (head_root, tail_root) = (m.root(first), m.root(first));
    let mut sum = 0;
    clock.run_steps(m, ops, 1024, |m, steps| {
        let (mut head, mut tail) = (head_root.get(m), tail_root.get(m));
        for step in steps {
            let added = m.alloc(NewLink { value: rng.next(), next: None })?;
            tail.next.set(m, Some(added));
            tail = added;
            if step >= size as u64 {
                let gone = head;
                head = gone.next.get(m).expect("the queue is not empty");
                gone.next.set(m, None);
                sum = fold(sum, gone.value);
            }
        }
        head_root.set(m, head);
        tail_root.set(m, tail);
        Ok(())
    })?;
    Ok(sum)
}
