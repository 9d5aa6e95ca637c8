//! Which runs are on the main line's trend, and in what order. It needs no repository.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::record::{Commit, RunEntry};

/// The runs on the trend, oldest first, from all of a database's runs in the order of recording.
///
/// Runs of commits go by first-parent ancestry, and others by compiler version, then by time. The two kinds have no
/// common order, so the trend is of the kind that has more points. Of the sets of flags, it takes the one that does.
/// Runs of chosen kernels make the trend only where no others can.
pub fn main_line(runs: &[RunEntry]) -> Vec<&RunEntry> {
    line_among(runs, &Places::of(runs))
}

fn line_among<'a>(runs: &'a [RunEntry], places: &Places) -> Vec<&'a RunEntry> {
    let mut lines = FxHashMap::<_, (FxHashSet<_>, Vec<&RunEntry>)>::default();
    for run in runs.iter().filter(|run| run.info.is_usable_for(&run.info.filter)) {
        let info = &run.info;
        let point = match (&info.commit, &info.compiler) {
            (Some(commit), _) if commit.dirty || !places.is_on_main(commit) => continue,
            (Some(Commit { id: name, .. }), _) | (None, Some(name)) => Ok(name),
            (None, None) => Err(run.id),
        };
        let flags = (&info.llc_args, &info.clang_args, info.unverified);
        let (points, line) = lines.entry((info.commit.is_some(), flags, &info.filter)).or_default();
        points.insert(point);
        line.push(run);
    }
    let main = lines.into_iter().max_by_key(|((has_commits, (llc, clang, unverified), filter), (points, line))| {
        let flags = llc.len() + clang.len() + usize::from(*unverified);
        (filter.is_empty(), points.len(), *has_commits, Reverse(flags), Reverse(line[0].id))
    });
    let mut line = main.map(|(_, (_, line))| line).unwrap_or_default();
    line.sort_by_cached_key(|run| match &run.info.commit {
        Some(commit) => (places.of_commit(commit), Vec::new(), commit.time),
        None => (Place::default(), version(run.info.compiler.as_deref().unwrap_or("")), run.info.time),
    });
    line
}

/// The runs of pull requests, dirty work trees and bisections, which can go without loss to history.
pub fn side_runs(runs: &[RunEntry]) -> impl Iterator<Item = &RunEntry> {
    let places = Places::of(runs);
    let on_trend: FxHashSet<_> = line_among(runs, &places).into_iter().map(|run| run.id).collect();
    runs.iter().filter(move |run| match &run.info.commit {
        _ if on_trend.contains(&run.id) => false,
        Some(commit) => run.info.probe || commit.dirty || !places.is_on_main(commit),
        None => run.info.probe && run.info.label.is_none(),
    })
}

/// Whether no commit is known to lie between these two.
pub(super) fn are_neighbours(earlier: &Commit, later: &Commit) -> bool {
    earlier.id == later.id || later.landmarks.is_empty() || later.landmarks.contains(&(mark(earlier), 1))
}

/// The numbers at the start of a version such as `19.1.7` or `23.0.0git`.
fn version(text: &str) -> Vec<u64> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).take(3).collect()
}

/// Commits that landmarks connect make a stretch, in which their heights are exact. Stretches go by date.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    stretch_time: i64,
    stretch: usize,
    height: i64,
}

struct Places {
    places: FxHashMap<u64, Place>,
    /// Commits that a commit of the main line names as ancestors, as it does a branch that was fast-forwarded.
    adopted: FxHashSet<u64>,
}

impl Places {
    fn of(runs: &[RunEntry]) -> Places {
        let mut commits: Vec<_> = runs.iter().filter_map(|run| run.info.commit.as_ref()).collect();
        let mut links = FxHashMap::<u64, Vec<(u64, i64)>>::default();
        for commit in &commits {
            let own = mark(commit);
            for &(ancestor, distance) in &commit.landmarks {
                links.entry(own).or_default().push((ancestor, -i64::from(distance)));
                links.entry(ancestor).or_default().push((own, distance.into()));
            }
        }
        // Each stretch is found from its oldest commit, and takes that one's date.
        commits.sort_by_key(|commit| commit.time);
        let mut places = FxHashMap::default();
        for (stretch, commit) in commits.iter().enumerate() {
            let mut pending = vec![(mark(commit), 0)];
            while let Some((node, height)) = pending.pop() {
                places.entry(node).or_insert(Place { stretch_time: commit.time, stretch, height });
                pending.extend(links.remove(&node).into_iter().flatten().map(|(next, step)| (next, height + step)));
            }
        }
        let mut places = Places { places, adopted: FxHashSet::default() };
        commits.sort_by_cached_key(|commit| Reverse(places.of_commit(commit)));
        for commit in commits {
            if places.is_on_main(commit) {
                places.adopted.extend(commit.landmarks.iter().map(|&(ancestor, _)| ancestor));
            }
        }
        places
    }

    fn of_commit(&self, commit: &Commit) -> Place {
        self.places[&mark(commit)]
    }

    fn is_on_main(&self, commit: &Commit) -> bool {
        !commit.off_main || self.adopted.contains(&mark(commit))
    }
}

/// The number by which other commits' landmarks name this one. An imported revision may be no hash at all.
fn mark(commit: &Commit) -> u64 {
    let prefix = commit.id.get(..12).and_then(|prefix| u64::from_str_radix(prefix, 16).ok());
    prefix.unwrap_or_else(|| super::repo::landmark(blake3::hash(commit.id.as_bytes()).as_bytes()))
}
