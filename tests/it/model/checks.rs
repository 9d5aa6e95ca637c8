//! Wrong results, memory faults, hangs and what is unsupported, each with its place.

use super::probe::{Probe, assert_has, buffer, can_probe};
use crate::support::{Sandbox, TARGETS, case, has_llvm};

#[test]
fn the_real_division_miscompile_is_caught() {
    if !has_llvm(&[19, 22]) {
        return;
    }
    let sandbox = Sandbox::new();
    for (llvm, status) in [("19", "wrong-result"), ("22", "ok")] {
        sandbox.ok(&["run", &case("udiv"), "--llvm", llvm, "--label", llvm]);
        let shown = sandbox.json(&["show", llvm]);
        let statuses: Vec<_> = shown["results"].as_array().unwrap().iter().map(|row| &row["status"]).collect();
        assert_eq!(statuses, [status; 3]);
    }
}

#[test]
fn a_wrong_result_names_its_store() {
    if !can_probe() {
        return;
    }
    let expecting = |words: &[u32]| {
        let mut probe = Probe {
            grid: 64,
            block: 64,
            buffer: buffer(&[0; 65]),
            ..Probe::new("gfx1100", "global_store_b32 v1, v0, s[4:5]")
        };
        probe.buffer.expected = Some(buffer(words).bytes);
        probe.verdict()
    };
    let mut words: Vec<u32> = (0..64).chain([0]).collect();
    assert_eq!(expecting(&words), "ok");
    words[64] = 1;
    assert_has(&expecting(&words), &["wrong-result: argument 1: 1 of 65", "[64] is 0, not 1", "never written"]);
    words[37] = 1;
    assert_has(
        &expecting(&words),
        &["[37] is 37, not 1", "`global_store_b32 v1, v0, s[4:5]`", "lane 5 of wave 1 of work-group (0, 0, 0)"],
    );
}

#[test]
fn an_access_outside_every_buffer_faults() {
    if !can_probe() {
        return;
    }
    for target in TARGETS {
        let verdict = |body: &str| {
            Probe { grid: 32, block: 32, lds: 128, scratch: 16, buffer: buffer(&[0; 32]), ..Probe::new(target, body) }
                .verdict()
        };
        assert_eq!(
            verdict("global_load_dword v2, v1, s[4:5]\nglobal_store_dword v1, v0, s[4:5]\nds_write_b32 v1, v0"),
            "ok"
        );
        let past = verdict("global_load_dword v2, v1, s[4:5] offset:4");
        assert_has(
            &past,
            &["memory-fault: a read of 4 bytes at byte 128 of argument 1, which has 128", "lane 31 of wave 0"],
        );
        assert_has(
            &verdict("global_store_dword v1, v0, s[4:5] offset:-4"),
            &["a write of 4 bytes at byte -4", "lane 0 "],
        );
        assert_has(&verdict("global_store_dwordx2 v1, v[0:1], s[4:5]"), &["a write of 8 bytes at byte 124"]);
        assert_has(&verdict("ds_write_b32 v1, v0 offset:8"), &["memory-fault", "of LDS, which has 128", "lane 30 "]);
        assert_has(&verdict("s_load_dword s8, s[4:5], 128"), &["memory-fault: a read of 4 bytes at byte 128"]);
        assert_has(&verdict("global_store_dword v1, v0, s[0:1]"), &["memory-fault", "read-only"]);
        assert_has(
            &verdict("s_mov_b64 s[8:9], 0\nglobal_load_dword v2, v1, s[8:9]"),
            &["memory-fault", "at 0x0, which is in no buffer"],
        );
        assert_has(&verdict("s_setpc_b64 s[4:5]"), &["memory-fault: a jump to"]);
    }
    let scratch = |offset: u32| {
        Probe { scratch: 16, ..Probe::new("gfx1100", format!("scratch_store_b32 off, v0, off offset:{offset}")) }
            .verdict()
    };
    assert_eq!(scratch(12), "ok");
    assert_has(&scratch(16), &["memory-fault", "at byte 16 of scratch, which has 16"]);
}

#[test]
fn endless_loops_and_barriers_hang() {
    if !can_probe() {
        return;
    }
    let spin = Probe { budget: Some(10_000), ..Probe::new("gfx900", "1: s_branch 1b") };
    assert_has(&spin.verdict(), &["hang: it has not ended after 100", "`s_branch"]);
    let unsignalled = Probe { grid: 64, block: 64, ..Probe::new("gfx1201", "s_barrier_wait -1") };
    assert_has(&unsignalled.verdict(), &["hang: a barrier never opens", "`s_barrier_wait"]);
}

#[test]
fn waves_that_have_ended_or_that_spin_hold_nobody_up() {
    if !can_probe() {
        return;
    }
    let by_wave = |first: &str, second: &str| {
        let body = format!(
            "v_readfirstlane_b32 s8, v0\ns_cmp_lg_u32 s8, 0\ns_cbranch_scc1 2f\n{first}\ns_endpgm\n2:\n{second}"
        );
        Probe { grid: 64, block: 64, budget: Some(100_000), ..Probe::new("gfx1100", body) }.verdict()
    };
    assert_eq!(by_wave("BARRIER", ""), "ok");
    let spin =
        "v_mov_b32 v3, 0\n1: global_load_b32 v2, v3, s[4:5] glc\nWAIT\nv_cmp_eq_u32 vcc_lo, 0, v2\ns_cbranch_vccnz 1b";
    assert_eq!(by_wave(spin, "v_mov_b32 v3, 0\nglobal_store_b32 v3, v0, s[4:5]"), "ok");
    assert_has(&by_wave(spin, ""), &["hang"]);
}

#[test]
fn what_is_unsupported_is_named_once_it_is_reached() {
    if !can_probe() {
        return;
    }
    let image = "image_load v2, v[0:1], s[8:15] dmask:1 dim:SQ_RSRC_IMG_2D";
    assert_has(
        &Probe::new("gfx1100", image).verdict(),
        &["unsupported: the simulator lacks the instruction image_load"],
    );
    assert_eq!(Probe::new("gfx1100", format!("s_branch 2f\n{image}\n2:")).verdict(), "ok");
    assert_has(&Probe::new("gfx1100", "s_round_mode 3").verdict(), &["unsupported", "rounding"]);
    let indexed = "s_set_gpr_idx_on 1, gpr_idx(SRC0)\nv_add_f64 v[2:3], v[2:3], v[2:3]\ns_set_gpr_idx_off";
    assert_has(&Probe::new("gfx900", indexed).verdict(), &["unsupported", "indexed 64-bit"]);
}
