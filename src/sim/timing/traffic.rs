//! What one memory instruction asks of the caches and the LDS banks.

use super::Parameters;
use crate::sim::state::{LANES, lanes_in, lanes_where};

pub struct Traffic {
    /// One entry for each run of neighbouring lanes on one line.
    pub(super) lines: Vec<u32>,
    /// Bytes moved to or from global memory.
    pub(super) bytes: u32,
    /// Cycles for which it holds the LDS.
    pub(super) lds_passes: u32,
    line_shift: u32,
    banks: u32,
    /// The last pass in which each LDS word was asked for, so that lanes which share a word count once.
    asked: Box<[u16; 1 << 16]>,
    pass: u16,
}

impl Traffic {
    pub fn new(parameters: &Parameters) -> Traffic {
        let (line_shift, banks) = (parameters.line_bytes.ilog2(), parameters.lds_banks);
        Traffic {
            lines: Vec::new(),
            bytes: 0,
            lds_passes: 0,
            line_shift,
            banks,
            asked: bytemuck::zeroed_box(),
            pass: 0,
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.lines.clear();
        (self.bytes, self.lds_passes) = (0, 0);
    }

    pub fn reached_global(&self) -> bool {
        !self.lines.is_empty()
    }

    pub fn reached_lds(&self) -> bool {
        self.lds_passes > 0
    }

    /// One access to the bytes from `position` on, among all of memory's.
    #[inline(always)]
    pub fn span(&mut self, position: u64, bytes: u32) {
        let [first, last] = [position, position + u64::from(bytes) - 1].map(|byte| (byte >> self.line_shift) as u32);
        self.lines.extend(first..last.wrapping_add(1));
        self.bytes += bytes;
    }

    /// An access of `bytes` by each of `lanes`, at offsets from a `position` that starts a line.
    #[inline(always)]
    pub fn scattered(&mut self, position: u64, offsets: &[u32; LANES], lanes: u32, bytes: u32) {
        let (shift, first_line) = (self.line_shift, (position >> self.line_shift) as u32);
        let mut below = [0; LANES];
        below[1..].copy_from_slice(&offsets[..LANES - 1]);
        let moved = lanes_where(|lane| (offsets[lane] ^ below[lane]) >> shift != 0);
        let mut previous = None;
        for lane in lanes_in((lanes & (moved | !(lanes << 1))).into()) {
            let line = first_line.wrapping_add(offsets[lane % LANES] >> shift);
            if previous.replace(line) != Some(line) {
                self.lines.push(line);
            }
        }
        self.bytes += bytes.max(4) * lanes.count_ones();
    }

    /// Atomics on one address take turns, so each lane but the first there asks for the line again.
    #[inline(always)]
    pub fn contended(&mut self, position: u64, offsets: &[u32; LANES], mut lanes: u32) {
        while lanes != 0 {
            let offset = offsets[lanes.trailing_zeros() as usize % LANES];
            let rivals = lanes & lanes_where(|lane| offsets[lane] == offset);
            let line = ((position + u64::from(offset)) >> self.line_shift) as u32;
            self.lines.extend(std::iter::repeat_n(line, rivals.count_ones() as usize - 1));
            lanes &= !rivals;
        }
    }

    /// An LDS access of `bytes` a lane in which no two lanes want different words of one bank.
    #[inline(always)]
    pub fn lds_without_conflict(&mut self, bytes: u32) {
        self.lds_passes += (bytes.next_power_of_two().max(4) * LANES as u32 / 4).div_ceil(self.banks);
    }

    /// An LDS access of `bytes` by each of `lanes`. Lanes are served in groups that fill the banks, and a group takes
    /// as many passes as its busiest bank has words. Atomics cannot share a word.
    #[inline(always)]
    pub fn lds(&mut self, offsets: &[u32; LANES], lanes: u32, bytes: u32, shares: bool) {
        let unit = bytes.next_power_of_two().max(4);
        let group = (self.banks * 4 / unit).min(LANES as u32);
        let (shift, bank_mask) = (unit.ilog2(), self.banks * 4 / unit - 1);
        for first in (0..LANES as u32).step_by(group as usize) {
            self.pass = self.pass.wrapping_add(1);
            if self.pass == 0 {
                self.asked.fill(0);
                self.pass = 1;
            }
            let mut words = [0_u8; 64];
            for lane in lanes_in((lanes & u32::MAX >> (32 - group) << first).into()) {
                let word = offsets[lane % LANES] >> shift;
                let is_new = std::mem::replace(&mut self.asked[usize::from(word as u16)], self.pass) != self.pass;
                words[(word & bank_mask) as usize % 64] += u8::from(is_new | !shares);
            }
            self.lds_passes += u32::from(words.into_iter().fold(0, u8::max));
        }
    }
}
