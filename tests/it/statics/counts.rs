//! Counts of assembly that is short enough to count by eye.

use wavegauge::analysis;
use wavegauge::metric::Metric::*;

use super::check;
use crate::llvm::{assemble, decode, decode_all, pipe};
use crate::support::has_llvm;

#[test]
fn loops_are_found_whatever_the_order_of_their_blocks() {
    if !has_llvm(&[22]) {
        return;
    }
    check(
        "gfx900",
        &[
            (
                "@a: v_mov_b32 v0, 0; s_waitcnt vmcnt(1); s_cbranch_scc0 @a; v_mov_b32 v1, 0; s_endpgm",
                &[
                    (LoopInstructions, 3),
                    (LoopCopies, 1),
                    (LoopWaitcnts, 1),
                    (Copies, 2),
                    (FullWaits, 0),
                    (Branches, 1),
                ],
            ),
            // A branch backwards that closes no loop.
            ("s_branch @b; @a: s_endpgm; @b: v_mov_b32 v0, 0; s_branch @a", &[(LoopInstructions, 0), (Branches, 2)]),
            // An exit that lies between a loop's blocks.
            (
                "@a: s_cbranch_scc0 @b; v_mov_b32 v0, 0; s_endpgm; @b: s_branch @a",
                &[(LoopInstructions, 2), (LoopCopies, 0)],
            ),
            // A loop with two ways in.
            ("s_cbranch_scc0 @b; @a: v_mov_b32 v0, 0; @b: s_cbranch_vccz @a; s_endpgm", &[(LoopInstructions, 2)]),
            // An inner loop's instructions count once.
            ("@a: s_nop 0; @b: s_cbranch_scc0 @b; s_cbranch_vccz @a; s_endpgm", &[(LoopInstructions, 3), (Nops, 1)]),
            // A long jump.
            (
                "@a: s_cbranch_scc0 @c; s_getpc_b64 s[0:1]; @b: s_add_u32 s0, s0, (@a-@b)&0xffffffff; s_addc_u32 s1, s1, (@a-@b)>>32; \
            s_setpc_b64 s[0:1]; @c: s_endpgm",
                &[(LoopInstructions, 5), (Branches, 2)],
            ),
            (
                "@a: buffer_load_dword v0, off, s[0:3], s32; buffer_load_dword v0, off, s[4:7], 0; s_cbranch_scc0 @a; s_setpc_b64 s[30:31]",
                &[(LoopScratch, 1), (Vmem, 2), (Branches, 1)],
            ),
        ],
    );
}

#[test]
fn only_the_nops_that_align_a_loop_are_alignment() {
    if !has_llvm(&[22]) {
        return;
    }
    check(
        "gfx1030",
        &[
            ("s_mov_b32 s0, 0; .p2align 6; @a: s_cbranch_scc0 @a; s_endpgm", &[(AlignmentNops, 15), (Nops, 15)]),
            ("s_nop 1; s_nop 1; .p2align 6; @a: s_cbranch_scc0 @a; s_endpgm", &[(AlignmentNops, 14), (Nops, 16)]),
            ("s_mov_b32 s0, 0; s_nop 0; @a: s_cbranch_scc0 @a; s_endpgm", &[(AlignmentNops, 0), (Nops, 1)]),
            ("s_cbranch_scc0 @a; .p2align 6; @a: s_endpgm", &[(AlignmentNops, 0), (Nops, 15)]),
        ],
    );
}

#[test]
fn a_divergent_loop_that_reads_a_lane_is_no_waterfall() {
    if !has_llvm(&[22]) {
        return;
    }
    check(
        "gfx900",
        &[
            (
                "@a: v_readfirstlane_b32 s0, v0; v_cmp_eq_u32 vcc, s0, v0; s_and_saveexec_b64 s[2:3], vcc; \
            s_xor_b64 exec, exec, s[2:3]; s_cbranch_execnz @a; s_endpgm",
                &[(Waterfalls, 1)],
            ),
            (
                "@a: v_readfirstlane_b32 s0, v0; v_cmp_eq_u32 vcc, s0, v0; s_or_b64 s[2:3], vcc, s[2:3]; \
            s_andn2_b64 exec, exec, s[2:3]; s_cbranch_execnz @a; s_endpgm",
                &[(Waterfalls, 0)],
            ),
        ],
    );
}

