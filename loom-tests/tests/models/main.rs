//! Models of the shipped code, and tests of the kit. docs/loom.md describes each.

mod cms;
mod evacuation;
mod kit;
mod marking;
mod publication;
mod references;
mod refinement;
mod runtime_bits;
mod safepoints;
mod shim;
mod support;
mod termination;
