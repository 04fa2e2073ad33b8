//! The shadow graph: what the heap should hold, in plain Rust.

use std::ops::{Index, IndexMut};

use slab::Slab;

/// Names a twin, until the shadow is swept of it.
pub type Key = usize;

/// Counts the objects and registrations of an island, and so also orders them in time.
pub type Serial = u64;

/// What a slot or root should hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Each kind of slot makes something of these bits, and null of zero.
    Immediate(u64),
    Object(Key),
}

impl Value {
    pub const NULL: Value = Value::Immediate(0);

    pub fn key(self) -> Option<Key> {
        match self {
            Value::Object(key) => Some(key),
            Value::Immediate(_) => None,
        }
    }
}

/// An object's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Node,
    RefArray,
    TaggedArray,
    BoxedArray,
    Closure,
    /// With the number of its shape.
    Record(usize),
    Text,
    Bytes,
    Owned,
    Weak,
    /// A weak reference with a queue.
    Watcher,
    Soft,
    Ephemeron,
}

/// What an object should be.
pub struct Twin {
    pub serial: Serial,
    pub form: Form,
    pub slots: Vec<Value>,
    pub bytes: Vec<u8>,
    /// Until a reference object is seen to be cleared: its referent, and an ephemeron's value.
    pub referent: Option<(Key, Value)>,
    pub hash: Option<u64>,
    pub runtime_bits: u8,
    /// A weak reference to it was cleared, so only finalization may bring it back.
    pub is_condemned: bool,
    /// When finalization last brought it back. Older references and registrations may have seen it dead.
    pub revived_at: Serial,
    /// The last audit to reach it, and its address then.
    pub last_seen: (u64, usize),
}

impl Twin {
    /// About what the object takes of the heap, in bytes. A humongous one takes whole regions.
    pub fn weight(&self, region_size: usize) -> usize {
        let size = 32 + 8 * self.slots.len() + self.bytes.len();
        if size < region_size / 2 { size } else { size.next_multiple_of(region_size) }
    }
}

/// Which references a traversal follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edges {
    Strong,
    /// Those that a full collection follows: soft references too, and ephemerons whose keys are reached.
    Retaining,
    All,
}

/// The twins that a traversal reached.
pub struct Reached(Vec<bool>);

impl Reached {
    pub fn contains(&self, key: Key) -> bool {
        self.0[key]
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        (0..self.0.len()).filter(|&key| self.0[key])
    }
}

#[derive(Default)]
pub struct Shadow {
    twins: Slab<Twin>,
    clock: Serial,
    size_after_sweep: usize,
}

impl Shadow {
    pub fn tick(&mut self) -> Serial {
        self.clock += 1;
        self.clock
    }

    pub fn add(&mut self, serial: Serial, form: Form, slots: Vec<Value>, bytes: Vec<u8>) -> Key {
        let (referent, hash, runtime_bits, is_condemned, revived_at, last_seen) = Default::default();
        let twin =
            Twin { serial, form, slots, bytes, referent, hash, runtime_bits, is_condemned, revived_at, last_seen };
        self.twins.insert(twin)
    }

    pub fn reach(&self, roots: impl IntoIterator<Item = Key>, edges: Edges) -> Reached {
        let mut reached = vec![false; self.twins.capacity()];
        let (mut pending, mut ephemerons) = (Vec::from_iter(roots), Vec::new());
        while !pending.is_empty() {
            while let Some(key) = pending.pop() {
                if std::mem::replace(&mut reached[key], true) {
                    continue;
                }
                let twin = &self[key];
                pending.extend(twin.slots.iter().filter_map(|value| value.key()));
                match (twin.referent, edges, twin.form) {
                    (Some((referent, value)), Edges::All, _)
                    | (Some((referent, value)), Edges::Retaining, Form::Soft) => {
                        pending.extend(value.key().into_iter().chain([referent]));
                    }
                    (Some(pair), Edges::Retaining, Form::Ephemeron) => ephemerons.push(pair),
                    _ => {}
                }
            }
            pending.extend(ephemerons.extract_if(.., |(key, _)| reached[*key]).filter_map(|(_, value)| value.key()));
        }
        Reached(reached)
    }

    pub fn needs_sweep(&self) -> bool {
        self.twins.len() > 2 * self.size_after_sweep + 1000
    }

    /// Forgets the twins that the program can never meet again.
    pub fn sweep(&mut self, roots: impl IntoIterator<Item = Key>) {
        let reached = self.reach(roots, Edges::All);
        self.twins.retain(|key, _| reached.contains(key));
        self.size_after_sweep = self.twins.len();
    }
}

impl Index<Key> for Shadow {
    type Output = Twin;

    fn index(&self, key: Key) -> &Twin {
        &self.twins[key]
    }
}

impl IndexMut<Key> for Shadow {
    fn index_mut(&mut self, key: Key) -> &mut Twin {
        &mut self.twins[key]
    }
}
