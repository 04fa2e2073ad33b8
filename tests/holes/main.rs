//! Programs that would be unsound, and the errors that refuse them. Those that only a run can refuse are in
//! `tests/heap/misuse.rs` and `tests/users_code`.

mod derive_without_unsafe;
mod missing_traits;
mod refusals;
