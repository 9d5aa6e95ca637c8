//! Scalar integer operations. Each is written once, on 64 bits, for its 32-bit form too.

use super::builder::{Builder, Lowered, Unsupported};
use super::floats::{predicate, satisfies};
use super::lanewise::Type;
use super::vector;
use crate::isa::{Instruction, Operand, Reg, Value};
use crate::sim::state::{EXEC, M0, SCC, SINK, Slot, State, Step, ZERO};

/// A scalar operand: its two words, of which a narrow one's second is zero or discarded.
type Words = [Slot; 2];

#[inline(always)]
fn read(state: &State, [low, high]: Words) -> u64 {
    u64::from(state.scalars[low]) | u64::from(state.scalars[high]) << 32
}

#[inline(always)]
fn write(state: &mut State, [low, high]: Words, value: u64) {
    state.scalars[high] = (value >> 32) as u32;
    state.scalars[low] = value as u32;
}

/// An instruction's operands, waiting for its meaning.
#[derive(Clone, Copy)]
struct Form {
    result: Words,
    sources: [Words; 2],
    /// The width of the operation.
    bits: u32,
}

impl Form {
    /// An operation on the sources and SCC that gives a result and a new SCC.
    fn with_carry(self, f: impl Fn(u64, u64, bool) -> (u64, bool) + 'static) -> Step {
        Box::new(move |state| {
            let (value, scc) = f(read(state, self.sources[0]), read(state, self.sources[1]), state.scalars[SCC] != 0);
            write(state, self.result, value);
            state.scalars[SCC] = scc.into();
        })
    }

    /// One that leaves SCC alone.
    fn plain(self, f: impl Fn(u64, u64) -> u64 + 'static) -> Step {
        Box::new(move |state| write(state, self.result, f(read(state, self.sources[0]), read(state, self.sources[1]))))
    }

    /// One that sets SCC when its result is not zero.
    fn tested(self, f: impl Fn(u64, u64) -> u64 + 'static) -> Step {
        let all = u64::MAX >> (64 - self.bits);
        self.with_carry(move |a, b, _| (f(a, b), f(a, b) & all != 0))
    }
}

/// A two-input logic function, as its truth table.
fn logic(stem: &str) -> Option<impl Fn(u64, u64) -> u64 + Copy + use<>> {
    let table: u64 = match stem {
        "and" => 0b1000,
        "or" => 0b1110,
        "xor" => 0b0110,
        "nand" => 0b0111,
        "nor" => 0b0001,
        "xnor" => 0b1001,
        "and_not0" => 0b0010,
        "and_not1" => 0b0100,
        "or_not0" => 0b1011,
        "or_not1" => 0b1101,
        _ => return None,
    };
    let [neither, second, first, both] = [0, 1, 2, 3].map(|row| 0_u64.wrapping_sub(table >> row & 1));
    Some(move |a: u64, b: u64| a & (b & both | !b & first) | !a & (b & second | !b & neither))
}

