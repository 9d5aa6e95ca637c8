//! One figure in two runs.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde::{Serialize, Serializer};

use crate::metric::{Better, Metric};

/// What a change in a figure means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// It got worse.
    Hurt,
    /// It got better.
    Helped,
    /// One side is wrong, or the samples do not show a change.
    NoVerdict,
}

impl Effect {
    /// The effect of moving from `base` to `head`.
    pub fn of(base: f64, head: f64, better: Better) -> Effect {
        match (head.total_cmp(&base), better) {
            (Ordering::Equal, _) => Effect::NoVerdict,
            (Ordering::Greater, Better::Lower) | (Ordering::Less, Better::Higher) => Effect::Hurt,
            _ => Effect::Helped,
        }
    }
}

/// A figure that differs.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// The metric's name.
    pub metric: Cow<'static, str>,
    /// The base's figure, or the median of its samples.
    pub base: f64,
    /// The head's.
    pub head: f64,
    /// What the change means.
    pub effect: Effect,
    /// Whether the figures come from samples.
    pub sampled: bool,
    /// For repeated samples, the chance of so large a difference between equals.
    pub p_value: Option<f64>,
}

impl Change {
    /// The change as a percentage of the base, unless that is zero.
    pub fn percent(&self) -> Option<f64> {
        (self.base != 0.0).then(|| (self.head - self.base) * 100.0 / self.base.abs())
    }

    /// How much the change matters: positive where it hurt, and about 0.1 for a tenth more cycles.
    pub fn harm(&self) -> f64 {
        use Metric::*;
        let (weight, for_zero) = match Metric::named(&self.metric) {
            Some(Cycles | Instructions | Occupancy) | None => (1.0, 0.0),
            Some(Waterfalls) => (0.25, 0.25),
            Some(VgprSpills | SgprSpills | ScratchBytes) => (0.05, 0.25),
            Some(Vgprs | Waitcnts | LoopInstructions | ExecutedInstructions) => (0.1, 0.0),
            // These are parts of the cycles, which have been counted.
            Some(metric) if is_part_of_cycles(metric) => (0.0001, 0.0),
            Some(_) => (0.01, 0.0),
        };
        let ratio = self.head / self.base;
        let size = match ratio > 0.0 && ratio.is_finite() {
            true => weight * ratio.ln().abs(),
            false => weight * (self.head - self.base).abs().ln_1p() + for_zero,
        };
        match self.effect {
            Effect::Hurt => size,
            Effect::Helped => -size,
            Effect::NoVerdict => 0.0,
        }
    }

    /// Whether the metric is one of the causes among which the cycles are divided.
    pub fn is_part_of_cycles(&self) -> bool {
        Metric::named(&self.metric).is_some_and(is_part_of_cycles)
    }
}

pub(super) fn is_part_of_cycles(metric: Metric) -> bool {
    metric == Metric::IssueCycles || metric.name().starts_with("stall_")
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Wire<'a> {
            metric: &'a str,
            #[serde(serialize_with = "number")]
            base: f64,
            #[serde(serialize_with = "number")]
            head: f64,
            percent: Option<f64>,
            effect: Effect,
            #[serde(skip_serializing_if = "Option::is_none")]
            zero: Option<&'static str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            p_value: Option<f64>,
        }
        let &Change { ref metric, base, head, effect, p_value, .. } = self;
        let zero = (base == 0.0).then_some("from-zero").or((head == 0.0).then_some("to-zero"));
        Wire { metric, base, head, percent: self.percent(), effect, zero, p_value }.serialize(serializer)
    }
}

/// Writes a whole number without a fraction.
pub(super) fn number<S: Serializer>(&value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if value as i64 as f64 == value { serializer.serialize_i64(value as i64) } else { serializer.serialize_f64(value) }
}
