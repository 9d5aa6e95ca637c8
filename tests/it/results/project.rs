//! A git repository that stands for a compiler's: each commit selects an installed LLVM.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{Sandbox, case, has_llvm};

/// Links the LLVM that the commit names, and counts its builds.
const BUILD: &str = r#"set -e
git log -1 --format=%s >>"$(cat counter)"
llc=$(command -v "llc-$(cat version)") || { echo "no such LLVM"; exit 3; }
ln -sfn "$(dirname "$(dirname "$(readlink -f "$llc")")")" build
"#;

pub struct Project {
    pub sandbox: Sandbox,
    /// Each commit's hash, by its subject.
    pub commits: BTreeMap<String, String>,
}

impl Project {
    /// An empty repository in the sandbox's folder `repo`.
    pub fn new() -> Project {
        let project = Project { sandbox: Sandbox::new(), commits: BTreeMap::new() };
        project.sandbox.write("repo/build.sh", BUILD);
        project.sandbox.write("repo/.gitignore", "build\n");
        project.sandbox.write("repo/counter", project.sandbox.write("builds", "").to_str().unwrap());
        project.git(&["init", "--initial-branch=main"]);
        project
    }

    /// The released versions in order. A subject that is no number changes only a note, and `broken` does not build.
    pub fn of_releases() -> Option<Project> {
        let mut project = has_llvm(&[13, 14, 15, 16, 19, 22]).then(Project::new)?;
        let subjects = "13 a b 14 c d 15 e broken 16 f g h 19 i j k l 22 m n";
        for subject in subjects.split(' ') {
            project.commit(
                if subject == "broken" || subject.parse::<u32>().is_ok() { "version" } else { "note" },
                subject,
            );
        }
        for name in ["omod_kill_flag.ll", "outer_tile.ll", "cmpx_fold.ll"] {
            fs::copy(case(name), project.sandbox.path().join(name)).unwrap();
        }
        Some(project)
    }

    pub fn folder(&self) -> PathBuf {
        self.sandbox.path().join("repo")
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.folder()).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        // Dates run backwards, so that nothing can pass by sorting on them.
        git.env("GIT_COMMITTER_DATE", format!("{} +0000", 1_700_000_000 - 60 * self.commits.len()));
        let output =
            git.args(["-c", "user.name=Test", "-c", "user.email=test@example.org"]).args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits a file that holds the subject.
    pub fn commit(&mut self, file: &str, subject: &str) -> String {
        self.sandbox.write(&format!("repo/{file}"), subject);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message", subject]);
        let id = self.git(&["rev-parse", "HEAD"]);
        self.commits.insert(subject.to_owned(), id.clone());
        id
    }

    /// `A..B`, by their subjects.
    pub fn range(&self, first: &str, last: &str) -> String {
        format!("{}..{}", self.commits[first], self.commits[last])
    }

    /// Runs `backfill` or `bisect` with the repository's build script.
    #[track_caller]
    pub fn building(&self, args: &[&str]) -> Value {
        self.sandbox.json(&[args, &["--repo", "repo", "--build", "sh build.sh"]].concat())
    }

    /// The subjects of the commits that were built since the last call, in order.
    pub fn builds(&self) -> Vec<String> {
        let built = fs::read_to_string(self.sandbox.path().join("builds")).unwrap();
        self.sandbox.write("builds", "");
        built.lines().map(str::to_owned).collect()
    }

    /// The subjects of the runs on the trend.
    pub fn main_line(&self) -> String {
        super::rows::each(&self.sandbox.json(&["runs", "--main-line"]), "/commit/subject").join(" ")
    }
}
