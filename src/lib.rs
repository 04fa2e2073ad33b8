//! A G1-style region garbage collector with concurrent marking.

pub mod config;
pub mod telemetry;
