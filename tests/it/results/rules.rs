//! The comparison rules and the default gate, at their edges.

use proptest::prelude::*;
use serde_json::Value;
use wavegauge::compare::policy::Policy;
use wavegauge::compare::{Comparison, gate::judge};
use wavegauge::data::{Element, Tolerance};
use wavegauge::metric::Metric::{self, *};
use wavegauge::record::{Digest, KernelResult, NewRun, Output, Run, Shards, Status};

use super::rows::{Db, about, each, failing, gate, row, run};

fn judged(base: Vec<KernelResult>, head: Vec<KernelResult>) -> Value {
    let db = Db::new();
    db.record("base", base);
    db.record("head", head);
    gate(&db.folder, &["base", "head"])
}

fn in_memory(rows: &[KernelResult]) -> Run {
    let mut run = Run { results: rows.iter().cloned().map(Into::into).collect(), ..Run::default() };
    run.results.sort_by(|a, b| a.key().cmp(&b.key()));
    run
}

/// The rules that the head breaks under a policy, and the waivers that the gate proposes.
pub fn broken(base: &[KernelResult], head: &[KernelResult], policy: &str) -> (Vec<String>, String) {
    let comparison = Comparison::of(&in_memory(base), &in_memory(head), &|_| Ok(None)).unwrap();
    let findings = judge(&comparison, &Policy::parse("policy", policy).unwrap()).unwrap().findings;
    (findings.iter().map(|it| it.rule.clone()).collect(), findings.into_iter().filter_map(|it| it.waiver).collect())
}

/// Enough level kernels to keep one kernel from moving the geomean.
pub fn among_others(one: KernelResult) -> Vec<KernelResult> {
    let others = (0..99).map(|index| row(&format!("other{index}"), &[(Instructions, 9), (Cycles, 9)]));
    others.chain([one]).collect()
}

#[test]
fn each_default_limit_holds_at_its_edge() {
    let cases: [(Metric, u64, u64, bool); 16] = [
        (Instructions, 1000, 1049, true),
        (Instructions, 1000, 1050, false),
        (Instructions, 20, 24, true),
        (Instructions, 20, 25, false),
        (Cycles, 1000, 1049, true),
        (Cycles, 1000, 1050, false),
        (Cycles, 1000, 500, true),
        (Occupancy, 16, 15, false),
        (Occupancy, 4, 8, true),
        (Waterfalls, 0, 1, false),
        (Waterfalls, 30, 31, false),
        (VgprSpills, 0, 1, false),
        (VgprSpills, 1, 2, true),
        (SgprSpills, 0, 1, false),
        (ScratchBytes, 0, 4, false),
        (Vgprs, 10, 60, true),
    ];
    for (metric, base, head, passes) in cases {
        let [old, new] = [base, head].map(|figure| among_others(row("k", &[(metric, figure)])));
        let expected = if passes { vec![] } else { vec![metric.name()] };
        assert_eq!(broken(&old, &new, "").0, expected, "{metric} from {base} to {head}");
    }
}

#[test]
fn a_geomean_fails_at_one_percent_in_any_one_suite_and_target() {
    let rows = |here, there| {
        let elsewhere = KernelResult { target: "gfx942".into(), ..row("k", &[(Cycles, there)]) };
        [row("k", &[(Cycles, here)]), elsewhere]
    };
    assert!(broken(&rows(1000, 1000), &rows(1009, 1000), "").0.is_empty());
    assert_eq!(broken(&rows(1000, 1000), &rows(1010, 500), "").0, ["cycles-geomean"]);
}

