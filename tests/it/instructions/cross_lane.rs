//! Instructions that move values between lanes.

use wavegauge::isa::Generation::{Gfx9, Gfx10, Gfx11};

use super::kernel::{Case, Setting, UNTOUCHED, Want, report};
use crate::support::{TARGETS, has_llvm};

const ALL: u64 = u64::MAX;
const SOME: u64 = 0xf7ff_feff_7fef_dffb;

/// The value in a lane of `v2`.
fn source(lane: u32) -> u32 {
    100 + lane
}

/// Where each lane's address in `v3` points: a shuffle of the 64 lanes, and of each half's 32 modulo 32.
fn shuffled(lane: u32) -> u32 {
    (lane * 13 + 5) % 64
}

/// `v2` holds [`source`], `v3` four times [`shuffled`], and the result is `v0`.
fn case(code: &str, exec: u64, result: impl Fn(u32) -> u32) -> Case {
    let inputs = vec![
        ("v2".into(), (0..64).map(source).collect()),
        ("v3".into(), (0..64).map(|lane| 4 * shuffled(lane)).collect()),
    ];
    let results = vec![("v0".into(), (0..64).map(|lane| Want::exactly(result(lane))).collect())];
    Case { name: code.into(), code: code.into(), exec, inputs, results }
}

fn is_on(exec: u64, lane: u32) -> bool {
    exec >> lane & 1 == 1
}

fn run(cases_for: impl Fn(Setting) -> Vec<Case>) {
    if !has_llvm(&[22]) {
        return;
    }
    let wide = ["gfx1030", "gfx1100", "gfx1201"].map(|target| Setting { wave64: true, ..Setting::of(target) });
    let settings = TARGETS.map(Setting::of).into_iter().chain(wide);
    report(&settings.flat_map(|setting| setting.failures(&cases_for(setting))).collect::<Vec<_>>());
}

/// The lane that a lane reads, if it is in range.
type Pattern = fn(u32) -> Option<u32>;
type Shuffle = fn(u32) -> u32;

