//! Memory counters, and what a wait instruction asks of them.

use super::{Class, Generation, Instruction};

/// A queue of outstanding memory operations. Generations group these into hardware counters differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    /// Vector loads, and on gfx9 and earlier vector stores too: `vmcnt` or `loadcnt`.
    Load,
    /// Vector stores, from gfx10 on: `vscnt` or `storecnt`.
    Store,
    /// LDS operations: `lgkmcnt` or `dscnt`.
    Lds,
    /// Scalar loads, which return in any order: `lgkmcnt` or `kmcnt`.
    Scalar,
    /// Exports, samples, rays and the rest, which compute kernels do not wait for.
    Other,
}

/// How many operations may still be outstanding on each counter when a wait ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Wait {
    limits: [Option<u8>; 5],
}

impl Wait {
    /// A wait for everything.
    pub const IDLE: Wait = Wait { limits: [Some(0); 5] };

    /// What this instruction waits for; `None` if it is no wait.
    pub fn of(instruction: &Instruction, generation: Generation) -> Option<Wait> {
        use Counter::{Lds, Load, Other, Scalar, Store};
        if instruction.opcode.class != Class::Wait {
            return None;
        }
        let bits = instruction.immediate();
        let field = |low: u32, width: u32| (bits >> low) & ((1 << width) - 1);
        let mut wait = Wait::default();
        // A field with every bit set asks for nothing.
        let mut set = |counters: &[Counter], value: u16, width: u32| {
            for &counter in counters {
                wait.limits[counter as usize] = (value < (1 << width) - 1).then_some(value as u8);
            }
        };
        match (&*instruction.opcode.name, generation) {
            ("s_waitcnt", Generation::Gfx12) | ("s_wait_idle", _) => return Some(Wait::IDLE),
            ("s_waitcnt", Generation::Gfx11) => {
                set(&[Load], field(10, 6), 6);
                set(&[Lds, Scalar], field(4, 6), 6);
                set(&[Other], field(0, 3), 3);
            }
            ("s_waitcnt", _) => {
                let high_bits = if generation == Generation::Gfx8 { 0 } else { 2 };
                let lgkm_width = if generation == Generation::Gfx10 { 6 } else { 4 };
                set(&[Load], field(0, 4) | field(14, high_bits) << 4, 4 + high_bits);
                set(&[Lds, Scalar], field(8, lgkm_width), lgkm_width);
                set(&[Other], field(4, 3), 3);
            }
            ("s_waitcnt_vmcnt" | "s_wait_loadcnt", _) => set(&[Load], field(0, 6), 6),
            ("s_waitcnt_vscnt" | "s_wait_storecnt", _) => set(&[Store], field(0, 6), 6),
            ("s_waitcnt_lgkmcnt", _) => set(&[Lds, Scalar], field(0, 6), 6),
            ("s_wait_dscnt", _) => set(&[Lds], field(0, 6), 6),
            ("s_wait_kmcnt", _) => set(&[Scalar], field(0, 5), 5),
            (name @ ("s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt"), _) => {
                set(&[if name.contains("load") { Load } else { Store }], field(8, 6), 6);
                set(&[Lds], field(0, 6), 6);
            }
            _ => set(&[Other], field(0, 6), 6),
        }
        Some(wait)
    }

    /// The most operations that may remain on a counter; `None` if the wait ignores it.
    pub fn limit(self, counter: Counter) -> Option<u8> {
        self.limits[counter as usize]
    }

    /// Whether it drains some counter to zero.
    pub fn is_full(self) -> bool {
        self.limits.contains(&Some(0))
    }
}
