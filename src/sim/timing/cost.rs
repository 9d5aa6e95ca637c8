//! What each instruction asks of the timing model, worked out once.

use super::Parameters;
use super::parameters::Pace;
use super::ready::{Entry, PLACES};
use crate::isa::{Access, Class, Flow, Instruction, Reg, Value};
use crate::sim::alu::Rate;

/// A place in a wave's table of ready times: a register, or one of the marks below.
type Place = u16;

/// Is never written, so it pads the reads.
const NEVER: Place = Reg::SCC.0 + 1;
/// Is never read, so it pads the writes.
const UNREAD: Place = NEVER + 1;
/// Each of these holds the time at which one of the [`super::parameters::Crossings`] ends.
const VALU_TO_MEMORY: Place = NEVER + 2;
const VALU_TO_SALU: Place = NEVER + 3;
const VALU_VCC_TO_SALU: Place = NEVER + 4;
const VALU_TO_BRANCH: Place = NEVER + 5;
const SALU_TO_BRANCH: Place = NEVER + 6;
const SALU_TO_SGPR_WRITE: Place = NEVER + 7;

/// The most reads and writes of a [simple](Cost::is_simple) instruction.
pub(super) const SIMPLE_READS: usize = 3;
pub(super) const SIMPLE_WRITES: usize = 2;

/// The units that the waves of one SIMD share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pipe {
    Valu,
    Salu,
    Transcendental,
    Matrix,
}

/// Reads and writes beyond those that fit in a [`Cost`].
#[derive(Debug)]
pub struct Overflow {
    pub reads: Vec<Entry>,
    pub writes: Vec<(Entry, u16)>,
}

#[derive(Debug)]
pub struct Cost {
    pub(super) reads: [Entry; 5],
    /// Each with its latency.
    pub(super) writes: [(Entry, u16); 4],
    pub(super) overflow: Option<Box<Overflow>>,
    pub(super) pipe: Pipe,
    /// Cycles for which it holds the pipe; zero if it needs none.
    pub(super) occupies: u16,
    /// Cycles until its wave can issue again.
    pub issue: u16,
    /// Whether it keeps its order with vector arithmetic: that itself does, and the end of the wave.
    pub(super) is_vector: bool,
    /// How far its wave may run ahead while it waits in the vector unit's queue, holding up every wave's arithmetic.
    /// Zero if it waits before it issues.
    pub(super) queue: u16,
    /// The bytes that are fetched with it, where the code is too large for the instruction cache.
    pub(super) fetch_bytes: u8,
}

impl Cost {
    /// Whether it takes no time and waits for nothing.
    pub fn is_free(&self) -> bool {
        self.issue == 0 && self.reads[0] == Entry::at(NEVER) && self.fetch_bytes == 0
    }

    /// Whether it is ordinary vector arithmetic that fetches nothing, and has few reads and writes.
    pub fn is_simple(&self) -> bool {
        let is_ordinary = self.is_vector && self.pipe == Pipe::Valu && self.occupies > 0 && self.fetch_bytes == 0;
        is_ordinary && self.reads[SIMPLE_READS] == Entry::at(NEVER) && self.writes[SIMPLE_WRITES].0 == Entry::at(UNREAD)
    }
}

/// The cost of each instruction, given the rate of its arithmetic and whether a basic block starts at it.
pub fn costs(parameters: &Parameters, wave_size: u32, code: &[(&Instruction, Rate, bool)]) -> Vec<Cost> {
    let mut drafts: Vec<Draft> =
        code.iter().map(|&(instruction, rate, _)| Draft::of(parameters, wave_size, instruction, rate)).collect();
    for (index, &(instruction, ..)) in code.iter().enumerate() {
        let is_hint = &*instruction.opcode.name == "s_delay_alu";
        if is_hint {
            apply_hint(&mut drafts, index, instruction.immediate());
        }
        let Some(previous) = index.checked_sub(1).map(|previous| &mut drafts[previous]) else { continue };
        let is_control =
            matches!(instruction.opcode.class, Class::Wait | Class::Nop) || &*instruction.opcode.name == "s_clause";
        match previous.class {
            Class::Valu if is_control => previous.issue = previous.issue.max(parameters.crossings.valu_to_next_control),
            Class::Vmem if &*instruction.opcode.name == "s_clause" => {
                previous.issue = parameters.crossings.valu_to_next_control
            }
            // A hint is issued with the instruction before it, unless that one waits.
            Class::Wait if is_hint => previous.issue += parameters.beat,
            _ => {}
        }
    }
    drop_needless_places(&mut drafts, code.iter().map(|&(.., starts_block)| starts_block));
    let mut costs: Vec<Cost> = drafts.into_iter().map(Draft::pack).collect();
    let bytes: u64 = code.iter().map(|(instruction, ..)| u64::from(instruction.size)).sum();
    if bytes > parameters.instruction_cache_bytes.into() {
        // Pieces start with their blocks rather than at addresses, so that a nop elsewhere does not move them all.
        let mut first = 0;
        for (index, &(instruction, _, starts_block)) in code.iter().enumerate() {
            if starts_block || costs[first].fetch_bytes >= 64 {
                first = index;
            }
            costs[first].fetch_bytes += instruction.size.min(32);
        }
    }
    costs
}

