//! Steps on the island's vector, hash map and weak table.

use std::collections::BTreeMap;

use g1gc::collections::{HashMap, Vector, WeakTable};
use g1gc::{Always, Any, Error, Global, Mutator, Tagged};

use super::Visit;
use crate::objects::serial_of;
use crate::shadow::{Form, Key, Serial, Value};
use crate::slots::{Handle, Packing, Paired};

/// Enough for each to need several pages.
const LONGEST: usize = 1200;

pub struct Collections {
    vector: Global<Always<Vector<Tagged>>>,
    elements: Vec<Value>,
    map: Global<Always<HashMap<Tagged, Tagged>>>,
    /// In the map's own order.
    entries: Vec<(Value, Value)>,
    table: Global<Always<WeakTable<Any, Tagged>>>,
    /// By the serial of its key, a twin that stands for the ephemeron behind each entry.
    ephemerons: BTreeMap<Serial, Key>,
}

impl Collections {
    pub fn new(m: &Mutator) -> Result<Collections, Error> {
        Ok(Collections {
            vector: m.global(Vector::new(m)?)?,
            elements: Vec::new(),
            map: m.global(HashMap::new(m)?)?,
            entries: Vec::new(),
            table: m.global(WeakTable::new(m)?)?,
            ephemerons: BTreeMap::new(),
        })
    }

    pub fn root_keys(&self) -> impl Iterator<Item = Key> {
        let values = self.entries.iter().flat_map(|&(key, value)| [key, value]).chain(self.elements.iter().copied());
        values.filter_map(Value::key).chain(self.ephemerons.values().copied())
    }

    pub fn truncate(&mut self, m: &Mutator, share: f64) {
        self.elements.truncate((self.elements.len() as f64 * share) as usize);
        self.vector.get(m).truncate(m, self.elements.len());
        let (map, kept) = (self.map.get(m), (self.entries.len() as f64 * share) as usize);
        for ((key, _), (_, expected)) in
            Vec::from_iter(map.iter(m).skip(kept)).into_iter().zip(self.entries.drain(kept..))
        {
            Tagged::expect(map.remove(m, key).expect("the map has lost a key"), expected);
        }
    }
}

impl Visit<'_> {
    pub(super) fn use_collections(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let change = [Self::use_vector, Self::use_map, Self::use_weak_table][self.random.usize(..3)];
        for _ in 0..self.skewed(300) {
            m.poll()?;
            change(self, m).expect("an addition fits a poll's budget");
        }
        Ok(())
    }

    fn use_vector(&mut self, m: &Mutator) -> Result<(), Error> {
        let (value, index) = (self.pick_value(m), self.random.usize(..3 * LONGEST / 2));
        let Collections { vector, elements, .. } = &mut self.island.collections;
        if index >= elements.len() && elements.len() < LONGEST {
            vector.get(m).push(m, Tagged::pack(value))?;
            elements.push(value.shadow());
        } else if let Some(removed) = vector.get(m).swap_remove(m, index) {
            Tagged::expect(removed, elements.swap_remove(index));
        }
        Ok(())
    }

    fn use_map(&mut self, m: &Mutator) -> Result<(), Error> {
        // These immediates all make different integers.
        let number = Paired::Immediate(6 * self.random.u64(..LONGEST as u64) + 2);
        let (key, value) = (if self.one_in(2) { Paired::Object(self.pick(m)) } else { number }, self.pick_value(m));
        let Collections { map, entries, .. } = &mut self.island.collections;
        let position = entries.iter().position(|entry| entry.0 == key.shadow());
        let (old, expected) = if entries.len() >= LONGEST || self.random.u8(..4) == 0 {
            (map.get(m).remove(m, Tagged::pack(key)), position.map(|position| entries.swap_remove(position).1))
        } else {
            let old = map.get(m).insert(m, Tagged::pack(key), Tagged::pack(value))?;
            entries.extend(position.is_none().then_some((key.shadow(), value.shadow())));
            (old, position.map(|position| std::mem::replace(&mut entries[position].1, value.shadow())))
        };
        assert_eq!(old.is_some(), expected.is_some(), "the map's keys differ from its shadow's");
        old.into_iter().zip(expected).for_each(|(old, expected)| _ = Tagged::expect(old, expected));
        Ok(())
    }

    fn use_weak_table(&mut self, m: &Mutator) -> Result<(), Error> {
        let key = if self.one_in(2) { self.create_node(m, [Paired::NULL; 3])? } else { self.pick(m) };
        let (Some(key_serial), value) = (serial_of(key.object), self.pick_value(m)) else { return Ok(()) };
        let old = self.island.collections.table.get(m).insert(m, key.object, Tagged::pack(value))?;
        let entry = match (old, self.island.collections.ephemerons.get(&key_serial).copied()) {
            (Some(_), entry) => entry.expect("the weak table has an entry that it was not given"),
            (None, emptied) => {
                emptied.into_iter().for_each(|entry| self.note_cleared(entry));
                let serial = self.island.shadow.tick();
                self.island.shadow.add(serial, Form::Ephemeron, Vec::new(), Vec::new())
            }
        };
        self.island.collections.ephemerons.insert(key_serial, entry);
        let before = self.island.shadow[entry].referent.replace((key.key, value.shadow()));
        old.into_iter().zip(before).for_each(|(old, (_, expected))| _ = Tagged::expect(old, expected));
        Ok(())
    }

    /// Checks the vector and the map, and returns the objects in them.
    pub(super) fn audit_collections<'m>(&self, m: &'m Mutator) -> Vec<Handle<'m>> {
        let Collections { vector, elements, map, entries, .. } = &self.island.collections;
        let (vector, map) = (vector.get(m).view(), map.get(m).view());
        assert_eq!((vector.len(), map.len()), (elements.len(), entries.len()), "a collection's length is wrong");
        let pairs =
            map.iter(m).zip(entries).flat_map(|((key, value), expected)| [(key, expected.0), (value, expected.1)]);
        let values = vector.iter(m).zip(elements.iter().copied()).chain(pairs);
        values.filter_map(|(found, expected)| Tagged::expect(found, expected).handle()).collect()
    }

    /// Checks the weak table, and returns the objects that are still in it.
    pub(super) fn audit_weak_table<'m>(&mut self, m: &'m Mutator) -> Vec<Handle<'m>> {
        let (mut unseen, mut handles) = (std::mem::take(&mut self.island.collections.ephemerons), Vec::new());
        for (object, value) in self.island.collections.table.get(m).view().iter(m) {
            let entry = serial_of(object).and_then(|serial| unseen.remove_entry(&serial));
            let (serial, entry) = entry.expect("the weak table has an entry that it was not given");
            let (key, expected) = self.island.shadow[entry].referent.expect("emptied entries are not listed");
            handles.extend(Tagged::expect(value, expected).handle().into_iter().chain([Handle { key, object }]));
            self.island.collections.ephemerons.insert(serial, entry);
        }
        self.coverage.add("weak table entry emptied", unseen.len() as u64);
        unseen.into_values().for_each(|entry| self.note_cleared(entry));
        handles
    }
}
