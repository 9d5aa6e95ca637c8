//! The store, comparisons, the gate and history.
