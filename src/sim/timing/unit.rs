//! What the waves of one compute unit or work-group processor share: pipes, memory ports and caches.

use super::caches::{Caches, Fetched, SCALAR};
use super::calendar::Calendar;
use super::cost::Pipe;
use super::{Parameters, Traffic};

const SIMDS: usize = 4;

/// How a vector memory instruction uses the caches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Load,
    /// A load that must see other compute units' stores, or an atomic.
    Coherent,
    Store,
}

pub struct Unit {
    pub parameters: &'static Parameters,
    pipes: [[Calendar; 4]; SIMDS],
    /// A work-group processor has two of each of these, one for each pair of SIMDs.
    address_ports: [Calendar; 2],
    lds_ports: [Calendar; 2],
    l2_port: Calendar,
    memory_port: Calendar,
    caches: Caches,
    /// Cycles for which the plainest vector memory and LDS instructions hold their ports. Latencies include these.
    least_address_cycles: u32,
    least_lds_passes: u32,
    /// The bytes that have entered the instruction cache, and that count when each piece of code last did.
    fetched: u64,
    fetched_at: Vec<Option<u64>>,
}

impl Unit {
    pub fn new(parameters: &'static Parameters, wave_size: u32, instructions: usize, memory_bytes: u64) -> Unit {
        Unit {
            parameters,
            pipes: Default::default(),
            address_ports: Default::default(),
            lds_ports: Default::default(),
            l2_port: Calendar::default(),
            memory_port: Calendar::default(),
            caches: Caches::new(parameters, memory_bytes),
            least_address_cycles: wave_size * 4 / parameters.first_cache_bytes_per_cycle,
            least_lds_passes: wave_size / 32,
            fetched: 0,
            fetched_at: vec![None; instructions],
        }
    }

    #[inline(always)]
    pub(super) fn pipe(&mut self, simd: usize, pipe: Pipe) -> &mut Calendar {
        &mut self.pipes[simd % SIMDS][pipe as usize]
    }

    #[inline(always)]
    fn compute_unit(&self, simd: usize) -> usize {
        usize::from(self.parameters.is_rdna()) & simd
    }

    /// The first time from `time` on at which a wave can issue.
    #[inline(always)]
    pub fn on_beat(&self, time: u64) -> u64 {
        let spare = u64::from(self.parameters.beat) - 1;
        (time + spare) & !spare
    }

    /// When a vector memory instruction that issued at `now` completes.
    #[inline(always)]
    pub fn vector_memory(&mut self, simd: usize, traffic: &Traffic, route: Route, now: u64) -> u64 {
        let (parameters, side) = (self.parameters, self.compute_unit(simd));
        let lookups = shared_out(traffic.lines.len() as u32, parameters.lookups_per_cycle);
        let cycles = lookups.max(shared_out(traffic.bytes, parameters.first_cache_bytes_per_cycle));
        let least = self.least_address_cycles;
        let sent = self.address_ports[side].book(now, cycles.max(least)) - u64::from(least);
        let fetched = match route {
            Route::Store => self.caches.write(&traffic.lines, sent),
            _ => self.caches.read(&traffic.lines, (route == Route::Load).then_some(side), sent),
        };
        self.deliver(fetched, now)
    }

    /// When a scalar load that issued at `now` completes.
    pub fn scalar_memory(&mut self, traffic: &Traffic, now: u64) -> u64 {
        let fetched = self.caches.read(&traffic.lines, Some(SCALAR), now);
        self.deliver(fetched, now)
    }

    /// Holds lines back to the bandwidth of the levels that they come from.
    #[inline(always)]
    fn deliver(&mut self, fetched: Fetched, now: u64) -> u64 {
        let parameters = self.parameters;
        let arrival = |port: &mut Calendar, lines: u32, bytes_per_cycle: u32, latency: u32| {
            let each = shared_out(parameters.line_bytes, bytes_per_cycle);
            if lines == 0 { 0 } else { port.book(now, lines * each) - u64::from(each) + u64::from(latency) }
        };
        let first_latency = parameters.vector_caches[0].latency;
        let through_l2 =
            arrival(&mut self.l2_port, fetched.beyond_first_cache, parameters.l2_bytes_per_cycle, first_latency);
        let from_memory =
            arrival(&mut self.memory_port, fetched.from_memory, parameters.memory_bytes_per_cycle, first_latency);
        self.on_beat(fetched.ready.max(through_l2).max(from_memory))
    }

    /// When an LDS instruction that issued at `now` completes.
    #[inline(always)]
    pub fn lds(&mut self, simd: usize, traffic: &Traffic, is_store: bool, now: u64) -> u64 {
        let (least, parameters) = (self.least_lds_passes, self.parameters);
        let served =
            self.lds_ports[self.compute_unit(simd)].book(now, traffic.lds_passes.max(least)) - u64::from(least);
        self.on_beat(served + u64::from(if is_store { parameters.lds_store_latency } else { parameters.lds_latency }))
    }

    /// The delay in fetching a piece of code. Its first fetch is free, as it is for all but a real grid's first waves.
    #[inline(never)]
    pub(super) fn fetch(&mut self, index: usize, bytes: u64, jumped: bool) -> u64 {
        const PREFETCHED_BYTES: u64 = 256;
        let entered = self.fetched_at[index];
        if entered.is_some_and(|then| self.fetched - then < self.parameters.instruction_cache_bytes.into()) {
            return 0;
        }
        self.fetched_at[index] = Some(self.fetched);
        self.fetched += bytes;
        let latency = if entered.is_some() { self.parameters.vector_caches[2].latency.into() } else { 0 };
        self.on_beat(if jumped { latency } else { latency * bytes / PREFETCHED_BYTES })
    }

    /// Drops what is known of the cycles before `time`, which every wave has passed.
    pub fn forget_before(&mut self, time: u64) {
        let ports =
            self.address_ports.iter_mut().chain(&mut self.lds_ports).chain([&mut self.l2_port, &mut self.memory_port]);
        self.pipes.iter_mut().flatten().chain(ports).for_each(|calendar| calendar.forget_before(time));
    }
}

/// The cycles that `amount` takes at a rate that is a power of two.
#[inline(always)]
fn shared_out(amount: u32, per_cycle: u32) -> u32 {
    (amount + per_cycle - 1) >> per_cycle.trailing_zeros()
}
