//! The steps of the current execution, which are put into words only if it fails.

use std::cell::RefCell;
use std::panic::Location;

use itertools::Itertools;

use crate::object::{Address, WORD_BYTES};
use crate::sync::{Ordering, POISON, WordId, is_racing, racer_name};

type Place = &'static Location<'static>;

#[derive(Clone, Copy)]
pub enum Access {
    Read { value: usize, is_stale: bool },
    Write(usize),
    Change { old: usize, new: usize },
}

/// What a word is to the reader of a trace.
#[derive(Clone, Copy)]
pub enum Label {
    Field(&'static str, usize),
    Header(&'static str),
    Root(usize),
    /// The mark bits of the 64 words from this address.
    Marks(Address),
}

enum Action {
    /// With no ordering if it is not atomic.
    Access(WordId, Access, Option<Ordering>, Place),
    Event(&'static str, Place),
    Note(&'static str, Option<Address>),
}

#[derive(Default)]
struct Trace {
    steps: Vec<(&'static str, Action)>,
    labels: Vec<(WordId, Label)>,
    objects: Vec<(Address, &'static str)>,
}

thread_local! {
    static TRACE: RefCell<Trace> = RefCell::default();
}

pub fn clear() {
    TRACE.with_borrow_mut(|Trace { steps, labels, objects }| _ = (steps.clear(), labels.clear(), objects.clear()));
}

fn record(action: Action) {
    if is_racing() {
        let thread = racer_name();
        TRACE.with_borrow_mut(|trace| trace.steps.push((thread, action)));
    }
}

pub fn access(word: WordId, access: Access, ordering: Option<Ordering>, place: Place) {
    record(Action::Access(word, access, ordering, place));
}

pub fn event(what: &'static str, place: Place) {
    record(Action::Event(what, place));
}

/// A step that shows even in a brief trace.
pub fn note(what: &'static str, object: Option<Address>) {
    record(Action::Note(what, object));
}

pub fn label(word: WordId, label: Label) {
    TRACE.with_borrow_mut(|trace| trace.labels.push((word, label)));
}

pub fn name(object: Address, name: &'static str) {
    TRACE.with_borrow_mut(|trace| trace.objects.push((object, name)));
}

pub fn name_of(bits: usize) -> String {
    TRACE.with_borrow(|trace| trace.value(bits))
}

pub fn label_of(word: WordId) -> String {
    TRACE.with_borrow(|trace| trace.label(word)).map_or_else(|| "a word".to_owned(), Label::text)
}

/// The steps so far. A brief trace has only notes, fields and marks.
pub fn steps(is_brief: bool) -> Vec<String> {
    TRACE.with_borrow(|trace| {
        let step = |(thread, action): &(_, _)| Some(format!("{thread:<10} {}", trace.describe(action, is_brief)?));
        trace.steps.iter().filter_map(step).collect()
    })
}

impl Label {
    fn text(self) -> String {
        match self {
            Label::Field(object, index) => format!("{object}.{index}"),
            Label::Header(object) => format!("the header of {object}"),
            Label::Root(index) => format!("root {index}"),
            Label::Marks(_) => "marks".to_owned(),
        }
    }
}

fn in_repository(place: Place) -> String {
    let file = place.file().rsplit_once("shipped").map_or(place.file().to_owned(), |(_, path)| format!("src{path}"));
    format!("{file}:{}", place.line())
}

impl Trace {
    fn label(&self, word: WordId) -> Option<Label> {
        self.labels.iter().rfind(|(labelled, _)| *labelled == word).map(|&(_, label)| label)
    }

    fn value(&self, bits: usize) -> String {
        match self.objects.iter().rfind(|(object, _)| object.0 == bits) {
            Some((_, name)) => (*name).to_owned(),
            None if bits == POISON => "garbage".to_owned(),
            None => format!("{bits:#x}"),
        }
    }

    fn contents(&self, label: Option<Label>, bits: usize) -> String {
        match label {
            Some(Label::Field(..) | Label::Root(_)) if bits == 0 => "null".to_owned(),
            Some(Label::Marks(start)) => {
                let marked = (0..usize::BITS as usize).filter(|bit| bits >> bit & 1 != 0);
                format!("{{{}}}", marked.map(|bit| self.value(start.0 + bit * WORD_BYTES)).join(", "))
            }
            _ => self.value(bits),
        }
    }

    fn describe(&self, action: &Action, is_brief: bool) -> Option<String> {
        let (word, access, ordering, place) = match *action {
            Action::Note(what, None) => return Some(what.to_owned()),
            Action::Note(what, Some(object)) => return Some(format!("{what} {}", self.value(object.0))),
            Action::Event(what, place) => return (!is_brief).then(|| format!("{what} at {}", in_repository(place))),
            Action::Access(word, access, ordering, place) => (word, access, ordering, place),
        };
        let label = self.label(word);
        let (name, contents) = (label_of(word), |bits| self.contents(label, bits));
        let text = match (access, label) {
            (_, None | Some(Label::Header(_))) if is_brief => return None,
            (Access::Change { old, new }, Some(Label::Marks(_))) => format!("marks {}", contents(new & !old)),
            (Access::Change { old, new }, _) => format!("changes {name} from {} to {}", contents(old), contents(new)),
            (Access::Write(value), _) => format!("writes {name} = {}", contents(value)),
            (Access::Read { value, is_stale }, _) => {
                let remark = if is_stale { " (stale: nothing orders the newer value before this read)" } else { "" };
                format!("reads {name} = {}{remark}", contents(value))
            }
        };
        let ordering = ordering.map_or("not atomic".to_owned(), |ordering| format!("{ordering:?}"));
        Some(if is_brief { text } else { format!("{text} ({ordering}) at {}", in_repository(place)) })
    }
}
