//! What a run produces: the values that the harness makes, the store keeps and comparisons read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::data::{Element, Tolerance};
use crate::metric::{Better, Metric, Metrics};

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

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&blake3::Hash::from(self.0).to_hex())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Digest, D::Error> {
        let hash = blake3::Hash::from_hex(String::deserialize(deserializer)?).map_err(de::Error::custom)?;
        Ok(Digest(hash.into()))
    }
}

/// The final contents of a buffer that a kernel wrote and that has no expected contents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// Its position among the kernel's arguments, from 0.
    pub argument: u32,
    /// The type of its elements.
    pub element: Element,
    /// How far another run's contents may be from these.
    pub tolerance: Tolerance,
    /// The blob that holds the contents.
    pub contents: Digest,
}

/// What one kernel gave on one target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Its exact figures.
    #[serde(default, deserialize_with = "metrics_by_name")]
    pub metrics: Metrics,
    /// Repeated measurements by metric name: timings, and imported metrics that the table lacks. All are finite.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub samples: BTreeMap<String, Vec<f64>>,
    /// The source file, relative to its suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Arc<str>>,
    /// The entry point's symbol. A row with a file and no symbol stands for all of a file that gave no code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<Arc<str>>,
    /// The hash of the source, the headers that it includes, and its own flags.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Digest>,
    /// The blob that holds the launch, from which the kernel can be simulated again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch: Option<Digest>,
    /// The blob that holds the code object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<Digest>,
    /// The hash of its own machine code, with that of the functions that it calls. Its object may hold more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Digest>,
    /// Written buffers that only another run can judge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Output>,
}

impl KernelResult {
    /// An `ok` row with nothing measured yet.
    pub fn new(suite: impl Into<Arc<str>>, kernel: impl Into<Arc<str>>, target: impl Into<Arc<str>>) -> KernelResult {
        KernelResult {
            suite: suite.into(),
            kernel: kernel.into(),
            target: target.into(),
            status: Status::Ok,
            message: None,
            notes: Vec::new(),
            metrics: Metrics::default(),
            samples: BTreeMap::new(),
            file: None,
            symbol: None,
            source: None,
            launch: None,
            object: None,
            code: None,
            outputs: Vec::new(),
        }
    }

    /// What names the row within a run, and the order of a run's rows.
    pub fn key(&self) -> (&str, &str, &str) {
        (&self.suite, &self.target, &self.kernel)
    }

    /// The name that users see and that globs match: `suite/kernel`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.suite, self.kernel)
    }

    /// Whether the row stands for all of a file that gave no code.
    pub fn is_whole_file(&self) -> bool {
        self.file.is_some() && self.symbol.is_none() && self.status != Status::Ok
    }

    /// An exact figure, or the median of the samples, by the metric's name.
    pub fn figure(&self, name: &str) -> Option<f64> {
        let exact = Metric::named(name).and_then(|metric| self.metrics.get(metric));
        exact.map(|value| value as f64).or_else(|| median(self.samples.get(name)?))
    }

    /// Every exact figure, then the median of each sampled one.
    pub fn figures(&self) -> impl Iterator<Item = (&str, f64)> {
        let sampled = self.samples.iter().filter_map(|(name, samples)| Some((name.as_str(), median(samples)?)));
        self.metrics.iter().map(|(metric, value)| (metric.name(), value as f64)).chain(sampled)
    }

    /// The blobs that the row names.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> + '_ {
        self.object.into_iter().chain(self.launch).chain(self.outputs.iter().map(|output| output.contents))
    }
}

/// The middle of some samples.
pub fn median(samples: &[f64]) -> Option<f64> {
    let mut sorted = smallvec::SmallVec::<[f64; 16]>::from_slice(samples);
    sorted.sort_by(f64::total_cmp);
    let upper = *sorted.get(sorted.len() / 2)?;
    Some(upper.midpoint(sorted[(sorted.len() - 1) / 2]))
}

/// Reads a map of figures. Names that the table lacks come from another version of the model, and are passed over.
fn metrics_by_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Metrics, D::Error> {
    #[derive(Deserialize)]
    struct Name<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);
    struct Figures;
    impl<'de> de::Visitor<'de> for Figures {
        type Value = Metrics;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("whole numbers by metric name")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Metrics, A::Error> {
            let mut metrics = Metrics::default();
            while let Some((Name(name), value)) = map.next_entry()? {
                metrics.extend(Metric::named(&name).map(|metric| (metric, value)));
            }
            Ok(metrics)
        }
    }
    deserializer.deserialize_map(Figures)
}

/// The commit of the compiler that a run measured.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(default)]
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
    /// Whether it was off the first-parent line of the main branch, as a pull request is.
    pub off_main: bool,
    /// Its page on the web.
    pub link: Option<String>,
    /// Some first-parent ancestors, each as the first 48 bits of its hash and its distance. Two commits that share
    /// one can be put in order with no repository.
    pub landmarks: Vec<(u64, u32)>,
}

impl Commit {
    /// The start of its hash.
    pub fn short(&self) -> &str {
        self.id.get(..10).unwrap_or(&self.id)
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.short(), if self.dirty { "+dirty" } else { "" })
    }
}

