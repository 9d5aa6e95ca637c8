//! `backfill`, over commits that select real compilers.

use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;

use super::project::Project;
use super::rows::{each, gate};

const SMALL: [&str; 3] = ["cmpx_fold.ll", "--target", "gfx1030"];

fn backfill(project: &Project, range: &str, more: &[&str]) -> Value {
    project.building(&[&["backfill", range], &SMALL[..], more].concat())
}

#[test]
fn history_is_filled_coarse_to_fine_outside_the_users_checkout() {
    let Some(project) = Project::of_releases() else { return };
    project.sandbox.write("repo/note", "work in progress");
    let state = || {
        ["status --porcelain --ignored", "worktree list", "reflog", "diff"]
            .map(|it| project.git(&Vec::from_iter(it.split(' '))))
    };
    let (before, range) = (state(), project.range("14", "g"));

    let summary = backfill(&project, &range, &["--limit", "3"]);
    assert_eq!((project.builds(), &summary["left"]), (vec!["14".into(), "g".into(), "e".into()], &6.into()));
    let summary = backfill(&project, &range, &[]);
    assert_eq!([&summary["commits"], &summary["measured"], &summary["unbuildable"], &summary["left"]], [9, 8, 1, 0]);
    assert_eq!((project.builds().len(), project.main_line().as_str()), (6, "14 c d 15 e 16 f g"));
    assert_eq!(state(), before);

    let show = project.sandbox.ok(&["show", &project.commits["broken"]]);
    assert!(show.contains("did not build") && show.contains("no such LLVM\nexit status 3"), "{show}");
    let compiler = |subject| project.sandbox.json(&["show", &project.commits[subject]])["run"]["compiler"].to_string();
    assert!(compiler("d").starts_with("\"14.") && compiler("e").starts_with("\"15."));

    backfill(&project, &range, &[]);
    assert!(project.builds().is_empty());
    backfill(&project, &range, &["--retry"]);
    assert_eq!(project.builds(), ["broken"]);
    // Other flags, targets or kernels are other work.
    let one = project.range("c", "c");
    for more in [&["--llc-arg=-O1"][..], &["--target", "gfx900"], &["omod_kill_flag.ll"], &["--no-verify"]] {
        backfill(&project, &one, more);
        assert_eq!(project.builds(), ["c"], "{more:?}");
    }
}

#[test]
fn commits_can_be_chosen_by_path_by_stride_and_by_where_figures_moved() {
    let Some(project) = Project::of_releases() else { return };
    let cases: [(&[&str], &str); 4] = [
        (&["--path", "./version"], "14 15 16 broken"),
        (&["--path", "v*n", "--every", "2"], "14 16 broken"),
        (&["--every", "4"], "14 e g h"),
        // The figures of this kernel are the same from 15 to 16.
        (&["--narrow"], "14 15 broken d h"),
    ];
    for (index, (more, expected)) in cases.into_iter().enumerate() {
        backfill(&project, &project.range("14", "h"), &[more, &["--db", &format!("{index}.db")]].concat());
        let mut built = project.builds();
        built.sort();
        assert_eq!(built.join(" "), expected, "{more:?}");
    }
}

