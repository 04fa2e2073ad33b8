//! Users' code panics, switches fibers, or has its fiber dropped, in each place that `src/api/mod.rs` lists.

#![forbid(unsafe_code)]

mod bystander;
mod destructors;
mod extensions;
mod fibers;
mod objects;
mod scopes;
#[path = "../heap/support.rs"]
pub mod support;
mod trap;
mod trial;
