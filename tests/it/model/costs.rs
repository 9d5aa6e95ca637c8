//! What makes code slower on a GPU costs cycles in the model, under the right cause.

use wavegauge::metric::Metric;

use super::probe::{Probe, buffer, can_probe, repeat};

const FAMILIES: [&str; 4] = ["gfx900", "gfx942", "gfx1030", "gfx1201"];

#[track_caller]
fn assert_costs(better: &Probe, worse: &Probe, cause: Metric) {
    let [before, after] = [better, worse].map(|probe| probe.run().metrics);
    let [old, new] = [&before, &after].map(|metrics| metrics.get(Metric::Cycles).unwrap());
    assert!(new * 10 > old * 11, "{old} and {new} cycles on {}", better.target);
    let growth = after.get(cause).unwrap().saturating_sub(before.get(cause).unwrap());
    assert!(growth * 2 > new - old, "{cause} grew by {growth} of {} on {}", new - old, better.target);
}

#[test]
fn an_extra_wait_costs_and_overlap_saves() {
    if !can_probe() {
        return;
    }
    let (first, second) = ("global_load_dword v2, v1, s[4:5]\n", "global_load_dword v3, v1, s[4:5] offset:1024\n");
    let arithmetic = "v_add_f32 v4, v4, v4\n".repeat(40);
    for target in FAMILIES {
        let probe = |body: String| Probe::new(target, repeat(50, &body));
        assert_costs(
            &probe(format!("{first}{second}WAIT")),
            &probe(format!("{first}WAIT\n{second}WAIT")),
            Metric::StallVmem,
        );
        assert_costs(
            &probe(format!("{first}{arithmetic}WAIT")),
            &probe(format!("{first}WAIT\n{arithmetic}")),
            Metric::StallVmem,
        );
    }
}

#[test]
fn a_spill_costs() {
    if !can_probe() {
        return;
    }
    let arithmetic = "v_add_f32 v4, v4, v4\n".repeat(20);
    let spill = "scratch_store_dword off, v4, s8\nscratch_load_dword v4, off, s8\nWAIT\n";
    for target in ["gfx942", "gfx1100", "gfx1201"] {
        let probe =
            |body: &str| Probe { scratch: 16, ..Probe::new(target, format!("s_mov_b32 s8, 0\n{}", repeat(50, body))) };
        assert_costs(&probe(&arithmetic), &probe(&format!("{arithmetic}{spill}")), Metric::StallVmem);
    }
}

#[test]
fn bank_conflicts_uncoalesced_loads_and_contended_atomics_cost() {
    if !can_probe() {
        return;
    }
    for target in FAMILIES {
        let strided = |stride: u32, load: &str| {
            let body = format!("v_mul_u32_u24 v2, {stride}, v0\n{}", repeat(50, &format!("{load}\n{load}\nWAIT")));
            Probe { lds: 16 << 10, ..Probe::new(target, body) }
        };
        // A stride of 33 words meets every bank once, and a stride of nothing is one broadcast.
        for harmless in [4, 132, 0] {
            assert_costs(
                &strided(harmless, "ds_read_b32 v3, v2"),
                &strided(128, "ds_read_b32 v3, v2"),
                Metric::StallLds,
            );
        }
        let global = "global_load_dword v3, v2, s[4:5]";
        assert_costs(&strided(4, global), &strided(128, global), Metric::StallVmem);
        let atomic = "global_atomic_add v2, v0, s[4:5]\nglobal_load_dword v3, v1, s[4:5]";
        assert_costs(&strided(4, atomic), &strided(0, atomic), Metric::StallVmem);
    }
}

#[test]
fn lost_occupancy_costs_where_latency_bounds_the_code() {
    if !can_probe() {
        return;
    }
    let chase = repeat(20, "global_load_dword v2, v1, s[4:5]\nWAIT");
    let arithmetic = repeat(20, &"v_add_f32 v2, v1, v1\n".repeat(200));
    for target in FAMILIES {
        let cycles = |body: &str, vgprs, lds| {
            Probe { vgprs, lds, grid: 256 * 80, block: 256, ..Probe::new(target, body) }.cycles()
        };
        let full = cycles(&chase, 24, 0);
        assert!(cycles(&chase, 256, 0) * 2 > full * 3, "registers on {target}");
        assert!(cycles(&chase, 24, 64 << 10) * 2 > full * 3, "LDS on {target}");
        // Two waves a SIMD already keep the vector unit busy.
        assert!(cycles(&arithmetic, 128, 0) * 100 < cycles(&arithmetic, 24, 0) * 103, "arithmetic on {target}");
    }
}

#[test]
fn dual_issue_saves_and_missing_delay_hints_cost() {
    if !can_probe() {
        return;
    }
    let crowd = |body: &str| Probe {
        grid: 2048,
        block: 256,
        buffer: buffer(&[0]),
        ..Probe::new("gfx1100", repeat(20, &body.repeat(20)))
    };
    let dual = crowd("v_dual_add_f32 v2, v0, v0 :: v_dual_add_f32 v3, v1, v1\n");
    assert_costs(&dual, &crowd("v_add_f32 v2, v0, v0\nv_add_f32 v3, v1, v1\n"), Metric::StallUnit);
    let hinted = crowd("s_delay_alu instid0(VALU_DEP_1)\nv_add_f32 v2, v2, v2\n").cycles();
    assert!(crowd("v_add_f32 v2, v2, v2\n").cycles() > 3 * hinted);
}

#[test]
fn nops_barriers_and_large_loops_have_their_own_causes() {
    if !can_probe() {
        return;
    }
    assert_eq!(Probe::new("gfx942", "s_nop 7").metric(Metric::StallNop), 32);
    let uneven = format!(
        "v_readfirstlane_b32 s8, v0\ns_cmp_lg_u32 s8, 0\ns_cbranch_scc1 2f\n{}2:\nBARRIER",
        repeat(100, "s_nop 7")
    );
    let waiting = Probe { grid: 128, block: 128, ..Probe::new("gfx1100", uneven) };
    assert!(waiting.metric(Metric::StallBarrier) * 2 > waiting.cycles());
    let fetch = |copies| {
        Probe::new("gfx1100", repeat(3, &format!(".rept {copies}\nv_mov_b32 v2, 0\n.endr"))).metric(Metric::StallFetch)
    };
    assert_eq!(fetch(7000), 0);
    assert!(fetch(9000) > 9000);
}
