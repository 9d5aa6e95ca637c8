//! The shell steps of the workflows in ci/, run against a local repository.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use super::project::Project;

/// The first block of shell after a line of a workflow.
fn script(file: &str, after: &str) -> String {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("ci").join(file)).unwrap();
    let mut lines = text.lines().skip_while(|line| line.trim() != after).skip_while(|line| !line.ends_with(" |"));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let outer = indent(lines.next().unwrap());
    lines.take_while(|line| indent(line) > outer).map(|line| format!("{line}\n")).collect()
}

impl Project {
    /// Runs a script in the repository as a CI service would, and gives its exit status.
    fn step(&self, script: &str, variables: &[(&str, &str)]) -> i32 {
        let programs = Path::new(env!("CARGO_BIN_EXE_wavegauge")).parent().unwrap();
        let mut shell = Command::new("bash");
        shell.args(["-eo", "pipefail", "-c", script]).current_dir(self.folder()).env_remove("WAVEGAUGE_DB");
        shell.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
        shell.env("BUILD", "sh build.sh").env("WAVEGAUGE_MAIN_BRANCH", "main").envs(variables.iter().copied());
        shell.env("RUNNER_TEMP", self.sandbox.path()).env("GITHUB_STEP_SUMMARY", self.folder().join("wavegauge.md"));
        let output = shell.output().unwrap();
        eprintln!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        output.status.code().unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder().join(name)).unwrap()
    }
}

/// The main branch ends in LLVM 22, on which the kernel is sound.
fn configured() -> Option<Project> {
    let project = Project::of_releases()?;
    project.sandbox.write("repo/wavegauge.toml", "suites = ['../omod_kill_flag.ll']\ntarget = ['gfx900']\n");
    project.sandbox.write("repo/.git/info/exclude", "wavegauge.*\n");
    project.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    Some(project)
}

/// Records main, then gates a harmless branch of it, and a harmful one of a commit that was never recorded.
fn gates_pull_requests(record: &str, gate: &str) {
    let Some(mut project) = configured() else { return };
    assert_eq!(project.step(record, &[]), 0);
    let cache = fs::read(project.folder().join("wavegauge.db")).unwrap();
    project.builds();
    let requests = [("n", "note", "harmless", 0, vec!["harmless"]), ("m", "version", "16", 1, vec!["16", "m"])];
    for (base, file, subject, status, builds) in requests {
        let base = project.commits[base].clone();
        project.git(&["switch", "--detach", &base]);
        project.commit(file, subject);
        project.sandbox.write("repo/wavegauge.db", &cache);
        project.sandbox.write("repo/wavegauge.md", "");
        let variables = [("GITHUB_BASE_REF", "main"), ("CI_MERGE_REQUEST_DIFF_BASE_SHA", &base)];
        assert_eq!(
            (project.step(gate, &variables), project.builds()),
            (status, builds.iter().map(|&it| it.into()).collect())
        );
        let (summary, junit) = (project.read("wavegauge.md"), project.read("wavegauge.xml"));
        assert!(
            summary.contains(["Gate passed", "Gate failed"][status as usize]) && summary.contains(&base[..10]),
            "{summary}"
        );
        assert_eq!(junit.contains("verifier-error"), status == 1);
    }
}

#[test]
fn githubs_steps_gate_against_the_merge_base() {
    let [measure, gate] = ["- name: Measure", "- name: Gate"].map(|step| script("github/gate.yml", step));
    gates_pull_requests(&measure, &(measure.clone() + &gate));
}

#[test]
fn gitlabs_jobs_gate_against_the_merge_base() {
    let [record, gate] = ["wavegauge-record:", "wavegauge-gate:"].map(|job| script("gitlab/gate.yml", job));
    gates_pull_requests(&record, &gate);
}

#[test]
fn the_matrix_fills_history() {
    let Some(project) = configured() else { return };
    let [backfill, merge] = ["- name: Backfill", "- name: Merge"].map(|step| script("github/backfill.yml", step));
    for shard in 1..=2 {
        let variables = [("RANGE", "main~4..main"), ("EVERY", "1"), ("SHARD", &format!("{shard}/2"))];
        let upload = format!("mkdir -p shards/{shard} && mv wavegauge.db shards/{shard}");
        assert_eq!(project.step(&(backfill.clone() + &upload), &variables), 0);
    }
    assert_eq!(project.step(&merge, &[]), 0);
    let summary = project.read("wavegauge.md");
    assert!(summary.starts_with("1 step in 5 runs") && summary.contains("verifier-error → ok"), "{summary}");
}
