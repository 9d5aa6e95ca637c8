//! `wavegauge init`.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::json;

use super::options::{Compiler, Inputs};
use crate::cli::Common;
use crate::cli::results::print;
use crate::harness::names;
use crate::program::CodeObject;
use crate::record::NewRun;
use crate::report::document::{Document, Line};
use crate::report::words::count;
use crate::suite::Root;
use crate::suite::draft::{Draft, DraftKernel};

/// Write a commented manifest from the kernels of a file and their arguments
#[derive(Args)]
#[command(mut_arg("suites", |arg| arg.required(true).value_name("PATH").help("Files or folders of code")))]
#[command(after_help = "\
The launches are a starting point: sizes and inputs are placeholders.

Examples:
  wavegauge init blur.cl && wavegauge run suite.toml
  wavegauge init kernels/ -k 'sort*' --out kernels/suite.toml")]
pub struct Init {
    /// The manifest to write, which must not exist; `-` prints it
    #[arg(long, default_value = "suite.toml", value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    compiler: Compiler,
    #[command(flatten)]
    inputs: Inputs,
}

impl Init {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let request = self.inputs.request(None)?;
        if let Some(manifest) = request.suites.iter().find_map(|suite| suite.manifest.as_ref()) {
            bail!("{} is a manifest already; name files of code", manifest.display());
        }
        let folder = Path::new(".").join(self.out.parent().unwrap_or(Path::new("")));
        let folder = folder.canonicalize().with_context(|| format!("cannot write {}", self.out.display()))?;
        let roots = request.suites.iter().map(|suite| (suite.name.to_string(), suite.root.clone())).collect();
        let first = Path::new(&*request.suites[0].name).file_stem().unwrap_or_default().to_string_lossy();
        let mut draft = Draft {
            name: self.inputs.suite_name.clone().unwrap_or_else(|| first.into_owned()),
            targets: request.targets.iter().map(|target| target.name).collect(),
            clang_args: self.inputs.clang_args.clone(),
            llc_args: self.inputs.llc_args.clone(),
            kernels: Vec::new(),
        };
        // With this flag, OpenCL's arguments keep their names.
        let mut inputs = self.inputs;
        inputs.clang_args.extend(["-Xclang", "-cl-kernel-arg-info"].map(String::from));
        draft.kernels = kernels(&inputs.survey(request, &self.compiler)?, &roots, &folder)?;
        let text = draft.to_string();
        if self.out == Path::new("-") {
            io::stdout().write_all(text.as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }
        match File::create_new(&self.out).and_then(|mut file| file.write_all(text.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{} exists, and is left as it is; name another file with --out", self.out.display())
            }
            written => written.with_context(|| format!("cannot write {}", self.out.display()))?,
        }
        let (out, kernels) = (self.out.display().to_string(), draft.kernels.len());
        print::answer(common.format, &json!({ "manifest": out, "kernels": kernels }), || {
            let mut document = Document::default();
            let advice = format!(" with {}. Give them real sizes and inputs, then run it.", count(kernels, "kernel"));
            document.paragraph(Line::from("Wrote ").then(Line::code(&out)).then(advice));
            document
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Each entry point once, with what its code declares.
fn kernels(run: &NewRun, roots: &HashMap<String, Root>, folder: &Path) -> Result<Vec<DraftKernel>> {
    let (mut found, mut objects) = (BTreeMap::new(), HashMap::new());
    for row in &run.results {
        let path = roots[&*row.suite].show(row.file.as_deref().unwrap_or_default());
        let Some((symbol, digest)) = row.symbol.as_deref().zip(row.object) else {
            bail!("{} does not compile for {}: {}", path.display(), row.target, row.message.as_deref().unwrap_or(""));
        };
        if let std::collections::hash_map::Entry::Vacant(place) = objects.entry(digest) {
            place.insert(CodeObject::parse(&run.blobs[&digest])?);
        }
        let symbols = &objects[&digest].symbols;
        let meant = |name: &String| symbols.iter().filter(|other| names::means(name, &other.name)).count() == 1;
        let name = [names::short(symbol), names::full(symbol)].into_iter().find(meant).unwrap_or(symbol.into());
        let source = relative(&path, folder)?;
        let symbol = symbols.iter().find(|it| it.name == symbol).context("a row's symbol is not in its code")?.clone();
        let signature = names::full(&symbol.name);
        found.entry((source.clone(), name.clone())).or_insert(DraftKernel { name, source, signature, symbol });
    }
    ensure!(!found.is_empty(), "these files hold no kernels or functions");
    Ok(found.into_values().collect())
}

/// The way from `folder`, which is canonical, to a file.
fn relative(file: &Path, folder: &Path) -> Result<String> {
    let parent = Path::new(".").join(file.parent().unwrap_or(file)).canonicalize()?;
    let file = parent.join(file.file_name().unwrap_or_default());
    let shared = file.iter().zip(folder).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| Component::ParentDir.as_os_str());
    let path: PathBuf = if shared > 1 { up.chain(file.iter().skip(shared)).collect() } else { file };
    Ok(path.to_string_lossy().into_owned())
}
