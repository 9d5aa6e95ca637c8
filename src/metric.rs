//! The metric table: every figure that wavegauge measures exactly, with its unit and direction.

use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};

/// Which way a metric moves when code improves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Better {
    /// Less is better.
    Lower,
    /// More is better.
    Higher,
}

/// Where a metric comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Read from the code object.
    Static,
    /// Counted by the simulator.
    Simulated,
}

macro_rules! metrics {
    ($($variant:ident $name:literal $unit:literal $better:ident $origin:ident $about:literal;)*) => {
        /// A deterministic figure of a kernel.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Metric {
            $(#[doc = $about] $variant,)*
        }

        impl Metric {
            /// Every metric, in the order that tables show them.
            pub const ALL: &[Metric] = &[$(Metric::$variant,)*];

            /// The name that users see and that the store keeps.
            pub fn name(self) -> &'static str {
                match self { $(Metric::$variant => $name,)* }
            }

            /// The metric with this name.
            pub fn named(name: &str) -> Option<Metric> {
                match name { $($name => Some(Metric::$variant),)* _ => None }
            }

            /// What the metric counts.
            pub fn unit(self) -> &'static str {
                match self { $(Metric::$variant => $unit,)* }
            }

            /// Which way is an improvement.
            pub fn better(self) -> Better {
                match self { $(Metric::$variant => Better::$better,)* }
            }

            /// Whether the figure is read or simulated.
            pub fn origin(self) -> Origin {
                match self { $(Metric::$variant => Origin::$origin,)* }
            }

            /// One line on what the metric means.
            pub fn about(self) -> &'static str {
                match self { $(Metric::$variant => $about,)* }
            }
        }
    };
}

metrics! {
    Instructions "instructions" "instructions" Lower Static "Instructions, with those of called functions";
    CodeBytes "code_bytes" "bytes" Lower Static "Size of those instructions";
    Valu "valu" "instructions" Lower Static "Vector arithmetic instructions";
    Salu "salu" "instructions" Lower Static "Scalar arithmetic instructions";
    Vmem "vmem" "instructions" Lower Static "Vector memory instructions";
    Smem "smem" "instructions" Lower Static "Scalar memory instructions";
    Lds "lds" "instructions" Lower Static "LDS instructions";
    Branches "branches" "instructions" Lower Static "Branches and jumps, without calls and returns";
    Copies "copies" "instructions" Lower Static "Moves of a register or a constant";
    Nops "nops" "instructions" Lower Static "No-ops";
    AlignmentNops "alignment_nops" "instructions" Lower Static "No-ops that align a loop";
    Waterfalls "waterfalls" "loops" Lower Static "Loops that serialise the lanes to make a value uniform";
    Waitcnts "waitcnts" "instructions" Lower Static "Instructions that wait on a memory counter";
    FullWaits "full_waits" "instructions" Lower Static "Waits that drain a memory counter to zero";
    Vgprs "vgprs" "registers" Lower Static "Vector registers, with AGPRs where they share the file";
    Agprs "agprs" "registers" Lower Static "Accumulation registers";
    Sgprs "sgprs" "registers" Lower Static "Scalar registers";
    VgprPressure "vgpr_pressure" "registers" Lower Static "Most vector registers live at once";
    SgprPressure "sgpr_pressure" "registers" Lower Static "Most scalar registers live at once";
    VgprSpills "vgpr_spills" "spills" Lower Static "Vector registers spilled";
    SgprSpills "sgpr_spills" "spills" Lower Static "Scalar registers spilled";
    ScratchBytes "scratch_bytes" "bytes" Lower Static "Scratch memory for each work-item";
    LdsBytes "lds_bytes" "bytes" Lower Static "LDS for each work-group";
    Occupancy "occupancy" "waves" Higher Static "Waves that fit on one SIMD";
    LoopInstructions "loop_instructions" "instructions" Lower Static "Instructions inside loops";
    LoopWaitcnts "loop_waitcnts" "instructions" Lower Static "Waits inside loops";
    LoopCopies "loop_copies" "instructions" Lower Static "Copies inside loops";
    LoopScratch "loop_scratch" "instructions" Lower Static "Scratch accesses inside loops";
    Cycles "cycles" "cycles" Lower Simulated "Modelled cycles for the launch on one compute unit";
    ExecutedInstructions "executed_instructions" "instructions" Lower Simulated "Instructions executed, over all waves";
    IssueCycles "issue_cycles" "cycles" Lower Simulated "Cycles spent issuing instructions";
    StallVmem "stall_vmem" "cycles" Lower Simulated "Cycles waiting for vector memory";
    StallSmem "stall_smem" "cycles" Lower Simulated "Cycles waiting for scalar memory";
    StallLds "stall_lds" "cycles" Lower Simulated "Cycles waiting for LDS";
    StallDependency "stall_dependency" "cycles" Lower Simulated "Cycles waiting for an earlier result";
    StallUnit "stall_unit" "cycles" Lower Simulated "Cycles waiting for a busy execution unit";
    StallBranch "stall_branch" "cycles" Lower Simulated "Cycles refilling after a branch";
    StallBarrier "stall_barrier" "cycles" Lower Simulated "Cycles waiting at a barrier";
    StallFetch "stall_fetch" "cycles" Lower Simulated "Cycles waiting for the instruction cache";
    StallNop "stall_nop" "cycles" Lower Simulated "Cycles of no-ops and sleeps";
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

const COUNT: usize = Metric::ALL.len();
const _: () = assert!(COUNT <= u64::BITS as usize, "`Metrics::present` has one bit a metric");

/// The figures of one kernel. A metric that was not measured is absent, never zero.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Metrics {
    present: u64,
    values: [u64; COUNT],
}

impl Default for Metrics {
    fn default() -> Self {
        Metrics { present: 0, values: [0; COUNT] }
    }
}

impl Metrics {
    /// The figure, if it was measured.
    pub fn get(&self, metric: Metric) -> Option<u64> {
        (self.present >> metric as usize & 1 == 1).then(|| self.values[metric as usize])
    }

    /// Records a figure.
    pub fn set(&mut self, metric: Metric, value: u64) {
        self.present |= 1 << metric as usize;
        self.values[metric as usize] = value;
    }

    /// The measured figures, in table order.
    pub fn iter(&self) -> impl Iterator<Item = (Metric, u64)> + '_ {
        Metric::ALL.iter().filter_map(|&metric| Some((metric, self.get(metric)?)))
    }
}

impl Extend<(Metric, u64)> for Metrics {
    fn extend<I: IntoIterator<Item = (Metric, u64)>>(&mut self, figures: I) {
        for (metric, value) in figures {
            self.set(metric, value);
        }
    }
}

impl FromIterator<(Metric, u64)> for Metrics {
    fn from_iter<I: IntoIterator<Item = (Metric, u64)>>(figures: I) -> Self {
        let mut metrics = Metrics::default();
        metrics.extend(figures);
        metrics
    }
}

impl Serialize for Metrics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.present.count_ones() as usize))?;
        for (metric, value) in self.iter() {
            map.serialize_entry(metric.name(), &value)?;
        }
        map.end()
    }
}
