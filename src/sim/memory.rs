//! Global memory: separate regions, far enough apart that no index leads from one into another.

use super::fault::Fault;
use crate::program::Image;
use crate::record::Status;

/// Flat addresses that share their high word with one of these lead to LDS, or to scratch.
pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;

const SPACING_BITS: u32 = 36;
/// Compilers widen a load to its alignment, so one that starts inside a region may end this far beyond it.
const OVERRUN_BYTES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    ReadWrite,
    ReadOnly,
    /// It stands for a service of the runtime that is not simulated.
    Absent,
}

pub struct Region {
    name: String,
    pub base: u64,
    pub size: u32,
    rights: Rights,
    /// Where it starts when all regions are laid end to end, which is how the caches see them.
    pub position: u64,
    /// Its contents, and then the overrun.
    pub bytes: Vec<u8>,
}

impl Region {
    /// One more than the last offset at which an access may start.
    #[inline(always)]
    pub fn limit(&self, bytes: u32, writes: bool) -> u32 {
        match self.rights {
            _ if !writes => self.size,
            Rights::ReadWrite => (self.size + 1).saturating_sub(bytes),
            _ => 0,
        }
    }

    pub fn contents(&self) -> &[u8] {
        &self.bytes[..self.size as usize]
    }
}

#[derive(Default)]
pub struct Memory {
    pub regions: Vec<Region>,
    /// The size of all regions together.
    pub bytes: u64,
}

impl Memory {
    /// Adds a region of `size` bytes that starts with `contents`, and returns its place. The first is the code object.
    pub fn add(&mut self, name: impl Into<String>, rights: Rights, size: usize, contents: &[u8]) -> usize {
        let place = self.regions.len() as u64;
        // Both words differ between regions, and the low one is negative, to show up code that mixes or extends them.
        let stagger = if place == 0 { 0 } else { 0x8000_0000 + (place << 12) };
        let mut bytes = vec![0; size + OVERRUN_BYTES];
        bytes[..contents.len()].copy_from_slice(contents);
        let base = Image::BASE + (place << SPACING_BITS) + stagger;
        self.regions.push(Region { name: name.into(), base, size: size as u32, rights, position: self.bytes, bytes });
        self.bytes += (size as u64).next_multiple_of(256);
        place as usize
    }

    /// The place of the region that an address is in or near. It may be past the last.
    #[inline(always)]
    pub fn place_of(address: u64) -> usize {
        (address.wrapping_sub(Image::BASE) >> SPACING_BITS) as usize
    }

    /// Says why an access is not allowed.
    #[cold]
    pub fn fault(&self, address: u64, bytes: u32, writes: bool) -> Box<Fault> {
        let access = format!("a {} of {bytes} bytes", if writes { "write" } else { "read" });
        let what = match self.regions.get(Memory::place_of(address)) {
            Some(region) if region.rights == Rights::Absent => return Fault::unsupported(&region.name),
            Some(region) if writes && region.rights == Rights::ReadOnly => {
                format!("{access} to {}, which is read-only", region.name)
            }
            Some(region) => {
                let offset = address.wrapping_sub(region.base) as i64;
                format!("{access} at byte {offset} of {}, which has {}", region.name, region.size)
            }
            None => format!("{access} at {address:#x}, which is in no buffer"),
        };
        Fault::new(Status::MemoryFault, what)
    }
}
