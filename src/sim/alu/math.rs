//! Floating-point functions as the GPU defines them.
//!
//! They have no calls and no table look-ups, so that lane loops become SIMD and every host gives the same bits.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::lanewise::{Input, Output};

/// `f32` or `f64`.
pub trait Float:
    Input
    + Output
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// Bits after the point.
    const FRACTION: u32;
    /// The exponent field of 1.0.
    const BIAS: i32;
    /// By how many powers of two division moves its operands away from the ends of the range.
    const DIVISION_SHIFT: i32;
    /// The gap between exponents from which a quotient is near overflow.
    const DIVISION_GAP: i32;
    fn of(value: f64) -> Self;
    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;
    /// The biased exponent field.
    fn exponent(self) -> i32;
    /// Two to a power within the normal range.
    fn power_of_two(power: i32) -> Self;
    fn fma(self, b: Self, c: Self) -> Self;
    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn trunc(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn is_nan(self) -> bool;
    fn is_sign_negative(self) -> bool;

    #[inline(always)]
    fn is_finite(self) -> bool {
        self.abs() < Self::of(f64::INFINITY)
    }

    #[inline(always)]
    fn is_signalling(self) -> bool {
        self.is_nan() & (self.bits() >> (Self::FRACTION - 1) & 1 == 0)
    }

    /// Zero in place of a denormal.
    #[inline(always)]
    fn flushed(self) -> Self {
        if self.exponent() == 0 { Self::of(0.0).copysign(self) } else { self }
    }

    /// The lesser, with -0 below +0, or the one that is a number.
    #[inline(always)]
    fn least(self, other: Self) -> Self {
        if other.is_nan() | (self < other) | ((self == other) & self.is_sign_negative()) { self } else { other }
    }

    #[inline(always)]
    fn greatest(self, other: Self) -> Self {
        -(-self).least(-other)
    }
}

macro_rules! float {
    ($float:ident, $bits:ident, $shift:literal, $gap:literal) => {
        impl Float for $float {
            const FRACTION: u32 = $float::MANTISSA_DIGITS - 1;
            const BIAS: i32 = $float::MAX_EXP - 1;
            const DIVISION_SHIFT: i32 = $shift;
            const DIVISION_GAP: i32 = $gap;
            float!(@inline of(value: f64) -> Self { value as $float });
            float!(@inline with_bits(bits: u64) -> Self { $float::from_bits(bits as $bits) });
            float!(@inline power_of_two(power: i32) -> Self { $float::from_bits(((power + Self::BIAS) as $bits) << Self::FRACTION) });
            #[inline(always)]
            fn bits(self) -> u64 { self.to_bits().into() }
            #[inline(always)]
            fn exponent(self) -> i32 { (self.abs().to_bits() >> Self::FRACTION) as i32 }
            #[inline(always)]
            fn fma(self, b: Self, c: Self) -> Self { self.mul_add(b, c) }
            #[inline(always)]
            fn copysign(self, sign: Self) -> Self { self.copysign(sign) }
            float!(@same abs Self, floor Self, ceil Self, trunc Self, round_ties_even Self, is_nan bool, is_sign_negative bool);
        }
    };
    (@inline $name:ident($argument:ident: $type:ty) -> Self $body:block) => {
        #[inline(always)]
        fn $name($argument: $type) -> Self $body
    };
    (@same $($name:ident $result:ty),*) => {$(
        #[inline(always)]
        fn $name(self) -> $result { self.$name() }
    )*};
}

float!(f32, u32, 64, 96);
float!(f64, u64, 128, 768);

/// `x` times two to the `power`, rounded once.
#[inline(always)]
pub fn ldexp<F: Float>(x: F, power: i32) -> F {
    // Going down, the early factors stop short of the denormals, so that only the last one rounds.
    let stride = if power < 0 { F::FRACTION as i32 + 2 - F::BIAS } else { F::BIAS };
    let (mut x, mut power) = (x, power);
    for _ in 0..2 {
        let far = (power > F::BIAS) | (power < 1 - F::BIAS);
        x = x * F::power_of_two(if far { stride } else { 0 });
        power -= if far { stride } else { 0 };
    }
    x * F::power_of_two(power.clamp(1 - F::BIAS, F::BIAS))
}

