//! Runs kernels on this machine's CPU, as a reference that shares nothing with the simulator.
//!
//! Clang turns the source into unoptimised IR for the host. That is edited (`ir`) and linked with `runner.c`, which
//! supplies work-items, barriers and warp operations.

mod expect;
mod ir;

use std::fs;
use std::io::{Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

pub use self::expect::{Action, Expecter, Report, Verdict, npy};
use super::{Tool, installed};
use crate::sim::{Argument, Launch};
use crate::suite::{Language, unpack_builtin};

/// How long one launch may take.
const SECONDS: u32 = 120;
/// The first with opaque pointers, and with half-precision arithmetic on x86.
const OLDEST_CLANG: u32 = 15;

/// One of the ways in which a correct GPU could run a kernel.
///
/// Trial 0 is the reference: nothing is fused, and functions are as exact as the C library's. The others fuse
/// multiply-adds or not, reverse the order of work-items or not, and move each single-precision quotient, root,
/// exponential, logarithm and sine by a few units in the last place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trial(pub u32);

impl Trial {
    /// The run that gives expected outputs.
    pub const REFERENCE: Trial = Trial(0);
}

/// The clang to compile for the host with: the one named, or the newest installed.
pub fn clang(named: Option<&Path>) -> Result<PathBuf> {
    let clang = match named {
        Some(path) => Tool::probe(path)?,
        None => installed::newest("clang", u32::MAX).context("no clang was found; install one, or use --clang")?,
    };
    ensure!(
        clang.version.major >= OLDEST_CLANG,
        "{} is version {}, and running on the host needs {OLDEST_CLANG} or later; name another with --clang",
        clang.path.display(),
        clang.version
    );
    Ok(clang.path)
}

/// Some kernels of one file, compiled for the host.
pub struct HostProgram {
    folder: TempDir,
    kernels: Vec<(String, Vec<ir::Parameter>)>,
}

impl HostProgram {
    /// Compiles OpenCL C, HIP or IR with what [`clang`] gives. Of `clang_args`, only the
    /// preprocessor's (`-D`, `-U`, `-I`) apply.
    pub fn compile(clang: &Path, source: &Path, clang_args: &[String], entries: &[&str]) -> Result<HostProgram> {
        let folder = TempDir::with_prefix("wavegauge-host-").context("cannot make a temporary folder")?;
        unpack_builtin("include", folder.path())?;
        let language: &[&str] = match Language::of(source) {
            Some(Language::OpenCl) => &["-x", "cl", "-cl-std=CL2.0", "-cl-no-stdinc", "-include", "prelude.h"],
            Some(Language::Hip) => &["-x", "c++", "-fno-exceptions"],
            Some(Language::Ir | Language::Bitcode) => &[],
            _ => bail!("only OpenCL C, HIP and LLVM IR can run on the host"),
        };
        let text = if Language::of(source) == Some(Language::Ir) {
            fs::read(source)?
        } else {
            let mut command = Command::new(clang);
            command.args(language).args(["-O0", "-w", "-ffp-contract=on", "-S", "-emit-llvm", "-o", "-"]);
            command.args(preprocessor_flags(clang_args)).arg("-I").arg(folder.path().join("include"));
            succeed(command.arg("--").arg(source))?
        };
        let text = ir::allow_variation(&ir::retarget(&format!("\n{}", String::from_utf8_lossy(&text))));
        let kernels = entries.iter().map(|&entry| Ok((entry.to_owned(), ir::parameters(&text, entry)?)));
        let kernels = kernels.collect::<Result<Vec<_>>>()?;

        let [module, runner, program] = ["kernels.ll", "runner.c", "run"].map(|name| folder.path().join(name));
        fs::write(&module, text + &ir::entry_table(&kernels))?;
        fs::write(&runner, include_str!("runner.c"))?;
        succeed(Command::new(clang).args(["-O0", "-w"]).args([&module, &runner]).args(["-lm", "-o"]).arg(program))
            .context("it does not link on the host, which has only the functions of prelude.h")?;
        Ok(HostProgram { folder, kernels })
    }

    /// Runs one launch. Gives each argument's final bytes, which are empty for all but buffers.
    pub fn run(&self, entry: &str, launch: &Launch, trial: Trial) -> Result<Vec<Vec<u8>>> {
        let number = self.kernels.iter().position(|(name, _)| name == entry).context("it was not compiled")?;
        check(launch, &self.kernels[number].1)?;
        let mut request = tempfile::tempfile_in(self.folder.path())?;
        request.write_all(&encode(number as u32, launch, trial))?;
        request.rewind()?;
        let output = Command::new(self.folder.path().join("run")).stdin(request).output()?;
        match output.status.signal() {
            Some(libc::SIGALRM) => bail!("it did not end within {SECONDS} s"),
            Some(libc::SIGSEGV | libc::SIGBUS) => bail!("it touched memory outside its buffers"),
            Some(libc::SIGFPE) => bail!("it divided an integer by zero, or overflowed a division"),
            Some(_) => bail!("it ended with {}", output.status),
            None => ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr)),
        }
        let mut rest = output.stdout.as_slice();
        let finals = launch.args.iter().map(|argument| match argument {
            Argument::Buffer(buffer) => rest.split_off(..buffer.bytes.len()).map(<[u8]>::to_vec),
            _ => Some(Vec::new()),
        });
        finals.collect::<Option<_>>().context("its output was cut short")
    }
}

