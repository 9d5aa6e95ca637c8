//! The options that say what to measure, shared by every command that compiles.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

use super::progress::Bar;
use crate::compare::policy::Pattern;
use crate::harness::{self, Filter, Harness, Request, Shard};
use crate::record::NewRun;
use crate::store::Store;
use crate::suite;
use crate::toolchain::{Config, Limits};

/// The compiler of a command that uses one.
#[derive(Args)]
pub struct Compiler {
    /// The compiler: a major version, or a build or install tree [default: the newest installed]
    #[arg(long, value_name = "N|DIR")]
    pub llvm: Option<String>,
}

/// Which kernels to measure, with which flags and limits.
#[derive(Args, Clone)]
#[command(next_help_heading = "What to measure")]
pub struct Inputs {
    /// Built-in suites, manifests, folders or files [default: the built-in suites]
    #[arg(value_name = "SUITE|PATH")]
    pub suites: Vec<PathBuf>,
    /// GPUs, as names or globs [default: the suite's own, or gfx942,gfx1030,gfx1100]
    #[arg(long = "target", value_delimiter = ',', value_name = "T,...")]
    pub targets: Vec<String>,
    /// Measure only the kernels that match; can be repeated
    #[arg(short, long = "kernel", visible_alias = "filter", value_name = "GLOB")]
    pub kernels: Vec<Pattern>,
    /// Store the rows under this suite name, so that files of different names can be compared
    #[arg(long, value_name = "NAME")]
    pub suite_name: Option<String>,
    /// A flag for llc; can be repeated
    #[arg(long = "llc-arg", allow_hyphen_values = true, value_name = "FLAG")]
    pub llc_args: Vec<String>,
    /// A flag for clang; can be repeated
    #[arg(long = "clang-arg", allow_hyphen_values = true, value_name = "FLAG")]
    pub clang_args: Vec<String>,
    /// The ROCm device libraries, for source that calls OpenCL's or HIP's built-ins [default: searched for]
    #[arg(long, env = "WAVEGAUGE_DEVICE_LIBS", value_name = "DIR")]
    pub device_libs: Option<PathBuf>,
    /// Leave the machine verifier off
    #[arg(long)]
    pub no_verify: bool,
    /// How many things to do at once [default: the number of processors]
    #[arg(short, long, value_parser = jobs, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The time limit of one compile
    #[arg(long, default_value = "300", value_parser = seconds, value_name = "SECONDS")]
    pub timeout: Duration,
    /// The memory limit of one compile
    #[arg(long, default_value_t = 8192, value_parser = value_parser!(u32).range(1..), value_name = "MIB")]
    pub memory: u32,
}

/// The inputs, and how they are measured.
#[derive(Args, Clone)]
pub struct Options {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Analyse and simulate even the code that the database has seen
    #[arg(long)]
    pub no_cache: bool,
    /// Also measure llc's time and peak memory for each kernel
    #[arg(long)]
    pub compile_time: bool,
    /// How many samples --compile-time takes
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(3..=1000), value_name = "N")]
    pub samples: u32,
}

pub(super) fn jobs(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().ok().filter(|jobs: &NonZeroUsize| jobs.get() <= 1024).ok_or("give a number from 1 to 1024")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("give a number of seconds above 0")
}

impl Inputs {
    /// Loads the suites, and checks the targets and globs.
    pub fn request(&self, shard: Option<Shard>) -> Result<Request> {
        let mut suites = suite::find(&self.suites)?;
        if let Some(name) = &self.suite_name {
            ensure!(suites.len() == 1, "--suite-name needs exactly one suite, folder or file");
            suites[0].name = name.as_str().into();
        }
        let targets = self.targets.iter().map(|name| suite::targets_named(name)).collect::<Result<Vec<_>>>()?.concat();
        Ok(Request { suites, targets, filter: Filter(self.kernels.clone()), shard, is_survey: false })
    }

    /// Compiles a request only to learn its entry points.
    pub(super) fn survey(&self, request: Request, compiler: &Compiler) -> Result<NewRun> {
        let (request, bar) = (Request { is_survey: true, ..request }, Bar::new());
        let harness = Harness::new(self.jobs, &bar)?;
        let config = Config { no_verify: true, ..self.config(compiler.llvm.as_deref()) };
        Ok(harness.finish(&[harness.build(&request, &config)?], None)?.remove(0))
    }

    /// How to use the compiler that `llvm` names, as `--llvm` does.
    pub fn config(&self, llvm: Option<&str>) -> Config {
        Config {
            llvm: llvm.map(str::to_owned),
            llc_args: self.llc_args.clone(),
            clang_args: self.clang_args.clone(),
            device_libs: self.device_libs.clone(),
            no_verify: self.no_verify,
            limits: Limits { time: self.timeout, memory: u64::from(self.memory) << 20 },
        }
    }
}

impl Options {
    /// Measures a request with each compiler. The runs are not stored, and have no label or commit yet.
    pub fn measure_each(&self, request: &Request, configs: &[Config], store: &Store) -> Result<Vec<NewRun>> {
        let bar = Bar::new();
        let harness = Harness::new(self.inputs.jobs, &bar)?;
        let mut builds = configs.iter().map(|config| harness.build(request, config)).collect::<Result<Vec<_>>>()?;
        if self.compile_time {
            harness::time(&harness, &mut builds, self.samples)?;
        }
        let mut runs = harness.finish(&builds, (!self.no_cache).then_some(store))?;
        for run in &mut runs {
            run.info.command = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        }
        Ok(runs)
    }

    /// Measures a request with one compiler, as [`Options::measure_each`] does.
    pub fn measure(&self, request: &Request, llvm: Option<&str>, store: &Store) -> Result<NewRun> {
        Ok(self.measure_each(request, &[self.inputs.config(llvm)], store)?.remove(0))
    }
}
