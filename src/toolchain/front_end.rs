//! From a suite's file to the module that llc reads.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::failure::step;
use super::ir::Ir;
use super::{Attempt, Failure, Module, Toolchain, option_name};
use crate::record::Status;
use crate::suite::{Language, Source};

/// How the note on IR that names another processor begins.
pub const RETARGETED: &str = "the IR was retargeted from ";

/// HIP's keywords, for files that do without its headers.
const HIP_KEYWORDS: [&str; 5] = ["global", "device", "host", "shared", "constant"];

/// One file to compile for one target.
#[derive(Debug, Clone, Copy)]
pub struct Input<'a> {
    /// The file and its flags.
    pub source: &'a Source,
    /// The suite's folder on disk, in which clang runs.
    pub folder: &'a Path,
    /// The folder of our own headers.
    pub include: &'a Path,
    /// The GPU.
    pub target: &'a str,
    /// An empty folder for what the tools write.
    pub work: &'a Path,
    /// Whether the file is known to need no device libraries.
    pub self_contained: bool,
}

impl Input<'_> {
    /// The file's path on disk.
    pub fn path(&self) -> PathBuf {
        self.folder.join(&*self.source.file)
    }
}

impl Toolchain {
    /// Runs everything that comes before llc.
    pub fn lower(&self, input: Input<'_>) -> Result<Attempt<Module>> {
        let flags = [&input.source.llc_args[..], &self.config.llc_args].concat();
        let module = Module::new(input.path(), input, flags);
        match input.source.language {
            Language::OpenCl | Language::Hip => self.lower_source(input, module),
            Language::Mir => lower_mir(module),
            _ => self.lower_ir(input, module),
        }
    }

    fn lower_source(&self, input: Input<'_>, mut module: Module) -> Result<Attempt<Module>> {
        let flags = [&input.source.clang_args[..], &self.config.clang_args].concat();
        module.add_defaults(back_end_flags(&flags, self.llc.version.major));
        let names_libs = flags.iter().any(|flag| flag.starts_with("--rocm-") || flag.starts_with("--hip-device-lib"));
        let libs = if names_libs { Vec::new() } else { vec!["-nogpulib".to_owned()] };
        module.path = match self.run_clang(input, &flags, &libs, "plain")? {
            Ok(path) => path,
            Err(failure) => return Ok(Err(failure)),
        };
        // The libraries are tied to a compiler version and to some GPUs, so they are linked only where needed.
        if input.self_contained || names_libs || self.outline(&module)?.is_ok_and(|ir| ir.declared().is_empty()) {
            return Ok(Ok(module));
        }
        let (clang, target) = (self.clang()?.tool.version.major, input.target);
        let mut trouble = match self.device_libs.first() {
            None => "no ROCm device libraries were found; install rocm-device-libs, or name them with --device-libs"
                .to_owned(),
            Some(libs) => format!(
                "the ROCm device libraries in {} lack {target}; name newer ones with --device-libs",
                libs.folder.display()
            ),
        };
        for libs in self.device_libs.iter().filter(|libs| libs.supports(target)) {
            match self.run_clang(input, &flags, &libs.flags(clang), "linked")? {
                Ok(path) => return Ok(Ok(module.replaced(path))),
                Err(failure) if failure.status != Status::CompileError => return Ok(Err(failure)),
                Err(failure) => {
                    trouble = format!(
                        "clang {clang} cannot use the device libraries in {} ({})",
                        libs.folder.display(),
                        failure.message
                    )
                }
            }
        }
        module.why_unlinked = Some(trouble);
        Ok(Ok(module))
    }

    /// Makes optimised bitcode. Unlike text, it keeps the order of uses, so llc's code is that of `clang -c`.
    fn run_clang(&self, input: Input<'_>, flags: &[String], libs: &[String], name: &str) -> Result<Attempt<PathBuf>> {
        let (clang, target) = (self.clang()?, input.target);
        let mut command = Command::new(&clang.tool.path);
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
        command.args([
            "-O3",
            "-c",
            "-emit-llvm",
            "-Xclang",
            "-emit-llvm-uselists",
            "-fno-ident",
            "-fno-crash-diagnostics",
        ]);
        command.args(libs).args(flags);
        let opt = self.opt.as_ref().filter(|_| clang.borrowed);
        if opt.is_some() {
            command.args(["-Xclang", "-disable-llvm-passes"]);
        }
        let file = &*input.source.file;
        command.arg("-I").arg(input.include).arg(if file.starts_with(['-', '@']) {
            format!("./{file}")
        } else {
            file.into()
        });
        let output = input.work.join(format!("{name}.bc"));
        if let Err(failure) = step("clang", &mut command, &output, self.config.limits)? {
            let version = &clang.tool.version;
            let lacks_target = ["invalid target ID", "unknown target CPU", "unsupported HIP gpu"]
                .iter()
                .any(|sign| failure.message.contains(sign));
            return Ok(Err(if lacks_target {
                Failure::new(Status::Skipped, format!("clang {version} lacks {target}"))
            } else {
                failure
            }));
        }
        let mut opt_flags = vec![opt_level(flags).to_owned()];
        opt_flags.extend(llvm_flags(flags).map(str::to_owned));
        if opt.is_some() { self.optimise(&output, input, &opt_flags) } else { Ok(Ok(output)) }
    }

