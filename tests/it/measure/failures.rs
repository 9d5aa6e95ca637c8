//! Each way in which a compile can end without code.

use std::fs;

use super::*;
use crate::support::has_llvm;

#[test]
fn a_crash_names_its_pass_and_other_files_go_on() {
    if !has_llvm(&[13]) {
        return;
    }
    let sandbox = with_cases(&["bf16_scale.ll", "cmpx_fold.ll", "odd_vector_pick.ll"]);
    let rows = rows(&sandbox, ". --llvm 13 --target gfx900");
    assert_fails(&rows[0], "compiler-crash", &["Cannot select", "Instruction Selection", "halve"]);
    assert_eq!(rows[1]["status"], "ok");
    assert_fails(&rows[2], "compiler-crash", &["segmentation fault", "Instruction Selection", "pick"]);
}

#[test]
fn a_crash_takes_only_its_own_kernel_and_its_callers() {
    if !has_llvm(&[13]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    let read = |name| fs::read_to_string(case(name)).unwrap().replace("target triple", "; ");
    let caller = "define amdgpu_kernel void @caller(<5 x i100> %v, i32 %i, i100 addrspace(1)* %out) {
  %r = call i100 @pick(<5 x i100> %v, i32 %i) noinline
  store i100 %r, i100 addrspace(1)* %out
  ret void
}";
    sandbox.write("all.ll", read("bf16_scale.ll") + &read("cmpx_fold.ll") + &read("odd_vector_pick.ll") + caller);
    let rows = rows(&sandbox, "all.ll --llvm 13 --target gfx900");
    assert_eq!(fields(&rows, &["kernel", "status"]), ["caller compiler-crash", "clip_low ok", "halve compiler-crash"]);
    assert_eq!(rows[1]["metrics"], row(&sandbox, "cmpx_fold.ll --llvm 13 --target gfx900")["metrics"]);
}

#[test]
fn many_crashes_in_one_file_leave_the_rest_with_their_own_figures() {
    if !has_llvm(&[13]) {
        return;
    }
    let sandbox = with_cases(&["bf16_scale.ll"]);
    let bad = fs::read_to_string(case("bf16_scale.ll")).unwrap().replace("target triple", "; ");
    let crashes = [true, false, false, true, true, false, true, false];
    let kernel = |(at, crashes)| {
        bad.replace("halve", &format!("k{at}")).replace("bfloat", if crashes { "bfloat" } else { "float" })
    };
    sandbox.write("all.ll", crashes.into_iter().enumerate().map(kernel).collect::<String>());
    sandbox.write("good.ll", kernel((0, false)));
    let good = row(&sandbox, "good.ll --llvm 13 --target gfx900");
    let rows = rows(&sandbox, "all.ll --llvm 13 --target gfx900");
    assert_eq!(rows.iter().map(|row| row["status"] == "compiler-crash").collect::<Vec<_>>(), crashes);
    assert!(rows.iter().filter(|row| row["status"] == "ok").all(|row| row["metrics"] == good["metrics"]));
}

