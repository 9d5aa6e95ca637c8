//! `wavegauge doctor`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::Common;
use crate::cli::results::print;
use crate::harness::DEFAULT_TARGETS;
use crate::report::document::{Document, Line};
use crate::toolchain::installed::{self, SUPPORTED};
use crate::toolchain::{Config, Disassembler, Toolchain};

/// Show which compilers were found, and what to install
#[derive(Args)]
#[command(after_help = "\
The status is 2 if the built-in suites cannot be measured.

Examples:
  wavegauge doctor                 everything installed
  wavegauge doctor --llvm build    one build tree")]
pub struct Doctor {
    /// Check only this compiler: a major version, or a build or install tree
    #[arg(long, value_name = "N|DIR")]
    llvm: Option<String>,
    /// The ROCm device libraries [default: searched for]
    #[arg(long, env = "WAVEGAUGE_DEVICE_LIBS", value_name = "DIR")]
    device_libs: Option<PathBuf>,
}

#[derive(Serialize, Default)]
struct Findings {
    ready: bool,
    toolchains: Vec<Found>,
    disassembler: Option<String>,
    device_libs: Vec<String>,
    advice: Vec<String>,
}

#[derive(Serialize)]
struct Found {
    version: String,
    llc: String,
    clang: Option<String>,
    pipeline: String,
    targets: Vec<String>,
}

impl Doctor {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let findings = self.examine();
        print::answer(common.format, &findings, || findings.document())?;
        Ok(ExitCode::from(if findings.ready { 0 } else { 2 }))
    }

    fn examine(self) -> Findings {
        let installed =
            || installed::all("llc").into_iter().map(|(_, path)| Some(path.display().to_string())).collect();
        let mut wanted: Vec<_> = self.llvm.map_or_else(installed, |llvm| vec![Some(llvm)]);
        if wanted.is_empty() {
            wanted.push(None);
        }
        let open =
            |llvm| Toolchain::open(&Config { llvm, device_libs: self.device_libs.clone(), ..Config::default() }, true);
        let (mut findings, mut toolchains) = (Findings::default(), Vec::new());
        for opened in wanted.into_par_iter().map(open).collect::<Vec<_>>() {
            match opened {
                Ok(toolchain) => toolchains.push(toolchain),
                Err(error) => findings.advice.push(format!("{error:#}")),
            }
        }
        toolchains.iter().for_each(|toolchain| findings.add(toolchain));
        match Disassembler::find(toolchains.first().map(|toolchain| &toolchain.llc)) {
            Ok(Disassembler(tool)) => {
                findings.disassembler = Some(format!("{} ({})", tool.path.display(), tool.version));
                findings.ready = toolchains.first().is_some_and(|toolchain| toolchain.clang.is_some());
            }
            Err(error) => findings.advice.push(format!("{error:#}")),
        }
        if findings.device_libs.is_empty() {
            findings.advice.push(
                "source that calls OpenCL's or HIP's built-ins needs rocm-device-libs; the built-in suites do not"
                    .into(),
            );
        }
        findings
    }
}

impl Findings {
    fn add(&mut self, toolchain: &Toolchain) {
        let version = &toolchain.llc.version;
        if !SUPPORTED.contains(&version.major) {
            self.advice.push(format!(
                "LLVM {version} is untested; {} to {} are tested",
                SUPPORTED.start(),
                SUPPORTED.end()
            ));
        }
        self.advice.extend(toolchain.clang().err().map(|error| error.to_string()));
        for libs in &toolchain.device_libs {
            let lacking: Vec<_> = DEFAULT_TARGETS.into_iter().filter(|target| !libs.supports(target)).collect();
            let lacking = if lacking.is_empty() { String::new() } else { format!(" (without {})", lacking.join(", ")) };
            let line = format!("{}{lacking}", libs.folder.display());
            if !self.device_libs.contains(&line) {
                self.device_libs.push(line);
            }
        }
        self.toolchains.push(Found {
            version: version.to_string(),
            llc: toolchain.llc.path.display().to_string(),
            clang: toolchain.clang.as_ref().map(|clang| clang.tool.path.display().to_string()),
            pipeline: toolchain.pipeline(),
            targets: toolchain.targets.iter().cloned().collect(),
        });
    }

    fn document(&self) -> Document {
        let mut document = Document::default();
        let rows = self.toolchains.iter().map(|found| {
            let lacking: Vec<_> =
                DEFAULT_TARGETS.into_iter().filter(|&target| !found.targets.iter().any(|it| it == target)).collect();
            let cells =
                [&found.version, &found.llc, &found.pipeline, &found.targets.len().to_string(), &lacking.join(", ")];
            cells.map(|cell| Line::from(cell.clone())).into()
        });
        document.table(&["LLVM", "llc", "pipeline", ">targets", "default targets that it lacks"], rows);
        let disassembler = self.disassembler.iter().map(|tool| Line::from("Disassembler: ").then(Line::code(tool)));
        document.list(
            disassembler
                .chain(self.device_libs.iter().map(|libs| Line::from("Device libraries: ").then(Line::code(libs)))),
        );
        document.list(self.advice.iter().map(|advice| Line::from(advice.clone())));
        document.paragraph(if self.ready { "Ready to measure." } else { "Not ready to measure." });
        document
    }
}
