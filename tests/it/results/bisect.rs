//! `bisect`, over commits that select real compilers, and over the compilers themselves.

use serde_json::Value;

use super::project::Project;
use super::rows::{about, each};

const OMOD: [&str; 3] = ["omod_kill_flag.ll", "--target", "gfx900"];

fn culprits(answer: &Value) -> Vec<&str> {
    each(&answer["steps"], "/after/commit/subject")
}

#[test]
fn both_the_break_and_the_mend_are_found_though_the_ends_agree() {
    let Some(project) = Project::of_releases() else { return };
    let range = project.range("13", "n");
    let answer = project.building(&[&["bisect", &range], &OMOD[..]].concat());
    assert_eq!(
        (culprits(&answer), each(&answer["steps"], "/before/commit/subject")),
        (vec!["14", "22"], vec!["b", "l"])
    );
    assert_eq!(each(&answer["steps"], "/kernels/0/head_status"), ["verifier-error", "ok"]);
    assert!(project.builds().len() < 16);
    assert_eq!(project.main_line(), "");

    let again = project.building(&[&["bisect", &range], &OMOD[..]].concat());
    assert_eq!((culprits(&again), project.builds().len()), (vec!["14", "22"], 0));
}

#[test]
fn the_commit_that_loses_occupancy_is_found_by_measuring_that_kernel_alone() {
    let Some(project) = Project::of_releases() else { return };
    let args =
        ["outer_tile.ll", "cmpx_fold.ll", "-k", "tile", "--target", "gfx90a", "--metric", "occupancy", "--gap", "9"];
    let answer = project.building(&[&["bisect", &project.range("16", "l")], &args[..]].concat());
    assert_eq!(culprits(&answer), ["19"]);
    let change = about(&answer["steps"][0]["kernels"][0]["changes"], "occupancy");
    assert_eq!([&change["base"], &change["head"]], [4, 1]);
    assert_eq!(project.builds().len(), 5);
    assert_eq!(each(&project.sandbox.json(&["show", "1"])["results"], "/kernel"), ["tile"]);
}

#[test]
fn stored_runs_are_used_and_a_broken_commit_stays_a_suspect() {
    let Some(mut project) = Project::of_releases() else { return };
    project.sandbox.write("repo/version", "none");
    project.commit("note", "breaks the build");
    project.sandbox.write("repo/version", "19");
    project.commit("note", "back to 19");
    let range = project.range("m", "back to 19");
    project.building(&["backfill", &range, "omod_kill_flag.ll", "cmpx_fold.ll", "--target", "gfx900,gfx1030"]);
    project.builds();

    let answer = project.building(&[&["bisect", &range], &OMOD[..]].concat());
    assert_eq!((culprits(&answer), project.builds().len()), (vec!["back to 19"], 0));
    assert_eq!(each(&answer["steps"][0]["suspects"], "/commit/subject"), ["breaks the build"]);
    let text = project.sandbox.ok(&["bisect", &range, "--repo", "repo", "-k", "omod_kill_flag.ll/*"]);
    assert!(text.starts_with("At or before") && text.contains("ok → verifier-error"), "{text}");

    // An edited kernel is another kernel.
    let source = std::fs::read_to_string(project.sandbox.path().join(OMOD[0])).unwrap();
    project.sandbox.write(OMOD[0], source + "\n; edited\n");
    project.building(&[&["bisect", &range], &OMOD[..]].concat());
    assert_eq!(project.builds().len(), 3);
}

#[test]
fn installed_compilers_can_be_bisected() {
    let Some(Project { sandbox, .. }) = Project::of_releases() else { return };
    let answer = sandbox.json(&[&["bisect", "13,14,15,16,19,22"], &OMOD[..]].concat());
    assert_eq!(
        (each(&answer["steps"], "/before/name"), each(&answer["steps"], "/after/name")),
        (vec!["13", "19"], vec!["14", "22"])
    );

    let fold = ["bisect", "14,15", "cmpx_fold.ll", "--target", "gfx1030"];
    assert!(sandbox.ok(&fold).contains("These differ between the ends, for --metric: code_bytes"));
    for (threshold, steps) in [("4", 1), ("5%", 0)] {
        let answer = sandbox.json(&[&fold[..], &["--metric", "code_bytes", "--threshold", threshold]].concat());
        assert_eq!(answer["steps"].as_array().unwrap().len(), steps);
    }
    assert!(sandbox.refused(&[&fold[..], &["--metric", "vgpr"]].concat()).contains("the nearest is `vgprs`"));
    assert!(sandbox.refused(&[&fold[..], &["--metric", "cycles"]].concat()).contains("give the cycles"));
}
