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

    pub(super) fn optimise(&self, file: &Path, input: Input<'_>, flags: &[String]) -> Result<Attempt<PathBuf>> {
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
    let body = text.split_once("\nbody:").map_or("", |(_, body)| body);
    let has_virtual_registers = body.split('%').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let just_selected = has_virtual_registers && !body.contains(" G_") && !has_property("isSSA:", "false");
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
