//! Steps on roots of every kind: local, global, stacked and pinning.

use g1gc::{Collection, Error, Mutator, Tagged};

use super::Visit;
use crate::objects::address_of;
use crate::slots::{Handle, Packing, Paired};

const MOST_ROOTS: usize = 24;
const MOST_PINS: usize = 3;
/// More than a thread keeps as roots of its own.
const CROWD: usize = 5000;
/// Deep enough for a stack to move parts of itself to the heap.
const DEEPEST_STACK: usize = 3000;

impl Visit<'_> {
    pub(super) fn table<'m>(&self, m: &'m Mutator) -> Handle<'m> {
        Handle { key: self.island.table.1, object: self.island.table.0.get(m).erase() }
    }

    pub(super) fn root_count(&self) -> usize {
        self.locals.len() + self.island.globals.len() + self.island.pins.len() + self.island.stacked.len() + 1
    }

    /// Any root, by a number below [`Visit::root_count`].
    pub(super) fn root<'m>(&self, m: &'m Mutator, index: usize) -> Paired<'m> {
        let island = &*self.island;
        if let Some((root, value)) = self.locals.get(index) {
            return Tagged::expect(root.get(m), *value);
        }
        let index = index - self.locals.len();
        if let Some((global, value)) = island.globals.get(index) {
            return Tagged::expect(global.get(m), *value);
        }
        let index = index - island.globals.len();
        if let Some((pin, key, address)) = island.pins.get(index) {
            assert_eq!(address_of(pin.get(m)), *address, "a pinned object has moved");
            return Paired::Object(Handle { key: *key, object: pin.get(m) });
        }
        let index = index - island.pins.len();
        let stacked = island.stacked.get(index).map(|&value| Tagged::expect(self.stack.get(m, index), value));
        stacked.unwrap_or_else(|| Paired::Object(self.table(m)))
    }

    pub(super) fn add_local(&mut self, m: &Mutator, value: Paired<'_>) {
        if self.locals.len() >= MOST_ROOTS {
            self.locals.swap_remove(self.random.usize(..MOST_ROOTS));
        }
        self.locals.push((m.root(Tagged::pack(value)), value.shadow()));
    }

    pub(super) fn change_roots(&mut self, m: &Mutator) -> Result<(), Error> {
        let (value, index) = (self.pick_value(m), self.random.usize(..MOST_ROOTS));
        let (packed, globals) = (Tagged::pack(value), &mut self.island.globals);
        match self.random.u8(..7) {
            0 if index < self.locals.len() => drop(self.locals.swap_remove(index)),
            1 if index < self.locals.len() => {
                self.locals[index].0.set(m, packed);
                self.locals[index].1 = value.shadow();
            }
            0..=2 => self.add_local(m, value),
            3 if index < globals.len() => drop(globals.swap_remove(index)),
            _ if index < globals.len() => {
                let (global, expected) = &mut globals[index];
                Tagged::expect(global.slot(m).swap(m, packed), std::mem::replace(expected, value.shadow()));
            }
            _ => globals.push((m.global(packed)?, value.shadow())),
        }
        Ok(())
    }

    pub(super) fn crowd_roots(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let before = self.locals.len();
        for _ in 0..CROWD / 50 {
            let value = self.pick_value(m);
            self.locals.extend((0..50).map(|_| (m.root(Tagged::pack(value)), value.shadow())));
        }
        m.collect(Collection::Young);
        self.audit(m, false);
        self.locals.truncate(before);
        Ok(())
    }

    pub(super) fn use_stack(&mut self, m: &Mutator) -> Result<(), Error> {
        let (value, depth, count) = (self.pick_value(m), self.stack.len(), self.skewed(900));
        match self.random.u8(..12) {
            0 => self.truncate_stack(m, depth.saturating_sub(2 * count)),
            1..=3 => {
                for _ in 0..count.min(depth) {
                    let expected = self.island.stacked.pop().expect("the depth was checked");
                    Tagged::expect(self.stack.pop(m).expect("the stack has lost a value"), expected);
                }
            }
            4 | 5 if depth > 0 => {
                let index = self.random.usize(..depth);
                self.stack.set(m, index, Tagged::pack(value));
                self.island.stacked[index] = value.shadow();
            }
            6 => self.stack = self.stack.park(m)?.resume(m),
            _ => {
                for position in 0..count.min(DEEPEST_STACK - depth) {
                    let value = if position % 64 == 0 { value } else { Paired::Immediate(position as u64) };
                    self.stack.push(m, Tagged::pack(value));
                    self.island.stacked.push(value.shadow());
                }
            }
        }
        Ok(())
    }

    fn truncate_stack(&mut self, m: &Mutator, length: usize) {
        self.stack.truncate(m, length);
        self.island.stacked.truncate(length);
    }

    pub(super) fn pin_or_unpin(&mut self, m: &Mutator) -> Result<(), Error> {
        let index = self.random.usize(..MOST_PINS);
        if index < self.island.pins.len() {
            self.island.pins.swap_remove(index);
        } else {
            // A new object has nothing but the pin to keep it alive.
            let Handle { key, object } = if self.one_in(2) { self.create_small(m)? } else { self.pick(m) };
            self.island.pins.push((m.pin(object)?, key, address_of(object)));
        }
        Ok(())
    }

    pub fn unpin_all(&mut self) {
        self.island.pins.clear();
    }

    pub(super) fn drop_some_roots(&mut self, m: &Mutator) {
        self.locals.retain(|_| self.random.bool());
        self.island.globals.retain(|_| self.random.bool());
        self.island.collections.truncate(m, self.random.f64());
        let depth = self.random.usize(..=self.stack.len());
        self.truncate_stack(m, depth);
    }
}
