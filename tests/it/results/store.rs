//! The store, against a plain model of it and against the sqlite3 program.

use std::collections::BTreeMap;
use std::process::Command;

use proptest::prelude::*;
use wavegauge::data::{Element, Tolerance};
use wavegauge::metric::Metric::{Cycles, Vgprs};
use wavegauge::record::{Digest, KernelResult, NewRun, Output, RunId, Shards, Status};
use wavegauge::store::{Lane, Merged, Store};

use super::rows::{Db, failing, row, run};

pub fn sqlite3(db: &std::path::Path, sql: &str) -> String {
    let output = Command::new("sqlite3").arg(db).arg(sql).output().expect("this test needs sqlite3");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A run with every kind of content, all of it made from `seed`.
pub fn full_run(label: &str, seed: u8) -> NewRun {
    let blobs = [0, 1, 2].map(|kind| vec![seed, kind, 0, 0]);
    let [object, launch, contents] = blobs.each_ref().map(|bytes| Digest::of(bytes));
    let tolerance = Tolerance { rtol: 1e-4, atol: 0.0 };
    let result = KernelResult {
        message: Some("line\n\"two\" \0 ü".into()),
        notes: vec!["a note".into()],
        samples: [("compile_ms".to_owned(), vec![0.25, 1e-9, 3.0])].into(),
        file: Some("a.cl".into()),
        symbol: Some("k".into()),
        source: Some(Digest::of(b"source")),
        launch: Some(launch),
        object: Some(object),
        outputs: vec![Output { argument: 1, element: Element::F32, tolerance, contents }],
        ..row("k'; DROP TABLE runs; --", &[(Cycles, u64::MAX), (Vgprs, seed.into())])
    };
    NewRun {
        blobs: blobs.into_iter().map(|bytes| (Digest::of(&bytes), bytes.into())).collect(),

        cache: vec![(Digest::of(&[seed]), vec![1, 0])],
        ..run(label, vec![result, row("plain", &[])])
    }
}

fn has_content_of(store: &Store, run: &NewRun) -> Vec<bool> {
    run.blobs.iter().map(|(&digest, bytes)| store.blob(digest).unwrap().as_deref() == Some(bytes)).collect()
}

#[test]
fn a_run_comes_back_whole() {
    let (db, new) = (Db::new(), full_run("a", 1));
    let id = db.store.record(&new).unwrap();
    assert_eq!(db.rows(id), new.results);
    assert_eq!(db.store.runs().unwrap()[0].info, new.info);
    assert_eq!(has_content_of(&db.store, &new), [true; 3]);
    let (hit, miss) = (Digest::of(&[1]), Digest::of(&[2]));

    assert_eq!(db.store.cached(&[hit, miss, hit]).unwrap(), [(hit, vec![1, 0])].into());
}

#[test]
fn a_refused_run_leaves_nothing() {
    let db = Db::new();
    let mut twice = full_run("a", 1);
    twice.results.push(row("plain", &[]));
    let error = format!("{:#}", db.store.record(&twice).unwrap_err());
    assert!(error.contains("two results for s/plain"), "{error}");
    assert_eq!(has_content_of(&db.store, &twice), [false; 3]);
    assert_eq!(db.record("b", vec![]), 1);
}

#[test]
fn pruning_keeps_what_other_runs_use() {
    let (db, old, new) = (Db::new(), full_run("old", 1), full_run("new", 2));
    let ids = [&old, &new, &new].map(|run| db.store.record(run).unwrap());
    assert_eq!(db.store.would_prune(&ids[..2]).unwrap().blobs, 3);
    assert_eq!(has_content_of(&db.store, &old), [true; 3]);
    assert_eq!(db.store.prune(&ids[..2]).unwrap().blobs, 3);
    assert_eq!((has_content_of(&db.store, &old), has_content_of(&db.store, &new)), (vec![false; 3], vec![true; 3]));
    assert!(db.store.cached(&[Digest::of(&[1])]).unwrap().is_empty());
}

#[test]
fn merging_copies_content_once_and_takes_a_newer_model() {
    let (into, from, mut new) = (Db::new(), Db::new(), full_run("a", 1));
    new.info.model = 0;
    let id = from.store.record(&new).unwrap();
    assert_eq!(into.store.merge(&from.store).unwrap(), Merged { added: 1, ..Merged::default() });
    assert_eq!(into.store.merge(&from.store).unwrap(), Merged { known: 1, ..Merged::default() });
    assert_eq!(has_content_of(&into.store, &new), [true; 3]);
    from.store.replace(id, &full_run("a", 2)).unwrap();
    assert_eq!(from.store.merge(&into.store).unwrap(), Merged { known: 1, ..Merged::default() });
    assert_eq!(into.store.merge(&from.store).unwrap(), Merged { updated: 1, ..Merged::default() });
    assert_eq!(into.rows(1), full_run("a", 2).results);
}

#[test]
fn shards_merge_to_the_whole_in_any_order_and_grouping() {
    let whole: Vec<_> = (0..7).map(|index| row(&format!("k{index}"), &[(Cycles, index)])).collect();
    let shards = [1, 2, 3].map(|index| {
        let (db, mut shard) = (Db::new(), run("a", whole.iter().skip(index - 1).step_by(3).cloned().collect()));
        shard.info.shards = Some(Shards::one(index as u32, 3));
        db.store.record(&shard).unwrap();
        db
    });
    let merged = |parts: &[&Db]| {
        let db = Db::new();
        for part in parts {
            db.store.merge(&part.store).unwrap();
        }
        db
    };
    let [a, b, c] = shards.each_ref();
    let (ab, bc) = (merged(&[a, b]), merged(&[c, b]));
    assert!(!ab.store.runs().unwrap()[0].info.is_complete());
    for order in [&[a, b, c][..], &[c, a, a, b, c], &[&ab, &bc], &[c, &ab, &bc, a]] {
        let db = merged(order);
        let runs = db.store.runs().unwrap();
        assert!(runs.len() == 1 && runs[0].info.is_complete());
        assert_eq!(db.rows(runs[0].id), whole);
    }
}

#[test]
fn foreign_and_newer_databases_are_refused_untouched() {
    let db = Db::new();
    sqlite3(db.store.path(), "PRAGMA user_version = 999");
    sqlite3(&db.file("foreign.db"), "CREATE TABLE runs (x)");
    std::fs::write(db.file("text.db"), "not a database, but long enough to be read as one\n".repeat(9)).unwrap();
    for (name, cause) in [("wavegauge.db", "newer"), ("foreign.db", "another program"), ("text.db", "not a database")] {
        let before = std::fs::read(db.file(name)).unwrap();
        for open in [Store::open, Store::create] {
            let error = format!("{:#}", open(&db.file(name)).err().unwrap());
            assert!(error.contains(name) && error.contains(cause), "{error}");
        }
        assert_eq!(std::fs::read(db.file(name)).unwrap(), before);
    }
    assert!(Store::open(&db.file("none.db")).is_err() && !db.file("none.db").exists());
}

#[derive(Debug, Clone)]
enum Action {
    Record(Vec<KernelResult>),
    Replace(usize, Vec<KernelResult>),
    Prune(usize),
}

fn action() -> impl Strategy<Value = Action> {
    let rows = || {
        prop::collection::btree_map((0..2, 0..4), 0..5u64, 0..8).prop_map(|cells| {
            let make = |((target, kernel), value)| {
                let row = row(&format!("k{kernel}"), &[(Cycles, value * (kernel as u64 + 1))]);
                let row = KernelResult { target: format!("t{target}").into(), ..row };
                if value == 4 { failing(row, Status::Hang) } else { row }
            };
            cells.into_iter().map(make).collect::<Vec<_>>()
        })
    };
    prop_oneof![
        4 => rows().prop_map(Action::Record),
        1 => (any::<usize>(), rows()).prop_map(|(which, rows)| Action::Replace(which, rows)),
        1 => any::<usize>().prop_map(Action::Prune),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_way_of_reading_agrees_with_a_list_of_runs(actions in prop::collection::vec(action(), 8..24)) {
        let (db, mut model) = (Db::new(), BTreeMap::<RunId, Vec<KernelResult>>::new());
        for action in actions {
            let pick = |which: usize| model.keys().nth(which % model.len().max(1)).copied();
            match action {
                Action::Record(rows) => drop(model.insert(db.record("a", rows.clone()), rows)),
                Action::Replace(which, rows) => if let Some(id) = pick(which) {
                    db.store.replace(id, &run("a", rows.clone())).unwrap();
                    model.insert(id, rows);
                },
                Action::Prune(which) => if let Some(id) = pick(which) {
                    db.store.prune(&[id]).unwrap();
                    model.remove(&id);
                },
            }
        }
        let mut listed = String::new();
        for (&id, rows) in &model {
            assert_eq!(&db.rows(id), rows);
            for row in rows {
                listed += &format!("{id}|{}|{}|{}\n", row.target, row.kernel, row.metrics.get(Cycles).unwrap());
            }
        }
        let sql = "SELECT run, target, kernel, value FROM run_figures ORDER BY 1, 2, 3";
        assert_eq!(sqlite3(db.store.path(), sql), listed);
        check_histories_and_trends(&db, &model);
    }
}

fn check_histories_and_trends(db: &Db, model: &BTreeMap<RunId, Vec<KernelResult>>) {
    let mut entries = db.store.runs().unwrap();
    entries.sort_by_key(|entry| entry.id * 5 % 7);
    let order: Vec<_> = entries.iter().map(|entry| entry.id).collect();
    let lane = Lane { suite: "s".into(), target: "t0".into() };
    let measured = order.iter().map(|id| model[id].iter().filter(|row| &*row.target == "t0").collect::<Vec<_>>());
    let measured: Vec<_> = measured.enumerate().filter(|(_, rows)| !rows.is_empty()).collect();

    let find = |(position, rows): &(usize, Vec<&KernelResult>)| {
        (*position, rows.iter().find(|row| &*row.kernel == "k1").map(|&row| row.clone()))
    };
    let mut expected: Vec<_> = measured.iter().map(find).skip_while(|(_, row)| row.is_none()).collect();
    expected.dedup_by(|a, b| a.1 == b.1);
    let points = db.store.history(&lane, "k1", &order).unwrap();
    assert_eq!(points.iter().map(|p| (p.position, p.result.as_deref().cloned())).collect::<Vec<_>>(), expected);

    let counted = measured.iter().map(|(_, rows)| {
        let figures = rows.iter().filter(|row| row.status == Status::Ok).map(|row| (&row.kernel, row.figure("cycles")));
        figures.filter_map(|(kernel, value)| Some((kernel, value.filter(|&v| v > 0.0)?))).collect::<BTreeMap<_, _>>()
    });
    let counted: Vec<_> = counted.filter(|figures| !figures.is_empty()).collect();
    let line = db.store.trends(&lane, &["cycles"], &entries.iter().collect::<Vec<_>>()).unwrap().remove(0);
    assert_eq!(line.len(), counted.len());
    for (figures, points) in counted.windows(2).zip(line.windows(2)) {
        let ratios: Vec<_> =
            figures[0].iter().filter_map(|(kernel, old)| Some(figures[1].get(kernel)? / old)).collect();
        let geomean = ratios.iter().product::<f64>().powf(1.0 / ratios.len().max(1) as f64);
        assert!((points[1].index / points[0].index - geomean).abs() < 1e-8);
    }
}
