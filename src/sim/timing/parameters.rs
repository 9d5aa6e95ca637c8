//! Each family's timing figures, in shader cycles.
//!
//! Every figure names its source. `docs/timing.md` lists the sources in full.
//! - trace: read from instruction traces of gfx950, gfx1100 or gfx1201
//! - fitted: chosen so that the traced GEMM loop takes its measured time
//! - measured: published microbenchmarks
//! - vendor: AMD's manuals and matrix instruction calculator
//! - estimate: Mesa's cost model, or a guess from the nearest family

use crate::isa::Family;

/// How long an operation holds its unit, and when its result can be used.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub interval: u16,
    pub latency: u16,
}

const fn pace(interval: u16, latency: u16) -> Pace {
    Pace { interval, latency }
}

/// One level of cache. A level of no bytes is absent.
#[derive(Debug, Clone, Copy)]
pub struct Level {
    pub bytes: u32,
    pub latency: u32,
}

const fn level(kibibytes: u32, latency: u32) -> Level {
    Level { bytes: kibibytes << 10, latency }
}

/// The least time from one kind of instruction to a later one of another kind in the same wave, whether or not the
/// second uses the first's result.
#[derive(Debug, Clone, Copy)]
pub struct Crossings {
    pub valu_to_memory: u16,
    pub valu_to_next_control: u16,
    /// From vector arithmetic that writes a numbered scalar register.
    pub valu_sgpr_to_salu: u16,
    /// From vector arithmetic that writes VCC.
    pub valu_vcc_to_salu: u16,
    /// To a branch on the mask that it writes, or a wait for that.
    pub valu_mask_to_branch: u16,
    pub salu_to_branch: u16,
    /// To a vector or memory instruction that writes scalar registers, or a wait for scalar results.
    pub salu_to_sgpr_write: u16,
}

#[derive(Debug, Clone, Copy)]
pub struct Parameters {
    pub family: Family,
    /// A wave issues at most one instruction in this many cycles.
    pub beat: u16,
    pub salu_latency: u16,
    pub valu: Pace,
    pub wide: Pace,
    pub multiply: Pace,
    pub transcendental: Pace,
    pub double: Pace,
    pub double_transcendental: Pace,
    /// Whether transcendentals run beside other vector arithmetic.
    pub transcendental_pipe: bool,
    /// Dependent instructions that can queue inside the vector unit, where `s_delay_alu` has not held them back.
    pub vector_queue: u16,
    pub crossings: Crossings,
    pub branch_taken: u16,
    pub branch_not_taken: u16,
    /// From the last wave's arrival to the next instruction.
    pub barrier: u32,
    pub lds_latency: u32,
    pub lds_store_latency: u32,
    /// Banks of four bytes that one access can use at once.
    pub lds_banks: u32,
    pub scalar_cache: Level,
    pub instruction_cache_bytes: u32,
    /// The compute unit's own vector cache, the one that a shader array shares, and the L2.
    pub vector_caches: [Level; 3],
    /// The latency of a line that no cache holds.
    pub memory_latency: u32,
    pub line_bytes: u32,
    /// Runs of neighbouring lanes on one line that the first cache looks up in a cycle.
    pub lookups_per_cycle: u32,
    pub first_cache_bytes_per_cycle: u32,
    pub l2_bytes_per_cycle: u32,
    pub memory_bytes_per_cycle: u32,
}

const CDNA4: Parameters = Parameters {
    family: Family::Cdna4,
    beat: 4,                             // trace
    salu_latency: 4,                     // trace
    valu: pace(4, 4),                    // trace
    wide: pace(4, 4),                    // trace
    multiply: pace(4, 4),                // estimate
    transcendental: pace(16, 16),        // estimate
    double: pace(4, 4),                  // estimate
    double_transcendental: pace(16, 16), // estimate
    transcendental_pipe: false,          // estimate
    vector_queue: 0,                     // vendor
    crossings: Crossings {
        valu_to_memory: 12,      // trace
        valu_to_next_control: 4, // trace
        valu_sgpr_to_salu: 20,   // trace
        valu_vcc_to_salu: 20,    // trace
        valu_mask_to_branch: 20, // estimate
        salu_to_branch: 8,       // trace
        salu_to_sgpr_write: 4,   // trace
    },
    branch_taken: 20,                                               // trace
    branch_not_taken: 4,                                            // trace
    barrier: 20,                                                    // estimate
    lds_latency: 52,                                                // measured, on gfx942
    lds_store_latency: 52,                                          // trace
    lds_banks: 64,                                                  // vendor
    scalar_cache: level(16, 48),                                    // measured, on gfx942
    instruction_cache_bytes: 64 << 10,                              // vendor
    vector_caches: [level(32, 118), level(0, 0), level(4096, 214)], // measured, on gfx942
    memory_latency: 1080,                                           // fitted
    line_bytes: 128,                                                // measured, on gfx942
    lookups_per_cycle: 1,                                           // trace
    first_cache_bytes_per_cycle: 64,                                // estimate
    l2_bytes_per_cycle: 64,                                         // estimate
    memory_bytes_per_cycle: 32,                                     // estimate
};

