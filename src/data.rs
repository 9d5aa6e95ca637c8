//! Typed buffers, and what it means for two of them to agree.

use std::fmt;

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

/// The type of a buffer's elements, or of a scalar argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the variants are Rust's own type names")]
pub enum Element {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Element {
    /// Bytes in one element.
    pub fn size(self) -> usize {
        match self {
            Element::U8 | Element::I8 => 1,
            Element::U16 | Element::I16 | Element::F16 | Element::Bf16 => 2,
            Element::U32 | Element::I32 | Element::F32 => 4,
            Element::U64 | Element::I64 | Element::F64 => 8,
        }
    }

    /// Reads one little-endian element.
    fn value(self, bytes: &[u8]) -> Value {
        let mut wide = [0; 8];
        wide[..bytes.len()].copy_from_slice(bytes);
        let bits = u64::from_le_bytes(wide);
        let unused = 64 - 8 * self.size() as u32;
        match self {
            Element::U8 | Element::U16 | Element::U32 | Element::U64 => Value::Integer(bits.into()),
            Element::I8 | Element::I16 | Element::I32 | Element::I64 => {
                Value::Integer(((bits << unused) as i64 >> unused).into())
            }
            Element::F16 => Value::Float(f16::from_bits(bits as u16).to_f64()),
            Element::Bf16 => Value::Float(bf16::from_bits(bits as u16).to_f64()),
            Element::F32 => Value::Float(f32::from_bits(bits as u32).into()),
            Element::F64 => Value::Float(f64::from_bits(bits)),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Value {
    Integer(i128),
    Float(f64),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Value::Integer(value) => write!(f, "{value}"),
            // Most floats here were narrower; their shortest form as f64 would show digits of noise.
            Value::Float(value) if f64::from(value as f32) == value => write!(f, "{:?}", value as f32),
            Value::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// How far an element may be from the expected one: `atol + rtol * |expected|`, as in NumPy's `isclose`.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Tolerance {
    /// The part that scales with the expected value.
    pub rtol: f64,
    /// The absolute part.
    pub atol: f64,
}

impl Tolerance {
    fn accepts(self, actual: Value, expected: Value) -> bool {
        let (gap, size) = match (actual, expected) {
            (Value::Integer(a), Value::Integer(e)) => ((a - e).abs() as f64, e.abs() as f64),
            (Value::Float(a), Value::Float(e)) if a.is_finite() && e.is_finite() => ((a - e).abs(), e.abs()),
            (Value::Float(a), Value::Float(e)) => return a == e || (a.is_nan() && e.is_nan()),
            _ => return false,
        };
        gap <= self.atol + self.rtol * size
    }
}

/// Where two buffers disagree.
#[derive(Debug, Clone, PartialEq)]
pub struct Mismatch {
    /// How many elements differ.
    pub count: usize,
    /// How many elements were compared.
    pub total: usize,
    first: Vec<(usize, Value, Value)>,
}

impl Mismatch {
    /// Compares two buffers of one length. NaNs agree with each other, as do the two zeros.
    pub fn between(actual: &[u8], expected: &[u8], element: Element, tolerance: Tolerance) -> Option<Mismatch> {
        const SHOWN: usize = 3;
        if actual == expected {
            return None;
        }
        let size = element.size();
        let mut differing = (actual.chunks_exact(size).zip(expected.chunks_exact(size)).enumerate())
            .filter(|(_, (a, e))| a != e)
            .map(|(index, (a, e))| (index, element.value(a), element.value(e)))
            .filter(|&(_, a, e)| !tolerance.accepts(a, e));
        let first: Vec<_> = differing.by_ref().take(SHOWN).collect();
        let count = first.len() + differing.count();
        (count > 0).then_some(Mismatch { count, total: expected.len() / size, first })
    }

    /// The index of the first element that differs.
    pub fn first_index(&self) -> usize {
        self.first[0].0
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} elements differ:", self.count, self.total)?;
        for (position, (index, actual, expected)) in self.first.iter().enumerate() {
            let separator = if position == 0 { "" } else { ";" };
            write!(f, "{separator} [{index}] is {actual}, not {expected}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(actual: &[f32], expected: &[f32], rtol: f64) -> Option<String> {
        let tolerance = Tolerance { rtol, atol: 0.0 };
        Mismatch::between(bytemuck::cast_slice(actual), bytemuck::cast_slice(expected), Element::F32, tolerance)
            .map(|mismatch| mismatch.to_string())
    }

    #[test]
    fn tolerance_scales_with_the_expected_value() {
        assert_eq!(floats(&[100.5, 1.0], &[100.0, 1.0], 0.01), None);
        assert_eq!(floats(&[100.5, 1.5], &[100.0, 1.0], 0.01).unwrap(), "1 of 2 elements differ: [1] is 1.5, not 1.0");
    }

    #[test]
    fn no_tolerance_covers_a_nan_or_an_infinity() {
        assert!(floats(&[f32::NAN], &[1.0], 1e9).is_some());
        assert!(floats(&[1.0], &[f32::INFINITY], 1e9).is_some());
        assert_eq!(floats(&[-f32::NAN, -0.0], &[f32::NAN, 0.0], 0.0), None);
    }

    #[test]
    fn wide_integers_are_compared_exactly() {
        let (actual, expected) = (u64::MAX.to_le_bytes(), (u64::MAX - 1).to_le_bytes());
        assert!(Mismatch::between(&actual, &expected, Element::U64, Tolerance::default()).is_some());
        let signed = Mismatch::between(&actual, &expected, Element::I64, Tolerance::default()).unwrap();
        assert_eq!(signed.to_string(), "1 of 1 elements differ: [0] is -1, not -2");
    }
}
