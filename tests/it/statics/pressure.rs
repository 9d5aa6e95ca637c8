//! Register pressure: by eye, against a search of every path, and against LLVM's own tracker.

use std::collections::BTreeSet;

use wavegauge::metric::Metric::*;

use super::{SOURCES, bitcode, check, figures, figures_of_bodies};
use crate::llvm::{decode, is_long, pipe};
use crate::support::{Random, has_llvm};

#[test]
fn pressure_counts_values_and_not_register_numbers() {
    if !has_llvm(&[22]) {
        return;
    }
    check(
        "gfx90a",
        &[
            (
                "v_mov_b32 v200, 0; ds_write_b32 v200, v200; v_mov_b32 v100, 0; ds_write_b32 v100, v100; s_endpgm",
                &[(VgprPressure, 1), (Vgprs, 201)],
            ),
            // A result that nothing reads still needs its registers.
            (
                "v_mov_b32 v0, 0; ds_read_b128 a[0:3], v0; ds_write_b32 v0, v0; s_endpgm",
                &[(VgprPressure, 5), (Vgprs, 8), (Agprs, 4)],
            ),
            // v1 is live around the whole loop.
            (
                "v_mov_b32 v1, 0; @a: ds_write_b32 v1, v1; v_mov_b32 v2, 0; ds_write_b32 v2, v2; s_cbranch_scc0 @a; s_endpgm",
                &[(VgprPressure, 2)],
            ),
            (
                "v_mov_b32 v1, 0; v_mov_b32 v2, 0; v_fmac_f32 v1, v2, v2; ds_write_b32 v1, v1; s_endpgm",
                &[(VgprPressure, 2)],
            ),
            (
                "s_mov_b32 s9, 0; v_cmp_eq_u32 vcc, 0, v0; s_mov_b32 m0, s9; s_cbranch_vccz @a; @a: s_endpgm",
                &[(SgprPressure, 3)],
            ),
            // A function's results are live until it returns.
            (
                "v_mov_b32 v0, 0; v_mov_b32 v1, 0; v_mov_b32 v2, 0; s_setpc_b64 s[30:31]",
                &[(VgprPressure, 3), (SgprPressure, 2)],
            ),
            // Each side of a divergent `if` writes v1 in its own lanes, so no earlier v1 is live beside v2 and v3.
            (
                "v_mov_b32 v1, 0; ds_write_b32 v1, v1; v_mov_b32 v2, 0; v_mov_b32 v3, 0; ds_write_b32 v2, v3; \
            s_and_saveexec_b64 s[0:1], vcc; s_xor_b64 s[0:1], exec, s[0:1]; s_cbranch_execz @a; v_mov_b32 v1, 1; \
            @a: s_andn2_saveexec_b64 s[0:1], s[0:1]; s_cbranch_execz @b; v_mov_b32 v1, 2; \
            @b: s_or_b64 exec, exec, s[0:1]; ds_write_b32 v1, v1; s_endpgm",
                &[(VgprPressure, 2)],
            ),
        ],
    );
}

/// `v_add_u32 result, inputs`, and perhaps a branch after it.
struct Step {
    result: usize,
    inputs: [usize; 2],
    branch: Option<usize>,
}

/// Whether some path from these steps reads the register before it writes it.
fn is_needed(steps: &[Step], register: usize, mut pending: Vec<usize>) -> bool {
    let mut seen = BTreeSet::new();
    while let Some(at) = pending.pop() {
        let Some(step) = steps.get(at).filter(|_| seen.insert(at)) else { continue };
        if step.inputs.contains(&register) {
            return true;
        }
        if step.result != register {
            pending.extend(step.branch.into_iter().chain([at + 1]));
        }
    }
    false
}

#[test]
fn pressure_is_what_a_search_of_every_path_finds() {
    const REGISTERS: usize = 24;
    if !has_llvm(&[22]) {
        return;
    }
    let mut random = Random::new(2);
    let mut program = |length: usize| -> Vec<Step> {
        let step = |_| Step {
            result: random.below(REGISTERS),
            inputs: [random.below(REGISTERS), random.below(REGISTERS)],
            branch: (random.below(5) == 0).then(|| random.below(length)),
        };
        (0..length).map(step).collect()
    };
    let programs: Vec<_> = (0..300).map(|number| program(1 + number % 50)).collect();
    let assembly = |steps: &Vec<Step>| {
        let line = |(at, Step { result, inputs: [a, b], branch }): (usize, &Step)| {
            let branch = branch.map(|to| format!("s_cbranch_scc0 @{to};")).unwrap_or_default();
            format!("@{at}: v_add_u32 v{result}, v{a}, v{b}; {branch}")
        };
        steps.iter().enumerate().map(line).collect::<String>() + "s_endpgm"
    };
    let bodies: Vec<_> = programs.iter().map(assembly).collect();
    for ((steps, body), found) in programs.iter().zip(&bodies).zip(figures_of_bodies("gfx900", &bodies)) {
        let around = steps.iter().enumerate().flat_map(|(at, step)| {
            let next: Vec<_> = step.branch.into_iter().chain([at + 1]).collect();
            let before = (0..REGISTERS).filter(|&register| is_needed(steps, register, vec![at]));
            let after =
                (0..REGISTERS).filter(|&register| register == step.result || is_needed(steps, register, next.clone()));
            [before.count(), after.count()]
        });
        assert_eq!(found.get(VgprPressure), around.max().map(|most| most as u64), "{body}");
    }
}

/// LLVM tracks virtual registers before allocation, which then adds and removes a few copies.
#[test]
fn pressure_is_near_that_of_llvms_scheduler() {
    if !has_llvm(&[22]) {
        return;
    }
    let mut pairs = Vec::new();
    for target in ["gfx900", "gfx942"] {
        // With XNACK, LLVM also keeps the addresses of a clause's loads until its end.
        let flags = format!("-mcpu={target} -mattr=-xnack");
        for file in &SOURCES[..if is_long() { SOURCES.len() } else { 2 }] {
            let bitcode = bitcode(file, target);
            let found = figures(&decode(
                &pipe(&format!("llc-22 {flags} -filetype=obj -enable-post-misched=false"), &bitcode).0,
            ));
            let scheduled = pipe(&format!("llc-22 {flags} -stop-after=machine-scheduler"), &bitcode).0;
            let (_, tracked) =
                pipe(&format!("llc-22 -x mir {flags} -run-pass=amdgpu-print-rp -filetype=null"), scheduled);
            for function in tracked.split("\nname: ").skip(1) {
                let name = function.lines().next().unwrap();
                let vgprs = function.lines().filter_map(|line| {
                    let mut columns = line.split_whitespace().map(str::parse::<u64>);
                    columns.next()?.and(columns.next()?).ok()
                });
                let ours = found[name].get(VgprPressure).unwrap();
                pairs.push((
                    ours,
                    vgprs.max().unwrap(),
                    found[name].get(Vgprs).unwrap(),
                    format!("{name} on {target}"),
                ));
            }
        }
    }
    assert!(pairs.len() > 10);
    let far: Vec<_> = pairs.iter().filter(|(ours, theirs, ..)| ours.abs_diff(*theirs) > 2.max(theirs / 10)).collect();
    assert!(far.is_empty(), "{} of {}: {far:?}", far.len(), pairs.len());
}
