//! Checks the timing model against instruction traces from real GPUs. `docs/timing.md` gives the format and method.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::control::Action;
use super::execution::Subject;
use super::kernel::Kernel;
use super::timing::{Clock, Tally, Unit};
use super::{Argument, Buffer, Launch, Simd};
use crate::analysis::Footprint;
use crate::data::{Element, Tolerance};
use crate::isa::{Class, Instruction, Parser, Target};
use crate::program::{Declared, Descriptor};

/// A longer gap before an instruction that a wave has not yet executed is a cold miss in the instruction cache.
const COLD_FETCH_CYCLES: u64 = 100;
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

/// The cycles from one synchronising point of a wave to its next.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span {
    /// On the hardware.
    pub measured: u64,
    /// In the model.
    pub modelled: u64,
    /// The part of both that is replayed waiting.
    pub replayed: u64,
    /// The instructions whose times were modelled.
    pub instructions: u32,
}

/// One pass through a loop, in cycles.
#[derive(Debug, Clone, Copy)]
pub struct Iteration {
    /// The median on the hardware, over all passes but a wave's first.
    pub measured: u64,
    /// The mean when the simulator runs a work-group by itself, with its own memory model.
    pub modelled: u64,
}

/// How the model fared on one trace.
#[derive(Debug)]
pub struct Replay {
    /// Every span of every wave.
    pub spans: Vec<Span>,
    /// The kernel's busiest loop, if it has one and could be run.
    pub iteration: Option<Iteration>,
}

/// A wave's instructions by their place in the code, with their measured times.
type Path = Vec<(usize, Option<u64>)>;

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
        let (mut spans, mut paths) = (Vec::new(), Vec::new());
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
                spans.extend(replay_unit(&kernel, &waves));
                paths.extend(waves.into_iter().map(|(_, path)| path));
            }
        }
        let iteration = block.and_then(|block| iteration(kernel, descriptor, block, &paths));
        Ok(Replay { spans, iteration })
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

struct Replayer<'a> {
    path: &'a [(usize, Option<u64>)],
    clock: Clock,
    seen: Vec<bool>,
    /// The measured and the modelled time of the last instruction that has one.
    last: Option<(u64, u64)>,
    left_barrier: bool,
}

/// Replays the waves of one compute unit together, span by span in the order in which the hardware began them.
fn replay_unit(kernel: &Kernel<'_>, waves: &[(usize, Path)]) -> Vec<Span> {
    let mut unit = Unit::new(kernel.parameters, kernel.wave_size, kernel.ops.len(), 0);
    let start =
        |(simd, path): &'_ (usize, Path)| (Clock::new(*simd), path.iter().find_map(|&(_, time)| time).unwrap_or(0));
    let mut waves: Vec<Replayer<'_>> = (waves.iter().map(|wave| (start(wave), &wave.1)))
        .map(|((mut clock, time), path)| {
            clock.now = time;
            Replayer { path, clock, seen: vec![false; kernel.ops.len()], last: None, left_barrier: false }
        })
        .collect();
    let mut spans = Vec::new();
    while let Some(wave) = waves
        .iter_mut()
        .filter(|wave| !wave.path.is_empty())
        .min_by_key(|wave| wave.last.map_or(wave.clock.now, |last| last.0))
    {
        spans.extend(Some(wave.span(kernel, &mut unit)).filter(|span| span.instructions > 0 && span.measured > 0));
    }
    spans
}

impl Replayer<'_> {
    /// Goes on to the next wait, barrier or jump back. Waits that the trace alone can explain take their measured time.
    fn span(&mut self, kernel: &Kernel<'_>, unit: &mut Unit) -> Span {
        let (mut span, tally, beat) = (Span::default(), &mut Tally::default(), u64::from(kernel.parameters.beat));
        while let Some((&(place, time), rest)) = self.path.split_first() {
            self.path = rest;
            let (op, opcode) = (&kernel.ops[place], &kernel.code[place].opcode);
            // Its time is that of the wave's last store, not of an issue.
            if matches!(op.action, Action::End) {
                break;
            }
            let sleeps = &*opcode.name == "s_sleep";
            let gap = time.zip(self.last).map(|(time, (last, _))| time.saturating_sub(last));
            let is_cold = !std::mem::replace(&mut self.seen[place], true) && !sleeps && gap > Some(COLD_FETCH_CYCLES);
            let waits = gap.is_some() && (opcode.class == Class::Wait || std::mem::take(&mut self.left_barrier));
            let replayed = gap.zip(self.last).filter(|_| waits || is_cold).map(|(gap, (_, last))| last + gap);
            self.clock.now = self.clock.now.max(replayed.unwrap_or(0));
            let issued = self.clock.issue(place, &op.cost, unit, tally);
            let modelled = if sleeps { self.clock.now - beat } else { issued };
            if let (Some(gap), Some((_, last))) = (gap, self.last) {
                span.measured += gap;
                span.modelled += modelled - last;
                if replayed.is_some() { span.replayed += gap } else { span.instructions += 1 }
            }
            self.last = time.map(|time| (time, modelled)).or(self.last);
            let next = rest.first().map_or(place + 1, |&(next, _)| next);
            match op.action {
                Action::Branch { .. } | Action::Indirect { .. } => self.clock.branch(next != place + 1, unit, tally),
                Action::Barrier { waits, .. } => self.left_barrier = waits,
                _ => {}
            }
            if waits || next <= place {
                break;
            }
        }
        span
    }
}

/// Runs one work-group on buffers of zeros, and compares the loop that the traced waves repeat most.
fn iteration(kernel: Kernel<'_>, descriptor: Descriptor, block: [u32; 3], paths: &[Path]) -> Option<Iteration> {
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
    let ((first, last), mut times) = passes.into_iter().max_by_key(|(_, times)| times.len())?;
    times.sort_unstable();
    let measured = *times.get(times.len() / 2)?;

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
    Some(Iteration { measured, modelled: cycles.checked_div(execution.tallies[last].executed)? })
}