pub fn lower(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<()> {
    let unknown = || Unsupported::opcode(instruction);
    let name = instruction.opcode.name.strip_prefix("s_").ok_or_else(unknown)?;
    if name.ends_with("f32") || name.ends_with("f16") || name.starts_with("cvt_") {
        return vector::lower(builder, instruction).map(drop);
    }
    Unsupported::check_modifiers(instruction, &[])?;
    let (stem, suffix) = name.rsplit_once('_').ok_or_else(unknown)?;
    let signed = suffix.starts_with('i');
    let form = form(builder, instruction, stem, suffix)?;
    let step = if let Some((stem, kind)) = stem.rsplit_once('_').filter(|(_, kind)| kind.ends_with("exec")) {
        set_exec(form, logic(stem).ok_or_else(unknown)?, kind == "saveexec")
    } else if let Some(f) = logic(stem) {
        form.tested(f)
    } else {
        arithmetic(form, stem, signed).or_else(|| bits(form, stem, suffix)).ok_or_else(unknown)?
    };
    builder.push(step);
    Ok(())
}

fn form(builder: &mut Builder<'_>, instruction: &Instruction, stem: &str, suffix: &str) -> Lowered<Form> {
    let is_wide = suffix.ends_with("64");
    let results = instruction.results();
    let mut operands: Vec<Operand> = instruction.operands[results..].to_vec();
    if matches!(stem, "movk" | "cmovk" | "addk" | "mulk") || stem.starts_with("cmpk") {
        let field = instruction.immediate();
        let value = if suffix == "u32" { i64::from(field) } else { (field as i16).into() };
        operands.pop();
        operands.push(Operand::plain(Value::Integer(value)));
    }
    if instruction.opcode.accumulates {
        operands.extend(instruction.operands.first());
    }
    let kind = match suffix {
        "i64" => Type::I64,
        _ if is_wide => Type::U64,
        _ => Type::B32,
    };
    // A register operand shows its own width; a constant has the operation's.
    let is_pair = |operand: &Operand| operand.registers().map_or(is_wide, |registers| registers.count > 1);
    let mut sources = [[ZERO; 2]; 2];
    for (words, operand) in sources.iter_mut().zip(&operands) {
        let slot = builder.slot(Some(operand), kind)?;
        *words = [slot, if is_pair(operand) { slot + 1 } else { ZERO }];
    }
    let mut result = [SINK; 2];
    if let Some(operand) = instruction.operands[..results].first() {
        let slot = builder.result_slot(Some(operand))?;
        result = [slot, if is_pair(operand) { slot + 1 } else { SINK }];
    }
    Ok(Form { result, sources, bits: if is_wide { 64 } else { 32 } })
}

/// Combines the source with the execution mask. The result is the old mask, or else the new one.
fn set_exec(form: Form, f: impl Fn(u64, u64) -> u64 + 'static, saves: bool) -> Step {
    let (from, to) = if form.bits == 64 { ([EXEC, EXEC + 1], [EXEC, EXEC + 1]) } else { ([EXEC, ZERO], [EXEC, SINK]) };
    Box::new(move |state| {
        let old = read(state, from);
        let new = f(read(state, form.sources[0]), old) & u64::MAX >> (64 - form.bits);
        write(state, form.result, if saves { old } else { new });
        write(state, to, new);
        state.scalars[SCC] = (new != 0).into();
    })
}

fn arithmetic(form: Form, stem: &str, signed: bool) -> Option<Step> {
    // A 32-bit operand as the number that it stands for.
    let number = move |x: u64| if signed { i64::from(x as i32) } else { x as i64 };
    // SCC is the carry of an unsigned operation and the overflow of a signed one.
    let checked = move |exact: i64| (exact as u64, exact != number(exact as u32 as u64));
    if let Some(predicate) = stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpk_")).and_then(predicate) {
        return Some(form.with_carry(move |a, b, _| (0, satisfies(number(a), number(b), predicate))));
    }
    Some(match stem {
        "mov" | "movk" => form.plain(|a, _| a),
        "cselect" | "cmov" | "cmovk" => form.with_carry(|a, b, scc| (if scc { a } else { b }, scc)),
        "add" | "addk" => form.with_carry(move |a, b, _| checked(number(a).wrapping_add(number(b)))),
        "sub" => form.with_carry(move |a, b, _| checked(number(a).wrapping_sub(number(b)))),
        "addc" => form.with_carry(move |a, b, carry| checked(a.wrapping_add(b).wrapping_add(carry.into()) as i64)),
        "subb" => form.with_carry(move |a, b, borrow| checked(a.wrapping_sub(b).wrapping_sub(borrow.into()) as i64)),
        "add_nc" => form.plain(u64::wrapping_add),
        "sub_nc" => form.plain(u64::wrapping_sub),
        "mul" | "mulk" => form.plain(u64::wrapping_mul),
        "mul_hi" => form.plain(move |a, b| (number(a).wrapping_mul(number(b)) >> 32) as u64),
        "min" => form.with_carry(move |a, b, _| if number(a) < number(b) { (a, true) } else { (b, false) }),
        "max" => form.with_carry(move |a, b, _| if number(a) >= number(b) { (a, true) } else { (b, false) }),
        "abs" => form.tested(|a, _| (a as i32).wrapping_abs() as u64),
        "absdiff" => form.tested(|a, b| (a as i32).wrapping_sub(b as i32).wrapping_abs() as u64),
        "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => {
            let shift = stem.as_bytes()[4] - b'0';
            form.with_carry(move |a, b, _| checked((a << shift).wrapping_add(b) as i64))
        }
        "movrels" | "movreld" => {
            let moves_source = stem == "movrels";
            Box::new(move |state| {
                let distance = state.scalars[M0] as usize;
                let moved = |words: Words, outside| {
                    words.map(|slot| Some(slot + distance).filter(|&slot| slot < Reg::SGPRS.into()).unwrap_or(outside))
                };
                let from = if moves_source { moved(form.sources[0], ZERO) } else { form.sources[0] };
                write(state, if moves_source { form.result } else { moved(form.result, SINK) }, read(state, from));
            })
        }
        _ => return None,
    })
}