/// Vector arithmetic starts in order. So it need not wait for what an earlier one in its block has waited for, and
/// need not mark its time for memory instructions if the very next instruction marks a later one.
fn drop_needless_places(drafts: &mut [Draft], starts_block: impl Iterator<Item = bool>) {
    // For each place, the block in which it was last waited for, unless it has been written since.
    let (mut awaited, mut block) = ([0_u32; PLACES], 1);
    for (draft, starts_block) in drafts.iter_mut().zip(starts_block) {
        block += u32::from(starts_block);
        if draft.is_vector {
            draft.reads.retain(|&place| std::mem::replace(&mut awaited[usize::from(place) % PLACES], block) != block);
        }
        draft.writes.iter().for_each(|&(place, _)| awaited[usize::from(place) % PLACES] = 0);
    }
    let mut is_overwritten = false;
    for draft in drafts.iter_mut().rev() {
        if draft.class == Class::Valu {
            draft.writes.retain(|&(place, _)| place != VALU_TO_MEMORY || !is_overwritten);
        }
        let is_hint = draft.issue == 0 && draft.reads.is_empty();
        is_overwritten = draft.class == Class::Valu || (is_overwritten && is_hint);
    }
}

struct Draft {
    class: Class,
    reads: Vec<Place>,
    /// Its first result comes first.
    writes: Vec<(Place, u16)>,
    pipe: Pipe,
    occupies: u16,
    issue: u16,
    is_vector: bool,
    queue: u16,
}

impl Draft {
    fn of(parameters: &Parameters, wave_size: u32, instruction: &Instruction, rate: Rate) -> Draft {
        let (class, beat, crossings) = (instruction.opcode.class, parameters.beat, &parameters.crossings);
        let (pipe, pace) = match class {
            Class::Valu => vector_pace(parameters, wave_size, rate),
            Class::Salu => (Pipe::Salu, Pace { interval: beat, latency: parameters.salu_latency }),
            _ => (Pipe::Salu, Pace { interval: 0, latency: 0 }),
        };
        let mut draft = Draft {
            class,
            reads: Vec::new(),
            writes: Vec::new(),
            pipe,
            occupies: pace.interval,
            issue: if pipe == Pipe::Valu && !matches!(rate, Rate::Matrix { .. }) { pace.interval } else { beat },
            is_vector: class == Class::Valu || instruction.opcode.flow == Flow::End,
            queue: if class == Class::Valu { parameters.vector_queue * pace.latency } else { 0 },
        };
        let name = &*instruction.opcode.name;
        // A carry that is thrown away still goes to the scalar registers.
        let discards = instruction.operands[..instruction.results()].iter().any(|result| result.value == Value::Null);
        let mut scalar_result = discards.then_some(Reg(0));
        for (registers, access) in instruction.effects(wave_size) {
            if access != Access::Write {
                draft.reads.extend(registers.iter().map(|reg| reg.0));
            }
            if access == Access::Read || (registers.first == Reg::SCC && class == Class::Salu) {
                continue;
            }
            let mut latency = pace.latency;
            if !registers.is_vector() {
                scalar_result = Some(registers.first);
                // VCC and EXEC are forwarded to the next vector instruction.
                if class == Class::Valu && registers.first.0 >= Reg::SGPRS {
                    latency = beat;
                }
            }
            if latency > 0 {
                draft.writes.extend(registers.iter().map(|reg| (reg.0, latency)));
            }
        }
        let immediate = instruction.immediate();
        match class {
            Class::Valu => {
                draft.writes.push((VALU_TO_MEMORY, crossings.valu_to_memory + draft.issue - beat));
                if let Some(reg) = scalar_result {
                    draft.reads.push(SALU_TO_SGPR_WRITE);
                    draft.writes.push((VALU_TO_BRANCH, crossings.valu_mask_to_branch));
                    draft.writes.push(match reg {
                        Reg::VCC => (VALU_VCC_TO_SALU, crossings.valu_vcc_to_salu),
                        _ => (VALU_TO_SALU, crossings.valu_sgpr_to_salu),
                    });
                    // The hardware makes this wait itself, before issue.
                    draft.queue = 0;
                }
            }
            Class::Salu => {
                draft.reads.extend([VALU_TO_SALU, VALU_VCC_TO_SALU]);
                draft.writes.push((SALU_TO_BRANCH, crossings.salu_to_branch));
                if scalar_result.is_some() {
                    draft.writes.push((SALU_TO_SGPR_WRITE, crossings.salu_to_sgpr_write));
                }
            }
            Class::Vmem | Class::Lds => draft.reads.push(VALU_TO_MEMORY),
            Class::Smem => draft.reads.extend([VALU_TO_SALU, SALU_TO_SGPR_WRITE]),
            Class::Nop if name == "s_nop" => draft.issue = ((immediate & 0x7f) + 1) * beat,
            _ if name == "s_sleep" => draft.issue = ((immediate & 0x7f) * 64).saturating_sub(28).max(beat),
            _ if name == "s_delay_alu" => draft.issue = 0,
            _ if name == "s_waitcnt_depctr" => {
                // Each field that is not all ones waits: va_vdst, va_sdst, va_vcc and sa_sdst.
                let fields =
                    [(0xf000, VALU_TO_MEMORY), (0x0e00, VALU_TO_BRANCH), (2, VALU_TO_BRANCH), (1, SALU_TO_SGPR_WRITE)];
                draft.reads.extend(fields.iter().filter(|(bits, _)| immediate & bits == 0).map(|&(_, mark)| mark));
                draft.issue = 0;
            }
            _ if name.starts_with("s_cbranch_scc") => draft.reads.push(SALU_TO_BRANCH),
            _ if matches!(instruction.opcode.flow, Flow::Branch | Flow::Call | Flow::Indirect) => {
                draft.reads.extend([SALU_TO_BRANCH, VALU_TO_BRANCH]);
            }
            _ => {}
        }
        draft
    }

