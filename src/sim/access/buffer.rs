//! Buffer resources: the addresses that they give, and their range checks.

use crate::isa::Generation;
use crate::sim::fault::{Checked, Fault};
use crate::sim::state::{LANES, Slot, State, each_lane, lanes_where};

#[derive(Debug, Clone, Copy)]
pub struct BufferAddress {
    pub generation: Generation,
    pub resource: Slot,
    pub scalar_offset: Slot,
    pub index_row: Option<usize>,
    pub offset_row: Option<usize>,
}

/// The four words that describe a buffer.
#[derive(Debug, Clone, Copy)]
pub struct Resource {
    pub base: u64,
    pub stride: u32,
    pub records: u32,
    /// The two bits above the stride. Before gfx11, only the upper one turns swizzling on.
    swizzle: u32,
    flags: u32,
}

const ADDS_LANE: u32 = 1 << 23;
const RAW_CHECK: u32 = 3;

impl Resource {
    #[inline(always)]
    pub fn read(state: &State, slot: Slot) -> Resource {
        let (low, high) = (state.pair(slot), state.pair(slot + 2));
        let above = (low >> 48) as u32;
        Resource {
            base: low << 16 >> 16,
            stride: above & 0x3fff,
            swizzle: above >> 14,
            records: high as u32,
            flags: (high >> 32) as u32,
        }
    }

    /// The resource through which a wave reaches its scratch before gfx11: no limit, and lanes' words interleaved.
    pub fn for_scratch(base: u64, wave_size: u32) -> [u32; 4] {
        let interleaved = (wave_size / 8).ilog2() << 21;
        [base as u32, (base >> 32) as u32 | 1 << 31, u32::MAX, interleaved | ADDS_LANE | RAW_CHECK << 28]
    }
}

/// One half of a wave's places in a buffer.
pub struct Placed {
    pub addresses: [u64; LANES],
    /// Bytes from one word of a lane to its next.
    pub word_stride: usize,
    /// The bytes that each lane may access from its address on.
    room: [u32; LANES],
}

impl Placed {
    /// The lanes whose first `bytes` bytes are in range.
    #[inline(always)]
    pub fn within(&self, bytes: u32) -> u32 {
        lanes_where(|lane| self.room[lane] >= bytes)
    }
}

impl BufferAddress {
    #[inline(always)]
    pub fn place(&self, state: &State, half: usize, immediate: u32) -> Checked<Placed> {
        let resource = Resource::read(state, self.resource);
        let Resource { stride, records, flags, .. } = resource;
        let row = |row: Option<usize>| row.map_or([0; LANES], |row| state.rows[row + half].0);
        let (indices, offsets) = (row(self.index_row), row(self.offset_row));
        let adds_lane = flags & ADDS_LANE != 0;
        let indices =
            each_lane(|lane| indices[lane].wrapping_add(if adds_lane { (half * LANES + lane) as u32 } else { 0 }));
        let offsets = each_lane(|lane| offsets[lane].wrapping_add(immediate));
        let is_swizzled = match (self.generation >= Generation::Gfx11, resource.swizzle) {
            (true, 2..) => return Err(Fault::unsupported("buffers that are swizzled by more than four bytes")),
            (true, swizzle) => swizzle == 1,
            (false, swizzle) => swizzle >= 2,
        };
        let base = resource.base + u64::from(state.scalars[self.scalar_offset]);
        let interleave_bits = 3 + (flags >> 21 & 3);
        let addresses = if is_swizzled {
            each_lane(|lane| {
                let (index, offset) = (indices[lane], offsets[lane]);
                let record = (index >> interleave_bits).wrapping_mul(stride).wrapping_add(offset & !3);
                base + u64::from(
                    (record << interleave_bits).wrapping_add((index & ((1 << interleave_bits) - 1)) * 4 + offset % 4),
                )
            })
        } else {
            each_lane(|lane| base + u64::from(indices[lane].wrapping_mul(stride).wrapping_add(offsets[lane])))
        };
        // From gfx10 on the resource chooses its check, by these numbers.
        let check = match self.generation {
            _ if self.generation >= Generation::Gfx10 && flags >> 28 & 3 == RAW_CHECK && is_swizzled && stride != 0 => {
                0
            }
            _ if self.generation >= Generation::Gfx10 => flags >> 28 & 3,
            _ if stride == 0 || (self.index_row.is_none() && !adds_lane) => RAW_CHECK,
            _ => u32::from(!is_swizzled),
        };
        // From gfx10 on, the scalar offset also uses up a raw buffer's bytes.
        let skipped = if self.generation >= Generation::Gfx10 { state.scalars[self.scalar_offset] } else { 0 };
        let room = match check {
            0 => each_lane(|lane| if indices[lane] < records { stride.saturating_sub(offsets[lane]) } else { 0 }),
            1 => each_lane(|lane| if indices[lane] < records { u32::MAX } else { 0 }),
            2 => [if records == 0 { 0 } else { u32::MAX }; LANES],
            _ => each_lane(|lane| records.saturating_sub(skipped).saturating_sub(offsets[lane])),
        };
        Ok(Placed { addresses, word_stride: if is_swizzled { 4 << interleave_bits } else { 4 }, room })
    }
}
