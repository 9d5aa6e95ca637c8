//! Where a suite's files are: on disk, or inside the binary.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use super::Language;

pub const MANIFEST: &str = "suite.toml";

static BUILTIN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/suites");

/// The names of the suites that are built into the binary.
pub fn builtin_names() -> Vec<&'static str> {
    let suites = BUILTIN.dirs().filter(|folder| folder.contains(folder.path().join(MANIFEST)));
    suites.filter_map(|folder| folder.path().to_str()).collect()
}

/// Writes what a compiler needs of a built-in folder (a suite, or `include`) under `destination`.
pub fn unpack_builtin(folder: &str, destination: &Path) -> io::Result<()> {
    fn unpack(folder: &Dir<'_>, destination: &Path) -> io::Result<()> {
        fs::create_dir_all(destination.join(folder.path()))?;
        folder.entries().iter().try_for_each(|entry| match entry {
            DirEntry::Dir(inner) => unpack(inner, destination),
            DirEntry::File(file) if file.path().extension().is_some_and(|extension| extension == "npy") => Ok(()),
            DirEntry::File(file) => fs::write(destination.join(file.path()), file.contents()),
        })
    }
    BUILTIN.get_dir(folder).map_or(Ok(()), |folder| unpack(folder, destination))
}

/// The folder of a suite.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Root {
    /// A folder on disk.
    Disk(PathBuf),
    /// A folder of `suites/`, built into the binary.
    Builtin(PathBuf),
}

impl Root {
    /// The path of one of its files, as a message should show it.
    pub fn show(&self, file: impl AsRef<Path>) -> PathBuf {
        let (Root::Disk(folder) | Root::Builtin(folder)) = self;
        folder.join(file)
    }

    /// Reads one of its files, unless it is longer than `limit` bytes.
    pub fn read(&self, file: impl AsRef<Path>, limit: u64) -> io::Result<Cow<'static, [u8]>> {
        match self {
            Root::Builtin(_) => embedded(&self.show(file)).map(Cow::Borrowed),
            Root::Disk(_) => {
                let mut bytes = Vec::new();
                open(&self.show(file), limit)?.take(limit).read_to_end(&mut bytes)?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// Checks that a file of code can be read, and is not past the limit for its language.
    pub(super) fn check(&self, file: impl AsRef<Path>, language: Language) -> io::Result<()> {
        match self {
            Root::Builtin(_) => embedded(&self.show(file)).map(drop),
            Root::Disk(_) => open(&self.show(file), language.size_limit()).map(drop),
        }
    }
}

impl Language {
    /// The most bytes that a file may have.
    pub fn size_limit(self) -> u64 {
        if self == Language::Binary { 4 << 30 } else { 256 << 20 }
    }
}

fn open(path: &Path, limit: u64) -> io::Result<fs::File> {
    // Asked before opening, because opening a named pipe would block.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    fs::File::open(path)
}

fn embedded(path: &Path) -> io::Result<&'static [u8]> {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    BUILTIN.get_file(plain).map(|file| file.contents()).ok_or_else(|| io::ErrorKind::NotFound.into())
}
