//! How many waves fit on a SIMD, and how many work-groups on a compute unit.

use std::ops::RangeInclusive;

use crate::isa::Target;

/// What a kernel takes of the hardware.
#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    /// The GPU.
    pub target: &'static Target,
    /// Lanes in a wave.
    pub wave_size: u32,
    /// Vector registers allocated to each wave.
    pub vgprs: u32,
    /// Scalar registers allocated to each wave.
    pub sgprs: u32,
    /// LDS of each work-group.
    pub lds_bytes: u32,
    /// Whether work-groups share a whole work-group processor rather than one compute unit.
    pub wgp_mode: bool,
}

impl Footprint {
    /// The SIMDs over which a work-group may spread.
    pub fn simds(&self) -> u32 {
        if self.target.has_wgp && !self.wgp_mode { 2 } else { 4 }
    }

    /// Waves on one SIMD, as far as registers decide.
    pub fn waves_by_registers(&self) -> u32 {
        self.target.waves_by_vgprs(self.vgprs, self.wave_size).min(self.target.waves_by_sgprs(self.sgprs))
    }

    /// Work-groups of `waves` waves that fit at once, when each SIMD holds `slots` waves.
    pub fn groups(&self, waves: u32, slots: u32) -> u32 {
        const BARRIERS_PER_UNIT: u32 = 16;
        let units = if self.wgp_mode { 2 } else { 1 };
        // A lone wave needs no barrier.
        let by_barriers = if waves > 1 { BARRIERS_PER_UNIT * units } else { u32::MAX };
        let by_lds = self.target.lds_bytes * units / self.lds_bytes.max(1);
        (slots * self.simds() / waves).min(by_barriers).min(by_lds)
    }

    /// Waves on the fullest SIMD, with the best of the work-group sizes that the kernel allows.
    pub fn occupancy(&self, block_items: RangeInclusive<u32>) -> u32 {
        let [least, most] =
            [block_items.start(), block_items.end()].map(|items| items.div_ceil(self.wave_size).clamp(1, 32));
        let resident = (least..=most).map(|waves| waves * self.groups(waves, self.target.max_waves)).max();
        resident.unwrap_or(0).div_ceil(self.simds()).clamp(1, self.waves_by_registers())
    }
}
