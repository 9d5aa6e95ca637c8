//! Probe kernels give back the published figures that `docs/timing.md` lists.

use super::probe::{Probe, buffer, can_probe, repeat};

/// The cycles that one more copy of `step` adds to a lone wave, once the caches are warm.
fn each(target: &'static str, setup: &str, step: &str) -> u64 {
    let cycles = |copies: usize| {
        Probe { lds: 1024, ..Probe::new(target, format!("{setup}\n{}", format!("{step}\n").repeat(copies))) }.cycles()
    };
    (cycles(24) - cycles(8)) / 16
}

/// The same for a chain of loads, less the wait's own issue.
fn latency(target: &'static str, setup: &str, load_and_wait: &str) -> u64 {
    each(target, setup, load_and_wait) - if target.starts_with("gfx9") { 4 } else { 1 }
}

#[test]
fn arithmetic_has_its_interval_and_latency() {
    if !can_probe() {
        return;
    }
    for (target, instruction, interval, latency) in [
        ("gfx900", "v_add_f32 D, S, S", 4, 4),
        ("gfx900", "v_mul_lo_u32 D, S, S", 16, 16),
        ("gfx900", "v_rcp_f32 D, S", 16, 16),
        ("gfx900", "v_fma_f64 DD, SS, SS, SS", 64, 64),
        ("gfx90a", "v_fma_f64 DD, SS, SS, SS", 4, 4),
        ("gfx950", "v_add_f32 D, S, S", 4, 4),
        ("gfx1030", "v_add_f32 D, S, S", 1, 5),
        ("gfx1030", "v_fma_f64 DD, SS, SS, SS", 16, 22),
        ("gfx1100", "v_add_f32 D, S, S", 1, 5),
        ("gfx1100", "v_lshlrev_b64 DD, 1, SS", 2, 6),
        ("gfx1100", "v_mul_lo_u32 D, S, S", 4, 8),
        ("gfx1100", "v_rcp_f32 D, S", 4, 10),
        ("gfx1201", "v_add_f32 D, S, S", 1, 5),
    ] {
        let spelled = |from: u32| {
            let pairs = instruction.replace("DD", "v[4:5]").replace("SS", &format!("v[{from}:{}]", from + 1));
            pairs.replace('D', "v4").replace('S', &format!("v{from}"))
        };
        assert_eq!(
            [2, 4].map(|from| each(target, "", &spelled(from))),
            [interval, latency],
            "{instruction} on {target}"
        );
    }
}

#[test]
fn matrix_instructions_take_the_vendors_cycles() {
    if !can_probe() {
        return;
    }
    for (target, instruction, cycles) in [
        ("gfx90a", "v_mfma_f32_16x16x16f16 v[4:7], v[8:9], v[8:9], v[4:7]", 32),
        ("gfx90a", "v_mfma_f64_4x4x4f64 v[4:5], v[8:9], v[8:9], v[4:5]", 16),
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[4:7], v[8:9], v[8:9], v[4:7]", 16),
        ("gfx942", "v_mfma_f32_32x32x2_f32 v[8:23], v2, v2, v[8:23]", 64),
        ("gfx942", "v_mfma_f32_4x4x4_16b_f16 v[4:7], v[8:9], v[8:9], v[4:7]", 8),
        ("gfx1100", "v_wmma_f32_16x16x16_f16 v[8:15], v[16:23], v[16:23], v[8:15]", 32),
        ("gfx1201", "v_wmma_f32_16x16x16_f16 v[8:15], v[16:19], v[16:19], v[8:15]", 16),
        ("gfx1201", "v_wmma_i32_16x16x16_iu8 v[8:15], v[16:17], v[16:17], v[8:15]", 8),
    ] {
        assert_eq!(each(target, "", instruction), cycles, "{instruction} on {target}");
    }
}

#[test]
fn branches_and_crossings_take_their_traced_gaps() {
    if !can_probe() {
        return;
    }
    for (target, taken, not_taken) in [("gfx950", 20, 4), ("gfx1100", 27, 3), ("gfx1201", 10, 3)] {
        assert_eq!(each(target, "", "s_branch 0"), taken, "{target}");
        assert_eq!(each(target, "", "s_cbranch_execz 0"), not_taken, "{target}");
    }
    assert_eq!(each("gfx1201", "", "s_cmp_eq_u32 0, 1\ns_cbranch_scc1 0"), 10 + 3);
    assert_eq!(each("gfx1201", "", "s_add_co_u32 s8, s8, 1\ns_wait_alu 0xfffe"), 9);
    assert_eq!(each("gfx1100", "", "v_cmpx_eq_u32 v0, v0\ns_cbranch_execz 0"), 17 + 3);
    assert_eq!(each("gfx1100", "", "s_add_u32 s8, s8, 1"), 2);
    assert_eq!(each("gfx1100", "", "v_mov_b32 v2, 0\nds_store_b32 v1, v2"), 17 + 1);
}

#[test]
fn near_memories_have_their_latency() {
    if !can_probe() {
        return;
    }
    for (target, lds, scalar, vector) in
        [("gfx90a", 48, 48, 128), ("gfx942", 52, 48, 120), ("gfx1030", 20, 30, 73), ("gfx1100", 32, 30, 81)]
    {
        assert_eq!(latency(target, "", "ds_read_b32 v2, v1\nWAIT"), lds, "{target}");
        assert_eq!(latency(target, "", "s_load_dword s8, s[4:5], 0\nWAIT"), scalar, "{target}");
        // gfx942's 118 is rounded up to its four-cycle beat.
        assert_eq!(latency(target, "", "global_load_dword v2, v1, s[4:5]\nWAIT"), vector, "{target}");
    }
    assert_eq!(latency("gfx1100", "", "ds_store_b32 v1, v1\nWAIT"), 33);
}

/// A pointer chase, as the published figures were measured, round a ring that outgrows each cache in turn.
#[test]
fn a_pointer_chase_finds_each_cache() {
    if !can_probe() {
        return;
    }
    for (target, kibibytes, published) in [
        ("gfx1030", 8, 73),
        ("gfx1030", 64, 123),
        ("gfx1030", 512, 221),
        ("gfx1030", 5120, 423),
        ("gfx1100", 128, 136),
        ("gfx1100", 512, 227),
        ("gfx90a", 512, 250),
        ("gfx942", 512, 214),
        ("gfx942", 5120, 880),
    ] {
        let (words, links) = (kibibytes * 256, kibibytes * 8);
        let ring = buffer(&(0..words).map(|word| (word + 32) % words * 4).collect::<Vec<_>>());
        let step = "global_load_dword v2, v2, s[4:5]\nWAIT\n".repeat(32);
        let laps = |laps: u32| {
            Probe {
                buffer: ring.clone(),
                ..Probe::new(target, format!("v_mov_b32 v2, 0\n{}", repeat(laps * links / 32, &step)))
            }
            .cycles()
        };
        let measured = (laps(2) - laps(1)) / u64::from(links);
        assert!((published..=published + 8).contains(&measured), "{measured} for {kibibytes} KiB on {target}");
    }
}