/// The power of two by which `x` exceeds a number in [0.5, 1); zero for zeros, infinities and NaNs.
#[inline(always)]
pub fn frexp_exponent<F: Float>(x: F) -> i32 {
    let lift = if x.exponent() == 0 { F::DIVISION_SHIFT } else { 0 };
    let exponent = (x * F::power_of_two(lift)).exponent() - lift - (F::BIAS - 1);
    if x.is_finite() & (x != F::of(0.0)) { exponent } else { 0 }
}

/// `x`, which is the numerator or the denominator, moved to where Newton's iteration cannot overflow or underflow.
/// The flag says that the quotient will need moving back.
#[inline(always)]
pub fn div_scale<F: Float>(x: F, denominator: F, numerator: F) -> (F, bool) {
    let gap = numerator.exponent() - denominator.exponent();
    let near_overflow = gap >= F::DIVISION_GAP;
    let denormal_quotient = gap <= 1 - F::BIAS;
    let denormal_reciprocal = denominator.abs() > F::power_of_two(F::BIAS - 1);
    let direction = if near_overflow {
        i32::from(x == denominator)
    } else if denominator.exponent() == 0 {
        1
    } else if denormal_reciprocal {
        -i32::from(!denormal_quotient | (x == denominator))
    } else if denormal_quotient {
        i32::from(x == numerator)
    } else {
        i32::from(numerator.exponent() <= F::FRACTION as i32 + 1)
    };
    let degenerate = (numerator == F::of(0.0)) | (denominator == F::of(0.0));
    let scaled = x * F::power_of_two(direction * F::DIVISION_SHIFT);
    (if degenerate { F::of(f64::NAN) } else { scaled }, !degenerate & (near_overflow | denormal_quotient))
}

/// Division's last multiply-add, which undoes [`div_scale`] and rounds once.
#[inline(always)]
pub fn div_fmas<F: Float>(a: F, b: F, c: F, scaled: bool) -> F {
    let sum = a.fma(b, c);
    let shift = if !scaled {
        0
    } else if c.exponent() > F::BIAS {
        F::DIVISION_SHIFT
    } else {
        -F::DIVISION_SHIFT
    };
    let result = sum * F::power_of_two(shift);
    // A denormal result was rounded twice. That errs only from an exact tie, which the first rounding's error breaks.
    let half_step = F::power_of_two(F::DIVISION_SHIFT - F::BIAS - F::FRACTION as i32);
    let (lost, error) = (sum - result * F::power_of_two(-shift), a.fma(b, c - sum));
    let wrong_way = (shift < 0)
        & (lost.abs() == half_step)
        & (error != F::of(0.0))
        & (error.is_sign_negative() == lost.is_sign_negative());
    if wrong_way { (sum + lost) * F::power_of_two(shift) } else { result }
}

/// The quotient with its sign and special cases put right.
#[inline(always)]
pub fn div_fixup<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (zero, infinity) = (F::of(0.0), F::of(f64::INFINITY));
    let (top, bottom) = (numerator.abs(), denominator.abs());
    let underflows = numerator.exponent() - denominator.exponent() < -F::BIAS - F::FRACTION as i32;
    let size = if top.is_nan() | bottom.is_nan() | ((top == bottom) & ((top == zero) | (top == infinity))) {
        F::of(f64::NAN)
    } else if (bottom == zero) | (top == infinity) {
        infinity
    } else if (bottom == infinity) | (top == zero) | underflows {
        zero
    } else if quotient.is_finite() {
        quotient.abs()
    } else {
        infinity
    };
    if numerator.is_sign_negative() == denominator.is_sign_negative() { size } else { -size }
}

/// Which of `v_cmp_class`'s ten classes a float with these field widths is in.
#[inline(always)]
pub fn class(bits: u64, exponent_bits: u32, fraction_bits: u32) -> u32 {
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    let size = bits & (infinity | ((1 << fraction_bits) - 1));
    let from_zero = u32::from(size > 0) + u32::from(size >> fraction_bits > 0) + u32::from(size == infinity);
    if size > infinity {
        (size >> (fraction_bits - 1) & 1) as u32
    } else if bits >> (exponent_bits + fraction_bits) & 1 == 1 {
        5 - from_zero
    } else {
        6 + from_zero
    }
}

