//! The raw interface, used as a runtime with its own roots would use it.
#![expect(clippy::undocumented_unsafe_blocks, reason = "all have one argument: references cross safepoints in roots")]

mod attachment;
mod barriers;
mod inlining;
mod objects;
mod references;
mod roots;
mod support;