    fn optimise(&self, file: &Path, input: Input<'_>, flags: &[String]) -> Result<Attempt<PathBuf>> {
        let opt = self
            .opt
            .as_ref()
            .with_context(|| format!("`opt = true` needs an opt beside {}", self.llc.path.display()))?;
        let output = input.work.join(format!("optimised-{}.bc", file.file_stem().unwrap_or_default().display()));
        let mut command = Command::new(opt);
        command.arg(format!("-mcpu={}", input.target)).args(flags).arg(file);
        Ok(step("opt", &mut command, &output, self.config.limits)?.map(|_| output))
    }

    fn lower_ir(&self, input: Input<'_>, mut module: Module) -> Result<Attempt<Module>> {
        module.is_foreign = true;
        let ir = match self.outline(&module)? {
            Ok(ir) => ir,
            Err(failure) => return Ok(Err(self.with_version_hint(failure))),
        };
        let mut triple = Vec::new();
        match ir.triple() {
            None => triple.push(default_triple(ir)),
            Some(other) if !other.starts_with("amdg") => {
                return Ok(Err(Failure::new(Status::CompileError, format!("the IR is for {other}, not for amdgcn"))));
            }
            Some(_) => {}
        }
        let others: Vec<_> = ir.processors().into_iter().filter(|&name| name != input.target).collect();
        let note = (!others.is_empty()).then(|| format!("{RETARGETED}{}", others.join(", ")));
        let rewritten = match &note {
            Some(_) => Some(ir.retargeted(input.target).text().to_owned()),
            // llc takes neither a byte-order mark nor UTF-16.
            None => (input.source.language == Language::Ir && has_byte_order_mark(&module.path))
                .then(|| ir.text().to_owned()),
        };
        if let Some(text) = rewritten {
            let path = input.work.join(module.path.with_extension("ll").file_name().unwrap_or_default());
            fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
            module = module.replaced(path);
        }
        module.notes.extend(note);
        module.add_defaults(triple.clone());
        if !input.source.opt {
            return Ok(Ok(module));
        }
        triple.push("-O3".into());
        Ok(self
            .optimise(&module.path, input, &triple)?
            .map(|path| module.replaced(path))
            .map_err(|it| self.with_version_hint(it)))
    }
}

fn default_triple(ir: &Ir) -> String {
    format!("-mtriple={}", if ir.has_shaders() { "amdgcn--amdpal" } else { "amdgcn-amd-amdhsa" })
}

/// Machine IR belongs to a point in the pipeline. Told none, llc drops the functions and succeeds.
fn lower_mir(mut module: Module) -> Result<Attempt<Module>> {
    let text = read_text(&module.path)?;
    let ir = Ir::new(text);
    let text = ir.text();
    let starts = |flag: &str| ["start-after", "start-before"].contains(&option_name(flag));
    let run_line = ir.run_line().unwrap_or_default();
    let run_line = run_line
        .replace("-run-pass ", "-run-pass=")
        .replace("-start-after ", "-start-after=")
        .replace("-start-before ", "-start-before=");
    let from_run_line = run_line.split_whitespace().find_map(|flag| match flag.split_once("run-pass=") {
        Some((_, passes)) => {
            passes.split(',').next().filter(|&pass| pass != "none").map(|pass| format!("-start-before={pass}"))
        }
        None => starts(flag).then(|| flag.to_owned()),
    });
    let has_property = |name: &str, value: &str| text.lines().any(|line| line.split_whitespace().eq([name, value]));
    let just_selected = text.contains("%0") && !text.contains(" G_") && !has_property("isSSA:", "false");
    if !module.flags.iter().any(|flag| starts(flag)) {
        let Some(start) = from_run_line.or(just_selected.then(|| "-start-after=finalize-isel".into())) else {
            let message = "cannot tell where in the pipeline this MIR stands; say so with --llc-arg=-start-after=PASS";
            return Ok(Err(Failure::new(Status::CompileError, message.into())));
        };
        module.flags.push(start);
    }
    module.add_defaults(ir.triple().is_none().then(|| default_triple(&ir)));
    Ok(Ok(module))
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

fn has_byte_order_mark(path: &Path) -> bool {
    let mut start = [0; 3];
    fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start)).is_ok()
        && encoding_rs::Encoding::for_bom(&start).is_some()
}

/// Reads a text file, heeding its byte-order mark.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
