//! Steps that make objects.

use g1gc::{Any, Bytes, Error, Gc, Maybe, Mut, MutSlice, Mutator, NanBoxed, Record, RecordTail, Ref, Slot, Tagged};

use super::Visit;
use crate::objects::{NewHead, NewNode, RECORD_LAYOUTS, Resource};
use crate::options::one_of;
use crate::shadow::{Form, Serial, Value};
use crate::slots::{Handle, Packing, Paired};

/// The most words in the tail of an object that a small step makes.
const SMALL_TAIL: usize = 400;
/// Caps the sizes that are derived from the region's.
const LARGEST_UNIT: Bytes = Bytes::kib(512);

impl Visit<'_> {
    pub(super) fn adopt<'m>(
        &mut self,
        object: Gc<'m, Any>,
        (serial, form): (Serial, Form),
        slots: Vec<Value>,
        bytes: Vec<u8>,
    ) -> Handle<'m> {
        Handle { key: self.island.shadow.add(serial, form, slots, bytes), object }
    }

    pub(super) fn create_node<'m>(&mut self, m: &'m Mutator, slots: [Paired<'m>; 3]) -> Result<Handle<'m>, Error> {
        let serial = self.island.shadow.tick();
        let (plain, tagged, boxed) = (Maybe::pack(slots[0]), Tagged::pack(slots[1]), NanBoxed::pack(slots[2]));
        let node = m.alloc(NewNode { serial, plain, tagged, boxed })?;
        Ok(self.adopt(node.erase(), (serial, Form::Node), slots.map(Paired::shadow).to_vec(), Vec::new()))
    }

    fn random_bytes(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.random.fill(&mut bytes);
        bytes
    }

    fn random_text(&mut self, length: usize) -> String {
        self.random_bytes(length).into_iter().map(|byte| char::from(byte & 0x7f)).collect()
    }

    /// Gives a blank record its serial, its bytes and its twin.
    fn adopt_record<'m>(&mut self, record: Gc<'m, Record<Tagged>>, shape: usize) -> Handle<'m> {
        let (serial, bytes) = (self.island.shadow.tick(), self.random_bytes(record.tail_bytes().len()));
        record.words()[0].set(serial);
        record.tail_bytes().write(&bytes);
        let slots = vec![Value::NULL; record.slots().len() + record.tail_slots().len()];
        self.adopt(record.erase(), (serial, Form::Record(shape)), slots, bytes)
    }

    /// A record's shape, and the length that gives it a tail of `words`.
    fn choose_record(&mut self, words: usize) -> (usize, usize) {
        let shape = self.random.usize(..RECORD_LAYOUTS.len());
        (shape, if RECORD_LAYOUTS[shape].tail == RecordTail::Bytes { 8 * words + words % 8 } else { words })
    }

    /// An object with a tail of about `words`, made without a safepoint.
    fn create_with_tail<'m>(&mut self, m: &'m Mutator, words: usize) -> Result<Handle<'m>, Error> {
        let (serial, stride) = (self.island.shadow.tick(), self.skewed(64) + 1);
        let values = [self.pick_value(m), Paired::NULL, self.pick_value(m)];
        let element = |index: usize| if index.is_multiple_of(stride) { values[index / stride % 3] } else { values[1] };
        let mut slots: Vec<_> = (0..words).map(|index| element(index).shadow()).collect();
        let (object, form) = match self.random.u8(..8) {
            0 => (m.alloc_array::<Ref<Any>>(words, |at| Maybe::pack(element(at)))?.erase(), Form::RefArray),
            1 => (m.alloc_array::<Slot<Tagged>>(words, |at| Tagged::pack(element(at)))?.erase(), Form::TaggedArray),
            2 => (m.alloc_array::<Slot<NanBoxed>>(words, |at| NanBoxed::pack(element(at)))?.erase(), Form::BoxedArray),
            3 => {
                slots.insert(0, values[2].shadow());
                let head = NewHead { serial, link: Maybe::pack(values[2]) };
                (m.alloc_tailed::<_, Slot<Tagged>>(head, words, |at| Tagged::pack(element(at)))?.erase(), Form::Closure)
            }
            4 => {
                let text = self.random_text(8 * words + stride % 8);
                return Ok(self.adopt(m.alloc_str(&text)?.erase(), (serial, Form::Text), Vec::new(), text.into()));
            }
            5 => {
                let bytes = self.random_bytes(8 * words + stride % 8);
                let array = m.alloc_array::<Mut<u8>>(bytes.len(), |at| bytes[at])?;
                return Ok(self.adopt(array.erase(), (serial, Form::Bytes), Vec::new(), bytes));
            }
            _ => {
                let (shape, length) = self.choose_record(words);
                return Ok(self.adopt_record(m.alloc_record(&self.world.shapes[shape], length)?, shape));
            }
        };
        Ok(self.adopt(object, (serial, form), slots, Vec::new()))
    }

    pub(super) fn create_small<'m>(&mut self, m: &'m Mutator) -> Result<Handle<'m>, Error> {
        match self.random.u8(..16) {
            0 => {
                let serial = self.island.shadow.tick();
                let off_heap = if self.one_in(100) { Bytes::mib(20) } else { Bytes(100) };
                let owner = m.alloc_owned(Resource::new(serial, &self.island.resources), off_heap)?;
                Ok(self.adopt(owner.erase(), (serial, Form::Owned), Vec::new(), Vec::new()))
            }
            1..8 => {
                let slots = [(); 3].map(|()| if self.one_in(3) { self.pick_value(m) } else { Paired::NULL });
                self.create_node(m, slots)
            }
            _ => {
                let words = self.skewed(SMALL_TAIL);
                self.create_with_tail(m, words)
            }
        }
    }

    /// Links a new object into the graph. While the island is light, what it displaces stays reachable through it.
    pub(super) fn publish<'m>(&mut self, m: &'m Mutator, new: Handle<'m>) {
        if self.one_in(16) {
            return self.add_local(m, Paired::Object(new));
        }
        let place = self.pick_place(m);
        let displaced = self.load(m, place);
        if self.island.weight < self.world.island_weight
            && displaced.handle().is_some()
            && let Some(inside) = self.place_in(new)
        {
            self.store(m, inside, displaced);
        }
        self.store(m, place, Paired::Object(new));
    }

    pub(super) fn allocate(&mut self, m: &Mutator) -> Result<(), Error> {
        self.create_small(m).map(|new| self.publish(m, new))
    }

    pub(super) fn allocate_list(&mut self, m: &Mutator) -> Result<(), Error> {
        let mut list = self.create_small(m)?;
        for _ in 0..self.skewed(200) {
            let mut slots = [Paired::NULL; 3];
            slots[self.random.usize(..3)] = Paired::Object(list);
            list = self.create_node(m, slots)?;
        }
        self.publish(m, list);
        Ok(())
    }

    pub(super) fn allocate_garbage(&mut self, m: &Mutator) -> Result<(), Error> {
        let target = Some(self.pick(m).object);
        for _ in 0..self.random.usize(..24) {
            m.alloc_array::<Ref<Any>>(self.random.usize(..160), |_| target)?;
        }
        Ok(())
    }

    /// A length near one of the sizes at which an object becomes humongous or takes another region.
    pub(super) fn large_words(&mut self) -> usize {
        let half_region = self.world.heap.layout().region_size.min(LARGEST_UNIT).0 / 16;
        let boundary = half_region * one_of(self.random, [1, 1, 1, 2, 2, 4]);
        if self.one_in(2) {
            boundary - self.random.usize(..8)
        } else {
            self.random.usize(half_region / 2..2 * boundary)
        }
    }

    pub(super) fn allocate_large(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let (serial, words) = (self.island.shadow.tick(), self.large_words());
        let new = match self.random.u8(..4) {
            0 => {
                let array = m.new_array::<Ref<Any>>(words)?.get(m);
                self.adopt(array.erase(), (serial, Form::RefArray), vec![Value::NULL; words], Vec::new())
            }
            1 => {
                let array = m.new_array::<Mut<u8>>(8 * words)?.get(m);
                self.adopt(array.erase(), (serial, Form::Bytes), Vec::new(), vec![0; 8 * words])
            }
            2 => {
                let text = self.random_text(8 * words);
                self.adopt(m.new_str(&text)?.get(m).erase(), (serial, Form::Text), Vec::new(), text.into())
            }
            _ => {
                let (shape, length) = self.choose_record(words);
                self.adopt_record(m.new_record(&self.world.shapes[shape], length)?.get(m), shape)
            }
        };
        self.publish_large(m, new);
        Ok(())
    }

    fn publish_large<'m>(&mut self, m: &'m Mutator, new: Handle<'m>) {
        for _ in 0..self.skewed(64) {
            if let Some(place) = self.place_in(new) {
                let value = self.pick_value(m);
                self.store(m, place, value);
            }
        }
        if self.one_in(2) {
            self.island.shadow[new.key].hash = Some(new.object.identity_hash(m));
        }
        if self.one_in(3) { self.add_local(m, Paired::Object(new)) } else { self.publish(m, new) }
    }

    /// Makes several large objects between two safepoints, which may take more than one try.
    pub(super) fn allocate_with_retry(&mut self, m: &mut Mutator) -> Result<(), Error> {
        let lengths: Vec<_> = (0..self.random.usize(1..4)).map(|_| self.large_words()).collect();
        // Each try must ask for the same objects.
        let (random, mut tries) = (self.random.clone(), 0);
        m.retry(|m| {
            tries += 1;
            let made = lengths.iter().zip(0..).map(|(&words, position)| {
                self.random.seed(random.get_seed().wrapping_add(position));
                self.create_with_tail(m, words)
            });
            made.collect::<Result<Vec<_>, _>>()?.into_iter().for_each(|new| self.publish_large(m, new));
            Ok(())
        })?;
        self.coverage.add("retry that needed another try", (tries > 1).into());
        Ok(())
    }
}
