//! The code that a command looks at: compiled now, or taken from a stored run.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;

use crate::cli::Common;
use crate::cli::measure::options::{Compiler, Inputs};
use crate::cli::measure::progress::Bar;
use crate::cli::results::select::{Repository, Rows};
use crate::harness::Harness;
use crate::program::{Entry, Program};
use crate::record::{Digest, KernelResult};
use crate::store::Store;
use crate::toolchain::Disassembler;

#[derive(Args)]
pub struct Source {
    /// Take the code from a stored run instead of compiling it: a label, an id or a git revision
    #[arg(long, value_name = "RUN", conflicts_with = "suites")]
    run: Option<String>,
    #[command(flatten)]
    compiler: Compiler,
    #[command(flatten)]
    repository: Repository,
    #[command(flatten)]
    pub inputs: Inputs,
}

/// Rows, with their code objects and launches.
pub struct Code {
    pub rows: Vec<KernelResult>,
    pub blobs: BTreeMap<Digest, Arc<[u8]>>,
}

impl Source {
    pub fn load(&self, common: &Common) -> Result<Code> {
        let Some(run) = &self.run else {
            let (request, bar) = (self.inputs.request(None)?, Bar::new());
            let harness = Harness::new(self.inputs.jobs, &bar)?;
            let build = harness.build(&request, &self.inputs.config(self.compiler.llvm.as_deref()))?;
            let run = harness.finish(&[build], None)?.remove(0);
            return Ok(Code { rows: run.results, blobs: run.blobs });
        };
        let store = Store::open(&common.db)?;
        let mut runs = store.load_many([self.repository.names(&store).run(run)?.id])?;
        let target = self.inputs.targets.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        Rows { filter: self.inputs.kernels.clone(), target }.apply(&mut runs)?;
        let rows: Vec<_> = runs[0].results.iter().map(|row| KernelResult::clone(row)).collect();
        let mut blobs = BTreeMap::new();
        for digest in rows.iter().flat_map(|row| row.object.into_iter().chain(row.launch)) {
            if !blobs.contains_key(&digest) {
                blobs.extend(store.blob(digest)?.map(|blob| (digest, blob.into())));
            }
        }
        Ok(Code { rows, blobs })
    }
}

impl Code {
    /// Decodes each object once, and visits it with the entries of its rows.
    pub fn each_program<'a>(
        &'a self,
        mut visit: impl FnMut(&Program, &[(&'a KernelResult, Entry)]) -> Result<()>,
    ) -> Result<()> {
        let mut objects = BTreeMap::<Digest, Vec<&KernelResult>>::new();
        for row in &self.rows {
            if let Some(digest) = row.object.filter(|digest| self.blobs.contains_key(digest)) {
                objects.entry(digest).or_default().push(row);
            }
        }
        let disassembler = Disassembler::find(None)?;
        for (digest, rows) in objects {
            let program = disassembler.programs(&[&self.blobs[&digest]]).remove(0);
            let program = program.with_context(|| format!("cannot read the code of {}", rows[0].name()))?;
            let entry = |row: &KernelResult| program.entry(row.symbol.as_deref()?);
            visit(&program, &rows.into_iter().filter_map(|row| Some((row, entry(row)?))).collect::<Vec<_>>())?;
        }
        Ok(())
    }
}
