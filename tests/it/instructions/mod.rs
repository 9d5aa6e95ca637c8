//! Edge cases of single instructions, assembled by llvm-mc and run in the simulator.
//! Expected values follow AMD's manuals and IEEE 754, never the simulator.

mod cross_lane;
mod kernel;
mod matrix;
mod sequences;
mod tables;

pub use kernel::buffer;
pub use tables::samples;
