//! What changed between two runs, and whether it may pass.