/// Adding this to a double leaves its integer part in the low bits.
const INTEGER_BITS: f64 = 1.5 * (1_u64 << 52) as f64;

/// Truncates and saturates; a NaN gives zero. An `as` cast does the same, but one lane at a time.
#[inline(always)]
pub fn to_integer(x: f64, least: f64, most: f64) -> u32 {
    let bounded = if x > most {
        most
    } else if x < least {
        least
    } else if x.is_nan() {
        0.0
    } else {
        x
    };
    (bounded.trunc() + INTEGER_BITS).to_bits() as u32
}

/// The sum of `x^k / (first + k * step)!`, for `TERMS` values of k.
#[inline(always)]
fn factorial_series<const TERMS: usize>(x: f64, first: usize, step: usize) -> f64 {
    let inverse_factorials = const {
        let mut table = [1.0; 16];
        let mut n = 1;
        while n < table.len() {
            table[n] = table[n - 1] / n as f64;
            n += 1;
        }
        table
    };
    let mut sum = 0.0;
    for term in 1..=TERMS {
        sum = sum * x + inverse_factorials[first + (TERMS - term) * step];
    }
    sum
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    let x = f64::from(x).clamp(-200.0, 200.0);
    let whole = x.round_ties_even();
    let scale = f64::from_bits((whole + INTEGER_BITS).to_bits().wrapping_add(1023) << 52);
    (factorial_series::<10>((x - whole) * std::f64::consts::LN_2, 0, 1) * scale) as f32
}

#[inline(always)]
pub fn log2(x: f32) -> f32 {
    // With x = m * 2^e and m near 1, ln m = 2 atanh((m - 1) / (m + 1)).
    let exponent = x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let mantissa = f64::from(f32::from_bits(x.to_bits().wrapping_sub((exponent as u32) << 23)));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = 0.0;
    for odd in [11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (ratio * ratio) + 1.0 / odd;
    }
    let result = (f64::from(exponent) + 2.0 * std::f64::consts::LOG2_E * ratio * series) as f32;
    if x == 0.0 {
        f32::NEG_INFINITY
    } else if x < 0.0 {
        f32::NAN
    } else if x.is_finite() {
        result
    } else {
        x
    }
}

/// The sine of so many whole turns.
#[inline(always)]
pub fn sine(turns: f32) -> f32 {
    let part = f64::from(turns - turns.round_ties_even());
    let folded = if part.abs() > 0.25 { 0.5_f64.copysign(part) - part } else { part };
    if turns == 0.0 { turns } else { quarter_sine(folded) }
}

#[inline(always)]
pub fn cosine(turns: f32) -> f32 {
    quarter_sine(0.25 - f64::from(turns - turns.round_ties_even()).abs())
}

#[inline(always)]
fn quarter_sine(turns: f64) -> f32 {
    let angle = turns * std::f64::consts::TAU;
    (angle * factorial_series::<8>(-angle * angle, 1, 2)) as f32
}

/// Widens the low 16 bits. A NaN keeps its payload, and so stays signalling.
#[inline(always)]
pub fn f16_to_f32(bits: u32) -> u32 {
    let size = bits & 0x7fff;
    let wide = if size >= 0x7c00 {
        size << 13 | 0x7f80_0000
    } else if size >= 0x400 {
        (size << 13) + ((127 - 15) << 23)
    } else {
        (size as i32 as f32 * f32::power_of_two(-24)).to_bits()
    };
    wide | (bits & 0x8000) << 16
}

/// Rounds to the nearest half, ties to even.
#[inline(always)]
pub fn f32_to_f16(x: f32) -> u32 {
    let size = x.abs();
    let narrow = if x.is_nan() {
        0x7e00
    } else if size >= 65536.0 {
        0x7c00
    } else if size < f32::power_of_two(-14) {
        // Just above 0.5, a float's last bit is worth a half's smallest denormal.
        (size + 0.5).to_bits() - 0.5_f32.to_bits()
    } else {
        (size.to_bits() - ((127 - 15) << 23) + 0xfff + (size.to_bits() >> 13 & 1)) >> 13
    };
    narrow | x.to_bits() >> 16 & 0x8000
}

