//! `profile`, `coverage` and `validate`, through the binary.

use serde_json::{Value, json};

use super::probe::{Probe, assert_has, can_probe, repeat};
use crate::support::{Sandbox, case};

fn looping(sandbox: &Sandbox) {
    sandbox.write("probe.s", Probe::new("gfx1100", repeat(7, "global_load_b32 v2, v1, s[4:5]\nWAIT")).source());
    let launch = "source = \"probe.s\"\ngrid = [64]\nblock = [32]\nargs = [{ zeros = 64, type = \"u32\" }]";
    sandbox.write(
        "suite.toml",
        format!("name = \"mine\"\ntargets = [\"gfx1100\"]\n[[kernel]]\nname = \"probe\"\n{launch}\n"),
    );
}

#[test]
fn a_profile_accounts_for_every_cycle_of_a_run() {
    if !can_probe() {
        return;
    }
    let sandbox = Sandbox::new();
    looping(&sandbox);
    sandbox.ok(&["run", "suite.toml", "--label", "one", "--jobs", "1"]);
    sandbox.ok(&["run", "suite.toml", "--label", "many", "--jobs", "4", "--no-cache"]);
    let [one, many] = ["one", "many"].map(|run| sandbox.json(&["show", run])["results"][0]["metrics"].clone());
    assert_eq!(one, many);
    let stalls =
        one.as_object().unwrap().iter().filter(|(name, _)| name.starts_with("stall_") || *name == "issue_cycles");
    assert_eq!(stalls.map(|(_, cycles)| cycles.as_u64().unwrap()).sum::<u64>(), one["cycles"]);
    // Two waves, each with four instructions before the loop, seven passes of five, and the end.
    assert_eq!(one["executed_instructions"], 2 * (4 + 7 * 5 + 1));

    let profile = sandbox.json(&["profile", "suite.toml"]);
    assert_eq!(sandbox.json(&["profile", "--run", "one", "-k", "probe"]), profile);
    let lines = profile["kernels"][0]["instructions"].as_array().unwrap();
    assert_eq!(lines.iter().map(|line| line["cycles"].as_u64().unwrap()).sum::<u64>(), one["cycles"]);
    assert_eq!([&lines[4]["executed"], &lines[4]["text"]], [&json!(14), &json!("global_load_b32 v2, v1, s[4:5]")]);
    assert_eq!(lines[5]["causes"]["stall_vmem"], one["stall_vmem"]);
    assert_has(&sandbox.ok(&["profile", "suite.toml", "--top", "1"]), &["mine/probe on gfx1100", "vmem", "s_waitcnt"]);
    assert_has(&sandbox.ok(&["profile", "probe.s"]), &["no launch", "s_endpgm"]);
    assert_has(&sandbox.refused(&["profile", "--run", "one", "-k", "probes"]), &["no kernel matches"]);
}

#[test]
fn coverage_lists_what_is_lacking_and_knows_tritons_code() {
    if !can_probe() {
        return;
    }
    let sandbox = Sandbox::new();
    let body = "s_sendmsg sendmsg(MSG_INTERRUPT)\nimage_load v2, v[0:1], s[8:15] dmask:1 dim:SQ_RSRC_IMG_2D";
    sandbox.write("odd.s", Probe::new("gfx1100", body).source());
    let expected =
        json!({"instructions": 5, "known": 4, "image_instructions": 1, "lacking": {"the instruction s_sendmsg": 1}});
    assert_eq!(sandbox.json(&["coverage", "odd.s"])["gfx1100"], expected);
    let triton = sandbox.json(&["coverage", &case("triton")]);
    assert_eq!([&triton["gfx942"]["lacking"], &triton["gfx950"]["lacking"]], [&json!({}); 2]);
}

/// Three dependent additions, whose true gap is five cycles, and a wait that lasts 200.
fn trace(gap: u32) -> Value {
    let texts = ["v_add_f32_e32 v0, v0, v0"; 3].into_iter().chain(["s_waitcnt vmcnt(0)", "s_endpgm"]);
    let listing: Vec<_> =
        texts.zip(0..).map(|(text, at)| json!({"pc": 4 * at, "words": ["BF8903F7"], "text": text})).collect();
    let insts: Vec<_> = [0, gap, 2 * gap, 2 * gap + 200, 900]
        .into_iter()
        .zip(0..)
        .map(|(time, at)| json!([4 * at, time, ""]))
        .collect();
    json!({
        "target": "gfx1030", "kernel": "adds", "listing": listing,
        "kernel_descriptor_hex": format!("{}0004000000000000", "00".repeat(56)),
        "traces": [{"waves": [{"cu": 0, "simd": 0, "insts": insts}]}],
    })
}

#[test]
fn validate_measures_the_models_error() {
    let sandbox = Sandbox::new();
    for (gap, error) in [(5, 0.0), (25, 40.0 / 250.0)] {
        sandbox.write("traces/adds.json", trace(gap).to_string());
        assert_eq!(
            sandbox.json(&["validate", "traces"])["targets"][0]["spans"],
            json!({"count": 1, "median": error, "p90": error})
        );
    }
    assert_has(&sandbox.ok(&["validate", "traces"]), &["gfx1030", "adds", "16.0%"]);
    sandbox.write("traces/stray.json", trace(5).to_string().replace("[8,10,", "[9,10,"));
    assert_has(&sandbox.refused(&["validate", "traces"]), &["stray.json", "0x9"]);
    sandbox.write("traces/stray.json", "{}");
    assert_has(&sandbox.refused(&["validate", "traces"]), &["stray.json is not a trace"]);
    assert_has(&sandbox.refused(&["validate", "nowhere"]), &["nowhere"]);
}
