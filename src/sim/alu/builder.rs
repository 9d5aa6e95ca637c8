//! Collects one instruction's steps, and finds places for its operands, constants and temporaries.

use half::f16;
use rustc_hash::FxHashMap;

use super::lanewise::{Operation, Places, Source, Type};
use crate::isa::{Instruction, Operand, Reg, Registers, Target, Value};
use crate::sim::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::sim::simd::Simd;
use crate::sim::state::{ALL_LANES, CONSTANTS, EXEC, SINK, Slot, State, Step, ZERO};

/// What the simulator lacks for an instruction.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unsupported(pub String);

impl Unsupported {
    pub fn opcode(instruction: &Instruction) -> Unsupported {
        Unsupported(format!("the instruction {}", instruction.opcode.mnemonic))
    }

    pub fn operands() -> Unsupported {
        Unsupported("this form of operands".to_owned())
    }

    pub fn wide_index() -> Unsupported {
        Unsupported("an indexed 64-bit operand".to_owned())
    }

    /// Refuses any modifier that is not `known`, so that none is ever ignored.
    pub fn check_modifiers(instruction: &Instruction, known: &[&str]) -> Lowered<()> {
        match instruction.modifiers().find(|(name, _)| !known.contains(name)) {
            Some((name, _)) => Err(Unsupported(format!("the modifier {name} on {}", instruction.opcode.mnemonic))),
            None => Ok(()),
        }
    }
}

pub type Lowered<T> = Result<T, Unsupported>;

/// Where a kernel's values lie in each of its waves.
pub struct Layout {
    pub target: &'static Target,
    pub simd: Simd,
    pub halves: usize,
    /// Whether denormals may ever be flushed: in f32, and in f16 and f64.
    pub may_flush: [bool; 2],
    /// Whether the kernel starts in IEEE mode, which gfx12 lacks.
    pub is_ieee: bool,
    /// Which of three sources and the result gfx9's index mode moves, at this point of the code.
    pub indexed: u8,
    pub vgprs: usize,
    agprs: usize,
    temporaries: usize,
    constants: FxHashMap<u64, Slot>,
}

impl Layout {
    pub fn new(target: &'static Target, simd: Simd, wave_size: u32, [vgprs, agprs]: [usize; 2]) -> Layout {
        let (halves, constants) = (wave_size as usize / 32, FxHashMap::default());
        Layout {
            target,
            simd,
            halves,
            may_flush: [false; 2],
            is_ieee: false,
            indexed: 0,
            vgprs,
            agprs,
            temporaries: 0,
            constants,
        }
    }

    /// Registers for one wave, with the constants in place.
    pub fn new_state(&self) -> State {
        let rows = bytemuck::zeroed_vec((self.vgprs + self.agprs + self.temporaries) * self.halves);
        let mut state = State { rows, scalars: vec![0; CONSTANTS + 2 * self.constants.len()], halves: self.halves };
        state.set_pair(ALL_LANES, u64::MAX);
        self.constants.iter().for_each(|(&bits, &slot)| state.set_pair(slot, bits));
        state
    }
}

/// An operation with its sources, which is not yet given a place for its result.
pub struct Pending(pub Operation, pub [Source; 4]);

impl Operation {
    pub fn on(self, sources: &[Source]) -> Pending {
        let mut all = Places::NO_SOURCES;
        all[..sources.len()].copy_from_slice(sources);
        Pending(self, all)
    }
}

pub struct Builder<'a> {
    pub layout: &'a mut Layout,
    /// The slot of the lanes that steps write.
    pub active: Slot,
    /// Where the next step that gives a flag writes it.
    pub flag: Slot,
    steps: Vec<Step>,
    temporaries: usize,
}

