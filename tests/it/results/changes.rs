//! `changes`: steps, their undoing, and creep.

use wavegauge::metric::Metric::Cycles;
use wavegauge::record::Status;

use super::rows::{Db, each, failing, row, run};

fn history(figures: &[[u64; 2]]) -> Db {
    let db = Db::new();
    for (index, &[a, b]) in figures.iter().enumerate() {
        db.record(&format!("r{index}"), vec![row("a", &[(Cycles, a)]), row("b", &[(Cycles, b)])]);
    }
    db
}

#[test]
fn steps_come_largest_first_by_run_and_say_when_they_were_undone() {
    let db = history(&[[100, 100], [100, 100], [110, 100], [200, 150], [200, 150], [200, 100]]);
    let steps = &db.folder.json(&["changes"])["steps"];
    assert_eq!(each(steps, "/run/label"), ["r3", "r5", "r2"]);
    assert_eq!(each(&steps[0]["kernels"], "/kernel"), ["a", "b"]);
    assert_eq!(
        (steps[0]["kernels"][0]["undone_in"].as_i64(), steps[0]["kernels"][1]["undone_in"].as_i64()),
        (None, Some(6))
    );
    let text = db.folder.ok(&["changes"]);
    assert!(text.contains("cycles 100 → 150 (+50.0%)") && text.contains("undone in r5"), "{text}");

    assert_eq!(each(&db.folder.json(&["changes", "--filter", "a"])["steps"], "/run/label"), ["r3", "r2"]);
    assert_eq!(each(&db.folder.json(&["changes", "--since", "r3"])["steps"], "/run/label"), ["r5"]);
    assert!(db.folder.refused(&["changes", "--filter", "c"]).contains("no kernel matches"));
}

#[test]
fn steps_that_each_pass_the_gate_add_up_to_creep() {
    let db = history(&(0..=12).map(|step| [1000 + 5 * step, 1000]).collect::<Vec<_>>());
    db.folder.ok(&["gate", "r0", "r1"]);
    let changes = db.folder.json(&["changes"]);
    assert_eq!(changes["steps"].as_array().unwrap().len(), 0);
    let [kernel, suite] = [0, 1].map(|index| &changes["creep"][index]);
    assert!(kernel["kernel"] == "a" && kernel["steps"] == 12 && suite["kernel"].is_null());
    assert!((kernel["percent"].as_f64().unwrap() - 6.0).abs() < 1e-6);
    assert!((suite["percent"].as_f64().unwrap() - (1.06_f64.sqrt() - 1.0) * 100.0).abs() < 1e-6);
    assert_eq!(db.folder.json(&["changes", "--since", "r11"])["creep"].as_array().unwrap().len(), 0);
}

#[test]
fn releases_go_by_version_and_our_own_model_makes_no_step() {
    let (db, model) = (Db::new(), wavegauge::MODEL_VERSION);
    let [slow, fast] = [900, 100].map(|cycles| row("k", &[(Cycles, cycles)]));
    let hangs = failing(fast.clone(), Status::Hang);
    let runs = [
        ("22.1.0", model + 1, slow),
        ("9.0.1", model, fast.clone()),
        ("19.1.7", model, fast),
        ("13.0.1", model, hangs),
    ];
    for (version, model, row) in runs {
        let mut new = run(version, vec![row]);
        (new.info.compiler, new.info.model) = (Some(version.into()), model);
        db.store.record(&new).unwrap();
    }
    let changes = db.folder.json(&["changes"]);
    assert_eq!(each(&changes["steps"], "/run/label"), ["13.0.1", "19.1.7"]);
    assert_eq!(each(&changes["steps"], "/kernels/0/outcome"), ["newly-failing", "fixed"]);
    assert_eq!(changes["model_changes"][0], 1);
}
