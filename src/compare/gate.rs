//! The gate: which changes break a policy.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::policy::{Amount, Bound, GEOMEAN, Limit, OUTPUTS_CHANGED, Policy, REMOVED, Waiver};
use super::{Change, Comparison, Effect, Loss, Outcome, Row, Total};
use crate::metric::Better;
use crate::record::Status;

/// The kernel's name in a finding about a whole suite.
const SUITE: &str = "*";

/// One broken rule.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    /// The suite's name.
    pub suite: Arc<str>,
    /// The kernel's name, or `*` for the suite's geomean.
    pub kernel: Arc<str>,
    /// The GPU.
    pub target: Arc<str>,
    /// What a waiver would `allow`: a metric, a metric's geomean, or a kind of failure.
    pub rule: String,
    /// The limit that was passed, in words; absent for a failure.
    pub limit: Option<String>,
    /// The figure that broke the rule. A geomean is given as 100 in the base.
    pub change: Option<Change>,
    /// The reason of the waiver that covers it.
    pub waived: Option<String>,
    /// The waiver that would cover it, as TOML. A geomean that the kernels' own waivers would mend has none.
    pub waiver: Option<String>,
    /// Its kernel's position in [`Comparison::rows`].
    #[serde(skip)]
    pub row: Option<usize>,
}

/// What the gate says.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Verdict {
    /// Whether every finding is waived.
    pub passed: bool,
    /// The broken rules that no waiver covers, worst kernel first.
    pub findings: Vec<Finding>,
    /// Those that a waiver covers.
    pub waived: Vec<Finding>,
    /// The waivers that cover nothing, each with its file and line.
    pub stale_waivers: Vec<String>,
}

/// Judges a comparison. A run that lacks shards is an error, since what it lacks may fail.
pub fn judge(comparison: &Comparison, policy: &Policy) -> Result<Verdict> {
    for run in [&comparison.base, &comparison.head] {
        if let Some(missing) = run.info.missing_shards() {
            bail!("{} {missing}; run them, and bring them in with `wavegauge merge`", run.name());
        }
    }
    let sampled = comparison.overall.iter().map(|total| total.metric.as_str());
    policy.check_names(&sampled.chain(comparison.head.info.sampled.keys().map(String::as_str)).collect::<Vec<_>>())?;

    let mut court = Court { policy, used: vec![false; policy.waivers().len()], findings: Vec::new() };
    let mut excuses = FxHashMap::<_, Excuses>::default();
    for (position, row) in comparison.rows.iter().enumerate() {
        let key @ (suite, target, _) = row.subject().key();
        if let Some(rule) = failure(row) {
            court.find(key, rule, None, Some(position));
        }
        // One more instruction anywhere can add or remove fifteen no-ops before a loop.
        let realigned = row.instructions_as_aligned_before();
        if let Some(change) = &realigned {
            let counted = row.subject().figure(&change.metric).unwrap_or(change.head);
            excuses.entry((suite, target, change.metric.clone())).or_default().granted += (counted / change.head).ln();
        }
        let others = row.changes.iter().filter(|change| realigned.as_ref().is_none_or(|it| it.metric != change.metric));
        for change in realigned.iter().chain(others).filter(|change| change.effect == Effect::Hurt) {
            let limit = policy.limit(&change.metric, key);
            let remark = if realigned.as_ref() == Some(change) { ", apart from loop alignment" } else { "" };
            let breach = breach(change, limit).map(|words| words + remark);
            let is_broken = breach.is_some();
            let is_excused = match breach {
                Some(words) => {
                    court.find(key, &change.metric, Some((change.clone(), words)), Some(position)).waived.is_some()
                }
                None => limit.off == Some(true),
            };
            if (is_excused || is_broken) && row.outcome == Outcome::Changed && change.base > 0.0 && change.head > 0.0 {
                let excuses = excuses.entry((suite, target, change.metric.clone())).or_default();
                let group = if is_excused { &mut excuses.granted } else { &mut excuses.proposed };
                *group += (change.head / change.base).ln();
            }
        }
    }
    for lane in &comparison.totals {
        for total in &lane.metrics {
            let excuses =
                excuses.get(&(&*lane.suite, &*lane.target, Cow::from(&total.metric))).copied().unwrap_or_default();
            let better = comparison.head.info.better(&total.metric);
            court.judge_geomean((&lane.suite, &lane.target, SUITE), total, better, excuses);
        }
    }

    let stale = policy.waivers().iter().zip(&court.used).filter(|&(_, used)| !used).map(|(waiver, _)| {
        format!("{}: {} for {}", policy.place(waiver.allow.span().start), waiver.allow, waiver.kernel.text())
    });
    let stale_waivers = stale.collect();
    let (waived, findings): (Vec<_>, Vec<_>) = court.findings.into_iter().partition(|found| found.waived.is_some());
    Ok(Verdict { passed: findings.is_empty(), findings, waived, stale_waivers })
}

/// The rule that a row breaks whatever its figures.
fn failure(row: &Row) -> Option<&'static str> {
    match (row.outcome, row.head.as_ref().map(|head| head.status)) {
        (Outcome::NewlyFailing, Some(Status::Ok)) => row.loss().map(Loss::rule),
        (Outcome::NewlyFailing, status) => status.map(Status::name),
        (Outcome::OutputsChanged, _) => Some(OUTPUTS_CHANGED),
        (Outcome::Removed, _) => Some(REMOVED),
        _ => None,
    }
}

