//! Runs a grid on one compute unit: keeps it full of work-groups, gives their waves turns, and serves barriers.

use std::fmt;

use super::access::{Spaces, Watch};
use super::dispatch::Dispatch;
use super::fault::Fault;
use super::kernel::Kernel;
use super::memory::{Memory, Rights};
use super::outstanding::Outstanding;
use super::timing::{Clock, Tally, Traffic, Unit};
use super::wave::{Context, Pause, Wave, check_rounding};
use crate::analysis::Footprint;
use crate::isa::Reg;
use crate::record::Status;

/// The work after which a kernel counts as hung by default; see [`super::kernel::Op::work`].
const DEFAULT_WORK: u64 = 600_000_000;
const WORK_TO_START_A_WAVE: u64 = 30;
/// A wave this many cycles ahead of the slowest waits for it, which bounds what the calendars must remember.
const MOST_LEAD: u64 = 1 << 22;
/// What registers and LDS hold before anything is written: no valid address, index or plausible float.
const POISON: u32 = 0x7fba_dbad;

/// An instruction, as one wave executed it.
#[derive(Debug, Clone, Copy)]
pub struct Site {
    pub instruction: usize,
    pub group: [u32; 3],
    pub wave: usize,
    pub lane: Option<usize>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Site { wave, group: [x, y, z], .. }, lane) = (self, self.lane.map(|lane| format!("lane {lane} of ")));
        write!(f, "{}wave {wave} of work-group ({x}, {y}, {z})", lane.unwrap_or_default())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Standing {
    Running,
    /// At a barrier.
    Waiting,
    Ended,
}

struct Member {
    wave: Wave,
    standing: Standing,
    /// Whether it has signalled since the barrier last opened.
    has_signalled: bool,
    /// When the barrier that it signalled opened, until it has waited for that.
    opened: Option<u64>,
}

/// The room for one work-group, which successive ones take.
struct Slot {
    id: [u32; 3],
    members: Vec<Member>,
    lds: Vec<u8>,
    /// The time of the latest signal, or end of a wave.
    latest: u64,
}

impl Slot {
    fn alive(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.standing != Standing::Ended)
    }

    /// Opens the barrier if every wave that has not ended has signalled, and lets the waiting ones go on.
    fn serve_barrier(&mut self, unit: &Unit, tallies: &mut [Tally]) {
        if self.alive().all(|member| member.has_signalled) {
            // The hardware skips the barrier of a work-group that is one wave.
            let delay =
                if self.members.len() > 1 { unit.parameters.barrier - u32::from(unit.parameters.beat) } else { 0 };
            for member in &mut self.members {
                member.opened = std::mem::take(&mut member.has_signalled).then_some(self.latest + u64::from(delay));
            }
        }
        for member in self.members.iter_mut().filter(|member| member.standing == Standing::Waiting) {
            if let Some(time) = member.opened.take() {
                member.wave.leave_barrier(time, tallies);
                member.standing = Standing::Running;
            }
        }
    }
}

pub struct Machine<'a> {
    kernel: &'a Kernel<'a>,
    dispatch: &'a Dispatch<'a>,
    entry: usize,
    pub memory: Memory,
    unit: Unit,
    traffic: Traffic,
    slots: Vec<Slot>,
    groups_started: u64,
    work: u64,
    pub tallies: Vec<Tally>,
    pub watch: Option<Watch>,
    /// The last instruction that wrote the watched byte.
    pub writer: Option<Site>,
}

pub type Failure = (Box<Fault>, Site);

