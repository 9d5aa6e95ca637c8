//! Which cache holds each line.
//!
//! Every cache is fully associative and evicts its oldest line, so it holds a line exactly if fewer lines than its
//! capacity have entered since. That takes one comparison, and no figure depends on where a buffer happens to lie.

use bytemuck::{Pod, Zeroable};

use super::Parameters;

/// The caches, as places in a line's stamps: each compute unit's own comes first.
const MIDDLE: usize = 2;
const L2: usize = 3;
pub const SCALAR: usize = 4;
const CACHES: usize = 5;

/// Lines that are tracked at once, which is several times what the largest cache holds.
const MOST_LINES: usize = 1 << 19;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Line {
    /// When its latest fill arrives.
    ready: u64,
    number: u32,
    /// How many lines had entered each cache when this one did.
    stamps: [u32; CACHES],
}

/// What the lines of one instruction needed.
#[derive(Debug, Default, Clone, Copy)]
pub struct Fetched {
    /// When the last of them arrives, bandwidth aside.
    pub ready: u64,
    pub beyond_first_cache: u32,
    pub from_memory: u32,
}

pub struct Caches {
    lines: Vec<Line>,
    entered: [u32; CACHES],
    capacity: [u32; CACHES],
    latency: [u32; CACHES],
    memory_latency: u32,
}

impl Caches {
    /// Empty caches over `bytes` of memory.
    pub fn new(parameters: &Parameters, bytes: u64) -> Caches {
        let [first, middle, last] = parameters.vector_caches;
        let levels = [first, first, middle, last, parameters.scalar_cache];
        let capacity = levels.map(|level| level.bytes / parameters.line_bytes);
        let lines = ((bytes / u64::from(parameters.line_bytes)) as usize + 1).next_power_of_two().min(MOST_LINES);
        Caches {
            lines: bytemuck::zeroed_vec(lines),
            entered: capacity,
            capacity,
            latency: levels.map(|level| level.latency),
            memory_latency: parameters.memory_latency,
        }
    }

    #[inline(always)]
    fn line(lines: &mut [Line], number: u32) -> &mut Line {
        let line = &mut lines[number as usize & (lines.len() - 1)];
        if line.number != number {
            *line = Line { number, ..Line::zeroed() };
        }
        line
    }

    /// Reads lines at time `now`, through the cache `first` or else straight from the L2.
    #[inline(always)]
    pub fn read(&mut self, numbers: &[u32], first: Option<usize>, now: u64) -> Fetched {
        let mut fetched = Fetched { ready: now, ..Fetched::default() };
        let slowest = now + u64::from(self.memory_latency);
        for &number in numbers {
            let line = Caches::line(&mut self.lines, number);
            let mut holds = |cache: usize| {
                let held = self.entered[cache].wrapping_sub(line.stamps[cache]) < self.capacity[cache];
                if !held {
                    self.entered[cache] = self.entered[cache].wrapping_add(1);
                    line.stamps[cache] = self.entered[cache];
                }
                held.then_some(self.latency[cache])
            };
            let hit = first.and_then(&mut holds);
            let latency = hit.or_else(|| first.and_then(|_| holds(MIDDLE))).or_else(|| holds(L2));
            // A wave that is ahead in time may have asked first; this one need not wait longer than by itself.
            let ready = latency.map_or(slowest, |latency| line.ready.clamp(now + u64::from(latency), slowest));
            line.ready = if hit.is_some() { line.ready.min(ready) } else { ready };
            fetched.ready = fetched.ready.max(ready);
            fetched.beyond_first_cache += u32::from(hit.is_none());
            fetched.from_memory += u32::from(latency.is_none());
        }
        fetched
    }

    /// Writes lines through to the L2 at time `now`.
    #[inline(always)]
    pub fn write(&mut self, numbers: &[u32], now: u64) -> Fetched {
        let mut from_memory = 0;
        for &number in numbers {
            let line = Caches::line(&mut self.lines, number);
            if self.entered[L2].wrapping_sub(line.stamps[L2]) >= self.capacity[L2] {
                self.entered[L2] = self.entered[L2].wrapping_add(1);
                line.stamps[L2] = self.entered[L2];
                from_memory += 1;
            }
        }
        Fetched { ready: now + u64::from(self.latency[L2]), beyond_first_cache: numbers.len() as u32, from_memory }
    }
}
