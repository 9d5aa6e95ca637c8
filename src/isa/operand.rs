//! Registers and operands, as the disassembler spells them.

use std::fmt;

/// One 32-bit register. Scalar registers come first, then VGPRs, then AGPRs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(pub u16);

impl Reg {
    /// How many numbered scalar registers there are.
    pub const SGPRS: u16 = 106;
    /// The low half of the vector condition code.
    pub const VCC: Reg = Reg(106);
    /// The first trap register. gfx12 passes work-group ids in some of these.
    pub const TTMP: Reg = Reg(108);
    /// The index and offset register.
    pub const M0: Reg = Reg(124);
    /// The low half of the execution mask.
    pub const EXEC: Reg = Reg(126);
    /// The low half of the wave's scratch base.
    pub const FLAT_SCRATCH: Reg = Reg(128);
    const XNACK_MASK: Reg = Reg(130);
    /// The scalar condition code.
    pub const SCC: Reg = Reg(132);
    /// `v0`.
    pub const VGPR: Reg = Reg(192);
    /// `a0`. Targets with more than 256 VGPRs have no AGPRs, so the two share these numbers.
    pub const AGPR: Reg = Reg(Reg::VGPR.0 + 256);
    /// One more than the highest number.
    pub const COUNT: usize = Reg::VGPR.0 as usize + 1024;

    /// The register `count` places later.
    pub const fn plus(self, count: u16) -> Reg {
        Reg(self.0 + count)
    }

    /// Its place among the vector registers, if it is one.
    pub fn vector_index(self) -> Option<u16> {
        self.0.checked_sub(Reg::VGPR.0)
    }
}

const NAMED_PAIRS: [(&str, Reg); 4] =
    [("vcc", Reg::VCC), ("exec", Reg::EXEC), ("flat_scratch", Reg::FLAT_SCRATCH), ("xnack_mask", Reg::XNACK_MASK)];

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, _)) = NAMED_PAIRS.iter().find(|(_, low)| low.0 == self.0 & !1) {
            return write!(f, "{name}_{}", if self.0 & 1 == 0 { "lo" } else { "hi" });
        }
        match *self {
            Reg::M0 => write!(f, "m0"),
            Reg::SCC => write!(f, "scc"),
            reg if reg >= Reg::AGPR => write!(f, "a{}", reg.0 - Reg::AGPR.0),
            reg if reg >= Reg::VGPR => write!(f, "v{}", reg.0 - Reg::VGPR.0),
            reg if reg >= Reg::TTMP => write!(f, "ttmp{}", reg.0 - Reg::TTMP.0),
            reg => write!(f, "s{}", reg.0),
        }
    }
}

/// Which 16-bit halves of a register are meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// Bits 0 to 15.
    Low = 1,
    /// Bits 16 to 31.
    High = 2,
    /// Both halves.
    Whole = 3,
}

impl Part {
    /// Whether the two share a half.
    pub fn overlaps(self, other: Part) -> bool {
        self as u8 & other as u8 != 0
    }
}

/// Consecutive registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Registers {
    /// The lowest.
    pub first: Reg,
    /// How many.
    pub count: u16,
    /// The halves that are meant, of each.
    pub part: Part,
}

impl Registers {
    /// `count` whole registers from `first` on.
    pub const fn new(first: Reg, count: u16) -> Registers {
        Registers { first, count, part: Part::Whole }
    }

    /// Each register.
    pub fn iter(self) -> impl Iterator<Item = Reg> {
        (self.first.0..self.first.0 + self.count).map(Reg)
    }

    /// Whether these are VGPRs or AGPRs.
    pub fn is_vector(self) -> bool {
        self.first >= Reg::VGPR
    }

    /// The lowest register of which both name some bit.
    pub fn shared_with(self, other: Registers) -> Option<Reg> {
        let first = self.first.max(other.first);
        let end = (self.first.0 + self.count).min(other.first.0 + other.count);
        (first.0 < end && self.part.overlaps(other.part)).then_some(first)
    }

