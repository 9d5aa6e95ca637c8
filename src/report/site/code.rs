//! The decoded code of stored kernels.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow};

use super::Source;
use crate::program::{Entry, Program};
use crate::record::{Digest, KernelResult};
use crate::toolchain::Disassembler;

/// Code objects that were decoded together, since starting the disassembler costs more than most objects do.
#[derive(Default)]
pub struct Code(BTreeMap<Digest, Result<Program, String>>);

impl Code {
    pub fn decode(source: &Source, objects: impl IntoIterator<Item = Digest>) -> Result<Code> {
        let mut stored = Vec::new();
        for object in objects.into_iter().collect::<BTreeSet<_>>() {
            stored.extend(source.store.blob(object)?.map(|bytes| (object, bytes)));
        }
        let bytes: Vec<_> = stored.iter().map(|(_, bytes)| &bytes[..]).collect();
        let programs = match source.disassembler.get_or_init(|| Disassembler::find(None)) {
            Ok(disassembler) => disassembler.programs(&bytes),
            Err(error) => bytes.iter().map(|_| Err(anyhow!("{error:#}"))).collect(),
        };
        let programs = programs.into_iter().map(|program| program.map_err(|error| format!("{error:#}")));
        Ok(Code(stored.iter().map(|&(object, _)| object).zip(programs).collect()))
    }

    /// A row's program and entry, or why they cannot be shown.
    pub fn of(&self, row: &KernelResult) -> Result<(&Program, Entry)> {
        let program = row.object.and_then(|object| self.0.get(&object)).context("its code is not stored")?;
        let program = program.as_ref().map_err(|error| anyhow!("{error}"))?;
        let entry = row.symbol.as_deref().and_then(|symbol| program.entry(symbol));
        Ok((program, entry.context("its code object lacks its symbol")?))
    }
}