    fn pack(mut self) -> Cost {
        self.reads.sort_unstable();
        self.reads.dedup();
        // A result that is ready by the next issue delays nothing.
        self.writes.retain(|&(_, latency)| latency > self.issue || self.queue > 0);
        let mut reads = self.reads.into_iter().map(Entry::at);
        let mut writes = self.writes.into_iter().map(|(place, latency)| (Entry::at(place), latency));
        let first_reads = std::array::from_fn(|_| reads.next().unwrap_or(Entry::at(NEVER)));
        let first_writes = std::array::from_fn(|_| writes.next().unwrap_or((Entry::at(UNREAD), 0)));
        let overflows = reads.len() + writes.len() > 0;
        Cost {
            reads: first_reads,
            writes: first_writes,
            overflow: overflows.then(|| Box::new(Overflow { reads: reads.collect(), writes: writes.collect() })),
            pipe: self.pipe,
            occupies: self.occupies,
            issue: self.issue,
            is_vector: self.is_vector,
            queue: self.queue,
            fetch_bytes: 0,
        }
    }
}

fn vector_pace(parameters: &Parameters, wave_size: u32, rate: Rate) -> (Pipe, Pace) {
    let (pipe, pace) = match rate {
        Rate::Full => (Pipe::Valu, parameters.valu),
        Rate::Wide => (Pipe::Valu, parameters.wide),
        Rate::Multiply => (Pipe::Valu, parameters.multiply),
        Rate::Transcendental if parameters.transcendental_pipe => (Pipe::Transcendental, parameters.transcendental),
        Rate::Transcendental => (Pipe::Valu, parameters.transcendental),
        Rate::Double => (Pipe::Valu, parameters.double),
        Rate::DoubleTranscendental => (Pipe::Valu, parameters.double_transcendental),
        Rate::Matrix { size, depth, blocks, bits } => {
            let cycles = parameters.matrix_cycles(size, depth, blocks, bits);
            return (
                if parameters.is_rdna() { Pipe::Valu } else { Pipe::Matrix },
                Pace { interval: cycles, latency: cycles },
            );
        }
    };
    let second_pass = if parameters.is_rdna() && wave_size == 64 { pace.interval } else { 0 };
    (pipe, Pace { interval: pace.interval + second_pass, latency: pace.latency + second_pass })
}

/// Makes the two instructions that an `s_delay_alu` names wait, before they issue, for the earlier ones that it names.
fn apply_hint(drafts: &mut [Draft], hint: usize, bits: u16) {
    let issued = |index: &usize| drafts[*index].issue > 0;
    let targets: Vec<usize> = (hint + 1..drafts.len()).filter(issued).take(6).collect();
    for (skip, dependency) in [(0, bits & 15), (usize::from(bits >> 4 & 7), bits >> 7 & 15)] {
        let Some(&target) = targets.get(skip) else { continue };
        let (pipe, distance) = match dependency {
            0 => continue,
            1..=4 => (Pipe::Valu, dependency - 1),
            5..=7 => (Pipe::Transcendental, dependency - 5),
            _ => (Pipe::Salu, 0),
        };
        const REACH: usize = 32;
        let mut earlier =
            (0..target).rev().take(REACH).filter(|&at| drafts[at].pipe == pipe && drafts[at].occupies > 0);
        // A result of the earlier instruction stands for it, unless a later one has overwritten that.
        let result = earlier.nth(distance.into()).and_then(|producer| {
            let stands = |&place: &Place| {
                let mut later = drafts[producer + 1..target].iter().flat_map(|draft| &draft.writes);
                !(NEVER..Reg::VGPR.0).contains(&place) && later.all(|&(written, _)| written != place)
            };
            drafts[producer].writes.first().map(|&(place, _)| place).filter(stands)
        });
        drafts[target].reads.extend(result);
        drafts[target].queue = 0;
    }
}
