//! Runs by revision: their order, merge bases, and what stays off the trend.

use serde_json::{Value, json};

use super::project::Project;
use super::rows::{each, gate};
use crate::support::{case, has_llvm};

impl Project {
    /// Imports a run of one kernel for a revision, as seen from a folder.
    #[track_caller]
    fn record(&self, folder: &str, revision: &str, cycles: u32) {
        let tests = json!({ "tests": [{ "name": "s/k", "code": "PASS", "metrics": { "cycles": cycles } }] });
        self.sandbox.write("run.json", tests.to_string());
        self.sandbox.ok(&["import", "run.json", "--repo", folder, "--commit", revision]);
    }

    fn against(&self, folder: &str, branch: &str) -> (String, Value, Value) {
        let answer = gate(&self.sandbox, &["--against", branch, "--repo", folder]);
        let base = answer["base"]["commit"]["subject"].as_str().unwrap().to_owned();
        (base, answer["baseline"]["commits_back"].clone(), answer["passed"].clone())
    }
}

/// `main` has a to e, and `topic`, which is checked out, has p and q on top of c.
fn with_a_branch() -> Project {
    let mut project = Project::new();
    for subject in ["a", "b", "c", "d", "e"] {
        project.commit("note", subject);
    }
    project.git(&["switch", "--create", "topic", "main~2"]);
    project.commit("patch", "p");
    project.commit("patch", "q");
    project
}

#[test]
fn runs_go_by_ancestry_and_side_runs_stay_off_the_trend_until_pruned() {
    let project = with_a_branch();
    project.git(&["remote", "add", "origin", "git@example.org:llvm/llvm.git"]);
    for revision in ["main", "main~4", "topic", "main~1", "main~3"] {
        project.record("repo", revision, 100);
    }
    project.git(&["switch", "main"]);
    project.sandbox.write("repo/note", "not committed");
    project.record("repo", "HEAD", 100);
    let id = project.commits["a"].clone();
    std::fs::remove_dir_all(project.folder()).unwrap();

    assert_eq!(project.main_line(), "a b d e");
    let commit = &project.sandbox.json(&["show", &id[..8]])["run"]["commit"];
    assert_eq!([&commit["author"], &commit["link"]], ["Test", &format!("https://example.org/llvm/llvm/commit/{id}")]);

    let count = || project.sandbox.json(&["runs"]).as_array().unwrap().len();
    assert!(project.sandbox.ok(&["prune", "--yes"]).starts_with("Dropped 0 runs"));
    assert_eq!(each(&project.sandbox.json(&["prune", "--older-than", "0"])["runs"], "/commit/subject"), ["q", "e"]);
    assert_eq!(count(), 6);
    project.sandbox.ok(&["prune", "--older-than", "0", "--yes"]);
    assert_eq!((count(), project.main_line().as_str()), (4, "a b d e"));
}

#[test]
fn a_merged_branch_stays_off_the_trend_and_a_fast_forwarded_one_joins_it() {
    for (how, expected) in [("--no-ff", "c landed"), ("--ff-only", "c p q landed")] {
        let mut project = with_a_branch();
        project.git(&["branch", "--force", "main", "main~2"]);
        for revision in ["main", "topic~1", "topic"] {
            project.record("repo", revision, 100);
        }
        project.git(&["switch", "main"]);
        project.git(&["merge", how, "--no-edit", "topic"]);
        project.commit("note", "landed");
        project.record("repo", "HEAD", 100);
        assert_eq!(project.main_line(), expected);
    }
}

