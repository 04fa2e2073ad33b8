//! A G1-style region garbage collector with concurrent marking.
#![allow(dead_code, unused_imports)]

pub mod config;
mod barrier;
mod object;
mod phase;
mod threads;
mod space;
mod sync;
pub mod telemetry;
