//! A window over the last `size` messages of 1 KiB: all outlive the young generation.

use g1gc::{Bytes, Error, Mutator, Ref};

use super::{Clock, Rng, fold};

/// A little more than a poll secures.
const BETWEEN_TICKS: Bytes = Bytes::kib(33);

pub fn run(m: &mut Mutator, size: usize, ops: u64, rng: &mut Rng, clock: &mut Clock) -> Result<u64, Error> {
    let window = m.new_array::<Ref<[u8]>>(size)?;
    let mut sum = 0;
    clock.run_steps(m, ops, 32, |m, steps| {
        m.reserve(BETWEEN_TICKS)?;
        let window = window.get(m).view();
        for step in steps {
            let slot = &window[step as usize % size];
            if let Some(old) = slot.get(m) {
                sum = fold(sum, old[step as usize % 1024].into());
            }
            let byte = rng.next() as u8;
            slot.set(m, Some(m.alloc_array(1024, |_| byte)?));
        }
        Ok(())
    })?;
    Ok(sum)
}
