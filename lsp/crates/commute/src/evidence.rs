//! How much a pair's trials show: the code that they executed, or why they show nothing.

/// Why a pair is inconclusive. Each `usize` is an index into [`crate::Interface::operations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingEvidence {
    /// The method can write, but no call of it changed the object.
    NoEffect(usize),
    /// No observer shows what the method writes, and some observers cannot be called.
    UnobservedEffect(usize),
    /// The sandbox denied a system call of the method.
    DeniedIo(usize),
    /// Too few trials completed both calls, because of panics or abnormal terminations.
    TooFewTrials,
}

/// Counts of source regions, in the functions that a set of calls entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coverage {
    pub executed_count: usize,
    pub region_count: usize,
}
