//! `wavegauge expect`. The right values are worked out here, in Rust.

use std::fs;

use crate::support::{Sandbox, has_llvm};

const KERNELS: &str = r#"
#include "prelude.h"

kernel void squares(global uint *out, uint offset) { out[get_global_id(0)] = get_global_id(0) * get_global_id(0) + offset; }

kernel void mirror(global uint *out, global const uint *in) {
    local uint shared[64];
    shared[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = warp_prefix_sum(shared[63 - get_local_id(0)]);
}

kernel void race(global uint *out) { out[0] = get_global_id(0); }
kernel void knife_edge(global uint *out, float x) { out[get_global_id(0)] = x / (get_global_id(0) + 1) * (get_global_id(0) + 1) < x; }
kernel void overrun(global uint *out) { out[get_global_id(0) + 4096] = 1; }
kernel void half_a_warp(global uint *out) {
    if (get_local_id(0) % 2)
        out[0] = warp_ballot(true);
}
"#;

/// A manifest of launches, each with an output named after it and then the arguments given.
fn write_suite(sandbox: &Sandbox, launches: &[(&str, &str)]) {
    let launch = |(name, args): &(&str, &str)| {
        format!(
            "[[kernel]]\nname = '{name}'\nsource = 'kernels.cl'\ngrid = [128]\nblock = [64]\n\
             args = [{{ zeros = 128, type = 'u32', expect = '{name}.npy' }}, {args}]\n"
        )
    };
    sandbox.write("kernels.cl", KERNELS);
    sandbox.write("suite.toml", launches.iter().map(launch).collect::<String>());
}

fn saved(sandbox: &Sandbox, name: &str) -> Vec<u32> {
    npyz::NpyFile::new(fs::File::open(sandbox.path().join(name)).unwrap()).unwrap().into_vec().unwrap()
}

#[test]
fn files_hold_the_results_and_follow_the_files_that_they_come_from() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    let squares = |offset: u32| (0..128).map(|i| i * i + offset).collect::<Vec<_>>();
    write_suite(&sandbox, &[("squares", "{ u32 = 1 }")]);
    assert_eq!(sandbox.json(&["expect", "."])[0]["verdict"], "written");
    assert_eq!(saved(&sandbox, "squares.npy"), squares(1));
    assert_eq!(sandbox.json(&["expect", ".", "--check"])[0]["verdict"], "unchanged");

    write_suite(&sandbox, &[("squares", "{ u32 = 7 }")]);
    let stale = sandbox.exits(2, &["expect", ".", "--check"]).stdout;
    assert!(stale.contains("the host disagrees with squares.npy") && stale.contains("[0] is 7, not 1"), "{stale}");
    assert_eq!(saved(&sandbox, "squares.npy"), squares(1));

    write_suite(&sandbox, &[("squares", "{ u32 = 7 }"), ("mirror", "{ file = 'squares.npy' }")]);
    sandbox.ok(&["expect", "suite.toml"]);
    let sums = (0..128).map(|i| (i & !31..=i).map(|lane| squares(7)[lane ^ 63]).sum());
    assert_eq!(saved(&sandbox, "mirror.npy"), sums.collect::<Vec<u32>>());
}

#[test]
fn a_kernel_without_one_right_result_gets_no_file() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    let cases = [
        ("race", "", "is unstable"),
        ("knife_edge", "{ f32 = 3.0 }", "is unstable"),
        ("overrun", "", "outside its buffers"),
        ("half_a_warp", "", "not reached by all 32"),
        ("squares", "", "it takes 2 arguments, not 1"),
    ];
    write_suite(&sandbox, &cases.map(|(name, args, _)| (name, args)));
    let outcome = sandbox.exits(2, &["expect", "."]);
    assert!(outcome.stderr.contains("5 of 5 kernels failed"), "{}", outcome.stderr);
    for (line, (name, _, cause)) in outcome.stdout.lines().zip(cases) {
        assert!(line.starts_with(name) && line.contains(cause), "{line}");
        assert!(!sandbox.path().join(format!("{name}.npy")).exists());
    }
}

#[test]
fn a_clang_that_is_too_old_is_refused() {
    if !has_llvm(&[14]) {
        return;
    }
    let message = Sandbox::new().refused(&["expect", ".", "--clang", "clang-14"]);
    assert!(message.contains("needs 15 or later"), "{message}");
}

#[test]
fn several_globs_choose_the_kernels() {
    if !has_llvm(&[22]) {
        return;
    }
    let micro = concat!(env!("CARGO_MANIFEST_DIR"), "/suites/micro");
    let reports = Sandbox::new().json(&["expect", micro, "--check", "-k", "planck_*", "-k", "error_diffusion"]);
    let mut kernels: Vec<_> = reports.as_array().unwrap().iter().map(|it| it["kernel"].as_str().unwrap()).collect();
    kernels.sort_unstable();
    assert_eq!(kernels, ["error_diffusion", "planck_distribution"]);
}
