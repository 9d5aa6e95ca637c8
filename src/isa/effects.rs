//! Which registers an instruction reads and writes. Liveness, timing and the wait check all ask here.

use smallvec::SmallVec;

use super::{Class, Instruction, Part, Reg, Registers};

/// What an instruction does to a register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It needs the value.
    Read,
    /// It replaces the value, in the active lanes.
    Write,
    /// It replaces some lanes or bits and keeps the rest.
    Merge,
}

/// An instruction's register accesses. The execution mask that every vector instruction reads is left out.
pub type Effects = SmallVec<[(Registers, Access); 6]>;

impl Instruction {
    /// Its register accesses, in a wave of this size.
    pub fn effects(&self, wave_size: u32) -> Effects {
        let mut effects = Effects::new();
        for half in self.halves() {
            half.explicit_effects(&mut effects);
            half.implicit_effects(wave_size, &mut effects);
        }
        effects
    }

    /// How many of its first operands it writes.
    pub fn results(&self) -> usize {
        let opcode = &self.opcode;
        let none = if opcode.is_atomic() {
            let returns = self.modifier("th").is_some_and(|hint| hint.contains("RETURN") || hint.ends_with("_RT_RET"));
            !(returns || self.has("glc") || self.has("sc0"))
        } else {
            opcode.class == Class::Vmem && self.has("lds")
        };
        if none { 0 } else { opcode.results.min(self.operands.len()) }
    }

    /// The half of its data register that a `d16` load fills, or that a narrow store takes.
    pub fn data_part(&self) -> Part {
        let name = &self.opcode.name;
        let narrow_store = name.contains("_store_") && (name.ends_with("_b8") || name.ends_with("_b16"));
        match name.contains("_d16") || narrow_store {
            _ if name.contains("_d16_hi") => Part::High,
            true if !name.contains("format") => Part::Low,
            _ => Part::Whole,
        }
    }

    /// The place among its operands of what a memory instruction stores.
    pub fn data_operand(&self) -> usize {
        let name = &self.opcode.name;
        let comes_first = ["buffer_", "tbuffer_", "image_", "s_"].iter().any(|prefix| name.starts_with(prefix));
        if comes_first { 0 } else { self.results() + 1 }
    }

    fn explicit_effects(&self, effects: &mut Effects) {
        let opcode = &self.opcode;
        let results = self.results();
        let is_memory = matches!(opcode.class, Class::Vmem | Class::Lds);
        let selects = self.has("op_sel") || opcode.mnemonic.ends_with("_sdwa");
        for (place, operand) in self.operands.iter().enumerate() {
            let Some(mut registers) = operand.registers() else { continue };
            let is_result = place < results;
            if registers.is_vector() && registers.part == Part::Whole {
                if is_memory && (is_result || (results == 0 && place == self.data_operand())) {
                    registers.part = self.data_part();
                } else if !is_result && opcode.reads_halves && !selects {
                    registers.part = Part::Low;
                }
            }
            let also_read = (place == 0 && opcode.accumulates)
                || (opcode.class == Class::Valu && opcode.name.contains("swap"))
                || (opcode.is_atomic() && place == self.data_operand());
            if !is_result || also_read {
                effects.push((registers, Access::Read));
            }
            if is_result {
                let merges = registers.is_vector() && self.keeps_part_of_result();
                effects.push((registers, if merges { Access::Merge } else { Access::Write }));
            }
        }
    }

    fn keeps_part_of_result(&self) -> bool {
        let name = &self.opcode.name;
        let skips_lanes = self.has("row_mask")
            && (self.number("row_mask") != Some(15) || self.number("bank_mask") != Some(15) || !self.has("bound_ctrl"));
        skips_lanes
            || self.modifier("dst_unused") == Some("UNUSED_PRESERVE") && self.modifier("dst_sel") != Some("DWORD")
            || name.starts_with("v_writelane")
            || name.starts_with("v_movreld")
            || name.ends_with("_mixhi_f16")
    }

    fn implicit_effects(&self, wave_size: u32, effects: &mut Effects) {
        let opcode = &self.opcode;
        let mask = |first| Registers::new(first, (wave_size / 32) as u16);
        let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| opcode.name.starts_with(prefix));
        if opcode.writes_exec {
            effects.push((mask(Reg::EXEC), Access::Write));
        }
        if is(&["v_div_fmas_", "s_cbranch_vcc"]) || &*opcode.mnemonic == "v_dual_cndmask_b32" {
            effects.push((mask(Reg::VCC), Access::Read));
        }
        if is(&["s_cbranch_exec"]) || (opcode.writes_exec && opcode.class == Class::Salu) {
            effects.push((mask(Reg::EXEC), Access::Read));
        }
        if is(&["s_cbranch_scc", "s_cselect_", "s_cmov", "s_addc_", "s_subb_"]) {
            effects.push((Registers::new(Reg::SCC, 1), Access::Read));
        }
        if is(&["v_movrel", "s_movrel"]) {
            effects.push((Registers::new(Reg::M0, 1), Access::Read));
        }
        if opcode.class == Class::Salu && is(SETS_SCC) && !opcode.name.contains("_nc_") {
            let is_float_arithmetic = !is(&["s_cmp"]) && (opcode.name.ends_with("f32") || opcode.name.ends_with("f16"));
            if !is_float_arithmetic {
                effects.push((Registers::new(Reg::SCC, 1), Access::Write));
            }
        }
    }
}

const SETS_SCC: &[&str] = &[
    "s_cmp",
    "s_bitcmp",
    "s_add",
    "s_sub",
    "s_min_",
    "s_max_",
    "s_and_",
    "s_or_",
    "s_xor_",
    "s_nand_",
    "s_nor_",
    "s_xnor_",
    "s_not_",
    "s_lshl",
    "s_lshr",
    "s_ashr",
    "s_bfe_",
    "s_abs",
    "s_bcnt",
    "s_wqm_",
    "s_quadmask_",
];
