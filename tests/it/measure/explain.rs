//! `explain`, checked against llc's own dumps, and its reproducers.

use super::*;
use crate::support::has_llvm;

/// How many lines of llc's last dump before and after a pass hold `needle`.
fn around(sandbox: &Sandbox, llc: &str, pass: &str, needle: &str) -> [usize; 2] {
    ["before", "after"]
        .map(|when| shell(sandbox, &format!("{llc} -o /dev/null -print-{when}={pass}")).matches(needle).count())
}

fn culprits(answer: &str) -> Vec<&str> {
    answer.split("\n\n").nth(2).unwrap().lines().collect()
}

#[test]
fn a_new_fold_is_laid_to_the_pass_that_makes_it() {
    if !has_llvm(&[14, 15]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    let pass = "si-optimize-exec-masking";
    let folds =
        [14, 15].map(|major| around(&sandbox, &format!("llc-{major} -mcpu=gfx1030 cmpx_fold.ll"), pass, "V_CMPX"));
    assert_eq!(folds, [[0, 0], [0, 1]]);
    let answer = sandbox.ok(&words("explain --base 14 --head 15 cmpx_fold.ll --target gfx1030"));
    let [only] = culprits(&answer)[..] else { panic!("{answer}") };
    assert_has(only, &[&format!("({pass})"), "+1 V_CMPX_GT_I32"]);
    let same = sandbox.ok(&words("explain --base 15 --head 15 cmpx_fold.ll --target gfx1030"));
    assert_eq!(same, "The code is the same for 1 kernel.\n");
}

#[test]
fn lost_occupancy_is_traced_to_a_pass_over_the_ir() {
    if !has_llvm(&[16, 19]) {
        return;
    }
    let sandbox = with_cases(&["outer_tile.ll"]);
    let pass = "separate-const-offset-from-gep";
    let [old, new] =
        [16, 19].map(|major| around(&sandbox, &format!("llc-{major} -mcpu=gfx90a outer_tile.ll"), pass, " = or "));
    assert_eq!(old[0], new[0]);
    let answer = sandbox.ok(&words("explain --base 16 --head 19 outer_tile.ll --target gfx90a"));
    assert_has(&answer, &["vgprs 110 → 265", "occupancy 4 → 1"]);
    assert_has(culprits(&answer)[0], &[pass, &format!("+{} or", new[1] - old[1])]);
    // Without that pass, the older compiler loses its registers too.
    let without = row(&sandbox, &format!("outer_tile.ll --llvm 16 --target gfx90a --llc-arg -disable-{pass}"));
    assert!(without["metrics"]["vgprs"].as_u64() > Some(200));
}

#[test]
fn a_reproducer_fails_in_the_same_way_on_its_own() {
    if !has_llvm(&[13, 19]) {
        return;
    }
    let sandbox = with_cases(&["omod_kill_flag.ll", "bf16_scale.ll"]);
    sandbox.write("typo.cl", "#include <prelude.h>\nkernel void f(global int *p) { *p = missing; }");
    for (args, sign) in [
        ("omod_kill_flag.ll --base 13 --head 19", "killed in block, but needed live out"),
        ("bf16_scale.ll --llvm 13", "Cannot select"),
        ("typo.cl --llvm 19", "undeclared identifier 'missing'"),
    ] {
        let found = sandbox.json(&words(&format!("explain {args} --target gfx900 --out bugs")));
        let reproducers = &found["kernels"][0]["reproducers"];
        assert!(reproducers[0].is_null());
        let folder = reproducers[1].as_str().unwrap();
        assert_has(&shell(&sandbox, &format!("! sh {folder}/run.sh")), &[sign]);
        assert_has(&shell(&sandbox, &format!("cat {folder}/log.txt")), &[sign]);
    }
}
