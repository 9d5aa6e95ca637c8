//! What a run produces: the values that the harness makes, the store keeps and comparisons read.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::{Element, Tolerance};
use crate::metric::Metrics;

/// How a kernel fared. A failure is a result like any other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It compiled and, where it has a launch, ran correctly.
    Ok,
    /// The compiler refused it with a diagnostic.
    CompileError,
    /// The compiler aborted or died.
    CompilerCrash,
    /// The machine verifier found bad code.
    VerifierError,
    /// The compiler ran out of time.
    Timeout,
    /// An output differs from the expected one.
    WrongResult,
    /// A register was used while a load to it was outstanding.
    MissingWait,
    /// An access fell outside every buffer.
    MemoryFault,
    /// It deadlocked or used up its instruction budget.
    Hang,
    /// The simulator lacks something that it needs; static metrics stand.
    Unsupported,
    /// The compiler lacks the target.
    Skipped,
}

impl Status {
    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Status::Ok => "ok",
            Status::CompileError => "compile-error",
            Status::CompilerCrash => "compiler-crash",
            Status::VerifierError => "verifier-error",
            Status::Timeout => "timeout",
            Status::WrongResult => "wrong-result",
            Status::MissingWait => "missing-wait",
            Status::MemoryFault => "memory-fault",
            Status::Hang => "hang",
            Status::Unsupported => "unsupported",
            Status::Skipped => "skipped",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The BLAKE3 hash that names a piece of content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Digest {
        Digest(blake3::hash(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

/// The final contents of a buffer that a kernel wrote and that has no expected contents.
#[derive(Debug, Clone, PartialEq)]
pub struct Output {
    /// Its position among the kernel's arguments.
    pub argument: u32,
    /// The type of its elements.
    pub element: Element,
    /// How far another run's contents may be from these.
    pub tolerance: Tolerance,
    /// The blob that holds the contents.
    pub contents: Digest,
}

/// What one kernel gave on one target.
#[derive(Debug, Clone, PartialEq)]
pub struct KernelResult {
    /// The suite's name.
    pub suite: Arc<str>,
    /// The row's name, unique within the suite and target.
    pub kernel: Arc<str>,
    /// The GPU, such as `gfx1100`.
    pub target: Arc<str>,
    /// How it fared.
    pub status: Status,
    /// What went wrong, unless the status is `ok`.
    pub message: Option<String>,
    /// Why figures are absent.
    pub notes: Vec<String>,
    /// Its exact figures.
    pub metrics: Metrics,
    /// Repeated measurements by metric name: timings, and imported metrics that the table lacks.
    pub samples: BTreeMap<String, Vec<f64>>,
    /// The source file, relative to its suite.
    pub file: Option<Arc<str>>,
    /// The entry point's symbol. A row with a file and no symbol stands for all of a file that gave no code.
    pub symbol: Option<Arc<str>>,
    /// The hash of the source, the headers that it includes, and its own flags.
    pub source: Option<Digest>,
    /// The blob that holds the launch, from which the kernel can be simulated again.
    pub launch: Option<Digest>,
    /// The blob that holds the code object.
    pub object: Option<Digest>,
    /// Written buffers that only another run can judge.
    pub outputs: Vec<Output>,
}

/// The commit of the compiler that a run measured.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Commit {
    /// Its full hash.
    pub id: String,
    /// The first line of its message.
    pub subject: String,
    /// Its author's name.
    pub author: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// Whether the work tree had uncommitted changes.
    pub dirty: bool,
}

/// How a run was made.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct RunInfo {
    /// The name that the user gave it.
    pub label: Option<String>,
    /// When it was recorded, in seconds since 1970.
    pub time: i64,
    /// The compiler's commit, where known.
    pub commit: Option<Commit>,
    /// The compiler's version, such as `22.1.0`; absent for imported runs.
    pub compiler: Option<String>,
    /// The tools that source went through, such as `clang 19.1.7 → opt → llc`.
    pub pipeline: String,
    /// Extra flags for llc.
    pub llc_args: Vec<String>,
    /// Extra flags for clang.
    pub clang_args: Vec<String>,
    /// The hash of all the suites' contents, in hexadecimal.
    pub suite_hash: String,
    /// The version of our analysis and timing model, [`crate::MODEL_VERSION`] when measured.
    pub model: u32,
}

/// A finished run, ready to be stored.
#[derive(Debug, Clone, Default)]
pub struct NewRun {
    /// How it was made.
    pub info: RunInfo,
    /// One row for each kernel and target.
    pub results: Vec<KernelResult>,
    /// The content that the rows name: code objects, launches, buffers and outputs.
    pub blobs: BTreeMap<Digest, Arc<[u8]>>,
}
