//! The opcode table: one name for each operation, whatever a generation calls it, and the facts that follow from it.
//!
//! Facts come from an opcode's family, so that an instruction newer than this table is still counted.

use super::{Generation, Target};

/// The unit that an instruction goes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Vector arithmetic, matrix instructions included.
    Valu,
    /// Scalar arithmetic.
    Salu,
    /// Global, flat, scratch, buffer and image memory.
    Vmem,
    /// Scalar memory.
    Smem,
    /// The local data share.
    Lds,
    /// A wait on a memory counter.
    Wait,
    /// A no-op.
    Nop,
    /// Branches, barriers, messages, exports and scheduling hints.
    Control,
    /// Bytes that the disassembler could not read.
    Unknown,
}

/// Where execution goes after an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To its target.
    Jump,
    /// To its target or the next instruction.
    Branch,
    /// To a function, and then the next instruction.
    Call,
    /// To an address in registers: a return, a tail call or a long jump.
    Indirect,
    /// Nowhere: the wave ends.
    End,
}

/// An operation.
#[derive(Debug, PartialEq, Eq)]
pub struct Opcode {
    /// The disassembler's spelling, such as `v_add_u32_e32`.
    pub mnemonic: Box<str>,
    /// The one name that all generations and encodings share, such as `v_add_nc_u32`.
    pub name: Box<str>,
    /// Its unit.
    pub class: Class,
    /// Its effect on control flow.
    pub flow: Flow,
    /// How many of its first operands it writes. An atomic that returns nothing has one fewer.
    pub results: usize,
    /// Whether its first operand is also an input, as in `v_fmac_f32`.
    pub accumulates: bool,
    /// Whether it only moves a register or a constant.
    pub is_copy: bool,
    /// Whether it changes the execution mask without naming it.
    pub writes_exec: bool,
    /// Whether its vector inputs are 16 bits wide.
    pub reads_halves: bool,
}

/// Older or newer spellings, and the one that we use: gfx11's where there is one.
const RENAMED: &[(&str, &str)] = &[
    ("s_add_co_u32", "s_add_u32"),
    ("s_add_co_i32", "s_add_i32"),
    ("s_add_co_ci_u32", "s_addc_u32"),
    ("s_sub_co_u32", "s_sub_u32"),
    ("s_sub_co_i32", "s_sub_i32"),
    ("s_sub_co_ci_u32", "s_subb_u32"),
    ("s_addk_co_i32", "s_addk_i32"),
    ("s_ff1_i32_b32", "s_ctz_i32_b32"),
    ("s_ff1_i32_b64", "s_ctz_i32_b64"),
    ("s_flbit_i32_b32", "s_clz_i32_u32"),
    ("s_flbit_i32_b64", "s_clz_i32_u64"),
    ("s_flbit_i32", "s_cls_i32"),
    ("s_flbit_i32_i64", "s_cls_i32_i64"),
    ("s_get_pc_i64", "s_getpc_b64"),
    ("s_set_pc_i64", "s_setpc_b64"),
    ("s_swap_pc_i64", "s_swappc_b64"),
    ("s_call_i64", "s_call_b64"),
    ("s_wait_alu", "s_waitcnt_depctr"),
    ("v_add_u32", "v_add_nc_u32"),
    ("v_sub_u32", "v_sub_nc_u32"),
    ("v_subrev_u32", "v_subrev_nc_u32"),
    ("v_add_i32", "v_add_nc_i32"),
    ("v_sub_i32", "v_sub_nc_i32"),
    ("v_add_u16", "v_add_nc_u16"),
    ("v_sub_u16", "v_sub_nc_u16"),
    ("v_subrev_u16", "v_subrev_nc_u16"),
    ("v_add_i16", "v_add_nc_i16"),
    ("v_sub_i16", "v_sub_nc_i16"),
    ("v_addc_co_u32", "v_add_co_ci_u32"),
    ("v_subb_co_u32", "v_sub_co_ci_u32"),
    ("v_subbrev_co_u32", "v_subrev_co_ci_u32"),
    ("v_mad_co_u64_u32", "v_mad_u64_u32"),
    ("v_mad_co_i64_i32", "v_mad_i64_i32"),
    ("v_ffbh_u32", "v_clz_i32_u32"),
    ("v_ffbl_b32", "v_ctz_i32_b32"),
    ("v_ffbh_i32", "v_cls_i32"),
    ("v_cvt_flr_i32_f32", "v_cvt_floor_i32_f32"),
    ("v_cvt_rpi_i32_f32", "v_cvt_nearest_i32_f32"),
    ("v_cvt_pkrtz_f16_f32", "v_cvt_pk_rtz_f16_f32"),
    ("v_mul_legacy_f32", "v_mul_dx9_zero_f32"),
    ("v_fma_legacy_f32", "v_fma_dx9_zero_f32"),
    ("v_fmac_legacy_f32", "v_fmac_dx9_zero_f32"),
    ("v_dot2c_f32_f16", "v_dot2acc_f32_f16"),
    ("v_dot2c_f32_bf16", "v_dot2acc_f32_bf16"),
    ("v_dot2c_i32_i16", "v_dot2acc_i32_i16"),
    ("v_dot4c_i32_i8", "v_dot4acc_i32_i8"),
    ("v_dot8c_i32_i4", "v_dot8acc_i32_i4"),
];

