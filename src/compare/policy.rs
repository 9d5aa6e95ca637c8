//! What the gate allows: limits, overrides and waivers. `docs/gate.md` describes the file.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow, bail};
use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;
use toml::Spanned;

use super::Loss;
use crate::metric::Metric;
use crate::record::{KernelResult, Status};

/// The limits that hold where a policy says nothing.
const DEFAULTS: &str = "
[limits]
instructions = { percent = 5, floor = 4, geomean = 1 }
cycles = { percent = 5, floor = 4, geomean = 1 }
occupancy = { percent = 0 }
waterfalls = { percent = 0 }
vgpr_spills = { from_zero = true }
sgpr_spills = { from_zero = true }
scratch_bytes = { from_zero = true }
# Imported running times, as lit, LNT and Google Benchmark name them.
exec_time = { percent = 5 }
execution_time = { percent = 5 }
real_time = { percent = 5 }
cpu_time = { percent = 5 }
# Named so that a policy may limit them though a run lacks them.
compile_ms = {}
compile_peak_bytes = {}
";

pub(super) const REMOVED: &str = "removed";
pub(super) const OUTPUTS_CHANGED: &str = "outputs-changed";
/// Ends the name of the rule on a metric's geomean.
pub(super) const GEOMEAN: &str = "-geomean";

/// A glob on names, in which `*` also matches `/`. It matches its own text too, so any name can be given as it is.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(GlobMatcher);

impl Pattern {
    /// Whether it matches all of `name`.
    pub fn matches(&self, name: &str) -> bool {
        self.text() == name || self.0.is_match(name)
    }

    /// Whether it matches a kernel, with or without its suite, and with or without the `file:` of a folder's kernel.
    pub fn matches_kernel(&self, suite: &str, kernel: &str) -> bool {
        let in_file = kernel.split_once(':').filter(|(_, name)| !name.starts_with(':'));
        self.matches(kernel)
            || in_file.is_some_and(|(_, name)| self.matches(name))
            || self.matches(&format!("{suite}/{kernel}"))
    }

    /// Whether it matches a row's kernel, or spells its symbol.
    pub fn matches_row(&self, row: &KernelResult) -> bool {
        self.matches_kernel(&row.suite, &row.kernel) || row.symbol.as_deref() == Some(self.text())
    }

    /// The glob as it was written.
    pub fn text(&self) -> &str {
        self.0.glob().glob()
    }
}

impl std::str::FromStr for Pattern {
    type Err = globset::Error;

    fn from_str(text: &str) -> Result<Pattern, globset::Error> {
        Ok(Pattern(GlobBuilder::new(text).backslash_escape(false).build()?.compile_matcher()))
    }
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Pattern, globset::Error> {
        text.parse()
    }
}

/// A number that is not negative.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Amount(pub f64);

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Amount, Self::Error> {
        if value >= 0.0 { Ok(Amount(value)) } else { Err("a limit is how much worse a figure may get: 0 or more") }
    }
}

/// How much worse one metric may get. What a table leaves out, it inherits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { percent = 5 } or { off = true }")]
pub(super) struct Limit {
    pub percent: Option<Amount>,
    pub floor: Option<Amount>,
    pub from_zero: Option<bool>,
    pub geomean: Option<Amount>,
    pub off: Option<bool>,
}

impl Limit {
    fn over(self, inherited: Limit) -> Limit {
        Limit {
            percent: self.percent.or(inherited.percent),
            floor: self.floor.or(inherited.floor),
            from_zero: self.from_zero.or(inherited.from_zero),
            geomean: self.geomean.or(inherited.geomean),
            // To set a limit is to want it on.
            off: if self == Limit::default() { inherited.off } else { self.off },
        }
    }
}

type Limits = BTreeMap<Spanned<String>, Limit>;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Override {
    kernel: Option<Pattern>,
    target: Option<Pattern>,
    limits: Limits,
}

/// The worst that a waiver allows.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) enum Bound {
    /// The head's figure.
    Figure(f64),
    /// The change from the base.
    Percent(f64),
}

impl TryFrom<toml::Value> for Bound {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Bound, Self::Error> {
        let percent = value.as_str().and_then(|text| text.strip_suffix('%')?.trim().parse::<f64>().ok());
        let figure = value.as_float().or(value.as_integer().map(|figure| figure as f64));
        (percent.filter(|percent| percent.is_finite()).map(|percent| Bound::Percent(percent.abs())))
            .or(figure.filter(|figure| figure.is_finite()).map(Bound::Figure))
            .ok_or("a bound is the worst figure to allow, such as 120, or the worst change, such as \"8%\"")
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bound::Figure(figure) if figure.abs() < 1e15 => write!(f, "{figure}"),
            Bound::Figure(figure) => write!(f, "{figure:e}"),
            Bound::Percent(percent) => write!(f, "\"{percent}%\""),
        }
    }
}

