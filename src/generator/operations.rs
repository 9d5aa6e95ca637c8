//! The operations that expressions are made of. Each has exactly one right result for any operands.
//!
//! | In a template | Stands for |
//! |---|---|
//! | `$a` `$b` `$c` | Operands of the result's type |
//! | `$u` `$v`, `$i` `$j`, `$l`, `$h` `$g`, `$f` | Operands of type `uint`, `int`, `ulong`, `half` and `float` |
//! | `$?` | A condition |
//! | `$T`, `$0` | The result's type, and its zero |
//! | `$k`, `$d` | Any constant of that type, and one of 2 or more |
//! | `$n`, `$m` | A constant shift, and the greatest shift |
//! | `$1` | What keeps a product of narrow scalars from being an `int` that overflows |

use super::types::Type;
use crate::data::Element::{F16, F32, F64, I32, I64, U16, U32, U64};

/// Operations that give some types.
pub struct Family {
    /// How often it is chosen, among those that give a type.
    pub weight: usize,
    pub gives: fn(Type) -> bool,
    /// Whether its templates take vectors; if not, they are applied to each lane.
    pub takes_vectors: bool,
    pub templates: &'static [&'static str],
}

/// Integer arithmetic that can overflow. A signed result is computed as unsigned.
pub const WRAPPING: &[&str] = &[
    "$a + $b",
    "$a - $b",
    "$k - $a",
    "$a + $b + $c",
    "$1$a * $b",
    "$1$a * $k",
    "$1$a * $b + $c",
    "$a << ($b & $m)",
    "$a << $n",
    "($1$a << $n) + $b",
    "($a << $n) | $b",
    "($T)($a + $b) << $n",
    "($a ^ $b) + $c",
    "$a << ($c & $m) | $a >> (-$c & $m)",
    "$a << $n | $b >> ($T)1 >> ($m - $n)",
    "($T)($a + $b) < $a ? ($T)~$0 : ($T)($a + $b)",
    "$a > $b ? ($T)($a - $b) : $0",
    "($a > $b ? ($T)($a - $b) : ($T)($b - $a)) + $c",
    "$a & ($T)((($T)1 << ($b & $m)) - ($T)1)",
];

const fn family(weight: usize, gives: fn(Type) -> bool, templates: &'static [&'static str]) -> Family {
    Family { weight, gives, takes_vectors: true, templates }
}

const fn scalar(weight: usize, gives: fn(Type) -> bool, templates: &'static [&'static str]) -> Family {
    Family { weight, gives, takes_vectors: false, templates }
}

