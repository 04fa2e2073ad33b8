//! The untyped layer that the safe interface stands on.

mod attachment;
mod context;

pub(crate) use attachment::Attachment;
pub(crate) use context::{Context, Room};
