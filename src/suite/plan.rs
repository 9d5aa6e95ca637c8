//! A launch as a manifest states it: small to store and to hash, and enough to make the buffers again.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::number::round;
use crate::data::{Element, Tolerance};
use crate::sim::{Argument, Buffer, Launch};

/// The recipe of a [`Launch`]. Databases keep its encoding, so a field can be added only with a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) dimensions: u8,
    pub(super) lds: u32,
    pub(super) budget: Option<u64>,
    pub(super) args: Vec<Arg>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Arg {
    Buffer { element: Element, length: usize, contents: Contents, expected: Option<Bytes>, tolerance: Tolerance },
    Value { element: Element, bytes: Bytes },
    Local(u32),
}

/// How a buffer is filled. Integers are two's complement bits, and wrap to the element's width.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Contents {
    Given(Bytes),
    Steps { start: u64, step: u64 },
    FloatSteps { start: f64, step: f64 },
    Random { seed: u64, min: u64, span: u64 },
    RandomFloats { seed: u64, min: f64, max: f64 },
}

impl Plan {
    /// Makes the buffers.
    pub fn launch(&self) -> Launch {
        let args = self.args.iter().map(|arg| match arg {
            &Arg::Buffer { element, length, ref contents, ref expected, tolerance } => Argument::Buffer(Buffer {
                element,
                bytes: contents.bytes(element, length),
                expected: expected.clone().map(|bytes| bytes.0),
                tolerance,
            }),
            Arg::Value { bytes, .. } => Argument::Value(bytes.0.to_vec()),
            Arg::Local(bytes) => Argument::Local(*bytes),
        });
        let Plan { grid, block, dimensions, lds, budget, .. } = *self;
        Launch { grid, block, dimensions, dynamic_lds: lds, args: args.collect(), budget }
    }

    /// The grid and the block, in as many dimensions as the manifest gave.
    pub fn shape(&self) -> (&[u32], &[u32]) {
        (&self.grid[..self.dimensions.into()], &self.block[..self.dimensions.into()])
    }

    /// The plan as a blob that needs no other.
    pub fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).expect("a plan is plain data, and a vector takes any write")
    }

    /// Reads what [`Plan::encode`] wrote.
    pub fn decode(blob: &[u8]) -> anyhow::Result<Plan> {
        Ok(rmp_serde::from_slice(blob)?)
    }
}

impl Contents {
    fn bytes(&self, element: Element, length: usize) -> Arc<[u8]> {
        match *self {
            Contents::Given(ref bytes) => bytes.0.clone(),
            Contents::Steps { start, step } => generate(element, length, |i| start.wrapping_add(step.wrapping_mul(i))),
            Contents::FloatSteps { start, step } => {
                generate(element, length, |i| round(start + step * i as f64, element).0)
            }
            Contents::Random { seed, min, span } => generate(element, length, |i| {
                min.wrapping_add(((u128::from(splitmix64(seed, i)) * (u128::from(span) + 1)) >> 64) as u64)
            }),
            Contents::RandomFloats { seed, min, max } => generate(element, length, |i| {
                let unit = (splitmix64(seed, i) >> 11) as f64 / (1u64 << 53) as f64;
                let (bits, value) = round(min + unit * (max - min), element);
                if value < round(max, element).1 { bits } else { round(min, element).0 }
            }),
        }
    }
}

fn generate(element: Element, length: usize, bits: impl Fn(u64) -> u64) -> Arc<[u8]> {
    fn sized<const N: usize>(length: usize, bits: impl Fn(u64) -> u64) -> Arc<[u8]> {
        let mut bytes = vec![0; length * N];
        for (index, slot) in (0..).zip(bytes.as_chunks_mut::<N>().0) {
            slot.copy_from_slice(&bits(index).to_le_bytes()[..N]);
        }
        bytes.into()
    }
    match element.size() {
        1 => sized::<1>(length, bits),
        2 => sized::<2>(length, bits),
        4 => sized::<4>(length, bits),
        _ => sized::<8>(length, bits),
    }
}

/// Output `index` of SplitMix64. Expected outputs everywhere depend on it, so it never changes.
pub fn splitmix64(seed: u64, index: u64) -> u64 {
    let z = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Bytes that serde treats as one value, not as a sequence of numbers.
#[derive(Debug, Clone, PartialEq)]
pub struct Bytes(pub Arc<[u8]>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Bytes;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("bytes")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Bytes, E> {
                Ok(Bytes(bytes.into()))
            }
        }
        deserializer.deserialize_bytes(Visitor)
    }
}
