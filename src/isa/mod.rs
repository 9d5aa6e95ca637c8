//! Instructions and targets: one parser, one opcode table and one target table for every other layer.

mod effects;
mod instruction;
mod opcode;
mod operand;
mod target;
mod wait;

pub use effects::{Access, Effects};
pub use instruction::{Instruction, Parser};
pub use opcode::{Class, Flow, Opcode};
pub use operand::{Operand, Part, Reg, Registers, Value};
pub use target::{Family, Generation, Target};
pub use wait::{Counter, Wait};
