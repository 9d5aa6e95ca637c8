//! Reads `llvm-objdump`'s listing into the instructions of each function.

use std::ops::Range;

use super::{CodeObject, Error, Image};
use crate::isa::{Class, Instruction, Parser, Value};

/// The instructions of all functions without the padding between them, and each function's share of them.
pub(super) fn decode(object: &CodeObject, listing: &str) -> Result<(Vec<Instruction>, Vec<Range<usize>>), Error> {
    let lines = lines(&object.image, listing);
    let mut parser = Parser::new(object.target);
    let mut instructions: Vec<Instruction> = Vec::with_capacity(lines.len());
    let mut ranges = Vec::new();
    for (index, symbol) in object.symbols.iter().enumerate() {
        let section_end = object.image.section_around(symbol.address).map_or(symbol.address, |section| section.end);
        let next = object.symbols.get(index + 1).map_or(u64::MAX, |next| next.address);
        let end = symbol.end.unwrap_or(u64::MAX).min(next).min(section_end);
        let start = instructions.len();
        let mut address = symbol.address;
        for line in &lines[lines.partition_point(|line| line.address < symbol.address)..] {
            if address >= end || line.address != address {
                break;
            }
            let mut instruction = parser.parse(line.text, line.address, line.size, word_at(&object.image, address));
            patch_literal(&object.image, &mut instruction);
            address = instruction.end();
            instructions.push(instruction);
        }
        if address < end {
            return Err(Error::Listing { function: symbol.name.clone(), address, target: object.target.name });
        }
        if symbol.end.is_none() {
            let kept = instructions[start..].iter().rposition(|instruction| !is_padding(instruction));
            instructions.truncate(kept.map_or(start, |last| start + last + 1));
        }
        ranges.push(start..instructions.len());
    }
    Ok((instructions, ranges))
}

fn is_padding(instruction: &Instruction) -> bool {
    instruction.opcode.class == Class::Nop || &*instruction.opcode.name == "s_code_end" || instruction.word == 0
}

struct Line<'a> {
    address: u64,
    size: u8,
    text: &'a str,
}

/// An instruction's line is `\tTEXT // ADDRESS: WORD WORD <LABEL>`.
fn lines<'a>(image: &Image, listing: &'a str) -> Vec<Line<'a>> {
    let mut sections = image.code.iter();
    let mut section = None;
    let mut lines = Vec::new();
    for line in listing.lines() {
        if let Some(name) = line.strip_prefix("Disassembly of section ") {
            section = sections.find(|section| Some(&*section.name) == name.strip_suffix(':'));
        } else if let (Some(section), Some(line)) = (section, line.strip_prefix('\t'))
            && let Some((text, comment)) = line.split_once("// ")
            && let Some((address, words)) = comment.split_once(": ")
            && let Ok(address) = u64::from_str_radix(address, 16)
        {
            let digits = words.bytes().take_while(|&byte| byte == b' ' || byte.is_ascii_hexdigit());
            let size = (digits.filter(|&byte| byte != b' ').count() / 2).clamp(1, 32) as u8;
            let address = address.wrapping_add(section.shift);
            if address < section.end {
                lines.push(Line { address, size, text });
            }
        }
    }
    lines.sort_by_key(|line| line.address);
    lines
}

fn word_at(image: &Image, address: u64) -> u32 {
    image.bytes.get(address as usize..).and_then(<[u8]>::first_chunk).map_or(0, |&bytes| u32::from_le_bytes(bytes))
}

/// The disassembler saw the bytes before relocation, so a literal that was patched is read again.
fn patch_literal(image: &Image, instruction: &mut Instruction) {
    let patch = image.patched.range(instruction.address + 1..instruction.end()).next();
    let Some((&place, &size)) = patch else { return };
    let high = if size == 8 { word_at(image, place + 4) } else { 0 };
    if let Some(literal) = instruction.operands.iter_mut().rfind(|operand| operand.number().is_some()) {
        literal.value = Value::Literal((u64::from(high) << 32 | u64::from(word_at(image, place))) as i64);
    }
}
