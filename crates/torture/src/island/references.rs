//! Steps on weak and soft references, ephemerons and finalization.
//!
//! When the collector notices a death is its own affair, so the shadow learns of it by looking. Two things are
//! certain. What was seen dead is never met again, unless finalization revives it. And once collections find nothing
//! more to finalize, all that is unreachable has been seen dead.

use std::sync::atomic::Ordering::Relaxed;

use g1gc::{Any, Collection, Ephemeron, Error, Mutator, Tagged, Weak};

use super::Visit;
use crate::objects::{Token, cast, serial_of};
use crate::options::one_of;
use crate::shadow::{Edges, Form, Key, Serial, Twin, Value};
use crate::slots::{Handle, Packing, Paired};

fn token_of(m: &Mutator, watcher: &Weak<Any>) -> Serial {
    watcher.token(m).downcast::<Token>().expect("a watcher has lost its token").0
}

impl Visit<'_> {
    fn create_reference<'m>(
        &mut self,
        m: &'m Mutator,
        form: Form,
        referent: Handle<'m>,
        value: Paired<'m>,
    ) -> Result<Handle<'m>, Error> {
        let serial = self.island.shadow.tick();
        let object = match form {
            Form::Weak => m.weak(referent.object)?.erase(),
            Form::Soft => m.soft(referent.object)?.erase(),
            Form::Watcher => {
                self.island.watching.insert(serial);
                self.island.cleared.get(m).watch(m, referent.object, m.alloc(Token(serial))?.into())?.erase()
            }
            _ => m.ephemeron(referent.object, Tagged::pack(value))?.erase(),
        };
        let new = self.adopt(object, (serial, form), Vec::new(), Vec::new());
        let value = if form == Form::Ephemeron { value.shadow() } else { Value::NULL };
        self.island.shadow[new.key].referent = Some((referent.key, value));
        Ok(new)
    }

    /// An object that is about to die, or one that may live long.
    fn new_or_picked<'m>(&mut self, m: &'m Mutator) -> Result<Handle<'m>, Error> {
        if self.one_in(3) { self.create_small(m) } else { Ok(self.pick(m)) }
    }

    pub(super) fn make_reference(&mut self, m: &Mutator) -> Result<(), Error> {
        let form = one_of(self.random, [Form::Weak, Form::Watcher, Form::Ephemeron, Form::Ephemeron, Form::Soft]);
        let (referent, value) = (self.new_or_picked(m)?, Paired::Object(self.new_or_picked(m)?));
        let Handle { key, object } = self.pick(m);
        if self.island.shadow[key].form == Form::Ephemeron {
            let was_set = cast::<Ephemeron<Any, Tagged>>(object).set(m, Tagged::pack(value));
            if let Some((_, expected)) = self.island.shadow[key].referent.as_mut().filter(|_| was_set) {
                *expected = value.shadow();
            }
        }
        self.create_reference(m, form, referent, value).map(|new| self.publish(m, new))
    }

    /// Ephemerons of which each holds the key of the next, and whose values also refer to their own keys.
    pub(super) fn chain_ephemerons(&mut self, m: &Mutator) -> Result<(), Error> {
        let (mut key, mut list) = (self.new_or_picked(m)?, Paired::NULL);
        for _ in 0..self.skewed(60) {
            let next = self.create_node(m, [Paired::Object(key), Paired::NULL, Paired::NULL])?;
            let link = self.create_reference(m, Form::Ephemeron, key, Paired::Object(next))?;
            list = Paired::Object(self.create_node(m, [list, Paired::Object(link), Paired::NULL])?);
            key = next;
        }
        list.handle().into_iter().for_each(|list| self.publish(m, list));
        Ok(())
    }

    /// The referent and value, if this is a reference object that has not been cleared.
    pub(super) fn read_reference<'m>(
        &mut self,
        m: &'m Mutator,
        handle: Handle<'m>,
    ) -> Option<(Handle<'m>, Paired<'m>)> {
        let twin = &self.island.shadow[handle.key];
        let (form, serial) = (twin.form, twin.serial);
        let found = match form {
            Form::Ephemeron => cast::<Ephemeron<Any, Tagged>>(handle.object).get(m),
            Form::Weak | Form::Soft | Form::Watcher => {
                let weak = cast::<Weak<Any>>(handle.object);
                assert!(form != Form::Watcher || token_of(m, weak) == serial, "a watcher has the wrong token");
                weak.get(m).map(|referent| (referent, Tagged::pack(Paired::NULL)))
            }
            _ => return None,
        };
        if let Some((object, value)) = found {
            let (key, expected) = twin.referent.unwrap_or_else(|| panic!("{form:?} {serial} was cleared, and is not"));
            let is_waiting = form != Form::Watcher || self.island.watching.contains(&serial);
            assert!(is_waiting, "a watcher was queued without being cleared");
            return Some((Handle { key, object }, Tagged::expect(value, expected)));
        }
        self.note_cleared(handle.key);
        None
    }

    /// Has the shadow learn that a reference object is cleared.
    pub(super) fn note_cleared(&mut self, reference: Key) {
        let Twin { form, serial, ref mut referent, .. } = self.island.shadow[reference];
        let Some((key, _)) = referent.take() else { return };
        let referent = &mut self.island.shadow[key];
        referent.is_condemned |= referent.revived_at < serial;
        self.coverage.note(match form {
            Form::Soft => "soft reference cleared",
            Form::Ephemeron => "ephemeron cleared",
            _ => "weak reference cleared",
        });
    }

    pub(super) fn register(&mut self, m: &Mutator) -> Result<(), Error> {
        let Handle { key, object } = self.new_or_picked(m)?;
        if let Some(serial) = serial_of(object) {
            self.island.finalizable.get(m).register(m, object)?;
            let now = self.island.shadow.tick();
            self.island.registered.entry(serial).or_insert((key, Vec::new())).1.push(now);
        }
        Ok(())
    }

    /// Empties both queues, and returns the objects that were due for finalization.
    fn drain<'m>(&mut self, m: &'m Mutator) -> Vec<Handle<'m>> {
        while let Some(watcher) = self.island.cleared.get(m).pop(m) {
            assert!(watcher.get(m).is_none(), "a watcher was queued without being cleared");
            assert!(self.island.watching.remove(&token_of(m, &watcher)), "a watcher was queued twice");
            self.coverage.note("weak reference queued");
        }
        let objects: Vec<_> = std::iter::from_fn(|| self.island.finalizable.get(m).pop(m)).collect();
        if objects.is_empty() {
            return Vec::new();
        }
        let held = self.island.shadow.reach(self.root_keys(), Edges::Strong);
        let (island, mut due) = (&mut *self.island, Vec::new());
        for object in objects {
            let serial = serial_of(object).expect("only objects with serials are registered");
            let (key, times) = island.registered.get_mut(&serial).expect("an object was finalized once too often");
            let (key, registered_at) = (*key, times.remove(0));
            if times.is_empty() {
                island.registered.remove(&serial);
            }
            let may_be_due = !held.contains(key) || island.shadow[key].revived_at > registered_at;
            assert!(may_be_due, "object {serial} was finalized while it was reachable");
            due.push(Handle { key, object });
        }
        let now = island.shadow.tick();
        for key in island.shadow.reach(due.iter().map(|handle| handle.key), Edges::All).keys() {
            // What the roots held all along has not been dead.
            if !held.contains(key) {
                (island.shadow[key].is_condemned, island.shadow[key].revived_at) = (false, now);
            }
        }
        due.iter().for_each(|&handle| self.check_identity(m, handle));
        self.coverage.add("object finalized", due.len() as u64);
        due
    }

    pub(super) fn drain_and_resurrect(&mut self, m: &Mutator) -> Result<(), Error> {
        for handle in self.drain(m) {
            if self.one_in(3) {
                self.publish(m, handle);
                self.coverage.note("object resurrected");
            }
        }
        Ok(())
    }

    /// Collects until nothing is left to finalize, and checks that all that is unreachable is then gone.
    pub fn settle(&mut self, m: &mut Mutator, collection: Collection) {
        m.collect(collection);
        while !self.drain(m).is_empty() {
            m.collect(collection);
        }
        self.audit(m, true);
        let (island, retained) = (&*self.island, self.island.shadow.reach(self.root_keys(), Edges::Retaining));
        for twin in retained.keys().map(|key| &island.shadow[key]) {
            let (form, serial) = (twin.form, twin.serial);
            match twin.referent {
                Some((key, _)) => assert!(retained.contains(key), "{collection:?} left {form:?} {serial} uncleared"),
                None => assert!(!island.watching.contains(&serial), "a cleared watcher never reached its queue"),
            }
        }
        for (serial, &(key, _)) in &island.registered {
            assert!(retained.contains(key), "{collection:?} did not finalize object {serial}");
        }
        // Another thread may be half-way through dropping a value.
        if self.is_alone {
            let owners = retained.keys().filter(|&key| island.shadow[key].form == Form::Owned).count();
            assert_eq!(island.resources.load(Relaxed), owners, "owned values and owners after {collection:?}");
        }
        self.coverage.note(&format!("all garbage gone: {collection:?}"));
    }
}
