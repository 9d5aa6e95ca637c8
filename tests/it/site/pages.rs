//! What the pages say of made-up histories.

use wavegauge::record::{Digest, KernelResult, Status};

use super::history::{commit, page, record, report, row, words};
use crate::support::{Sandbox, case, has_llvm};

fn failing(row: KernelResult) -> KernelResult {
    KernelResult { status: Status::WrongResult, message: Some("lane 3 is off".to_owned()), ..row }
}

#[test]
fn no_runs_and_one_run_say_what_to_do_next() {
    let sandbox = Sandbox::new();
    assert!(sandbox.refused(&["report"]).contains("wavegauge run"));
    record(&sandbox, &[]);
    assert!(words(&report(&sandbox, &[])["index.html"]).contains("No runs yet"));
    record(&sandbox, &[commit(1, "One", vec![row("a", 1234)])]);
    let overview = words(&report(&sandbox, &[])["index.html"]);
    assert!(overview.contains("with a second run") && overview.contains("a gfx1100 ok 1,234"), "{overview}");
}

#[test]
fn a_trend_moves_with_the_compiler_and_not_with_the_set_of_kernels() {
    let sandbox = Sandbox::new();
    record(
        &sandbox,
        &[
            commit(1, "Start", vec![row("a", 100), row("b", 100), row("c", 5)]),
            commit(2, "Add", vec![row("a", 100), row("b", 100), row("c", 5), row("d", 90_000)]),
            commit(3, "Remove", vec![row("a", 100), row("b", 100), row("d", 90_000)]),
            commit(4, "Break", vec![row("a", 100), row("b", 100), failing(row("d", 7))]),
            commit(5, "Slow", vec![row("a", 400), row("b", 100), failing(row("d", 7))]),
        ],
    );
    let files = report(&sandbox, &[]);
    let overview = &files["index.html"];
    let cycles = overview.split("<figure").nth(1).unwrap();
    for subject in ["Start", "Add", "Remove", "Break"] {
        assert!(cycles.contains(&format!("{subject}\ngfx1100 0%</title>")), "{subject}");
    }
    // The square root of 4 × 1.
    assert!(cycles.contains("Slow\ngfx1100 +100.0% (+100.0% here)"));
    assert!(words(overview).contains("d gfx1100 wrong-result 0404040404 lane 3 is off"));
    assert!(words(&files["run/5.html"]).contains("Gate failed 1 hurt, 1 still failing, 1 unchanged"));
    assert!(words(&files["run/2.html"]).contains("Gate passed"));
    assert!(words(page(&files, "kernel/c-")).contains("and removed after it"));
}

#[test]
fn a_kernels_chart_marks_failures_and_edits() {
    let sandbox = Sandbox::new();
    let built = |source: &str, kernel| KernelResult { source: Some(Digest::of(source.as_bytes())), ..row(kernel, 100) };
    record(
        &sandbox,
        &[
            commit(1, "One", vec![built("x", "broken"), built("x", "edited")]),
            commit(2, "Two", vec![failing(built("x", "broken")), built("y", "edited")]),
        ],
    );
    let files = report(&sandbox, &[]);
    let marks = |kernel| ["fill=\"#FBE3D3\"", "<polygon"].map(|mark| page(&files, kernel).contains(mark));
    assert_eq!((marks("kernel/broken"), marks("kernel/edited")), ([true, false], [false, true]));
}

#[test]
fn a_branch_is_off_the_trend_and_is_judged_against_its_parent_by_the_policy() {
    let sandbox = Sandbox::new();
    let mut branch = commit(9, "Branch", vec![row("a", 1500), row("only_here", 1)]);
    let head = branch.info.commit.as_mut().unwrap();
    (head.off_main, head.landmarks) = (true, vec![(0x0101_0101_0101, 1)]);
    record(&sandbox, &[commit(1, "One", vec![row("a", 1000)]), commit(2, "Two", vec![row("a", 3000)]), branch]);
    let files = report(&sandbox, &[]);
    let (above, trends) = files["index.html"].split_once("<figure").unwrap();
    assert!(above.contains("Branch") && !trends.contains("Branch"));
    let run = words(&files["run/3.html"]);
    assert!(run.contains("compared with 0101010101") && run.contains("Gate failed") && run.contains("1,000 → 1,500"));
    assert!(page(&files, "kernel/only-here").contains("no run of the main line"));
    sandbox.write("gate.toml", "[limits]\ncycles = { off = true }\n");
    assert!(report(&sandbox, &["--policy", "gate.toml"])["run/3.html"].contains("Gate passed"));
}

#[test]
fn a_spike_in_a_long_history_keeps_its_height_and_its_link() {
    let sandbox = Sandbox::new();
    let run =
        |number| commit(number, "Step", vec![row("a", if number == 77 { 3000 } else { 1000 + u64::from(number % 3) })]);
    record(&sandbox, &(1..=250).map(run).collect::<Vec<_>>());
    let files = report(&sandbox, &["--runs", "5"]);
    let chart = page(&files, "kernel/a-").split("<figure").nth(1).unwrap();
    assert!(chart.contains("\n3,000\n") && chart.matches("<a ").count() <= 48, "{chart}");
    assert!(chart.contains("#run-77\" tabindex=\"-1\"><title>4d4d4d4d4d · Step\ncycles 3,000"), "{chart}");
}

#[test]
fn imported_timings_of_any_size_get_charts() {
    let sandbox = Sandbox::new();
    for time in ["1e-300", "0.25", "-4", "1e308", "0"] {
        sandbox.write("in.json", format!(r#"{{"tests": [{{"name": "s/a", "metrics": {{"exec_time": {time}}}}}]}}"#));
        sandbox.ok(&["import", "in.json"]);
        let files = report(&sandbox, &[]);
        assert_eq!(page(&files, "kernel/a-").contains("<svg xmlns=\"http"), time != "1e-300");
    }
}

#[test]
fn a_profile_has_every_instruction_and_adds_up_to_the_runs_figures() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.ok(&["run", &case("udiv"), "--llvm", "22", "--target", "gfx1030"]);
    let (shown, files) = (sandbox.json(&["show", "1"]), report(&sandbox, &[]));
    let cells =
        |row: &str| row.split("<td").map(|cell| words(&format!("<{cell}")).replace(',', "")).collect::<Vec<_>>();
    let rows: Vec<_> = page(&files, "profile/").split("<tr id=").skip(1).map(cells).collect();
    let sum = |column: usize| rows.iter().map(|row| row[column].parse().unwrap_or(0)).sum::<u64>();
    let expected =
        ["instructions", "executed_instructions", "cycles"].map(|name| shown["results"][0]["metrics"][name].as_u64());
    assert_eq!([rows.len() as u64, sum(4), sum(5)].map(Some), expected);
    assert!(words(page(&files, "kernel/")).contains("Where the cycles go"));
}
