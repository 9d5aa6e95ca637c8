//! Sets of registers, by 16-bit halves.

use std::ops::{BitAndAssign, BitOrAssign, SubAssign};

use crate::isa::{Reg, Registers};

const WORDS: usize = Reg::COUNT / 32;
const VECTOR_START: usize = Reg::VGPR.0 as usize / 32;
const LOW_HALVES: u64 = 0x5555_5555_5555_5555;

#[derive(Clone, PartialEq, Eq)]
pub struct RegisterSet([u64; WORDS]);

impl RegisterSet {
    pub const EMPTY: RegisterSet = RegisterSet([0; WORDS]);
    pub const FULL: RegisterSet = RegisterSet([u64::MAX; WORDS]);

    pub fn of(ranges: &[Registers]) -> RegisterSet {
        let mut set = RegisterSet::EMPTY;
        ranges.iter().for_each(|&registers| set.insert(registers));
        set
    }

    /// Each register's word and bits.
    fn places(registers: Registers) -> impl Iterator<Item = (usize, u64)> {
        registers.iter().map(move |reg| (usize::from(reg.0 / 32), (registers.part as u64) << (reg.0 % 32 * 2)))
    }

    pub fn insert(&mut self, registers: Registers) {
        Self::places(registers).for_each(|(word, bits)| self.0[word] |= bits);
    }

    pub fn remove(&mut self, registers: Registers) {
        Self::places(registers).for_each(|(word, bits)| self.0[word] &= !bits);
    }

    pub fn meets(&self, registers: Registers) -> bool {
        Self::places(registers).any(|(word, bits)| self.0[word] & bits != 0)
    }

    /// Takes the vector registers of `other`, and keeps its own scalar ones.
    pub fn replace_vectors(&mut self, other: &RegisterSet) {
        self.0[VECTOR_START..].copy_from_slice(&other.0[VECTOR_START..]);
    }

    pub fn vectors(&self) -> u16 {
        count(self.0[VECTOR_START..].iter().copied())
    }

    /// The numbered scalar registers and VCC, which are the ones that a compiler allocates.
    pub fn scalars(&self) -> u16 {
        let (whole, rest) = (usize::from(Reg::TTMP.0 / 32), Reg::TTMP.0 % 32);
        count(self.0[..whole].iter().copied().chain([self.0[whole] & ((1 << (2 * rest)) - 1)]))
    }
}

fn count(words: impl Iterator<Item = u64>) -> u16 {
    words.filter(|&word| word != 0).map(|word| ((word | word >> 1) & LOW_HALVES).count_ones() as u16).sum()
}

impl BitOrAssign<&RegisterSet> for RegisterSet {
    fn bitor_assign(&mut self, other: &RegisterSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }
}

impl BitAndAssign<&RegisterSet> for RegisterSet {
    fn bitand_assign(&mut self, other: &RegisterSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }
}

impl SubAssign<&RegisterSet> for RegisterSet {
    fn sub_assign(&mut self, other: &RegisterSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }
}
