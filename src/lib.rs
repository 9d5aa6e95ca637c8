//! wavegauge benchmarks LLVM's AMDGPU back end without a GPU. `docs/architecture.md` is the map of this crate.

pub mod analysis;
pub mod cli;
pub mod compare;
pub mod data;
pub mod exchange;
pub mod generator;
pub mod harness;
pub mod history;
pub mod isa;
pub mod metric;
pub mod program;
pub mod record;
pub mod report;
pub mod sim;
pub mod store;
pub mod suite;
pub mod toolchain;

/// The version of the analysis and the timing model. Raise it with any change that can move a figure.
pub const MODEL_VERSION: u32 = 2;
