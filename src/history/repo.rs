//! Reading commits.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use git2::{Oid, Repository, StatusOptions};

use crate::record::Commit;

/// How many ancestors a commit is searched for landmarks. Walking all of LLVM's would take seconds.
const HORIZON: usize = 16_384;
/// One commit in this many is a landmark, by its hash, so that every machine picks the same ones.
const LANDMARK_SPACING: u64 = 2048;
const REMOTES: [&str; 2] = ["upstream", "origin"];

/// The compiler's git repository.
pub struct Repo {
    pub(super) git: Repository,
}

impl Repo {
    /// Opens the repository that holds `folder`.
    pub fn open(folder: &Path) -> Result<Repo> {
        let git = Repository::discover(folder).map_err(|error| {
            anyhow!("cannot read a git repository at {}: {}; name one with --repo", folder.display(), error.message())
        })?;
        Ok(Repo { git })
    }

    /// The full hash of a revision, such as `HEAD~2` or a tag.
    pub fn resolve(&self, revision: &str) -> Result<Oid> {
        let commit = self.git.revparse_single(revision).and_then(|object| object.peel_to_commit());
        commit.map(|commit| commit.id()).map_err(|error| {
            let way_out = self.shallow_hint();
            let folder = self.git.workdir().unwrap_or(self.git.path());
            anyhow!("`{revision}` is no commit of {}: {}{way_out}", folder.display(), error.message())
        })
    }

    /// What to add to a message about a missing commit.
    pub(super) fn shallow_hint(&self) -> &'static str {
        if self.git.is_shallow() { "; the clone is shallow, so try `git fetch --unshallow`" } else { "" }
    }

    /// The merge base of a commit and a branch, which may exist on a remote alone.
    pub(super) fn merge_base(&self, commit: Oid, branch: &str) -> Result<Oid> {
        let remote =
            |error| REMOTES.iter().find_map(|remote| self.resolve(&format!("{remote}/{branch}")).ok()).ok_or(error);
        self.git.merge_base(commit, self.resolve(branch).or_else(remote)?).map_err(|_| {
            anyhow!("commit {:.10} and {branch} have no common ancestor{}", commit.to_string(), self.shallow_hint())
        })
    }

    /// What a run records of a revision. It is dirty when it is checked out and tracked files have changed.
    pub fn commit(&self, revision: &str) -> Result<Commit> {
        let id = self.resolve(revision)?;
        let mut commit = self.describe(id)?;
        if !self.git.is_bare() && self.resolve("HEAD").is_ok_and(|head| head == id) {
            let mut options = StatusOptions::new();
            let changed = self.git.statuses(Some(options.include_untracked(false).exclude_submodules(true)));
            commit.dirty = !changed.context("cannot tell whether the work tree has changes")?.is_empty();
        }
        Ok(commit)
    }

    /// What a run records of a commit, whatever the work tree holds.
    pub fn describe(&self, id: Oid) -> Result<Commit> {
        let commit = self.summarise(id)?;
        let line: Vec<Oid> = self.first_parents(id)?.take(HORIZON).collect();
        // The line's end is the root, which every commit of a small repository shares.
        let end = (line.len() < HORIZON).then_some(line.len() - 1);
        let marks = line.iter().map(|id| landmark(id.as_bytes())).enumerate().skip(1);
        let marks = marks.filter(|&(far, mark)| far == 1 || Some(far) == end || mark % LANDMARK_SPACING == 0);
        let landmarks = marks.map(|(far, mark)| (mark, far as u32)).collect();
        Ok(Commit { off_main: !self.is_on_main(&line)?, landmarks, ..commit })
    }

    /// What a report says of a commit, without its place in history.
    pub fn summarise(&self, id: Oid) -> Result<Commit> {
        let commit = self.git.find_commit(id)?;
        Ok(Commit {
            id: id.to_string(),
            subject: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned(),
            author: String::from_utf8_lossy(commit.author().name_bytes()).into_owned(),
            time: commit.time().seconds(),
            link: self.web_address().map(|address| format!("{address}/commit/{id}")),
            ..Commit::default()
        })
    }

    /// A commit and its first parents, newest first. In a shallow clone the last is the first one that is missing.
    pub fn first_parents(&self, id: Oid) -> Result<impl Iterator<Item = Oid> + '_> {
        // Raw objects, because parsed commits are slower and hide the parents beyond a shallow clone's edge.
        let objects = self.git.odb()?;
        Ok(std::iter::successors(Some(id), move |&id| {
            let object = objects.read(id).ok()?;
            let parent = object.data().split(|&byte| byte == b'\n').nth(1)?.strip_prefix(b"parent ")?;
            std::str::from_utf8(parent).ok()?.parse().ok()
        }))
    }

    /// The tips of the main branch, here and on the remotes.
    fn main_tips(&self) -> Result<Vec<Oid>> {
        let named = |branch: &str| {
            let remote = REMOTES.map(|remote| format!("refs/remotes/{remote}/{branch}"));
            let names = remote.into_iter().chain([format!("refs/heads/{branch}")]);
            names.filter_map(|name| self.resolve(&name).ok()).collect::<Vec<_>>()
        };
        if let Some(branch) = std::env::var("WAVEGAUGE_MAIN_BRANCH").ok().filter(|branch| !branch.is_empty()) {
            return Ok(named(&branch));
        }
        let default = REMOTES.iter().find_map(|remote| {
            let head = self.git.find_reference(&format!("refs/remotes/{remote}/HEAD")).ok()?;
            let target = std::str::from_utf8(head.symbolic_target_bytes()?).ok()?;
            Some(target.strip_prefix(&format!("refs/remotes/{remote}/"))?.to_owned())
        });
        let usual = default.iter().map(String::as_str).chain(["main", "master", "trunk"]);
        let tips = usual.map(named).find(|tips| !tips.is_empty());
        // A whole repository with no such branch has only HEAD to go by. A shallow one has fetched a pull request.
        Ok(tips.unwrap_or_else(|| self.resolve("HEAD").into_iter().filter(|_| !self.git.is_shallow()).collect()))
    }

    /// Whether the first of `line`, which goes on with its first parents, is on the main branch's first-parent line.
    fn is_on_main(&self, line: &[Oid]) -> Result<bool> {
        let (ancestors, mut seen) = (line[1..].iter().collect::<HashSet<_>>(), HashSet::new());
        for tip in self.main_tips()? {
            for (far, id) in self.first_parents(tip)?.enumerate() {
                // A commit too old to reach is taken for the main line's: pull requests are recent.
                if id == line[0] || far == 2 * HORIZON && self.is_older(line[0], id) {
                    return Ok(true);
                }
                if far == 2 * HORIZON || ancestors.contains(&id) || !seen.insert(id) {
                    break;
                }
            }
        }
        Ok(false)
    }

    fn is_older(&self, id: Oid, other: Oid) -> bool {
        let time = |id| self.git.find_commit(id).map(|commit| commit.time().seconds()).ok();
        time(id) <= time(other)
    }

    fn web_address(&self) -> Option<String> {
        let remote = REMOTES.iter().find_map(|name| self.git.find_remote(name).ok())?;
        web_address(remote.url().ok()?)
    }
}

