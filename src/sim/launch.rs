//! What the simulator is asked to run.

use std::sync::Arc;

use crate::data::{Element, Tolerance};

/// One dispatch of a kernel, with its inputs loaded.
#[derive(Debug, Clone, PartialEq)]
pub struct Launch {
    /// Work-items in each dimension; 1 where a dimension is unused.
    pub grid: [u32; 3],
    /// Work-items of one work-group in each dimension.
    pub block: [u32; 3],
    /// How many dimensions the launch names.
    pub dimensions: u8,
    /// LDS beyond what the kernel declares, in bytes.
    pub dynamic_lds: u32,
    /// The kernel's explicit arguments, in order.
    pub args: Vec<Argument>,
    /// Wave-instructions after which the kernel counts as hung; `None` for the default.
    pub budget: Option<u64>,
}

/// One explicit kernel argument.
#[derive(Debug, Clone, PartialEq)]
pub enum Argument {
    /// A pointer to global memory.
    Buffer(Buffer),
    /// A scalar, vector or structure passed by value, as little-endian bytes.
    Value(Vec<u8>),
    /// A `__local` pointer to this many bytes.
    Local(u32),
}

/// A global buffer before the launch, and what it should hold afterwards.
#[derive(Debug, Clone, PartialEq)]
pub struct Buffer {
    /// The type of its elements.
    pub element: Element,
    /// Its first contents.
    pub bytes: Arc<[u8]>,
    /// Its right final contents, of the same length, where they are known.
    pub expected: Option<Arc<[u8]>>,
    /// How close the final contents must be to the expected ones, or to another run's.
    pub tolerance: Tolerance,
}