/// gfx8 gives these names to the forms that write a carry.
const RENAMED_ON_GFX8: &[(&str, &str)] = &[
    ("v_add_u32", "v_add_co_u32"),
    ("v_sub_u32", "v_sub_co_u32"),
    ("v_subrev_u32", "v_subrev_co_u32"),
    ("v_addc_u32", "v_add_co_ci_u32"),
    ("v_subb_u32", "v_sub_co_ci_u32"),
    ("v_subbrev_u32", "v_subrev_co_ci_u32"),
];

/// Pieces of names that changed across a whole family, applied in order.
const RENAMED_PIECES: &[(&str, &str)] = &[
    ("v_dual_", "v_"),
    ("_andn2_", "_and_not1_"),
    ("_andn1_", "_and_not0_"),
    ("_orn2_", "_or_not1_"),
    ("_orn1_", "_or_not0_"),
    ("_pknorm_", "_pk_norm_"),
    ("ds_read2st64", "ds_load_2addr_stride64"),
    ("ds_write2st64", "ds_store_2addr_stride64"),
    ("ds_read2", "ds_load_2addr"),
    ("ds_write2", "ds_store_2addr"),
    ("ds_read", "ds_load"),
    ("ds_write", "ds_store"),
    ("ds_wrxchg", "ds_storexchg"),
    ("_dwordx16", "_b512"),
    ("_dwordx8", "_b256"),
    ("_dwordx4", "_b128"),
    ("_dwordx3", "_b96"),
    ("_dwordx2", "_b64"),
    ("_dword", "_b32"),
    ("_lds_ubyte", "_lds_u8"),
    ("_lds_ushort", "_lds_u16"),
    ("load_ubyte", "load_u8"),
    ("load_sbyte", "load_i8"),
    ("load_ushort", "load_u16"),
    ("load_sshort", "load_i16"),
    ("load_short", "load_b16"),
    ("store_byte", "store_b8"),
    ("store_short", "store_b16"),
];

const SCALAR_MEMORY: &[&str] = &[
    "s_load_",
    "s_store_",
    "s_buffer_",
    "s_scratch_",
    "s_atomic_",
    "s_dcache_",
    "s_prefetch_",
    "s_atc_",
    "s_gl1_inv",
    "s_memtime",
    "s_memrealtime",
];
const VECTOR_MEMORY: &[&str] =
    &["global_", "flat_", "scratch_", "buffer_", "tbuffer_", "image_", "tensor_", "cluster_"];
const CONTROL: &[&str] = &[
    "s_barrier",
    "s_sendmsg",
    "s_delay_alu",
    "s_waitcnt_depctr",
    "s_wait_event",
    "s_clause",
    "s_sleep",
    "s_setprio",
    "s_trap",
    "s_sethalt",
    "s_setkill",
    "s_icache_inv",
    "s_inst_prefetch",
    "s_set_inst_prefetch",
    "s_code_end",
    "s_denorm_mode",
    "s_round_mode",
    "s_ttracedata",
    "s_incperflevel",
    "s_decperflevel",
    "s_wakeup",
    "s_version",
    "s_set_vgpr_msb",
    "s_set_gpr_idx_off",
    "s_set_gpr_idx_mode",
    "exp",
];
const NO_RESULT: &[&str] = &[
    "s_cmp",
    "s_bitcmp",
    "s_setreg",
    "s_set_gpr_idx",
    "s_setvskip",
    "s_prefetch",
    "s_buffer_prefetch",
    "s_dcache",
    "s_atc_",
    "s_alloc_vgpr",
    "global_prefetch",
    "flat_prefetch",
    "tensor_",
];
const TWO_RESULTS: &[&str] =
    &["v_add_co_", "v_sub_co_", "v_subrev_co_", "v_div_scale_", "v_mad_u64_u32", "v_mad_i64_i32", "v_swap"];