fn preprocessor_flags(flags: &[String]) -> Vec<&String> {
    const KEPT: [&str; 3] = ["-D", "-U", "-I"];
    let follows_one = |index: usize| index > 0 && KEPT.contains(&flags[index - 1].as_str());
    let kept = |&(index, flag): &(usize, &String)| follows_one(index) || KEPT.iter().any(|kept| flag.starts_with(kept));
    flags.iter().enumerate().filter(kept).map(|(_, flag)| flag).collect()
}

fn succeed(command: &mut Command) -> Result<Vec<u8>> {
    let program = Path::new(command.get_program()).display().to_string();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {program}"))?;
    ensure!(output.status.success(), "{program} failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(output.stdout)
}

fn check(launch: &Launch, parameters: &[ir::Parameter]) -> Result<()> {
    let whole = (0..3).all(|d| launch.block[d] > 0 && launch.grid[d].is_multiple_of(launch.block[d]));
    ensure!(whole, "the host runs only whole work-groups; make the grid a multiple of the block");
    ensure!(launch.block.iter().map(|&n| u64::from(n)).product::<u64>() <= 1024, "its block is over 1,024 work-items");
    ensure!(
        launch.args.len() == parameters.len(),
        "it takes {} arguments, not {}",
        parameters.len(),
        launch.args.len()
    );
    for (number, (argument, parameter)) in (1..).zip(launch.args.iter().zip(parameters)) {
        let wanted = if parameter.is_pointer() { "a buffer or local memory" } else { "a value" };
        ensure!(matches!(argument, Argument::Value(_)) != parameter.is_pointer(), "argument {number} must be {wanted}");
    }
    Ok(())
}

/// The launch as `runner.c` reads it.
fn encode(entry: u32, launch: &Launch, trial: Trial) -> Vec<u8> {
    let header = [&[entry, trial.0, SECONDS][..], &launch.grid, &launch.block, &[launch.args.len() as u32]].concat();
    let mut bytes = bytemuck::cast_slice(&header).to_vec();
    for argument in &launch.args {
        let (kind, length, contents): (u32, _, &[u8]) = match argument {
            Argument::Buffer(buffer) => (0, buffer.bytes.len() as u32, &buffer.bytes),
            Argument::Value(value) => (1, value.len() as u32, value),
            Argument::Local(length) => (2, *length, &[]),
        };
        bytes.extend_from_slice(bytemuck::cast_slice(&[kind, length]));
        bytes.extend_from_slice(contents);
    }
    bytes
}
