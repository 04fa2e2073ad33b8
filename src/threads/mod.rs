//! Threads that touch the heap, their roots, and how they stop and share work.

mod gang;
mod globals;
mod locals;
mod running;
mod safepoint;
mod thread;
mod work;

pub use gang::Gang;
pub use globals::{GlobalKey, Globals};
pub use locals::{Locals, Window};
pub use running::{RUNNING, WORKER};
pub use safepoint::{Safepoint, StoppedWorld};
pub use thread::{Role, RootSource, Thread};
pub use work::WorkPool;
