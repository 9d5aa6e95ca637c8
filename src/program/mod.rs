//! Code objects, and the decoded programs in them.