impl<'a> Builder<'a> {
    pub fn new(layout: &'a mut Layout) -> Builder<'a> {
        Builder { layout, active: EXEC, flag: SINK, steps: Vec::new(), temporaries: 0 }
    }

    /// All the steps as one, and how many they were.
    pub fn finish(mut self) -> (Step, usize) {
        let count = self.steps.len();
        match self.steps.pop() {
            Some(only) if count == 1 => (only, 1),
            last => {
                let steps: Box<[Step]> = self.steps.into_iter().chain(last).collect();
                (Box::new(move |state| steps.iter().for_each(|step| step(state))), count)
            }
        }
    }

    pub fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// The first row of `words` registers that last until the instruction ends.
    pub fn temporary(&mut self, words: usize) -> usize {
        let first = self.layout.vgprs + self.layout.agprs + self.temporaries;
        self.temporaries += words;
        self.layout.temporaries = self.layout.temporaries.max(self.temporaries);
        first * self.layout.halves
    }

    pub fn store(&mut self, Pending(operation, sources): Pending, row: usize) {
        let places = Places { sources, result: row as u32, flag: self.flag as u32, active: self.active as u32 };
        self.steps.push(operation.bind(places, self.layout.simd));
    }

    /// Computes a value into a temporary.
    pub fn force(&mut self, pending: Pending) -> Source {
        let row = self.temporary(pending.0.words);
        self.store(pending, row);
        Source::row(row)
    }

    pub fn constant(&mut self, bits: impl Into<u64>) -> Source {
        let next = CONSTANTS + 2 * self.layout.constants.len();
        Source::slot(*self.layout.constants.entry(bits.into()).or_insert(next))
    }

    /// The first row of vector registers, of which there must be at least `words`.
    pub fn row(&self, operand: Option<&Operand>, words: usize) -> Lowered<usize> {
        let registers = operand.and_then(Operand::registers).filter(|found| usize::from(found.count) >= words);
        registers.and_then(|registers| self.row_of(registers)).ok_or_else(Unsupported::operands)
    }

    fn row_of(&self, registers: Registers) -> Option<usize> {
        let index = match registers.first.0.checked_sub(Reg::AGPR.0) {
            Some(agpr) => self.layout.vgprs + usize::from(agpr),
            None => registers.first.vector_index()?.into(),
        };
        Some(index * self.layout.halves)
    }

    /// Where a scalar result goes.
    pub fn result_slot(&self, operand: Option<&Operand>) -> Lowered<Slot> {
        match operand.map(|operand| operand.value) {
            Some(Value::Null) => Ok(SINK),
            Some(Value::Registers(registers)) if !registers.is_vector() => Ok(registers.first.0.into()),
            _ => Err(Unsupported::operands()),
        }
    }

    /// Where a scalar source is read.
    pub fn slot(&mut self, operand: Option<&Operand>, kind: Type) -> Lowered<Slot> {
        let source = self.source(operand, kind)?;
        if source.is_scalar { Ok(source.index as Slot) } else { Err(Unsupported::operands()) }
    }

    /// Where an operand's bits are, before any modifier.
    pub fn source(&mut self, operand: Option<&Operand>, kind: Type) -> Lowered<Source> {
        let is_double = matches!(kind, Type::F64 | Type::Bits64);
        let is_wide = kind.is_wide();
        let bits = match operand.ok_or_else(Unsupported::operands)?.value {
            Value::Registers(registers) if registers.is_vector() && kind != Type::Flag => {
                return self.row(operand, 1 + usize::from(is_wide)).map(Source::row);
            }
            Value::Registers(_) => return self.result_slot(operand).map(Source::slot),
            Value::Null => return Ok(Source::slot(ZERO)),
            Value::Integer(number) => number as u64,
            // A literal has 32 bits: the high ones of a double, or the low ones of an integer.
            Value::Literal(bits) if is_double && bits as u64 >> 32 == 0 => (bits as u64) << 32,
            Value::Literal(bits) if kind == Type::I64 => i64::from(bits as i32) as u64,
            Value::Literal(bits) if is_double => bits as u64,
            Value::Literal(bits) => (bits as u32).into(),
            Value::Float(number) => float_constant(number, kind, is_wide),
            Value::SharedBase => SHARED_APERTURE,
            Value::PrivateBase => PRIVATE_APERTURE,
            Value::Hardware => return Err(Unsupported("reading this hardware value".to_owned())),
        };
        Ok(self.constant(bits))
    }
}

fn float_constant(number: f64, kind: Type, is_wide: bool) -> u64 {
    /// The disassembler rounds 1/2π, and the hardware's double is one below the nearest.
    const INVERSE_TWO_PI: u64 = 0x3fc4_5f30_6dc9_c882;
    let number = if (0.15..0.16).contains(&number) { f64::from_bits(INVERSE_TWO_PI) } else { number };
    match kind {
        _ if is_wide => number.to_bits(),
        Type::F16 | Type::Bits16 => f16::from_f64(number).to_bits().into(),
        Type::Bf16 => ((number as f32).to_bits() >> 16).into(),
        _ => (number as f32).to_bits().into(),
    }
}
