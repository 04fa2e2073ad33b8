//! Comparing the heap with the shadow.

use g1gc::{MutSlice, Mutator, Record, Tagged};

use super::Visit;
use crate::objects::{address_of, bytes_of, cast, runs_of, serial_of};
use crate::shadow::Form;
use crate::slots::{Handle, Packing, Paired, with_slots};

impl Visit<'_> {
    /// Checks that this is the object that it should be, and that the program may still meet it.
    pub(super) fn check_identity(&self, m: &Mutator, Handle { key, object }: Handle<'_>) {
        let twin = &self.island.shadow[key];
        let (form, serial) = (twin.form, twin.serial);
        assert!(!twin.is_condemned, "{form:?} {serial} is reachable, but a weak reference to it was cleared");
        let has_serial = matches!(form, Form::Node | Form::Closure | Form::Record(_) | Form::Owned);
        assert_eq!(serial_of(object), has_serial.then_some(serial), "{object:?} should be {form:?} {serial}");
        assert_eq!(object.runtime_bits(), twin.runtime_bits, "the runtime's bits of {form:?} {serial} have changed");
        if let Some(hash) = twin.hash {
            assert_eq!(object.identity_hash(m), hash, "the identity hash of {form:?} {serial} has changed");
        }
    }

    fn check_data(&self, Handle { key, object }: Handle<'_>, buffer: &mut Vec<u8>) {
        let twin = &self.island.shadow[key];
        let found = if twin.form == Form::Text {
            cast::<str>(object).as_bytes()
        } else {
            let bytes = bytes_of(object, twin.form);
            buffer.resize(bytes.len(), 0);
            bytes.read(buffer);
            buffer
        };
        assert!(found == twin.bytes, "the bytes of {:?} {} have changed", twin.form, twin.serial);
        if let Form::Record(shape) = twin.form {
            assert!(cast::<Record<Tagged>>(object).has_shape(&self.world.shapes[shape]), "a record's shape changed");
        }
    }

    /// Checks all that is reachable, and returns it. Reading reference objects too keeps their referents alive through
    /// a marking, so not every audit does.
    pub(super) fn audit<'m>(&mut self, m: &'m Mutator, reads_references: bool) -> Vec<Handle<'m>> {
        self.island.audits += 1;
        assert_eq!(self.stack.len(), self.island.stacked.len(), "the stack's length is wrong");
        let mut pending: Vec<_> = (0..self.root_count()).filter_map(|index| self.root(m, index).handle()).collect();
        pending.extend(self.audit_collections(m));
        if reads_references {
            pending.extend(self.audit_weak_table(m));
        }
        let (mut reached, mut buffer, mut weight) = (Vec::new(), Vec::new(), 0);
        while let Some(handle) = pending.pop() {
            let (twin, address) = (&mut self.island.shadow[handle.key], address_of(handle.object));
            let (audit, address_then) = std::mem::replace(&mut twin.last_seen, (self.island.audits, address));
            if audit == self.island.audits {
                assert_eq!(address, address_then, "{:?} {} is in two places", twin.form, twin.serial);
                continue;
            }
            self.check_identity(m, handle);
            self.check_data(handle, &mut buffer);
            let twin = &self.island.shadow[handle.key];
            let runs = runs_of(handle.object, twin.form);
            assert_eq!(runs.iter().map(|run| run.len()).sum::<usize>(), twin.slots.len(), "a length has changed");
            let mut expected = twin.slots.iter();
            for run in runs {
                with_slots!(run, |slots: K| {
                    let values = slots.iter().zip(&mut expected).map(|(slot, &value)| K::expect(slot.get(m), value));
                    pending.extend(values.filter_map(Paired::handle));
                });
            }
            weight += twin.weight(self.world.heap.layout().region_size.0);
            if reads_references && let Some((referent, value)) = self.read_reference(m, handle) {
                pending.extend(value.handle().into_iter().chain([referent]));
            }
            reached.push(handle);
        }
        // What only soft references and ephemerons hold may have gone unseen.
        self.island.weight = if reads_references { weight } else { weight.max(self.island.weight) };
        self.coverage.add("objects compared with the shadow", reached.len() as u64);
        reached
    }

    /// The audit after a pause. It also stirs the far parts of the graph, which walks from the roots seldom reach.
    pub(super) fn audit_and_thin(&mut self, m: &Mutator) {
        let reads_references = self.one_in(4) || self.island.weight > self.world.island_weight;
        let reached = self.audit(m, reads_references);
        for _ in 0..self.skewed(16) {
            let [holder, target] = [(); 2].map(|()| reached[self.random.usize(..reached.len())]);
            if let Some(place) = self.place_in(holder) {
                self.store(m, place, Paired::Object(target));
            }
        }
        if self.island.weight > self.world.island_weight {
            self.cut(m, &reached);
        }
    }

    /// Lets go of a good part of the island.
    pub(super) fn thin(&mut self, m: &Mutator) {
        let reached = self.audit(m, true);
        self.cut(m, &reached);
    }

    fn cut(&mut self, m: &Mutator, reached: &[Handle<'_>]) {
        for &handle in reached {
            let is_array = self.island.shadow[handle.key].slots.len() > 8;
            if (is_array || self.one_in(4))
                && let Some(place) = self.place_in(handle)
            {
                let length = self.random.usize(..place.room().div_ceil(2)) + 1;
                self.fill(m, place, length, Paired::NULL);
            }
        }
        self.drop_some_roots(m);
    }

    /// Thins the island until the heap is far from full, so that no soft reference is at risk.
    pub fn make_room(&mut self, m: &Mutator) {
        self.audit(m, true);
        for _ in 0..64 {
            if self.island.weight > self.world.island_weight {
                self.thin(m);
            }
        }
    }
}