/// The limit that a change for the worse passes, in words.
fn breach(change: &Change, limit: Limit) -> Option<String> {
    if limit.off == Some(true) {
        return None;
    }
    if limit.from_zero == Some(true) && change.base == 0.0 {
        return Some("it was zero".to_owned());
    }
    limit.percent.or(limit.floor)?;
    let [percent, floor] = [limit.percent, limit.floor].map(|amount| amount.map_or(0.0, |Amount(value)| value));
    let is_past = (change.head - change.base).abs() > floor && change.percent().is_none_or(|by| by.abs() >= percent);
    is_past.then(|| match (percent > 0.0, floor > 0.0) {
        (true, _) => format!("the limit is {percent}%"),
        (false, true) => format!("the limit is {floor}"),
        (false, false) => "it may not get worse".to_owned(),
    })
}

/// Sums of the logarithms of kernels' ratios that a suite's geomean need not answer for.
#[derive(Clone, Copy, Default)]
struct Excuses {
    /// Those of kernels that are waived, or whose limit is off, and the share of loop alignment.
    granted: f64,
    /// Those of kernels for which a waiver is proposed.
    proposed: f64,
}

type Key<'a> = (&'a str, &'a str, &'a str);

struct Court<'a> {
    policy: &'a Policy,
    used: Vec<bool>,
    findings: Vec<Finding>,
}

impl Court<'_> {
    fn find(&mut self, key: Key<'_>, rule: &str, breach: Option<(Change, String)>, row: Option<usize>) -> &mut Finding {
        let (change, limit) = breach.unzip();
        let mut waivers = self.policy.waivers().iter().zip(&mut self.used);
        let waived = waivers.find(|(waiver, _)| covers(waiver, key, rule, change.as_ref())).map(|(waiver, used)| {
            *used = true;
            waiver.reason.clone()
        });
        let waiver = waived.is_none().then(|| propose(key, rule, change.as_ref(), row.is_none()));
        let (suite, target, kernel) = (key.0.into(), key.1.into(), key.2.into());
        self.findings.push(Finding {
            suite,
            kernel,
            target,
            rule: rule.to_owned(),
            limit,
            change,
            waived,
            waiver,
            row,
        });
        self.findings.last_mut().expect("one was pushed")
    }

    fn judge_geomean(&mut self, key: Key<'_>, total: &Total, better: Better, excuses: Excuses) {
        let limit = self.policy.limit(&total.metric, key);
        let is_shown = !total.sampled || total.effect == Effect::Hurt;
        let (Some(Amount(most)), Some(geomean), true) = (limit.geomean, total.geomean, is_shown) else { return };
        // The geomean as it would be had the excused kernels not changed, if that is past the limit.
        let past = |excused: f64| {
            let head = (100.0 + geomean) * (-excused / (total.pairs - total.left_out) as f64).exp();
            let head = (head * 1e6).round() / 1e6;
            let is_past = Effect::of(100.0, head, better) == Effect::Hurt && (head - 100.0).abs() >= most - 1e-9;
            (is_past && limit.off != Some(true)).then_some(head)
        };
        let Some(head) = past(excuses.granted) else { return };
        let (metric, sampled) = (total.metric.clone().into(), total.sampled);
        let change = Change { metric, base: 100.0, head, effect: Effect::Hurt, sampled, p_value: None };
        let rule = format!("{}{GEOMEAN}", total.metric);
        let finding = self.find(key, &rule, Some((change, format!("the limit is {most}%"))), None);
        finding.waiver.take_if(|_| past(excuses.granted + excuses.proposed).is_none());
    }
}

fn covers(waiver: &Waiver, (suite, target, kernel): Key<'_>, rule: &str, change: Option<&Change>) -> bool {
    let is_within = match (waiver.bound, change) {
        (Some(Bound::Percent(most)), Some(change)) => change.percent().is_some_and(|by| by.abs() <= most),
        (Some(Bound::Figure(worst)), Some(change)) if change.head > change.base => change.head <= worst,
        (Some(Bound::Figure(worst)), Some(change)) => change.head >= worst,
        (bound, _) => bound.is_none(),
    };
    is_within
        && waiver.allow.get_ref() == rule
        && waiver.target.as_ref().is_none_or(|pattern| pattern.matches(target))
        && waiver.kernel.matches_kernel(suite, kernel)
}

/// The narrowest waiver for a finding.
fn propose((suite, target, kernel): Key<'_>, rule: &str, change: Option<&Change>, is_geomean: bool) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let name =
        format!("{}/{}", globset::escape(suite), if is_geomean { SUITE.into() } else { globset::escape(kernel) });
    let bound = change.map(|change| match change.percent() {
        Some(by) if is_geomean => Bound::Percent(((by.abs() * 10.0).floor() + 1.0) / 10.0),
        Some(by) if change.sampled => Bound::Percent(by.abs().floor() + 2.0),
        _ => Bound::Figure(change.head),
    });
    let bound = bound.map(|bound| format!("bound = {bound}\n")).unwrap_or_default();
    format!(
        "[[waiver]]\nkernel = {}\ntarget = {}\nallow = {}\n{bound}reason = \"TODO: say why this is acceptable\"\n",
        quoted(&name),
        quoted(&globset::escape(target)),
        quoted(rule)
    )
}