#[test]
fn a_branch_is_judged_against_its_merge_base_not_its_own_last_commit_nor_the_tip() {
    let project = with_a_branch();
    for (revision, cycles) in [("main", 200), ("topic~1", 200), ("topic", 200)] {
        project.record("repo", revision, cycles);
    }
    let error = project.sandbox.refused(&["gate", "--against", "main", "--repo", "repo"]);
    assert!(error.contains(&project.commits["c"][..10]) && error.contains("backfill"), "{error}");
    project.record("repo", "main~4", 100);
    assert_eq!(project.against("repo", "main"), ("a".into(), json!(2), json!(false)));
    let text = project.sandbox.ok(&["compare", "--against", "main", "--repo", "repo"]);
    assert!(text.contains("2 commits before the merge base with main"), "{text}");
    project.record("repo", "main~2", 199);
    assert_eq!(project.against("repo", "main"), ("c".into(), json!(0), json!(true)));
    assert_eq!(gate(&project.sandbox, &["main~4", "topic", "--repo", "repo"])["passed"], false);

    project.git(&["rebase", "main"]);
    assert!(project.sandbox.refused(&["gate", "--against", "main", "--repo", "repo"]).contains("which has no run"));
    project.record("repo", "HEAD", 200);
    assert_eq!(project.against("repo", "main").0, "e");
}

#[test]
fn detached_heads_worktrees_and_uncommitted_changes_have_a_base() {
    let project = with_a_branch();
    project.record("repo", "main~2", 100);
    project.record("repo", "main", 150);
    project.git(&["worktree", "add", "--detach", "../other", "topic~1"]);
    project.record("other", "HEAD", 120);
    assert_eq!(project.against("other", "main"), ("c".into(), json!(0), json!(false)));

    project.git(&["switch", "main"]);
    assert_eq!(project.against("repo", "main"), ("c".into(), json!(2), json!(false)));
    project.sandbox.write("repo/note", "not committed");
    project.record("repo", "HEAD", 150);
    assert_eq!(project.against("repo", "main"), ("e".into(), json!(0), json!(true)));
}

#[test]
fn a_shallow_clone_works_as_far_as_it_reaches_and_then_says_so() {
    let project = with_a_branch();
    project.record("repo", "main~2", 100);
    let source = format!("file://{}", project.folder().display());
    for depth in ["1", "3"] {
        project.git(&["clone", "--no-single-branch", "--depth", depth, &source, &format!("../depth{depth}")]);
        project.git(&["-C", &format!("../depth{depth}"), "remote", "set-head", "origin", "main"]);
    }
    project.record("depth1", "HEAD", 100);
    let error = project.sandbox.refused(&["gate", "--against", "main", "--repo", "depth1"]);
    assert!(error.contains("git fetch --unshallow"), "{error}");
    assert_eq!(project.against("depth3", "main").0, "c");
    project.record("depth3", "origin/main", 100);
    assert_eq!(project.main_line(), "c e");
}

#[test]
fn the_steps_of_a_branch_are_listed_on_request() {
    let project = with_a_branch();
    for (revision, cycles) in [("topic", 300), ("main~2", 100), ("topic~1", 100)] {
        project.record("repo", revision, cycles);
    }
    assert!(project.sandbox.exits(0, &["changes"]).stderr.contains("give A..B"));
    let steps = &project.sandbox.json(&["changes", "main~2..topic", "--repo", "repo"])["steps"];
    assert_eq!((each(steps, "/run/commit/subject"), &steps[0]["unmeasured"]), (vec!["q"], &json!(false)));
}

#[test]
fn a_team_that_always_chooses_its_kernels_has_a_trend_and_a_base() {
    if !has_llvm(&[22]) {
        return;
    }
    let project = with_a_branch();
    let run = |revision: &str, chosen: &[&str]| {
        let file = case("outer_tile.ll");
        let args = ["run", &file, "--target", "gfx900", "--repo", "repo", "--commit", revision];
        project.sandbox.ok(&[&args, chosen].concat());
    };
    for (revision, glob) in [("main~4", "ti*"), ("main~3", "ti*"), ("main~2", "*le"), ("topic", "ti*")] {
        run(revision, &["-k", glob]);
    }
    assert_eq!(project.against("repo", "main"), ("b".into(), json!(1), json!(true)));
    project.sandbox.ok(&["prune", "--older-than", "0", "--yes"]);
    assert_eq!(project.main_line(), "a b");
    run("main", &[]);
    assert_eq!(project.main_line(), "e");
}
