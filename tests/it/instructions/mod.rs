//! Edge cases of single instructions, assembled by llvm-mc and run in the simulator.
//! Expected values follow AMD's manuals and IEEE 754, never the simulator.

mod cross_lane;
mod kernel;
mod matrix;
mod sequences;
mod tables;

pub use kernel::buffer;
pub use tables::samples;

/// One target of each family that the simulator promises.
const TARGETS: [&str; 7] = ["gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];
