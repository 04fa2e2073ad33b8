//! The events that wait to be written.
//!
//! The writer takes them in batches and naps in between, so thousands of pauses a second cost the program few
//! wake-ups, and a killed process loses at most the last nap. A full queue blocks: no event is dropped.

use std::mem::DropGuard;
use std::time::Duration;

use super::{Entry, Log};
use crate::sync::{Condvar, Mutex, MutexGuard};

const NAP: Duration = Duration::from_millis(10);
const QUEUED_EVENTS: usize = 4096;

#[derive(Clone, Copy, Default, PartialEq)]
enum Writer {
    /// Writing or napping. It will look at the queue without being woken.
    #[default]
    Busy,
    Asleep,
    /// The heap or the process is ending. Whoever still has events writes them itself.
    Gone,
}

#[derive(Default)]
struct Queue {
    entries: Vec<Entry>,
    writer: Writer,
}

pub(super) struct Backlog {
    /// Locked before the queue, so that batches are written in order.
    logs: Mutex<Vec<Log>>,
    queue: Mutex<Queue>,
    changed: Condvar,
}

impl Backlog {
    pub fn new(logs: Vec<Log>) -> Backlog {
        Backlog { logs: Mutex::new(logs), queue: Mutex::default(), changed: Condvar::default() }
    }

    pub fn take_place(&self) -> Place<'_> {
        Place { backlog: self, queue: self.queue.lock() }
    }

    /// The writer's thread, until [`Backlog::finish`].
    pub fn serve(&self) {
        let _even_after_a_panic = DropGuard::new(self, Backlog::dismiss_writer);
        let mut queue = self.queue.lock();
        while queue.writer != Writer::Gone {
            if queue.entries.is_empty() {
                queue.writer = Writer::Asleep;
                queue = self.changed.wait(queue);
            } else {
                drop(queue);
                self.write();
                queue = self.queue.lock();
                if queue.writer != Writer::Gone {
                    queue = self.changed.wait_timeout(queue, NAP).0;
                }
            }
        }
    }

    /// Writes all that has been sent or has a place, and has later events written as they come.
    pub fn finish(&self) {
        self.dismiss_writer();
        self.write();
    }

    fn dismiss_writer(&self) {
        self.queue.lock().writer = Writer::Gone;
        self.changed.notify_all();
    }

    fn write(&self) {
        let (mut logs, mut text) = (self.logs.lock(), String::new());
        let entries = std::mem::take(&mut self.queue.lock().entries);
        if entries.len() >= QUEUED_EVENTS {
            self.changed.notify_all();
        }
        for entry in entries {
            for (format, sink) in logs.iter_mut() {
                text.clear();
                format.render(&entry, &mut text);
                sink.append(&text);
            }
        }
        logs.iter_mut().for_each(|(_, sink)| sink.flush());
    }
}

/// The end of the queue, held for events to come.
pub(super) struct Place<'a> {
    backlog: &'a Backlog,
    queue: MutexGuard<'a, Queue>,
}

impl Place<'_> {
    pub fn fill(self, entries: impl Iterator<Item = Entry>) {
        let Place { backlog, mut queue } = self;
        queue.entries.extend(entries);
        if queue.writer == Writer::Asleep {
            queue.writer = Writer::Busy;
            backlog.changed.notify_all();
        }
        while queue.entries.len() >= QUEUED_EVENTS && queue.writer != Writer::Gone {
            queue = backlog.changed.wait(queue);
        }
        if queue.writer == Writer::Gone {
            drop(queue);
            backlog.write();
        }
    }
}
