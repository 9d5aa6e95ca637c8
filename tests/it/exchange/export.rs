//! `export`, against the shapes that each tool documents.

use serde_json::{Value, json};
use wavegauge::metric::Metric::{Cycles, Instructions, Occupancy, VgprSpills};
use wavegauge::record::{Commit, Digest, KernelResult, NewRun, RunInfo, Status};
use wavegauge::store::Store;

use crate::support::Sandbox;

/// A run `a` with a simulated kernel, a static one whose name needs care, and a shorter but wrong one.
fn run(targets: &[&str]) -> NewRun {
    let object = b"\x7fELF and so on";
    let rows = |target: &&str| {
        let row = |kernel: &str, figures: &[_]| KernelResult {
            metrics: figures.iter().copied().collect(),
            object: Some(Digest::of(object)),
            ..KernelResult::new("s", kernel, *target)
        };
        let mut blur = row("blur", &[(Instructions, 120), (Cycles, 900), (VgprSpills, 2), (Occupancy, 8)]);
        blur.samples.insert("compile_ms".into(), vec![12.5, 10.0, 30.0]);
        let (status, message) = (Status::WrongResult, Some("lane 3, \"x\"\nis off".to_owned()));
        [
            blur,
            row("=f<int, 2>", &[(Instructions, 7), (VgprSpills, 0), (Occupancy, 10)]),
            KernelResult { status, message, ..row("wrong", &[(Instructions, 3)]) },
        ]
    };
    let (label, compiler) = (Some("a".to_owned()), Some("19.1.7".to_owned()));
    NewRun {
        info: RunInfo { label, compiler, time: 86_400, model: 1, ..RunInfo::default() },
        results: targets.iter().flat_map(rows).collect(),
        blobs: [(Digest::of(object), object[..].into())].into(),
        ..NewRun::default()
    }
}

fn holding(run: &NewRun) -> Sandbox {
    let sandbox = Sandbox::new();
    Store::create(&sandbox.path().join("wavegauge.db")).unwrap().record(run).unwrap();
    sandbox
}

fn exported(sandbox: &Sandbox, args: &[&str]) -> Value {
    serde_json::from_str(&sandbox.ok(&[&["export", "a", "--as"], args].concat())).unwrap()
}

#[test]
fn lit_has_no_figures_for_wrong_code() {
    let tests = &exported(&holding(&run(&["gfx942"])), &["lit"])["tests"];
    let metrics = json!({"instructions": 120, "cycles": 900, "vgpr_spills": 2, "occupancy": 8, "compile_ms": 12.5});
    assert_eq!(tests[1], json!({"name": "s/blur", "code": "PASS", "metrics": metrics}));
    assert_eq!((&tests[2]["code"], &tests[2]["metrics"]), (&json!("FAIL"), &Value::Null));
}

#[test]
fn an_lnt_report_names_only_metrics_of_its_schema() {
    let sandbox = holding(&run(&["gfx942"]));
    let (report, schema) = (exported(&sandbox, &["lnt"]), sandbox.ok(&["export", "a", "--as", "lnt-schema"]));
    assert_eq!(report["machine"]["name"], "gfx942");
    assert_eq!(report["run"]["llvm_project_revision"], "19.1.7");
    assert_eq!(report["run"]["start_time"], "1970-01-02T00:00:00");
    assert_eq!(report["tests"][1]["compile_ms"], json!([12.5, 10.0, 30.0]));
    assert_eq!(report["tests"][2], json!({"name": "s/wrong", "compile_status": [0], "execution_status": [1]}));
    for key in report["tests"][1].as_object().unwrap().keys().filter(|&key| key != "name") {
        assert!(schema.replace('"', "").contains(&format!("- name: {key}\n")), "{key}");
    }
    assert!(schema.contains("\"occupancy\"\n  type: Real\n  unit: \"waves\"\n  bigger_is_better: true"));
}

#[test]
fn lnt_orders_a_commit_by_its_count() {
    let folder = Sandbox::new();
    let git = git2::Repository::init(folder.path()).unwrap();
    let tree = git.find_tree(git.treebuilder(None).unwrap().write().unwrap()).unwrap();
    let who = git2::Signature::now("Test", "test@example.org").unwrap();
    let mut tip = None;
    for _ in 0..3 {
        let id = git.commit(Some("HEAD"), &who, &who, "Step", &tree, &tip.iter().collect::<Vec<_>>()).unwrap();
        tip = Some(git.find_commit(id).unwrap());
    }
    let (mut run, id) = (run(&["gfx942"]), tip.unwrap().id().to_string());
    run.info.commit = Some(Commit { id: id.clone(), ..Commit::default() });
    let sandbox = holding(&run);
    let report = exported(&sandbox, &["lnt", "--repo", folder.path().to_str().unwrap()]);
    assert_eq!((&report["run"]["llvm_project_revision"], &report["run"]["git_sha"]), (&json!("3"), &json!(id)));
    assert!(sandbox.refused(&["export", "a", "--as", "lnt"]).contains("--order"));
    assert_eq!(exported(&sandbox, &["lnt", "--order", "77"])["run"]["llvm_project_revision"], "77");
}

