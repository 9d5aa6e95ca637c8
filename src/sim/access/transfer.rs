//! Moves data between registers and bytes, once the lanes' offsets are known to be inside them.

use super::atomics::Atomic;
use crate::isa::Part;
use crate::sim::state::{LANES, Row, State, each_lane, lanes_in, lanes_where};

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    /// Fewer than four bytes are extended, to the whole register or to one half of it.
    Load { signed: bool, part: Part },
    /// Fewer than four bytes come from the low half, or else the high one.
    Store { high: bool },
    /// The operands' rows; `row` takes the old value if it `returns`.
    Atomic { update: Atomic, operands: [usize; 2], returns: bool },
}

#[derive(Debug, Clone, Copy)]
pub struct Transfer {
    pub kind: Kind,
    /// For each lane.
    pub bytes: u32,
    /// The first row of the registers that are loaded or stored.
    pub row: usize,
}

/// Where one half of a wave reads or writes.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub half: usize,
    pub active: u32,
    pub offsets: &'a [u32; LANES],
    /// Bytes from one word of a lane to its next.
    pub stride: usize,
}

/// A pattern of offsets that allows a quicker copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    /// Every lane has this offset.
    Uniform(u32),
    /// All lanes are active, and their words lie side by side from this offset on.
    Row(u32),
    Scattered,
}

impl Lanes<'_> {
    #[inline(always)]
    pub fn pattern(&self) -> Pattern {
        let first = self.offsets[self.active.trailing_zeros() as usize % LANES];
        if self.active == u32::MAX && lanes_where(|lane| self.offsets[lane] != first.wrapping_add(4 * lane as u32)) == 0
        {
            Pattern::Row(first)
        } else if lanes_where(|lane| self.offsets[lane] != first) & self.active == 0 {
            Pattern::Uniform(first)
        } else {
            Pattern::Scattered
        }
    }

    #[inline(always)]
    fn each(&self) -> impl Iterator<Item = (usize, usize)> {
        lanes_in(self.active.into()).map(|lane| (lane % LANES, self.offsets[lane % LANES] as usize))
    }
}

#[inline(always)]
pub fn read<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    bytemuck::pod_read_unaligned(&bytes[offset..offset + N])
}

#[inline(always)]
pub fn write<const N: usize>(bytes: &mut [u8], offset: usize, value: [u8; N]) {
    bytes[offset..offset + N].copy_from_slice(&value);
}

impl Transfer {
    /// Whether, from this offset, it runs into the next word before it has filled one.
    #[inline(always)]
    pub fn straddles(&self, offset: u32) -> bool {
        offset % 4 + self.bytes.min(4) > 4
    }

    #[inline(always)]
    pub fn writes(&self) -> bool {
        !matches!(self.kind, Kind::Load { .. })
    }

    /// The transfer of one of its words alone.
    pub fn word(&self, word: usize, halves: usize) -> Transfer {
        Transfer { bytes: 4, row: self.row + word * halves, ..*self }
    }

