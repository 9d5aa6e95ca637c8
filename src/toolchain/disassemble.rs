//! Turns code objects into text. One disassembler reads every compiler's code, so a figure means the same for all.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};

use super::process::{self, Limits};
use super::{Scratch, Tool, installed};
use crate::program::{CodeObject, Program};

/// The newest llvm-objdump.
#[derive(Debug, Clone)]
pub struct Disassembler(pub Tool);

impl Disassembler {
    /// Finds it among the installed ones and beside `llc`.
    pub fn find(llc: Option<&Tool>) -> Result<Disassembler> {
        let path = installed::newest_or_beside("llvm-objdump", llc);
        Tool::probe(&path.context("no llvm-objdump was found; install llvm, or build that target too")?)
            .map(Disassembler)
    }

    /// Decodes code objects, with one process for all that take the same flags.
    pub fn programs(&self, objects: &[&[u8]]) -> Vec<Result<Program>> {
        let mut programs: Vec<_> = objects.iter().map(|_| Err(anyhow!("llvm-objdump left it out"))).collect();
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (at, bytes) in objects.iter().enumerate() {
            match CodeObject::parse(bytes) {
                Ok(object) => groups.entry(object.disassembler_args()).or_default().push((at, object)),
                Err(error) => programs[at] = Err(error.into()),
            }
        }
        for (flags, group) in groups {
            let bytes: Vec<_> = group.iter().map(|&(at, _)| objects[at]).collect();
            let listings: Vec<_> = match self.listings(&flags, &bytes) {
                Ok(listings) => listings.into_iter().map(Ok).collect(),
                // One bad object ends the process, so find out which.
                Err(_) => bytes.iter().map(|&one| Ok(self.listings(&flags, &[one])?.remove(0))).collect(),
            };
            for ((at, object), listing) in group.into_iter().zip(listings) {
                programs[at] = listing.and_then(|listing| Ok(Program::new(object, &listing)?));
            }
        }
        programs
    }

    fn listings(&self, flags: &[String], objects: &[&[u8]]) -> Result<Vec<String>> {
        let scratch = Scratch::new()?;
        let names: Vec<_> = (0..objects.len()).map(|index| format!("{index}.wavegauge")).collect();
        let write = |name: &str, bytes: &[u8]| {
            fs::write(scratch.path().join(name), bytes)
                .with_context(|| format!("cannot write in {}", scratch.path().display()))
        };
        names.iter().zip(objects).try_for_each(|(name, bytes)| write(name, bytes))?;
        let output = scratch.path().join("listing");
        let mut command = Command::new(&self.0.path);
        command.current_dir(scratch.path()).args(flags).args(&names);
        let finished = process::run_with(&mut command, Limits::default(), Some(File::create(&output)?), &mut |_| {})?;
        if !finished.succeeded() {
            let said = finished.log.lines().next().unwrap_or("it says nothing");
            bail!("{} cannot read the code, so a newer LLVM may be needed: {said}", self.0.path.display());
        }
        split(&output, &names)
    }
}

/// Each file's part begins with a line `NAME:\tfile format ...`.
fn split(output: &Path, names: &[String]) -> Result<Vec<String>> {
    let bytes = fs::read(output)?;
    let whole = String::from_utf8_lossy(&bytes);
    let (mut rest, mut listings) = (&*whole, Vec::new());
    for next in &names[1..] {
        let end = rest.find(&format!("\n{next}:\tfile format")).context("llvm-objdump left out a file")?;
        listings.push(rest[..end].to_owned());
        rest = &rest[end..];
    }
    listings.push(rest.to_owned());
    Ok(listings)
}
