//! What an instruction does, and how to tell that for the ones that steer a wave.

use super::access::{Access, ScalarLoad};
use super::alu::{Builder, Lowered, Type, Unsupported};
use super::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use super::state::{EXEC, FLAT_SCRATCH, M0, MODE, SCC, SINK, Slot, Step, VCC, ZERO};
use crate::isa::{Counter, Flow, Instruction, Registers, Wait};

pub enum Action {
    /// Changes registers only.
    Compute(Step),
    /// Takes time only.
    Nothing,
    Wait(Wait),
    /// Goes to the instruction at `target` if whether the test's bits are all zero is `on_zero`.
    Branch {
        test: [Slot; 2],
        on_zero: bool,
        target: usize,
    },
    /// Goes to the address in a scalar pair, and leaves the next instruction's in another.
    Indirect {
        address: Slot,
        link: Slot,
    },
    Memory(Box<Access>),
    ScalarLoad(Box<ScalarLoad>),
    /// An exchange between lanes that goes through the LDS unit.
    Crossbar(Step, Option<Registers>),
    /// Cache maintenance, which only raises a counter.
    Maintenance(Counter),
    /// Changes the MODE register.
    SetMode(Step),
    Barrier {
        signals: bool,
        waits: bool,
    },
    End,
    /// Stops the launch as a fault of the kernel's.
    Abort(&'static str),
    /// Stops the launch if it is ever reached.
    Unsupported(Box<Unsupported>),
}

/// Instructions that only advise the hardware, or pass time.
const ADVICE: &[&str] = &[
    "s_nop",
    "v_nop",
    "s_delay_alu",
    "s_waitcnt_depctr",
    "s_clause",
    "s_sleep",
    "s_setprio",
    "s_wakeup",
    "s_icache_inv",
    "s_inst_prefetch",
    "s_set_inst_prefetch",
    "s_prefetch_",
    "s_buffer_prefetch",
    "s_dcache_",
    "s_gl1_inv",
    "s_ttracedata",
    "s_incperflevel",
    "s_decperflevel",
    "s_version",
];

/// The numbers of hardware registers, for `s_getreg` and `s_setreg`.
const HW_MODE: u16 = 1;
const HW_APERTURES: u16 = 15;
const HW_SCRATCH_LOW: u16 = 20;
const HW_SCRATCH_HIGH: u16 = 21;

/// The action of an instruction that neither computes nor moves data; `None` for one that does.
/// `place_of` finds the instruction at an address.
pub fn lower(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    place_of: impl Fn(u64) -> usize,
) -> Lowered<Option<Action>> {
    let name = &*instruction.opcode.name;
    let operand = |place: usize| instruction.operands.get(place);
    if let Some(wait) = Wait::of(instruction, builder.layout.target.generation) {
        return Ok(Some(Action::Wait(wait)));
    }
    if let (Flow::Jump | Flow::Branch, Some(target)) = (instruction.opcode.flow, instruction.target) {
        let mask = |slot: Slot| [slot, slot + builder.layout.halves - 1];
        let (test, on_zero) = match name.strip_prefix("s_cbranch_").unwrap_or(name) {
            "s_branch" => ([ZERO; 2], true),
            test @ ("scc0" | "scc1") => ([SCC; 2], test == "scc0"),
            test @ ("vccz" | "vccnz") => (mask(VCC), test == "vccz"),
            test @ ("execz" | "execnz") => (mask(EXEC), test == "execz"),
            _ => return Err(Unsupported::opcode(instruction)),
        };
        return Ok(Some(Action::Branch { test, on_zero, target: place_of(target) }));
    }
    let immediate = instruction.immediate();
    Ok(Some(match name {
        "s_endpgm" => Action::End,
        "s_trap" => Action::Abort("the kernel traps"),
        "s_setpc_b64" => Action::Indirect { address: builder.slot(operand(0), Type::U64)?, link: SINK },
        "s_swappc_b64" => {
            Action::Indirect { address: builder.slot(operand(1), Type::U64)?, link: builder.result_slot(operand(0))? }
        }
        "s_call_b64" => {
            let address = builder.constant(address_of(instruction.target.ok_or_else(Unsupported::operands)?));
            Action::Indirect { address: address.index as Slot, link: builder.result_slot(operand(0))? }
        }
        "s_getpc_b64" => {
            let (to, next) = (builder.result_slot(operand(0))?, address_of(instruction.end()));
            Action::Compute(Box::new(move |state| state.set_pair(to, next)))
        }
        "s_barrier" => Action::Barrier { signals: true, waits: true },
        "s_barrier_signal" if operand(0).and_then(|id| id.number()) == Some(-1) => {
            Action::Barrier { signals: true, waits: false }
        }
        "s_barrier_wait" if immediate == u16::MAX => Action::Barrier { signals: false, waits: true },
        "s_sendmsg" if instruction.text.contains("MSG_DEALLOC_VGPRS") => Action::Nothing,
        "s_denorm_mode" => set_mode(4, 4, builder.constant(immediate).index as Slot),
        "s_round_mode" => set_mode(0, 4, builder.constant(immediate).index as Slot),
        "s_getreg_b32" | "s_setreg_b32" | "s_setreg_imm32_b32" => hardware_register(builder, instruction)?,
        // LLVM keeps index mode within a block, so its extent can be read off the code.
        "s_set_gpr_idx_on" | "s_set_gpr_idx_idx" => {
            let index = builder.slot(operand(0), Type::B32)?;
            if name.ends_with("_on") {
                builder.layout.indexed = (instruction.word >> 8 & 15) as u8;
            }
            let mode = u32::from(builder.layout.indexed) << 12;
            Action::Compute(Box::new(move |state| {
                state.scalars[M0] = state.scalars[M0] & !0xf0ff | mode | state.scalars[index] & 0xff
            }))
        }
        "s_set_gpr_idx_off" => {
            builder.layout.indexed = 0;
            Action::Nothing
        }
        "buffer_wbinvl1" | "buffer_wbinvl1_vol" | "buffer_gl0_inv" | "buffer_gl1_inv" | "buffer_inv"
        | "buffer_invl2" | "buffer_wbl2" | "global_inv" => Action::Maintenance(Counter::Load),
        "global_wb" | "global_wbinv" => Action::Maintenance(Counter::Store),
        _ if ADVICE.iter().any(|prefix| name.starts_with(prefix)) => Action::Nothing,
        _ => return Ok(None),
    }))
}

/// The GPU address of a place in the code object.
pub fn address_of(offset: u64) -> u64 {
    crate::program::Image::BASE.wrapping_add(offset)
}

/// Whether an instruction can turn on the flushing of denormals: in f32, and in f16 and f64.
pub fn may_flush(instruction: &Instruction) -> [bool; 2] {
    let bits = instruction.immediate();
    let (first, width) = hardware_field(bits);
    match &*instruction.opcode.name {
        "s_denorm_mode" => [0, 2].map(|shift| bits >> shift & 3 != 3),
        "s_setreg_b32" | "s_setreg_imm32_b32" if bits & 63 == HW_MODE => {
            [4, 6].map(|low| first < low + 2 && first + width > low)
        }
        _ => [false; 2],
    }
}

/// The first bit and the width of the field that `s_getreg` or `s_setreg` names.
fn hardware_field(bits: u16) -> (u32, u32) {
    ((bits >> 6 & 31).into(), u32::from(bits >> 11) + 1)
}

fn set_mode(first: u32, width: u32, value: Slot) -> Action {
    let field = u32::MAX >> (32 - width) << first;
    Action::SetMode(Box::new(move |state| {
        state.set_mode(state.scalars[MODE] & !field | state.scalars[value] << first & field)
    }))
}

fn hardware_register(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<Action> {
    let (number, (first, width)) = (instruction.immediate() & 63, hardware_field(instruction.immediate()));
    let unknown = || Unsupported(format!("hardware register {number}"));
    let slot = match number {
        HW_MODE => MODE,
        HW_SCRATCH_LOW => FLAT_SCRATCH,
        HW_SCRATCH_HIGH => FLAT_SCRATCH + 1,
        HW_APERTURES => builder.constant(SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48).index as Slot,
        _ => return Err(unknown()),
    };
    if instruction.results() == 1 {
        let (to, bits) = (builder.result_slot(instruction.operands.first())?, u32::MAX >> (32 - width));
        return Ok(Action::Compute(Box::new(move |state| state.scalars[to] = state.scalars[slot] >> first & bits)));
    }
    let value = builder.slot(instruction.operands.last(), Type::B32)?;
    match number {
        HW_MODE => Ok(set_mode(first, width, value)),
        HW_SCRATCH_LOW | HW_SCRATCH_HIGH if width == 32 => {
            Ok(Action::Compute(Box::new(move |state| state.scalars[slot] = state.scalars[value])))
        }
        _ => Err(unknown()),
    }
}