#[test]
fn shader_db_lines_all_have_the_same_metrics_and_unbroken_names() {
    let outcome = holding(&run(&["gfx942"])).exits(0, &["export", "a", "--as", "shader-db"]);
    assert_eq!(
        outcome.stdout,
        "s/=f<int,%202> - CS shader: 7 inst, 0 loops, 0 cycles, 0:0 spills:fills, 10 waves\n\
         s/blur - CS shader: 120 inst, 0 loops, 900 cycles, 2:0 spills:fills, 8 waves\n"
    );
    assert!(outcome.stderr.contains("left out: 1"));
}

#[test]
fn bencher_and_github_take_chosen_metrics_and_one_direction() {
    let sandbox = holding(&run(&["gfx942"]));
    let timed = json!({"value": 12.5, "lower_value": 10.0, "upper_value": 30.0});
    let bencher = exported(&sandbox, &["bencher", "--metric", "cycles,compile_ms"]);
    assert_eq!(bencher, json!({"s/blur": {"cycles": {"value": 900.0}, "compile_ms": timed}}));
    let smaller = exported(&sandbox, &["github", "--metric", "cycles,occupancy"]);
    assert_eq!(smaller, json!([{"name": "s/blur cycles", "unit": "cycles", "value": 900}]));
    let bigger = exported(&sandbox, &["github-bigger"]);
    assert_eq!(bigger.as_array().unwrap()[1..], [json!({"name": "s/blur occupancy", "unit": "waves", "value": 8})]);
    assert!(sandbox.refused(&["export", "a", "--as", "csv", "--metric", "cylces"]).contains("cycles"));
}

#[test]
fn csv_quotes_text_defuses_formulas_and_leaves_absent_figures_empty() {
    assert_eq!(
        holding(&run(&["gfx942"])).ok(&["export", "a", "--as", "csv", "--metric", "instructions,cycles"]),
        "suite,kernel,target,status,message,instructions,cycles\n\
         s,\"'=f<int, 2>\",gfx942,ok,,7,\n\
         s,blur,gfx942,ok,,120,900\n\
         s,wrong,gfx942,wrong-result,\"lane 3, \"\"x\"\"\nis off\",3,\n"
    );
}

#[test]
fn several_targets_keep_their_rows_apart_there_and_back() {
    let sandbox = holding(&run(&["gfx1100", "gfx942"]));
    assert_eq!(exported(&sandbox, &["lit", "--target", "gfx942"])["tests"][1]["name"], "s/blur");
    for (format, id) in [("lit", 2), ("lnt", 3)] {
        sandbox.write("out.json", sandbox.ok(&["export", "1", "--as", format]));
        sandbox.ok(&["import", "out.json"]);
        let [ours, theirs] = Store::open(&sandbox.path().join("wavegauge.db")).unwrap().load_many([1, id]).unwrap();
        assert_eq!(theirs.results.len(), 6);
        for (ours, theirs) in ours.results.iter().zip(&theirs.results) {
            assert_eq!((ours.key(), ours.status), (theirs.key(), theirs.status), "{format}");
            assert!(ours.status != Status::Ok || ours.figures().eq(theirs.figures()), "{format}");
        }
    }
}

#[test]
fn our_own_json_imports_back_whole_and_damage_is_refused() {
    let run = run(&["gfx1100", "gfx942"]);
    let (first, second) = (holding(&run), Sandbox::new());
    let text = first.ok(&["export", "a", "--as", "json"]);
    let (&digest, bytes) = run.blobs.first_key_value().unwrap();
    second.write("damaged.json", text.replace(&digest.to_string(), &Digest::of(b"other").to_string()));
    assert!(second.refused(&["import", "damaged.json"]).contains("is damaged"));
    second.write("run.json", &text);
    second.ok(&["import", "run.json"]);
    let [first, second] = [&first, &second].map(|at| Store::open(&at.path().join("wavegauge.db")).unwrap());
    assert_eq!(first.load(1).unwrap(), second.load(1).unwrap());
    assert_eq!(second.blob(digest).unwrap().unwrap(), &**bytes);
}
