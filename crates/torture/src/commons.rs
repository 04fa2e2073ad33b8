//! Objects on which all threads race, with no lock between them.

use fastrand::Rng;
use g1gc::{Always, Error, Gc, Global, Mut, Mutator, Ref, Slot, SlotSlice, Tagged, TaggedValue, Trace, Weak};

const SHELF_LENGTH: usize = 96;
const BATONS: u64 = 24;

/// A link of a chain whose stamps count down to a multiple of [`Parcel::LONGEST`].
#[derive(Trace)]
struct Parcel {
    stamp: u64,
    inverse: u64,
    /// The identity hash, once a thread has asked for it.
    hash: Mut<u64>,
    rest: Ref<Parcel>,
}

impl Parcel {
    const LONGEST: u64 = 4;

    fn chain(m: &Mutator, stamp: u64) -> Result<Gc<'_, Parcel>, Error> {
        let rest = (!stamp.is_multiple_of(Parcel::LONGEST)).then(|| Parcel::chain(m, stamp - 1)).transpose()?;
        m.alloc(NewParcel { stamp, inverse: !stamp, hash: 0, rest })
    }

    /// Checks the chain that `value` is or weakly refers to, if any, and returns it.
    fn check<'m>(m: &'m Mutator, value: TaggedValue<'m>) -> Option<Gc<'m, Parcel>> {
        let first = match value.downcast::<Weak<Parcel>>() {
            Some(weak) => weak.get(m)?,
            None => value.as_reference()?.downcast().expect("the commons hold only parcels"),
        };
        let chain = std::iter::successors(Some(first), |parcel| parcel.rest.get(m));
        let expected = (first.stamp - first.stamp % Parcel::LONGEST..=first.stamp).rev().map(|stamp| (stamp, !stamp));
        assert!(chain.map(|parcel| (parcel.stamp, parcel.inverse)).eq(expected), "a shared chain is damaged");
        if first.stamp.is_multiple_of(3) {
            let hash = first.identity_hash(m);
            let (Ok(earlier) | Err(earlier)) = first.hash.compare_exchange(0, hash);
            assert!(earlier == 0 || earlier == hash, "a shared object's identity hash has changed");
        }
        Some(first)
    }
}

pub struct Commons {
    /// Parcels and weak references to them, which any thread may overwrite.
    shelf: Global<Always<[Slot<Tagged>]>>,
    /// Parcels that only change places, so that each is always in one slot or one thread's hands.
    batons: Global<Always<[Slot<Tagged>]>>,
    /// A root to race on.
    latest: Global<Tagged>,
}

impl Commons {
    pub fn new(m: &Mutator) -> Result<Commons, Error> {
        let batons = m.alloc_blank::<Slot<Tagged>>(BATONS as usize + 8)?;
        for (slot, stamp) in batons.iter().zip(0..BATONS) {
            slot.set(m, Parcel::chain(m, stamp)?.into());
        }
        let shelf = m.global(m.alloc_blank::<Slot<Tagged>>(SHELF_LENGTH)?)?;
        Ok(Commons { shelf, batons: m.global(batons)?, latest: m.global(TaggedValue::NULL)? })
    }

    pub fn race(&self, m: &Mutator, random: &mut Rng) -> Result<(), Error> {
        let shelf = self.shelf.get(m).view();
        let mut any_slot = || shelf.get(random.usize(..SHELF_LENGTH + 8)).unwrap_or(self.latest.slot(m));
        let (slot, other) = (any_slot(), any_slot());
        let (value, stamp) = (other.get(m), random.u64(..));
        let (parcel, length) = (Parcel::check(m, value), random.usize(..8));
        let mut any_range = || &shelf[random.usize(..SHELF_LENGTH - length)..][..length];
        let (to, from) = (any_range(), any_range());
        match (random.u8(..12), parcel) {
            (0, _) => _ = Parcel::check(m, slot.swap(m, value)),
            (1, _) => _ = slot.compare_exchange(m, slot.get(m), value).map(|old| Parcel::check(m, old)),
            (2, _) => to.copy_from(m, from),
            (3, _) => to.fill_with_value(m, value),
            (4, Some(parcel)) => slot.set(m, m.weak(parcel)?.into()),
            (5, Some(parcel)) => slot.set(m, parcel.into()),
            (6 | 7, _) => self.pass_batons(m, random)?,
            _ => slot.set(m, Parcel::chain(m, stamp)?.into()),
        }
        Ok(())
    }

    fn pass_batons(&self, m: &Mutator, random: &mut Rng) -> Result<(), Error> {
        let batons = self.batons.get(m).view();
        let mut exchange = |value| batons[random.usize(..batons.len())].swap(m, value);
        let Some(mut held) = Parcel::check(m, exchange(TaggedValue::NULL)) else { return Ok(()) };
        let renewed = Parcel::chain(m, held.stamp);
        held = renewed.unwrap_or(held);
        while let Some(next) = Parcel::check(m, exchange(held.into())) {
            held = next;
        }
        renewed.map(drop)
    }

    /// Checks everything, while no other thread is running.
    pub fn audit(&self, m: &Mutator) {
        self.shelf.get(m).iter().for_each(|slot| _ = Parcel::check(m, slot.get(m)));

        let held = self.batons.get(m).view().iter().filter_map(|slot| Parcel::check(m, slot.get(m)));
        let mut stamps: Vec<_> = held.map(|parcel| parcel.stamp).collect();
        stamps.sort_unstable();
        assert_eq!(stamps, Vec::from_iter(0..BATONS), "atomic swaps lost or doubled an object");
    }
}