impl<'a> Machine<'a> {
    pub fn new(
        kernel: &'a Kernel<'a>,
        entry: usize,
        dispatch: &'a Dispatch<'a>,
        footprint: Footprint,
        mut memory: Memory,
    ) -> Machine<'a> {
        let footprint = Footprint { lds_bytes: dispatch.lds_bytes, ..footprint };
        let waves = dispatch.waves_in([0; 3]);
        let resident = u64::from(footprint.groups(waves, footprint.waves_by_registers()).max(1)).min(dispatch.groups());
        // In CU mode a work-group stays on one of a work-group processor's two compute units.
        let simds = if footprint.simds() == 2 { &[0, 2][..] } else { &[0, 1, 2, 3] };
        let mut simds = simds.iter().cycle();
        let mut member = || {
            let mut state = kernel.layout.new_state();
            bytemuck::cast_slice_mut(&mut state.rows).fill(POISON);
            state.scalars[..Reg::M0.0.into()].fill(POISON);
            let wave = Wave {
                state,
                clock: Clock::new(simds.next().copied().unwrap_or(0)),
                outstanding: Outstanding::new(footprint.target.generation),
                next: entry,
                scratch: memory.add(
                    "scratch",
                    Rights::ReadWrite,
                    (dispatch.scratch_bytes * kernel.wave_size) as usize,
                    &[],
                ),
            };
            Member { wave, standing: Standing::Ended, has_signalled: false, opened: None }
        };
        let lds: Vec<u8> =
            POISON.to_le_bytes().into_iter().cycle().take(dispatch.lds_bytes.next_multiple_of(4) as usize).collect();
        let slot =
            |_| Slot { id: [0; 3], members: (0..waves).map(|_| member()).collect(), lds: lds.clone(), latest: 0 };
        let slots = (0..resident).map(slot).collect();
        Machine {
            kernel,
            dispatch,
            entry,
            unit: Unit::new(kernel.parameters, kernel.wave_size, kernel.ops.len(), memory.bytes),
            traffic: Traffic::new(kernel.parameters),
            memory,
            slots,
            groups_started: 0,
            work: 0,
            tallies: vec![Tally::default(); kernel.ops.len()],
            watch: None,
            writer: None,
        }
    }

    /// Runs the whole grid, and returns the time at which its last wave ends.
    pub fn run(&mut self) -> Result<u64, Failure> {
        let (mut forgotten, mut next_audit) = (0, 0);
        loop {
            (0..self.slots.len()).try_for_each(|slot| self.refill(slot))?;
            let members = self.slots.iter().flat_map(|slot| &slot.members);
            let running = members.filter(|member| member.standing == Standing::Running);
            let Some(slowest) = running.map(|member| member.wave.clock.now).min() else { break };
            if slowest > forgotten + MOST_LEAD / 16 {
                self.unit.forget_before(slowest);
                forgotten = slowest;
            }
            for slot in 0..self.slots.len() {
                for place in 0..self.slots[slot].members.len() {
                    let member = &self.slots[slot].members[place];
                    if member.standing == Standing::Running && member.wave.clock.now < slowest + MOST_LEAD {
                        self.turn(slot, place)?;
                        if self.work >= next_audit {
                            next_audit = self.audit().map_err(|fault| self.blame(fault, slot, place))?;
                        }
                    }
                }
            }
        }
        for (slot, Slot { members, .. }) in self.slots.iter().enumerate() {
            if let Some(place) = members.iter().position(|member| member.standing == Standing::Waiting) {
                let (fault, site) = self.blame(Fault::new(Status::Hang, "a barrier never opens"), slot, place);
                return Err((fault, Site { instruction: site.instruction - 1, ..site }));
            }
        }
        Ok(self.slots.iter().map(|slot| slot.latest).max().unwrap_or(0))
    }

    /// Fails if the budget is used up, or else returns the work that can be done before it might be.
    fn audit(&self) -> Result<u64, Box<Fault>> {
        let executed: u64 =
            self.tallies.iter().zip(&self.kernel.ops).map(|(tally, op)| tally.executed * u64::from(op.stride)).sum();
        // Every instruction is some work, so neither kind of budget can be passed unseen.
        let left = self
            .dispatch
            .launch
            .budget
            .map_or(DEFAULT_WORK.checked_sub(self.work), |budget| budget.checked_sub(executed));
        left.map(|left| self.work.saturating_add(left).saturating_add(1)).ok_or_else(|| {
            Fault::new(
                Status::Hang,
                format!("it has not ended after {executed} instructions (raise `budget` if it would)"),
            )
        })
    }

    fn blame(&self, fault: Box<Fault>, slot: usize, place: usize) -> Failure {
        let (slot, lane) = (&self.slots[slot], fault.lane);
        let instruction = slot.members[place].wave.next.min(self.kernel.ops.len() - 1);
        (fault, Site { instruction, group: slot.id, wave: place, lane })
    }

    /// Starts the next work-group in a slot, if its last has ended.
    fn refill(&mut self, place: usize) -> Result<(), Failure> {
        let slot = &mut self.slots[place];
        if slot.alive().next().is_some() || self.groups_started == self.dispatch.groups() {
            return Ok(());
        }
        slot.id = self.dispatch.group_id(self.groups_started);
        self.groups_started += 1;
        for (member, number) in slot.members.iter_mut().zip(0..self.dispatch.waves_in(slot.id)) {
            let wave = &mut member.wave;
            self.dispatch.start_wave(&mut wave.state, slot.id, number, self.memory.regions[wave.scratch].base);
            (wave.next, wave.clock.now) = (self.entry, slot.latest);
            (member.standing, member.has_signalled, member.opened) = (Standing::Running, false, None);
            self.work += WORK_TO_START_A_WAVE;
        }
        check_rounding(&slot.members[0].wave.state).map_err(|fault| self.blame(fault, place, 0))
    }

    fn turn(&mut self, slot_place: usize, place: usize) -> Result<(), Failure> {
        let slot = &mut self.slots[slot_place];
        let member = &mut slot.members[place];
        let (memory, traffic, watch) = (&mut self.memory, &mut self.traffic, &mut self.watch);
        let spaces = Spaces { memory, lds: &mut slot.lds, scratch: member.wave.scratch, traffic, watch };
        let mut context = Context::new(self.kernel, spaces, &mut self.unit, &mut self.tallies);
        let pause = loop {
            match member.wave.take_turn(&mut context) {
                Err(fault) => return Err(self.blame(fault, slot_place, place)),
                Ok(Pause::Watched) => {
                    let lane = context.spaces.watch.as_mut().and_then(|watch| watch.lane.take());
                    self.writer = Some(Site { instruction: member.wave.next - 1, group: slot.id, wave: place, lane });
                    if context.is_spent() {
                        break Pause::Yielded;
                    }
                }
                Ok(pause) => break pause,
            }
        };
        self.work += context.work;
        match pause {
            Pause::Yielded | Pause::Watched => return Ok(()),
            Pause::Ended => member.standing = Standing::Ended,
            Pause::Barrier { signals, waits } => {
                member.has_signalled |= signals;
                member.standing = if waits { Standing::Waiting } else { Standing::Running };
            }
        }
        slot.latest = slot.latest.max(member.wave.clock.now);
        slot.serve_barrier(&self.unit, &mut self.tallies);
        Ok(())
    }
}
