//! `wavegauge list`.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::options::{Compiler, Inputs};
use crate::cli::Common;
use crate::cli::results::print;
use crate::harness::Request;
use crate::record::KernelResult;
use crate::report::document::{Document, Line};
use crate::report::words::count;
use crate::suite::{Kernel, Suite};

/// List suites and their kernels
#[derive(Args)]
#[command(after_help = "\
Files that no manifest describes are compiled, to find their entry points. Nothing is stored.

Examples:
  wavegauge list                       the built-in suites
  wavegauge list shaders -k 'bvh*'     what a glob chooses
  wavegauge list libmine.so            the kernels of a fat binary")]
pub struct List {
    #[command(flatten)]
    compiler: Compiler,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Serialize)]
struct Listed {
    kernel: Arc<str>,
    file: Arc<str>,
    /// The only targets that it is meant for; empty for all.
    targets: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grid: Option<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<Vec<u32>>,
    /// Why the file's entry points are not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl List {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let mut request = self.inputs.request(None)?;
        let mut suites: BTreeMap<Arc<str>, Vec<Listed>> = BTreeMap::new();
        for suite in &request.suites {
            let chosen = suite.kernels.iter().filter(|kernel| is_chosen(&request, suite, kernel));
            suites.insert(suite.name.clone(), chosen.map(Listed::named).collect());
        }
        request.suites.iter_mut().for_each(|suite| suite.kernels.clear());
        request.suites.retain(|suite| !suite.files.is_empty());
        if !request.suites.is_empty() {
            let mut rows = self.inputs.survey(request, &self.compiler)?.results;
            rows.sort_by_key(KernelResult::name);
            rows.dedup_by_key(|row| row.name());
            rows.into_iter().for_each(|row| suites.entry(row.suite.clone()).or_default().push(Listed::found(row)));
        }
        suites.retain(|_, kernels| !kernels.is_empty());
        ensure!(!suites.is_empty(), "no kernel matches; without --kernel and --target all are listed");
        let entries: Vec<_> =
            suites.iter().map(|(name, kernels)| json!({ "name": name, "kernels": kernels })).collect();
        print::answer(common.format, &json!({ "suites": entries }), || {
            let mut document = Document::default();
            for (name, kernels) in &suites {
                document.heading(Line::code(&**name).then(format!(": {}", count(kernels.len(), "kernel"))));
                let columns = ["kernel", "file", ">grid", ">block", "only for", "problem"];
                document.table(&columns, kernels.iter().map(Listed::cells));
            }
            document
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn is_chosen(request: &Request, suite: &Suite, kernel: &Kernel) -> bool {
    let (wanted, only) = (&request.targets, &kernel.targets);
    request.filter.accepts(&suite.name, "", &kernel.label)
        && (wanted.is_empty() || only.is_empty() || only.iter().any(|target| wanted.contains(target)))
}

impl Listed {
    fn named(kernel: &Kernel) -> Listed {
        let (grid, block) = kernel.plan.as_ref().map(|plan| plan.shape()).unzip();
        Listed {
            kernel: kernel.label.clone(),
            file: kernel.source.file.clone(),
            targets: kernel.targets.iter().map(|target| target.name).collect(),
            grid: grid.map(<[u32]>::to_vec),
            block: block.map(<[u32]>::to_vec),
            message: None,
        }
    }

    fn found(row: KernelResult) -> Listed {
        let message = row.message.filter(|_| row.symbol.is_none());
        let file = row.file.unwrap_or_default();
        Listed { kernel: row.kernel, file, targets: Vec::new(), grid: None, block: None, message }
    }

    fn cells(&self) -> Vec<Line> {
        let extents = |extents: &Option<Vec<u32>>| {
            Line::join(extents.iter().flatten().map(|extent| extent.to_string().into()), "×")
        };
        vec![
            Line::code(&*self.kernel),
            Line::code(&*self.file),
            extents(&self.grid),
            extents(&self.block),
            self.targets.join(" ").into(),
            Line::code(self.message.clone().unwrap_or_default()),
        ]
    }
}
