//! The commits of a range such as `A..B`.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use git2::{DiffOptions, Oid, Tree};

use super::Repo;

/// A stretch of first-parent history.
pub struct Range {
    /// Its commits, oldest first. The first is `A` itself: without it, a change in the next one could not be seen.
    pub commits: Vec<Oid>,
}

impl Repo {
    /// Reads `A..B`, `A..` for up to `HEAD`, or `B` for all of that commit's history.
    pub fn range(&self, text: &str) -> Result<Range> {
        ensure!(!text.contains("..."), "write `{text}` with two dots: a range follows one line of history");
        let or_head = |name| Some(name).filter(|name: &&str| !name.is_empty()).unwrap_or("HEAD");
        let (first, last) = text.split_once("..").map_or((None, text), |(a, b)| (Some(or_head(a)), or_head(b)));
        let (start, end) = (first.map(|name| self.resolve(name)).transpose()?, self.resolve(last)?);
        let mut commits = Vec::new();
        for id in self.first_parents(end)? {
            commits.push(id);
            if Some(id) == start {
                break;
            }
        }
        // The edge of a shallow clone names a parent that is not there.
        commits.pop_if(|&mut id| self.git.find_commit(id).is_err());
        commits.reverse();
        if let Some((first, start)) = first.zip(start).filter(|&(_, start)| commits[0] != start) {
            let way_out = match self.git.merge_base(start, end) {
                Ok(base) if base == end => format!("; the older one comes first, as in {last}..{first}"),
                Ok(base) if base != start => format!("; their histories part at {:.10}", base.to_string()),
                Ok(_) => "; it came in by a merge, so start from a commit of the line itself".to_owned(),
                Err(_) => self.shallow_hint().to_owned(),
            };
            bail!("{first} is not a first-parent ancestor of {last}{way_out}");
        }
        Ok(Range { commits })
    }
}

impl Range {
    /// The first commit, and those that change one of these paths or globs; with no paths, all of them.
    pub fn touching(&self, repo: &Repo, paths: &[PathBuf]) -> Result<Vec<Oid>> {
        if paths.is_empty() {
            return Ok(self.commits.clone());
        }
        let plain = |path: &PathBuf| path.components().filter(|part| *part != Component::CurDir).collect::<PathBuf>();
        let paths: Vec<_> = paths.iter().map(plain).collect();
        let tree = |id| repo.git.find_commit(id)?.tree();
        let (mut chosen, mut before) = (vec![self.commits[0]], tree(self.commits[0])?);
        let mut is_touched = vec![false; paths.len()];
        for &id in &self.commits[1..] {
            let after = tree(id)?;
            for (path, is_touched) in paths.iter().zip(&mut is_touched) {
                if differs(repo, path, [&before, &after])? {
                    *is_touched = true;
                    chosen.extend((chosen.last() != Some(&id)).then_some(id));
                }
            }
            before = after;
        }
        for (path, is_touched) in paths.iter().zip(is_touched) {
            ensure!(
                is_touched || entry(&before, &fixed_part(path)).is_some(),
                "no commit of the range has {}; --path is relative to the top of the repository",
                path.display()
            );
        }
        Ok(chosen)
    }
}

/// Comparing the hashes of a folder spares reading it.
fn differs(repo: &Repo, path: &Path, [before, after]: [&Tree<'_>; 2]) -> Result<bool> {
    let fixed = fixed_part(path);
    let has_changed = entry(before, &fixed) != entry(after, &fixed);
    if !has_changed || fixed == path {
        return Ok(has_changed);
    }
    let diff = repo.git.diff_tree_to_tree(Some(before), Some(after), Some(DiffOptions::new().pathspec(path)?))?;
    Ok(diff.deltas().len() > 0)
}

/// The folders of a glob before its first wildcard.
fn fixed_part(path: &Path) -> PathBuf {
    path.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '['])).collect()
}

fn entry(tree: &Tree<'_>, path: &Path) -> Option<Oid> {
    if path.as_os_str().is_empty() { Some(tree.id()) } else { tree.get_path(path).ok().map(|entry| entry.id()) }
}
