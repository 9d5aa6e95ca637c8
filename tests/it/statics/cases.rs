//! Kernels on which released compilers differ, through the real binary.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::llvm::{attempt, text};
use crate::support::{Sandbox, case, has_llvm};

const VERSIONS: [u32; 6] = [13, 14, 15, 16, 19, 22];
const FILES: [(&str, &[&str]); 4] = [
    (
        "gfx900",
        &[
            "omod_kill_flag",
            "phi_constant",
            "waterfall_self_loop",
            "atomic_tally",
            "odd_vector_pick",
            "bf16_scale",
            "udiv/udiv",
        ],
    ),
    ("gfx90a", &["outer_tile", "wide_window"]),
    ("gfx1010", &["waterfall_in_loop"]),
    ("gfx1030", &["cmpx_kill_flag", "cmpx_fold", "tail_store", "tail_store_function", "root_chain"]),
];
/// The compilers that fail on a file, with or without the verifier.
const FAILING: [(&str, &[u32]); 2] = [("odd_vector_pick", &[13]), ("bf16_scale", &[13, 14, 15])];

type Figures = BTreeMap<String, u64>;

fn figures(row: &Value) -> Figures {
    serde_json::from_value(row["metrics"].clone()).unwrap()
}

/// What llvm-readelf and llvm-objdump say of an object with one function.
fn second_opinion(object: &[u8]) -> Figures {
    let headers = text("llvm-readelf-22 --symbols --notes -", object);
    let function = headers.lines().find(|line| line.contains(" FUNC ")).unwrap();
    let [_, start, size, ..] = function.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{function}") };
    let (start, size) = (u64::from_str_radix(start, 16).unwrap(), size.parse::<u64>().unwrap());
    let listing =
        text(&format!("llvm-objdump-22 -dz --start-address={start} --stop-address={} -", start + size), object);
    let code: Vec<_> = listing.lines().filter_map(|line| line.strip_prefix('\t')).collect();
    let count = |starts: &[&str]| code.iter().filter(|line| starts.iter().any(|start| line.starts_with(start))).count();
    let counts = [
        ("instructions", code.len()),
        ("valu", count(&["v_"]) - count(&["v_nop"])),
        ("vmem", count(&["global_", "flat_", "buffer_", "scratch_"])),
        ("smem", count(&["s_load", "s_buffer_load"])),
        ("lds", count(&["ds_"])),
        ("branches", count(&["s_branch", "s_cbranch"])),
        ("copies", count(&["v_mov_b32_e", "v_pk_mov", "v_accvgpr", "s_mov_", "s_movk_"])),
        ("nops", count(&["s_nop", "v_nop"])),
        ("waitcnts", count(&["s_waitcnt ", "s_waitcnt_vscnt"])),
        (
            "full_waits",
            code.iter()
                .filter(|line| line.starts_with("s_waitcnt") && (line.contains("cnt(0)") || line.contains("null, 0x0")))
                .count(),
        ),
        (
            "salu",
            count(&["s_"])
                - count(&[
                    "s_load",
                    "s_buffer",
                    "s_branch",
                    "s_cbranch",
                    "s_nop",
                    "s_wait",
                    "s_endpgm",
                    "s_setpc",
                    "s_clause",
                    "s_barrier",
                    "s_inst_prefetch",
                    "s_denorm_mode",
                ]),
        ),
    ];
    let noted = [
        ("vgprs", ".vgpr_count:"),
        ("agprs", ".agpr_count:"),
        ("sgprs", ".sgpr_count:"),
        ("vgpr_spills", ".vgpr_spill_count:"),
        ("sgpr_spills", ".sgpr_spill_count:"),
        ("scratch_bytes", ".private_segment_fixed_size:"),
        ("scratch_bytes", ".scratch_memory_size:"),
        ("lds_bytes", ".group_segment_fixed_size:"),
    ];
    let noted = noted.into_iter().filter_map(|(metric, key)| {
        Some((metric, headers.split_once(key)?.1.split_whitespace().next()?.parse().unwrap()))
    });
    let all =
        counts.into_iter().map(|(metric, count)| (metric, count as u64)).chain(noted).chain([("code_bytes", size)]);
    all.map(|(metric, value)| (metric.to_owned(), value)).collect()
}