    #[inline(always)]
    pub fn run(&self, state: &mut State, memory: &mut [u8], lanes: Lanes<'_>, pattern: Pattern) {
        match self.kind {
            Kind::Load { .. } if self.bytes >= 4 => {
                for word in 0..self.bytes as usize / 4 {
                    let (row, memory) =
                        (&mut state.rows[self.row + word * state.halves + lanes.half], &memory[word * lanes.stride..]);
                    match pattern {
                        Pattern::Row(first) => {
                            *row = bytemuck::pod_read_unaligned::<Row>(&memory[first as usize..][..4 * LANES])
                        }
                        Pattern::Uniform(all) => {
                            row.blend(&[u32::from_le_bytes(read(memory, all as usize)); LANES], lanes.active)
                        }
                        Pattern::Scattered => {
                            lanes.each().for_each(|(lane, at)| row.0[lane] = u32::from_le_bytes(read(memory, at)))
                        }
                    }
                }
            }
            Kind::Store { .. } if self.bytes >= 4 => {
                for word in 0..self.bytes as usize / 4 {
                    let (row, memory) =
                        (&state.rows[self.row + word * state.halves + lanes.half], &mut memory[word * lanes.stride..]);
                    match pattern {
                        Pattern::Row(first) => {
                            memory[first as usize..][..4 * LANES].copy_from_slice(bytemuck::bytes_of(row))
                        }
                        _ => lanes.each().for_each(|(lane, at)| write(memory, at, row.0[lane].to_le_bytes())),
                    }
                }
            }
            Kind::Load { signed, part } => {
                let mut loaded = [0; LANES];
                if self.bytes == 1 {
                    lanes.each().for_each(|(lane, at)| loaded[lane] = memory[at].into());
                } else {
                    lanes.each().for_each(|(lane, at)| loaded[lane] = u16::from_le_bytes(read(memory, at)).into());
                }
                self.finish_load(state, &loaded, signed, part, lanes.half, lanes.active);
            }
            Kind::Store { high } => {
                let (row, shift) = (&state.rows[self.row + lanes.half].0, 16 * u32::from(high));
                if self.bytes == 1 {
                    lanes.each().for_each(|(lane, at)| memory[at] = (row[lane] >> shift) as u8);
                } else {
                    lanes.each().for_each(|(lane, at)| write(memory, at, ((row[lane] >> shift) as u16).to_le_bytes()));
                }
            }
            Kind::Atomic { update, operands, returns } => self.update(state, memory, lanes, update, operands, returns),
        }
    }

    #[inline(always)]
    fn finish_load(
        &self,
        state: &mut State,
        loaded: &[u32; LANES],
        signed: bool,
        part: Part,
        half: usize,
        active: u32,
    ) {
        let spare = if signed { 32 - 8 * self.bytes } else { 0 };
        let (shift, kept) = match part {
            Part::Whole => (0, 0),
            Part::Low => (0, 0xffff_0000),
            Part::High => (16, 0xffff),
        };
        let row = &mut state.rows[self.row + half];
        let merged =
            each_lane(|lane| row.0[lane] & kept | (((loaded[lane] << spare) as i32 >> spare) as u32) << shift & !kept);
        row.blend(&merged, active);
    }

    /// Lanes take their turns in order, each seeing the last one's value.
    #[inline(never)]
    fn update(
        &self,
        state: &mut State,
        memory: &mut [u8],
        lanes: Lanes<'_>,
        update: Atomic,
        operands: [usize; 2],
        returns: bool,
    ) {
        let words = 0..self.bytes as usize / 4;
        for (lane, at) in lanes.each() {
            let rows = |first: usize| words.clone().map(move |word| (word, first + lanes.half));
            let [a, b] = operands.map(|first| {
                rows(first)
                    .map(|(word, row)| u64::from(state.rows[row + word * state.halves].0[lane]) << (32 * word))
                    .sum()
            });
            let stored = words
                .clone()
                .map(|word| u64::from(u32::from_le_bytes(read(memory, at + word * lanes.stride))) << (32 * word));
            let old = stored.sum();
            let new = update(old, a, b);
            for (word, row) in rows(self.row) {
                write(memory, at + word * lanes.stride, ((new >> (32 * word)) as u32).to_le_bytes());
                if returns {
                    state.rows[row + word * state.halves].0[lane] = (old >> (32 * word)) as u32;
                }
            }
        }
    }

    /// What lanes do that the hardware's range checks turn away: they read zero and write nothing.
    #[inline(never)]
    pub fn skip(&self, state: &mut State, half: usize, lanes: u32) {
        match self.kind {
            Kind::Load { part, .. } if self.bytes < 4 => self.finish_load(state, &[0; LANES], false, part, half, lanes),
            Kind::Load { .. } | Kind::Atomic { returns: true, .. } => {
                for word in 0..self.bytes as usize / 4 {
                    state.rows[self.row + word * state.halves + half].blend(&[0; LANES], lanes);
                }
            }
            _ => {}
        }
    }
}
