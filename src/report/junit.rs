//! The gate's verdict as JUnit XML, which CI services show as a list of tests.

use std::collections::BTreeMap;

use maud::{PreEscaped, html};

use super::comparison::describe;
use super::document::tame;
use super::words::what_happened;
use crate::compare::gate::Verdict;
use crate::compare::{Comparison, Outcome};
use crate::record::{Run, Status};

#[derive(Default)]
struct Case {
    failures: Vec<String>,
    /// Why it was not judged, or not held against the head.
    excuse: Option<String>,
}

/// One test suite for each suite and target, and one test for each kernel and for each geomean that broke a limit.
pub fn junit(head: &Run, comparison: &Comparison, verdict: &Verdict) -> String {
    let mut suites = BTreeMap::<(&str, &str), BTreeMap<&str, Case>>::new();
    for row in head.results.iter().filter(|row| !row.is_whole_file() || row.status == Status::Skipped) {
        let excuse = (row.status == Status::Skipped).then(|| row.message.clone().unwrap_or_default());
        suites.entry((&row.suite, &row.target)).or_default().insert(&row.kernel, Case { excuse, ..Case::default() });
    }
    for row in comparison.rows.iter().filter(|row| row.outcome == Outcome::StillFailing) {
        let (suite, target, kernel) = row.subject().key();
        let excuse = Some(format!("fails in the base too: {}", what_happened(row, 0).text()));
        suites.entry((suite, target)).or_default().entry(kernel).or_default().excuse = excuse;
    }
    for finding in verdict.findings.iter().chain(&verdict.waived) {
        let name = if finding.row.is_some() { &*finding.kernel } else { &finding.rule };
        let case = suites.entry((&finding.suite, &finding.target)).or_default().entry(name).or_default();
        let what = describe(comparison, finding).text();
        match &finding.waived {
            Some(reason) => case.excuse = Some(format!("{what}; waived: {reason}")),
            None => case.failures.push(what),
        }
    }
    // XML forbids these two as well as control characters.
    let text = |text: &str| tame(text).replace(['\u{fffe}', '\u{ffff}'], " ");
    let xml = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites name="wavegauge" {
            @for ((suite, target), cases) in &suites {
                @let class = text(&format!("{suite}.{target}"));
                @let failures = cases.values().filter(|case| !case.failures.is_empty()).count();
                @let skipped = cases.values().filter(|case| case.failures.is_empty() && case.excuse.is_some()).count();
                testsuite name=(class) tests=(cases.len()) failures=(failures) errors="0" skipped=(skipped) {
                    @for (name, case) in cases {
                        "\n"
                        testcase classname=(class) name=(text(name)) {
                            @if !case.failures.is_empty() {
                                @let message = text(&case.failures.join("; "));
                                failure message=(message) { (message) }
                            } @else if let Some(excuse) = &case.excuse {
                                skipped message=(text(excuse)) {}
                            }
                        }
                    }
                }
            }
        }
        "\n"
    };
    xml.0
}