/// Which shards of a divided run a run holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shards {
    /// The shards that it holds, counted from 1.
    pub have: BTreeSet<u32>,
    /// How many make the whole.
    pub of: u32,
}

impl Shards {
    /// Shard `index` of `of`, counted from 1.
    pub fn one(index: u32, of: u32) -> Shards {
        Shards { have: [index].into(), of }
    }

    /// The shards that it lacks.
    pub fn missing(&self) -> impl Iterator<Item = u32> + '_ {
        (1..=self.of).filter(|index| !self.have.contains(index))
    }
}

/// What is known of a sampled metric.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sampled {
    /// What it counts, such as `ns`.
    pub unit: String,
    /// Whether more is better, as with a rate.
    pub higher_is_better: bool,
}

/// How a run was made.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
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
    /// The targets that were asked for; none where each suite had its usual ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// The globs that chose its kernels; none for all of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub filter: Vec<String>,
    /// Whether the machine verifier was off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unverified: bool,
    /// The hash of all the suites' contents, in hexadecimal; the same in every shard.
    pub suite_hash: String,
    /// The version of our analysis and timing model, [`crate::MODEL_VERSION`] when measured; 0 for another tool's figures.
    pub model: u32,
    /// The arguments that made it, after the program's name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// Where the run was divided, the shards that have come in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<Shards>,
    /// Whether it measured only a few chosen kernels, as a step of a bisection does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub probe: bool,
    /// Why the compiler could not be built at this commit. Such a run has no results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_error: Option<String>,
    /// Units and directions of sampled metrics. For one that is not here, less is better.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sampled: BTreeMap<String, Sampled>,
}

impl RunInfo {
    /// Whether it built, has all its shards, and left out no kernel that this filter chooses.
    pub fn is_usable_for(&self, filter: &[String]) -> bool {
        let has_kernels = !self.probe || (!filter.is_empty() && self.filter == filter);
        has_kernels && self.build_error.is_none() && self.is_complete()
    }

    /// Whether every shard has come in.
    pub fn is_complete(&self) -> bool {
        self.shards.as_ref().is_none_or(|shards| shards.missing().next().is_none())
    }

    /// The shards that it lacks, in words, if it lacks any.
    pub fn missing_shards(&self) -> Option<String> {
        const LISTED: usize = 12;
        let shards = self.shards.as_ref().filter(|_| !self.is_complete())?;
        let mut missing: Vec<_> = shards.missing().take(LISTED + 1).map(|index| index.to_string()).collect();
        if let Some(last) = missing.get_mut(LISTED) {
            "…".clone_into(last);
        }
        Some(format!(
            "lacks shard{} {} of {}",
            if missing.len() == 1 { "" } else { "s" },
            missing.join(", "),
            shards.of
        ))
    }

    /// Whether no difference between two runs' figures can come from a change in our own model.
    pub fn has_model_of(&self, other: &RunInfo) -> bool {
        self.model == other.model || self.model == 0 || other.model == 0
    }

    /// Whether it passed no extra flags.
    pub fn has_no_flags(&self) -> bool {
        self.llc_args.is_empty() && self.clang_args.is_empty()
    }

    /// Whether both runs passed the same extra flags.
    pub fn has_flags_of(&self, other: &RunInfo) -> bool {
        self.llc_args == other.llc_args && self.clang_args == other.clang_args
    }

    /// Which way the metric with this name improves.
    pub fn better(&self, name: &str) -> Better {
        match Metric::named(name) {
            Some(metric) => metric.better(),
            None if self.sampled.get(name).is_some_and(|sampled| sampled.higher_is_better) => Better::Higher,
            None => Better::Lower,
        }
    }
}

/// A finished run, ready to be stored.
#[derive(Debug, Clone, Default)]
pub struct NewRun {
    /// How it was made.
    pub info: RunInfo,
    /// One row for each kernel and target.
    pub results: Vec<KernelResult>,
    /// The content that the rows name: code objects, launches and outputs. What is stored may be left out.
    pub blobs: BTreeMap<Digest, Arc<[u8]>>,
    /// What the harness worked out, by a key of all that it depends on, for later runs to reuse.
    pub cache: Vec<(Digest, Vec<u8>)>,
}

/// The number of a run in one database.
pub type RunId = i64;

/// A stored run, without its rows.
#[derive(Debug, Clone, PartialEq, Default, Serialize)]
pub struct RunEntry {
    /// Its number.
    pub id: RunId,
    /// How it was made.
    #[serde(flatten)]
    pub info: RunInfo,
    /// How many rows have each status.
    pub statuses: BTreeMap<Status, usize>,
}

impl RunEntry {
    /// What to call it: its label, or else its commit, or else its number.
    pub fn name(&self) -> String {
        match (&self.info.label, &self.info.commit) {
            (Some(label), _) => label.clone(),
            (None, Some(commit)) => commit.to_string(),
            (None, None) => format!("run {}", self.id),
        }
    }
}

/// A stored run.
#[derive(Debug, Clone, PartialEq, Default, Serialize)]
pub struct Run {
    /// Its number, and how it was made.
    #[serde(rename = "run")]
    pub entry: RunEntry,
    /// Its rows, in the order of [`KernelResult::key`]. Runs that are loaded together share their equal rows.
    pub results: Vec<Arc<KernelResult>>,
}
