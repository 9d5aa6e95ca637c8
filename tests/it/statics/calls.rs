//! Kernels, shaders and plain functions: which get rows, and what each row takes in.

use std::collections::BTreeMap;

use wavegauge::metric::Metric::{self, *};
use wavegauge::metric::Metrics;

use super::figures;
use crate::llvm::{decode, decode_all, pipe, targets, text};
use crate::support::{Sandbox, has_llvm, tool};

pub const CALLS: &str = r#"
@table = internal addrspace(4) constant [2 x void ()*] [void ()* @first, void ()* @second]
define internal void @first() noinline { call void asm sideeffect "ds_nop", ""()  ret void }
define internal void @second() noinline { call void asm sideeffect "ds_nop\0Ads_nop", ""()  ret void }
define void @visible() noinline { call void asm sideeffect "ds_nop\0Ads_nop\0Ads_nop\0Ads_nop", ""()  ret void }
define hidden void @tail() noinline { tail call void @visible()  ret void }
define amdgpu_kernel void @twice() { call void @first()  call void @first()  ret void }
define amdgpu_kernel void @chain() { call void @tail()  ret void }
define amdgpu_kernel void @indirect(i32 %i) {
  %at = getelementptr [2 x void ()*], [2 x void ()*] addrspace(4)* @table, i32 0, i32 %i
  %callee = load void ()*, void ()* addrspace(4)* %at
  call void %callee()
  ret void
}
define void @recursive() noinline { call void @recursive()  call void asm sideeffect "ds_nop", ""()  ret void }
"#;

#[test]
fn a_row_counts_each_function_that_it_can_call_once() {
    if !has_llvm(&[13, 16, 22]) || tool("ld.lld-22").is_none() {
        return;
    }
    let sandbox = Sandbox::new();
    for (version, target) in [(13, "gfx900"), (16, "gfx1100"), (22, "gfx942"), (22, "gfx1201"), (22, "gfx1250")] {
        let flags = "-mtriple=amdgcn-amd-amdhsa -filetype=obj -stack-size-section";
        let object = pipe(&format!("llc-{version} {flags} -mcpu={target}"), CALLS).0;
        let linked = pipe(&format!("ld.lld-22 -shared -o - {}", sandbox.write("calls.o", &object).display()), "").0;
        for program in decode_all(&[&object, &linked]) {
            let found = figures(&program);
            let marks: Vec<_> = found.iter().map(|(name, metrics)| (&**name, metrics.get(Lds).unwrap())).collect();
            assert_eq!(
                marks,
                [("chain", 4), ("indirect", 3), ("recursive", 1), ("twice", 1)],
                "{target}, LLVM {version}"
            );
            assert_eq!(found["recursive"].get(ScratchBytes), None, "recursion has no bound");
        }
    }
}

/// Keeps 24 values live and a table in scratch.
fn body(convention: &str, name: &str) -> String {
    format!(
        r#"define {convention} void @{name}(<24 x float> addrspace(1)* %p, i32 %i) {{
             %table = alloca [40 x i32], addrspace(5)
             %at = getelementptr [40 x i32], [40 x i32] addrspace(5)* %table, i32 0, i32 %i
             %v = load volatile <24 x float>, <24 x float> addrspace(1)* %p
             store volatile i32 7, i32 addrspace(5)* %at
             store volatile <24 x float> %v, <24 x float> addrspace(1)* %p
             ret void
           }}
        "#
    )
}

/// The figures in the comments after a function's assembly.
fn commented(assembly: &str, name: &str) -> BTreeMap<Metric, u64> {
    let after = assembly.split_once(&format!("\n{name}:")).unwrap().1;
    let number = |key: &str| after.split_once(key).unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    [(Vgprs, "; NumVgprs:"), (ScratchBytes, "; ScratchSize:")].map(|(metric, key)| (metric, number(key))).into()
}

