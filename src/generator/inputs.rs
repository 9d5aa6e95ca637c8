//! The values that kernels start from: ordinary ones, mixed with those at the edges of each type.

use half::f16;

use super::dice::Dice;

/// The length of each array of `Inputs` in `random.h`.
const LENGTH: usize = 256;

/// The bytes of an `Inputs`, which all kernels share.
pub fn bytes() -> Vec<u8> {
    let (dice, mut bytes) = (&mut Dice::new(0), Vec::new());
    for _ in 0..LENGTH {
        let width = dice.pick(&[8, 16, 32, 32, 64]);
        for _ in 0..64 / width {
            bytes.extend_from_slice(&integer(dice, width).to_le_bytes()[..width / 8]);
        }
    }
    bytes.extend((0..LENGTH).flat_map(|_| float(dice, 64, 52, f64::to_bits).to_le_bytes()));
    bytes.extend((0..LENGTH).flat_map(|_| (float(dice, 32, 23, |x| (x as f32).to_bits().into()) as u32).to_le_bytes()));
    let to_half = |x| f16::from_f32(x as f32).to_bits().into();
    bytes.extend((0..LENGTH).flat_map(|_| (float(dice, 16, 10, to_half) as u16).to_le_bytes()));
    bytes
}

/// The bits of an integer of this width.
pub fn integer(dice: &mut Dice, width: usize) -> u64 {
    let power = 1u64 << dice.below(width);
    let bits = match dice.below(12) {
        0 => dice.pick(&[0, 1, u64::MAX, 1 << (width - 1), (1 << (width - 1)) - 1]),
        1 => dice.pick(&[power, power - 1, power.wrapping_neg()]),
        2 | 3 => (dice.below(90) as u64).wrapping_sub(20),
        4 => dice.bits() & (power - 1),
        _ => dice.bits(),
    };
    bits & u64::MAX >> (64 - width)
}

/// The bits of a float. A NaN is quiet, since the minimum of a signalling one differs between machines.
fn float(dice: &mut Dice, width: usize, fraction: usize, bits_of: impl Fn(f64) -> u64) -> u64 {
    let (infinity, least_normal) = (bits_of(f64::INFINITY), 1 << fraction);
    let size = match dice.below(16) {
        0 => dice.pick(&[0, 0, 1, least_normal, infinity - 1, infinity, infinity | least_normal >> 1]),
        1 => dice.bits() % dice.pick(&[least_normal, infinity, infinity]),
        2 | 3 => bits_of(dice.below(12) as f64 / 2.0),
        4..=8 => bits_of(1.0) - 2 * least_normal + dice.bits() % (2 * least_normal),
        _ => bits_of(1.0) - 4 * least_normal + dice.bits() % (12 * least_normal),
    };
    size | (dice.below(2) as u64) << (width - 1)
}