#[inline(always)]
pub fn f32_to_f16_toward_zero(x: f32) -> u32 {
    let nearest = f32_to_f16(x);
    nearest - u32::from(f32::from_bits(f16_to_f32(nearest)).abs() > x.abs())
}

#[inline(always)]
pub fn f32_to_bf16(x: f32) -> u32 {
    if x.is_nan() { 0x7fc0 } else { (x.to_bits() + 0x7fff + (x.to_bits() >> 16 & 1)) >> 16 }
}

/// Narrows with the last bit set where anything was lost, so that narrowing again still rounds correctly.
#[inline(always)]
pub fn round_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > x.abs());
    f32::from_bits(toward_zero | u32::from(f64::from(nearest) != x))
}

/// An 8-bit float with 3 fraction bits (fp8) or 2 (bf8). gfx942's have no infinity, no -0 and a bias one higher.
pub fn float8_to_f32(byte: u32, fraction_bits: u32, unsigned_zero: bool) -> f32 {
    let (size, byte) = (byte & 0x7f, byte & 0xff);
    let (exponent, fraction) = (size >> fraction_bits, size & ((1 << fraction_bits) - 1));
    let bias = (1 << (6 - fraction_bits)) - 1 + i32::from(unsigned_zero);
    let significand = if exponent == 0 { fraction } else { fraction | 1 << fraction_bits };
    let value = match (unsigned_zero, fraction_bits, size) {
        (true, ..) if byte == 0x80 => f32::NAN,
        (false, 3, 0x7f) | (false, 2, 0x7d..) => f32::NAN,
        (false, 2, 0x7c) => f32::INFINITY,
        _ => significand as f32 * f32::power_of_two(exponent.max(1) as i32 - bias - fraction_bits as i32),
    };
    if byte == size { value } else { -value }
}

/// Rounds to the nearest such float, ties to even. What is too large becomes infinity or, where there is none, NaN.
pub fn f32_to_float8(x: f32, fraction_bits: u32, unsigned_zero: bool) -> u32 {
    let least_exponent = 2 - (1 << (6 - fraction_bits)) - i32::from(unsigned_zero);
    let exponent = (x.exponent() - f32::BIAS).max(least_exponent);
    let steps = ldexp(x.abs(), fraction_bits as i32 - exponent).round_ties_even() as u32;
    let size = steps.saturating_add(((exponent - least_exponent) as u32) << fraction_bits);
    let sign = x.to_bits() >> 24 & 0x80;
    match (unsigned_zero, fraction_bits) {
        (true, _) if size > 0x7f => 0x80,
        (true, _) if size == 0 => 0,
        (false, 2) if !x.is_nan() => sign | size.min(0x7c),
        _ => sign | size.min(0x7f),
    }
}

