//! From a module to code objects, by llc.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::failure::step;
use super::front_end::read_text;
use super::ir::Ir;
use super::process::Finished;
use super::{Attempt, Failure, Input, Toolchain, installed, option_name};
use crate::record::Status;

/// What llc is to compile, for one target.
#[derive(Debug)]
pub struct Module {
    /// The file of IR, bitcode or machine IR.
    pub path: PathBuf,
    /// What users should know about how it was made.
    pub notes: Vec<String>,
    /// Why the device libraries were not linked, though it calls functions that it does not define.
    pub why_unlinked: Option<Failure>,
    pub(super) flags: Vec<String>,
    /// Whether it was written by something other than this toolchain.
    pub(super) is_foreign: bool,
    target: String,
    work: PathBuf,
    outline: OnceLock<Attempt<Ir>>,
}

/// What llc made of a module. A function that fails is left out, so that the others still get code.
#[derive(Debug, Default)]
pub struct Generated {
    /// The code of all that did not fail.
    pub object: Option<Arc<[u8]>>,
    /// The functions that are absent from it, or only stand-ins.
    pub emptied: Vec<String>,
    /// Each failure, with the entry points that it took with it; with none, it stands for the whole file.
    pub failures: Vec<(Failure, Vec<String>)>,
}

impl Module {
    pub(super) fn new(path: PathBuf, input: Input<'_>, flags: Vec<String>) -> Module {
        let (target, work, outline) = (input.target.to_owned(), input.work.to_owned(), OnceLock::new());
        Module { path, notes: Vec::new(), why_unlinked: None, flags, is_foreign: false, target, work, outline }
    }

    pub(super) fn replaced(self, path: PathBuf) -> Module {
        Module { path, outline: OnceLock::new(), ..self }
    }

    pub(super) fn add_defaults(&mut self, defaults: impl IntoIterator<Item = String>) {
        self.flags.splice(0..0, defaults);
    }

    fn output_of(&self, file: &Path) -> PathBuf {
        self.work.join(file.file_name().unwrap_or_default()).with_extension("o")
    }

    /// Whether it is machine IR, which cannot be taken apart by function.
    pub fn is_mir(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mir"))
    }
}

