//! From OpenCL and HIP source to optimised bitcode.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::failure::step;
use super::front_end::read_text;
use super::ir::Ir;
use super::{Attempt, DeviceLibs, Failure, Input, Module, Toolchain, bridge};
use crate::record::Status;
use crate::suite::Language;

/// HIP's keywords, for files that do without its headers.
const HIP_KEYWORDS: [&str; 5] = ["global", "device", "host", "shared", "constant"];
const UNOPTIMISED: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];

impl Toolchain {
    pub(super) fn lower_source(&self, input: Input<'_>, mut module: Module) -> Result<Attempt<Module>> {
        let flags = [&input.source.clang_args[..], &self.config.clang_args].concat();
        module.add_defaults(back_end_flags(&flags, self.llc.version.major));
        let names_libs = flags.iter().any(|flag| flag.starts_with("--rocm-") || flag.starts_with("--hip-device-lib"));
        let no_libs = if names_libs { Vec::new() } else { vec!["-nogpulib".to_owned()] };
        // The libraries are tied to a compiler version and to some GPUs, so they are linked only where needed.
        if !input.self_contained && !names_libs {
            let (mut command, output) = (self.clang_command(input, &flags, &no_libs)?, input.work.join("calls.ll"));
            if let Err(failure) = self.run_clang(command.arg("-S").args(UNOPTIMISED), &output, input)? {
                return Ok(Err(failure));
            }
            let calls = Ir::new(read_text(&output)?);
            if !calls.declared().is_empty() {
                match self.with_device_libs(input, &flags, &calls)? {
                    Ok(attempt) => return Ok(attempt.map(|path| module.replaced(path))),
                    Err(why) => module.why_unlinked = Some(why),
                }
            }
        }
        Ok(self.bitcode(input, &flags, &no_libs)?.map(|path| module.replaced(path)))
    }

    /// Compiles with the first device libraries that serve. The inner error says why none does.
    fn with_device_libs(&self, input: Input<'_>, flags: &[String], calls: &Ir) -> Result<Attempt<Attempt<PathBuf>>> {
        let (clang, target) = (self.clang()?.tool.version.major, input.target);
        let mut why = match self.device_libs.first().map(|libs| libs.folder.display()) {
            None => Failure::new(
                Status::CompileError,
                "no ROCm device libraries were found; install rocm-device-libs, or name them with --device-libs".into(),
            ),
            Some(folder) => Failure::new(
                Status::Skipped,
                format!("the ROCm device libraries in {folder} lack {target}; name newer ones with --device-libs"),
            ),
        };
        for libs in self.device_libs.iter().filter(|libs| libs.supports(target)) {
            let mut linking = libs.flags(clang);
            let compiled = self.bridge(input, flags, libs, calls)?.map(|bridge| {
                let extra = bridge.into_iter().chain(libs.left_out_by(clang, flags));
                linking.extend(extra.flat_map(|file| {
                    ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", &file.to_string_lossy()].map(String::from)
                }));
                self.bitcode(input, flags, &linking)
            });
            match compiled.unwrap_or_else(|failure| Ok(Err(failure)))? {
                Err(failure) if failure.status == Status::CompileError => {
                    let (folder, said) = (libs.folder.display(), failure.message);
                    let message = format!("clang {clang} cannot use the device libraries in {folder} ({said})");
                    why = Failure::new(Status::CompileError, message);
                }
                attempt => return Ok(Ok(attempt)),
            }
        }
        Ok(Err(why))
    }

    /// Bitcode for the built-ins that this clang names otherwise than the libraries do, if the source calls any.
    fn bridge(
        &self,
        input: Input<'_>,
        flags: &[String],
        libs: &DeviceLibs,
        calls: &Ir,
    ) -> Result<Attempt<Option<PathBuf>>> {
        let Some(text) = bridge::module(calls, |name| libs.has_opencl_function(name)) else { return Ok(Ok(None)) };
        let (source, output) = (input.work.join("bridge.ll"), input.work.join("bridge.bc"));
        fs::write(&source, text).with_context(|| format!("cannot write {}", source.display()))?;
        let clang = &self.clang()?.tool;
        let mut command = Command::new(&clang.path);
        command.current_dir(input.folder).args(["--target=amdgcn-amd-amdhsa", &format!("-mcpu={}", input.target)]);
        command.args(["-O3", "-c", "-emit-llvm"]).args(UNOPTIMISED).args(libs.flags(clang.version.major));
        Ok(self.run_clang(command.args(flags).arg(source), &output, input)?.map(|()| Some(output)))
    }

