//! `missing-wait` follows each target's counter rules.

use super::probe::{Probe, assert_has, can_probe};
use crate::llvm;
use crate::support::{Sandbox, TARGETS, has_llvm};

const LOAD_2: &str = "global_load_dword v2, v1, s[4:5]";
const LOAD_3: &str = "global_load_dword v3, v1, s[4:5]";

fn verdict(target: &'static str, lines: &[&str]) -> String {
    Probe { lds: 1024, ..Probe::new(target, lines.join("\n")) }.verdict()
}

#[test]
fn vector_loads_return_in_order() {
    if !can_probe() {
        return;
    }
    for target in TARGETS {
        assert_eq!(verdict(target, &[LOAD_2, LOAD_3, "WAIT_LOADS 1", "v_mov_b32 v4, v2"]), "ok");
        assert_eq!(verdict(target, &[LOAD_2, LOAD_2, "WAIT", "v_mov_b32 v4, v2"]), "ok");
        let early = verdict(target, &[LOAD_2, LOAD_3, "WAIT_LOADS 1", "v_mov_b32 v4, v3"]);
        assert_has(
            &early,
            &["missing-wait: v3 is read", "global_load_", "`v_mov_b32_e32 v4, v3` at probe+0x", "lane 0 of wave 0"],
        );
        assert_has(&verdict(target, &[LOAD_2, "v_mov_b32 v2, 0"]), &["missing-wait: v2 is overwritten"]);
        assert_has(&verdict(target, &[LOAD_2, "ds_read_b32 v2, v1"]), &["missing-wait: v2 is overwritten"]);
        assert_has(&verdict(target, &[LOAD_2, "global_store_dword v1, v2, s[4:5]"]), &["missing-wait: v2 is read"]);
    }
}

#[test]
fn stores_share_the_load_counter_before_gfx10() {
    if !can_probe() {
        return;
    }
    let lines = [LOAD_2, "global_store_dword v1, v0, s[4:5]", "WAIT_LOADS 1", "v_mov_b32 v4, v2"];
    assert_eq!(verdict("gfx942", &lines), "ok");
    assert_has(&verdict("gfx1030", &lines), &["missing-wait"]);
}

#[test]
fn scalar_loads_return_in_any_order_and_lds_in_order() {
    if !can_probe() {
        return;
    }
    for (target, scalar, lds) in
        [("gfx900", "s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(1)"), ("gfx1201", "s_wait_kmcnt 1", "s_wait_dscnt 1")]
    {
        let loads = "s_load_dword s8, s[4:5], 0\ns_load_dword s9, s[4:5], 4";
        assert_has(&verdict(target, &[loads, scalar, "s_mov_b32 s10, s8"]), &["missing-wait: s8 is read"]);
        assert_has(&verdict(target, &[loads, "s_load_dword s8, s[4:5], 8"]), &["missing-wait: s8 is overwritten"]);
        assert_eq!(verdict(target, &["ds_read_b32 v2, v1", "ds_read_b32 v3, v1", lds, "v_mov_b32 v4, v2"]), "ok");
        assert_has(&verdict(target, &["ds_bpermute_b32 v2, v1, v0", lds, "v_mov_b32 v4, v2"]), &["missing-wait"]);
    }
}

#[test]
fn a_flat_load_is_guarded_by_the_counter_of_where_it_went() {
    if !can_probe() {
        return;
    }
    let load = "s_mov_b64 s[8:9], src_shared_base\nv_mov_b32 v4, 0\nv_mov_b32 v5, s9\nflat_load_dword v2, v[4:5]";
    assert_eq!(verdict("gfx1100", &[load, "s_waitcnt lgkmcnt(0)", "v_mov_b32 v4, v2"]), "ok");
    assert_has(&verdict("gfx1100", &[load, "s_waitcnt vmcnt(0)", "v_mov_b32 v4, v2"]), &["missing-wait"]);
}

#[test]
fn other_halves_other_lanes_and_a_full_counter_need_no_wait() {
    if !can_probe() {
        return;
    }
    let high = "global_load_short_d16_hi v2, v1, s[4:5]";
    assert_eq!(verdict("gfx1030", &[high, "global_store_short v1, v2, s[4:5]"]), "ok");
    assert_has(
        &verdict("gfx1030", &[high, "global_store_short v1, v2, s[4:5]", "v_mov_b32 v4, v2"]),
        &["missing-wait"],
    );
    let divided = |second: &str| verdict("gfx1030", &["s_mov_b32 exec_lo, 6", LOAD_2, second, "v_mov_b32 v2, 0"]);
    assert_eq!(divided("s_mov_b32 exec_lo, 9"), "ok");
    assert_has(&divided("s_mov_b32 exec_lo, 12"), &["missing-wait", "lane 2 "]);
    let behind = |loads: usize| {
        verdict("gfx900", &["ds_read_b32 v2, v1", &"ds_read_b32 v3, v1\n".repeat(loads), "v_mov_b32 v4, v2"])
    };
    assert_eq!(behind(15), "ok");
    assert_has(&behind(14), &["missing-wait"]);
}

/// Each of a real compiler's waits is taken out in turn. A wait that the launch reaches is nearly always needed.
#[test]
fn taking_a_wait_out_of_compiled_code_is_caught() {
    if !has_llvm(&[22]) {
        return;
    }
    let source = "__kernel void k(__global int *out, __global const int *in, int n) {
        int i = __builtin_amdgcn_workitem_id_x(), sum = 0;
        for (int step = 0; step < n; step++) sum += in[in[i + step] & 63];
        out[i] = sum;
    }";
    for target in ["gfx942", "gfx1201"] {
        let line = format!(
            "clang-22 -x cl -target amdgcn-amd-amdhsa -mcpu={target} -nogpulib -O2 -fno-unroll-loops -S -o - -"
        );
        let assembly = llvm::text(&line, source);
        let lines: Vec<&str> = assembly.lines().collect();
        let end = lines.iter().position(|line| line.contains("s_endpgm")).unwrap();
        let waits: Vec<usize> =
            (0..end).filter(|&at| lines[at].contains("s_wait") && lines[at].contains("cnt")).collect();
        assert!(waits.len() >= 3, "{assembly}");
        let (sandbox, mut manifest) = (Sandbox::new(), "name = \"cut\"\n".to_owned());
        for (name, cut) in
            [("whole".to_owned(), usize::MAX)].into_iter().chain(waits.iter().map(|&at| (format!("cut{at}"), at)))
        {
            let kept: Vec<&str> = (0..lines.len()).filter(|&at| at != cut).map(|at| lines[at]).collect();
            sandbox.write(&format!("{name}.s"), kept.join("\n"));
            manifest += &format!(
                "[[kernel]]\nlabel = \"{name}\"\nname = \"k\"\nsource = \"{name}.s\"\ngrid = [64]\nblock = [64]
                args = [{{ zeros = 64, type = \"i32\" }}, {{ zeros = 128, type = \"i32\" }}, {{ i32 = 3 }}]\n"
            );
        }
        sandbox.write("suite.toml", manifest);
        sandbox.ok(&["run", "suite.toml", "--target", target, "--label", "cut"]);
        let shown = sandbox.json(&["show", "cut"]);
        assert_eq!(shown["results"].as_array().unwrap().len(), waits.len() + 1);
        for row in shown["results"].as_array().unwrap() {
            assert_eq!(row["status"], if row["kernel"] == "whole" { "ok" } else { "missing-wait" }, "{row}");
        }
    }
}
