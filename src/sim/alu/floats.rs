//! Floating-point operations, each written once for f16, f32 and f64.

use super::Rate;
use super::lanewise::{Bits32, Bits64, Operation, Type, op1, op2, op3, op4};
use super::math::{self, Float};

/// The operation `v_{stem}_{suffix}`. `numeric` is for all but IEEE mode: no NaN signals.
pub fn operation(stem: &str, suffix: &str, numeric: bool) -> Option<Operation> {
    match suffix {
        "f32" => single(stem).or_else(|| shared::<f32>(stem, numeric)),
        "f16" => half(stem)
            .or_else(|| Some(single(stem).or_else(|| shared::<f32>(stem, numeric))?.narrowed(Type::F32, Type::F16))),
        "f64" => {
            let operation = double(stem).or_else(|| shared::<f64>(stem, numeric))?;
            let rate = if operation.rate == Rate::Transcendental { Rate::DoubleTranscendental } else { Rate::Double };
            Some(operation.at(rate))
        }
        _ => None,
    }
}

/// Which orderings satisfy a comparison, as bits: less, equal, greater, unordered.
pub fn predicate(name: &str) -> Option<u32> {
    const NAMES: [&str; 16] =
        ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
    let name = match name {
        "ne" => "lg",
        "tru" => "t",
        other => other,
    };
    NAMES.iter().position(|known| *known == name).map(|bits| bits as u32)
}

#[inline(always)]
pub fn satisfies<T: PartialOrd>(a: T, b: T, predicate: u32) -> bool {
    predicate
        & if a < b {
            1
        } else if a == b {
            2
        } else if a > b {
            4
        } else {
            8
        }
        != 0
}

/// What a minimum or a maximum makes of a NaN.
#[derive(Clone, Copy, PartialEq)]
enum Nan {
    Ignored,
    SignallingWins,
    Wins,
}

impl Nan {
    #[inline(always)]
    fn unless<F: Float>(self, a: F, b: F, result: F) -> F {
        let wins = ((self == Nan::Wins) & (a.is_nan() | b.is_nan()))
            | ((self == Nan::SignallingWins) & (a.is_signalling() | b.is_signalling()));
        if wins { F::of(f64::NAN) } else { result }
    }

    /// The lesser of two, or the greater.
    #[inline(always)]
    fn extreme<F: Float>(self, a: F, b: F, greater: bool) -> F {
        self.unless(a, b, if greater { a.greatest(b) } else { a.least(b) })
    }
}

fn extremes<F: Float>(stem: &str, numeric: bool) -> Option<Operation> {
    let nan = if stem.contains("imum") {
        Nan::Wins
    } else if numeric {
        Nan::Ignored
    } else {
        Nan::SignallingWins
    };
    let three = |first, second| op3(move |a: F, b: F, c: F| nan.extreme(nan.extreme(a, b, first), c, second));
    Some(match &*stem.replace("imum", "") {
        "min" => op2(move |a: F, b: F| nan.extreme(a, b, false)),
        "max" => op2(move |a: F, b: F| nan.extreme(a, b, true)),
        "min3" => three(false, false),
        "max3" => three(true, true),
        "minmax" => three(false, true),
        "maxmin" => three(true, false),
        "med3" => op3(move |a: F, b: F, c: F| {
            let with_nan = nan.extreme(nan.extreme(a, b, false), c, false);
            if a.is_nan() | b.is_nan() | c.is_nan() { with_nan } else { a.least(b).greatest(a.greatest(b).least(c)) }
        }),
        _ => return None,
    })
}

fn shared<F: Float>(stem: &str, numeric: bool) -> Option<Operation> {
    if let Some(predicate) = stem.strip_prefix("cmp_").and_then(predicate) {
        return Some(op2(move |a: F, b: F| satisfies(a, b, predicate)));
    }
    Some(match stem {
        "add" => op2(|a: F, b: F| a + b),
        "sub" => op2(|a: F, b: F| a - b),
        "subrev" => op2(|a: F, b: F| b - a),
        "mul" => op2(|a: F, b: F| a * b),
        "fma" | "fmac" | "fmaak" | "fmamk" => op3(F::fma),
        "floor" => op1(F::floor),
        "ceil" => op1(F::ceil),
        "trunc" => op1(F::trunc),
        "rndne" => op1(F::round_ties_even),
        "fract" => fract(F::with_bits(F::of(1.0).bits() - 1)),
        "ldexp" => op2(math::ldexp::<F>),
        "frexp_exp_i32" => op1(math::frexp_exponent::<F>),
        "frexp_mant" => op1(|x: F| math::ldexp(x, -math::frexp_exponent(x))),
        "div_scale" => op3(math::div_scale::<F>),
        // Its inputs are never flushed.
        "div_fmas" => op4(math::div_fmas::<F>).taking(&[if F::BIAS == 127 { Type::Bits32 } else { Type::Bits64 }; 3]),
        "div_fixup" | "div_fixup_legacy" => op3(math::div_fixup::<F>),
        _ => return extremes::<F>(stem, numeric),
    })
}

