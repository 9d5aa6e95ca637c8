//! A wave's memory operations that no wait has covered yet, and the check that none of their results is used.
//!
//! Only a wait, or a full counter, retires an operation. The check therefore does not depend on the timing model.

use std::collections::VecDeque;

use super::fault::{Checked, Fault};
use super::timing::{Cause, Clock, Tally};
use crate::isa::{Access, Counter, Generation, Instruction, Registers, Wait};
use crate::record::Status;

const COUNTERS: [(Counter, Cause); 4] = [
    (Counter::Load, Cause::Vmem),
    (Counter::Store, Cause::Vmem),
    (Counter::Lds, Cause::Lds),
    (Counter::Scalar, Cause::Smem),
];
const REGISTERS: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub struct Operation {
    /// When it completes.
    pub done: u64,
    pub result: Option<Registers>,
    pub lanes: u64,
    /// Its instruction's place in the code.
    pub index: u32,
}

pub struct Outstanding {
    queues: [VecDeque<Operation>; COUNTERS.len()],
    capacity: [usize; COUNTERS.len()],
    /// How many of the operations will write each register.
    writers: Box<[u8; REGISTERS]>,
}

impl Outstanding {
    pub fn new(generation: Generation) -> Outstanding {
        let lds = if generation <= Generation::Gfx9 { 15 } else { 63 };
        Outstanding { queues: Default::default(), capacity: [63, 63, lds, 63], writers: bytemuck::zeroed_box() }
    }

    /// Adds an operation. If its counter is full, the wave first waits for the oldest.
    #[inline(never)]
    pub fn add(&mut self, counter: Counter, mut operation: Operation, clock: &mut Clock, tally: &mut Tally) {
        let place = counter as usize;
        self.retire(place, self.capacity[place] - 1, clock, tally);
        let queue = &mut self.queues[place];
        operation.done = operation.done.max(queue.back().map_or(0, |previous| previous.done));
        queue.push_back(operation);
        if let Some(result) = operation.result {
            result.iter().for_each(|reg| self.writers[usize::from(reg.0) % REGISTERS] += 1);
        }
    }

    #[inline(always)]
    fn retire(&mut self, place: usize, limit: usize, clock: &mut Clock, tally: &mut Tally) {
        while self.queues[place].len() > limit {
            let Some(operation) = self.queues[place].pop_front() else { break };
            if let Some(result) = operation.result {
                result.iter().for_each(|reg| self.writers[usize::from(reg.0) % REGISTERS] -= 1);
            }
            clock.stall_until(operation.done, COUNTERS[place].1, tally);
        }
    }

    /// Holds the wave until its counters are as low as a wait asks.
    #[inline(never)]
    pub fn wait(&mut self, wait: Wait, clock: &mut Clock, tally: &mut Tally) {
        for (place, (counter, _)) in COUNTERS.into_iter().enumerate() {
            // Scalar loads return in any order, so only a wait for all of them covers one.
            if let Some(limit) = wait.limit(counter).filter(|&limit| limit == 0 || counter != Counter::Scalar) {
                self.retire(place, limit.into(), clock, tally);
            }
        }
    }

    /// Whether some operation will write one of these registers.
    #[inline(always)]
    pub fn will_write(&self, registers: &[u16]) -> bool {
        registers.iter().any(|&reg| self.writers[usize::from(reg) % REGISTERS] != 0)
    }

    /// Fails if the instruction at `index` uses what a load has yet to write. Where it is itself a load, `behind` is
    /// the counter whose operations complete before it.
    #[inline(never)]
    pub fn check(
        &self,
        code: &[&Instruction],
        index: usize,
        wave_size: u32,
        active: u64,
        behind: Option<Counter>,
    ) -> Checked<()> {
        for (used, access) in code[index].effects(wave_size) {
            for (queue, (counter, _)) in self.queues.iter().zip(COUNTERS) {
                if access != Access::Read && behind == Some(counter) {
                    continue;
                }
                for operation in queue {
                    let lanes = operation.lanes & active;
                    let shared = operation.result.and_then(|result| result.shared_with(used));
                    let Some(reg) = shared.filter(|_| lanes != 0 || !used.is_vector()) else { continue };
                    let verb = if access == Access::Read { "read" } else { "overwritten" };
                    let load = &code[operation.index as usize].text;
                    let fault = Fault::new(Status::MissingWait, format!("{reg} is {verb} with no wait for `{load}`"));
                    return Err(if used.is_vector() { fault.in_lane(lanes.trailing_zeros() as usize) } else { fault });
                }
            }
        }
        Ok(())
    }
}
