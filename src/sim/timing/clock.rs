//! One wave's time, and where it goes.

use super::cost::{Pipe, SIMPLE_READS, SIMPLE_WRITES};
use super::ready::ReadyTimes;
use super::{Cost, Unit};
use crate::metric::Metric;

/// What a wave spends a cycle on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Dependency,
    Unit,
    Issue,
    Vmem,
    Smem,
    Lds,
    Branch,
    Barrier,
    Fetch,
    Nop,
}

impl Cause {
    /// The metric of each cause, in order.
    pub const METRICS: [Metric; 10] = [
        Metric::StallDependency,
        Metric::StallUnit,
        Metric::IssueCycles,
        Metric::StallVmem,
        Metric::StallSmem,
        Metric::StallLds,
        Metric::StallBranch,
        Metric::StallBarrier,
        Metric::StallFetch,
        Metric::StallNop,
    ];
}

/// What all waves together spent at one instruction.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct Tally {
    pub executed: u64,
    /// By [`Cause`]. Issue takes the same time on every execution, and is added when the launch ends.
    pub cycles: [u64; Cause::METRICS.len()],
}

pub struct Clock {
    /// The earliest time at which the wave can issue.
    pub now: u64,
    /// The SIMD that the wave is on.
    pub simd: usize,
    /// Whether the next instruction is a branch's target, which no prefetch has asked for.
    jumped: bool,
    /// When the wave's next vector arithmetic can execute, behind what it has queued.
    vector_free: u64,
    ready: ReadyTimes,
}

impl Clock {
    pub fn new(simd: usize) -> Clock {
        Clock { now: 0, simd, jumped: false, vector_free: 0, ready: ReadyTimes::default() }
    }

    /// Holds the wave until `time`.
    #[inline(always)]
    pub fn stall_until(&mut self, time: u64, cause: Cause, tally: &mut Tally) {
        tally.cycles[cause as usize] += time.saturating_sub(self.now);
        self.now = self.now.max(time);
    }

    /// Issues the instruction at `index` as early as its operands and its unit allow, and returns that time.
    #[inline(always)]
    pub fn issue(&mut self, index: usize, cost: &Cost, unit: &mut Unit, tally: &mut Tally) -> u64 {
        if cost.fetch_bytes > 0 {
            let delay = unit.fetch(index, cost.fetch_bytes.into(), std::mem::take(&mut self.jumped));
            self.stall_until(self.now + delay, Cause::Fetch, tally);
        }
        let Some(overflow) = &cost.overflow else { return self.book::<false>(cost, 0, unit, tally).0 };
        let operands = overflow.reads.iter().map(|&place| self.ready[place]).fold(0, u64::max);
        let (issued, start) = self.book::<false>(cost, operands, unit, tally);
        overflow.writes.iter().for_each(|&(place, latency)| self.ready[place] = start + u64::from(latency));
        issued
    }

    /// The same for an instruction whose cost [is simple](Cost::is_simple).
    #[inline(always)]
    pub fn issue_simple(&mut self, cost: &Cost, unit: &mut Unit, tally: &mut Tally) {
        self.book::<true>(cost, 0, unit, tally);
    }

    /// Returns when the instruction issues, and when it starts in its unit.
    #[inline(always)]
    fn book<const SIMPLE: bool>(&mut self, cost: &Cost, others: u64, unit: &mut Unit, tally: &mut Tally) -> (u64, u64) {
        let (reads, writes) =
            if SIMPLE { (SIMPLE_READS, SIMPLE_WRITES) } else { (cost.reads.len(), cost.writes.len()) };
        let is_vector = SIMPLE || cost.is_vector;
        let earliest = if is_vector { self.now.max(self.vector_free) } else { self.now };
        let operands = cost.reads[..reads].iter().map(|&place| self.ready[place]).fold(others, u64::max).max(earliest);
        let mut start = operands;
        if SIMPLE || cost.occupies > 0 {
            let pipe = unit.pipe(self.simd, if SIMPLE { Pipe::Valu } else { cost.pipe });
            if cost.queue > 0 && operands > earliest {
                pipe.hold(earliest, operands);
            }
            start = pipe.book(operands, cost.occupies.into()) - u64::from(cost.occupies);
        }
        let issued = start.saturating_sub(cost.queue.into()).max(self.now);
        let for_unit = (issued - self.now).min(start - operands);
        tally.cycles[Cause::Dependency as usize] += issued - self.now - for_unit;
        tally.cycles[Cause::Unit as usize] += for_unit;
        cost.writes[..writes].iter().for_each(|&(place, latency)| self.ready[place] = start + u64::from(latency));
        self.vector_free = if is_vector { start + 1 } else { self.vector_free };
        self.now = issued + u64::from(cost.issue);
        (issued, start)
    }

    /// Refills the wave's instruction buffer after a branch that has just issued.
    #[inline(always)]
    pub fn branch(&mut self, taken: bool, unit: &Unit, tally: &mut Tally) {
        let parameters = unit.parameters;
        let cycles = if taken { parameters.branch_taken } else { parameters.branch_not_taken };
        self.stall_until(self.now + u64::from(cycles - parameters.beat), Cause::Branch, tally);
        self.jumped = taken;
    }
}