/// Leave for some kernels to break one rule.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Waiver {
    pub kernel: Pattern,
    pub target: Option<Pattern>,
    pub allow: Spanned<String>,
    pub bound: Option<Bound>,
    pub reason: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct File {
    limits: Limits,
    #[serde(rename = "override")]
    overrides: Vec<Override>,
    #[serde(rename = "waiver")]
    waivers: Vec<Waiver>,
}

/// The gate's rules. The default is that of an empty file.
#[derive(Debug, Clone)]
pub struct Policy {
    name: String,
    text: String,
    defaults: Limits,
    file: File,
}

impl Default for Policy {
    fn default() -> Policy {
        let defaults = toml::from_str::<File>(DEFAULTS).expect("the default policy is valid").limits;
        Policy { name: String::new(), text: String::new(), defaults, file: File::default() }
    }
}

impl Policy {
    /// Reads a policy. `name` is what messages call its file.
    pub fn parse(name: &str, text: &str) -> Result<Policy> {
        let mut policy = Policy { name: name.to_owned(), text: text.to_owned(), ..Policy::default() };
        policy.file = toml::from_str(text).map_err(|error| {
            anyhow!("{}: {}", policy.place(error.span().map_or(0, |span| span.start)), error.message())
        })?;
        for waiver in policy.waivers() {
            let rule = waiver.allow.get_ref();
            let mistake = match waiver.bound {
                _ if waiver.reason.trim().is_empty() => "needs a reason",
                Some(_) if is_failure(rule) => "takes no bound: it allows that one kind of failure",
                None if !is_failure(rule) => "needs a bound, such as `bound = \"8%\"`, unless it names a failure",
                Some(Bound::Figure(_)) if rule.ends_with(GEOMEAN) => "needs its bound as a percentage, such as \"2%\"",
                _ => continue,
            };
            bail!("{}: the waiver of `{rule}` {mistake}", policy.place(waiver.allow.span().start));
        }
        Ok(policy)
    }

    /// Refuses a metric that is neither ours nor one of `measured`: a misspelt limit would guard nothing.
    pub(super) fn check_names(&self, measured: &[&str]) -> Result<()> {
        let limits = self.file.limits.keys().chain(self.file.overrides.iter().flat_map(|entry| entry.limits.keys()));
        let waived = self.waivers().iter().map(|waiver| &waiver.allow).filter(|rule| !is_failure(rule.get_ref()));
        let waived = waived.map(|rule| (rule.span(), rule.get_ref().trim_end_matches(GEOMEAN)));
        let defaults = self.defaults.keys().map(|name| name.get_ref().as_str());
        let known: Vec<_> = Metric::ALL.iter().map(|metric| metric.name()).chain(defaults).collect();
        for (span, name) in limits.map(|name| (name.span(), name.get_ref().as_str())).chain(waived) {
            if !known.contains(&name) && !measured.contains(&name) {
                let nearest = known.iter().chain(measured).min_by_key(|known| strsim::levenshtein(known, name));
                bail!(
                    "{}: there is no metric `{name}`; the nearest is `{}`",
                    self.place(span.start),
                    nearest.unwrap_or(&"")
                );
            }
        }
        Ok(())
    }

    /// The limit on a metric for a kernel. The kernel `*` stands for its suite's geomean.
    pub(super) fn limit(&self, metric: &str, (suite, target, kernel): (&str, &str, &str)) -> Limit {
        let overrides = self.file.overrides.iter().filter(|entry| {
            entry.limits.contains_key(metric)
                && entry.target.as_ref().is_none_or(|pattern| pattern.matches(target))
                && entry.kernel.as_ref().is_none_or(|pattern| pattern.matches_kernel(suite, kernel))
        });
        let layers = [&self.defaults, &self.file.limits].into_iter().chain(overrides.map(|entry| &entry.limits));
        layers.filter_map(|limits| limits.get(metric)).fold(Limit::default(), |inherited, limit| limit.over(inherited))
    }

    pub(super) fn waivers(&self) -> &[Waiver] {
        &self.file.waivers
    }

    /// The file and line of a byte of the policy.
    pub(super) fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count())
    }
}

fn is_failure(rule: &str) -> bool {
    let status = Status::deserialize(toml::Value::from(rule));
    status.is_ok_and(|status| status != Status::Ok)
        || [REMOVED, OUTPUTS_CHANGED, Loss::Simulation.rule(), Loss::Counts.rule()].contains(&rule)
}