#[test]
fn data_parallel_patterns_masks_and_bounds() {
    let everywhere: [(&str, Pattern); 7] = [
        ("quad_perm:[3,0,0,2]", |lane| Some(lane / 4 * 4 + [3, 0, 0, 2][lane as usize % 4])),
        ("row_shl:3", |lane| (lane % 16 < 13).then_some(lane + 3)),
        ("row_shr:1", |lane| (lane % 16 >= 1).then(|| lane - 1)),
        ("row_shr:15", |lane| (lane % 16 == 15).then(|| lane - 15)),
        ("row_ror:5", |lane| Some(lane / 16 * 16 + (lane + 11) % 16)),
        ("row_mirror", |lane| Some(lane ^ 15)),
        ("row_half_mirror", |lane| Some(lane ^ 7)),
    ];
    let gfx9: [(&str, Pattern); 4] = [
        ("wave_shl:1", |lane| (lane < 63).then_some(lane + 1)),
        ("wave_shr:1", |lane| lane.checked_sub(1)),
        ("wave_rol:1", |lane| Some((lane + 1) % 64)),
        ("wave_ror:1", |lane| Some((lane + 63) % 64)),
    ];
    let later: [(&str, Pattern); 2] =
        [("row_share:5", |lane| Some(lane / 16 * 16 + 5)), ("row_xmask:9", |lane| Some(lane ^ 9))];
    run(|setting| {
        let own = if setting.generation() == Gfx9 { &gfx9[..] } else { &later };
        let mut cases = Vec::new();
        for (control, pattern) in everywhere.iter().chain(own) {
            for (exec, rows, banks, zero) in [
                (ALL, 15, 15, false),
                (ALL, 15, 15, true),
                (ALL, 0xa, 0x6, true),
                (SOME, 15, 15, false),
                (SOME, 15, 15, true),
            ] {
                let fields =
                    format!("{control} row_mask:{rows} bank_mask:{banks} {}", if zero { "bound_ctrl:1" } else { "" });
                let read = |lane: u32| {
                    let value = pattern(lane).filter(|&from| is_on(exec, from)).map(source).or(zero.then_some(0));
                    value.filter(|_| is_on(rows, lane / 16) && is_on(banks, lane / 4 % 4))
                };
                cases.push(case(&format!("v_mov_b32_dpp v0, v2 {fields}"), exec, |lane| {
                    read(lane).unwrap_or(UNTOUCHED)
                }));
                let xor = |lane| read(lane).map_or(UNTOUCHED, |value| value ^ source(lane));
                cases.push(case(&format!("v_xor_b32_dpp v0, v2, v2 {fields}"), exec, xor));
            }
        }
        // Every lane reads before any writes.
        cases.push(case("v_mov_b32 v0, v2; v_mov_b32_dpp v0, v0 row_mirror", ALL, |lane| source(lane ^ 15)));
        cases.push(case("v_mul_f32_dpp v0, -v2, v3 row_mirror; v_lshrrev_b32 v0, 31, v0", ALL, |_| 1));
        if setting.generation() == Gfx9 {
            let broadcast = |lane: u32| if lane / 16 % 2 == 1 { source(lane / 16 * 16 - 1) } else { UNTOUCHED };
            cases.push(case("v_mov_b32_dpp v0, v2 row_bcast:15 row_mask:0xa", ALL, broadcast));
            cases.push(case("v_mov_b32_dpp v0, v2 row_bcast:31 row_mask:0xc", ALL, |lane| {
                if lane >= 32 { source(31) } else { UNTOUCHED }
            }));
        } else {
            let eight = |lane: u32| lane / 8 * 8 + [7, 0, 2, 2, 1, 6, 5, 3][lane as usize % 8];
            cases.push(case("v_mov_b32_dpp v0, v2 dpp8:[7,0,2,2,1,6,5,3]", ALL, |lane| source(eight(lane))));
            cases.push(case("v_mov_b32_dpp v0, v2 dpp8:[7,0,2,2,1,6,5,3] fi:1", SOME, |lane| source(eight(lane))));
            cases.push(case("v_mov_b32_dpp v0, v2 row_mirror fi:1", SOME, |lane| source(lane ^ 15)));
        }
        if setting.generation() >= Gfx11 {
            cases.push(case("v_add3_u32_e64_dpp v0, v2, v2, v2 row_xmask:1", ALL, |lane| {
                source(lane ^ 1) + 2 * source(lane)
            }));
        }
        if ["gfx90a", "gfx942", "gfx950"].contains(&setting.target) {
            cases.push(case("v_mov_b32_dpp v0, v2 row_newbcast:3", ALL, |lane| source(lane / 16 * 16 + 3)));
        }
        cases
    });
}

