//! Random expressions. None has an effect, and each is defined for every value of its variables.

use std::collections::HashMap;

use super::inputs;
use super::operations::{FAMILIES, FLOAT_CONDITIONS, INTEGER_CONDITIONS, WRAPPING};
use super::types::Type;
use super::writer::{Shape, Variable, Writer, list};
use crate::data::Element::{F16, F32, F64, I32, U32, U64};

impl Writer {
    /// An expression with at most `depth` levels of operations.
    pub fn value(&mut self, ty: Type, depth: usize) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        if !ty.is_float() && self.dice.one_in(3) {
            let template = self.dice.pick(WRAPPING);
            let wrapped = format!("({})({})", ty.unsigned(), self.fill(template, ty.unsigned(), depth));
            return cast(&wrapped, ty.unsigned(), ty);
        }
        let families: Vec<_> = FAMILIES.iter().filter(|it| (it.gives)(ty)).map(|it| (it.weight, it)).collect();
        let family = self.dice.weighted(&families);
        let template = self.dice.pick(family.templates);
        if family.takes_vectors || ty.lanes == 1 {
            return format!("({ty})({})", self.fill(template, ty, depth));
        }
        let operands = self.operands(template, ty, depth, true);
        let lane = |lane| {
            let operand = |(&letter, name): (&char, &String)| {
                (letter, if "abc".contains(letter) { format!("{name}.s{lane}") } else { name.clone() })
            };
            format!("({})({})", ty.lane(), substitute(template, ty.lane(), &operands.iter().map(operand).collect()))
        };
        format!("({ty})({})", list(ty.lanes, lane))
    }

    /// A scalar expression whose value is 0 or 1.
    pub fn condition(&mut self) -> String {
        match self.dice.below(10) {
            0 | 1 => {
                let joint = self.dice.pick(&["&&", "||", "^", "&& !"]);
                format!("({} {joint} {})", self.comparison(), self.comparison())
            }
            _ => self.comparison(),
        }
    }

    fn comparison(&mut self) -> String {
        if let Some(flag) = self.find(|it| it.shape == Shape::Flag).filter(|_| self.dice.one_in(3)) {
            return flag.name;
        }
        let ty = self.any_type().lane();
        let template = self.dice.pick(if ty.is_float() { FLOAT_CONDITIONS } else { INTEGER_CONDITIONS });
        format!("({})", self.fill(template, ty, 1))
    }

    /// A number below `limit`.
    pub fn index(&mut self, limit: usize) -> String {
        let variable = self.find(|it| it.ty == Type::UINT && it.shape == Shape::Plain);
        let number = variable.map_or_else(|| "1u".to_owned(), |it| it.name);
        // A remainder of 16 bits is a short sequence.
        if limit.is_power_of_two() { format!("{number} % {limit}") } else { format!("(ushort){number} % {limit}") }
    }

    /// A variable, or one element of it if it is an array.
    pub fn place(&mut self, variable: &Variable) -> String {
        match variable.shape {
            Shape::Array(length) => format!("{}[{}]", variable.name, self.index(length)),
            _ => variable.name.clone(),
        }
    }

    /// A read of the inputs.
    pub fn load(&mut self, ty: Type, index: &str) -> String {
        let offset = self.dice.below(64);
        match ty.element {
            F16 => format!("IN({ty}, halves, {index} + {offset})"),
            F32 => format!("IN({ty}, floats, {index} + {offset})"),
            F64 => format!("IN({ty}, doubles, {index} + {offset})"),
            _ if self.dice.one_in(8) => format!("UNALIGNED({ty}, {index} + {offset})"),
            _ => format!("IN({ty}, bits, {index} + {offset})"),
        }
    }

    pub fn literal(&mut self, ty: Type) -> String {
        if ty.lanes > 1 {
            let lanes = self.dice.pick(&[1, ty.lanes]);
            return format!("({ty})({})", list(lanes, |_| self.literal(ty.lane())));
        }
        if !ty.is_float() {
            return format!("({ty}){:#x}u", inputs::integer(&mut self.dice, ty.bits()));
        }
        let (sign, other) = (self.dice.pick(&["", "", "-"]), self.dice.below(2000) as f64 / 100.0);
        format!(
            "({ty}){sign}{:?}",
            self.dice.pick(&[0.5, 1.0, 2.0, 4.0, 0.5 / std::f64::consts::PI, other, other, other])
        )
    }

    /// The bits of a value, with one pattern for every NaN.
    pub fn bits(&mut self, value: String, ty: Type) -> String {
        if !ty.is_float() {
            return cast(&value, ty, ty.unsigned());
        }
        let (value, bits) = (self.bind(ty, value), ty.unsigned());
        format!("({bits})({value} != {value} ? ({bits})1 : __builtin_astype({value}, {bits}))")
    }

    fn leaf(&mut self, ty: Type) -> String {
        let same = self.find(|it| it.ty == ty && it.shape != Shape::Flag);
        let variable = match self.dice.below(8) {
            0 => None,
            1 | 2 => self.find(|it| it.shape != Shape::Flag),
            _ if same.is_none() && self.dice.one_in(2) => self.find(|it| it.shape != Shape::Flag),
            _ => same,
        };
        let Some(variable) = variable else {
            let index = self.index(256);
            return self.load(ty, &index);
        };
        let place = self.place(&variable);
        self.convert(place, variable.ty, ty)
    }

    /// Turns a value of any type into one of any other.
    pub fn convert(&mut self, value: String, from: Type, to: Type) -> String {
        let is_whole = from.bytes() == to.bytes() && from.lanes != 3 && to.lanes != 3;
        if from != to && is_whole && self.dice.one_in(2) {
            let bits = format!("__builtin_astype({}, {to})", self.bits(value, from));
            if !to.is_float() {
                return bits;
            }
            let value = self.bind(to, bits);
            return format!("({to})({value} != {value} ? ({to})1 : {value})");
        }
        if from.lanes != to.lanes || (from.lanes > 1 && self.dice.one_in(3)) {
            if from.lanes == 1 {
                return format!("({to})({})", self.convert(value, from, to.lane()));
            }
            if to.lanes == 1 && from.lanes != 3 && self.dice.one_in(3) {
                let lane = format!("({value})[{}]", self.index(from.lanes));
                return self.convert(lane, from.lane(), to);
            }
            let lanes: String = (0..to.lanes).map(|_| self.dice.below(from.lanes).to_string()).collect();
            return self.convert_lanes(format!("({value}).s{lanes}"), from.with_lanes(to.lanes), to);
        }
        self.convert_lanes(value, from, to)
    }

    fn convert_lanes(&mut self, value: String, from: Type, to: Type) -> String {
        if !from.is_float() || to.is_float() {
            return cast(&value, from, to);
        }
        // A float that does not fit the integer type has no defined result.
        let value = self.bind(from, value);
        let width = to.bits() - usize::from(to.is_signed());
        let limit = if from.element == F16 && width > 15 { "65504".to_owned() } else { format!("0x1p{width}") };
        let least = if to.is_signed() { format!("-{limit}") } else { "-1".to_owned() };
        let (float, integer) = (from.lane(), to.lane());
        let lane = |lane| {
            let x = if to.lanes == 1 { value.clone() } else { format!("{value}.s{lane}") };
            format!("({integer})({x} > ({float}){least} && {x} < ({float}){limit} ? {x} : ({float})3)")
        };
        format!("({to})({})", list(to.lanes, lane))
    }

    fn fill(&mut self, template: &str, ty: Type, depth: usize) -> String {
        substitute(template, ty, &self.operands(template, ty, depth, false))
    }

    /// An expression for each random part of a template. With `by_lane`, they are for use once in each lane.
    fn operands(&mut self, template: &str, ty: Type, depth: usize, by_lane: bool) -> HashMap<char, String> {
        let (mut operands, constant) = (HashMap::new(), if by_lane { ty.lane() } else { ty });
        for letter in template.split('$').skip(1).filter_map(|rest| rest.chars().next()) {
            let operand_type = match letter {
                _ if operands.contains_key(&letter) => continue,
                'a' | 'b' | 'c' => Some(ty),
                'u' | 'v' => Some(Type::scalar(U32)),
                'i' | 'j' => Some(Type::scalar(I32)),
                'l' => Some(Type::scalar(U64)),
                'h' | 'g' => Some(Type::scalar(F16)),
                'f' => Some(Type::scalar(F32)),
                _ => None,
            };
            let operand = match (letter, operand_type) {
                (_, Some(ty)) => {
                    let value = match self.dice.below(8) {
                        0 if "bcvjg".contains(letter) => self.literal(ty),
                        0..=2 => self.value(ty, depth - 1),
                        _ => self.leaf(ty),
                    };
                    // Macros use their arguments twice.
                    let is_repeated = template.matches(&format!("${letter}")).count() > 1 || template.contains("ST(");
                    if by_lane || is_repeated { self.bind(ty, value) } else { value }
                }
                ('?', _) => self.condition(),
                ('k', _) => self.literal(constant),
                ('d', _) => format!("({constant}){}", self.dice.between(2, 100)),
                ('n', _) => format!("({constant}){}", self.dice.between(1, ty.bits() - 1)),
                _ => continue,
            };
            operands.insert(letter, operand);
        }
        operands
    }
}

fn substitute(template: &str, ty: Type, operands: &HashMap<char, String>) -> String {
    let mut parts = template.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for (letter, rest) in parts.filter_map(|part| Some((part.chars().next()?, &part[1..]))) {
        text += &match letter {
            'T' => ty.to_string(),
            '0' => format!("({ty})0"),
            '1' => (if ty.lanes == 1 && ty.bits() < 32 { "(uint)" } else { "" }).to_owned(),
            'm' => format!("({ty}){}", ty.bits() - 1),
            _ => operands[&letter].clone(),
        };
        text += rest;
    }
    text
}

/// C's conversion, lane by lane.
fn cast(value: &str, from: Type, to: Type) -> String {
    match to.lanes {
        _ if from == to => value.to_owned(),
        1 => format!("({to}){value}"),
        _ => format!("__builtin_convertvector({value}, {to})"),
    }
}
