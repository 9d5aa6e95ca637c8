//! Instructions, and the parser that reads them from the disassembler's text.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::operand::parse_integer;
use super::{Flow, Opcode, Operand, Target};

/// One decoded instruction.
#[derive(Debug, Clone)]
pub struct Instruction {
    /// Its offset in the loaded code object.
    pub address: u64,
    /// Its size in bytes.
    pub size: u8,
    /// The first word of its encoding.
    pub word: u32,
    /// The disassembler's text, both halves of a dual-issue instruction included.
    pub text: Box<str>,
    /// Its operation.
    pub opcode: Arc<Opcode>,
    /// Its operands, results first.
    pub operands: SmallVec<[Operand; 4]>,
    /// The words that are not operands, such as `offset:16 glc`.
    modifiers: Box<str>,
    /// The second half of a dual-issue instruction.
    pub paired: Option<Box<Instruction>>,
    /// Where it branches or calls to, when that is known.
    pub target: Option<u64>,
}

impl Instruction {
    /// The 16-bit field that program-control and `k` instructions keep in their first word.
    pub fn immediate(&self) -> u16 {
        self.word as u16
    }

    /// Each modifier's name and value. A flag's value is empty.
    pub fn modifiers(&self) -> impl Iterator<Item = (&str, &str)> {
        words(&self.modifiers).map(|word| word.split_once(':').unwrap_or((word, "")))
    }

    /// The value of a modifier, if it is there.
    pub fn modifier(&self, name: &str) -> Option<&str> {
        self.modifiers().find(|(found, _)| *found == name).map(|(_, value)| value)
    }

    /// Whether a modifier is there.
    pub fn has(&self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    /// A modifier's number, such as that of `offset:16`.
    pub fn number(&self, name: &str) -> Option<i64> {
        parse_integer(self.modifier(name)?)
    }

    /// A modifier's list, such as that of `op_sel:[0,1]`.
    pub fn list(&self, name: &str) -> Option<SmallVec<[u8; 8]>> {
        let items = self.modifier(name)?.strip_prefix('[')?.strip_suffix(']')?;
        items.split(',').map(|item| item.trim().parse().ok()).collect()
    }

    /// Itself and, for a dual-issue instruction, its second half.
    pub fn halves(&self) -> impl Iterator<Item = &Instruction> {
        std::iter::once(self).chain(self.paired.as_deref())
    }

    /// The address of the next instruction.
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.size.into())
    }
}

/// Splits at spaces and commas that are outside brackets.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_u32;
    text.split(move |c| {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(c, ' ' | ',' | '\t')
    })
    .filter(|word| !word.is_empty())
}

/// Reads the instructions of one target.
pub struct Parser {
    target: &'static Target,
    opcodes: FxHashMap<Box<str>, Arc<Opcode>>,
}

impl Parser {
    /// A parser for this target's spellings.
    pub fn new(target: &'static Target) -> Parser {
        Parser { target, opcodes: FxHashMap::default() }
    }

    /// Reads one instruction, given its address, its size and the first word of its encoding.
    /// Text that is no instruction gives one of class `Unknown`.
    pub fn parse(&mut self, text: &str, address: u64, size: u8, word: u32) -> Instruction {
        let text = text.trim();
        // The disassembler prints what it can of a bad encoding, and says so in a comment.
        let is_invalid = text.contains("/*") && (text.contains("nvalid") || text.contains("Missing"));
        let (first, second) = text.split_once(" :: ").map_or((text, None), |(first, second)| (first, Some(second)));
        let mut half = |part: &str, text: &str| {
            let (mnemonic, rest) = part.split_once(' ').unwrap_or((part, ""));
            let (operands, modifiers) = parse_operands(rest);
            let opcode = self.opcode(if is_invalid { ".long" } else { mnemonic });
            Instruction {
                address,
                size,
                word,
                text: text.into(),
                opcode,
                operands,
                modifiers,
                paired: None,
                target: None,
            }
        };
        let mut instruction = half(first, text);
        instruction.paired = second.map(|second| Box::new(half(second, second)));
        if matches!(instruction.opcode.flow, Flow::Jump | Flow::Branch) || &*instruction.opcode.name == "s_call_b64" {
            // The text has a number or a label, as the object's symbols allow; the encoding is always the same.
            let words = i64::from(instruction.immediate() as i16);
            instruction.target = Some(instruction.end().wrapping_add_signed(4 * words));
            instruction.operands.truncate(instruction.opcode.results);
            instruction.modifiers = Box::default();
        }
        instruction
    }

    fn opcode(&mut self, mnemonic: &str) -> Arc<Opcode> {
        if let Some(opcode) = self.opcodes.get(mnemonic) {
            return opcode.clone();
        }
        let opcode = Arc::new(Opcode::new(mnemonic, self.target));
        self.opcodes.insert(mnemonic.into(), opcode.clone());
        opcode
    }
}

