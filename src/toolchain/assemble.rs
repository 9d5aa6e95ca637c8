//! Assembly files. They are finished code, so the newest assembler reads them, whichever compiler is under test.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::failure::step;
use super::front_end::read_text;
use super::{Attempt, Limits, Tool, installed};

const TARGET_DIRECTIVES: [&str; 2] = [".amdgcn_target", ".amd_amdgpu_isa"];

/// A file of assembly.
#[derive(Debug)]
pub struct Assembly {
    name: PathBuf,
    text: String,
}

impl Assembly {
    /// Reads the file.
    pub fn read(path: &Path) -> Result<Assembly> {
        Ok(Assembly { name: path.file_name().unwrap_or_default().into(), text: read_text(path)? })
    }

    /// The newest llvm-mc.
    pub fn assembler(llc: Option<&Tool>) -> Result<PathBuf> {
        installed::newest_or_beside("llvm-mc", llc).context("assembly needs llvm-mc, and none was found; install llvm")
    }

    /// The GPU that the file names.
    pub fn target(&self) -> Option<&str> {
        self.target_id()?.1.split([':', '+']).next()
    }

    /// The triple, and the processor with its features, as in `gfx90a:xnack+`.
    fn target_id(&self) -> Option<(&str, &str)> {
        let id = self.text.lines().find(|line| names_target(line))?.split('"').nth(1)?;
        Some(id.split_at(id.find("gfx")?))
    }

    fn directive(&self, name: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.trim_start().strip_prefix(name)?.split_whitespace().next())
    }

    /// Makes a code object.
    pub fn assemble(&self, assembler: &Path, target: &str, work: &Path, limits: Limits) -> Result<Attempt<Arc<[u8]>>> {
        // Versions spell the triple differently, and the assembler insists on its own way. Lines keep their numbers.
        let text: String =
            self.text.lines().flat_map(|line| [if names_target(line) { "" } else { line }, "\n"]).collect();
        let (input, output) = (work.join(&self.name), work.join("code.o"));
        fs::write(&input, text).with_context(|| format!("cannot write {}", input.display()))?;
        let (triple, processor) = self.target_id().unwrap_or_default();
        let is_pal = triple.contains("amdpal") || self.text.contains("amdgpu_pal_metadata");
        let system = if is_pal {
            "amdpal"
        } else if triple.contains("mesa3d") {
            "mesa3d"
        } else {
            "amdhsa"
        };
        let features = processor.split(':').skip(1).filter_map(|feature| {
            let (name, sign) = feature.split_at_checked(feature.len().checked_sub(1)?)?;
            Some(format!("-mattr={sign}{name}"))
        });
        let mut flags = vec![format!("-triple=amdgcn-amd-{system}"), format!("-mcpu={target}"), "-filetype=obj".into()];
        flags.extend(
            features.chain(self.code_object_version().map(|version| format!("--amdhsa-code-object-version={version}"))),
        );
        let is_wave64 = self.directive(".amdhsa_wavefront_size32") == Some("0");
        // Shaders do not state their wave size, and no file states how it spells 16-bit registers.
        let waves: &[_] = if is_wave64 { &[WAVE64] } else { &["", WAVE64] };
        let mut first_failure = None;
        for guess in
            waves.iter().flat_map(|&wave| ["", "-mattr=-real-true16", "-mattr=+real-true16"].map(|half| [wave, half]))
        {
            let mut command = Command::new(assembler);
            command.args(&flags).args(guess.iter().filter(|flag| !flag.is_empty())).arg(&input);
            match step("llvm-mc", &mut command, &output, limits)? {
                Ok(_) => return Ok(Ok(fs::read(&output)?.into())),
                Err(failure) => first_failure.get_or_insert(failure),
            };
        }
        Ok(Err(first_failure.context("no way to assemble was tried")?))
    }

    /// Before LLVM 18 only the metadata's own version shows it: 1.1 is code object version 4.
    fn code_object_version(&self) -> Option<u32> {
        let (_, rest) = self
            .text
            .split_once("amdhsa.version:")
            .filter(|_| self.directive(".amdhsa_code_object_version").is_none())?;
        let minor: u32 =
            rest.split(|c: char| !c.is_ascii_digit()).filter(|word| !word.is_empty()).nth(1)?.parse().ok()?;
        Some(minor.clamp(1, 2) + 3)
    }
}

const WAVE64: &str = "-mattr=-wavefrontsize32,+wavefrontsize64";

fn names_target(line: &str) -> bool {
    TARGET_DIRECTIVES.iter().any(|directive| line.trim_start().starts_with(directive))
}