fn bits(form: Form, stem: &str, suffix: &str) -> Option<Step> {
    let (width, signed) = (form.bits, suffix.starts_with('i'));
    let unused = 64 - width;
    let place = move |x: u64| x as u32 & (width - 1);
    let extended = move |x: u64| (x << unused) as i64 >> unused;
    let or_none = |found: bool, place: u32| if found { place.into() } else { u64::MAX };
    let each_quad = |x: u64| (x | x >> 1 | x >> 2 | x >> 3) & 0x1111_1111_1111_1111;
    Some(match stem {
        "not" => form.tested(|a, _| !a),
        "lshl" => form.tested(move |a, b| a << place(b)),
        "lshr" => form.tested(move |a, b| a >> place(b)),
        "ashr" => form.tested(move |a, b| (extended(a) >> place(b)) as u64),
        "bfm" => form.plain(move |a, b| ((1 << place(a)) - 1) << place(b)),
        "bfe" => form.tested(move |a, b| {
            let Some(spare) = 64_u32.checked_sub((b >> 16 & 0x7f).min(64) as u32).filter(|&spare| spare < 64) else {
                return 0;
            };
            if signed { (extended(a) >> place(b) << spare >> spare) as u64 } else { a >> place(b) << spare >> spare }
        }),
        "brev" => form.plain(move |a, _| a.reverse_bits() >> unused),
        "bcnt1_i32" => form.tested(|a, _| a.count_ones().into()),
        "bcnt0_i32" => form.tested(move |a, _| (!a << unused).count_ones().into()),
        "ctz_i32" => form.plain(move |a, _| or_none(a != 0, a.trailing_zeros())),
        "ff0_i32" => form.plain(move |a, _| or_none(a.trailing_ones() < width, a.trailing_ones())),
        "clz_i32" => form.plain(move |a, _| or_none(a != 0, (a << unused).leading_zeros())),
        "cls" | "cls_i32" => form.plain(move |a, _| {
            let differing = (extended(a) ^ extended(a) >> 63) << unused;
            or_none(differing != 0, differing.leading_zeros())
        }),
        "sext_i32" if suffix == "i8" => form.plain(|a, _| a as i8 as u64),
        "sext_i32" => form.plain(|a, _| a as i16 as u64),
        "bitset0" => form.plain(move |bit, old| old & !(1 << place(bit))),
        "bitset1" => form.plain(move |bit, old| old | 1 << place(bit)),
        "bitcmp0" => form.with_carry(move |a, bit, _| (0, a >> place(bit) & 1 == 0)),
        "bitcmp1" => form.with_carry(move |a, bit, _| (0, a >> place(bit) & 1 == 1)),
        "pack_ll_b32" | "pack_lh_b32" | "pack_hl_b32" | "pack_hh_b32" => {
            let [low, high] = [5, 6].map(|at| if stem.as_bytes()[at] == b'h' { 16 } else { 0 });
            form.plain(move |a, b| a >> low & 0xffff | b >> high << 16)
        }
        "wqm" => form.tested(move |a, _| each_quad(a) * 15),
        "quadmask" => form.tested(move |a, _| (0..16).map(|quad| (each_quad(a) >> (4 * quad) & 1) << quad).sum()),
        "bitreplicate_b64" => form.plain(|a, _| (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum()),
        _ => return None,
    })
}
