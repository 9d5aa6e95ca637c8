//! Where LLVM's programs are on this machine.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use anyhow::{Context, Result, bail};

use super::process::{self, Limits};

/// The versions of LLVM that are tested. Others are tried all the same.
pub const SUPPORTED: std::ops::RangeInclusive<u32> = 13..=22;

/// A version of LLVM.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Version {
    /// Its first number.
    pub major: u32,
    text: String,
}

impl Version {
    /// Reads the output of a tool's `--version`.
    fn parse(banner: &str) -> Option<Version> {
        let (_, rest) = banner.split_once("LLVM version ").or_else(|| banner.split_once("clang version "))?;
        let text = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next()?;
        Some(Version { major: text.split('.').next()?.parse().ok()?, text: text.to_owned() })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// A program that runs.
#[derive(Debug, Clone)]
pub struct Tool {
    /// Its absolute path.
    pub path: PathBuf,
    /// What it says its version is.
    pub version: Version,
}

impl Tool {
    /// Asks a program for its version.
    pub fn probe(path: &Path) -> Result<Tool> {
        let log = process::run(Command::new(path).arg("--version"), Limits::PROBE)?.log;
        let version = Version::parse(&log).with_context(|| {
            format!(
                "{} does not answer --version as LLVM's tools do: {}",
                path.display(),
                log.lines().next().unwrap_or("")
            )
        })?;
        Ok(Tool { path: path.to_owned(), version })
    }
}

/// Every installed copy of a program, with its major version, newest first.
pub fn all(name: &str) -> Vec<(u32, PathBuf)> {
    let on_path =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect();
    let mut folders: Vec<PathBuf> = on_path;
    folders.extend(env::var_os("ROCM_PATH").map(|rocm| Path::new(&rocm).join("llvm/bin")));
    folders.push("/opt/rocm/llvm/bin".into());
    folders.retain(|folder| folder.is_dir());
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for folder in folders {
        // Asking for each name costs less than listing a folder such as /usr/bin.
        let versioned = (8..=40).map(|major| (Some(major), folder.join(format!("{name}-{major}"))));
        for (major, path) in versioned.chain([(None, folder.join(name))]).filter(|(_, path)| is_program(path)) {
            if seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                found.extend(major.or_else(|| Some(Tool::probe(&path).ok()?.version.major)).map(|major| (major, path)));
            }
        }
    }
    found.sort_by_key(|&(major, _)| Reverse(major));
    found
}

/// The newest installed copy of a program that runs and is no newer than `at_most`.
pub fn newest(name: &str, at_most: u32) -> Option<Tool> {
    all(name).into_iter().filter(|&(major, _)| major <= at_most).find_map(|(_, path)| Tool::probe(&path).ok())
}

/// The newest copy of a program: an installed one, or the one beside `llc` if that is newer still.
pub(super) fn newest_or_beside(name: &str, llc: Option<&Tool>) -> Option<PathBuf> {
    let beside = llc.and_then(|llc| Some((llc.version.major, sibling(&llc.path, name)?)));
    beside.into_iter().chain(all(name).into_iter().take(1)).max_by_key(|&(major, _)| major).map(|(_, path)| path)
}

/// The llc that `--llvm` names: a major version, a build or install tree, its `bin`, or the program itself.
pub(super) fn llc(wanted: Option<&str>) -> Result<PathBuf> {
    let major = match wanted.map(|wanted| (Path::new(wanted), wanted.parse::<u32>())) {
        None => None,
        Some((_, Ok(major))) => Some(major),
        Some((path, Err(_))) => {
            let places = ["llc", "bin/llc", "llvm/bin/llc", "build/bin/llc"].map(|place| path.join(place));
            let Some(llc) = places.iter().map(PathBuf::as_path).chain([path]).find(|place| is_program(place)) else {
                let problem =
                    if path.exists() { "there is no llc in it, nor in its bin" } else { "there is no such folder" };
                bail!(
                    "cannot use {} as LLVM: {problem}; give a major version such as 19, or a build tree",
                    path.display()
                );
            };
            return Ok(std::path::absolute(llc)?);
        }
    };
    let installed = all("llc");
    if let Some((_, path)) = installed.iter().find(|(found, _)| major.is_none_or(|major| major == *found)) {
        return Ok(path.clone());
    }
    let others: Vec<_> = installed.iter().map(|(major, _)| major.to_string()).collect();
    let others = if others.is_empty() { "none".into() } else { others.join(", ") };
    match major {
        Some(major) => bail!(
            "LLVM {major} is not installed (found: {others}); install llvm-{major} and clang-{major}, or give a build tree"
        ),
        None => bail!("no LLVM was found on the PATH; install llvm and clang, or give a build tree with --llvm DIR"),
    }
}

/// Another program of the installation that `llc` belongs to.
pub fn sibling(llc: &Path, name: &str) -> Option<PathBuf> {
    let suffix = llc.file_name()?.to_str()?.strip_prefix("llc").unwrap_or_default();
    let beside_link = llc.with_file_name(format!("{name}{suffix}"));
    // Debian's plain /usr/bin/llc and /usr/bin/clang can be of different versions, so there the link is followed.
    let is_shared = llc.parent() == Some(Path::new("/usr/bin"));
    let beside_file = fs::canonicalize(llc).ok().filter(|_| is_shared).map(|file| file.with_file_name(name));
    let order = if suffix.is_empty() && is_shared { [beside_file, None] } else { [Some(beside_link), beside_file] };
    order.into_iter().flatten().find(|path| is_program(path))
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn versions_are_read_from_each_vendors_banner() {
        let read = |banner| Version::parse(banner).map(|version| (version.major, version.to_string()));
        assert_eq!(read("Debian clang version 13.0.1-11+b2\n"), Some((13, "13.0.1".into())));
        assert_eq!(read("LLVM (http://llvm.org/):\n  LLVM version 23.0.0git\n"), Some((23, "23.0.0git".into())));
        assert_eq!(read("GNU objdump (GNU Binutils) 2.40"), None);
    }
}
