//! What a reviewer and a CI service are given: Markdown and JUnit XML.

use std::process::Command;

use wavegauge::metric::Metric::{Cycles, Instructions, Nops, Occupancy, StallLds, StallVmem, Valu, Vgprs};
use wavegauge::record::{KernelResult, Status};

use super::rows::{Db, failing, row};
use crate::support::tool;

fn markdown(db: &Db, status: i32, more: &[&str]) -> String {
    db.folder.exits(status, &[&["gate", "base", "head", "--format", "markdown"], more].concat()).stdout
}

#[test]
fn no_change_is_one_line_that_still_names_what_fails() {
    let (db, rows) = (Db::new(), vec![row("a", &[(Cycles, 9)]), failing(row("b", &[]), Status::Hang)]);
    db.record("base", rows.clone());
    db.record("head", rows);
    let expected = "Gate passed. `base` → `head`: no change; 1 still failing, 1 unchanged (failing: `s/b`)\n";
    assert_eq!(markdown(&db, 0, &[]), expected);
}

#[test]
fn the_verdict_leads_and_a_slower_kernel_names_the_stall_that_grew() {
    let db = Db::new();
    for (label, [cycles, memory, lds], other) in [("base", [1000, 100, 100], 100), ("head", [1300, 350, 150], 80)] {
        let slow = row("slow", &[(Cycles, cycles), (StallVmem, memory), (StallLds, lds)]);
        db.record(label, vec![slow, row("fast", &[(Cycles, other)])]);
    }
    let text = markdown(&db, 1, &[]);
    let parts =
        ["### **Gate failed**", "### Totals", "### What fails", "with stall_vmem +250", "### Helped", "wavegauge gate"];
    let places = parts.map(|part| text.find(part).unwrap_or_else(|| panic!("{part} is not in\n{text}")));
    assert!(places[0] == 0 && places.is_sorted(), "{text}");
}

#[test]
fn a_kernel_has_one_row_with_the_cause_of_each_loss() {
    let db = Db::new();
    for (label, figures) in [("base", [100, 50, 5, 8, 64]), ("head", [120, 53, 22, 7, 72])] {
        let figures: Vec<_> = [Instructions, Valu, Nops, Occupancy, Vgprs].into_iter().zip(figures).collect();
        db.record(label, vec![row("k", &figures)]);
    }
    let text = markdown(&db, 1, &[]);
    let rows: Vec<_> = text.lines().filter(|line| line.starts_with("| `s/k`")).collect();
    let what = "instructions 100 → 120 (**+20.0%**) with nops +17; occupancy 8 → 7 (**-12.5%**) with vgprs +8";
    assert!(rows.len() == 1 && rows[0].contains(what), "{text}");
}

#[test]
fn any_number_of_long_names_fits_a_comment() {
    let db = Db::new();
    for (label, size) in [("base", 100), ("head", 200)] {
        let long = |index: u64| KernelResult {
            suite: format!("{}{}", "語".repeat(300), index % 200).into(),
            ..row(&format!("{index}{}", "語".repeat(300)), &[(Instructions, size + index)])
        };
        db.record(label, (0..600).map(long).collect());
    }
    for more in [&[][..], &["--all"]] {
        let text = markdown(&db, 1, more);
        assert!((5_000..65_536).contains(&text.len()) && text.contains("wavegauge gate base head"), "{}", text.len());
    }
}

const ODD: &str = "a|b `c` <img src=x> @team #1 \"q\" & \u{1b}[2J\nd";

fn with_odd_text() -> Db {
    let db = Db::new();
    db.record("base", vec![row(ODD, &[]), row("fine", &[]), failing(row("old", &[]), Status::Hang)]);
    let odd = KernelResult { status: Status::Hang, message: Some(ODD.into()), ..row(ODD, &[]) };
    db.record("head", vec![odd, row("fine", &[]), failing(row("old", &[]), Status::Hang)]);
    db
}

#[test]
fn names_stay_text_in_markdown_and_on_a_terminal() {
    let db = with_odd_text();
    let cell = "| `` s/a\\|b `c` <img src=x> @team #1 \"q\" &  [2J d `` |";
    assert!(markdown(&db, 1, &[]).contains(cell));
    assert!(!db.folder.exits(1, &["gate", "base", "head"]).stdout.contains('\u{1b}'));
}

#[test]
fn an_xml_parser_reads_each_kernels_verdict_from_junit() {
    let (Some(xmllint), db) = (tool("xmllint"), with_odd_text()) else { return };
    markdown(&db, 1, &["--junit", "gate.xml"]);
    let read = |path: &str| {
        let output = Command::new(&xmllint).args(["--xpath", path]).arg(db.file("gate.xml")).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    };
    assert_eq!(
        read("concat(count(//testcase), //testsuite/@tests, //testsuite/@failures, //testsuite/@skipped)"),
        "3311"
    );
    assert_eq!(read("string(//testcase[failure]/@name)"), ODD.replace(char::is_control, " "));
    assert_eq!(read("string(//testcase[skipped]/@name)"), "old");
    assert!(db.folder.refused(&["gate", "base", "head", "--junit", "wavegauge.db"]).contains("would overwrite"));
    assert_eq!(db.store.runs().unwrap().len(), 2);
}
