//! Checks the timing model against instruction traces from real GPUs. `docs/timing.md` gives the format and method.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::execution::Subject;
use super::kernel::Kernel;
use super::replay::{self, Path, Span};
use super::{Argument, Buffer, Launch, Simd};
use crate::analysis::Footprint;
use crate::data::{Element, Tolerance};
use crate::isa::{Instruction, Parser, Target};
use crate::program::{Declared, Descriptor};

const BUFFER_BYTES: usize = 4 << 20;
const MOST_BUFFERS: u32 = 16;

/// One kernel, with what its waves did.
#[derive(Debug, Deserialize)]
pub struct Trace {
    /// The GPU.
    pub target: String,
    /// The kernel's name.
    pub kernel: String,
    kernel_descriptor_hex: String,
    listing: Vec<Listed>,
    traces: Vec<Capture>,
}

#[derive(Debug, Deserialize)]
struct Listed {
    pc: u32,
    words: Vec<String>,
    text: String,
}

#[derive(Debug, Deserialize)]
struct Capture {
    workgroup_size: Option<[u16; 3]>,
    waves: Vec<TracedWave>,
}

#[derive(Debug, Deserialize)]
struct TracedWave {
    cu: u32,
    simd: usize,
    /// Each instruction's address, and the cycle of its issue where it has one.
    insts: Vec<(u32, Option<u32>, serde::de::IgnoredAny)>,
}

/// A time on the hardware and in the model.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Cycles {
    /// On the hardware.
    pub measured: u64,
    /// In the model.
    pub modelled: u64,
}

/// How the model fared on one trace.
#[derive(Debug)]
pub struct Replay {
    /// Every span of every wave.
    pub spans: Vec<Span>,
    /// Each instruction whose time is modelled, with the median gap before it.
    pub gaps: Vec<(String, Cycles)>,
    /// A pass through the kernel's busiest loop, if it has one and could be run: the hardware's median over all but
    /// each wave's first, and the mean when the simulator runs a work-group with its own memory model.
    pub iteration: Option<Cycles>,
}

fn median(mut times: Vec<u64>) -> Option<u64> {
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

impl Trace {
    /// The size of its work-groups, where the trace has it.
    pub fn block(&self) -> Option<[u32; 3]> {
        self.traces.iter().find_map(|capture| capture.workgroup_size).map(|size| size.map(u32::from))
    }

    /// Replays every wave, and runs the kernel with work-groups of `block` if that is known.
    pub fn replay(&self, block: Option<[u32; 3]>) -> Result<Replay, String> {
        let unknown = || format!("{} is not a simulated target", self.target);
        let target = Target::named(&self.target).ok_or_else(unknown)?;
        let hex = self.kernel_descriptor_hex.as_bytes().chunks(2);
        let bytes: Option<Vec<u8>> = hex.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect();
        let descriptor = bytes
            .and_then(|bytes| Descriptor::read(&bytes))
            .ok_or("its kernel descriptor is not 64 bytes of hexadecimal")?;
        let code = self.code(target)?;
        let kernel =
            Kernel::new(target, Some(&descriptor), descriptor.wave_size(), code.iter().collect(), Simd::best())
                .ok_or_else(unknown)?;
        let (mut spans, mut paths, mut gaps) = (Vec::new(), Vec::new(), vec![Vec::new(); code.len()]);
        for capture in &self.traces {
            let mut units = BTreeMap::<u32, Vec<(usize, Path)>>::new();
            for wave in &capture.waves {
                let place = |pc: u32| {
                    kernel.place_of(pc.into()).ok_or(format!("a wave runs {pc:#x}, which is not in the listing"))
                };
                let path = wave.insts.iter().map(|&(pc, time, _)| Ok((place(pc)?, time.map(u64::from))));
                units.entry(wave.cu).or_default().push((wave.simd, path.collect::<Result<_, String>>()?));
            }
            for waves in units.into_values() {
                spans.extend(replay::spans(&kernel, &waves, &mut gaps));
                paths.extend(waves.into_iter().map(|(_, path)| path));
            }
        }
        let iteration = block.and_then(|block| iteration(kernel, descriptor, block, &paths));
        let gaps = code.iter().zip(gaps).filter_map(|(instruction, gaps)| {
            let [measured, modelled] = [0, 1].map(|side| median(gaps.iter().map(|gap| gap[side]).collect()));
            Some((instruction.text.to_string(), Cycles { measured: measured?, modelled: modelled? }))
        });
        Ok(Replay { spans, gaps: gaps.collect(), iteration })
    }

    fn code(&self, target: &'static Target) -> Result<Vec<Instruction>, String> {
        let mut parser = Parser::new(target);
        let instruction = |Listed { pc, words, text }: &Listed| {
            let word = words.first().and_then(|word| u32::from_str_radix(word, 16).ok());
            let word = word.ok_or(format!("the instruction at {pc:#x} has no encoding"))?;
            Ok(parser.parse(text, (*pc).into(), (4 * words.len()).min(32) as u8, word))
        };
        self.listing.iter().map(instruction).collect()
    }
}

/// Runs one work-group on buffers of zeros, and compares the loop that the traced waves repeat most.
fn iteration(kernel: Kernel<'_>, descriptor: Descriptor, block: [u32; 3], paths: &[Path]) -> Option<Cycles> {
    let mut passes = BTreeMap::<(usize, usize), Vec<u64>>::new();
    for path in paths {
        let mut closed = BTreeMap::new();
        for pair in path.windows(2) {
            if let ((last, Some(time)), (first, _)) = (pair[0], pair[1])
                && first <= last
            {
                let earlier = closed.insert(last, time);
                passes.entry((first, last)).or_default().extend(earlier.map(|earlier| time.saturating_sub(earlier)));
            }
        }
    }
    let ((first, last), times) = passes.into_iter().max_by_key(|(_, times)| times.len())?;
    let measured = median(times)?;

    let items: u64 = block.iter().map(|&size| u64::from(size)).product();
    (1..=1024).contains(&items).then_some(())?;
    let zeros = Buffer {
        element: Element::U32,
        bytes: vec![0; BUFFER_BYTES].into(),
        expected: None,
        tolerance: Tolerance::default(),
    };
    let args = vec![Argument::Buffer(zeros); (descriptor.argument_bytes() / 8).min(MOST_BUFFERS) as usize];
    let launch = Launch { grid: block, block, dimensions: 3, dynamic_lds: 0, args, budget: Some(1 << 24) };
    let (target, wave_size) = (kernel.layout.target, kernel.wave_size);
    let footprint = Footprint {
        target,
        wave_size,
        vgprs: target.vgprs_from_descriptor(descriptor.vgpr_field(), wave_size),
        sgprs: 0,
        lds_bytes: descriptor.lds_bytes(),
        wgp_mode: target.has_wgp && descriptor.wgp_mode(),
    };
    let (declared, start) =
        (&Declared { lds_bytes: Some(descriptor.lds_bytes()), ..Declared::default() }, kernel.code.first()?.address);
    let execution =
        Subject { kernel, descriptor, declared, footprint, image: &[], start }.execute(&launch, None).ok()?;
    let cycles: u64 = execution.tallies[first..=last].iter().flat_map(|tally| tally.cycles).sum();
    Some(Cycles { measured, modelled: cycles.checked_div(execution.tallies[last].executed)? })
}
