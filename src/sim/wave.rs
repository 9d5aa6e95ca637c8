//! One wave's turn: executes, checks and times its instructions.

use super::access::{Access, Spaces};
use super::control::{Action, address_of};
use super::fault::{Checked, Fault};
use super::kernel::{Kernel, Op};
use super::outstanding::{Operation, Outstanding};
use super::state::{EXEC, MODE, State};
use super::timing::{Cause, Clock, Route, Tally, Unit};
use crate::isa::{Counter, Wait};
use crate::record::Status;

/// How long a turn lasts: a jump back uses one of these, and a vector memory instruction two. Turns never depend on
/// time or on the count of instructions, so a small change to the code leaves the order of memory accesses alone.
const TURN: i32 = 16;

pub struct Wave {
    pub state: State,
    pub clock: Clock,
    pub outstanding: Outstanding,
    /// The place of its next instruction, or of the one that failed.
    pub next: usize,
    /// The place of its scratch among the regions.
    pub scratch: usize,
}

/// Why a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Yielded,
    Barrier {
        signals: bool,
        waits: bool,
    },
    /// It wrote the byte that is being watched.
    Watched,
    Ended,
}

/// What all waves use.
pub struct Context<'a> {
    pub kernel: &'a Kernel<'a>,
    pub spaces: Spaces<'a>,
    pub unit: &'a mut Unit,
    pub tallies: &'a mut [Tally],
    /// What is left of the turn.
    credit: i32,
    /// The sum of [`super::kernel::Op::work`] in this turn.
    pub work: u64,
}

impl<'a> Context<'a> {
    pub fn new(
        kernel: &'a Kernel<'a>,
        spaces: Spaces<'a>,
        unit: &'a mut Unit,
        tallies: &'a mut [Tally],
    ) -> Context<'a> {
        Context { kernel, spaces, unit, tallies, credit: TURN, work: 0 }
    }

    pub fn is_spent(&self) -> bool {
        self.credit <= 0
    }
}

impl Wave {
    /// Runs until the turn is used up or something needs the other waves. That instruction is left as `next`'s
    /// predecessor; a failing one is left as `next`.
    #[inline(never)]
    pub fn take_turn(&mut self, context: &mut Context<'_>) -> Checked<Pause> {
        let Context { kernel, spaces, unit, tallies, credit, .. } = context;
        let (ops, mut work) = (&kernel.ops[..], 0);
        let tallies = &mut tallies[..ops.len()];
        let pause = loop {
            let index = self.next;
            let Some(op) = ops.get(index) else {
                self.next -= 1;
                return Err(Fault::new(Status::MemoryFault, "execution runs off the end of its function"));
            };
            if op.is_simple {
                let (next, more) = run_simple(&mut self.state, &mut self.clock, unit, ops, tallies, index);
                (self.next, work) = (next, work + more);
                continue;
            }
            let tally = &mut tallies[index];
            tally.executed += 1;
            work += u64::from(op.work);
            if self.outstanding.will_write(&op.guarded) {
                self.outstanding.check(
                    &kernel.code,
                    index,
                    kernel.wave_size,
                    self.state.mask(EXEC),
                    op.action.ordered_by(),
                )?;
            }
            if let Action::Wait(wait) = op.action {
                self.outstanding.wait(wait, &mut self.clock, tally);
            }
            let issued = self.clock.issue(index, &op.cost, unit, tally);
            let operation = |done, result, lanes| Operation { done, result, lanes, index: index as u32 };
            let mut next = index + op.stride as usize;
            let mut pause = None;
            match &op.action {
                Action::Compute(step) => step(&mut self.state),
                Action::Nothing | Action::Wait(_) => {}
                &Action::Branch { test: [low, high], on_zero, target } => {
                    let taken = (self.state.scalars[low] | self.state.scalars[high] == 0) == on_zero;
                    self.clock.branch(taken, unit, tally);
                    if taken {
                        next = if target < ops.len() {
                            target
                        } else {
                            return Err(no_code(kernel.code[index].target.map(address_of)));
                        };
                        *credit -= i32::from(target <= index);
                        pause = (*credit <= 0).then_some(Pause::Yielded);
                    }
                }
                &Action::Indirect { address, link } => {
                    let address = self.state.pair(address);
                    next =
                        kernel.place_of(address.wrapping_sub(address_of(0))).ok_or_else(|| no_code(Some(address)))?;
                    self.state.set_pair(link, address_of(kernel.code[index].end()));
                    self.clock.branch(true, unit, tally);
                    *credit -= 1;
                    pause = (*credit <= 0).then_some(Pause::Yielded);
                }
                Action::Memory(access) => {
                    self.access(access, operation(issued, access.result, self.state.mask(EXEC)), spaces, unit, tally)?;
                    *credit -= 2 * i32::from(access.counter != Counter::Lds);
                    let is_watched = spaces.watch.is_some_and(|watch| watch.lane.is_some());
                    pause = if is_watched { Some(Pause::Watched) } else { (*credit <= 0).then_some(Pause::Yielded) };
                }
                Action::ScalarLoad(load) => {
                    load.execute(&mut self.state, spaces)?;
                    let done = unit.scalar_memory(spaces.traffic, issued);
                    self.outstanding.add(
                        Counter::Scalar,
                        operation(done, Some(load.result), u64::MAX),
                        &mut self.clock,
                        tally,
                    );
                }
                Action::Crossbar(step, result) => {
                    step(&mut self.state);
                    spaces.traffic.clear();
                    let done = unit.lds(self.clock.simd, spaces.traffic, false, issued);
                    self.outstanding.add(
                        Counter::Lds,
                        operation(done, *result, self.state.mask(EXEC)),
                        &mut self.clock,
                        tally,
                    );
                }
                &Action::Maintenance(counter) => {
                    self.outstanding.add(counter, operation(issued, None, 0), &mut self.clock, tally)
                }
                Action::SetMode(step) => {
                    step(&mut self.state);
                    check_rounding(&self.state)?;
                }
                &Action::Barrier { signals, waits } => pause = Some(Pause::Barrier { signals, waits }),
                Action::End => {
                    self.outstanding.wait(Wait::IDLE, &mut self.clock, tally);
                    pause = Some(Pause::Ended);
                }
                &Action::Abort(what) => return Err(Fault::new(Status::MemoryFault, what)),
                Action::Unsupported(lack) => return Err(Fault::unsupported(&lack.0)),
            }
            self.next = next;
            if let Some(pause) = pause {
                break pause;
            }
        };
        context.work += work;
        Ok(pause)
    }