#[test]
fn the_verifier_is_on_and_names_pass_function_and_problem() {
    if !has_llvm(&[13, 14, 15, 16, 19, 22]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_kill_flag.ll", "omod_kill_flag.ll"]);
    let cmpx = ["Using an undefined physical register", "SI optimize exec mask operations", "log_then_flag"];
    let omod = ["Virtual register killed in block, but needed live out", "SI Fold Operands", "ramp"];
    for (args, bad, parts) in
        [("cmpx_kill_flag.ll --target gfx1030", 15..=17, cmpx), ("omod_kill_flag.ll --target gfx900", 14..=19, omod)]
    {
        for major in [13, 14, 15, 16, 19, 22] {
            let row = row(&sandbox, &format!("{args} --llvm {major}"));
            match bad.contains(&major) {
                true => assert_fails(&row, "verifier-error", &parts),
                false => assert_eq!(row["status"], "ok", "{args} on {major}"),
            }
        }
    }
    assert_eq!(row(&sandbox, "omod_kill_flag.ll --target gfx900 --llvm 19 --no-verify")["status"], "ok");
}

#[test]
fn a_diagnostic_is_a_compile_error_with_its_place() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("typo.cl", "kernel void f(global int *p) {\n  *p = missing;\n}\n");
    sandbox.write("typo.ll", "define amdgpu_kernel void @f() {\n  retrun void\n}\n");
    sandbox.write("typo.s", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\nv_nonsense v0\n");
    sandbox.write("x86.ll", "target triple = \"x86_64-linux-gnu\"\ndefine void @f() {\n  ret void\n}\n");
    let rows = rows(&sandbox, ". --llvm 22 --target gfx900");
    assert_fails(&rows[0], "compile-error", &["typo.cl:2:8", "undeclared identifier 'missing'"]);
    assert_fails(&rows[1], "compile-error", &["typo.ll:2:3"]);
    assert_fails(&rows[2], "compile-error", &["typo.s:2:1"]);
    assert_fails(&rows[3], "compile-error", &["x86_64"]);
    assert!(rows.iter().all(|row| !row["message"].as_str().unwrap().contains("/tmp")), "{rows:#?}");
}

#[test]
fn a_back_end_diagnostic_spares_the_other_kernels() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    let greedy = "kernel void greedy(global int *p) { volatile local int all[40000]; all[*p] = 1; *p = all[7]; }";
    sandbox.write("two.cl", format!("{SCALE}{greedy}"));
    let rows = rows(&sandbox, "two.cl --llvm 22 --target gfx1030");
    assert_eq!(fields(&rows, &["kernel", "status"]), ["greedy compile-error", "scale ok"]);
    assert_fails(&rows[0], "compile-error", &["local memory", "exceeds limit"]);
}

#[test]
fn limits_on_time_and_memory_stop_a_compiler() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    wrap(&sandbox, "slow", "llc", 22, "sleep 600");
    let slow = row(&sandbox, "cmpx_fold.ll --llvm slow --target gfx900 --timeout 0.2");
    assert_fails(&slow, "timeout", &["0.2 s", "--timeout"]);
    if cfg!(target_os = "linux") {
        wrap(&sandbox, "large", "llc", 22, "(head -c 50000000 /dev/zero; sleep 600) | tail -n 1");
        let large = row(&sandbox, "cmpx_fold.ll --llvm large --target gfx900 --memory 30");
        assert_fails(&large, "compiler-crash", &["30 MiB", "--memory"]);
    }
}

#[test]
fn a_target_that_the_compiler_lacks_is_skipped_and_an_unknown_one_refused() {
    if !has_llvm(&[13]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    sandbox.write("scale.cl", SCALE);
    let rows = rows(&sandbox, "cmpx_fold.ll scale.cl --llvm 13 --target gfx1030,gfx1100");
    assert_eq!(fields(&rows, &["target", "status"]), ["gfx1030 ok", "gfx1100 skipped"].repeat(2));
    assert_fails(&rows[1], "skipped", &["13", "lacks gfx1100"]);
    assert_has(&sandbox.refused(&words("run cmpx_fold.ll --target gfx1003")), &["unknown target `gfx1003`", "gfx1030"]);
}

#[test]
fn a_file_that_does_not_compile_pairs_with_its_kernels() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    for (label, source) in [("broken", SCALE.replace("by;", "by")), ("mended", SCALE.into())] {
        sandbox.write("scale.cl", source);
        row(&sandbox, &format!("scale.cl --llvm 22 --target gfx900 --label {label}"));
    }
    assert_eq!(sandbox.json(&words("gate broken mended"))["outcomes"], serde_json::json!({ "fixed": 1 }));
    assert_has(&sandbox.exits(1, &words("gate mended broken")).stdout, &["1 newly failing", "scale.cl/scale"]);
}

#[test]
fn ir_that_is_too_new_says_so() {
    if !has_llvm(&[14, 22]) {
        return;
    }
    let sandbox = with_cases(&["triton/rownorm.gfx942.ll", "triton/tilemul128.gfx950.ll", "cmpx_fold.ll"]);
    assert_fails(&row(&sandbox, "tilemul128.gfx950.ll --llvm 22"), "compile-error", &["too new for LLVM 22"]);
    let opaque = row(&sandbox, "rownorm.gfx942.ll --llvm 14 --target gfx90a");
    assert_fails(&opaque, "compile-error", &["too new for LLVM 14"]);
    shell(&sandbox, "llvm-as-22 cmpx_fold.ll -o new.bc");
    assert_fails(&row(&sandbox, "new.bc --llvm 14 --target gfx900"), "compile-error", &["too new for LLVM 14"]);
}