/// The first 48 bits of a hash, which JSON can hold as a number.
pub(super) fn landmark(hash: &[u8]) -> u64 {
    hash.iter().take(6).fold(0, |mark, &byte| mark << 8 | u64::from(byte))
}

/// The web page of a remote, without the user name or token that its address may hold.
fn web_address(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let (authority, path) = rest.split_once(if scheme.is_empty() { ':' } else { '/' })?;
    let host = authority.rsplit('@').next()?;
    let (scheme, host) = match scheme {
        "http" | "https" => (scheme, host),
        "" | "ssh" | "git" => ("https", host.split(':').next()?),
        _ => return None,
    };
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    (host.contains('.') && !host.contains('/')).then(|| format!("{scheme}://{host}/{}", path.trim_end_matches(".git")))
}

#[cfg(test)]
mod tests {
    use super::web_address;

    #[test]
    fn a_link_holds_no_token_and_a_local_remote_has_none() {
        for url in [
            "https://example.org/llvm/llvm-project.git",
            "https://ci:secret@example.org/llvm/llvm-project/",
            "git@example.org:llvm/llvm-project.git",
            "ssh://git@example.org:2222/llvm/llvm-project",
        ] {
            assert_eq!(web_address(url).unwrap(), "https://example.org/llvm/llvm-project", "{url}");
        }
        for url in ["/srv/llvm.git", "../llvm.git", "file:///srv/llvm.git", "./a.b:c"] {
            assert_eq!(web_address(url), None, "{url}");
        }
    }
}
