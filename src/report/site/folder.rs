//! Writes the site to a folder that may hold other files.
//!
//! Each file of ours begins with a line that holds its own path. Nothing else is replaced or removed, not even a copy
//! of one of ours under another name, and no list has to survive a kill or a checkout for that to hold.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use serde::Serialize;

use super::address::{FOLDERS, Page};
use super::code::Code;
use super::plan::{Extent, Plan};
use super::snapshot::Snapshot;
use super::{Site, Source};

/// What a report came to.
#[derive(Debug, Serialize)]
pub struct Written {
    /// The first page.
    pub index: PathBuf,
    /// How many files it has.
    pub files: usize,
    /// Their size.
    pub bytes: usize,
    /// How many diffs and profiles are past [`Extent::instructions`].
    pub left_out: usize,
}

/// Writes a static report, and removes the pages of earlier ones that it no longer has.
pub fn write(source: &Source, folder: &Path, extent: Extent) -> Result<Written> {
    let snapshot = Snapshot::of(&source.store)?;
    let site = Site { source, snapshot: &snapshot, plan: None };
    let plan = Plan::of(site, extent)?;
    let site = Site { plan: Some(&plan), ..site };
    let paths: BTreeSet<_> = plan.plain.iter().chain(plan.code.keys()).map(Page::path).collect();
    claim(folder, &paths).with_context(|| format!("cannot write the report in {}", folder.display()))?;
    let write = |page: &Page, code: Option<&Code>| {
        let (path, text) = (page.path(), site.render(page, code)?);
        put(folder, &path, &text).with_context(|| format!("cannot write {}", folder.join(&path).display()))
    };
    let write_batch = |batch: &Vec<&Page>| {
        let code = Code::decode(source, batch.iter().flat_map(|&page| plan.code[page].iter().copied()))?;
        batch.iter().map(|page| write(page, Some(&code))).sum::<Result<usize>>()
    };
    let mut bytes = plan.plain.par_iter().map(|page| write(page, None)).sum::<Result<usize>>()?;
    bytes += batches(&plan).par_iter().with_max_len(1).map(write_batch).sum::<Result<usize>>()?;
    sweep(folder, &paths).with_context(|| format!("cannot remove old pages from {}", folder.display()))?;
    Ok(Written { index: folder.join(Page::Overview.path()), files: paths.len(), bytes, left_out: plan.left_out })
}

/// The pages of code, in groups that share their objects and a target, and so a call of the disassembler.
fn batches(plan: &Plan) -> Vec<Vec<&Page>> {
    const OBJECTS: usize = 48;
    let mut pages: Vec<_> = plan.code.iter().collect();
    pages.sort_by_key(|&(page, _)| page.kernel().map(|kernel| (&kernel.lane.target, &kernel.lane.suite, &kernel.name)));
    let (mut batches, mut held) = (Vec::<Vec<&Page>>::new(), BTreeSet::new());
    for (page, objects) in pages {
        held.extend(objects);
        match batches.last_mut() {
            Some(batch) if held.len() <= OBJECTS => batch.push(page),
            _ => {
                held = objects.iter().collect();
                batches.push(vec![page]);
            }
        }
    }
    batches
}

fn signature(path: &str) -> String {
    let (open, close) = if path.ends_with(".html") { ("<!--", "-->") } else { ("/*", "*/") };
    format!("{open} Written by `wavegauge report` as {path} {close}\n")
}

/// Whether what is at `path` is a file of ours; `None` where there is nothing.
fn is_ours(folder: &Path, path: &str) -> io::Result<Option<bool>> {
    let (file, signature) = (folder.join(path), signature(path));
    match file.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(found) if !found.is_file() => Ok(Some(false)),
        found => {
            // Without its line end, which git may have changed.
            let (expected, mut start) = (signature.trim_end().as_bytes(), Vec::new());
            found.and_then(|_| File::open(file))?.take(expected.len() as u64).read_to_end(&mut start)?;
            Ok(Some(start == expected))
        }
    }
}

/// Makes the folders, once it is sure that nobody else's file is in the way.
fn claim(folder: &Path, paths: &BTreeSet<String>) -> Result<()> {
    let folders: BTreeSet<_> = paths.iter().filter_map(|path| Some(path.split_once('/')?.0)).collect();
    let in_the_way = |path: &str| {
        bail!("{path} there is not wavegauge's, so nothing was written; move it, or name another folder with --out")
    };
    for name in &folders {
        if folder.join(name).symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            return in_the_way(name);
        }
    }
    for path in paths {
        if is_ours(folder, path)? == Some(false) {
            return in_the_way(path);
        }
    }
    Ok(folders.iter().try_for_each(|name| fs::create_dir_all(folder.join(name)))?)
}

/// Replaces a file whole, so that a kill or a full disk leaves none without its signature. Returns its size.
fn put(folder: &Path, path: &str, text: &str) -> Result<usize> {
    let (file, text) = (folder.join(path), signature(path) + text);
    if !fs::read(&file).is_ok_and(|old| old == text.as_bytes()) {
        let mut new = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        new.write_all(text.as_bytes())?;
        new.persist(file)?;
    }
    Ok(text.len())
}

fn sweep(folder: &Path, kept: &BTreeSet<String>) -> Result<()> {
    for name in FOLDERS.iter().filter(|name| folder.join(name).symlink_metadata().is_ok_and(|found| found.is_dir())) {
        for entry in fs::read_dir(folder.join(name))? {
            let path = format!("{name}/{}", entry?.file_name().to_string_lossy());
            if !kept.contains(&path) && is_ours(folder, &path).is_ok_and(|ours| ours == Some(true)) {
                fs::remove_file(folder.join(path))?;
            }
        }
    }
    Ok(())
}
