//! What the gate says of real faults in released compilers.

use serde_json::Value;

use super::rows::{about, each, gate};
use crate::support::{Sandbox, case, has_llvm};

/// A database with a run of the case for each version, labelled `vN`.
pub fn measured(name: &str, target: &str, versions: &[u32]) -> Option<Sandbox> {
    let sandbox = Some(Sandbox::new()).filter(|_| has_llvm(versions))?;
    for version in versions.iter().map(u32::to_string) {
        sandbox.ok(&["run", &case(name), "--target", target, "--llvm", &version, "--label", &format!("v{version}")]);
    }
    Some(sandbox)
}

fn change(answer: &Value, metric: &str) -> Option<(u64, u64)> {
    let change = about(answer["kernels"].get(0)?.get("changes")?, metric);
    change["base"].as_u64().zip(change["head"].as_u64())
}

#[test]
fn a_fix_passes_though_it_is_longer_and_its_undoing_fails() {
    for target in ["gfx900", "gfx1030"] {
        let Some(sandbox) = measured("udiv", target, &[19, 22]) else { return };
        let fix = gate(&sandbox, &["v19", "v22"]);
        assert_eq!((&fix["passed"], each(&fix["kernels"], "/outcome")), (&Value::Bool(true), vec!["fixed"]));
        assert!(change(&fix, "instructions").is_some_and(|(wrong, right)| wrong < right));
        let undone = gate(&sandbox, &["v22", "v19"]);
        assert_eq!(each(&undone["findings"], "/rule"), ["wrong-result"]);
        assert!(!each(&undone["kernels"][0]["changes"], "/effect").contains(&"helped"));
    }
}

#[test]
fn a_verifier_error_fails_once_and_then_is_the_bases_own() {
    let cases = [
        ("cmpx_kill_flag.ll", "gfx1030", [14, 15, 16, 19], "SI optimize exec mask operations"),
        ("omod_kill_flag.ll", "gfx900", [13, 14, 19, 22], "SI Fold Operands"),
    ];
    for (name, target, versions, pass) in cases {
        let Some(sandbox) = measured(name, target, &versions) else { return };
        let [good, bad, still, mended] = versions.map(|version| format!("v{version}"));
        assert!(sandbox.exits(1, &["gate", &good, &bad]).stdout.contains(pass));
        for (base, head, outcome) in [(&bad, &still, "still-failing"), (&still, &mended, "fixed")] {
            let answer = gate(&sandbox, &[base, head]);
            assert_eq!((&answer["passed"], each(&answer["kernels"], "/outcome")), (&Value::Bool(true), vec![outcome]));
        }
    }
}

#[test]
fn a_crash_pairs_with_the_kernel_that_compiles() {
    for (name, [crashes, works]) in [("odd_vector_pick.ll", [13, 14]), ("bf16_scale.ll", [15, 16])] {
        let Some(sandbox) = measured(name, "gfx900", &[crashes, works]) else { return };
        let [crashes, works] = [crashes, works].map(|version| format!("v{version}"));
        assert_eq!(each(&gate(&sandbox, &[&crashes, &works])["kernels"], "/outcome"), ["fixed"]);
        assert_eq!(each(&gate(&sandbox, &[&works, &crashes])["findings"], "/rule"), ["compiler-crash"]);
    }
}

#[test]
fn a_source_file_that_fails_whole_pairs_with_each_of_its_kernels() {
    let Some(sandbox) = has_llvm(&[19]).then(Sandbox::new) else { return };
    sandbox.write("two.cl", "kernel void a(global int *p) { *p = ONE; }\nkernel void b(global int *p) { *p = 2; }");
    for (label, flag) in [("broken", "-DTWO"), ("sound", "-DONE=1")] {
        sandbox.ok(&["run", "two.cl", "--llvm", "19", "--target", "gfx900", "--label", label, "--clang-arg", flag]);
    }
    assert_eq!(each(&gate(&sandbox, &["broken", "sound"])["kernels"], "/outcome"), ["fixed", "fixed"]);
    assert_eq!(each(&gate(&sandbox, &["sound", "broken"])["findings"], "/kernel"), ["a", "b"]);
    assert_eq!(each(&gate(&sandbox, &["sound", "broken", "--filter", "b"])["findings"], "/rule"), ["compile-error"]);
}

#[test]
fn lost_occupancy_fails_though_waits_fall() {
    let Some(sandbox) = measured("outer_tile.ll", "gfx90a", &[16, 19]) else { return };
    let answer = gate(&sandbox, &["v16", "v19"]);
    assert!(each(&answer["findings"], "/rule").contains(&"occupancy"));
    let figures = ["vgprs", "occupancy", "waitcnts"].map(|metric| change(&answer, metric).unwrap());
    assert_eq!(figures, [(110, 265), (4, 1), (62, 25)]);
    let comment = sandbox.exits(1, &["gate", "v16", "v19", "--format", "markdown"]).stdout;
    assert!(
        comment.contains("<details><summary>outer_tile.ll/tile on gfx90a") && comment.contains("```diff"),
        "{comment}"
    );
}

#[test]
fn registers_that_move_to_agprs_are_no_gain() {
    let Some(sandbox) = measured("wide_window.ll", "gfx90a", &[19, 22]) else { return };
    let answer = gate(&sandbox, &["v19", "v22"]);
    assert_eq!((change(&answer, "vgprs"), change(&answer, "vgpr_spills")), (None, Some((23, 26))));
}

#[test]
fn a_change_in_the_compilers_comments_is_no_change() {
    let cases =
        [("root_chain.ll", "gfx1030", [13, 14], "code_bytes"), ("atomic_tally.ll", "gfx900", [15, 16], "occupancy")];
    for (name, target, versions, metric) in cases {
        let Some(sandbox) = measured(name, target, &versions) else { return };
        let answer = gate(&sandbox, &[&format!("v{}", versions[0]), &format!("v{}", versions[1])]);
        let total = about(&answer["overall"], metric);
        assert!(answer["passed"] == true && total["pairs"] == 1 && total["base"] == total["head"], "{answer}");
    }
}

#[test]
fn a_function_that_no_kernel_calls_is_compared() {
    let Some(sandbox) = measured("tail_store_function.ll", "gfx1030", &[16, 19]) else { return };
    assert_eq!(change(&gate(&sandbox, &["v16", "v19"]), "waitcnts"), Some((4, 1)));
}