fn parse_operands(text: &str) -> (SmallVec<[Operand; 4]>, Box<str>) {
    /// Several times what any instruction has. Later steps compare each operand with each.
    const MOST_WORDS: usize = 64;
    let mut operands = SmallVec::<[Operand; 4]>::new();
    let mut modifiers = String::new();
    for word in words(text).take(MOST_WORDS) {
        if let Some(operand) = Operand::parse(word) {
            operands.push(operand);
        } else if let Some(list) = word.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
            // An image address in registers that are not consecutive.
            operands.extend(words(list).take(MOST_WORDS).filter_map(Operand::parse));
        } else if let Some(real) = word.strip_prefix("/*").and_then(|real| Operand::parse(real.strip_suffix("*/")?)) {
            // gfx1250 encodes a register's low bits, and the disassembler adds the whole number as a comment.
            if let Some(last) = operands.last_mut() {
                last.value = real.value;
            }
        } else {
            modifiers.extend([if modifiers.is_empty() { "" } else { " " }, word]);
        }
    }
    (operands, modifiers.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::isa::{Class, Part, Reg, Registers, Value, Wait};

    fn parse(target: &str, text: &str, word: u32) -> Instruction {
        Parser::new(Target::named(target).unwrap()).parse(text, 0x100, 4, word)
    }

    #[test]
    fn reads_source_modifiers_and_constants() {
        let fma = parse("gfx1100", "v_fma_f16 v1.h, -|s3|, -0.5, neg(2) op_sel:[0,0,0,1] clamp", 0);
        let high = Registers { first: Reg::VGPR.plus(1), count: 1, part: Part::High };
        assert_eq!(fma.operands[0].registers(), Some(high));
        let s3 = Value::Registers(Registers::new(Reg(3), 1));
        assert_eq!(fma.operands[1], Operand { value: s3, neg: true, abs: true, sext: false });
        assert_eq!(fma.operands[2], Operand::plain(Value::Float(-0.5)));
        assert_eq!(fma.operands[3], Operand { neg: true, ..Operand::plain(Value::Integer(2)) });
        assert_eq!(fma.list("op_sel").unwrap().as_slice(), [0, 0, 0, 1]);
        assert!(fma.has("clamp"));
    }

    #[test]
    fn generations_share_one_name() {
        for (target, text, name) in [
            ("gfx803", "v_add_u32_e32 v0, vcc, v1, v2", "v_add_co_u32"),
            ("gfx900", "v_add_u32_e32 v0, v1, v2", "v_add_nc_u32"),
            ("gfx1100", "v_add_nc_u32_e64_dpp v0, v1, v2 row_shr:1", "v_add_nc_u32"),
            ("gfx900", "global_load_dwordx4 v[0:3], v[4:5], off", "global_load_b128"),
            ("gfx900", "ds_read2st64_b32 v[0:1], v2 offset1:1", "ds_load_2addr_stride64_b32"),
            ("gfx1201", "s_add_co_ci_u32 s0, s1, 0", "s_addc_u32"),
        ] {
            assert_eq!(&*parse(target, text, 0).opcode.name, name);
        }
    }

    #[test]
    fn an_endless_line_gives_few_operands() {
        assert!(parse("gfx900", &"global_atomic_dec v101, v2, ".repeat(1000), 0).operands.len() < 64);
    }

    #[test]
    fn a_branch_target_comes_from_the_encoding() {
        assert_eq!(parse("gfx900", "s_cbranch_scc1 BB2_7", 0xbf85_fffd).target, Some(0xf8));
        assert_eq!(parse("gfx900", "s_branch 3", 0xbf82_0003).target, Some(0x110));
    }

    #[test]
    fn only_memory_counters_make_a_wait() {
        assert_eq!(parse("gfx1201", "s_wait_loadcnt_dscnt 0x0", 0).opcode.class, Class::Wait);
        assert_eq!(parse("gfx1201", "s_wait_alu 0xfffe", 0).opcode.class, Class::Control);
        assert_eq!(parse("gfx1100", "s_waitcnt_depctr 0xfff", 0).opcode.class, Class::Control);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn register_ranges_are_read_back(first in 0_u16..240, count in 2_u16..16) {
            let load = parse("gfx90a", &format!("ds_read_b64 a[{first}:{}], v0", first + count - 1), 0);
            prop_assert_eq!(load.operands[0].registers(), Some(Registers::new(Reg::AGPR.plus(first), count)));
        }

        #[test]
        fn damaged_text_names_only_real_registers(
            text in r"(v_swap_b32|global_atomic_add|s_waitcnt|buffer_load_dword|ü) ([-|\[\](:,. ]|v|s|a|[0-9]{1,5}|0x|glc|::|/\*|é){0,24}",
            word: u32,
        ) {
            let instruction = parse("gfx900", &text, word);
            Wait::of(&instruction, crate::isa::Generation::Gfx9);
            for access in instruction.effects(64) {
                prop_assert!(access.0.iter().all(|reg| usize::from(reg.0) < Reg::COUNT));
            }
        }
    }
}
