//! Registers, spills and memory: what the object declares and, where it is silent, what the code shows.

use rustc_hash::FxHashMap;

use super::{Footprint, Measurement};
use crate::isa::{Generation, Reg};
use crate::metric::Metric;
use crate::program::{Entry, Kind, Program};

/// What an entry needs in order to run.
#[derive(Debug, Clone)]
pub struct Resources {
    /// Its share of the hardware.
    pub footprint: Footprint,
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    /// False where the counts would have to come from code that cannot be read.
    knows_registers: bool,
    spills: [Option<u32>; 2],
    pub(super) scratch_bytes: Option<u32>,
    lds_bytes: Option<u32>,
    block_items: std::ops::RangeInclusive<u32>,
}

/// One more than the highest register of each file that the code names.
#[derive(Default)]
struct Named {
    vgprs: u32,
    agprs: u32,
    sgprs: u32,
    vcc: bool,
    flat_scratch: bool,
}

impl Named {
    fn by(program: &Program, entry: &Entry) -> Named {
        let mut named = Named::default();
        let has_agprs = program.object.target.generation == Generation::Gfx9;
        let operands =
            program.entry_code(entry).flat_map(|instruction| instruction.halves()).flat_map(|half| &half.operands);
        for registers in operands.filter_map(|operand| operand.registers()) {
            let end = |base: Reg| u32::from(registers.first.0 + registers.count - base.0);
            match registers.first {
                first if first >= Reg::AGPR && has_agprs => named.agprs = named.agprs.max(end(Reg::AGPR)),
                first if first >= Reg::VGPR => named.vgprs = named.vgprs.max(end(Reg::VGPR)),
                first if first.0 < Reg::SGPRS => named.sgprs = named.sgprs.max(end(Reg(0))),
                first if first < Reg::TTMP => named.vcc = true,
                first => named.flat_scratch |= first.0 & !1 == Reg::FLAT_SCRATCH.0,
            }
        }
        named
    }

    /// Before gfx10, VCC, the XNACK mask and the scratch base are taken from the end of a wave's allocation.
    fn reserved_sgprs(&self, program: &Program) -> u32 {
        let target = program.object.target;
        match target.generation {
            Generation::Gfx8 | Generation::Gfx9 if self.flat_scratch || target.architected_scratch => 6,
            Generation::Gfx8 | Generation::Gfx9 if program.object.xnack => 4,
            _ => 2 * u32::from(self.vcc),
        }
    }
}

impl Resources {
    /// Works out what an entry needs.
    pub fn of(program: &Program, entry: &Entry) -> Resources {
        let target = program.object.target;
        let symbol = program.symbol(entry);
        let declared = &symbol.declared;
        let named = Named::by(program, entry);
        let agprs = declared.agprs.unwrap_or(named.agprs);
        let named_vgprs = match named.agprs {
            1.. if target.unified_agprs => named.vgprs.next_multiple_of(4) + named.agprs,
            _ => named.vgprs.max(named.agprs),
        };
        let vgprs = declared.vgprs.unwrap_or(0).max(named_vgprs);
        let sgprs = declared.sgprs.unwrap_or(named.sgprs + named.reserved_sgprs(program));
        // A descriptor can ask for more than the code uses, to hold occupancy down.
        let granted = symbol.descriptor.map_or(0, |kd| target.vgprs_from_descriptor(kd.vgpr_field(), symbol.wave_size));
        // Plain functions use the LDS of their kernels, and have none of their own.
        let returns = program.code(entry.functions[0]).iter().all(|last| last.opcode.flow != crate::isa::Flow::End);
        let lds_bytes = declared.lds_bytes.or((entry.kind == Kind::Function && returns).then_some(0));
        let required = declared.required_block.map(|block| block.into_iter().fold(1, u32::saturating_mul));
        Resources {
            footprint: Footprint {
                target,
                wave_size: symbol.wave_size,
                vgprs: vgprs.max(granted),
                sgprs,
                lds_bytes: lds_bytes.unwrap_or(0),
                wgp_mode: target.has_wgp && declared.wgp_mode != Some(false),
            },
            vgprs,
            agprs,
            sgprs,
            knows_registers: declared.vgprs.is_some() || program.undecoded(entry).is_none(),
            spills: [declared.vgpr_spills, declared.sgpr_spills],
            scratch_bytes: declared.scratch_bytes.or_else(|| deepest_stack(program, entry)),
            lds_bytes,
            block_items: required.map_or(1..=declared.max_block.unwrap_or(1024), |items| items..=items),
        }
    }

    pub(super) fn report(&self, measurement: &mut Measurement) {
        let known = |figure| self.knows_registers.then_some(figure);
        let figures = [
            (Metric::Vgprs, known(self.vgprs)),
            (Metric::Agprs, known(self.agprs)),
            (Metric::Sgprs, known(self.sgprs)),
            (Metric::VgprSpills, self.spills[0]),
            (Metric::SgprSpills, self.spills[1]),
            (Metric::ScratchBytes, self.scratch_bytes),
            (Metric::LdsBytes, self.lds_bytes),
            (Metric::Occupancy, known(self.footprint.occupancy(self.block_items.clone()))),
        ];
        measurement.metrics.extend(figures.iter().filter_map(|&(metric, value)| Some((metric, value?.into()))));
        let absent: Vec<_> =
            figures.iter().filter(|(_, value)| value.is_none()).map(|(metric, _)| metric.name()).collect();
        if !absent.is_empty() {
            measurement.notes.push(format!("{}: the code object does not record these here", absent.join(", ")));
        }
    }
}

/// The frames along the deepest chain of calls; `None` with recursion, or where a frame's size is not recorded.
fn deepest_stack(program: &Program, entry: &Entry) -> Option<u32> {
    let mut depths: FxHashMap<usize, u32> = FxHashMap::default();
    while !depths.contains_key(&entry.functions[0]) {
        let known = depths.len();
        for &index in entry.functions.iter().rev() {
            let function = &program.functions[index];
            let below = function.callees.iter().try_fold(0, |most, callee| Some(*depths.get(callee)?.max(&most)));
            if let Some(below) = below {
                depths.insert(index, function.symbol.declared.frame_bytes?.saturating_add(below));
            }
        }
        if depths.len() == known {
            return None;
        }
    }
    depths.get(&entry.functions[0]).copied()
}
