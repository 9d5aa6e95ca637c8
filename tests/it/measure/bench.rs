//! `bench`, and compile time.

use super::*;
use crate::support::has_llvm;

#[test]
fn the_answer_leads_with_the_verdict_and_ends_with_its_command() {
    if !has_llvm(&[16, 19]) {
        return;
    }
    let sandbox = with_cases(&["outer_tile.ll"]);
    let command = "bench --base 16 --head 19 outer_tile.ll --target gfx90a --format markdown --gate";
    let answer = sandbox.exits(1, &words(command)).stdout;
    assert_has(answer.lines().next().unwrap(), &["Gate failed"]);
    assert_has(&answer, &["occupancy 4 → 1", "| vgprs | 110 | 265 |", "```diff"]);
    assert!(answer.ends_with(&format!("wavegauge {command}\n```\n")), "{answer}");
    sandbox.exits(1, &words("gate base head"));
}

#[test]
fn one_compiler_is_tried_with_and_without_a_flag() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    let bench = |more: &str| sandbox.ok(&words(&format!("bench cmpx_fold.ll --head 22 --target gfx1030 {more}")));
    assert_has(&bench("--head-llc-arg -amdgpu-waitcnt-forcezero"), &["Gate failed", "1 hurt", "waitcnts"]);
    assert_has(&bench("--base-llc-arg -amdgpu-waitcnt-forcezero"), &["Gate passed", "1 helped"]);
    let same = bench("--base 22 --format markdown");
    assert!(same.lines().count() == 1 && same.contains("no change"), "{same}");
    assert_has(&sandbox.refused(&words("bench cmpx_fold.ll")), &["--base"]);
}

#[test]
fn compile_time_is_sampled_in_turns_without_the_verifier() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    for side in ["a", "b"] {
        wrap(&sandbox, side, "llc", 22, &format!("case \"$*\" in *verify*) ;; *) printf {side} >> order ;; esac"));
    }
    sandbox.ok(&words("bench --base a --head b cmpx_fold.ll --target gfx900 --compile-time --samples 4"));
    // The first round only warms up.
    assert_eq!(fs::read_to_string(sandbox.path().join("order")).unwrap(), "baabbaabba");
    let samples = &sandbox.json(&words("show head"))["results"][0]["samples"];
    for (metric, range) in [("compile_ms", 1.0..5e3), ("compile_peak_bytes", 1e7..1e9)] {
        let samples = samples[metric].as_array().unwrap();
        assert!(samples.len() == 4 && samples.iter().all(|it| range.contains(&it.as_f64().unwrap())), "{samples:?}");
    }
    assert!(row(&sandbox, "cmpx_fold.ll --llvm 22 --target gfx900")["samples"].is_null());
}

#[test]
fn a_slower_compiler_is_found_to_be_so() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    wrap(&sandbox, "slow", "llc", 22, "for i in 1 2 3; do llc-22 \"$@\"; done");
    let answer = sandbox.json(&words("bench --base 22 --head slow cmpx_fold.ll --target gfx900 --compile-time"));
    let time = answer["overall"].as_array().unwrap().iter().find(|total| total["metric"] == "compile_ms").unwrap();
    assert_eq!(time["hurt"], 1, "{answer:#}");
}
