//! Steps that find objects and change them.

use g1gc::{Error, MutSlice, Mutator, SlotSlice};

use super::Visit;
use crate::objects::{address_of, bytes_of, runs_of};
use crate::shadow::{Key, Value};
use crate::slots::{Handle, Packing, Paired, Run, with_slots};

/// A slot of an object.
#[derive(Clone, Copy)]
pub struct Place<'m> {
    run: Run<'m>,
    in_run: usize,
    holder: Key,
    in_twin: usize,
}

impl Place<'_> {
    /// The slots from here to the end of the run.
    pub fn room(self) -> usize {
        self.run.len() - self.in_run
    }
}

impl Visit<'_> {
    /// A random slot of `handle`, if it has any.
    pub(super) fn place_in<'m>(&mut self, handle: Handle<'m>) -> Option<Place<'m>> {
        let twin = &self.island.shadow[handle.key];
        let in_twin = self.random.usize(..twin.slots.len().max(1));
        let mut in_run = in_twin;
        let holds_it = |run: &Run<'_>| in_run.checked_sub(run.len()).map(|rest| in_run = rest).is_none();
        let run = runs_of(handle.object, twin.form).into_iter().find(holds_it)?;
        Some(Place { run, in_run, holder: handle.key, in_twin })
    }

    fn expected(&mut self, place: Place<'_>) -> &mut Value {
        &mut self.island.shadow[place.holder].slots[place.in_twin]
    }

    pub(super) fn load<'m>(&mut self, m: &'m Mutator, place: Place<'m>) -> Paired<'m> {
        with_slots!(place.run, |slots: K| K::expect(slots[place.in_run].get(m), *self.expected(place)))
    }

    pub(super) fn store(&mut self, m: &Mutator, place: Place<'_>, value: Paired<'_>) {
        with_slots!(place.run, |slots: K| slots[place.in_run].set(m, K::pack(value)));
        *self.expected(place) = value.shadow();
    }

    pub(super) fn fill(&mut self, m: &Mutator, place: Place<'_>, length: usize, value: Paired<'_>) {
        with_slots!(place.run, |slots: K| slots[place.in_run..][..length].fill_with_value(m, K::pack(value)));
        self.island.shadow[place.holder].slots[place.in_twin..][..length].fill(value.shadow());
    }

    /// The end of a short random walk from a root, which may pass through reference objects.
    pub(super) fn pick<'m>(&mut self, m: &'m Mutator) -> Handle<'m> {
        let index = self.skewed(self.root_count());
        let root = if self.one_in(3) { self.root(m, index).handle() } else { None };
        let (mut at, mut steps) = root.map_or((self.table(m), 1), |root| (root, 0));
        steps += self.skewed(12);
        for _ in 0..steps {
            let next = match self.place_in(at) {
                Some(place) => self.load(m, place).handle(),
                None => self.read_reference(m, at).map(|(referent, value)| value.handle().unwrap_or(referent)),
            };
            at = next.unwrap_or(at);
            self.check_identity(m, at);
        }
        at
    }

    /// An object or an immediate, which may look much like an address.
    pub(super) fn pick_value<'m>(&mut self, m: &'m Mutator) -> Paired<'m> {
        match self.random.u8(..10) {
            0 => Paired::NULL,
            1 => Paired::Immediate(self.random.u64(..)),
            2 => Paired::Immediate(address_of(self.pick(m).object) as u64),
            _ => Paired::Object(self.pick(m)),
        }
    }

    pub(super) fn pick_place<'m>(&mut self, m: &'m Mutator) -> Place<'m> {
        let holder = if self.one_in(4) { self.table(m) } else { self.pick(m) };
        self.place_in(holder).or_else(|| self.place_in(self.table(m))).expect("the table has slots")
    }

    pub(super) fn link(&mut self, m: &Mutator) -> Result<(), Error> {
        let (place, value) = (self.pick_place(m), self.pick_value(m));
        self.store(m, place, value);
        Ok(())
    }

    /// Moves what may be the only reference to an object, which is how a marker loses one.
    pub(super) fn move_reference(&mut self, m: &Mutator) -> Result<(), Error> {
        let (from, to) = (self.pick_place(m), self.pick_place(m));
        let moved = self.load(m, from);
        let expected = std::mem::replace(self.expected(to), moved.shadow());
        let displaced = with_slots!(to.run, |slots: K| K::expect(slots[to.in_run].swap(m, K::pack(moved)), expected));
        self.store(m, from, displaced);
        if self.one_in(8) {
            self.store(m, from, Paired::NULL);
            self.add_local(m, displaced);
        }
        Ok(())
    }

    pub(super) fn compare_exchange(&mut self, m: &Mutator) -> Result<(), Error> {
        let (place, new) = (self.pick_place(m), self.pick_value(m));
        let current = self.load(m, place);
        let guess = if self.one_in(4) { self.pick_value(m) } else { current };
        with_slots!(place.run, |slots: K| {
            let (current, guess) = (K::pack(current), K::pack(guess));
            let outcome = slots[place.in_run].compare_exchange(m, guess, K::pack(new));
            assert_eq!(outcome, if guess == current { Ok(current) } else { Err(current) });
            if outcome.is_ok() {
                *self.expected(place) = new.shadow();
            }
        });
        Ok(())
    }

    pub(super) fn fill_slots(&mut self, m: &Mutator) -> Result<(), Error> {
        let (place, value) = (self.pick_place(m), self.pick_value(m));
        let length = self.bulk_length(place, place.room());
        self.fill(m, place, length, value);
        Ok(())
    }

    /// Short in the table, which long writes would soon empty.
    fn bulk_length(&mut self, to: Place<'_>, most: usize) -> usize {
        self.skewed(if to.holder == self.island.table.1 { most.min(8) } else { most } + 1)
    }

    pub(super) fn copy_slots(&mut self, m: &Mutator) -> Result<(), Error> {
        let to = self.pick_place(m);
        let from = if self.one_in(2) {
            self.pick_place(m)
        } else {
            let in_run = (to.in_run + self.random.usize(..8)).saturating_sub(4).min(to.run.len() - 1);
            Place { in_run, in_twin: to.in_twin + in_run - to.in_run, ..to }
        };
        let length = self.bulk_length(to, to.room().min(from.room()));
        let (target, source) = (to.in_run..to.in_run + length, from.in_run..from.in_run + length);
        match (to.run, from.run) {
            (Run::Refs(to), Run::Refs(from)) => to[target].copy_from(m, &from[source]),
            (Run::Tagged(to), Run::Tagged(from)) => to[target].copy_from(m, &from[source]),
            (Run::Boxed(to), Run::Boxed(from)) => to[target].copy_from(m, &from[source]),
            _ => return Ok(()),
        }
        let shadow = &mut self.island.shadow;
        let values = shadow[from.holder].slots[from.in_twin..][..length].to_vec();
        shadow[to.holder].slots[to.in_twin..][..length].copy_from_slice(&values);
        let overlaps = to.holder == from.holder && (1..length).contains(&to.in_twin.abs_diff(from.in_twin));
        self.coverage.add("overlapping copy", overlaps.into());
        Ok(())
    }

    pub(super) fn write_bytes(&mut self, m: &Mutator) -> Result<(), Error> {
        let Handle { key, object } = self.pick(m);
        let bytes = bytes_of(object, self.island.shadow[key].form);
        let length = self.random.usize(..=bytes.len());
        let [to, from] = [(); 2].map(|()| self.random.usize(..=bytes.len() - length));
        let (expected, byte) = (&mut self.island.shadow[key].bytes, self.random.u8(..));
        if self.random.bool() {
            bytes[to..][..length].copy_from(&bytes[from..][..length]);
            expected.copy_within(from..from + length, to);
        } else {
            bytes[to..][..length].fill_with_value(byte);
            expected[to..][..length].fill(byte);
        }
        Ok(())
    }

    pub(super) fn touch_header(&mut self, m: &Mutator) -> Result<(), Error> {
        let Handle { key, object } = self.pick(m);
        let (twin, bits) = (&mut self.island.shadow[key], self.random.u8(..16));
        if self.random.bool() {
            twin.hash = Some(object.identity_hash(m));
        } else {
            object.update_runtime_bits(|_| bits);
            twin.runtime_bits = bits;
        }
        Ok(())
    }

    pub(super) fn race(&mut self, m: &Mutator) -> Result<(), Error> {
        (0..self.skewed(32)).try_for_each(|_| self.world.commons.race(m, self.random))
    }
}
