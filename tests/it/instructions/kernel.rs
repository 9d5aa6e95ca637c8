//! Wraps a few instructions in a kernel that sets their inputs and stores their results.
//!
//! The instructions may use `v0` to `v99`, `a0` to `a63` and `s0` to `s39`. `s[44:47]` describes a buffer of 256
//! bytes, whose address is also in `v[102:103]`; `v101` and `s48` are zero. There are 1,024 bytes of LDS and 64 of
//! scratch. `VCC`, `EXEC` and `MASK` are lane masks of the wave's size, `RTN` makes an atomic return the old value,
//! and `WAIT` waits for all memory.

use std::fmt::Write;

use wavegauge::data::{Element, Tolerance};
use wavegauge::isa::{Generation, Target};
use wavegauge::program::Program;
use wavegauge::record::Status;
use wavegauge::sim::{self, Argument, Buffer, Launch};

use crate::llvm::{assemble, decode};

/// What a result's register holds beforehand, unless it is also an input.
pub const UNTOUCHED: u32 = 0xdead_beef;
const MEMORY_WORDS: usize = 64;

/// How a kernel is assembled and started.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    pub target: &'static str,
    pub wave64: bool,
    pub true16: bool,
    pub flush_denormals: bool,
    pub no_ieee: bool,
}

/// What 32 bits must be.
#[derive(Debug, Clone, Copy)]
pub enum Want {
    /// These bits, where the mask is set.
    Bits { bits: u32, mask: u32 },
    /// A quiet NaN, whose exponent and quiet bit are these.
    Nan(u32),
}

impl Want {
    pub fn exactly(bits: u32) -> Want {
        Want::Bits { bits, mask: u32::MAX }
    }

    fn accepts(self, found: u32) -> bool {
        match self {
            Want::Bits { bits, mask } => (found ^ bits) & mask == 0,
            Want::Nan(bits) => found & bits == bits,
        }
    }
}

/// Instructions with their inputs and results. A place is a register's name, or `@N` for byte N of the buffer.
/// Values are listed by lane, and the last stands for all further lanes.
#[derive(Debug, Clone, Default)]
pub struct Case {
    pub name: String,
    pub code: String,
    /// The lanes that run. Each of the others must keep its vector registers.
    pub exec: u64,
    pub inputs: Vec<(String, Vec<u32>)>,
    pub results: Vec<(String, Vec<Want>)>,
}

fn is_vector(place: &str) -> bool {
    place.strip_prefix(['v', 'a']).is_some_and(|number| number.parse::<u32>().is_ok())
}

fn in_lane<T: Copy>(values: &[T], lane: usize) -> T {
    values[lane.min(values.len() - 1)]
}

pub fn buffer(words: &[u32]) -> Argument {
    let (bytes, tolerance) = (bytemuck::cast_slice(words).into(), Tolerance { rtol: 0.0, atol: 0.0 });
    Argument::Buffer(Buffer { element: Element::U32, bytes, expected: None, tolerance })
}

/// Runs a kernel on buffers, and leaves their final contents in them.
pub fn launch(program: &Program, name: &str, items: [u32; 2], buffers: &mut [Vec<u32>]) -> Result<(), String> {
    let args = buffers.iter().map(|words| buffer(words)).collect();
    let [grid, block] = items.map(|count| [count, 1, 1]);
    let launch = Launch { grid, block, dimensions: 1, dynamic_lds: 0, args, budget: None };
    let simulation = sim::simulate(program, &program.entry(name).unwrap(), &launch);
    if simulation.status != Status::Ok {
        return Err(format!("{}: {}", simulation.status, simulation.message.unwrap_or_default()));
    }
    for (place, bytes) in simulation.outputs {
        buffers[place] = bytemuck::pod_collect_to_vec(&bytes);
    }
    Ok(())
}

impl Setting {
    pub fn of(target: &'static str) -> Setting {
        Setting { target, wave64: target.starts_with("gfx9"), ..Setting::default() }
    }