/// The 53 bits of 2/π that `v_trig_preop_f64` picks for reducing the argument `x`.
pub fn two_over_pi_segment(x: f64, segment: u32) -> f64 {
    const TWO_OVER_PI: [u64; 19] = [
        0xa2f9_836e_4e44_1529,
        0xfc27_57d1_f534_ddc0,
        0xdb62_9599_3c43_9041,
        0xfe51_63ab_debb_c561,
        0xb724_6e3a_424d_d2e0,
        0x0649_2eea_09d1_921c,
        0xfe1d_eb1c_b129_a73e,
        0xe882_35f5_2ebb_4484,
        0xe99c_7026_b45f_7e41,
        0x3991_d639_8353_39f4,
        0x9c84_5f8b_bdf9_283b,
        0x1ff8_97ff_de05_980f,
        0xef2f_118b_5a0a_6d1f,
        0x6d36_7ecf_27cb_09b7,
        0x4f46_3f66_9e5f_ea2d,
        0x7527_bac7_ebe5_f17b,
        0x3d07_39f7_8a52_92ea,
        0x6bfb_5fb1_1f8d_5d08,
        0x5603_3046_fc7b_0000,
    ];
    let shift = (segment & 31) as i32 * 53 + (x.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = (word(shift / 64) << 64 | word(shift / 64 + 1)) << (shift % 64);
    ldexp((window >> (128 - 53)) as f64, -53 - shift + if x.exponent() >= 1968 { 128 } else { 0 })
}

#[cfg(test)]
mod tests {
    use half::f16;
    use proptest::prelude::*;

    use super::*;

    fn same<F: Float>(a: F, b: F) -> bool {
        a.bits() == b.bits() || (a.is_nan() && b.is_nan())
    }

    /// The sequence that LLVM emits for an f32 division.
    fn divide(numerator: f32, denominator: f32) -> f32 {
        let (bottom, _) = div_scale(denominator, denominator, numerator);
        let (top, scaled) = div_scale(numerator, denominator, numerator);
        let rough = (1.0 / bottom.flushed()).flushed();
        let reciprocal = (-bottom).fma(rough, 1.0).fma(rough, rough);
        let first = top * reciprocal;
        let second = (-bottom).fma(first, top).fma(reciprocal, first);
        div_fixup(div_fmas((-bottom).fma(second, top), reciprocal, second, scaled), denominator, numerator)
    }

    #[test]
    fn every_half_widens_as_the_half_crate_says() {
        for bits in 0..=u16::MAX {
            assert!(same(f32::from_bits(f16_to_f32(bits.into())), f16::from_bits(bits).to_f32()), "{bits:#x}");
        }
    }

    #[test]
    fn eight_bit_floats_have_their_published_ranges() {
        assert_eq!(float8_to_f32(0x7e, 3, false), 448.0);
        assert_eq!(float8_to_f32(0x7f, 3, true), 240.0);
        assert_eq!(float8_to_f32(0xfb, 2, false), -57344.0);
        assert_eq!(float8_to_f32(0x01, 2, true), 2_f32.powi(-17));
    }

    #[test]
    fn eight_bit_floats_narrow_to_themselves_and_ties_to_the_even_one() {
        for (fraction_bits, unsigned_zero) in [(2, false), (2, true), (3, false), (3, true)] {
            let widen = |byte| float8_to_f32(byte, fraction_bits, unsigned_zero);
            let narrow = |x| f32_to_float8(x, fraction_bits, unsigned_zero);
            for byte in (0..0xff).filter(|&byte| widen(byte).is_finite()) {
                assert_eq!(narrow(widen(byte)), byte);
                if byte != 0x7f && widen(byte + 1).is_finite() {
                    assert_eq!(narrow(widen(byte).midpoint(widen(byte + 1))), byte.next_multiple_of(2));
                }
            }
            assert!(widen(narrow(f32::NAN)).is_nan() && !widen(narrow(-1e9)).is_finite());
        }
    }

    #[test]
    fn the_first_segment_of_two_over_pi_is_its_leading_bits() {
        let error = two_over_pi_segment(1.0, 0) + two_over_pi_segment(1.0, 1) - std::f64::consts::FRAC_2_PI;
        assert_eq!(error, 0.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 50_000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn the_division_sequence_rounds_like_the_host(a: u32, b: u32) {
            let (a, b) = (f32::from_bits(a), f32::from_bits(b));
            prop_assert!(same(divide(a, b), a / b), "{a:e} / {b:e} gave {:e}", divide(a, b));
        }

        #[test]
        fn narrowing_and_scaling_round_once(bits: u32, power in -400..400) {
            let x = f32::from_bits(bits);
            prop_assert!(same(ldexp(x, power), (f64::from(x) * 2_f64.powi(power)) as f32));
            let x = f32::from_bits(bits & 0x87ff_ffff | 0x4000_0000) * 2_f32.powi(power % 30);
            prop_assert_eq!(f32_to_f16(x), u32::from(f16::from_f32(x).to_bits()));
            prop_assert_eq!(f32_to_bf16(x), u32::from(half::bf16::from_f32(x).to_bits()));
            prop_assert_eq!(to_integer(x.into(), i32::MIN.into(), i32::MAX.into()), x as i32 as u32);
        }

        #[test]
        fn transcendentals_are_within_one_unit(x in -100_f32..100.0) {
            let close = |ours: f32, exact: f64| (f64::from(ours) - exact).abs() <= exact.abs() * 1.2e-7 + 1e-13;
            let angle = f64::from(x) * std::f64::consts::TAU;
            prop_assert!(close(exp2(x), f64::from(x).exp2()));
            prop_assert!(close(log2(x.abs()), f64::from(x.abs()).log2()));
            prop_assert!(close(sine(x), angle.sin()) && close(cosine(x), angle.cos()));
        }
    }
}
