//! The cycles in which a unit is busy.

/// One bit a cycle. Bookings may come in any order of time.
#[derive(Debug, Default, Clone)]
pub struct Calendar {
    words: Vec<u64>,
    first_word: u64,
}

impl Calendar {
    /// Books the first `cycles` free cycles from `from` on, at least one, and returns the time after the last.
    #[inline(always)]
    pub fn book(&mut self, from: u64, cycles: u32) -> u64 {
        if let Some(word) = self.words.get_mut((from / 64).wrapping_sub(self.first_word) as usize) {
            let (offset, old) = (from % 64, *word);
            // The commonest case by far, in which the host need not wait for the word to know the time.
            if cycles == 1 && old >> offset & 1 == 0 {
                *word = old | 1 << offset;
                return from + 1;
            }
            let free = !old & u64::MAX << offset;
            let end = free.trailing_zeros() + cycles;
            let wanted = u64::MAX.wrapping_shr(64_u32.wrapping_sub(cycles)).wrapping_shl(end - cycles);
            if end <= 64 && free & wanted == wanted {
                *word |= wanted;
                return (from & !63) + u64::from(end);
            }
        }
        self.book_scattered(from, cycles)
    }

    #[cold]
    fn book_scattered(&mut self, from: u64, mut cycles: u32) -> u64 {
        let mut time = from.max(self.first_word * 64);
        while cycles > 0 {
            let index = (time / 64 - self.first_word) as usize;
            if index >= self.words.len() {
                self.words.resize(index + 64, 0);
            }
            let (word, start) = (&mut self.words[index], time & !63);
            let mut free = !*word & u64::MAX << (time % 64);
            time = start + 64;
            while free != 0 && cycles > 0 {
                let first = free.trailing_zeros();
                let run = (free >> first).trailing_ones().min(cycles);
                let taken = u64::MAX >> (64 - run) << first;
                (*word, free, cycles) = (*word | taken, free & !taken, cycles - run);
                if cycles == 0 {
                    time = start + u64::from(first + run);
                }
            }
        }
        time
    }

    /// Keeps others out from `from` until `until`, for as much of that time as is free.
    #[cold]
    pub fn hold(&mut self, from: u64, until: u64) {
        let mut time = from;
        while time < until {
            let cycles = (until - time).min(64 - time % 64);
            if let Some(word) = self.words.get_mut((time / 64).wrapping_sub(self.first_word) as usize) {
                *word |= u64::MAX >> (64 - cycles) << (time % 64);
            }
            time += cycles;
        }
    }

    /// Drops the cycles before `time`, which nobody will ask for again.
    pub fn forget_before(&mut self, time: u64) {
        let stale = (time / 64).saturating_sub(self.first_word);
        self.words.drain(..self.words.len().min(stale as usize));
        self.first_word += stale;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_a_set_of_busy_cycles(bookings in prop::collection::vec((0_u64..400, 1_u32..80), 1..40)) {
            let (mut calendar, mut busy) = (Calendar::default(), BTreeSet::new());
            for (place, (offset, cycles)) in bookings.into_iter().enumerate() {
                let floor = 50 * place as u64;
                calendar.forget_before(floor);
                let free: Vec<u64> = (floor + offset..).filter(|cycle| !busy.contains(cycle)).take(cycles as usize).collect();
                prop_assert_eq!(calendar.book(floor + offset, cycles), free[free.len() - 1] + 1);
                busy.extend(free);
            }
        }
    }
}