pub const FAMILIES: &[Family] = &[
    family(3, |_| true, &["$? ? $a : $b", "$a < $b ? $c : $k", "$a >= $b ? $a : $c"]),
    family(
        14,
        |ty| !ty.is_float(),
        &[
            "$a & $b",
            "$a | $b",
            "$a ^ $b",
            "~($a ^ $b)",
            "$a & ~$b",
            "$a | ~$b",
            "~($a & $b)",
            "$a ^ $b ^ $c",
            "($a & $b) | $c",
            "($a & $b) | (~$a & $c)",
            "($a & $b) ^ ($c & ($a | $b))",
            "$a >> ($b & $m)",
            "$a >> $n",
            "$a >> $n & $k",
            "$a < $b ? $a : $b",
            "$a > $b ? $a : $b",
            "$a / $d",
            "$a % $d",
        ],
    ),
    // Division is long, and a divisor of -1 can overflow.
    scalar(
        1,
        |ty| !ty.is_float() && ty.lanes == 1,
        &["$a / ($b == 0 || $b == ($T)-1 ? ($T)7 : $b)", "$a % ($b == 0 || $b == ($T)-1 ? ($T)7 : $b)"],
    ),
    scalar(
        4,
        |ty| !ty.is_float(),
        &[
            "LEAST(LEAST($a, $b), $c)",
            "GREATEST(GREATEST($a, $b), $c)",
            "GREATEST(LEAST($a, $b), $c)",
            "LEAST(GREATEST($a, ($T)-20), ($T)-3)",
            "GREATEST(LEAST($a, $b), LEAST(GREATEST($a, $b), $c))",
            "(ulong)$a + $?",
            "(ulong)$a - $? - $b",
            "$a < 0 ? -(ulong)$a : $a",
            "-$?",
        ],
    ),
    scalar(
        2,
        |ty| ty.is_signed() && ty.bits() < 64,
        &[
            "clamp((long)$a + $b, -1L << $m, ~(-1L << $m))",
            "clamp((long)$a - $b, -1L << $m, ~(-1L << $m))",
            "clamp($i, -1 << $m, ~(-1 << $m))",
            "(long)$a * $b >> ($m + 1)",
            "($T)((uint)$a << $n) >> ($m + $n) / 2",
        ],
    ),
    scalar(1, |ty| ty.element == U16, &["__builtin_bswap16($a)", "__builtin_bitreverse16($a)", "to_bfloat($f)"]),
    scalar(
        8,
        |ty| ty.element == U32,
        &[
            "popcount($a) + $b",
            "clz($a)",
            "ctz($a)",
            "popcount($l)",
            "clz($l)",
            "ctz($l)",
            "mul_hi($a, $b)",
            "__builtin_bswap32($a)",
            "__builtin_bitreverse32($a)",
            "($a & 0xffffff) * ($b >> 8) + $c",
            "(ulong)($a & 0xffffff) * ($b >> 8) >> 32",
            "($a >> 16) * ($b & 0xffff) + $c",
            "($a >> 8 & 255) + ($b >> 24)",
            "($a & 0xffff) | $b << 16",
            "$a >> 16 | ($b & 0xffff0000)",
            "($a & 0xff00ff00) | ($b >> 8 & 0xff) | ($b << 16 & 0xff0000)",
            "((ulong)$a << 32 | $b) >> ($c & 31)",
            "$a >> ($b & 15) & ((1u << ($c & 15)) - 1)",
            "dot_bytes($a, $b, $c)",
            "dot_shorts($a, $b, $c)",
            "byte_distance($a, $b, $c)",
            "byte_mean($a, $b, $c)",
            "$a + ($b + $c < $b)",
        ],
    ),
    scalar(
        3,
        |ty| ty.element == I32,
        &[
            "(long)($a >> 8) * ((int)($u << 8) >> 8) + $b",
            "(long)($a >> 8) * ($b >> 8) >> 32",
            "(long)($a >> 16) * (short)$b + $c",
            "(char)($a >> 8) * ($b >> 24)",
            "($a >> 9) / (($b >> 18) | 1)",
            "dot_signed_bytes($u, $v, $a >> 1)",
            "exponent($f)",
        ],
    ),
    scalar(
        3,
        |ty| ty.element == U64,
        &[
            "(ulong)$u * $v + $a",
            "(ulong)$u << 32 | $v",
            "$a + ((ulong)$u << 2)",
            "__builtin_bswap64($a)",
            "__builtin_bitreverse64($a)",
            "$a + ($b + $c < $b)",
        ],
    ),
    scalar(2, |ty| ty.element == I64, &["(long)$i * $j", "(long)$i * $j + ($a >> 2)", "(long)($u << 3) << 29 >> 40"]),
    family(
        14,
        Type::is_float,
        &["$a + $b", "$a - $b", "$a * $b", "$a * $k", "-$a * $b", "$a * $b + $c", "-($a + $b)", "($a + $b) * ($T)0.5f"],
    ),
    // Adding zero makes a zero positive: which of two zeros is the lesser differs between machines.
    scalar(
        14,
        Type::is_float,
        &[
            "fma($a, $b, $c)",
            "fma($a, $k, $b)",
            "fma($a, $b, $k)",
            "fma(-$a, fabs($b), -$c)",
            "fabs($a) - $b",
            "-fabs($a)",
            "floor($a)",
            "ceil($a)",
            "trunc($a)",
            "rint($a)",
            "$a - floor($a)",
            "fmin($a, $b) + $0",
            "fmax($a, -$b) + $0",
            "fmin(fmin($a, $b), $c) + $0",
            "fmax(fmax($a, $b), $c) + $0",
            "fmax(fmin($a, $b), $c) + $0",
            "clamp(($T)($a * $b), $0, ($T)1) + $0",
            "clamp(($T)($a + $b), ($T)-2, ($T)4) + $0",
            "copysign($a, $b != $b ? $0 : $b)",
            "quotient($a, $b)",
            "root(fabs($a))",
        ],
    ),
    scalar(1, |ty| ty.element == F16, &["fma((float)$a, (float)$b, $f)", "($T)($u & 255)", "($T)(short)$i"]),
    scalar(
        5,
        |ty| ty.element == F32,
        &[
            "fma((float)$h, (float)$g, $a)",
            "fma($a, -(float)$h, fabs((float)$g))",
            "$u >> 8 & 255",
            "$u >> 24",
            "__builtin_roundf($a)",
            "times_power_of_two($a, $i >> 24)",
            "mantissa($a)",
        ],
    ),
    scalar(2, |ty| ty.element == F64, &["times_power_of_two($a, $i >> 22)", "mantissa($a)", "__builtin_round($a)"]),
];

pub const INTEGER_CONDITIONS: &[&str] =
    &["$a < $b", "$a <= $b", "$a > $k", "$a >= $b", "($a & 3) == ($b & 3)", "$a != $b", "($a >> $n & 1) != 0"];

pub const FLOAT_CONDITIONS: &[&str] = &[
    "$a < $b",
    "$a <= $k",
    "$a > $b",
    "fabs($a) >= -$b",
    "$a == $b",
    "$a != $b",
    "!($a < $b)",
    "!($a >= $k)",
    "!($a > $b)",
    "!($a <= $b)",
    "$a < $b || $a > $b",
    "$a == $a && $b == $b",
    "__builtin_isnormal($a)",
    "__builtin_isfinite($a) && $b > $k",
];