#[test]
fn kernels_shaders_and_functions_are_measured_on_every_target() {
    if !has_llvm(&[22]) {
        return;
    }
    let modules = [
        ("amdhsa", body("amdgpu_kernel", "entry") + &body("", "plain")),
        ("amdpal", body("amdgpu_cs", "entry") + &body("amdgpu_gfx", "plain")),
    ];
    for (system, ir) in modules {
        let compiled: Vec<_> = (targets().into_iter())
            .map(|target| {
                let llc = format!("llc-22 -mtriple=amdgcn-amd-{system} -mcpu={target} -stack-size-section");
                (pipe(&format!("{llc} -filetype=obj"), &ir).0, text(&llc, &ir), target)
            })
            .collect();
        let objects: Vec<_> = compiled.iter().map(|(object, ..)| &object[..]).collect();
        for (program, (_, assembly, target)) in decode_all(&objects).iter().zip(&compiled) {
            assert_eq!(program.object.target.name, target);
            let found = figures(program);
            assert_eq!(found.keys().collect::<Vec<_>>(), ["entry", "plain"], "{system} on {target}");
            for (name, metrics) in &found {
                let about = format!("of {system}'s {name} on {target}");
                for (metric, value) in commented(assembly, name) {
                    let granule = if (system, &**name, metric) == ("amdpal", "entry", ScratchBytes) { 16 } else { 1 };
                    assert_eq!(metrics.get(metric), Some(value.next_multiple_of(granule)), "{metric} {about}");
                }
                let has_spills = system == "amdhsa" && name == "entry";
                let absent = Metric::ALL.iter().filter(|metric| **metric < Cycles && metrics.get(**metric).is_none());
                let expected: &[_] = if has_spills { &[] } else { &[VgprSpills, SgprSpills] };
                assert_eq!(absent.copied().collect::<Vec<_>>(), expected, "the absent metrics {about}");
                assert!(
                    (24..=metrics.get(Vgprs).unwrap()).contains(&metrics.get(VgprPressure).unwrap()),
                    "pressure {about}"
                );
            }
        }
    }
}

#[test]
fn a_shaders_occupancy_follows_its_wave_size_and_lds() {
    if !has_llvm(&[22]) {
        return;
    }
    let shader = |convention: &str, lds: u32, wave: u32| {
        let mask = if wave == 64 { "exec" } else { "exec_lo" };
        format!(
            r#"define {convention} void @main() "amdgpu-lds-size"="{lds}" "amdgpu-flat-work-group-size"="1,64" {{
                 call void asm sideeffect "v_mov_b32 v99, 0\0As_mov_b{wave} {mask}, -1", "~{{v99}}"()
                 ret void
               }}
            "#
        )
    };
    // PAL's front end asks for version 3 with this MessagePack: {"amdpal.version": [3, 0]}.
    let version_3 = "!amdgpu.pal.metadata.msgpack = !{!0}\n!0 = !{!\"\\81\\AEamdpal.version\\92\\03\\00\"}\n";
    for (convention, lds) in
        [("amdgpu_ps", 0), ("amdgpu_vs", 0), ("amdgpu_gs", 0), ("amdgpu_hs", 0), ("amdgpu_cs", 2048)]
    {
        for (wave, metadata) in [(32, ""), (64, ""), (32, version_3), (64, version_3)] {
            let flags =
                "-mtriple=amdgcn--amdpal -mcpu=gfx1030 -filetype=obj -pass-remarks-analysis=kernel-resource-usage";
            let (object, remarks) =
                pipe(&format!("llc-22 {flags} -mattr=+wavefrontsize{wave}"), shader(convention, lds, wave) + metadata);
            let theirs = remarks.lines().find_map(|line| line.split_once("[waves/SIMD]: ")?.1.parse().ok());
            let found: Metrics = figures(&decode(&object)).remove("main").unwrap();
            let about = format!("{convention}, wave{wave} {metadata}");
            assert_eq!((found.get(Occupancy), found.get(LdsBytes)), (theirs, Some(lds.into())), "{about}");
        }
    }
}

#[test]
fn an_empty_kernel_keeps_its_row_and_an_alias_gets_none() {
    if !has_llvm(&[22]) {
        return;
    }
    let ir = "define amdgpu_kernel void @empty() { unreachable }
              define amdgpu_kernel void @next() { ret void }
              define void @plain() { ret void }
              @second_name = alias void (), ptr @plain";
    let found = figures(&decode(&pipe("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj", ir).0));
    let counts: Vec<_> = found.iter().map(|(name, metrics)| (&**name, metrics.get(Instructions).unwrap())).collect();
    assert_eq!(counts, [("empty", 0), ("next", 1), ("plain", 2)]);
}
