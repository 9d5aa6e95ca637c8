//! Small kernels in assembly, run through the simulator.

use wavegauge::data::{Element, Tolerance};
use wavegauge::metric::Metric;
use wavegauge::sim::{self, Argument, Buffer, Launch, Simulation};

use crate::llvm;
use crate::support::tool;

pub fn can_probe() -> bool {
    tool("llvm-mc-22").is_some()
}

pub fn buffer(words: &[u32]) -> Buffer {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Buffer { element: Element::U32, bytes: bytes.into(), expected: None, tolerance: Tolerance::default() }
}

/// A kernel with one buffer. Its body starts with the buffer's address in `s[4:5]`, the work-item's id in `v0` and
/// four times that in `v1`. `WAIT` waits for everything and `WAIT_LOADS n` for all but `n` vector loads.
#[derive(Clone)]
pub struct Probe {
    pub target: &'static str,
    pub body: String,
    pub vgprs: u32,
    pub lds: u32,
    pub scratch: u32,
    pub grid: u32,
    pub block: u32,
    pub buffer: Buffer,
    pub budget: Option<u64>,
}

impl Probe {
    /// One wave, on 64 KiB of zeros.
    pub fn new(target: &'static str, body: impl Into<String>) -> Probe {
        let wave = if target.starts_with("gfx9") { 64 } else { 32 };
        let buffer = buffer(&[0; 1 << 14]);
        Probe {
            target,
            body: body.into(),
            vgprs: 24,
            lds: 0,
            scratch: 0,
            grid: wave,
            block: wave,
            buffer,
            budget: None,
        }
    }

    pub fn source(&self) -> String {
        let Probe { target, body, vgprs, lds, scratch, .. } = self;
        let (wait, wait_loads, barrier) = match *target {
            "gfx1201" => (
                "s_wait_loadcnt_dscnt 0\ns_wait_kmcnt 0",
                "s_wait_loadcnt \\n",
                "s_barrier_signal -1\ns_barrier_wait -1",
            ),
            _ => ("s_waitcnt vmcnt(0) lgkmcnt(0)", "s_waitcnt vmcnt(\\n)", "s_barrier"),
        };
        let special = match *target {
            "gfx900" => "",
            "gfx90a" | "gfx942" | "gfx950" => ".amdhsa_accum_offset 24",
            _ => ".amdhsa_wavefront_size32 1",
        };
        format!(
            ".macro WAIT\n{wait}\n.endm\n.macro WAIT_LOADS n\n{wait_loads}\n.endm\n.macro BARRIER\n{barrier}\n.endm
            .amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n.text\n.globl probe\n.p2align 8\n.type probe,@function\nprobe:
            s_load_dwordx2 s[4:5], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\nWAIT
            {body}
            s_endpgm\n.Lend:\n.size probe, .Lend-probe
            .rodata\n.p2align 6\n.amdhsa_kernel probe\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 8
            .amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 24\n.amdhsa_float_denorm_mode_32 3\n{special}
            .amdhsa_group_segment_fixed_size {lds}\n.amdhsa_private_segment_fixed_size {scratch}\n.end_amdhsa_kernel\n"
        )
    }

    #[track_caller]
    pub fn run(&self) -> Simulation {
        let program = llvm::decode(&llvm::assemble(self.target, &[], &self.source()));
        let (grid, block, args) = ([self.grid, 1, 1], [self.block, 1, 1], vec![Argument::Buffer(self.buffer.clone())]);
        let launch = Launch { grid, block, dimensions: 1, dynamic_lds: 0, args, budget: self.budget };
        sim::simulate(&program, &program.entry("probe").unwrap(), &launch)
    }

    #[track_caller]
    pub fn metric(&self, metric: Metric) -> u64 {
        let simulation = self.run();
        assert_eq!(simulation.message, None, "on {}", self.target);
        simulation.metrics.get(metric).unwrap()
    }

    #[track_caller]
    pub fn cycles(&self) -> u64 {
        self.metric(Metric::Cycles)
    }

    /// The status and the message, as one line.
    #[track_caller]
    pub fn verdict(&self) -> String {
        let simulation = self.run();
        simulation.message.map_or(simulation.status.to_string(), |message| format!("{}: {message}", simulation.status))
    }
}

/// `body`, `count` times over in a loop on `s10`.
pub fn repeat(count: u32, body: &str) -> String {
    format!("s_mov_b32 s10, {count}\n1:\n{body}\ns_sub_u32 s10, s10, 1\ns_cmp_lg_u32 s10, 0\ns_cbranch_scc1 1b\n")
}

#[track_caller]
pub fn assert_has(text: &str, pieces: &[&str]) {
    pieces.iter().for_each(|piece| assert!(text.contains(piece), "`{piece}` is not in: {text}"));
}