    fn parse(text: &str) -> Option<Registers> {
        let (text, part) = match text.as_bytes() {
            [.., b'.', b'l'] => (&text[..text.len() - 2], Part::Low),
            [.., b'.', b'h'] => (&text[..text.len() - 2], Part::High),
            _ => (text, Part::Whole),
        };
        let files = [("v", Reg::VGPR, 1024), ("s", Reg(0), Reg::SGPRS), ("a", Reg::AGPR, 256), ("ttmp", Reg::TTMP, 16)];
        let numbered = files.iter().find_map(|&(prefix, base, size)| {
            let numbers = text.strip_prefix(prefix)?;
            let (first, last): (u16, u16) = match numbers.strip_prefix('[') {
                Some(range) => {
                    let (first, last) = range.strip_suffix(']')?.split_once(':')?;
                    (first.parse().ok()?, last.parse().ok()?)
                }
                None => numbers.parse().ok().map(|number| (number, number))?,
            };
            (first <= last && last < size).then(|| Registers { first: base.plus(first), count: last - first + 1, part })
        });
        numbered.or_else(|| match text {
            "m0" => Some(Registers::new(Reg::M0, 1)),
            "scc" | "src_scc" => Some(Registers::new(Reg::SCC, 1)),
            _ => NAMED_PAIRS.iter().find_map(|&(name, low)| match text.strip_prefix(name)? {
                "" => Some(Registers::new(low, 2)),
                "_lo" => Some(Registers::new(low, 1)),
                "_hi" => Some(Registers::new(low.plus(1), 1)),
                _ => None,
            }),
        })
    }
}

/// What an operand names.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value {
    /// Registers.
    Registers(Registers),
    /// A number written in decimal: an inline constant, or a field of the instruction.
    Integer(i64),
    /// A number written in hexadecimal: a literal's bits, or a field of the instruction.
    Literal(i64),
    /// An inline floating-point constant, whose bits depend on the operand's type.
    Float(f64),
    /// `null` or `off`: reads as zero and discards writes.
    Null,
    /// The start of the flat address range that leads to LDS.
    SharedBase,
    /// The start of the flat address range that leads to scratch.
    PrivateBase,
    /// Some other hardware value, such as `src_vccz`.
    Hardware,
}

/// A value with its source modifiers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Operand {
    /// What it names.
    pub value: Value,
    /// Whether the sign is flipped, after `abs`.
    pub neg: bool,
    /// Whether the sign is cleared.
    pub abs: bool,
    /// Whether an SDWA selection is sign-extended.
    pub sext: bool,
}

impl Operand {
    /// An operand with no modifiers.
    pub const fn plain(value: Value) -> Operand {
        Operand { value, neg: false, abs: false, sext: false }
    }

    /// Its registers, if it names any.
    pub fn registers(&self) -> Option<Registers> {
        match self.value {
            Value::Registers(registers) => Some(registers),
            _ => None,
        }
    }

    /// Its number, if it is an integer of either spelling.
    pub fn number(&self) -> Option<i64> {
        match self.value {
            Value::Integer(number) | Value::Literal(number) => Some(number),
            _ => None,
        }
    }

    /// Reads one word of an instruction; `None` if the word is no operand.
    pub(super) fn parse(word: &str) -> Option<Operand> {
        fn unwrap<'a>(text: &mut &'a str, open: &str, close: char) -> bool {
            let inner: Option<&'a str> = text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
            inner.map(|inner| *text = inner).is_some()
        }
        let mut text = word;
        let mut neg = unwrap(&mut text, "neg(", ')');
        if let Some(rest) = text.strip_prefix('-').filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit())) {
            (text, neg) = (rest, true);
        }
        let abs = unwrap(&mut text, "|", '|') || unwrap(&mut text, "abs(", ')');
        let sext = unwrap(&mut text, "sext(", ')');
        let _ = unwrap(&mut text, "lit(", ')') || unwrap(&mut text, "lit64(", ')');
        let value = if text.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            match (parse_integer(text), text.contains('x')) {
                (Some(number), true) => Value::Literal(number),
                (Some(number), false) => Value::Integer(number),
                (None, _) => Value::Float(text.parse().ok()?),
            }
        } else if let Some(registers) = Registers::parse(text) {
            Value::Registers(registers)
        } else {
            match text {
                "null" | "off" => Value::Null,
                "src_shared_base" => Value::SharedBase,
                "src_private_base" => Value::PrivateBase,
                _ if text.starts_with("src_") => Value::Hardware,
                _ => return None,
            }
        };
        Some(Operand { value, neg, abs, sext })
    }
}

/// Reads a decimal or `0x` number, with an optional minus sign.
pub(super) fn parse_integer(text: &str) -> Option<i64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let size = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()? as i64,
        None => digits.parse().ok()?,
    };
    Some(if digits.len() < text.len() { size.wrapping_neg() } else { size })
}
