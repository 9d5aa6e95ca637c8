//! Policy files: limits, overrides and waivers.

use wavegauge::metric::Metric::{Cycles, Occupancy, Vgprs};
use wavegauge::record::Status;

use super::rows::{Db, each, failing, gate, row};
use super::rules::{among_others, broken};

#[test]
fn later_and_narrower_rules_go_over_the_defaults() {
    let [base, head] = [(100, 10), (108, 11)].map(|(a, b)| among_others(row("k", &[(Cycles, a), (Vgprs, b)])));
    let loose = "[limits]\ncycles = { percent = 10 }\n";
    let cases: [(String, &[&str]); 8] = [
        (String::new(), &["cycles"]),
        (loose.into(), &[]),
        ("[limits]\ncycles = { off = true }\nvgprs = { percent = 10 }".into(), &["vgprs"]),
        ("[limits]\ncycles = { floor = 8 }".into(), &[]),
        (format!("{loose}[[override]]\nkernel = 's/*'\nlimits.cycles.percent = 1"), &["cycles"]),
        (format!("{loose}[[override]]\nkernel = 'j*'\nlimits.cycles.percent = 1"), &[]),
        (format!("{loose}[[override]]\ntarget = 'gfx11*'\nlimits.cycles.percent = 1"), &["cycles"]),
        (format!("{loose}[[override]]\ntarget = 'gfx9*'\nlimits.cycles.percent = 1"), &[]),
    ];
    for (policy, expected) in cases {
        assert_eq!(broken(&base, &head, &policy).0, expected, "{policy}");
    }
}

#[test]
fn a_waiver_covers_its_rule_up_to_its_bound_and_no_more() {
    let rows = |cycles, waves| among_others(row("k", &[(Cycles, cycles), (Occupancy, waves)]));
    let waiver = |rule, bound| format!("[[waiver]]\nkernel = 'k'\nallow = '{rule}'\nbound = {bound}\nreason = 'why'\n");
    for policy in
        [waiver("cycles", "120") + &waiver("occupancy", "6"), waiver("cycles", "'20%'") + &waiver("occupancy", "'25%'")]
    {
        assert!(broken(&rows(100, 8), &rows(120, 6), &policy).0.is_empty());
        assert_eq!(broken(&rows(100, 8), &rows(121, 5), &policy).0, ["occupancy", "cycles"]);
    }
    let hang = "[[waiver]]\nkernel = 'k'\nallow = 'hang'\nreason = 'why'";
    let with = |status| among_others(failing(row("k", &[]), status));
    assert!(broken(&rows(1, 1), &with(Status::Hang), hang).0.is_empty());
    assert_eq!(broken(&rows(1, 1), &with(Status::WrongResult), hang).0, ["wrong-result"]);
}

fn slower() -> Db {
    let db = Db::new();
    db.record("base", vec![row("k", &[(Cycles, 100)])]);
    db.record("head", vec![row("k", &[(Cycles, 150)])]);
    db
}

#[test]
fn the_printed_waiver_can_be_pasted_and_is_reported_once_it_is_stale() {
    let db = slower();
    let printed = db.folder.exits(1, &["gate", "base", "head"]).stdout;
    let waiver =
        printed[printed.find("[[waiver]]").unwrap()..].replace("TODO: say why this is acceptable", "it is right now");
    // As Notepad saves it.
    db.folder.write("gate.toml", format!("\u{feff}{}", waiver.replace('\n', "\r\n")));
    let waived = gate(&db.folder, &["base", "head", "--policy", "gate.toml"]);
    assert_eq!((waived["passed"].as_bool(), each(&waived["waived"], "/waived")), (Some(true), vec!["it is right now"]));
    let later = gate(&db.folder, &["head", "head", "--policy", "gate.toml"]);
    assert_eq!(each(&later["stale_waivers"], ""), ["gate.toml:4: cycles for s/k"]);
    assert_eq!(later["passed"], true);
}

#[test]
fn a_mistake_in_a_policy_is_named_with_its_line() {
    let db = slower();
    let waiver = |rest| format!("[[waiver]]\nkernel = 'k'\n{rest}");
    let cases = [
        (
            "[limits]\ncycle = { percent = 99 }".into(),
            "gate.toml:2: there is no metric `cycle`; the nearest is `cycles`",
        ),
        ("[limits]\ncycles = { precent = 99 }".into(), "gate.toml:2: unknown field `precent`"),
        ("[limits]\ncycles = 99".into(), "a table such as { percent = 5 }"),
        ("[limits]\ncycles = { percent = -1 }".into(), "0 or more"),
        ("[limits]\ncycles = { percent = nan }".into(), "0 or more"),
        ("[limit]".into(), "unknown field `limit`"),
        (waiver("allow = 'cycles'\nreason = 'why'"), "gate.toml:3: the waiver of `cycles` needs a bound"),
        (waiver("allow = 'cycles'\nbound = 150"), "missing field `reason`"),
        (waiver("allow = 'cycles'\nbound = 150\nreason = ' '"), "needs a reason"),
        (waiver("allow = 'hang'\nbound = 1\nreason = 'why'"), "takes no bound"),
    ];
    for (policy, expected) in cases {
        db.folder.write("gate.toml", policy);
        let error = db.folder.refused(&["gate", "base", "head", "--policy", "gate.toml"]);
        assert!(error.contains(expected), "{error}");
    }
    assert!(db.folder.refused(&["gate", "base", "head", "--policy", "none.toml"]).contains("none.toml"));
}
