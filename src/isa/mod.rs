//! Instructions and targets.
