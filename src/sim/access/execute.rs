//! Forms a vector memory instruction's addresses, finds where they lead, and checks them.

use super::buffer::{BufferAddress, Placed};
use super::transfer::{self, Kind, Lanes, Pattern, Transfer};
use super::{Access, Address};
use crate::record::Status;
use crate::sim::fault::{Checked, Fault};
use crate::sim::memory::{Memory, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::sim::state::{EXEC, FLAT_SCRATCH, LANES, M0, State, each_lane, lanes_in, lanes_where};
use crate::sim::timing::Traffic;

/// A byte whose last writer is wanted.
#[derive(Debug, Clone, Copy)]
pub struct Watch {
    pub region: usize,
    pub offset: u32,
    /// The lane that wrote it, in the latest instruction.
    pub lane: Option<usize>,
}

/// The memories that a wave can reach.
pub struct Spaces<'a> {
    pub memory: &'a mut Memory,
    pub lds: &'a mut [u8],
    /// The place of the wave's scratch among the regions.
    pub scratch: usize,
    pub traffic: &'a mut Traffic,
    pub watch: &'a mut Option<Watch>,
}

impl Access {
    /// Carries the instruction out, and leaves what it touched in `spaces.traffic`.
    #[inline(always)]
    pub fn execute(&self, state: &mut State, spaces: &mut Spaces<'_>) -> Checked<()> {
        spaces.traffic.clear();
        self.simd.run(
            #[inline(always)]
            || {
                for half in 0..state.halves {
                    let active = state.scalars[EXEC + half];
                    if active != 0 {
                        self.execute_half(&mut Half { state, spaces, half, access: self }, active)?;
                    }
                }
                self.after.iter().for_each(|step| step(state));
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn execute_half(&self, half: &mut Half<'_, '_>, active: u32) -> Checked<()> {
        let (state, (offset, transfer)) = (&*half.state, &self.transfers[0]);
        let row = |row: usize| &state.rows[row + half.half].0;
        let wide_offset = i64::from(*offset) as u64;
        let addresses = match self.address {
            Address::Lds { row: first } => {
                let bases = *row(first);
                for (offset, transfer) in &self.transfers {
                    half.lds(transfer, &each_lane(|lane| bases[lane].wrapping_add(*offset as u32)), active)?;
                }
                return Ok(());
            }
            Address::Scratch { base, row: first } => {
                let (base, offsets) =
                    (state.scalars[base].wrapping_add(*offset as u32), first.map_or(&[0; LANES], row));
                return half.scratch(transfer, &each_lane(|lane| base.wrapping_add(offsets[lane])), active);
            }
            Address::Buffer(address) => return half.buffer(transfer, address, *offset as u32, active),
            Address::Based { base, row: first } => {
                let (base, offsets) = (state.pair(base).wrapping_add(wide_offset), row(first));
                each_lane(|lane| base.wrapping_add(offsets[lane].into()))
            }
            Address::Pair { row: first, .. } => {
                let (low, high) = (row(first), row(first + state.halves));
                each_lane(|lane| (u64::from(high[lane]) << 32 | u64::from(low[lane])).wrapping_add(wide_offset))
            }
        };
        let global = if self.is_flat() { half.apertures(transfer, &addresses, active)? } else { active };
        half.global(transfer, &addresses, 4, global)?;
        if self.to_lds { half.forward_to_lds(transfer, *offset as u32, active) } else { Ok(()) }
    }
}

/// One half of a wave, in the middle of an instruction.
struct Half<'a, 'b> {
    state: &'a mut State,
    spaces: &'a mut Spaces<'b>,
    half: usize,
    access: &'a Access,
}

/// Compiles a method's body once for each host instruction set, rather than once for each of its callers.
macro_rules! in_simd {
    ($half:ident, $body:expr) => {
        $half.access.simd.run(
            #[inline(always)]
            || $body,
        )
    };
}

impl Half<'_, '_> {
    fn lane(&self, lanes: u32) -> usize {
        self.half * LANES + lanes.trailing_zeros() as usize
    }

    /// Serves the lanes region by region. A lane's words are `stride` bytes apart.
    #[inline(never)]
    fn global(&mut self, transfer: &Transfer, addresses: &[u64; LANES], stride: usize, mut active: u32) -> Checked<()> {
        in_simd!(self, {
            let (bytes, writes) = (transfer.bytes, transfer.writes());
            let is_spread = stride != 4 && bytes > 4;
            let last_word = if is_spread { (bytes / 4 - 1) * stride as u32 } else { 0 };
            while active != 0 {
                let first = addresses[active.trailing_zeros() as usize % LANES];
                let place = Memory::place_of(first);
                let (base, limit) = self.spaces.memory.regions.get(place).map_or((0, 0), |region| {
                    (region.base, region.limit(if is_spread { 4 } else { bytes }, writes).saturating_sub(last_word))
                });
                if first.wrapping_sub(base) >= limit.into() {
                    return Err(self.spaces.memory.fault(first, bytes, writes).in_lane(self.lane(active)));
                }
                let inside = active & lanes_where(|lane| addresses[lane].wrapping_sub(base) < limit.into());
                let offsets = each_lane(|lane| addresses[lane].wrapping_sub(base) as u32);
                self.serve(transfer, place, Lanes { half: self.half, active: inside, offsets: &offsets, stride });
                active &= !inside;
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn serve(&mut self, transfer: &Transfer, place: usize, lanes: Lanes<'_>) {
        let (region, pattern) = (&mut self.spaces.memory.regions[place], lanes.pattern());
        transfer.run(self.state, &mut region.bytes, lanes, pattern);
        let (pieces, bytes) = if lanes.stride == 4 { (1, transfer.bytes) } else { (transfer.bytes.div_ceil(4), 4) };
        for piece in 0..pieces as usize {
            let position = region.position + (piece * lanes.stride) as u64;
            match pattern {
                Pattern::Row(first) if bytes == 4 => {
                    self.spaces.traffic.span(position + u64::from(first), 4 * LANES as u32)
                }
                _ => self.spaces.traffic.scattered(position, lanes.offsets, lanes.active, bytes),
            }
        }
        if matches!(transfer.kind, Kind::Atomic { .. }) {
            self.spaces.traffic.contended(region.position, lanes.offsets, lanes.active);
        }
        if let Some(watch) = self.spaces.watch.as_mut().filter(|watch| watch.region == place && transfer.writes()) {
            let covers = |lane: &usize| watch.offset.wrapping_sub(lanes.offsets[*lane]) < transfer.bytes;
            watch.lane = lanes_in(lanes.active.into())
                .filter(covers)
                .last()
                .map(|lane| lanes.half * LANES + lane)
                .or(watch.lane);
        }
    }

    /// Past the work-group's LDS, a load gives zero, as compilers expect when they load speculatively.
    #[inline(never)]
    fn lds(&mut self, transfer: &Transfer, offsets: &[u32; LANES], active: u32) -> Checked<()> {
        in_simd!(self, {
            let size = self.spaces.lds.len() as u32;
            let limit = (size + 1).saturating_sub(transfer.bytes);
            let outside = active & lanes_where(|lane| offsets[lane] >= limit);
            if outside != 0 {
                self.outside_lds(transfer, offsets, outside)?;
            }
            let lanes = Lanes { half: self.half, active: active & !outside, offsets, stride: 4 };
            if lanes.active == 0 {
                self.spaces.traffic.lds_without_conflict(transfer.bytes);
                return Ok(());
            }
            let (pattern, shares) = (lanes.pattern(), !matches!(transfer.kind, Kind::Atomic { .. }));
            transfer.run(self.state, self.spaces.lds, lanes, pattern);
            match pattern {
                Pattern::Row(_) | Pattern::Uniform(_) if shares => {
                    self.spaces.traffic.lds_without_conflict(transfer.bytes)
                }
                _ => self.spaces.traffic.lds(offsets, lanes.active, transfer.bytes, shares),
            }
            Ok(())
        })
    }

    #[cold]
    fn outside_lds(&mut self, transfer: &Transfer, offsets: &[u32; LANES], lanes: u32) -> Checked<()> {
        if transfer.writes() {
            let (offset, size) = (offsets[lanes.trailing_zeros() as usize] as i32, self.spaces.lds.len());
            let what = format!("a write of {} bytes at byte {offset} of LDS, which has {size}", transfer.bytes);
            return Err(Fault::new(Status::MemoryFault, what).in_lane(self.lane(lanes)));
        }
        if transfer.bytes <= 4 {
            transfer.skip(self.state, self.half, lanes);
            return Ok(());
        }
        (0..transfer.bytes / 4).try_for_each(|word| {
            let offsets = each_lane(|lane| offsets[lane].wrapping_add(4 * word));
            self.lds(&transfer.word(word as usize, self.state.halves), &offsets, lanes)
        })
    }

    /// Scratch interleaves the lanes' words, so that a spill fills whole lines.
    #[inline(never)]
    fn scratch(&mut self, transfer: &Transfer, offsets: &[u32; LANES], active: u32) -> Checked<()> {
        in_simd!(self, {
            let (region, wave_size) =
                (&self.spaces.memory.regions[self.spaces.scratch], (self.state.halves * LANES) as u32);
            let size = region.size / wave_size;
            let limit = (size + 1).saturating_sub(transfer.bytes);
            let outside = active & lanes_where(|lane| offsets[lane] >= limit);
            if outside != 0 || self.state.pair(FLAT_SCRATCH) != region.base {
                return Err(self.scratch_fault(transfer, offsets, outside, size));
            }
            let first_lane = (self.half * LANES) as u32;
            let interleaved = |offset: u32, lane: usize| {
                (offset & !3).wrapping_mul(wave_size).wrapping_add(4 * (first_lane + lane as u32) + offset % 4)
            };
            let straddling = active & lanes_where(|lane| transfer.straddles(offsets[lane]));
            for lane in lanes_in(straddling.into()) {
                self.piecemeal(transfer, self.spaces.scratch, lane, &|byte| interleaved(offsets[lane] + byte, lane));
            }
            let offsets = each_lane(|lane| interleaved(offsets[lane], lane));
            let lanes = Lanes {
                half: self.half,
                active: active & !straddling,
                offsets: &offsets,
                stride: 4 * wave_size as usize,
            };
            if lanes.active != 0 {
                self.serve(transfer, self.spaces.scratch, lanes);
            }
            Ok(())
        })
    }

    #[cold]
    fn scratch_fault(&self, transfer: &Transfer, offsets: &[u32; LANES], outside: u32, size: u32) -> Box<Fault> {
        let Some(&offset) = offsets.get(outside.trailing_zeros() as usize) else {
            return Fault::new(Status::MemoryFault, "scratch is used, and its base was not set up");
        };
        let verb = if transfer.writes() { "write" } else { "read" };
        let what =
            format!("a {verb} of {} bytes at byte {} of scratch, which has {size}", transfer.bytes, offset as i32);
        Fault::new(Status::MemoryFault, what).in_lane(self.lane(outside))
    }

    /// Serves a lane whose bytes are not side by side in scratch, through a copy in which they are.
    #[cold]
    fn piecemeal(&mut self, transfer: &Transfer, place: usize, lane: usize, offset_of: &dyn Fn(u32) -> u32) {
        let region = &mut self.spaces.memory.regions[place];
        let places = || (0..transfer.bytes).map(|byte| offset_of(byte) as usize);
        let mut copy: Vec<u8> = places().map(|place| region.bytes[place]).collect();
        let lanes = Lanes { half: self.half, active: 1 << lane, offsets: &[0; LANES], stride: 4 };
        transfer.run(self.state, &mut copy, lanes, Pattern::Scattered);
        places().zip(copy).for_each(|(place, byte)| region.bytes[place] = byte);
        self.spaces.traffic.span(region.position + u64::from(offset_of(0)), transfer.bytes);
    }

    /// Serves the lanes of a flat instruction that lead to LDS or scratch, and returns the rest.
    #[inline(always)]
    fn apertures(&mut self, transfer: &Transfer, addresses: &[u64; LANES], active: u32) -> Checked<u32> {
        let shared = active & lanes_where(|lane| addresses[lane] >> 32 == SHARED_APERTURE >> 32);
        let private = active & lanes_where(|lane| addresses[lane] >> 32 == PRIVATE_APERTURE >> 32);
        let offsets = each_lane(|lane| addresses[lane] as u32);
        if shared != 0 {
            self.lds(transfer, &offsets, shared)?;
        }
        if private != 0 {
            self.scratch(transfer, &offsets, private)?;
        }
        Ok(active & !shared & !private)
    }

    /// Each word of a load or a store is range-checked by itself; an atomic is checked whole.
    #[inline(always)]
    fn buffer(&mut self, transfer: &Transfer, address: BufferAddress, immediate: u32, active: u32) -> Checked<()> {
        let placed = address.place(self.state, self.half, immediate)?;
        let partial = active & !placed.within(transfer.bytes);
        let mut whole = active & !partial;
        if placed.word_stride != 4 {
            let straddling = whole & lanes_where(|lane| transfer.straddles(placed.addresses[lane] as u32));
            lanes_in(straddling.into()).try_for_each(|lane| self.across_words(transfer, &placed, lane))?;
            whole &= !straddling;
        }
        self.global(transfer, &placed.addresses, placed.word_stride, whole)?;
        if partial != 0 {
            transfer.skip(self.state, self.half, partial);
            let words = if matches!(transfer.kind, Kind::Atomic { .. }) { 0 } else { transfer.bytes as usize / 4 };
            for word in 0..words.saturating_sub(1) {
                let addresses = each_lane(|lane| placed.addresses[lane] + (word * placed.word_stride) as u64);
                let lanes = partial & placed.within(4 * word as u32 + 4);
                self.global(&transfer.word(word, self.state.halves), &addresses, 4, lanes)?;
            }
        }
        if self.access.to_lds { self.forward_to_lds(transfer, immediate, active) } else { Ok(()) }
    }

    /// Serves an unaligned access to a swizzled buffer, which LLVM makes to scratch from version 20 on.
    #[cold]
    fn across_words(&mut self, transfer: &Transfer, placed: &Placed, lane: usize) -> Checked<()> {
        let (first, memory) = (placed.addresses[lane], &self.spaces.memory);
        let address_of = |byte: u32| {
            let from_word = first % 4 + u64::from(byte);
            (first & !3) + from_word / 4 * placed.word_stride as u64 + from_word % 4
        };
        let (place, last) = (Memory::place_of(first), address_of(transfer.bytes - 1));
        let region = memory.regions.get(place).filter(|region| {
            [first, last]
                .iter()
                .all(|address| address.wrapping_sub(region.base) < region.limit(1, transfer.writes()).into())
        });
        let Some(base) = region.map(|region| region.base) else {
            return Err(memory.fault(first, transfer.bytes, transfer.writes()).in_lane(self.half * LANES + lane));
        };
        self.piecemeal(transfer, place, lane, &|byte| (address_of(byte) - base) as u32);
        Ok(())
    }

    /// Stores what was just loaded to LDS, lane after lane from M0 on.
    #[inline(never)]
    fn forward_to_lds(&mut self, loaded: &Transfer, immediate: u32, active: u32) -> Checked<()> {
        let store =
            Transfer { kind: transfer::Kind::Store { high: false }, bytes: loaded.bytes.max(4), row: loaded.row };
        let (base, first_lane) = (self.state.scalars[M0].wrapping_add(immediate), self.half * LANES);
        let offsets = each_lane(|lane| base.wrapping_add((first_lane + lane) as u32 * store.bytes.next_power_of_two()));
        self.lds(&store, &offsets, active)
    }
}
