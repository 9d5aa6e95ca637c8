//! Turns the names and paths of a command line into suites.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

use super::files::MANIFEST;
use super::{Expectations, Language, Root, Source, Suite, WholeFile, builtin_names};

/// Loads built-in suites by name, and manifests, folders and files by path. With none, loads all the built-in ones.
pub fn find(wanted: &[PathBuf]) -> Result<Vec<Suite>> {
    if wanted.is_empty() {
        return builtin_names().into_iter().map(Suite::builtin).collect();
    }
    let mut suites = Vec::new();
    for path in wanted {
        match builtin_names().into_iter().find(|name| path.to_str().map(without_scheme) == Some(name)) {
            Some(name) => {
                ensure!(
                    !path.is_dir(),
                    "`{name}` is both a built-in suite and a folder here; write ./{name} or builtin:{name}"
                );
                suites.push(Suite::builtin(name)?);
            }
            None => from_path(path, &mut suites)?,
        }
    }
    keep_apart(suites)
}

fn without_scheme(name: &str) -> &str {
    name.strip_prefix("builtin:").unwrap_or(name)
}

fn from_path(path: &Path, suites: &mut Vec<Suite>) -> Result<()> {
    let metadata = path.metadata().with_context(|| {
        format!("{} is not a built-in suite ({}) and cannot be read", path.display(), builtin_names().join(", "))
    })?;
    if metadata.is_dir() {
        return from_folder(path, suites);
    }
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        suites.push(Suite::load(path, Expectations::Read)?);
        return Ok(());
    }
    let root = Root::Disk(path.parent().unwrap_or(Path::new("")).to_owned());
    let name = Path::new(path.file_name().unwrap_or_default());
    // Programs and versioned libraries have no telling extension.
    let language = Language::of(path).or_else(|| is_elf(path).then_some(Language::Binary)).with_context(|| {
        format!(
            "cannot tell what {} holds; give a manifest, a folder, or one of {}",
            path.display(),
            Language::EXTENSIONS
        )
    })?;
    let file = whole_file(&root, name, language)?;
    suites.push(unlisted(&file.source.file.clone(), root, vec![WholeFile { prefix: String::new(), ..file }]));
    Ok(())
}

fn is_elf(path: &Path) -> bool {
    use std::io::Read;
    let mut magic = [0; 4];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == object::elf::ELFMAG
}

/// A folder with a manifest is that suite. In any other, every file of code counts, at any depth.
fn from_folder(folder: &Path, suites: &mut Vec<Suite>) -> Result<()> {
    let (root, before) = (Root::Disk(folder.to_owned()), suites.len());
    let mut files = Vec::new();
    let is_hidden = |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes()[0] == b'.';
    let mut walk =
        WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(|e| !is_hidden(e));
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.loop_ancestor().is_some() => continue,
            // A dangling link matters only if it was meant to be code.
            Err(error) if error.path().is_some_and(|path| !path.exists() && Language::of(path).is_none()) => continue,
            Err(error) => bail!("cannot read {}: {error}", folder.display()),
        };
        let path = entry.path();
        if entry.file_type().is_dir() {
            if path.join(MANIFEST).exists() {
                suites.push(Suite::load(&path.join(MANIFEST), Expectations::Read)?);
                walk.skip_current_dir();
            }
        } else if let Some(language) = Language::of(path) {
            files.push(whole_file(&root, path.strip_prefix(folder)?, language)?);
        }
    }
    if !files.is_empty() {
        suites.push(unlisted(&folder_name(folder)?, root, files));
    }
    ensure!(suites.len() > before, "{} holds no {MANIFEST} and none of {}", folder.display(), Language::EXTENSIONS);
    Ok(())
}

/// The folder's own name, however the path spells it.
pub fn folder_name(folder: &Path) -> Result<String> {
    let whole =
        Path::new(".").join(folder).canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
    Ok(whole.file_name().map_or("root".into(), |name| name.to_string_lossy().into_owned()))
}

fn whole_file(root: &Root, file: &Path, language: Language) -> Result<WholeFile> {
    let shown = root.show(file);
    root.check(file, language).with_context(|| format!("cannot read {}", shown.display()))?;
    let file = file.to_str().with_context(|| format!("the name of {} is not UTF-8; rename it", shown.display()))?;
    let source = Source { file: file.into(), language, clang_args: Vec::new(), llc_args: Vec::new(), opt: false };
    Ok(WholeFile { source, targets: Vec::new(), prefix: format!("{file}:") })
}

fn unlisted(name: &str, root: Root, files: Vec<WholeFile>) -> Suite {
    Suite { name: name.into(), root, manifest: None, targets: Vec::new(), kernels: Vec::new(), files }
}

/// Drops what was named twice, and tells namesakes apart by the folders above them.
fn keep_apart(suites: Vec<Suite>) -> Result<Vec<Suite>> {
    let mut seen = HashSet::new();
    let mut placed: Vec<_> = suites.into_iter().map(|suite| (location(&suite), suite)).collect();
    placed.retain(|(location, _)| seen.insert(location.clone()));
    let mut namesakes: HashMap<_, Vec<_>> = HashMap::new();
    for (location, suite) in &mut placed {
        namesakes.entry(suite.name.clone()).or_default().push((&*location, suite));
    }
    for (name, mut group) in namesakes.into_iter().filter(|(_, group)| group.len() > 1) {
        if group.iter().filter(|(_, suite)| suite.manifest.is_some()).count() > 1 {
            let (first, second) = (group[0].0.display(), group[1].0.display());
            bail!("{first} and {second} are both suites named `{name}`; change the `name` of one");
        }
        let shared = |depth: &usize| {
            group.iter().all(|(path, _)| {
                path.iter().nth(*depth).is_some_and(|part| Some(part) == group[0].0.iter().nth(*depth))
            })
        };
        let shortest = group.iter().map(|(path, _)| path.iter().count()).min().unwrap_or(1);
        let common = (0..shortest.saturating_sub(2)).take_while(shared).count();
        for (path, suite) in group.iter_mut().filter(|(_, suite)| suite.manifest.is_none()) {
            suite.name = path.iter().skip(common).collect::<PathBuf>().to_string_lossy().into();
        }
    }
    Ok(placed.into_iter().map(|(_, suite)| suite).collect())
}

/// The manifest, folder or file that a suite came from.
fn location(suite: &Suite) -> PathBuf {
    let path = match (&suite.manifest, &suite.files[..]) {
        (Some(manifest), _) => manifest.clone(),
        (None, [only]) if only.prefix.is_empty() => suite.root.show(&*only.source.file),
        (None, _) => suite.root.show(""),
    };
    match suite.root {
        Root::Disk(_) => path.canonicalize().unwrap_or(path),
        Root::Builtin(_) => path,
    }
}
