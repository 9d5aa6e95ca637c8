//! The simulator: executes a kernel on real buffers, checks it, and counts cycles.

mod launch;

pub use launch::{Argument, Buffer, Launch};