    /// Carries out a vector memory or LDS instruction, given as an operation that is `done` when it issued.
    #[inline(never)]
    fn access(
        &mut self,
        access: &Access,
        issued: Operation,
        spaces: &mut Spaces<'_>,
        unit: &mut Unit,
        tally: &mut Tally,
    ) -> Checked<()> {
        access.execute(&mut self.state, spaces)?;
        let (traffic, simd, is_store) = (&*spaces.traffic, self.clock.simd, access.route == Route::Store);
        // A flat instruction raises both counters, and each guards its result only if some lane went that way.
        let guarding = |done, reached: bool| Operation {
            done,
            result: issued.result.filter(|_| reached || !access.is_flat()),
            ..issued
        };
        if access.counter != Counter::Lds {
            let done = unit.vector_memory(simd, traffic, access.route, issued.done);
            self.outstanding.add(access.counter, guarding(done, traffic.reached_global()), &mut self.clock, tally);
        }
        if access.counter == Counter::Lds || access.is_flat() {
            let done = unit.lds(simd, traffic, is_store, issued.done);
            self.outstanding.add(Counter::Lds, guarding(done, traffic.reached_lds()), &mut self.clock, tally);
        }
        Ok(())
    }

    /// Lets the wave go on from the barrier that it has just executed.
    pub fn leave_barrier(&mut self, time: u64, tallies: &mut [Tally]) {
        self.clock.stall_until(time, Cause::Barrier, &mut tallies[self.next - 1]);
    }
}

/// Runs the [simple](Op::is_simple) instructions from `index` on, and returns the place after them and their work.
/// Most instructions are such, and a loop for them alone has few cases to test.
#[inline(never)]
fn run_simple(
    state: &mut State,
    clock: &mut Clock,
    unit: &mut Unit,
    ops: &[Op],
    tallies: &mut [Tally],
    mut index: usize,
) -> (usize, u64) {
    let (tallies, mut work) = (&mut tallies[..ops.len()], 0);
    while let Some(op @ Op { is_simple: true, action: Action::Compute(step), .. }) = ops.get(index) {
        tallies[index].executed += 1;
        clock.issue_simple(&op.cost, unit, &mut tallies[index]);
        step(state);
        (index, work) = (index + op.stride as usize, work + u64::from(op.work));
    }
    (index, work)
}

pub fn check_rounding(state: &State) -> Checked<()> {
    if state.scalars[MODE] & 15 == 0 { Ok(()) } else { Err(Fault::unsupported("rounding other than to the nearest")) }
}

#[cold]
fn no_code(address: Option<u64>) -> Box<Fault> {
    Fault::new(Status::MemoryFault, format!("a jump to {:#x}, where the kernel has no code", address.unwrap_or(0)))
}
