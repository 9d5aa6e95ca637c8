//! The target table.

/// An instruction set generation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    /// GCN 3 and 4.
    Gfx8,
    /// Vega and CDNA 1 to 4.
    Gfx9,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4 and later.
    Gfx12,
}

/// Targets that execute and are timed alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// gfx900 and its siblings.
    Vega,
    /// gfx908.
    Cdna1,
    /// gfx90a.
    Cdna2,
    /// gfx942.
    Cdna3,
    /// gfx950.
    Cdna4,
    /// gfx1010 to gfx1036.
    Rdna2,
    /// gfx1100 to gfx1153.
    Rdna3,
    /// gfx1200 and gfx1201.
    Rdna4,
}

/// A GPU that LLVM can compile for.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    /// Its `-mcpu` name.
    pub name: &'static str,
    /// Its number in an ELF header's flags.
    pub elf_machine: u8,
    /// Its instruction set.
    pub generation: Generation,
    /// How it is simulated; `None` where only static metrics are available.
    pub family: Option<Family>,
    /// Wave slots on one SIMD.
    pub max_waves: u32,
    /// Vector registers in one SIMD's file, for each lane of its narrowest wave.
    vgpr_file: u32,
    /// How many of those are allocated at a time.
    vgpr_granule: u32,
    /// How many of those a kernel descriptor counts at a time.
    descriptor_granule: u32,
    /// LDS of one compute unit, in bytes.
    pub lds_bytes: u32,
    /// Whether two compute units pair into a work-group processor.
    pub has_wgp: bool,
    /// Whether AGPRs are allocated from the same file as VGPRs.
    pub unified_agprs: bool,
    /// Whether the three work-item ids arrive packed in `v0`.
    pub packed_ids: bool,
    /// Whether the hardware, rather than the kernel's prologue, sets up scratch.
    pub architected_scratch: bool,
}

const GFX8: Target = Target {
    name: "",
    elf_machine: 0,
    generation: Generation::Gfx8,
    family: None,
    max_waves: 10,
    vgpr_file: 256,
    vgpr_granule: 4,
    descriptor_granule: 4,
    lds_bytes: 64 << 10,
    has_wgp: false,
    unified_agprs: false,
    packed_ids: false,
    architected_scratch: false,
};
const VEGA: Target = Target { generation: Generation::Gfx9, family: Some(Family::Vega), ..GFX8 };
const CDNA1: Target = Target { family: Some(Family::Cdna1), ..VEGA };
const CDNA2: Target = Target {
    family: Some(Family::Cdna2),
    max_waves: 8,
    vgpr_file: 512,
    vgpr_granule: 8,
    descriptor_granule: 8,
    unified_agprs: true,
    packed_ids: true,
    ..VEGA
};
const CDNA3: Target = Target { family: Some(Family::Cdna3), architected_scratch: true, ..CDNA2 };
const CDNA4: Target = Target { family: Some(Family::Cdna4), lds_bytes: 160 << 10, ..CDNA3 };
const RDNA1: Target = Target {
    generation: Generation::Gfx10,
    family: Some(Family::Rdna2),
    max_waves: 20,
    vgpr_file: 1024,
    vgpr_granule: 8,
    descriptor_granule: 8,
    has_wgp: true,
    ..GFX8
};
const RDNA2: Target = Target { max_waves: 16, vgpr_granule: 16, ..RDNA1 };
const RDNA3_SMALL: Target = Target {
    generation: Generation::Gfx11,
    family: Some(Family::Rdna3),
    packed_ids: true,
    architected_scratch: true,
    ..RDNA2
};
const RDNA3: Target = Target { vgpr_file: 1536, vgpr_granule: 24, ..RDNA3_SMALL };
const RDNA4: Target = Target { generation: Generation::Gfx12, family: Some(Family::Rdna4), ..RDNA3 };
const GFX125: Target = Target {
    family: None,
    vgpr_file: 1024,
    vgpr_granule: 16,
    descriptor_granule: 16,
    lds_bytes: 320 << 10,
    has_wgp: false,
    ..RDNA4
};

const fn row(name: &'static str, elf_machine: u8, like: Target) -> Target {
    Target { name, elf_machine, ..like }
}

