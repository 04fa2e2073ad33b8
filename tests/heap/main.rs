//! The collector, through its public interface.

#![forbid(unsafe_code)]

mod arrays;
mod buffers;
mod derive;
mod ephemerons;
mod evacuation_failure;
mod events;
mod exit;
mod finalization;
mod generations;
mod hashes;
mod humongous;
mod inspection;
mod marking;
mod misuse;
mod mixed;
mod out_of_memory;
mod owned;
mod pins;
mod policies;
mod remembered_sets;
mod roots;
mod sizes;
mod stacks;
pub mod support;
mod threads;
mod values;
mod weak;