const CDNA3: Parameters = Parameters {
    family: Family::Cdna3,
    lds_banks: 32,       // vendor
    memory_latency: 880, // measured
    ..CDNA4
};

const CDNA2: Parameters = Parameters {
    family: Family::Cdna2,
    lds_latency: 48,                                                // measured
    lds_store_latency: 48,                                          // estimate
    instruction_cache_bytes: 32 << 10,                              // estimate
    vector_caches: [level(16, 128), level(0, 0), level(8192, 250)], // measured
    memory_latency: 684,                                            // measured
    line_bytes: 64,                                                 // measured
    ..CDNA3
};

const CDNA1: Parameters = Parameters {
    family: Family::Cdna1,
    wide: pace(8, 8),                                               // estimate
    multiply: pace(16, 16),                                         // estimate
    double: pace(8, 8),                                             // estimate
    double_transcendental: pace(32, 32),                            // estimate
    vector_caches: [level(16, 134), level(0, 0), level(8192, 265)], // measured
    memory_latency: 620,                                            // measured
    ..CDNA2
};

/// Its memory figures are gfx908's, the nearest that was measured.
const VEGA: Parameters = Parameters {
    family: Family::Vega,
    double: pace(64, 64),                // estimate
    double_transcendental: pace(64, 64), // estimate
    ..CDNA1
};

const RDNA3: Parameters = Parameters {
    family: Family::Rdna3,
    beat: 1,                             // trace
    salu_latency: 2,                     // trace
    valu: pace(1, 5),                    // trace
    wide: pace(2, 6),                    // trace
    multiply: pace(4, 8),                // estimate
    transcendental: pace(4, 10),         // estimate
    double: pace(16, 22),                // estimate
    double_transcendental: pace(16, 24), // estimate
    transcendental_pipe: true,           // trace, on gfx1201
    vector_queue: 8,                     // trace
    crossings: Crossings {
        valu_to_memory: 17,      // trace
        valu_to_next_control: 3, // trace
        valu_sgpr_to_salu: 16,   // trace
        valu_vcc_to_salu: 6,     // trace
        valu_mask_to_branch: 17, // trace
        salu_to_branch: 10,      // trace, on gfx1201
        salu_to_sgpr_write: 9,   // trace
    },
    branch_taken: 27,                                                  // trace
    branch_not_taken: 3,                                               // trace
    barrier: 18,                                                       // trace
    lds_latency: 32,                                                   // trace
    lds_store_latency: 33,                                             // trace
    lds_banks: 32,                                                     // vendor
    scalar_cache: level(16, 30),                                       // estimate
    instruction_cache_bytes: 32 << 10,                                 // estimate
    vector_caches: [level(32, 81), level(256, 136), level(6144, 227)], // measured
    memory_latency: 495,                                               // fitted
    line_bytes: 128,                                                   // vendor
    lookups_per_cycle: 2,                                              // trace
    first_cache_bytes_per_cycle: 128,                                  // estimate
    l2_bytes_per_cycle: 128,                                           // estimate
    memory_bytes_per_cycle: 64,                                        // estimate
};

const RDNA4: Parameters = Parameters {
    family: Family::Rdna4,
    branch_taken: 10,                                              // trace
    vector_caches: [level(32, 81), level(0, 0), level(8192, 227)], // estimate
    memory_latency: 960,                                           // fitted
    ..RDNA3
};

/// Its crossings and branch costs are estimates, taken from gfx1100.
const RDNA2: Parameters = Parameters {
    family: Family::Rdna2,
    vector_queue: 0,                                                   // vendor
    lds_latency: 20,                                                   // estimate
    lds_store_latency: 20,                                             // estimate
    vector_caches: [level(16, 73), level(128, 123), level(4096, 221)], // measured
    memory_latency: 423,                                               // measured
    ..RDNA3
};

impl Parameters {
    pub fn of(family: Family) -> &'static Parameters {
        match family {
            Family::Vega => &VEGA,
            Family::Cdna1 => &CDNA1,
            Family::Cdna2 => &CDNA2,
            Family::Cdna3 => &CDNA3,
            Family::Cdna4 => &CDNA4,
            Family::Rdna2 => &RDNA2,
            Family::Rdna3 => &RDNA3,
            Family::Rdna4 => &RDNA4,
        }
    }

    /// Whether a wave of 64 takes two passes through the vector unit, and matrix instructions share that unit.
    pub fn is_rdna(&self) -> bool {
        matches!(self.family, Family::Rdna2 | Family::Rdna3 | Family::Rdna4)
    }

    /// Cycles of a matrix instruction with results of `size` by `size` and inputs of `bits` bits (vendor).
    pub fn matrix_cycles(&self, size: u16, depth: u16, blocks: u16, bits: u16) -> u16 {
        match self.family {
            Family::Rdna3 => {
                if bits == 4 {
                    16
                } else {
                    32
                }
            }
            Family::Rdna4 => {
                if bits == 16 {
                    16
                } else {
                    8
                }
            }
            Family::Cdna3 | Family::Cdna4 if blocks == 1 && size * depth > 64 => size,
            _ if size == 4 && bits == 64 => 16,
            _ => 2 * size,
        }
    }
}