fn fract<F: Float>(below_one: F) -> Operation {
    op1(move |x: F| if x - x.floor() > below_one { below_one } else { x - x.floor() })
}

/// The transcendental unit has no f32 denormals, whatever the mode.
fn transcendental(f: impl Fn(f32) -> f32 + 'static) -> Operation {
    let flushing = op1(
        #[inline(always)]
        move |x: f32| f(x.flushed()).flushed(),
    );
    flushing.at(Rate::Transcendental)
}

#[inline(always)]
fn times_dx9(a: f32, b: f32) -> f32 {
    if (a == 0.0) | (b == 0.0) { 0.0 } else { a * b }
}

fn single(stem: &str) -> Option<Operation> {
    Some(match stem {
        "rcp" | "rcp_iflag" => transcendental(|x| 1.0 / x),
        "sqrt" => transcendental(f32::sqrt),
        "rsq" => transcendental(|x| (1.0 / f64::from(x).sqrt()) as f32),
        "exp" => transcendental(math::exp2),
        "log" => transcendental(math::log2),
        "sin" => op1(math::sine).at(Rate::Transcendental),
        "cos" => op1(math::cosine).at(Rate::Transcendental),
        "mad" | "mac" | "madak" | "madmk" => {
            op3(|a: f32, b: f32, c: f32| ((a.flushed() * b.flushed()).flushed() + c.flushed()).flushed())
        }
        "mul_dx9_zero" => op2(times_dx9),
        "fma_dx9_zero" | "fmac_dx9_zero" => {
            op3(|a: f32, b: f32, c: f32| if (a == 0.0) | (b == 0.0) { c } else { a.fma(b, c) })
        }
        "mad_legacy" | "mac_legacy" => {
            op3(|a: f32, b: f32, c: f32| (times_dx9(a, b).flushed() + c.flushed()).flushed())
        }
        "cmp_class" => op2(|x: Bits32, classes: u32| classes >> math::class(x.0.into(), 8, 23) & 1 == 1),
        "cubeid" => cube(0),
        "cubesc" => cube(1),
        "cubetc" => cube(2),
        "cubema" => cube(3),
        _ => return None,
    })
}

/// One of a direction's cube-map face, its two coordinates on that face, and twice its major axis.
fn cube(wanted: usize) -> Operation {
    op3(move |x: f32, y: f32, z: f32| {
        let all = if z.abs() >= x.abs() && z.abs() >= y.abs() {
            if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
        } else if y.abs() >= x.abs() {
            if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
        } else if x < 0.0 {
            [1.0, z, -y, 2.0 * x]
        } else {
            [0.0, -z, -y, 2.0 * x]
        };
        all[wanted]
    })
}

/// Where computing in f32 and rounding again would not give the f16 result.
fn half(stem: &str) -> Option<Operation> {
    let operation = match stem {
        "fma" | "fmac" | "fmaak" | "fmamk" | "fma_legacy" => {
            op3(|a: f32, b: f32, c: f32| math::round_to_odd(f64::from(a * b) + f64::from(c)))
        }
        "mad" | "mac" | "madak" | "madmk" | "mad_legacy" => {
            op3(|a: f32, b: f32, c: f32| f32::from_bits(math::f16_to_f32(math::f32_to_f16(a * b))) + c)
        }
        "fract" => fract(1.0 - f32::power_of_two(-11)),
        "ldexp" => op2(math::ldexp::<f32>).taking(&[Type::F16, Type::I16]),
        "frexp_exp_i16" => op1(math::frexp_exponent::<f32>).giving(Type::I16),
        "cmp_class" => op2(|x: Bits32, classes: u32| classes >> math::class(x.0.into(), 5, 10) & 1 == 1)
            .taking(&[Type::Bits16, Type::U16]),
        "pack_b32" => op2(|low: Bits32, high: Bits32| low.0 | high.0 << 16).taking(&[Type::Bits16; 2]),
        _ => return None,
    };
    Some(operation.narrowed(Type::F32, Type::F16))
}

fn double(stem: &str) -> Option<Operation> {
    Some(match stem {
        "rcp" => op1(|x: f64| 1.0 / x).at(Rate::Transcendental),
        "sqrt" => op1(f64::sqrt).at(Rate::Transcendental),
        "rsq" => op1(|x: f64| 1.0 / x.sqrt()).at(Rate::Transcendental),
        "trig_preop" => op2(math::two_over_pi_segment).at(Rate::Transcendental),
        "cmp_class" => op2(|x: Bits64, classes: u32| classes >> math::class(x.0, 11, 52) & 1 == 1),
        _ => return None,
    })
}