    pub fn lanes(self) -> usize {
        if self.wave64 { 64 } else { 32 }
    }

    pub fn generation(self) -> Generation {
        Target::named(self.target).unwrap().generation
    }

    /// A code object with a kernel for each case.
    pub fn object(self, cases: &[Case]) -> Vec<u8> {
        let source: String = cases.iter().enumerate().map(|(number, case)| self.kernel(number, case)).collect();
        let halves = if self.true16 { "-mattr=+real-true16" } else { "-mattr=-real-true16" };
        let wave = if self.wave64 { "-mattr=+wavefrontsize64" } else { "" };
        assemble(self.target, &[halves, wave], &source)
    }

    /// Runs the cases, and describes each that goes wrong.
    pub fn failures(self, cases: &[Case]) -> Vec<String> {
        let program = decode(&self.object(cases));
        let failed = cases.iter().enumerate().filter_map(|(number, case)| {
            let why = self.run(&program, number, case).err()?;
            Some(format!("{}, on {} with lanes {:#x}: {why}", case.name, self.target, case.exec))
        });
        failed.collect()
    }

    /// The vector registers to load, with their values.
    fn loads(case: &Case) -> Vec<(&str, &[u32])> {
        let given = case.inputs.iter().map(|(place, values)| (&**place, &values[..]));
        let is_new = |place: &&String| case.inputs.iter().all(|(input, _)| input != *place);
        let unset =
            case.results.iter().map(|(place, _)| place).filter(is_new).map(|place| (&**place, &[UNTOUCHED][..]));
        given.chain(unset).filter(|(place, _)| is_vector(place)).collect()
    }

    fn run(self, program: &Program, number: usize, case: &Case) -> Result<(), String> {
        let word = |place: &str| Some(place.strip_prefix('@')?.parse::<usize>().unwrap() / 4);
        let loads = Setting::loads(case);
        let inputs = loads.iter().flat_map(|(_, values)| (0..64).map(|lane| in_lane(values, lane))).chain([0]);
        let mut buffers = [inputs.collect(), vec![0; 64 * case.results.len()], vec![UNTOUCHED; MEMORY_WORDS]];
        for (at, values) in case.inputs.iter().filter_map(|(place, values)| Some((word(place)?, values))) {
            buffers[2][at] = values[0];
        }
        launch(program, &format!("case{number}"), [self.lanes() as u32; 2], &mut buffers)?;
        for ((place, wanted), stored) in case.results.iter().zip(buffers[1].chunks(64)) {
            let before = loads.iter().find(|(loaded, _)| loaded == place).map(|(_, values)| values);
            for (lane, &stored) in stored.iter().enumerate().take(self.lanes()) {
                let found = word(place).map_or(stored, |at| buffers[2][at]);
                let kept =
                    before.filter(|_| case.exec >> lane & 1 == 0).map(|values| Want::exactly(in_lane(values, lane)));
                let want = kept.unwrap_or(in_lane(wanted, lane));
                if !want.accepts(found) {
                    return Err(format!("{place} is {found:#x} in lane {lane}, not {want:x?}"));
                }
            }
        }
        Ok(())
    }

