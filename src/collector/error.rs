//! Why an allocation or a poll failed.

/// Why memory could not be had. The heap and all its data are intact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
// As wide as a reference, so that a `Result` of one comes back in registers.
#[repr(usize)]
pub enum Error {
    /// Every kind of collection was tried, and the live data leaves no room. Dropping roots makes room again.
    #[error("out of memory: the live data fills the heap")]
    OutOfMemory = 1,
    /// The thread allocated far more than its last poll secured, and cannot collect while it holds references.
    /// Poll more often, or use [`Mutator::reserve`](crate::Mutator::reserve) or
    /// [`Mutator::retry`](crate::Mutator::retry).
    #[error("out of memory: more was allocated since the last poll than the heap had free")]
    BudgetExceeded,
    /// The request is larger than the whole heap.
    #[error("out of memory: the allocation is larger than the heap")]
    TooLarge,
}