    /// Makes optimised bitcode. Unlike text, it keeps the order of uses, so llc's code is that of `clang -c`.
    fn bitcode(&self, input: Input<'_>, flags: &[String], libs: &[String]) -> Result<Attempt<PathBuf>> {
        let (mut command, output) = (self.clang_command(input, flags, libs)?, input.work.join("source.bc"));
        let uses_opt = self.opt.is_some() && self.clang()?.borrowed;
        command.args(["-c", "-Xclang", "-emit-llvm-uselists"]).args(UNOPTIMISED.iter().filter(|_| uses_opt));
        if let Err(failure) = self.run_clang(&mut command, &output, input)? {
            return Ok(Err(failure));
        }
        let opt_flags: Vec<_> = [opt_level(flags)].into_iter().chain(llvm_flags(flags)).map(str::to_owned).collect();
        if uses_opt { self.optimise(&output, input, &opt_flags) } else { Ok(Ok(output)) }
    }

    fn clang_command(&self, input: Input<'_>, flags: &[String], libs: &[String]) -> Result<Command> {
        let (mut command, target) = (Command::new(&self.clang()?.tool.path), input.target);
        command.current_dir(input.folder);
        if input.source.language == Language::Hip {
            command.args(["-x", "hip", "--cuda-device-only", "-fuse-cuid=none", &format!("--offload-arch={target}")]);
            if !read_text(&input.path())?.contains("hip/hip_") {
                command.arg("-nogpuinc").args(HIP_KEYWORDS.map(|word| format!("-D__{word}__=__attribute__(({word}))")));
            }
        } else {
            command.args(["-x", "cl", "-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa", &format!("-mcpu={target}")]);
        }
        // Without the compiler's name in it, the same code is the same object, and comes from the cache.
        command.args(["-O3", "-emit-llvm", "-fno-ident", "-fno-crash-diagnostics"]).args(libs).args(flags);
        let file = &*input.source.file;
        let guard = if file.starts_with(['-', '@']) { "./" } else { "" };
        command.arg("-I").arg(input.include).arg(format!("{guard}{file}"));
        Ok(command)
    }

    fn run_clang(&self, command: &mut Command, output: &Path, input: Input<'_>) -> Result<Attempt<()>> {
        let Err(failure) = step("clang", command, output, self.config.limits)? else { return Ok(Ok(())) };
        let signs = ["invalid target ID", "unknown target CPU", "unsupported HIP gpu"];
        if signs.iter().any(|sign| failure.message.contains(sign)) {
            let message = format!("clang {} lacks {}", self.clang()?.tool.version, input.target);
            return Ok(Err(Failure::new(Status::Skipped, message)));
        }
        Ok(Err(failure))
    }
}

/// The flags that clang would have given to its own back end.
fn back_end_flags(clang_flags: &[String], llc: u32) -> Vec<String> {
    let level = match opt_level(clang_flags) {
        "-Os" | "-Oz" => "-O2",
        level => level,
    };
    // Later versions record the code object version in the module.
    let version =
        clang_flags.iter().rev().find_map(|flag| flag.strip_prefix("-mcode-object-version=")).filter(|_| llc < 18);
    let version = version.map(|version| format!("-amdhsa-code-object-version={version}"));
    llvm_flags(clang_flags).chain([level]).map(str::to_owned).chain(version).collect()
}

fn opt_level(clang_flags: &[String]) -> &str {
    let level = clang_flags.iter().rev().find_map(|flag| match flag.as_str() {
        "-cl-opt-disable" => Some("-O0"),
        "-O" | "-Og" => Some("-O1"),
        "-O0" | "-O1" | "-O2" | "-O3" | "-Os" | "-Oz" => Some(flag),
        _ => None,
    });
    level.unwrap_or("-O3")
}

fn llvm_flags(clang_flags: &[String]) -> impl Iterator<Item = &str> {
    let apart = clang_flags.windows(2).filter(|pair| pair[0] == "-mllvm").map(|pair| pair[1].as_str());
    apart.chain(clang_flags.iter().filter_map(|flag| flag.strip_prefix("-mllvm=")))
}