    fn kernel(self, number: usize, case: &Case) -> String {
        let (target, generation) = (Target::named(self.target).unwrap(), self.generation());
        let flags = match generation {
            Generation::Gfx8 | Generation::Gfx9 => 0x2_0000,
            Generation::Gfx10 => 0x3101_4000,
            Generation::Gfx11 | Generation::Gfx12 => 0x3100_4000,
        };
        let mut text = format!(
            ".text; .p2align 8; .type case{number},@function; case{number}:; s_load_dwordx4 s[40:43], s[0:1], 0; \
             s_load_dwordx2 s[44:45], s[0:1], 16; v_lshlrev_b32 v100, 2, v0; v_mov_b32 v101, 0; WAIT; \
             v_mov_b32 v102, s44; v_mov_b32 v103, s45; s_mov_b32 s46, 256; s_mov_b32 s47, {flags}; s_mov_b32 s48, 0;"
        );
        let mut add = |line: String| write!(text, "{line};").unwrap();
        for (place, _) in Setting::loads(case) {
            add(format!("global_load_dword {place}, v100, s[40:41]; s_add_u32 s40, s40, 256; s_addc_u32 s41, s41, 0"));
        }
        add(format!("WAIT; s_mov_b32 exec_lo, {}", case.exec as u32));
        if self.wave64 {
            add(format!("s_mov_b32 exec_hi, {}", case.exec >> 32));
        }
        for (place, values) in case.inputs.iter().filter(|(place, _)| !is_vector(place) && !place.starts_with('@')) {
            add(if place == "scc" {
                format!("s_cmp_eq_u32 1, {}", values[0])
            } else {
                format!("s_mov_b32 {place}, {}", values[0])
            });
        }
        add(format!("{}; WAIT; s_cselect_b32 s50, 1, 0; s_mov_b64 s[52:53], exec", case.code));
        add(format!("s_mov_b{} EXEC, -1", self.lanes()));
        for (place, _) in &case.results {
            let source = match &**place {
                "scc" => "s50",
                "exec_lo" => "s52",
                "exec_hi" => "s53",
                place if place.starts_with('@') => "0",
                place => place,
            };
            add(format!("{} v104, {source}", if source.starts_with('a') { "v_accvgpr_read_b32" } else { "v_mov_b32" }));
            add("global_store_dword v100, v104, s[42:43]; s_add_u32 s42, s42, 256; s_addc_u32 s43, s43, 0".into());
        }
        add(format!("s_endpgm; .size case{number},.-case{number}; .rodata; .p2align 6; .amdhsa_kernel case{number}"));
        let denormals = if self.flush_denormals { 0 } else { 3 };
        let directives = [
            ("user_sgpr_kernarg_segment_ptr", 1, true),
            ("kernarg_size", 24, true),
            ("next_free_vgpr", if target.unified_agprs { 176 } else { 112 }, true),
            ("next_free_sgpr", 56, true),
            ("accum_offset", 112, target.unified_agprs),
            ("group_segment_fixed_size", 1024, true),
            ("private_segment_fixed_size", 64, target.architected_scratch),
            ("enable_private_segment", 1, target.architected_scratch),
            ("float_denorm_mode_32", denormals, true),
            ("float_denorm_mode_16_64", denormals, true),
            ("ieee_mode", 0, self.no_ieee),
            ("wavefront_size32", (!self.wave64).into(), generation >= Generation::Gfx10),
        ];
        directives
            .iter()
            .filter(|(.., applies)| *applies)
            .for_each(|(name, value, _)| add(format!(".amdhsa_{name} {value}")));
        add(".end_amdhsa_kernel".into());
        let returns = match generation {
            Generation::Gfx12 => "th:TH_ATOMIC_RETURN",
            Generation::Gfx9 if target.architected_scratch => "sc0",
            _ => "glc",
        };
        let wait = match generation {
            Generation::Gfx8 | Generation::Gfx9 => "s_waitcnt 0",
            Generation::Gfx10 | Generation::Gfx11 => "s_waitcnt 0; s_waitcnt_vscnt null, 0",
            Generation::Gfx12 => "s_wait_loadcnt_dscnt 0; s_wait_storecnt 0; s_wait_kmcnt 0",
        };
        let [vcc, exec, mask] = if self.wave64 { ["vcc", "exec", "s[10:11]"] } else { ["vcc_lo", "exec_lo", "s10"] };
        let words = [("VCC", vcc), ("EXEC", exec), ("MASK", mask), ("RTN", returns), ("WAIT", wait), (";", "\n")];
        words.iter().fold(text, |text, (word, meaning)| text.replace(word, meaning))
    }
}

/// Fails if anything did.
#[track_caller]
pub fn report(failures: &[String]) {
    assert!(failures.is_empty(), "{} cases failed:\n{}", failures.len(), failures.join("\n"));
}
