//! Kernels to measure: manifests, folders and single files. `docs/manifests.md` describes them for users.

mod argument;
pub mod draft;
mod files;
mod find;
mod manifest;
mod npy;
mod number;
mod plan;
pub(crate) mod toml_tree;
mod types;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use files::{Root, builtin_names, unpack_builtin};
pub use find::find;
pub use number::element_name;
pub use plan::{Plan, splitmix64};
pub use types::element_of;

use crate::isa::Target;

/// The targets that a name or a glob stands for, of which there is at least one.
pub fn targets_named(pattern: &str) -> anyhow::Result<Vec<&'static Target>> {
    let pattern = pattern.trim().to_ascii_lowercase();
    if let Some(target) = Target::named(&pattern) {
        return Ok(vec![target]);
    }
    let glob = globset::Glob::new(&pattern)?.compile_matcher();
    let targets: Vec<_> = Target::ALL.iter().filter(|target| glob.is_match(target.name)).collect();
    let known = || Target::ALL.iter().map(|target| target.name).collect::<Vec<_>>().join(", ");
    anyhow::ensure!(!targets.is_empty(), "unknown target `{pattern}`; the targets are {}", known());
    Ok(targets)
}

/// Kernels that are measured and summarised together.
#[derive(Debug, Clone)]
pub struct Suite {
    /// The name under which its rows are stored.
    pub name: Arc<str>,
    /// The folder to which its paths are relative.
    pub root: Root,
    /// The manifest's path as messages should show it, if it has one.
    pub manifest: Option<PathBuf>,
    /// The targets to measure when the command names none; empty for the usual ones.
    pub targets: Vec<&'static Target>,
    /// Entry points that a manifest names.
    pub kernels: Vec<Kernel>,
    /// Files in which every entry point is measured.
    pub files: Vec<WholeFile>,
}

/// Whether a manifest's `expect` files are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expectations {
    /// They must exist, and the launches hold their contents.
    Read,
    /// Only their paths are kept, for a caller that is about to write them.
    Skip,
}

impl Suite {
    /// Loads a manifest from disk.
    pub fn load(manifest: &Path, expectations: Expectations) -> anyhow::Result<Suite> {
        let folder = manifest.parent().unwrap_or(Path::new(""));
        let name = manifest.file_name().unwrap_or_default();
        manifest::load(Root::Disk(folder.to_owned()), Path::new(name), expectations)
    }

    /// Loads one of the suites that [`builtin_names`] lists.
    pub fn builtin(name: &str) -> anyhow::Result<Suite> {
        manifest::load(Root::Builtin(name.into()), Path::new(files::MANIFEST), Expectations::Read)
    }

    /// Names a line of the manifest, for a message.
    pub fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.manifest.as_deref().unwrap_or(Path::new(&*self.name)).display())
    }
}

/// One entry point of a file, and how to launch it.
#[derive(Debug, Clone)]
pub struct Kernel {
    /// The row's name.
    pub label: Arc<str>,
    /// The entry point, as its symbol or its demangled name.
    pub entry: Arc<str>,
    /// Where its code comes from.
    pub source: Source,
    /// The only targets that it is meant for; empty for all.
    pub targets: Vec<&'static Target>,
    /// Its launch, unless it is measured statically only.
    pub plan: Option<Arc<Plan>>,
    /// The `expect` file of each argument that has one: its position, and its path relative to the suite.
    pub expect_files: Vec<(usize, PathBuf)>,
    /// Where the manifest says all this.
    pub lines: Lines,
}

/// Line numbers in a manifest.
#[derive(Debug, Clone, Default)]
pub struct Lines {
    /// Of the kernel's `name`.
    pub name: usize,
    /// Of its `block`.
    pub block: usize,
    /// Of its `args`.
    pub args: usize,
    /// Of each argument.
    pub each_arg: Vec<usize>,
}

/// A file whose entry points are not known until it is compiled.
#[derive(Debug, Clone)]
pub struct WholeFile {
    /// The file.
    pub source: Source,
    /// The only targets that it is meant for; empty for all.
    pub targets: Vec<&'static Target>,
    /// What goes before an entry point's name to make a row's name.
    pub prefix: String,
}

/// A file, and the flags that the suite gives it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Source {
    /// Its path relative to the suite.
    pub file: Arc<str>,
    /// What it holds.
    pub language: Language,
    /// Flags for clang.
    pub clang_args: Vec<String>,
    /// Flags for llc.
    pub llc_args: Vec<String>,
    /// Whether IR goes through `opt -O3` first.
    pub opt: bool,
}

/// The forms in which code can be given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    /// OpenCL C.
    OpenCl,
    /// HIP.
    Hip,
    /// LLVM IR as text.
    Ir,
    /// LLVM bitcode.
    Bitcode,
    /// Machine IR.
    Mir,
    /// Assembly.
    Assembly,
    /// A code object, or a HIP fat binary that holds some.
    Binary,
}

impl Language {
    /// The extensions that [`Language::of`] knows, for messages.
    pub const EXTENSIONS: &str = ".cl .hip .ll .bc .mir .s .amdgcn .o .co .hsaco .hipfb .so";

    /// The language that a file's name implies.
    pub fn of(path: &Path) -> Option<Language> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "cl" => Language::OpenCl,
            "hip" => Language::Hip,
            "ll" => Language::Ir,
            "bc" => Language::Bitcode,
            "mir" => Language::Mir,
            "s" | "amdgcn" => Language::Assembly,
            "o" | "co" | "hsaco" | "hipfb" | "so" => Language::Binary,
            _ => return None,
        })
    }
}
