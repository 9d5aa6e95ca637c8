//! Finds LLVM's tools and runs them. No other layer starts a compiler. `docs/toolchains.md` describes it for users.

mod assemble;
mod back_end;
mod bridge;
pub mod bundle;
mod clang;
mod device_libs;
mod disassemble;
mod failure;
mod front_end;
pub mod host;
pub mod installed;
pub mod ir;
mod mir;
pub mod passes;
pub mod process;
mod scratch;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

pub use assemble::Assembly;
pub use back_end::{Generated, Module};
pub use device_libs::DeviceLibs;
pub use disassemble::Disassembler;
pub use failure::{Attempt, Failure};
pub use front_end::{Input, RETARGETED};
pub use installed::{Tool, Version};
pub use process::Limits;
pub use scratch::Scratch;

/// Which compiler to use, and how.
#[derive(Debug, Clone, Default)]
pub struct Config {
    /// A major version, or a build or install tree; `None` for the newest that is installed.
    pub llvm: Option<String>,
    /// Extra flags for llc.
    pub llc_args: Vec<String>,
    /// Extra flags for clang.
    pub clang_args: Vec<String>,
    /// The folder of the ROCm device libraries; `None` to search for them.
    pub device_libs: Option<PathBuf>,
    /// Whether to leave the machine verifier off.
    pub no_verify: bool,
    /// What one process may use.
    pub limits: Limits,
}

/// One LLVM, ready to compile with.
#[derive(Debug)]
pub struct Toolchain {
    /// How it is to be used.
    pub config: Config,
    /// The back end under test.
    pub llc: Tool,
    /// The optimiser beside it.
    pub opt: Option<PathBuf>,
    /// The front end, if source is to be compiled and one was found.
    pub clang: Option<Clang>,
    /// The processors that llc knows.
    pub targets: BTreeSet<String>,
    /// The device libraries to try, best first.
    pub device_libs: Vec<DeviceLibs>,
}

/// The front end of a toolchain.
#[derive(Debug)]
pub struct Clang {
    /// The program.
    pub tool: Tool,
    /// Whether it comes from another installation, because there is none beside llc.
    pub borrowed: bool,
}

impl Toolchain {
    /// Finds the tools, and checks that they run and take the flags. Clang is sought only `for_source`.
    pub fn open(config: &Config, for_source: bool) -> Result<Toolchain> {
        let path = installed::llc(config.llvm.as_deref())?;
        let own_clang = installed::sibling(&path, "clang").filter(|_| for_source);
        let (llc, (targets, own_clang)) = rayon::join(
            || Tool::probe(&path),
            || rayon::join(|| known_targets(&path, &config.llc_args), || own_clang.as_deref().map(Tool::probe)),
        );
        let (llc, targets) = (llc?, targets?);
        let clang = match own_clang {
            Some(tool) => Some(Clang { tool: tool?, borrowed: false }),
            None if for_source => {
                installed::newest("clang", llc.version.major).map(|tool| Clang { tool, borrowed: true })
            }
            None => None,
        };
        if let Some(clang) = clang.as_ref().filter(|_| !config.clang_args.is_empty()) {
            check_clang_args(&clang.tool.path, &config.clang_args)?;
        }
        let device_libs = DeviceLibs::find(config.device_libs.as_deref(), &path)?;
        Ok(Toolchain {
            config: config.clone(),
            opt: installed::sibling(&path, "opt"),
            llc,
            clang,
            targets,
            device_libs,
        })
    }

    /// The front end, or an error that says how to get one.
    pub fn clang(&self) -> Result<&Clang> {
        let (major, llc) = (self.llc.version.major, self.llc.path.display());
        self.clang.as_ref().with_context(|| {
            format!("source needs clang, and there is none beside {llc}, nor one of version {major} or older; install clang-{major}")
        })
    }

    /// The tools that source goes through.
    pub fn pipeline(&self) -> String {
        match &self.clang {
            None => "llc".into(),
            Some(Clang { borrowed: false, .. }) => "clang → llc".into(),
            Some(Clang { tool, .. }) if self.opt.is_some() => format!("clang {} → opt → llc", tool.version),
            Some(Clang { tool, .. }) => format!("clang {} → llc", tool.version),
        }
    }
}

/// Asks llc for its processors. The user's flags go along, so that a mistyped one stops the run at once.
fn known_targets(llc: &Path, flags: &[String]) -> Result<BTreeSet<String>> {
    if let Some(flag) = flags.iter().find(|flag| ["mcpu", "o", "filetype"].contains(&option_name(flag))) {
        bail!("wavegauge sets llc's {flag} itself; choose GPUs with --target");
    }
    let mut command = Command::new(llc);
    command.args(["-march=amdgcn", "-mcpu=help"]).args(flags);
    let log = process::run(&mut command, Limits::PROBE)?.log;
    let processors = log.split("Available features").next().unwrap_or_default();
    let names =
        processors.lines().filter(|line| line.contains("processor")).filter_map(|line| line.split_whitespace().next());
    let targets: BTreeSet<_> = names.filter(|name| name.starts_with("gfx")).map(str::to_owned).collect();
    if targets.is_empty() {
        let said = log.lines().take(2).collect::<Vec<_>>().join("\n");
        ensure!(
            flags.is_empty() || log.contains("invalid target"),
            "{} refuses the flags given to it:\n{said}",
            llc.display()
        );
        bail!("{} has no AMDGPU back end; build it with -DLLVM_TARGETS_TO_BUILD=AMDGPU\n{said}", llc.display());
    }
    Ok(targets)
}

fn check_clang_args(clang: &Path, flags: &[String]) -> Result<()> {
    let mut command = Command::new(clang);
    command.args(["-fsyntax-only", "-x", "cl", "--target=amdgcn-amd-amdhsa", "-nogpulib", "/dev/null"]).args(flags);
    let log = process::run(&mut command, Limits::PROBE)?.log;
    // Other complaints can depend on the language and the target, so they are left to the real compile.
    match log.lines().find(|line| line.contains("unknown argument") || line.contains("Unknown command line argument")) {
        Some(line) => bail!("{} refuses the flags given to it:\n{line}", clang.display()),
        None => Ok(()),
    }
}

/// The name in `-name`, `--name` or `-name=value`.
fn option_name(flag: &str) -> &str {
    flag.strip_prefix('-').map_or("", |name| name.trim_start_matches('-').split('=').next().unwrap_or_default())
}

/// A command as it could be typed into a shell.
pub fn shell_line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args()).map(|word| word.to_string_lossy());
    let change = command.get_current_dir().map(|folder| format!("cd {} && ", shell_words([folder.to_string_lossy()])));
    change.unwrap_or_default() + &shell_words(words)
}

/// Words as a shell would need them, quoted only where they must be.
pub fn shell_words(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+./:,@".contains(c));
    let quote = |word: &str| if plain(word) { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) };
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}