impl Target {
    /// Every known target.
    pub const ALL: &[Target] = &[
        row("gfx801", 0x28, GFX8),
        row("gfx802", 0x29, GFX8),
        row("gfx803", 0x2a, GFX8),
        row("gfx805", 0x3c, GFX8),
        row("gfx810", 0x2b, GFX8),
        row("gfx900", 0x2c, VEGA),
        row("gfx902", 0x2d, VEGA),
        row("gfx904", 0x2e, VEGA),
        row("gfx906", 0x2f, VEGA),
        row("gfx908", 0x30, CDNA1),
        row("gfx909", 0x31, VEGA),
        row("gfx90a", 0x3f, CDNA2),
        row("gfx90c", 0x32, VEGA),
        row("gfx940", 0x40, CDNA3),
        row("gfx941", 0x4b, CDNA3),
        row("gfx942", 0x4c, CDNA3),
        row("gfx950", 0x4f, CDNA4),
        row("gfx1010", 0x33, RDNA1),
        row("gfx1011", 0x34, RDNA1),
        row("gfx1012", 0x35, RDNA1),
        row("gfx1013", 0x42, RDNA1),
        row("gfx1030", 0x36, RDNA2),
        row("gfx1031", 0x37, RDNA2),
        row("gfx1032", 0x38, RDNA2),
        row("gfx1033", 0x39, RDNA2),
        row("gfx1034", 0x3e, RDNA2),
        row("gfx1035", 0x3d, RDNA2),
        row("gfx1036", 0x45, RDNA2),
        row("gfx1100", 0x41, RDNA3),
        row("gfx1101", 0x46, RDNA3),
        row("gfx1102", 0x47, RDNA3_SMALL),
        row("gfx1103", 0x44, RDNA3_SMALL),
        row("gfx1150", 0x43, RDNA3_SMALL),
        row("gfx1151", 0x4a, RDNA3),
        row("gfx1152", 0x55, RDNA3_SMALL),
        row("gfx1153", 0x58, RDNA3_SMALL),
        row("gfx1200", 0x48, RDNA4),
        row("gfx1201", 0x4e, RDNA4),
        row("gfx1250", 0x49, GFX125),
        row("gfx1251", 0x5a, GFX125),
        row("gfx9-generic", 0x51, VEGA),
        row("gfx9-4-generic", 0x5f, CDNA3),
        row("gfx10-1-generic", 0x52, RDNA1),
        row("gfx10-3-generic", 0x53, RDNA2),
        row("gfx11-generic", 0x54, RDNA3_SMALL),
        row("gfx12-generic", 0x59, RDNA4),
    ];

    /// The target with this `-mcpu` name.
    pub fn named(name: &str) -> Option<&'static Target> {
        Target::ALL.iter().find(|target| target.name == name)
    }

    /// Whether the simulator can run this target's code.
    pub fn simulated(&self) -> bool {
        self.family.is_some()
    }

    /// Lanes in a wave, unless the code asks for another size.
    pub fn default_wave_size(&self) -> u32 {
        if self.generation >= Generation::Gfx10 { 32 } else { 64 }
    }

    /// Waves with this many vector registers that fit on one SIMD.
    pub fn waves_by_vgprs(&self, vgprs: u32, wave_size: u32) -> u32 {
        let width = self.width(wave_size);
        (self.vgpr_file / vgprs.max(1).saturating_mul(width).div_ceil(self.vgpr_granule) / self.vgpr_granule)
            .clamp(1, self.max_waves)
    }

    /// Waves with this many scalar registers that fit on one SIMD.
    pub fn waves_by_sgprs(&self, sgprs: u32) -> u32 {
        const FILE: u32 = 800;
        // From gfx10 on, every wave slot has its own full set.
        if self.generation >= Generation::Gfx10 {
            self.max_waves
        } else {
            (FILE / sgprs.max(1)).clamp(1, self.max_waves)
        }
    }

    /// The vector registers that a kernel descriptor's count field stands for.
    pub fn vgprs_from_descriptor(&self, field: u32, wave_size: u32) -> u32 {
        (field + 1) * self.descriptor_granule / self.width(wave_size)
    }

    /// How many of the file's registers one register of such a wave takes.
    fn width(&self, wave_size: u32) -> u32 {
        (wave_size / self.default_wave_size()).max(1)
    }
}
