//! A kernel's code as lines that say nothing of where the code lies.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::FxHashMap;

use crate::isa::{Access, Flow, Instruction, Operand, Reg};
use crate::program::{Entry, Program};

/// One instruction, label or function name.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Statement {
    /// What is shown.
    pub text: String,
    /// The text without the numbers of its registers and labels.
    pub shape: String,
    /// Whether a basic block begins here.
    pub begins_block: bool,
    /// Where each value that it reads comes from.
    pub inputs: Vec<Input>,
    /// The position of the label that it branches to.
    pub target: Option<usize>,
}

/// The origin of a value, in terms that renaming leaves alone.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Input {
    /// This register of those that the instruction so far back in the block wrote.
    Result { distance: usize, register: usize },
    /// A vector register as the function got it: the calling convention fixes its number.
    Argument(Reg),
    /// An earlier block, or a scalar register that the hardware filled.
    Elsewhere,
}

/// The code of an entry, followed by that of the functions that it can call. The default has no code.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Listing {
    pub(super) statements: Vec<Statement>,
    pub(super) opcodes: BTreeMap<String, usize>,
}

impl Listing {
    /// Lists an entry. Callees go by name, since their order in the object is no change in the code.
    pub fn of(program: &Program, entry: &Entry) -> Listing {
        let mut functions = entry.functions.clone();
        functions[1..].sort_by_key(|&function| &program.functions[function].symbol.name);
        let mut listing = Listing::default();
        for &function in &functions {
            listing.add_function(program, function, functions.len() > 1);
        }
        let mut opcodes = BTreeMap::<&str, usize>::new();
        for half in program.entry_code(entry).flat_map(Instruction::halves) {
            *opcodes.entry(&half.opcode.mnemonic).or_default() += 1;
        }
        listing.opcodes = opcodes.into_iter().map(|(mnemonic, count)| (mnemonic.to_owned(), count)).collect();
        listing
    }

    /// Its lines: labels and function names at the margin, and instructions indented.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.statements.iter().map(|statement| statement.text.as_str())
    }

    fn add_label(&mut self, text: String, shape: String) {
        self.statements.push(Statement { text, shape, begins_block: true, inputs: Vec::new(), target: None });
    }

    fn add_function(&mut self, program: &Program, function: usize, is_named: bool) {
        let (symbol, code) = (&program.functions[function].symbol, program.code(function));
        if is_named {
            self.add_label(format!("{}:", symbol.name), format!("{}:", symbol.name));
        }
        let place = |address| code.binary_search_by_key(&address, |instruction| instruction.address).ok();
        let mut labelled: Vec<_> = code.iter().filter_map(|instruction| place(instruction.target?)).collect();
        labelled.sort_unstable();
        labelled.dedup();

        let start = self.statements.len();
        let (mut writers, mut is_first_block) = (FxHashMap::<u16, (usize, usize)>::default(), true);
        for (index, instruction) in code.iter().enumerate() {
            let label = labelled.binary_search(&index).ok();
            let begins_block = label.is_some() || (index > 0 && code[index - 1].opcode.flow != Flow::Next);
            if begins_block {
                writers.clear();
                is_first_block = false;
            }
            if let Some(number) = label {
                self.add_label(format!(".L{}:", number + 1), ".L:".to_owned());
            }

            let effects = instruction.effects(symbol.wave_size);
            let read = effects.iter().filter(|(_, access)| *access == Access::Read);
            let inputs = read.flat_map(|(registers, _)| registers.iter()).map(|reg| match writers.get(&reg.0) {
                Some(&(writer, register)) => Input::Result { distance: index - writer, register },
                None if is_first_block && reg >= Reg::VGPR => Input::Argument(reg),
                None => Input::Elsewhere,
            });
            let inputs = inputs.collect();
            let written = effects.iter().filter(|(_, access)| *access != Access::Read);
            let written = written.flat_map(|(registers, _)| registers.iter()).enumerate();
            writers.extend(written.map(|(register, reg)| (reg.0, (index, register))));

            let label = instruction.target.and_then(place).and_then(|to| labelled.binary_search(&to).ok());
            let text = match (label, instruction.target) {
                (Some(number), _) => with_destination(instruction, &format!(".L{}", number + 1)),
                (None, Some(address)) => with_destination(instruction, &name_at(program, address)),
                (None, None) => match address_part(program, &code[..=index]) {
                    Some(part) => with_destination(instruction, &part),
                    None => format!("  {}", instruction.text),
                },
            };
            let target = label.map(|number| start + labelled[number] + number);
            self.statements.push(Statement { shape: shape(&text), text, begins_block, inputs, target });
        }
    }
}

/// The instruction with `name` in place of its last operand, which is an address or a distance.
fn with_destination(instruction: &Instruction, name: &str) -> String {
    match instruction.text.rsplit_once(' ').filter(|_| instruction.opcode.flow != Flow::Indirect) {
        Some((start, _)) => format!("  {start} {name}"),
        None => format!("  {} ; {name}", instruction.text),
    }
}

fn name_at(program: &Program, address: u64) -> String {
    let function = program.functions.binary_search_by_key(&address, |function| function.symbol.address);
    function.map_or("address".to_owned(), |function| program.functions[function].symbol.name.clone())
}

/// Where the last of `code` adds an offset to the program counter, a name for that offset.
fn address_part(program: &Program, code: &[Instruction]) -> Option<String> {
    /// The sequence is a bundle, so only hazard fixes come between its parts.
    const WINDOW: usize = 10;
    let (add, earlier) = code.split_last()?;
    let half = match &*add.opcode.name {
        "s_add_u32" | "s_add_nc_u64" => 0,
        "s_addc_u32" => 1,
        _ => return None,
    };
    let first = |instruction: &Instruction| Some(instruction.operands.first()?.registers()?.first);
    let (sum, offset) = (first(add)?, add.operands.last().and_then(Operand::number)?);
    let writes_sum = |instruction: &&Instruction| {
        &*instruction.opcode.name != "s_sext_i32_i16"
            && first(instruction).is_some_and(|reg| reg == sum || (reg.plus(half) == sum && is_getpc(instruction)))
    };
    let getpc = earlier.iter().rev().take(WINDOW).find(writes_sum).filter(|found| is_getpc(found))?;
    Some(match half {
        0 => format!("{}@lo", name_at(program, getpc.end().wrapping_add_signed((offset as i32).into()))),
        _ => "address@hi".to_owned(),
    })
}

fn is_getpc(instruction: &Instruction) -> bool {
    &*instruction.opcode.name == "s_getpc_b64"
}

/// Keeps each register's file and width, and drops its number.
fn shape(text: &str) -> String {
    static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)(\b[vsa]|\.L)(?:[0-9]+\b|\[([0-9]+):([0-9]+)\])").expect("the pattern is valid")
    });
    let without_number = |found: &Captures<'_>| {
        let bound = |group| found.get(group).and_then(|digits| digits.as_str().parse::<u16>().ok());
        match bound(2).zip(bound(3)) {
            Some((first, last)) => format!("{}[{}]", &found[1], last.wrapping_sub(first)),
            None => found[1].to_owned(),
        }
    };
    NUMBERED.replace_all(text, without_number).into_owned()
}