/// Measures every file with every compiler, and checks each row against the second opinion.
fn measure_all() -> BTreeMap<(&'static str, u32), Figures> {
    let (sandbox, mut all) = (Sandbox::new(), BTreeMap::new());
    for (version, (target, names)) in VERSIONS.into_iter().flat_map(|version| FILES.map(|files| (version, files))) {
        let (llvm, paths) =
            (version.to_string(), names.iter().map(|name| case(&format!("{name}.ll"))).collect::<Vec<_>>());
        let mut args = vec!["run", "--no-verify", "--llvm", &llvm, "--target", target];
        args.extend(paths.iter().map(String::as_str));
        let run = sandbox.json(&args);
        for (&name, path) in names.iter().zip(&paths) {
            let rows = run["results"].as_array().unwrap().iter();
            let rows: Vec<_> =
                rows.filter(|row| path.ends_with(&format!("/{}", row["suite"].as_str().unwrap()))).collect();
            let [row] = rows[..] else { panic!("{name} on LLVM {version} has the rows {rows:?}") };
            let compiled = attempt(&format!("llc-{version} -mcpu={target} -filetype=obj"), &fs::read(path).unwrap());
            let fails = FAILING.iter().any(|(failing, versions)| *failing == name && versions.contains(&version));
            assert_eq!(
                (compiled.status.success(), row["status"] == "ok"),
                (!fails, !fails),
                "{name} on LLVM {version}"
            );
            if !fails {
                let found = figures(row);
                for (metric, value) in second_opinion(&compiled.stdout) {
                    assert_eq!(found.get(&metric), Some(&value), "{metric} of {name} on LLVM {version}");
                }
                all.insert((name, version), found);
            }
        }
    }
    all
}

#[test]
fn every_case_agrees_with_llvms_tools_and_shows_its_known_change() {
    if !has_llvm(&VERSIONS) {
        return;
    }
    let all = measure_all();
    let along = |name, metric: &str, versions: &[u32]| {
        versions.iter().map(|&version| all[&(name, version)][metric]).collect::<Vec<_>>()
    };
    assert_eq!(along("udiv/udiv", "instructions", &[19, 22]), [20, 29]);
    // Five vector moves and a scalar one.
    assert_eq!(along("phi_constant", "copies", &VERSIONS), [6; 6]);
    assert_eq!(along("waterfall_self_loop", "waterfalls", &VERSIONS), [1; 6]);
    assert_eq!(along("waterfall_in_loop", "waterfalls", &VERSIONS), [1; 6]);
    assert_eq!(along("tail_store_function", "waitcnts", &[16, 19]), [4, 1]);
    assert_eq!(along("outer_tile", "vgprs", &[16, 19]), [110, 265]);
    assert_eq!(along("outer_tile", "agprs", &[16, 19]), [0, 9]);
    assert_eq!(along("outer_tile", "occupancy", &[16, 19]), [4, 1]);
    assert_eq!(along("outer_tile", "waitcnts", &[16, 19]), [62, 25]);
    assert_eq!(along("wide_window", "vgpr_spills", &[13, 14, 19, 22]), [96, 22, 23, 26]);
    // The assembly's comments show a change in each of these, where the code has none.
    assert_eq!(along("wide_window", "vgprs", &[19, 22]), [128, 128]);
    assert_eq!(along("root_chain", "code_bytes", &[13, 14]), [4032, 4032]);
    assert_eq!(along("atomic_tally", "occupancy", &[15, 16]), [10, 10]);
    // Padding follows this one's end.
    assert_eq!(along("cmpx_fold", "code_bytes", &[22]), [88]);
    for ((name, version), found) in &all {
        assert!(found["vgpr_pressure"] <= found["vgprs"], "{name} on LLVM {version}: {found:?}");
        assert!(found["sgpr_pressure"] <= found["sgprs"], "{name} on LLVM {version}: {found:?}");
        assert!(found["waterfalls"] == 0 || name.starts_with("waterfall"), "{name} on LLVM {version}");
    }
}

#[test]
fn tritons_objects_and_assembly_are_measured_alike_without_the_preload_padding() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    for (name, padding) in [("rownorm.gfx942", 63), ("tilemul128.gfx942", 63), ("tilemul128.gfx950", 60)] {
        let [object, assembly] = ["hsaco", "amdgcn"].map(|kind| case(&format!("triton/{name}.{kind}")));
        let [found, assembled] = [&object, &assembly].map(|path| figures(&sandbox.json(&["run", path])["results"][0]));
        assert_eq!(found, assembled, "{name}");
        let opinion = second_opinion(&fs::read(&object).unwrap());
        for metric in ["code_bytes", "valu", "vmem", "lds", "waitcnts", "vgprs", "agprs", "sgprs", "lds_bytes"] {
            assert_eq!(found[metric], opinion[metric], "{metric} of {name}");
        }
        for metric in ["instructions", "nops"] {
            assert_eq!(found[metric] + padding, opinion[metric], "{metric} of {name}");
        }
    }
}
