//! A wave's registers.

use std::hint::black_box;

use bytemuck::{Pod, Zeroable};

use crate::isa::Reg;

/// Lanes that are computed at a time. A wave of 64 is two halves of this many.
pub const LANES: usize = 32;

/// One vector register of one half of a wave.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [u32; LANES]);

/// A place in [`State::scalars`]. Scalar registers have their own numbers; the simulator's values and the kernel's
/// constants follow, so that every scalar operand is read in the same way.
pub type Slot = usize;

pub const VCC: Slot = Reg::VCC.0 as Slot;
pub const M0: Slot = Reg::M0.0 as Slot;
pub const EXEC: Slot = Reg::EXEC.0 as Slot;
pub const FLAT_SCRATCH: Slot = Reg::FLAT_SCRATCH.0 as Slot;
pub const SCC: Slot = Reg::SCC.0 as Slot;
/// Four words that stay zero.
pub const ZERO: Slot = SCC + 1;
/// A mask of all lanes.
pub const ALL_LANES: Slot = ZERO + 4;
/// Where results that nobody wants are written.
pub const SINK: Slot = ALL_LANES + 2;
/// The lanes that the current DPP instruction writes.
pub const DPP_LANES: Slot = SINK + 2;
/// The MODE register.
pub const MODE: Slot = DPP_LANES + 2;
/// MODE's four denormal bits, each as a mask of all lanes or none: f32 inputs, f32 results, then f16 and f64 alike.
pub const KEEP_DENORMALS: Slot = MODE + 1;
/// The first constant.
pub const CONSTANTS: Slot = KEEP_DENORMALS + 8;

/// What one instruction, or one stage of it, does to a wave.
pub type Step = Box<dyn Fn(&mut State)>;

pub struct State {
    /// Vector registers, each as `halves` rows in lane order. A register is named by the index of its first row.
    pub rows: Vec<Row>,
    pub scalars: Vec<u32>,
    pub halves: usize,
}

impl State {
    #[inline(always)]
    pub fn pair(&self, slot: Slot) -> u64 {
        u64::from(self.scalars[slot]) | u64::from(self.scalars[slot + 1]) << 32
    }

    #[inline(always)]
    pub fn set_pair(&mut self, slot: Slot, value: u64) {
        self.scalars[slot] = value as u32;
        self.scalars[slot + 1] = (value >> 32) as u32;
    }

    /// A lane mask, which is as wide as the wave.
    #[inline(always)]
    pub fn mask(&self, slot: Slot) -> u64 {
        if self.halves == 1 { self.scalars[slot].into() } else { self.pair(slot) }
    }

    #[inline(always)]
    pub fn set_mask(&mut self, slot: Slot, lanes: u64) {
        if self.halves == 1 { self.scalars[slot] = lanes as u32 } else { self.set_pair(slot, lanes) }
    }

    pub fn set_mode(&mut self, mode: u32) {
        self.scalars[MODE] = mode;
        for bit in 0..4 {
            self.set_pair(KEEP_DENORMALS + 2 * bit, 0_u64.wrapping_sub((mode >> (4 + bit) & 1).into()));
        }
    }

    /// Every lane of a vector register.
    #[inline(always)]
    pub fn lanes(&self, row: usize) -> &[u32] {
        bytemuck::cast_slice(&self.rows[row..row + self.halves])
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self, row: usize) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.rows[row..row + self.halves])
    }
}

/// Each lane's bit of a mask. The compiler must not see the values: it would treat the first and the last lane
/// specially, and then fail to put the loop in SIMD.
#[inline(always)]
pub fn lane_bits() -> &'static [u32; LANES] {
    static BITS: Row = {
        let (mut bits, mut lane) = ([0; LANES], 0);
        while lane < LANES {
            bits[lane] = 1 << lane;
            lane += 1;
        }
        Row(bits)
    };
    &black_box(&BITS).0
}

impl Row {
    /// Takes the lanes of `new` that are in `mask`.
    #[inline(always)]
    pub fn blend(&mut self, new: &[u32; LANES], mask: u32) {
        if mask == u32::MAX {
            self.0 = *new;
            return;
        }
        let bits = lane_bits();
        self.0 = each_lane(|lane| {
            self.0[lane] ^ (self.0[lane] ^ new[lane]) & u32::from(mask & bits[lane] != 0).wrapping_neg()
        });
    }
}

/// The lanes in a mask, lowest first.
#[inline(always)]
pub fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// One value for each lane. Unlike `array::from_fn`, this is sure to be compiled with its caller's SIMD features.
#[inline(always)]
pub fn each_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut values = [T::default(); LANES];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

/// The lanes for which `test` holds.
#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for (lane, bit) in lane_bits().iter().enumerate() {
        mask |= bit & u32::from(test(lane)).wrapping_neg();
    }
    mask
}
