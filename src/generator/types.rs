//! OpenCL C's scalar and vector types.

use std::fmt;

use super::dice::Dice;
use crate::data::Element::{self, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub element: Element,
    pub lanes: usize,
}

impl Type {
    pub const UINT: Type = Type::scalar(U32);

    pub const fn scalar(element: Element) -> Type {
        Type { element, lanes: 1 }
    }

    pub fn random(dice: &mut Dice) -> Type {
        let element = dice.pick(&[U8, I8, U16, U16, I16, I16, U32, I32, I32, U64, I64, F16, F16, F32, F32, F64]);
        let (four, eight) = (usize::from(element.size() < 8), usize::from(element == U8));
        Type { element, lanes: dice.weighted(&[(16, 1), (7, 2), (1, 3), (2 * four, 4), (eight, 8)]) }
    }

    pub fn is_float(self) -> bool {
        matches!(self.element, F16 | F32 | F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self.element, I8 | I16 | I32 | I64)
    }

    /// Whether it is an integer type that atomics take.
    pub fn is_atomic(self) -> bool {
        self.lanes == 1 && matches!(self.element, I32 | U32 | U64)
    }

    /// The width of one lane.
    pub fn bits(self) -> usize {
        8 * self.element.size()
    }

    /// The room that a value takes in memory.
    pub fn bytes(self) -> usize {
        self.element.size() * self.lanes.next_power_of_two()
    }

    pub fn with_lanes(self, lanes: usize) -> Type {
        Type { lanes, ..self }
    }

    pub fn lane(self) -> Type {
        self.with_lanes(1)
    }

    /// The unsigned integer type of the same shape.
    pub fn unsigned(self) -> Type {
        Type { element: [U8, U16, U32, U64][self.element.size().ilog2() as usize], ..self }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.element {
            U8 => "uchar",
            I8 => "char",
            U16 | Element::Bf16 => "ushort",
            I16 => "short",
            U32 => "uint",
            I32 => "int",
            U64 => "ulong",
            I64 => "long",
            F16 => "half",
            F32 => "float",
            F64 => "double",
        })?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}