impl Toolchain {
    /// The text of a module, outlined. For bitcode that takes a process, so it is made only when asked for.
    pub fn outline<'m>(&self, module: &'m Module) -> Result<Attempt<&'m Ir>> {
        let outline = match module.outline.get() {
            Some(known) => known,
            None => {
                let read = self.read_ir(&module.path, &module.work)?;
                module.outline.get_or_init(|| read)
            }
        };
        Ok(outline.as_ref().map_err(Failure::clone))
    }

    /// Reads IR from text or bitcode.
    pub fn read_ir(&self, path: &Path, work: &Path) -> Result<Attempt<Ir>> {
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bc")) {
            return Ok(Ok(Ir::new(read_text(path)?)));
        }
        let (name, mut command) = if let Some(dis) = installed::sibling(&self.llc.path, "llvm-dis") {
            ("llvm-dis", Command::new(dis))
        } else if let Some(opt) = &self.opt {
            let mut command = Command::new(opt);
            command.arg("-S");
            ("opt", command)
        } else {
            // Stopped this early, llc prints the module inside a YAML block.
            let mut command = Command::new(&self.llc.path);
            command.arg("-stop-before=pre-isel-intrinsic-lowering");
            ("llc", command)
        };
        let text = work.join("outline.ll");
        if let Err(failure) = step(name, command.arg(path), &text, self.config.limits)? {
            return Ok(Err(failure));
        }
        let text = read_text(&text)?;
        let block = text.strip_prefix("--- |\n").and_then(|yaml| yaml.split("\n...").next()).map(str::to_owned);
        Ok(Ok(Ir::new(block.unwrap_or(text))))
    }

    /// The llc command for a module, with `file` in its place, but with no `-o`.
    pub fn llc_command(&self, module: &Module, file: &Path, verify: bool) -> Command {
        let mut flags = vec![format!("-mcpu={}", module.target), "-filetype=obj".into(), "-stack-size-section".into()];
        flags.extend((verify && !self.config.no_verify).then(|| "-verify-machineinstrs".into()));
        flags.extend(module.flags.iter().cloned());
        // Older versions refuse an option that is given twice, so only the last one is passed.
        let key = |flag: &str| match option_name(flag) {
            "O" | "O0" | "O1" | "O2" | "O3" => Some("O".to_owned()),
            "" | "mattr" | "load" | "load-pass-plugin" | "debug-only" | "print-after" | "print-before" => None,
            name => Some(name.to_owned()),
        };
        let is_last =
            |at: usize| key(&flags[at]).is_none() || flags[at + 1..].iter().all(|later| key(later) != key(&flags[at]));
        let mut command = Command::new(&self.llc.path);
        command.args((0..flags.len()).filter(|&at| is_last(at)).map(|at| &flags[at])).arg(file);
        command
    }

    /// Runs llc once on `file`, which stands in for the module.
    pub fn run_llc(&self, module: &Module, file: &Path, verify: bool) -> Result<Attempt<Finished>> {
        step("llc", &mut self.llc_command(module, file, verify), &module.output_of(file), self.config.limits)
    }

    /// Writes a copy of the module in which only these entry points have code.
    pub fn write_part(&self, module: &Module, entries: &[&str], name: &str) -> Result<Attempt<PathBuf>> {
        if module.is_mir() {
            return Ok(Ok(module.path.clone()));
        }
        let text = match self.outline(module)? {
            Ok(ir) => ir.only(entries.iter().copied()),
            Err(failure) => return Ok(Err(failure)),
        };
        let path = module.work.join(format!("{name}.ll"));
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Ok(path))
    }

    /// Compiles a module. A function that `is_wanted` is kept like an entry point, even if others call it.
    pub fn generate(&self, module: &Module, is_wanted: impl Fn(&str) -> bool) -> Result<Generated> {
        let mut failure = match self.object(module, &module.path)? {
            Ok(object) => return Ok(Generated { object: Some(object), ..Generated::default() }),
            Err(failure) if module.is_foreign => self.with_version_hint(failure),
            Err(failure) => failure,
        };
        failure.message =
            failure.message.replace(&format!("{}/", module.path.parent().unwrap_or(&module.work).display()), "");
        let ir = match self.outline(module)? {
            Ok(ir) if !module.is_mir() => ir,
            _ => return Ok(Generated { failures: vec![(failure, Vec::new())], ..Generated::default() }),
        };
        let (mut left, mut generated) = (ir.entries(), Generated::default());
        left.extend(ir.functions().filter(|name| is_wanted(name) && !left.contains(name)).collect::<Vec<_>>());
        // The entry points of the compile that failed.
        let mut tried = left.clone();
        'failures: loop {
            let mut blamed = self.blame(module, ir, &tried, &failure)?;
            let in_unused_code =
                failure.function.as_ref().is_some_and(|name| !ir.reachable(left.iter().copied()).contains(&**name));
            if blamed.is_empty() && !(generated.failures.is_empty() && in_unused_code) {
                blamed = tried.clone();
            }
            // Those before the failure have probably compiled, so the search for more goes on after it.
            let after = tried.split_off(tried.iter().position(|entry| blamed.contains(entry)).unwrap_or(0));
            let blamed = BTreeSet::from_iter(blamed);
            let after: Vec<_> = after.into_iter().filter(|entry| !blamed.contains(entry)).collect();
            left.retain(|entry| !blamed.contains(entry));
            generated.failures.push((failure, blamed.iter().map(|&entry| entry.to_owned()).collect()));
            if blamed.is_empty() && left.is_empty() {
                return Ok(generated);
            }
            let searched = (after.len() < left.len()).then_some(after);
            for entries in searched.into_iter().chain([left.clone()]).filter(|entries| !entries.is_empty()) {
                match self.part(module, &entries)? {
                    Ok(object) => generated.object = Some(object).filter(|_| entries.len() == left.len()),
                    Err(next) => {
                        (failure, tried) = (next, entries);
                        continue 'failures;
                    }
                }
            }
            let kept = ir.reachable(left);
            generated.emptied = ir.functions().filter(|name| !kept.contains(name)).map(str::to_owned).collect();
            generated.failures.retain(|(_, entries)| !entries.is_empty());
            return Ok(generated);
        }
    }

    /// The entry points that a failure belongs to; none if it is the module's as a whole.
    fn blame<'i>(&self, module: &Module, ir: &Ir, entries: &[&'i str], failure: &Failure) -> Result<Vec<&'i str>> {
        if let Some(function) = &failure.function {
            let callers = ir.reaching(function);
            return Ok(entries.iter().copied().filter(|entry| callers.contains(entry)).collect());
        }
        if entries.len() < 2
            || failure.status == Status::Timeout
            || is_parse_error(failure)
            || self.part(module, &[])?.is_err()
        {
            return Ok(Vec::new());
        }
        // The log names no function, so halve the list until one is left.
        let mut suspects = entries;
        while suspects.len() > 1 {
            let (first, second) = suspects.split_at(suspects.len() / 2);
            suspects = if self.part(module, first)?.is_err() { first } else { second };
        }
        Ok(if self.part(module, suspects)?.is_err() { suspects.to_vec() } else { Vec::new() })
    }

    fn part(&self, module: &Module, entries: &[&str]) -> Result<Attempt<Arc<[u8]>>> {
        match self.write_part(module, entries, "part")? {
            Ok(path) => self.object(module, &path),
            Err(failure) => Ok(Err(failure)),
        }
    }

    fn object(&self, module: &Module, file: &Path) -> Result<Attempt<Arc<[u8]>>> {
        if let Err(failure) = self.run_llc(module, file, true)? {
            return Ok(Err(failure));
        }
        let path = module.output_of(file);
        Ok(Ok(fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?.into()))
    }

    /// A tool cannot say that IR is too new for it; it sees only something that it does not know.
    pub(super) fn with_version_hint(&self, mut failure: Failure) -> Failure {
        let version = &self.llc.version;
        if failure.log.contains("unable to get target for 'amdg") || failure.log.contains("Producer: ") {
            failure.message =
                format!("the IR is too new for LLVM {version}; use a newer one with --llvm ({})", failure.message);
        } else if is_parse_error(&failure) {
            failure.message = format!("{}; the IR is invalid, or too new for LLVM {version}", failure.message);
        }
        failure
    }
}

/// Only the parser points at its input with a caret.
fn is_parse_error(failure: &Failure) -> bool {
    failure.status == Status::CompileError
        && failure.function.is_none()
        && failure.log.lines().any(|line| line.trim() == "^")
}
