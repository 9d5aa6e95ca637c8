//! One launch from start to end, for code that comes from an object or from a trace.

use super::access::Watch;
use super::dispatch::Dispatch;
use super::fault::Fault;
use super::kernel::Kernel;
use super::launch::Launch;
use super::machine::{Machine, Site};
use super::memory::{Memory, Rights};
use super::timing::{Cause, Tally};
use crate::analysis::Footprint;
use crate::isa::Class;
use crate::program::{Declared, Descriptor};

pub struct Subject<'a> {
    pub kernel: Kernel<'a>,
    pub descriptor: Descriptor,
    pub declared: &'a Declared,
    pub footprint: Footprint,
    pub image: &'a [u8],
    /// The offset of the first instruction to execute.
    pub start: u64,
}

/// A launch that ran to its end.
pub struct Execution {
    pub cycles: u64,
    /// For each instruction, summed over the waves.
    pub tallies: Vec<Tally>,
    memory: Memory,
    regions: Vec<Option<usize>>,
    /// The last instruction to write the byte that was watched.
    pub writer: Option<Site>,
}

impl Execution {
    /// The final contents of the explicit argument at this place, if it is a buffer.
    pub fn buffer(&self, argument: usize) -> Option<&[u8]> {
        Some(self.memory.regions[(*self.regions.get(argument)?)?].contents())
    }
}

impl Subject<'_> {
    /// Runs a launch. `watched` is the place of an argument and an offset in its buffer.
    pub fn execute(
        &self,
        launch: &Launch,
        watched: Option<(usize, usize)>,
    ) -> Result<Execution, (Box<Fault>, Option<Site>)> {
        let mut memory = Memory::default();
        memory.add("the code object", Rights::ReadWrite, self.image.len(), self.image);
        let dispatch = Dispatch::new(self.footprint.target, self.descriptor, self.declared, launch, &mut memory)
            .map_err(|fault| (fault, None))?;
        let entry =
            self.kernel.place_of(self.start).ok_or_else(|| (Fault::unsupported("code at the kernel's entry"), None))?;
        let mut machine = Machine::new(&self.kernel, entry, &dispatch, self.footprint, memory);
        machine.watch = watched.and_then(|(argument, offset)| {
            Some(Watch { region: dispatch.buffers[argument]?, offset: offset as u32, lane: None })
        });
        let cycles = machine.run().map_err(|(fault, site)| (fault, Some(site)))?;
        let Machine { mut tallies, memory, writer, .. } = machine;
        for (place, op) in self.kernel.ops.iter().enumerate() {
            (1..op.stride as usize).for_each(|hint| tallies[place + hint].executed += tallies[place].executed);
        }
        for ((tally, op), instruction) in tallies.iter_mut().zip(&self.kernel.ops).zip(&self.kernel.code) {
            let idles = instruction.opcode.class == Class::Nop || &*instruction.opcode.name == "s_sleep";
            tally.cycles[if idles { Cause::Nop } else { Cause::Issue } as usize] =
                tally.executed * u64::from(op.cost.issue);
        }
        Ok(Execution { cycles, tallies, memory, regions: dispatch.buffers, writer })
    }
}