#[test]
fn swizzles_and_permutes() {
    let swizzles: [(&str, Shuffle); 7] = [
        ("swizzle(QUAD_PERM,1,3,3,0)", |lane| lane / 4 * 4 + [1, 3, 3, 0][lane as usize % 4]),
        ("swizzle(SWAP,16)", |lane| lane ^ 16),
        ("swizzle(REVERSE,8)", |lane| lane ^ 7),
        ("swizzle(BROADCAST,32,5)", |lane| lane / 32 * 32 + 5),
        // And with 7, or with 8, exclusive or with 2.
        ("0x907", |lane| (lane & 0x27 | 8) ^ 2),
        // Rotate left by one, and the order of an FFT.
        ("0xc020", |lane| lane / 32 * 32 + (lane + 1) % 32),
        ("0xe000", |lane| lane / 32 * 32 + (lane.reverse_bits() >> 27)),
    ];
    run(|setting| {
        // RDNA 1 to 3 permute each half of a wide wave apart.
        let span = if matches!(setting.generation(), Gfx10 | Gfx11) { 32 } else { setting.lanes() as u32 };
        let aim = |lane: u32, offset: u32| lane / span * span + (shuffled(lane) + offset) % span;
        let mut cases = Vec::new();
        for exec in [ALL, SOME] {
            let read = |from| if is_on(exec, from) { source(from) } else { 0 };
            for (offset, pattern) in swizzles {
                cases.push(case(&format!("ds_swizzle_b32 v0, v2 offset:{offset}"), exec, |lane| read(pattern(lane))));
            }
            cases.push(case("ds_bpermute_b32 v0, v3, v2", exec, |lane| read(aim(lane, 0))));
            cases.push(case("ds_bpermute_b32 v0, v3, v2 offset:8", exec, |lane| read(aim(lane, 2))));
            cases.push(case("ds_permute_b32 v0, v3, v2", exec, |lane| {
                read((0..64).find(|&from| aim(from, 0) == lane).unwrap())
            }));
        }
        if setting.generation() >= Gfx10 {
            let select = "s_mov_b32 s0, 0x87654321; s_mov_b32 s1, 0x0fedcba9";
            let next = |lane: u32| lane / 16 * 16 + (lane + 1) % 16;
            cases.push(case(&format!("{select}; v_permlane16_b32 v0, v2, s0, s1"), ALL, |lane| source(next(lane))));
            cases.push(case(&format!("{select}; v_permlanex16_b32 v0, v2, s0, s1"), ALL, |lane| {
                source(next(lane) ^ 16)
            }));
            cases.push(case(&format!("{select}; v_permlanex16_b32 v0, v2, s0, s1 op_sel:[1,0]"), SOME, |lane| {
                source(next(lane) ^ 16)
            }));
            let or_zero = |lane| if is_on(SOME, next(lane)) { source(next(lane)) } else { 0 };
            cases.push(case(&format!("{select}; v_permlane16_b32 v0, v2, s0, s1 op_sel:[0,1]"), SOME, or_zero));
        }
        if setting.generation() >= Gfx11 && setting.wave64 {
            cases.push(case("v_permlane64_b32 v0, v2", ALL, |lane| source(lane ^ 32)));
        }
        if setting.target == "gfx950" {
            for (name, bit) in [("v_permlane16_swap_b32", 16), ("v_permlane32_swap_b32", 32)] {
                let first = |lane| if lane & bit == 0 { UNTOUCHED } else { source(lane ^ bit) };
                let second = |lane| if lane & bit == 0 { UNTOUCHED } else { source(lane) };
                cases.push(case(&format!("{name} v0, v2"), ALL, first));
                cases.push(case(&format!("{name} v0, v2; v_mov_b32 v0, v2"), ALL, second));
            }
        }
        cases
    });
}

#[test]
fn lanes_are_read_written_and_counted() {
    run(|setting| {
        let last = setting.lanes() as u32 - 1;
        let count = if setting.wave64 { "v_mbcnt_hi_u32_b32 v0, exec_hi, v0" } else { "" };
        let below = |lane: u32| (SOME & ((1 << lane) - 1)).count_ones();
        let size = setting.lanes();
        vec![
            case("v_readfirstlane_b32 s0, v2; v_mov_b32 v0, s0", 0xf0, |_| source(4)),
            case(
                &format!("s_mov_b{size} EXEC, 0; v_readfirstlane_b32 s0, v2; s_mov_b{size} EXEC, -1; v_mov_b32 v0, s0"),
                ALL,
                |_| source(0),
            ),
            // These two ignore the mask, and the high bits of the lane's number.
            case("v_readlane_b32 s0, v2, 2; v_mov_b32 v0, s0", SOME, |_| source(2)),
            case("s_mov_b32 s1, 0xff; v_readlane_b32 s0, v2, s1; v_mov_b32 v0, s0", ALL, |_| source(last)),
            case(&format!("s_mov_b{size} EXEC, 0; v_writelane_b32 v0, 7, 9"), ALL, |lane| {
                if lane == 9 { 7 } else { UNTOUCHED }
            }),
            case(&format!("v_mbcnt_lo_u32_b32 v0, exec_lo, 3; {count}"), SOME, |lane| 3 + below(lane)),
            case("v_cmp_gt_u32 VCC, 120, v2; v_mov_b32 v0, vcc_lo", SOME, |_| SOME as u32 & 0xf_ffff),
            case("v_cmp_gt_u32 VCC, 120, v2; v_cndmask_b32 v0, 1, v2, VCC", SOME, |lane| {
                if lane < 20 { source(lane) } else { 1 }
            }),
        ]
    });
}