const ACCUMULATING: &[&str] = &[
    "v_fmac_",
    "v_mac_",
    "v_pk_fmac_",
    "v_dot2acc_",
    "v_dot4acc_",
    "v_dot8acc_",
    "v_smfmac_",
    "v_swmmac_",
    "v_cvt_pkaccum_",
    "v_interp_p2_f32",
    "s_fmac_",
    "s_addk_",
    "s_mulk_",
    "s_cmov",
    "s_bitset",
];
const COPIES: &[&str] = &["v_mov_b", "s_mov_b", "s_movk_", "v_pk_mov_", "v_accvgpr_", "v_swap_"];
/// Names that end in a 16-bit type although some input is wider.
const WIDE_INPUTS: &[&str] =
    &["v_pk_", "v_dot", "v_sad_", "v_sat_pk_", "v_mad_u32_", "v_mad_i32_", "v_fma_mix", "v_mad_mix", "v_interp_"];
const MATRIX: &[&str] = &["v_mfma_", "v_smfmac_", "v_wmma_", "v_swmmac_"];

impl Opcode {
    pub(super) fn new(mnemonic: &str, target: &Target) -> Opcode {
        let name = shared_name(mnemonic, target.generation);
        let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let flow = match &*name {
            "s_branch" => Flow::Jump,
            "s_swappc_b64" | "s_call_b64" => Flow::Call,
            "s_setpc_b64" | "s_add_pc_i64" | "s_rfe_b64" => Flow::Indirect,
            _ if is(&["s_cbranch_", "s_subvector_loop_"]) => Flow::Branch,
            _ if is(&["s_endpgm"]) => Flow::End,
            _ => Flow::Next,
        };
        let class = match &*name {
            "s_nop" | "v_nop" => Class::Nop,
            _ if flow != Flow::Next || is(CONTROL) => Class::Control,
            _ if is(&["s_wait"]) => Class::Wait,
            _ if is(SCALAR_MEMORY) => Class::Smem,
            _ if is(VECTOR_MEMORY) => Class::Vmem,
            _ if is(&["ds_", "lds_"]) => Class::Lds,
            _ if is(&["s_"]) => Class::Salu,
            _ if is(&["v_"]) => Class::Valu,
            _ => Class::Unknown,
        };
        let has = |pieces: &[&str]| pieces.iter().any(|piece| name.contains(piece));
        let compares_into_exec = is(&["v_cmpx_"]);
        let results = match class {
            _ if is(NO_RESULT) || (compares_into_exec && target.generation >= Generation::Gfx10) => 0,
            Class::Valu if is(TWO_RESULTS) || has(&["_swap_"]) => 2,
            Class::Valu | Class::Salu => 1,
            Class::Vmem | Class::Smem => usize::from(!has(&["_store", "_load_lds_", "_to_lds_"])),
            Class::Lds => usize::from(has(&["_load", "_rtn", "permute", "swizzle", "append", "consume", "_count"])),
            Class::Control => usize::from(flow == Flow::Call || has(&["_rtn_"])),
            Class::Wait | Class::Nop | Class::Unknown => 0,
        };
        Opcode {
            mnemonic: mnemonic.into(),
            class,
            flow,
            results,
            accumulates: is(ACCUMULATING),
            is_copy: is(COPIES) && !mnemonic.ends_with("_dpp") && !mnemonic.ends_with("_sdwa"),
            writes_exec: compares_into_exec || has(&["_saveexec_", "_wrexec_"]),
            reads_halves: class == Class::Valu && name.ends_with("16") && !is(WIDE_INPUTS) && !is(MATRIX),
            name: name.into(),
        }
    }

    /// Whether it accesses memory atomically.
    pub fn is_atomic(&self) -> bool {
        self.name.contains("_atomic_")
    }
}

fn shared_name(mnemonic: &str, generation: Generation) -> String {
    let encodings = ["_dpp", "_sdwa", "_e32", "_e64"];
    let bare = encodings.iter().fold(mnemonic, |name, suffix| name.strip_suffix(suffix).unwrap_or(name));
    let special = if generation == Generation::Gfx8 { RENAMED_ON_GFX8 } else { &[] };
    if let Some((_, name)) = special.iter().chain(RENAMED).find(|(spelling, _)| *spelling == bare) {
        return (*name).to_owned();
    }
    let mut name = bare.to_owned();
    for (spelling, shared) in RENAMED_PIECES {
        if let Some(at) = name.find(spelling) {
            name.replace_range(at..at + spelling.len(), shared);
        }
    }
    name
}
