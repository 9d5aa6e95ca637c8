//! The site's pages and their addresses, which are the same on disk and from the server.

use crate::record::{Digest, KernelResult, RunId};
use crate::store::Lane;

/// One kernel on one target.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kernel {
    pub lane: Lane,
    pub name: String,
}

impl Kernel {
    pub fn of(row: &KernelResult) -> Kernel {
        let lane = Lane { suite: row.suite.to_string(), target: row.target.to_string() };
        Kernel { lane, name: row.kernel.to_string() }
    }

    /// `suite/kernel`.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.lane.suite, self.name)
    }

    pub fn slug(&self) -> String {
        slug(&[&self.name, &self.lane.target], &self.lane.suite)
    }
}

/// A file name that any file system and any URL can hold. The hash keeps apart names that look alike in it.
fn slug(shown: &[&str], hidden: &str) -> String {
    let mut slug = String::new();
    for part in shown {
        let words = part.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        slug.extend(words.flat_map(|word| word.chars().chain(['-'])).take(48).map(|c| c.to_ascii_lowercase()));
    }
    format!("{slug}{:.12}", Digest::of([shown, &[hidden]].concat().join("\0").as_bytes()))
}

pub fn suite_slug(suite: &str) -> String {
    slug(&[suite], "")
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Page {
    Overview,
    /// A part of the list of runs, from 1.
    Runs(usize),
    /// A part of the list of kernels, from 1.
    Kernels(usize),
    Suite(String),
    /// A run against the one before it.
    Run(RunId),
    Comparison([RunId; 2]),
    History(Kernel),
    Profile(Kernel),
    Diff([RunId; 2], Kernel),
    Style,
    Script,
}

/// The folders that hold every file but the overview.
pub const FOLDERS: [&str; 8] = ["assets", "compare", "diff", "kernel", "list", "profile", "run", "suite"];

impl Page {
    /// Its path below the site's root.
    pub fn path(&self) -> String {
        match self {
            Page::Overview => "index.html".to_owned(),
            Page::Runs(part) => format!("list/runs-{part}.html"),
            Page::Kernels(part) => format!("list/kernels-{part}.html"),
            Page::Suite(suite) => format!("suite/{}.html", suite_slug(suite)),
            Page::Run(run) => format!("run/{run}.html"),
            Page::Comparison([base, head]) => format!("compare/{base}-{head}.html"),
            Page::History(kernel) => format!("kernel/{}.html", kernel.slug()),
            Page::Profile(kernel) => format!("profile/{}.html", kernel.slug()),
            Page::Diff([base, head], kernel) => format!("diff/{base}-{head}-{}.html", kernel.slug()),
            Page::Style => "assets/style.css".to_owned(),
            Page::Script => "assets/script.js".to_owned(),
        }
    }

    /// The page with this path, given ways to find a kernel and a suite by their slugs.
    pub fn at(
        path: &str,
        kernel: impl Fn(&str) -> Option<Kernel>,
        suite: impl Fn(&str) -> Option<String>,
    ) -> Option<Page> {
        let fixed = [Page::Overview, Page::Style, Page::Script];
        if let Some(page) = fixed.into_iter().find(|page| page.path() == path) {
            return Some(page);
        }
        let (folder, name) = path.strip_suffix(".html")?.split_once('/')?;
        let words: Vec<_> = name.splitn(3, '-').collect();
        Some(match (folder, &words[..]) {
            ("list", ["runs", part]) => Page::Runs(part.parse().ok()?),
            ("list", ["kernels", part]) => Page::Kernels(part.parse().ok()?),
            ("suite", _) => Page::Suite(suite(name)?),
            ("run", [run]) => Page::Run(run.parse().ok()?),
            ("compare", [base, head]) => Page::Comparison([base.parse().ok()?, head.parse().ok()?]),
            ("kernel", _) => Page::History(kernel(name)?),
            ("profile", _) => Page::Profile(kernel(name)?),
            ("diff", [base, head, slug]) => Page::Diff([base.parse().ok()?, head.parse().ok()?], kernel(slug)?),
            _ => return None,
        })
    }

    pub fn kernel(&self) -> Option<&Kernel> {
        match self {
            Page::History(kernel) | Page::Profile(kernel) | Page::Diff(_, kernel) => Some(kernel),
            _ => None,
        }
    }

    pub fn media_type(&self) -> &'static str {
        match self {
            Page::Style => "text/css; charset=utf-8",
            Page::Script => "text/javascript; charset=utf-8",
            _ => "text/html; charset=utf-8",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_look_alike_or_climb_get_plain_files_of_their_own() {
        let names = ["blur", "Blur", "blur_", "../../blur", "", "模糊", &"x".repeat(5000)];
        let paths = names.map(|name| Page::History(Kernel::of(&KernelResult::new("s", name, "gfx90a"))).path());
        assert_eq!(paths.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
        for path in paths {
            let name = path.strip_prefix("kernel/").unwrap().strip_suffix(".html").unwrap();
            assert!(name.len() < 120 && name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-')), "{name}");
        }
    }
}
