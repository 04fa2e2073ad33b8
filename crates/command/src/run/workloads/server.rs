//! Requests that build a list and drop it; one in 32 stays as a cart in a table that all threads share.
//!
//! A cart sums to its slot number and each slot is found empty once, so the checksum is the same whichever thread
//! wins a race.

use g1gc::{Always, Bytes, Error, Global, Mutator, Ref};

use super::queue::{Link, NewLink};
use super::{Clock, Rng, fold};

/// At the most, which is more than a poll secures.
const BETWEEN_TICKS: Bytes = Bytes::kib(43);

pub type Carts = Global<Always<[Ref<Link>]>>;

pub fn new_carts(m: &mut Mutator, size: usize) -> Result<Carts, Error> {
    let carts = m.new_array(size)?;
    m.global(carts.get(m))
}

pub fn run(m: &mut Mutator, carts: &Carts, ops: u64, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let (mut sum, mut found_empty) = (0u64, 0);
    clock.run_steps(m, ops, 32, |m, steps| {
        m.reserve(BETWEEN_TICKS)?;
        let carts = carts.get(m).view();
        for step in steps {
            let (mut list, mut total) = (None, 0u64);
            for _ in 0..8 + rng.below(48) {
                let link = m.alloc(NewLink { value: rng.next(), next: list })?;
                (list, total) = (Some(link), total.wrapping_add(link.value));
            }
            list = Some(m.alloc(NewLink { value: total.wrapping_neg(), next: list })?);
            sum = fold(sum, total).wrapping_add(Link::total(m, list));
            if step % 32 == 0 {
                let slot = rng.below(carts.len());
                let ended = carts[slot].swap(m, Some(m.alloc(NewLink { value: slot as u64, next: list })?));
                match ended {
                    None => found_empty += 1,
                    Some(_) => sum = sum.wrapping_sub(slot as u64),
                }
                sum = sum.wrapping_add(Link::total(m, ended));
            }
        }
        Ok(())
    })?;
    Ok(sum.wrapping_add(found_empty))
}
