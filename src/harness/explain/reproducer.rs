//! A folder from which a failure can be repeated without wavegauge: the input, the command and the log.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::harness::Build;
use crate::harness::build::Unit;
use crate::record::KernelResult;
use crate::suite::{Root, unpack_builtin};
use crate::toolchain::{Failure, Module, Toolchain, shell_line};

/// A name for a row's folder that is safe as a file name and not yet `taken`.
pub fn name(row: &str, target: &str, taken: &mut HashSet<String>) -> String {
    let safe: String = row.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(100).collect();
    let names =
        (1..).map(|count| if count == 1 { format!("{safe}-{target}") } else { format!("{safe}-{target}-{count}") });
    names.into_iter().find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
}

/// Writes the folder, unless no tool of ours had a part in the failure.
pub fn write(build: &Build<'_>, unit: &Unit<'_>, row: &KernelResult, folder: &Path) -> Result<bool> {
    let failure = unit.failure_of(row.symbol.as_deref().unwrap_or_default());
    let compiled = build.toolchain.as_ref().zip(unit.module.as_ref());
    if compiled.is_none() && failure.is_none_or(|failure| failure.command.is_empty()) {
        return Ok(false);
    }
    let write = || -> Result<()> {
        fs::create_dir_all(folder)?;
        let (command, log) = match (compiled, failure) {
            (Some((toolchain, module)), _) => back_end(toolchain, module, row, failure, folder)?,
            (None, failure) => front_end(build, unit, failure.context("nothing failed")?, folder)?,
        };
        let script = folder.join("run.sh");
        fs::write(&script, format!("#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit\n{command}\n"))?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
        Ok(fs::write(
            folder.join("log.txt"),
            format!("{}: {}\n\n{log}", row.status, row.message.as_deref().unwrap_or_default()),
        )?)
    };
    write()
        .with_context(|| format!("cannot write the reproducer {}; name another place with --out", folder.display()))?;
    Ok(true)
}

/// The kernel's own IR if that fails in the same way, and else the very file that llc read.
fn back_end(
    toolchain: &Toolchain,
    module: &Module,
    row: &KernelResult,
    failure: Option<&Failure>,
    folder: &Path,
) -> Result<(String, String)> {
    let (mut input, mut log) = (module.path.clone(), failure.map(|failure| failure.log.clone()));
    if let (Some(failure), Some(symbol)) = (failure, row.symbol.as_deref())
        && let Ok(ir) = toolchain.outline(module)?
        && let Some(symbol) = ir.functions().find(|function| crate::harness::names::means(symbol, function))
        && let Ok(part) =
            toolchain.write_part(module, &[symbol], &folder.file_name().unwrap_or_default().to_string_lossy())?
        && let Err(again) = toolchain.run_llc(module, &part, true)?
        && again.status == failure.status
    {
        (input, log) = (part, Some(again.log));
    }
    let name = Path::new("kernel").with_extension(input.extension().unwrap_or_default());
    fs::write(folder.join(&name), fs::read(&input)?)?;
    if let Ok(ir) = toolchain.outline(module)?
        && name.ends_with("kernel.bc")
    {
        fs::write(folder.join("kernel.ll"), ir.text())?;
    }
    Ok((shell_line(toolchain.llc_command(module, &name, true).args(["-o", "kernel.o"])), log.unwrap_or_default()))
}

/// The command as it ran, with copies of the temporary files that it names.
fn front_end(build: &Build<'_>, unit: &Unit<'_>, failure: &Failure, folder: &Path) -> Result<(String, String)> {
    let folder = std::path::absolute(folder)?;
    unpack_builtin("include", &folder)?;
    if let Root::Builtin(name) = &unit.job.suite.root {
        unpack_builtin(&name.to_string_lossy(), &folder)?;
    }
    let scratch = build.scratch.path();
    let work = unit.work.as_deref().context("the file was not compiled")?;
    let copy = folder.join(work.strip_prefix(scratch)?);
    fs::create_dir_all(&copy)?;
    for entry in fs::read_dir(work)? {
        let entry = entry?;
        fs::copy(entry.path(), copy.join(entry.file_name()))?;
    }
    let words = shlex::split(&failure.command).context("the command cannot be read back")?;
    let moved = words.iter().map(|word| word.replace(&*scratch.to_string_lossy(), &folder.to_string_lossy()));
    let quoted = moved.map(|word| Ok(if word == "&&" { word } else { shlex::try_quote(&word)?.into_owned() }));
    Ok((quoted.collect::<Result<Vec<_>>>()?.join(" "), failure.log.clone()))
}
