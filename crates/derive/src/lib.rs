//! The `Trace` derive. Use it through the `g1gc` crate.
