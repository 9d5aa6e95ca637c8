//! Takes traced waves through the timing model, with the waits for memory that the hardware had.

use super::control::Action;
use super::kernel::Kernel;
use super::timing::{Clock, Tally, Unit};
use crate::isa::Class;

/// A longer gap before an instruction that a wave has not yet executed is a cold miss in the instruction cache.
const COLD_FETCH_CYCLES: u64 = 100;

/// A wave's instructions by their place in the code, with their measured times.
pub type Path = Vec<(usize, Option<u64>)>;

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

struct Replayer<'a> {
    path: &'a [(usize, Option<u64>)],
    clock: Clock,
    seen: Vec<bool>,
    /// The measured and the modelled time of the last instruction that has one, and its class.
    last: Option<(u64, u64, Class)>,
    left_barrier: bool,
    waited_in_loop: bool,
}

/// Replays the waves of one compute unit together, each given with its SIMD, span by span in the order in which the
/// hardware began them. The measured and the modelled gap before each instruction are added to `gaps`.
pub fn spans(kernel: &Kernel<'_>, waves: &[(usize, Path)], gaps: &mut [Vec<[u64; 2]>]) -> Vec<Span> {
    let mut unit = Unit::new(kernel.parameters, kernel.wave_size, kernel.ops.len(), 0);
    let mut replayers = Vec::new();
    for (simd, path) in waves {
        let (mut clock, seen) = (Clock::new(*simd), vec![false; kernel.ops.len()]);
        clock.now = path.iter().find_map(|&(_, time)| time).unwrap_or(0);
        replayers.push(Replayer { path, clock, seen, last: None, left_barrier: false, waited_in_loop: false });
    }
    let mut spans = Vec::new();
    let began = |wave: &&mut Replayer<'_>| wave.last.map_or(wave.clock.now, |(measured, ..)| measured);
    while let Some(wave) = replayers.iter_mut().filter(|wave| !wave.path.is_empty()).min_by_key(began) {
        spans
            .extend(Some(wave.span(kernel, &mut unit, gaps)).filter(|span| span.instructions > 0 && span.measured > 0));
    }
    spans
}

impl Replayer<'_> {
    /// Goes on to the next wait or barrier, or to the end of a pass through a loop that has neither.
    fn span(&mut self, kernel: &Kernel<'_>, unit: &mut Unit, gaps: &mut [Vec<[u64; 2]>]) -> Span {
        let (mut span, tally, beat) = (Span::default(), &mut Tally::default(), u64::from(kernel.parameters.beat));
        while let Some((&(place, time), rest)) = self.path.split_first() {
            self.path = rest;
            let (op, opcode) = (&kernel.ops[place], &kernel.code[place].opcode);
            // Its time is that of the wave's last store, not of an issue.
            if matches!(op.action, Action::End) {
                break;
            }
            let sleeps = &*opcode.name == "s_sleep";
            let gap = time.zip(self.last).map(|(time, (last, ..))| time.saturating_sub(last));
            let is_cold = !std::mem::replace(&mut self.seen[place], true) && !sleeps && gap > Some(COLD_FETCH_CYCLES);
            let waits = gap.is_some() && (opcode.class == Class::Wait || std::mem::take(&mut self.left_barrier));
            // How long one access holds up the next depends on its addresses, which a trace lacks.
            let queues = opcode.class == Class::Vmem && self.last.is_some_and(|(.., class)| class == Class::Vmem);
            let replayed =
                gap.zip(self.last).filter(|_| waits || queues || is_cold).map(|(gap, (_, last, _))| last + gap);
            self.clock.now = self.clock.now.max(replayed.unwrap_or(0));
            let issued = self.clock.issue(place, &op.cost, unit, tally);
            let modelled = if sleeps { self.clock.now - beat } else { issued };
            if let (Some(gap), Some((_, last, _))) = (gap, self.last) {
                span.measured += gap;
                span.modelled += modelled - last;
                if replayed.is_some() {
                    span.replayed += gap;
                } else {
                    span.instructions += 1;
                    gaps[place].push([gap, modelled - last]);
                }
            }
            self.last = time.map(|time| (time, modelled, opcode.class)).or(self.last);
            let next = rest.first().map_or(place + 1, |&(next, _)| next);
            match op.action {
                Action::Branch { .. } | Action::Indirect { .. } => self.clock.branch(next != place + 1, unit, tally),
                Action::Barrier { waits, .. } => self.left_barrier = waits,
                _ => {}
            }
            self.waited_in_loop |= waits;
            if waits || (next <= place && !std::mem::take(&mut self.waited_in_loop)) {
                break;
            }
        }
        span
    }
}
