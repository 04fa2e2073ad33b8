//! The `g1gc` command.
#![forbid(unsafe_code)]

fn main() {}