#[test]
fn every_failure_fails_when_new_and_passes_when_old_or_fixed() {
    use Status::*;
    let failures = [
        CompileError,
        CompilerCrash,
        VerifierError,
        Timeout,
        WrongResult,
        MissingWait,
        MemoryFault,
        Hang,
        Unsupported,
        Skipped,
    ];
    let (good, short) = (row("k", &[(Instructions, 900)]), row("k", &[(Instructions, 10)]));
    for status in failures {
        let [good, bad] = [good.clone(), failing(short.clone(), status)].map(among_others);
        assert_eq!(broken(&good, &bad, "").0, [status.name()]);
        assert!(broken(&bad, &bad, "").0.is_empty() && broken(&bad, &good, "").0.is_empty(), "{status}");
    }
    let [wrong, crashed] = [WrongResult, CompilerCrash].map(|status| among_others(failing(short.clone(), status)));
    assert_eq!(broken(&wrong, &crashed, "").0, ["compiler-crash"]);
}

#[test]
fn lost_simulation_fails() {
    let [simulated, not] = [&[(Instructions, 9), (Cycles, 9)][..], &[(Instructions, 9)]].map(|it| [row("k", it)]);
    assert_eq!(broken(&simulated, &not, "").0, ["not-simulated"]);
}

#[test]
fn outcomes_come_worst_first_and_only_right_code_is_counted() {
    let sized = |name, size| row(name, &[(Instructions, size)]);
    let wrong = |name, size| failing(sized(name, size), Status::WrongResult);
    let level = ["best", "breaks", "gone", "same", "worse", "worst"].map(|name| sized(name, 100));
    let base = [&level[..], &[wrong("mended", 1), wrong("stays", 1)]].concat();
    let head = [("best", 50), ("same", 100), ("worse", 101), ("worst", 200), ("mended", 999), ("new", 999)];
    let head = [&head.map(|(name, size)| sized(name, size))[..], &[wrong("breaks", 1), wrong("stays", 2)]].concat();
    let answer = judged(base, head);
    let order = ["breaks", "gone", "worst", "worse", "best", "mended", "new", "stays"];
    assert_eq!(each(&answer["kernels"], "/kernel"), order);
    let total = about(&answer["overall"], "instructions");
    assert_eq!(
        [&total["pairs"], &total["base"], &total["head"], &total["hurt"], &total["helped"]],
        [4, 400, 451, 2, 1]
    );
}

#[test]
fn outputs_with_no_expected_values_are_judged_against_the_base() {
    let db = Db::new();
    for (label, value) in [("base", 100.0_f32), ("near", 100.005), ("far", 101.0)] {
        let bytes = bytemuck::cast_slice(&[1.0, value]).to_vec();
        let (contents, tolerance) = (Digest::of(&bytes), Tolerance { rtol: 1e-4, atol: 0.0 });
        let outputs = vec![Output { argument: 2, element: Element::F32, tolerance, contents }];
        let new = run(label, vec![KernelResult { outputs, ..row("k", &[(Cycles, 9)]) }]);
        db.store.record(&NewRun { blobs: [(contents, bytes.into())].into(), ..new }).unwrap();
    }
    assert_eq!(gate(&db.folder, &["base", "near"])["passed"], true);
    let far = gate(&db.folder, &["base", "far"]);
    assert_eq!(each(&far["findings"], "/rule"), ["outputs-changed"]);
    assert_eq!(far["kernels"][0]["message"], "argument 3: 1 of 2 elements differ: [1] is 101.0, not 100.0");
}

#[test]
fn what_differs_in_the_making_is_said() {
    let db = Db::new();
    for (label, compiler, flags) in [("a", "19.1.7", vec![]), ("b", "22.1.0", vec!["-O1".to_owned()])] {
        let [source, launch] = [Some(Digest::of(label.as_bytes())); 2];
        let mut new = run(label, vec![KernelResult { source, launch, ..row("k", &[]) }]);
        (new.info.compiler, new.info.llc_args, new.info.pipeline) = (Some(compiler.into()), flags, label.into());
        new.info.unverified = label == "b";
        db.store.record(&new).unwrap();
    }
    let expected = [
        "compiler: 19.1.7 → 22.1.0",
        "llc flags: none → -O1",
        "pipeline: a → b",
        "machine verifier: on → off",
        "kernel source: changed for 1 of the kernels",
        "launch: changed for 1 of the kernels",
    ];
    assert_eq!(each(&db.folder.json(&["compare", "a", "b"])["differences"], ""), expected);
}