#[test]
fn each_generation_has_its_own_waits_and_pairs() {
    if !has_llvm(&[22]) {
        return;
    }
    for target in ["gfx803", "gfx900", "gfx1030", "gfx1100"] {
        check(
            target,
            &[
                (
                    "s_waitcnt vmcnt(0); s_waitcnt lgkmcnt(0); s_waitcnt expcnt(0); s_endpgm",
                    &[(Waitcnts, 3), (FullWaits, 3)],
                ),
                (
                    "s_waitcnt vmcnt(8) lgkmcnt(4); s_waitcnt vmcnt(1); s_endpgm",
                    &[(Waitcnts, 2), (FullWaits, 0), (Salu, 0)],
                ),
            ],
        );
    }
    check("gfx900", &[("s_waitcnt vmcnt(16); s_waitcnt vmcnt(32); s_endpgm", &[(FullWaits, 0)])]);
    check(
        "gfx1201",
        &[
            (
                "s_wait_loadcnt 1; s_wait_kmcnt 0; s_wait_loadcnt_dscnt 0x100; s_wait_storecnt_dscnt 0x101; s_wait_alu 0xfffe; \
            s_delay_alu 0; s_endpgm",
                &[(Waitcnts, 4), (FullWaits, 2), (Instructions, 7), (Salu, 0)],
            ),
            ("v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v3; s_endpgm", &[(Instructions, 2), (Valu, 1), (Copies, 2)]),
            ("@a: scratch_load_b32 v0, off, s0; s_cbranch_scc0 @a; s_endpgm", &[(LoopScratch, 1)]),
        ],
    );
}

#[test]
fn halves_of_registers_are_decoded_on_each_true16_target() {
    if !has_llvm(&[22]) {
        return;
    }
    for target in ["gfx1100", "gfx1151", "gfx1201"] {
        let source = ".type f,@function\nf:\nv_add_f16_e32 v1.h, v2.h, v3.l\nv_cvt_f32_f16_e32 v1, v2.h\ns_endpgm\n";
        let program = decode(&assemble(target, &["-mattr=+real-true16"], source));
        let texts: Vec<_> = program.instructions.iter().map(|instruction| &*instruction.text).collect();
        assert_eq!(texts, source.lines().skip(2).collect::<Vec<_>>(), "{target}");
    }
}

#[test]
fn code_that_cannot_be_read_is_not_counted() {
    if !has_llvm(&[22]) {
        return;
    }
    // The second reads a lane of a scalar register.
    for words in ["0xffffffff", "0x7e000400"] {
        let program = decode(&assemble("gfx900", &[], &format!(".type f,@function\nf:\n.long {words}\ns_endpgm\n")));
        let measurement = analysis::measure(&program, &program.entries()[0]);
        for metric in [Instructions, Vgprs, Sgprs, Occupancy] {
            assert_eq!(measurement.metrics.get(metric), None, "{metric} of {words}");
        }
        assert!(measurement.notes[0].contains("cannot read the code at f+0x0"), "{:?}", measurement.notes);
    }
}

#[test]
fn objects_for_different_targets_are_each_decoded_as_their_own() {
    if !has_llvm(&[19, 22]) {
        return;
    }
    let source = ".type f,@function\nf:\nv_mul_f32_e32 v1, v2, v3\ns_endpgm\n";
    let mut objects = ["gfx900", "gfx1030", "gfx1201"].map(|target| assemble(target, &[], source)).to_vec();
    // LLVM 22 no longer knows this one.
    objects.push(pipe("llvm-mc-19 -triple=amdgcn-amd-amdhsa -mcpu=gfx940 -filetype=obj", source).0);
    for program in decode_all(&objects.iter().map(Vec::as_slice).collect::<Vec<_>>()) {
        let texts: Vec<_> = program.instructions.iter().map(|instruction| &*instruction.text).collect();
        assert_eq!(texts, source.lines().skip(2).collect::<Vec<_>>(), "{}", program.object.target.name);
    }
}
