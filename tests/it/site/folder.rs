//! `report` in a folder that is not only its own.

use std::fs;

use super::history::{commit, files, record, report, row};
use crate::support::Sandbox;

fn two_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    record(&sandbox, &[commit(1, "One", vec![row("a", 100)]), commit(2, "Two", vec![row("a", 200)])]);
    sandbox
}

#[test]
fn only_its_own_old_pages_are_removed() {
    let sandbox = two_runs();
    let first = report(&sandbox, &[]);
    let theirs = [("CNAME", "mine"), ("run/99.html", "mine too"), ("run/kept.html", &first["run/1.html"])];
    theirs.iter().for_each(|(path, text)| drop(sandbox.write(&format!("wavegauge-report/{path}"), text)));
    sandbox.ok(&["report", "--runs", "1"]);
    let second = files(&sandbox.path().join("wavegauge-report"));
    assert!(!second.contains_key("run/1.html") && second.contains_key("run/2.html"));
    assert!(theirs.iter().all(|(path, text)| second[*path] == *text));
    assert_eq!(second.len(), first.len() - 1 + theirs.len());
}

#[test]
fn a_file_in_the_way_stops_it_before_it_writes_anything() {
    let sandbox = two_runs();
    for (folder, path) in [("a", "index.html"), ("b", "run/2.html"), ("c", "kernel")] {
        sandbox.write(&format!("{folder}/{path}"), "mine");
        let error = sandbox.refused(&["report", "--out", folder]);
        assert!(error.contains(path) && error.contains("--out"), "{error}");
        assert_eq!(files(&sandbox.path().join(folder)), [(path.to_owned(), "mine".to_owned())].into());
    }
    assert!(sandbox.refused(&["report", "--out", "wavegauge.db"]).contains("wavegauge.db"));
    sandbox.ok(&["show", "1"]);
}

#[test]
fn it_writes_through_no_link() {
    let sandbox = two_runs();
    for name in ["elsewhere", "out"] {
        fs::create_dir(sandbox.path().join(name)).unwrap();
    }
    for (name, target) in [("index.html", "../elsewhere/index.html"), ("run", "../elsewhere")] {
        std::os::unix::fs::symlink(target, sandbox.path().join("out").join(name)).unwrap();
        assert!(sandbox.refused(&["report", "--out", "out"]).contains(name));
    }
    assert!(files(&sandbox.path().join("elsewhere")).is_empty());
}
