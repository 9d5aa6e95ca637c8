//! The MessagePack note in which a compiler describes HSA kernels and PAL shaders.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
pub(super) struct Metadata {
    #[serde(rename = "amdhsa.kernels", default)]
    pub kernels: Vec<Kernel>,
    #[serde(rename = "amdpal.pipelines", default)]
    pub pipelines: Vec<Pipeline>,
}

/// The figures that HSA and PAL both give, under one name or another.
#[derive(Debug, Default, Clone, Deserialize)]
pub(super) struct Resources {
    #[serde(rename = ".vgpr_count")]
    pub vgprs: Option<u32>,
    #[serde(rename = ".agpr_count")]
    pub agprs: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spills: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spills: Option<u32>,
    #[serde(rename = ".scratch_memory_size", alias = ".stack_frame_size_in_bytes")]
    pub scratch_bytes: Option<u32>,
    #[serde(rename = ".lds_size")]
    pub lds_bytes: Option<u32>,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: Option<u32>,
    #[serde(rename = ".wgp_mode")]
    pub wgp_mode: Option<bool>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Kernel {
    #[serde(rename = ".symbol")]
    pub descriptor_symbol: String,
    #[serde(rename = ".args", default)]
    pub parameters: Vec<Parameter>,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_block: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_block: Option<[u32; 3]>,
    #[serde(flatten)]
    pub resources: Resources,
}

/// One slot of a kernel's argument block.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Parameter {
    /// Its name in the source, where the compiler kept that.
    #[serde(rename = ".name")]
    pub name: Option<String>,
    /// Where it starts.
    #[serde(rename = ".offset")]
    pub offset: u32,
    /// Its size in bytes.
    #[serde(rename = ".size")]
    pub size: u32,
    /// What it holds, such as `global_buffer`, `by_value` or `hidden_block_count_x`.
    #[serde(rename = ".value_kind")]
    pub kind: String,
    /// Its type in the source, where the compiler kept that.
    #[serde(rename = ".type_name")]
    pub type_name: Option<String>,
    /// The alignment of the LDS that it points to.
    #[serde(rename = ".pointee_align")]
    pub pointee_align: Option<u32>,
}

impl Parameter {
    /// Whether the runtime fills it, rather than the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Pipeline {
    #[serde(rename = ".hardware_stages", default)]
    pub stages: BTreeMap<String, Stage>,
    #[serde(rename = ".shader_functions", default)]
    pub functions: BTreeMap<String, Resources>,
    #[serde(rename = ".registers", default)]
    registers: BTreeMap<u32, u64>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Stage {
    #[serde(rename = ".entry_point")]
    entry_point: Option<String>,
    #[serde(rename = ".entry_point_symbol")]
    entry_point_symbol: Option<String>,
    #[serde(rename = ".threadgroup_dimensions")]
    pub block: Option<[u32; 3]>,
    #[serde(flatten)]
    pub resources: Resources,
}

impl Stage {
    pub fn symbol(&self) -> Option<&str> {
        self.entry_point_symbol.as_deref().or(self.entry_point.as_deref())
    }
}

const COMPUTE_DISPATCH_INITIATOR: u32 = 0x2e00;
const COMPUTE_PGM_RSRC1: u32 = 0x2e12;
const COMPUTE_PGM_RSRC2: u32 = 0x2e13;
const SPI_PS_IN_CONTROL: u32 = 0xa1b6;
const VGT_SHADER_STAGES_EN: u32 = 0xa2d5;

impl Pipeline {
    /// A stage's figures. Before version 3, PAL metadata has some of them only as register bits.
    pub fn resources(&self, name: &str, stage: &Stage) -> Resources {
        let register = |number| self.registers.get(&number).copied().unwrap_or(0) as u32;
        let (number, bit) = match name {
            ".cs" => (COMPUTE_DISPATCH_INITIATOR, 15),
            ".ps" => (SPI_PS_IN_CONTROL, 15),
            ".hs" | ".ls" => (VGT_SHADER_STAGES_EN, 21),
            ".gs" | ".es" => (VGT_SHADER_STAGES_EN, 22),
            _ => (VGT_SHADER_STAGES_EN, 23),
        };
        let compute_lds = if name == ".cs" { (register(COMPUTE_PGM_RSRC2) >> 15 & 0x1ff) * 512 } else { 0 };
        let compute_mode =
            self.registers.get(&COMPUTE_PGM_RSRC1).filter(|_| name == ".cs").map(|bits| bits >> 29 & 1 == 1);
        let has_registers = !self.registers.is_empty();
        Resources {
            wave_size: stage.resources.wave_size.or(has_registers.then(|| 64 >> (register(number) >> bit & 1))),
            wgp_mode: stage.resources.wgp_mode.or(compute_mode),
            lds_bytes: stage.resources.lds_bytes.or(Some(compute_lds)),
            ..stage.resources.clone()
        }
    }
}