#[test]
fn runs_that_cannot_be_judged_are_an_error_and_no_pass() {
    let db = Db::new();
    let [mut older, mut part] = ["older", "part"].map(|label| run(label, vec![row("k", &[])]));
    (older.info.model, part.info.shards) = (wavegauge::MODEL_VERSION + 1, Some(Shards::one(1, 3)));
    for new in [run("base", vec![row("k", &[])]), run("other", vec![row("j", &[])]), run("empty", vec![]), older, part]
    {
        db.store.record(&new).unwrap();
    }
    let causes = [
        ("other", "no kernel and target in common"),
        ("empty", "no results"),
        ("older", "remeasure"),
        ("part", "lacks shards 2, 3 of 3"),
        ("absent", "no run in wavegauge.db"),
    ];
    for (name, cause) in causes {
        for sides in [["base", name], [name, "base"]] {
            let error = db.folder.refused(&["gate", sides[0], sides[1]]);
            assert!(error.contains(cause), "{error}");
        }
    }
}

fn any_rows() -> impl Strategy<Value = Vec<KernelResult>> {
    let status = prop::sample::select(vec![Status::Ok, Status::Ok, Status::Ok, Status::Hang, Status::Unsupported]);
    let name = prop::sample::select(vec!["a", "b*", "[c]", "{d,e}", "f\\", "g\"\n", "h:i", "i", "ns::j<int>"]);
    prop::collection::btree_map(name, (status, 0..130_u64, 95..110_u64, 0..3_u64), 0..9).prop_map(|rows| {
        let make = |(name, (status, size, cycles, few))| KernelResult {
            status,
            ..row(name, &[(Instructions, size), (Cycles, cycles), (Occupancy, few + 1), (VgprSpills, few)])
        };
        rows.into_iter().map(make).chain([row("common", &[])]).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_run_passes_against_itself_and_any_failure_is_mended_by_its_waivers(base in any_rows(), head in any_rows()) {
        prop_assert!(broken(&head, &head, "").0.is_empty());
        let (_, waivers) = broken(&base, &head, "");
        prop_assert_eq!(broken(&base, &head, &waivers).0, Vec::<String>::new(), "{}", waivers);
    }
}

#[test]
fn loop_alignment_neither_fails_the_gate_nor_hides_growth() {
    let aligned = |work: u64, nops| row("k", &[(Instructions, work + nops), (Nops, nops), (AlignmentNops, nops)]);
    assert_eq!(broken(&[aligned(200, 0)], &[aligned(201, 15)], "").0, [""; 0]);
    assert_eq!(broken(&[aligned(200, 15)], &[aligned(204, 11)], "").0, ["instructions-geomean"]);
    let (base, head) = ([aligned(100, 15)], [aligned(112, 3)]);
    let (rules, waivers) = broken(&base, &head, "");
    assert_eq!(rules, ["instructions", "instructions-geomean"]);
    assert_eq!(broken(&base, &head, &waivers).0, [""; 0]);
}

#[test]
fn code_that_can_no_longer_be_counted_fails_the_gate() {
    let with_code = |figures| [KernelResult { code: Some(Digest::of(b"code")), ..row("k", figures) }];
    let (base, head) = (with_code(&[(Instructions, 9), (Vgprs, 9)]), with_code(&[(Vgprs, 9)]));
    let (rules, waivers) = broken(&base, &head, "");
    assert_eq!(rules, ["not-counted"]);
    assert_eq!(broken(&base, &head, &waivers).0, [""; 0]);
    assert_eq!(broken(&head, &head, "").0, [""; 0]);
}
