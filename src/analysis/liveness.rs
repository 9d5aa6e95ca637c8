//! Register liveness. A register is live where something has written it and something may still read it.

use super::graph::Graph;
use super::register_set::RegisterSet;
use crate::isa::{Access, Effects, Flow, Reg, Registers};
use crate::program::Kind;

/// The registers that hold values at one instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Pressure {
    /// VGPRs and AGPRs.
    pub vector: u16,
    /// SGPRs and VCC.
    pub scalar: u16,
}

/// Where the calling convention passes arguments and results.
const PASSED: [Registers; 2] = [Registers::new(Reg(0), 32), Registers::new(Reg::VGPR, 32)];
/// What the hardware may have set when a kernel starts.
const DISPATCHED: [Registers; 2] = [Registers::new(Reg(0), 20), Registers::new(Reg::VGPR, 3)];

/// What a call does to the caller's registers.
pub struct Signature {
    reads: RegisterSet,
    writes: RegisterSet,
}

pub struct Liveness<'a> {
    graph: &'a Graph<'a>,
    kind: Kind,
    effects: Vec<Effects>,
    call: Signature,
}

impl<'a> Liveness<'a> {
    pub fn new(graph: &'a Graph<'a>, kind: Kind, wave_size: u32) -> Liveness<'a> {
        let effects = graph.code.iter().map(|instruction| instruction.effects(wave_size)).collect();
        Liveness { graph, kind, effects, call: Signature { reads: RegisterSet::EMPTY, writes: RegisterSet::EMPTY } }
    }

    pub fn signature(&self) -> Signature {
        let passed = RegisterSet::of(&PASSED);
        let mut reads = self.live_in(&RegisterSet::EMPTY).into_iter().next().unwrap_or(RegisterSet::EMPTY);
        let mut writes = RegisterSet::EMPTY;
        (0..self.effects.len()).for_each(|index| self.add_written(index, &mut writes));
        reads &= &passed;
        writes &= &passed;
        Signature { reads, writes }
    }

    /// A call may read what any callee reads, and surely replaces only what all of them write.
    pub fn set_callees<'s>(&mut self, callees: impl ExactSizeIterator<Item = &'s Signature>) {
        if callees.len() > 0 {
            self.call.writes = RegisterSet::FULL;
        }
        for callee in callees {
            self.call.reads |= &callee.reads;
            self.call.writes &= &callee.writes;
        }
    }

    pub fn pressures(&self) -> Vec<Pressure> {
        let returned = self.returned();
        let live_in = self.live_in(&returned);
        let mut pressures = vec![Pressure::default(); self.effects.len()];
        let mut written_by = Vec::new();
        for (index, mut written) in self.written_in().into_iter().enumerate() {
            let block = &self.graph.blocks[index];
            written_by.clear();
            written_by.push(written.clone());
            for at in block.code.clone() {
                self.add_written(at, &mut written);
                written_by.push(written.clone());
            }
            let mut live = self.live_out(index, &live_in, &returned);
            for (at, written) in block.code.clone().zip(written_by.windows(2)).rev() {
                let mut after = live.clone();
                self.results(at).for_each(|registers| after.insert(registers));
                after &= &written[1];
                self.step_back(at, &mut live);
                let mut before = live.clone();
                before &= &written[0];
                let (vector, scalar) = (before.vectors().max(after.vectors()), before.scalars().max(after.scalars()));
                pressures[at] = Pressure { vector, scalar };
            }
        }
        pressures
    }

    fn results(&self, at: usize) -> impl Iterator<Item = Registers> {
        self.effects[at].iter().filter(|(_, access)| *access != Access::Read).map(|&(registers, _)| registers)
    }

    fn add_written(&self, at: usize, written: &mut RegisterSet) {
        self.results(at).for_each(|registers| written.insert(registers));
        if self.graph.code[at].opcode.flow == Flow::Call {
            PASSED.iter().for_each(|&registers| written.insert(registers));
        }
    }

    fn step_back(&self, at: usize, live: &mut RegisterSet) {
        let instruction = &self.graph.code[at];
        let is_call = instruction.opcode.flow == Flow::Call;
        if is_call {
            *live -= &self.call.writes;
            *live |= &self.call.reads;
        }
        let accessed = |wanted| self.effects[at].iter().filter(move |(_, access)| *access == wanted);
        accessed(Access::Write).for_each(|&(registers, _)| live.remove(registers));
        accessed(Access::Read).for_each(|&(registers, _)| live.insert(registers));
    }

    /// The object does not say what a function returns. A vector register that it writes last and never reads is that.
    fn returned(&self) -> RegisterSet {
        let mut returned = RegisterSet::EMPTY;
        if self.kind == Kind::Kernel || !self.graph.blocks.iter().any(|block| block.returns) {
            return returned;
        }
        let live_in = self.live_in(&RegisterSet::EMPTY);
        for (index, block) in self.graph.blocks.iter().enumerate() {
            let mut live = self.live_out(index, &live_in, &RegisterSet::EMPTY);
            for at in block.code.clone().rev() {
                for result in self.results(at).filter(|registers| registers.is_vector()) {
                    let each = result.iter().map(|first| Registers { first, count: 1, ..result });
                    each.filter(|&register| !live.meets(register)).for_each(|register| returned.insert(register));
                }
                self.step_back(at, &mut live);
            }
        }
        returned
    }

    fn live_out(&self, index: usize, live_in: &[RegisterSet], returned: &RegisterSet) -> RegisterSet {
        let block = &self.graph.blocks[index];
        let mut live = if block.returns { returned.clone() } else { RegisterSet::EMPTY };
        if let Some(next) = block.next {
            live |= &live_in[next];
        }
        if let Some(taken) = block.taken {
            let mut beyond = live_in[taken].clone();
            if let Some(otherwise) = self.skipped_else(index) {
                // A lane that skips the `then` runs the `else`, so no vector value crosses both skips.
                let mut through = live_in[otherwise].clone();
                self.graph.blocks[taken].code.clone().rev().for_each(|at| self.step_back(at, &mut through));
                beyond.replace_vectors(&through);
            }
            live |= &beyond;
        }
        live
    }

    /// The `else` side, when this block's branch skips the `then` side of a divergent `if`.
    fn skipped_else(&self, block: usize) -> Option<usize> {
        let skips =
            |block| self.graph.instructions(block).last().is_some_and(|last| &*last.opcode.name == "s_cbranch_execz");
        let flow = self.graph.blocks[block].taken.filter(|&flow| skips(block) && skips(flow))?;
        let first_change = self.graph.instructions(flow).iter().find(|instruction| {
            let result = instruction.operands[..instruction.results()].first().and_then(|result| result.registers());
            instruction.opcode.writes_exec || result.is_some_and(|registers| registers.first == Reg::EXEC)
        })?;
        let name = &first_change.opcode.name;
        let inverts = name.starts_with("s_or_saveexec") || name.starts_with("s_and_not1_saveexec");
        self.graph.blocks[flow].next.filter(|_| inverts)
    }

    fn live_in(&self, returned: &RegisterSet) -> Vec<RegisterSet> {
        let blocks = &self.graph.blocks;
        let mut live_in = vec![RegisterSet::EMPTY; blocks.len()];
        let mut stale = vec![true; blocks.len()];
        while stale.contains(&true) {
            for (index, block) in blocks.iter().enumerate().rev() {
                if !std::mem::take(&mut stale[index]) {
                    continue;
                }
                let mut live = self.live_out(index, &live_in, returned);
                block.code.clone().rev().for_each(|at| self.step_back(at, &mut live));
                if live != live_in[index] {
                    live_in[index] = live;
                    for &from in &self.graph.predecessors[index] {
                        stale[from] = true;
                        // `live_out` looks two blocks ahead, past the start of an `else`.
                        self.graph.predecessors[from].iter().for_each(|&earlier| stale[earlier] = true);
                    }
                }
            }
        }
        live_in
    }

    /// What may have been written before each block.
    fn written_in(&self) -> Vec<RegisterSet> {
        let blocks = &self.graph.blocks;
        let mut written_in = vec![RegisterSet::EMPTY; blocks.len()];
        if let Some(first) = written_in.first_mut() {
            *first = if self.kind == Kind::Kernel { RegisterSet::of(&DISPATCHED) } else { RegisterSet::FULL };
        }
        let mut stale = vec![true; blocks.len()];
        while stale.contains(&true) {
            for (index, block) in blocks.iter().enumerate() {
                if !std::mem::take(&mut stale[index]) {
                    continue;
                }
                let mut written = written_in[index].clone();
                block.code.clone().for_each(|at| self.add_written(at, &mut written));
                for successor in block.successors() {
                    let before = written_in[successor].clone();
                    written_in[successor] |= &written;
                    stale[successor] |= written_in[successor] != before;
                }
            }
        }
        written_in
    }
}
