//! Our occupancy beside LLVM 22's, over registers, LDS and work-group sizes.

use std::fmt::Write;

use wavegauge::isa::Target;
use wavegauge::metric::Metric;

use super::figures;
use crate::llvm::{decode, is_long, pipe, targets};
use crate::support::has_llvm;

/// One target of each shape of register file and LDS. The others get a coarser sweep.
const SHAPES: [&str; 10] =
    ["gfx802", "gfx900", "gfx908", "gfx90a", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1250"];

/// A kernel that names some registers and has some LDS.
struct Point {
    clobbers: String,
    lds: u32,
    block: (u32, u32),
}

fn points(target: &str, step: usize) -> Vec<Point> {
    let mut points = Vec::new();
    let mut clobber = |clobbers| points.push(Point { clobbers, lds: 0, block: (1, 64) });
    // Every granule is a multiple of four, so these are the counts on both sides of each step.
    for count in (4..256).step_by(4 * step).flat_map(|count| [count, count + 1]) {
        clobber(format!("~{{v{}}}", count - 1));
        if ["gfx908", "gfx90a", "gfx942", "gfx950"].contains(&target) {
            clobber(format!("~{{v{}}},~{{a{}}}", count / 3, count - 1));
        }
    }
    // These two always allocate 96.
    let most_sgprs = if ["gfx802", "gfx805"].contains(&target) { 88 } else { 100 };
    (70..=most_sgprs).step_by(step).for_each(|count| clobber(format!("~{{s{}}},~{{vcc}}", count - 1)));
    let sizes = (1..=22).step_by(step).flat_map(|groups| [0, 4].map(|more| (65536 / groups - 4 + more * 2).min(65536)));
    for lds in sizes.chain([0]) {
        for block in [(1, 64), (1, 256), (1, 1024), (64, 64), (192, 192), (256, 256), (704, 704), (1024, 1024)] {
            points.push(Point { clobbers: String::new(), lds, block });
        }
    }
    points
}

fn module(points: &[Point]) -> String {
    let mut ir = String::new();
    for (number, Point { clobbers, lds, block: (least, most) }) in points.iter().enumerate() {
        let required =
            if least == most { format!("!reqd_work_group_size !{{i32 {most}, i32 1, i32 1}}") } else { String::new() };
        writeln!(
            ir,
            r#"define amdgpu_kernel void @k{number}() "amdgpu-lds-size"="{lds}" "amdgpu-flat-work-group-size"="{least},{most}" {required} {{
                 call void asm sideeffect "", "{clobbers}"()
                 ret void
               }}"#
        )
        .unwrap();
    }
    ir
}

fn disagreements(target: &str, features: &str, step: usize) -> Vec<String> {
    let points = points(target, step);
    let flags = "-O0 -mtriple=amdgcn-amd-amdhsa -filetype=obj -pass-remarks-analysis=kernel-resource-usage";
    let (object, remarks) = pipe(&format!("llc-22 {flags} -mcpu={target} -mattr={features}"), module(&points));
    let theirs: Vec<u64> =
        remarks.lines().filter_map(|line| line.split_once("[waves/SIMD]: ")?.1.parse().ok()).collect();
    assert_eq!(theirs.len(), points.len(), "{target}");
    let found = figures(&decode(&object));
    let compared = points.iter().zip(theirs).enumerate().filter_map(|(number, (point, theirs))| {
        let (Point { clobbers, lds, block }, ours) = (point, found[&format!("k{number}")].get(Metric::Occupancy));
        (ours != Some(theirs))
            .then(|| format!("{target} {features} {clobbers} LDS {lds} block {block:?}: {ours:?}, not {theirs}"))
    });
    compared.collect()
}

#[test]
fn occupancy_is_llvm_22s_on_every_target() {
    if !has_llvm(&[22]) {
        return;
    }
    let targets = targets();
    assert!(targets.len() > 40, "{targets:?}");
    let mut wrong = Vec::new();
    for target in &targets {
        let known = Target::named(target).unwrap_or_else(|| panic!("the target table lacks {target}"));
        let is_fine = is_long() || SHAPES.contains(&&**target);
        wrong.extend(disagreements(target, "", if is_fine { 1 } else { 22 }));
        if is_fine && known.has_wgp {
            for features in ["+wavefrontsize64", "+cumode"] {
                wrong.extend(disagreements(target, features, if is_long() { 1 } else { 5 }));
            }
        }
    }
    assert!(wrong.is_empty(), "{} points differ:\n{}", wrong.len(), wrong.join("\n"));
}
