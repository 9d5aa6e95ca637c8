//! Inputs on which LNT, compare.py or shader-db's report.py give a wrong answer. They enter as lit's JSON.

use serde_json::{Value, json};

use super::rows::{about, each, gate};
use crate::support::Sandbox;

/// Imports one run, with a file for each repeat. A test is its name, its code and its metrics.
fn import(sandbox: &Sandbox, label: &str, repeats: &[Vec<(String, &str, Value)>]) {
    let files: Vec<_> = (0..repeats.len()).map(|repeat| format!("{label}-{repeat}.json")).collect();
    for (file, tests) in files.iter().zip(repeats) {
        let tests = tests.iter().map(|(name, code, metrics)| json!({ "name": name, "code": code, "metrics": metrics }));
        sandbox.write(file, json!({ "tests": tests.collect::<Vec<_>>() }).to_string());
    }
    sandbox.ok(&[vec!["import", "--label", label], files.iter().map(String::as_str).collect()].concat());
}

fn passing(metrics: &[Value]) -> Vec<(String, &'static str, Value)> {
    metrics.iter().enumerate().map(|(index, metrics)| (format!("s/k{index}"), "PASS", metrics.clone())).collect()
}

fn judged(base: &[Value], head: &[Value]) -> Value {
    let sandbox = Sandbox::new();
    import(&sandbox, "base", &[passing(base)]);
    import(&sandbox, "head", &[passing(head)]);
    gate(&sandbox, &["base", "head"])
}

#[test]
fn a_first_spill_is_a_regression() {
    let answer = judged(&[json!({ "vgpr_spills": 0 })], &[json!({ "vgpr_spills": 50 })]);
    assert_eq!(each(&answer["findings"], "/rule"), ["vgpr_spills"]);
    let change = &answer["kernels"][0]["changes"][0];
    assert_eq!((&change["effect"], &change["zero"]), (&json!("hurt"), &json!("from-zero")));
    assert_eq!(about(&answer["overall"], "vgpr_spills")["hurt"], 1);
}

#[test]
fn one_more_register_is_a_change_and_fails_where_it_costs_a_wave() {
    let base = [json!({ "vgprs": 128, "occupancy": 4 })];
    let free = judged(&base, &[json!({ "vgprs": 129, "occupancy": 4 })]);
    assert_eq!((&free["passed"], &free["kernels"][0]["changes"][0]["effect"]), (&json!(true), &json!("hurt")));
    let costly = judged(&base, &[json!({ "vgprs": 129, "occupancy": 3 })]);
    assert_eq!(each(&costly["findings"], "/rule"), ["occupancy"]);
}

#[test]
fn a_kernel_that_fails_or_disappears_is_no_gain() {
    let (sandbox, figures) = (Sandbox::new(), json!({ "instructions": 100 }));
    import(&sandbox, "base", &[passing(&[figures.clone(), figures.clone(), figures.clone()])]);
    let head = vec![("s/k0".into(), "PASS", figures), ("s/k1".into(), "FAIL", json!({ "instructions": 0 }))];
    import(&sandbox, "head", &[head]);
    let answer = gate(&sandbox, &["base", "head"]);
    assert_eq!(each(&answer["kernels"], "/outcome"), ["newly-failing", "removed"]);
    assert_eq!(each(&answer["findings"], "/kernel"), ["k1", "k2"]);
    let total = about(&answer["overall"], "instructions");
    assert_eq!([&total["pairs"], &total["base"], &total["head"], &total["helped"]], [1, 100, 100, 0]);
}

#[test]
fn zeros_are_left_out_of_a_geomean_and_kept_in_the_sums() {
    let figures = |copies, nops| json!({ "copies": copies, "nops": nops });
    let answer =
        judged(&[figures(10, 0), figures(10, 0), figures(10, 0)], &[figures(0, 0), figures(40, 0), figures(10, 3)]);
    let copies = about(&answer["overall"], "copies");
    // The square root of 4 times 1.
    assert_eq!(copies["geomean_percent"], 100.0);
    assert_eq!([&copies["left_out"], &copies["base"], &copies["head"]], [1, 30, 50]);
    let nops = about(&answer["overall"], "nops");
    assert!(nops["geomean_percent"].is_null());
    assert_eq!([&nops["left_out"], &nops["base"], &nops["head"]], [3, 0, 3]);
}

#[test]
fn lost_occupancy_hurts() {
    let answer = judged(&[json!({ "occupancy": 8 })], &[json!({ "occupancy": 4 })]);
    let total = about(&answer["overall"], "occupancy");
    assert_eq!([&total["hurt"], &total["helped"]], [1, 0]);
    assert_eq!(answer["passed"], false);
}

#[test]
fn growth_is_not_hidden_by_a_change_in_loops() {
    let answer = judged(&[json!({ "instructions": 100, "loops": 1 })], &[json!({ "instructions": 900, "loops": 0 })]);
    assert_eq!(about(&answer["kernels"][0]["changes"], "instructions")["percent"], 800.0);
    assert_eq!(each(&answer["findings"], "/rule"), ["instructions", "instructions-geomean"]);
}

#[test]
fn a_regression_that_returns_is_a_regression_again() {
    let sandbox = Sandbox::new();
    for (label, cycles) in [("a", 100), ("b", 200), ("c", 100), ("d", 200)] {
        import(&sandbox, label, &[passing(&[json!({ "cycles": cycles })])]);
    }
    assert_eq!(gate(&sandbox, &["c", "d"])["passed"], false);
    assert_eq!(each(&sandbox.json(&["changes"])["steps"], "/run/label"), ["b", "c", "d"]);
}

#[test]
fn one_sample_a_side_gives_no_verdict() {
    let times = |times: [f64; 2]| times.map(|time| json!({ "exec_time": time }));
    let answer = judged(&times([1.0, 1.0]), &times([0.28, 1.5]));
    let total = about(&answer["overall"], "exec_time");
    assert_eq!((&answer["passed"], &total["effect"]), (&json!(true), &json!("no-verdict")));
    assert_eq!([&total["hurt"], &total["helped"], &total["unrepeated"]], [0, 0, 2]);
}

#[test]
fn repeats_find_the_one_slow_test_among_hundreds_of_noisy_ones() {
    let (sandbox, mut state) = (Sandbox::new(), 1_u64);
    let mut noise = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        0.85 + 0.3 * (state >> 11) as f64 / (1_u64 << 53) as f64
    };
    for (label, slow) in [("base", 1.0), ("head", 2.0)] {
        let mut time = |test| json!({ "exec_time": noise() * if test == 7 { slow } else { 1.0 } });
        let repeats: Vec<_> = (0..8).map(|_| passing(&(0..400).map(&mut time).collect::<Vec<_>>())).collect();
        import(&sandbox, label, &repeats);
    }
    // At 5% with no correction, some twenty others would be listed.
    let answer = gate(&sandbox, &["base", "head"]);
    assert_eq!((each(&answer["kernels"], "/kernel"), each(&answer["findings"], "/kernel")), (vec!["k7"], vec!["k7"]));
}
