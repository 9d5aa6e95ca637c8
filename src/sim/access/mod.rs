//! Memory instructions. Each is a way to form addresses and a transfer, and every pairing shares the same code.

mod atomics;
mod buffer;
mod execute;
mod lower;
mod scalar;
mod transfer;

pub use buffer::Resource;
pub use execute::{Spaces, Watch};
pub use lower::lower;
pub use scalar::ScalarLoad;

use smallvec::SmallVec;

use super::simd::Simd;
use super::state::{Slot, Step};
use super::timing::Route;
use crate::isa::{Counter, Registers};
use buffer::BufferAddress;
use transfer::Transfer;

/// How each lane's address is formed. Vector registers are named by their first row.
#[derive(Debug, Clone, Copy)]
enum Address {
    /// A scalar pair and an unsigned offset.
    Based {
        base: Slot,
        row: usize,
    },
    /// A vector pair, which for a flat instruction may lead to LDS or scratch.
    Pair {
        row: usize,
        is_flat: bool,
    },
    Scratch {
        base: Slot,
        row: Option<usize>,
    },
    Buffer(BufferAddress),
    Lds {
        row: usize,
    },
}

/// A vector memory or LDS instruction.
pub struct Access {
    address: Address,
    /// Each with its offset in bytes. Only LDS instructions have two.
    transfers: SmallVec<[(i32, Transfer); 2]>,
    /// Whether what it loads goes on to LDS, at M0.
    to_lds: bool,
    /// How it then moves what it loaded between lanes.
    after: Option<Step>,
    simd: Simd,
    pub route: Route,
    /// The counter that it raises. A flat instruction raises the LDS counter too.
    pub counter: Counter,
    pub result: Option<Registers>,
}

impl Access {
    pub fn is_flat(&self) -> bool {
        matches!(self.address, Address::Pair { is_flat: true, .. })
    }

    /// Registers moved, for each lane.
    pub fn words(&self) -> u32 {
        self.transfers.iter().map(|(_, transfer)| transfer.bytes.div_ceil(4)).sum()
    }
}
