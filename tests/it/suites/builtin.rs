//! The built-in suites, on a sample of compilers and targets. `docs/suites.md` has the command for all of them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{failures, rows, simulated};
use crate::support::{Sandbox, has_llvm};

fn run(args: &[&str]) -> Value {
    Sandbox::new().json(&[&["run"], args].concat())
}

#[test]
fn every_kernel_is_right_and_the_suites_have_their_shape() {
    if !has_llvm(&[22]) {
        return;
    }
    let run = run(&["--llvm", "22", "--target", "gfx1030"]);
    assert_eq!(failures(&run), [""; 0]);
    type Figure<'a> = &'a dyn Fn(&str) -> u64;
    let count = |suite: &str, test: &dyn Fn(Figure<'_>) -> bool| {
        let passes = |row: &&Value| row["suite"] == suite && test(&|name| row["metrics"][name].as_u64().unwrap_or(0));
        rows(&run).iter().filter(passes).count()
    };
    for (suite, least) in [("shaders", 35), ("micro", 50), ("backend", 20)] {
        assert!(count(suite, &|metric| metric("executed_instructions") >= 20_000) >= least, "{suite}");
    }
    assert!(count("shaders", &|metric| metric("instructions") > 3000) >= 5);
    assert!(count("shaders", &|metric| metric("vgpr_spills") > 0) >= 1);
    // With one more register, each of these sizes loses a wave.
    assert!(count("shaders", &|metric| [64, 80, 96, 128].contains(&metric("vgprs"))) >= 3);
    for wanted in ["vgpr_spills", "sgpr_spills", "waterfalls"] {
        assert!(count("backend", &|metric| metric(wanted) > 0 && metric("cycles") > 0) >= 1, "{wanted}");
    }
}

#[test]
fn other_compilers_and_targets_get_them_right() {
    let samples: [(u32, &str, &[&str]); _] = [
        (13, "gfx900", &["shaders", "-k", "bsdf_*", "-k", "intersect_*", "-k", "path_calls"]),
        (14, "gfx90a", &["micro", "-k", "mfma_*", "-k", "half_*", "-k", "*_warp", "-k", "layer_norm"]),
        (16, "gfx1100", &["micro", "-k", "wmma_*", "-k", "hydro_*", "-k", "fft_*"]),
        (19, "gfx942", &["shaders", "-k", "film_*", "-k", "noise_*", "-k", "path_spilling"]),
        (22, "gfx950", &["micro", "-k", "mfma_*", "-k", "double_*", "-k", "*_blur"]),
        (22, "gfx1201", &["backend"]),
        (
            22,
            "gfx900",
            &["backend", "-k", "call_*", "-k", "*_exits", "-k", "flat_*", "-k", "packed_*", "--clang-arg=-O0"],
        ),
    ];
    for (llvm, target, chosen) in samples.into_iter().filter(|&(llvm, ..)| has_llvm(&[llvm])) {
        let run = run(&[&["--llvm", &llvm.to_string(), "--target", target], chosen].concat());
        assert_eq!(failures(&run), [""; 0], "LLVM {llvm}");
        assert!(simulated(&run) >= 6, "LLVM {llvm} on {target}");
    }
}

#[test]
fn the_division_that_llvm_19_miscompiles_is_caught() {
    if !has_llvm(&[19]) {
        return;
    }
    let run = run(&["backend", "-k", "divide_near_limit", "--llvm", "19", "--target", "gfx1030"]);
    assert_eq!(failures(&run), ["divide_near_limit gfx1030 wrong-result"]);
}

#[test]
fn a_pass_that_is_turned_off_fails_the_gate_in_its_kernel() {
    if !has_llvm(&[22]) {
        return;
    }
    let cases = [
        ("-amdgpu-waitcnt-forcezero", "gfx1030", "wait_prefetch"),
        ("-amdgpu-sdwa-peephole=false", "gfx1030", "fold_subwords"),
        ("-amdgpu-dpp-combine=false", "gfx1030", "fold_lane_shifts"),
        ("-amdgpu-enable-vopd=false", "gfx1100", "paired_arithmetic"),
        ("-amdgpu-load-store-vectorizer=false -mattr=-load-store-opt", "gfx1030", "merge_accesses"),
        ("-disable-machine-licm", "gfx1030", "uniform_arithmetic"),
        ("-disable-promote-alloca-to-vector", "gfx1030", "promote_alloca"),
        ("-enable-misched=false", "gfx1030", "outer_product"),
    ];
    for (flags, target, kernel) in cases {
        let mut args = vec!["bench", "backend", "--gate", "--head", "22", "--target", target, "-k", kernel];
        args.extend(flags.split(' ').flat_map(|flag| ["--head-llc-arg", flag]));
        let answer = Sandbox::new().exits(1, &args).stdout;
        assert!(answer.contains("1 hurt"), "{answer}");
    }
}

#[test]
fn the_expected_outputs_are_the_hosts() {
    if !has_llvm(&[22]) {
        return;
    }
    for suite in ["backend", "micro", "shaders"] {
        let folder = format!("{}/suites/{suite}", env!("CARGO_MANIFEST_DIR"));
        let reports = Sandbox::new().json(&["expect", &folder, "--check", "--trials", "0"]);
        let checked: BTreeSet<_> =
            reports.as_array().unwrap().iter().map(|it| it["kernel"].as_str().unwrap()).collect();
        let suite = wavegauge::suite::Suite::builtin(suite).unwrap();
        let launched = suite.kernels.iter().filter(|kernel| kernel.plan.is_some());
        assert_eq!(checked, launched.map(|kernel| &*kernel.label).collect());
    }
}