#[test]
fn a_kill_ends_the_build_and_loses_and_repeats_no_finished_run() {
    let Some(project) = Project::of_releases() else { return };
    let (range, folder) = (project.range("14", "e"), project.sandbox.path().display());
    // The third build hangs, the first time, and leaves a mark if it is allowed to go on.
    let build = format!(
        "sh build.sh && if [ $(wc -l <'{folder}/builds') = 3 ]; then touch '{folder}/hung'; sleep 60 & echo $! >'{folder}/pid'; wait; fi"
    );
    let args = [&["backfill", &range, "--repo", "repo", "--build", &build], &SMALL[..]].concat();
    let mut first = project.sandbox.command(&args).stderr(Stdio::null()).spawn().unwrap();
    let (start, pid) = (Instant::now(), || fs::read_to_string(project.sandbox.path().join("pid")).unwrap_or_default());
    while !pid().ends_with('\n') {
        assert!(start.elapsed() < Duration::from_secs(120) && first.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    first.kill().unwrap();
    first.wait().unwrap();
    assert_eq!(project.main_line(), "14 e");

    project.sandbox.ok(&args);
    assert_eq!(project.main_line(), "14 c d 15 e");
    assert_eq!(project.builds()[..4], ["14", "e", "d", "d"]);
    let state = fs::read_to_string(format!("/proc/{}/stat", pid().trim())).unwrap_or_default();
    assert!(state.is_empty() || state.contains(") Z "), "{state}");
}

#[test]
fn shards_of_a_backfill_merge_to_the_whole() {
    let Some(project) = Project::of_releases() else { return };
    let range = project.range("d", "16");
    backfill(&project, &range, &["--db", "whole.db"]);
    let mut whole = project.builds();
    for shard in 1..=3 {
        backfill(&project, &range, &["--db", &format!("{shard}.db"), "--shard", &format!("{shard}/3")]);
    }
    let mut sharded = project.builds();
    whole.sort();
    sharded.sort();
    assert_eq!(sharded, whole);
    project.sandbox.ok(&["merge", "3.db", "1.db", "2.db", "1.db"]);
    assert_eq!(project.main_line(), "d 15 e 16");
    for subject in ["d", "15", "e", "16"] {
        let results = |db| project.sandbox.json(&["show", &project.commits[subject], "--db", db])["results"].clone();
        assert_eq!(results("wavegauge.db"), results("whole.db"));
    }
}

#[test]
fn shards_of_a_run_pass_no_gate_until_all_are_merged() {
    let Some(project) = Project::of_releases() else { return };
    let run = |more: &[&str]| {
        let inputs = ["run", "cmpx_fold.ll", "omod_kill_flag.ll", "--target", "gfx900,gfx1030", "--llvm", "19"];
        project.sandbox.ok(&[&inputs, more].concat())
    };
    run(&["--label", "whole"]);
    for shard in 1..=3 {
        run(&["--label", "parts", "--db", &format!("{shard}.db"), "--shard", &format!("{shard}/3")]);
    }
    run(&["--label", "parts", "--db", "odd.db", "--shard", "2/3", "--target", "gfx90a"]);
    assert!(project.sandbox.ok(&["merge", "3.db", "1.db"]).contains("still lacks shard 2 of 3"));
    assert!(project.sandbox.refused(&["gate", "whole", "parts"]).contains("lacks shard 2 of 3"));
    // A shard with other targets is no part of this run.
    assert_eq!(project.sandbox.json(&["merge", "odd.db", "--db", "3.db"])["incomplete"].as_array().unwrap().len(), 2);
    project.sandbox.ok(&["merge", "2.db", "1.db"]);
    assert_eq!(gate(&project.sandbox, &["whole", "parts"])["passed"], true);
    let [whole, parts] = ["whole", "parts"].map(|label| project.sandbox.json(&["show", label])["results"].clone());
    assert_eq!((each(&parts, "/kernel").len(), &parts), (4, &whole));
}

#[test]
fn mistakes_are_refused_and_spoil_nothing() {
    let Some(project) = Project::of_releases() else { return };
    let refused = |range: &str, more: &[&str]| {
        project.sandbox.refused(&[&["backfill", range, "--repo", "repo"], &SMALL[..], more].concat())
    };
    let (range, build) = (project.range("13", "n"), ["--build", "sh build.sh"]);
    let cases: [(&str, &[&str], &str); 5] = [
        (&project.range("n", "13"), &[], "the older one comes first"),
        ("main...main", &[], "two dots"),
        ("nothing..main", &[], "`nothing` is no commit"),
        (&range, &["--path", "llvm/lib"], "no commit of the range has llvm/lib"),
        (&range, &["--work-dir", "repo"], "holds files that are not wavegauge's"),
    ];
    for (range, more, expected) in cases {
        let error = refused(range, &[&build, more].concat());
        assert!(error.contains(expected), "{error}");
    }
    assert!(refused(&range, &["--build", "sh biuld.sh"]).contains("biuld.sh"));
    assert!(refused(&project.range("13", "a"), &["--build", "true"]).contains("there is no llc in it"));
    assert_eq!(backfill(&project, &project.range("13", "a"), &[])["measured"], 2);
}
