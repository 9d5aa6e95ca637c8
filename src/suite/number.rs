//! A manifest's numbers, and their bits in each element type.

use half::{bf16, f16};

use crate::data::Element;

/// Every element type, by the name that manifests use.
pub const ELEMENTS: [(&str, Element); 12] = [
    ("u8", Element::U8),
    ("i8", Element::I8),
    ("u16", Element::U16),
    ("i16", Element::I16),
    ("u32", Element::U32),
    ("i32", Element::I32),
    ("u64", Element::U64),
    ("i64", Element::I64),
    ("f16", Element::F16),
    ("bf16", Element::Bf16),
    ("f32", Element::F32),
    ("f64", Element::F64),
];

/// The name that manifests use for a type.
pub fn element_name(element: Element) -> &'static str {
    ELEMENTS.iter().find(|(_, known)| *known == element).map_or("", |(name, _)| name)
}

/// The least and greatest values of an integer type; `None` for a float type.
pub fn integer_range(element: Element) -> Option<(i128, i128)> {
    let bits = 8 * element.size();
    match element {
        Element::U8 | Element::U16 | Element::U32 | Element::U64 => Some((0, (1 << bits) - 1)),
        Element::I8 | Element::I16 | Element::I32 | Element::I64 => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
        Element::F16 | Element::Bf16 | Element::F32 | Element::F64 => None,
    }
}

/// Rounds to a float type, and gives the bits and the value that they stand for.
pub fn round(value: f64, element: Element) -> (u64, f64) {
    // Narrow types go through f32, which rounds alike on every host; the direct conversion does not.
    let single = value as f32;
    match element {
        Element::F16 => (f16::from_f32(single).to_bits().into(), f16::from_f32(single).to_f64()),
        Element::Bf16 => (bf16::from_f32(single).to_bits().into(), bf16::from_f32(single).to_f64()),
        Element::F32 => (single.to_bits().into(), single.into()),
        _ => (value.to_bits(), value),
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn float(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }

    /// Its bits as an element, or what it should have been.
    pub fn bits(self, element: Element) -> Result<u64, String> {
        let name = element_name(element);
        match (integer_range(element), self) {
            (Some((least, most)), Number::Integer(value)) if (least..=most).contains(&value) => Ok(value as u64),
            (Some((least, most)), _) => Err(format!("a whole number from {least} to {most}, to fit {name}")),
            (None, _) => match round(self.float(), element) {
                (_, rounded) if rounded.is_infinite() && self.float().is_finite() => {
                    Err(format!("small enough to fit {name}"))
                }
                (bits, _) => Ok(bits),
            },
        }
    }
}
