//! Scalar loads.

use super::Spaces;
use super::buffer::Resource;
use super::lower::{CACHE_MODIFIERS, size_of};
use super::transfer::read;
use crate::isa::{Instruction, Operand, Registers};
use crate::sim::alu::{Builder, Lowered, Type, Unsupported};
use crate::sim::fault::Checked;
use crate::sim::memory::Memory;
use crate::sim::state::{Slot, State, ZERO};

pub struct ScalarLoad {
    pub result: Registers,
    base: Slot,
    is_buffer: bool,
    offset_register: Slot,
    offset: i64,
    bytes: u32,
    signed: bool,
}

impl ScalarLoad {
    pub fn lower(builder: &mut Builder<'_>, instruction: &Instruction) -> Lowered<ScalarLoad> {
        let name = &*instruction.opcode.name;
        let suffix = name.strip_prefix("s_load_").or(name.strip_prefix("s_buffer_load_"));
        let (bytes, signed) = suffix.and_then(size_of).ok_or_else(|| Unsupported::opcode(instruction))?;
        Unsupported::check_modifiers(instruction, &[CACHE_MODIFIERS, &["offset"]].concat())?;
        let operand = |place: usize| instruction.operands.get(place);
        let result = operand(0).and_then(Operand::registers).filter(|result| !result.is_vector());
        let immediate = operand(2).and_then(Operand::number);
        Ok(ScalarLoad {
            result: result
                .filter(|result| u32::from(result.count) == bytes.div_ceil(4))
                .ok_or_else(Unsupported::operands)?,
            base: builder.result_slot(operand(1))?,
            is_buffer: name.starts_with("s_buffer"),
            offset_register: if immediate.is_some() { ZERO } else { builder.slot(operand(2), Type::B32)? },
            offset: immediate.or(instruction.number("offset")).unwrap_or(0),
            bytes,
            signed,
        })
    }

    /// Carries the load out, and leaves what it touched in `spaces.traffic`.
    pub fn execute(&self, state: &mut State, spaces: &mut Spaces<'_>) -> Checked<()> {
        spaces.traffic.clear();
        let offset = u64::from(state.scalars[self.offset_register]).wrapping_add_signed(self.offset);
        let (base, room) = if self.is_buffer {
            let resource = Resource::read(state, self.base);
            (resource.base, (u64::from(resource.records) * u64::from(resource.stride.max(1))).saturating_sub(offset))
        } else {
            (state.pair(self.base), u64::MAX)
        };
        // The low bits of the address are ignored.
        let unit = self.bytes.min(4);
        let address = base.wrapping_add(offset) & !u64::from(unit - 1);
        let bytes = room.min(self.bytes.into()) as u32 / unit * unit;
        let results = &mut state.scalars[self.result.first.0.into()..][..self.result.count.into()];
        results.fill(0);
        if bytes == 0 {
            return Ok(());
        }
        let region = spaces.memory.regions.get(Memory::place_of(address));
        let Some(region) = region.filter(|region| address.wrapping_sub(region.base) < region.size.into()) else {
            return Err(spaces.memory.fault(address, bytes, false));
        };
        let (start, spare) = ((address - region.base) as usize, 32 - 8 * unit);
        for (word, result) in results.iter_mut().take((bytes / unit) as usize).enumerate() {
            let high = u32::from_le_bytes(read(&region.bytes, start + 4 * word)) << spare;
            *result = if self.signed { (high as i32 >> spare) as u32 } else { high >> spare };
        }
        spaces.traffic.span(region.position + start as u64, bytes);
        Ok(())
    }
}
