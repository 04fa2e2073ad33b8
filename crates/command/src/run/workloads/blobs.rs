//! `size` buffers of 64 KiB to 2 MiB replaced at random, amid small lists: humongous objects.

use g1gc::{Bytes, Error, Mut, Mutator, Ref};

use super::queue::{Link, NewLink};
use super::{Clock, Rng, fold};

/// More than a poll secures.
const LIST_SIZE: Bytes = Bytes::kib(48);

pub fn run(m: &mut Mutator, size: usize, ops: u64, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let (buffers, lists) = (m.new_array::<Ref<[Mut<u8>]>>(size)?, m.new_array::<Ref<Link>>(size)?);
    let mut sum = 0;
    for step in 0..ops {
        let slot = rng.below(size);
        if let Some(old) = buffers.get(m)[slot].get(m) {
            sum = fold(sum, old[old.len() - 1].get().into());
            sum = sum.wrapping_add(Link::total(m, lists.get(m)[slot].get(m)));
        }
        let buffer = m.new_array::<Mut<u8>>(64 << 10 << rng.below(6))?.get(m);
        let stamp = rng.next() as u8;
        for byte in buffer.iter().skip(4095).step_by(4096) {
            // Zero, unless reused memory was not cleared.
            sum = sum.wrapping_add(byte.get().into());
            byte.set(stamp);
        }
        buffers.get(m)[slot].set(m, Some(buffer));
        m.reserve(LIST_SIZE)?;
        let mut list = None;
        for offset in 0..2048 {
            list = Some(m.alloc(NewLink { value: step + offset, next: list })?);
        }
        lists.get(m)[slot].set(m, list);
        clock.tick(m)?;
    }
    Ok(sum)
}
