//! The phases that collectors are composed from. Each is handed the tables that it needs, and knows no policy.

pub mod compact;
pub mod evacuate;
mod frontier;
pub mod humongous;
pub mod mark;
pub mod rebuild;
pub mod references;
pub mod sweep;
pub mod verify;
