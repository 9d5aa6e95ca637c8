//! A wave's table of the times at which its results are ready.

use std::ops::{Index, IndexMut};

pub const PLACES: usize = 1024;

/// A place that is known to be in the table, so that the simulator's innermost loop need not check it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry(u16);

impl Entry {
    pub fn at(place: u16) -> Entry {
        Entry(place % PLACES as u16)
    }
}

pub struct ReadyTimes(Box<[u64; PLACES]>);

impl Default for ReadyTimes {
    fn default() -> ReadyTimes {
        ReadyTimes(bytemuck::zeroed_box())
    }
}

impl Index<Entry> for ReadyTimes {
    type Output = u64;

    #[inline(always)]
    fn index(&self, entry: Entry) -> &u64 {
        // SAFETY: only `Entry::at` makes an entry, and it keeps it below `PLACES`.
        unsafe { self.0.get_unchecked(usize::from(entry.0)) }
    }
}

impl IndexMut<Entry> for ReadyTimes {
    #[inline(always)]
    fn index_mut(&mut self, entry: Entry) -> &mut u64 {
        // SAFETY: as in `index`.
        unsafe { self.0.get_unchecked_mut(usize::from(entry.0)) }
    }
}
