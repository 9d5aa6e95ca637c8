//! Finding compilers, and using them as their own drivers would.

use super::*;
use crate::support::has_llvm;

#[test]
fn doctor_lists_what_is_installed_and_says_what_is_not() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    let found = sandbox.json(&words("doctor --llvm 22"));
    assert_eq!(found["ready"], true);
    assert!(shell(&sandbox, "llc-22 --version").contains(found["toolchains"][0]["version"].as_str().unwrap()));
    let bare = sandbox.command(&["doctor"]).env("PATH", sandbox.path()).env_remove("ROCM_PATH").output().unwrap();
    if !std::path::Path::new("/opt/rocm").exists() {
        assert_eq!(bare.status.code(), Some(2));
        assert_has(&String::from_utf8_lossy(&bare.stdout), &["no LLVM was found", "install llvm"]);
    }
}

#[test]
fn a_compiler_or_flag_that_cannot_be_used_stops_the_run() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    sandbox.write("scale.cl", SCALE);
    for (args, parts) in [
        ("cmpx_fold.ll --llvm 7", ["LLVM 7 is not installed", "22"]),
        ("cmpx_fold.ll --llvm nowhere", ["nowhere", "no such folder"]),
        ("cmpx_fold.ll --llvm .", ["no llc in it", "build tree"]),
        ("cmpx_fold.ll --llvm 22 --llc-arg -no-such-flag", ["refuses", "-no-such-flag"]),
        ("cmpx_fold.ll --llvm 22 --llc-arg -mcpu=gfx900", ["-mcpu", "--target"]),
        ("scale.cl --llvm 22 --clang-arg -fno-such-flag", ["refuses", "-fno-such-flag"]),
        ("scale.cl --llvm 22 --device-libs .", ["no ROCm device libraries", "ocml.bc"]),
    ] {
        assert_has(&sandbox.refused(&words(&format!("run {args}"))), &parts);
    }
    assert!(!sandbox.run(&["runs"]).stdout.contains("cmpx_fold"));
}

#[test]
fn source_gives_the_code_that_clang_alone_would() {
    if !has_llvm(&[13, 19, 22]) {
        return;
    }
    let sandbox = Sandbox::new();
    let looping =
        "kernel void sum(global float *p, int n) { float s = 0; for (int i = 0; i < n; i++) s += p[i] / i; *p = s; }";
    sandbox.write("k.cl", format!("{SCALE}{looping}"));
    for major in [13, 19, 22] {
        shell(
            &sandbox,
            &format!("clang-{major} -cl-std=CL2.0 --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O3 -c k.cl"),
        );
        let ours = rows(&sandbox, &format!("k.cl --llvm {major} --target gfx1030"));
        assert_eq!(fields(&ours, &["kernel", "code"]), fields(&rows(&sandbox, "k.o"), &["kernel", "code"]), "{major}");
    }
}

#[test]
fn a_build_of_llc_and_opt_borrows_a_clang_and_does_its_own_optimising() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("scale.cl", SCALE);
    wrap(&sandbox, "build", "llc", 22, ":");
    wrap(&sandbox, "build", "opt", 22, "echo \"$*\" >> opt.log");
    let run = sandbox.json(&words("run scale.cl --llvm build --target gfx1030"));
    assert_has(run["run"]["pipeline"].as_str().unwrap(), &["clang 22", "→ opt → llc"]);
    assert_has(&fs::read_to_string(sandbox.path().join("opt.log")).unwrap(), &["-O3"]);
    assert_eq!(run["results"][0]["metrics"], row(&sandbox, "scale.cl --llvm 22 --target gfx1030")["metrics"]);
}

#[test]
fn llc_alone_reads_bitcode_and_source() {
    if !has_llvm(&[19]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    sandbox.write("scale.cl", SCALE);
    shell(&sandbox, "llvm-as-19 cmpx_fold.ll -o fold.bc");
    wrap(&sandbox, "build", "llc", 19, ":");
    let [alone, whole] =
        ["build/bin", "19"].map(|llvm| rows(&sandbox, &format!("fold.bc scale.cl --llvm {llvm} --target gfx90a")));
    assert_eq!(fields(&alone, &["kernel", "code"]), fields(&whole, &["kernel", "code"]));
}

#[test]
fn a_processor_named_in_the_ir_does_not_beat_the_chosen_target() {
    if !has_llvm(&[19]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    let plain = fs::read_to_string(case("cmpx_fold.ll")).unwrap();
    sandbox.write("pinned.ll", plain.replace("%floor) {", "%floor) \"target-cpu\"=\"gfx900\" {"));
    assert_eq!(row(&sandbox, "pinned.ll --llvm 19")["target"], "gfx900");
    let [pinned, plain] =
        ["pinned", "cmpx_fold"].map(|name| row(&sandbox, &format!("{name}.ll --llvm 19 --target gfx1030")));
    assert_eq!((&pinned["code"], &pinned["metrics"]), (&plain["code"], &plain["metrics"]));
    assert_has(&pinned["notes"].to_string(), &["retargeted from gfx900"]);
}

#[test]
fn targets_measured_together_have_the_figures_that_they_have_alone() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    for together in rows(&sandbox, "cmpx_fold.ll --llvm 22 --target gfx803,gfx942,gfx1030,gfx1100,gfx1200") {
        let target = together["target"].as_str().unwrap();
        assert!(together["metrics"]["instructions"].is_u64(), "{together:#}");
        assert_eq!(together, row(&sandbox, &format!("cmpx_fold.ll --llvm 22 --no-cache --target {target}")));
    }
}
