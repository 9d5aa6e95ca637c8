//! Whether timed samples differ: Welch's test on their logarithms, with Bonferroni's correction.

use statrs::function::beta::checked_beta_reg;

/// With fewer samples a side, there is no verdict.
pub const MIN_SAMPLES: usize = 3;
/// The chance of any false verdict among all the tests of a comparison.
const FALSE_ALARMS: f64 = 0.01;
/// A smaller change is no verdict, however sure: steady figures such as peak memory move by a page or two.
const MIN_PERCENT: f64 = 1.0;

/// Tests that are judged together.
#[derive(Debug, Clone, Copy)]
pub struct Family {
    cutoff: f64,
}

impl Family {
    /// A family of this many tests.
    pub fn of(tests: usize) -> Family {
        Family { cutoff: FALSE_ALARMS / tests.max(1) as f64 }
    }

    pub(super) fn accepts(self, p_value: Option<f64>, percent: Option<f64>) -> bool {
        p_value.is_some_and(|p| p < self.cutoff) && percent.is_none_or(|percent| percent.abs() >= MIN_PERCENT)
    }
}

/// The two-sided p-value, given enough samples. Noise in timings is proportional, hence the logarithms.
pub fn p_value(base: &[f64], head: &[f64]) -> Option<f64> {
    let scale = if base.iter().chain(head).all(|&sample| sample > 0.0) { f64::ln } else { |sample| sample };
    welch(base.iter().copied().map(scale), head.iter().copied().map(scale))
}

pub fn welch<I: ExactSizeIterator<Item = f64> + Clone>(base: I, head: I) -> Option<f64> {
    if base.len().min(head.len()) < MIN_SAMPLES {
        return None;
    }
    let summary = |samples: I| {
        let count = samples.len() as f64;
        let mean = samples.clone().sum::<f64>() / count;
        let squared_error = samples.map(|sample| (sample - mean).powi(2)).sum::<f64>() / (count - 1.0) / count;
        (mean, squared_error, squared_error.powi(2) / (count - 1.0))
    };
    let (a, b) = (summary(base), summary(head));
    if a.2 + b.2 == 0.0 {
        return Some(if a.0 == b.0 { 1.0 } else { 0.0 });
    }
    let (t_squared, freedom) = ((a.0 - b.0).powi(2) / (a.1 + b.1), (a.1 + b.1).powi(2) / (a.2 + b.2));
    // The tails of Student's distribution. Samples so large that their squares overflow give no number, and no verdict.
    let x = freedom / (freedom + t_squared);
    x.is_finite().then(|| checked_beta_reg(freedom / 2.0, 0.5, x).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p_values_agree_with_the_table_of_students_distribution() {
        // Three samples a side with a variance of 1 have 4 degrees of freedom, and t is the shift times √1.5.
        for (t, p) in [(2.776, 0.05), (4.604, 0.01), (8.610, 0.001)] {
            let shifted = [0.0, 1.0, 2.0].map(|sample| sample + t / 1.5f64.sqrt());
            let found = p_value(&[0.0, 1.0, 2.0], &shifted).unwrap();
            assert!((found / p - 1.0).abs() < 0.002, "t = {t} gave {found}");
        }
    }

    #[test]
    fn odd_samples_give_no_panic() {
        assert_eq!(p_value(&[1.0, 2.0], &[5.0, 6.0, 7.0]), None);
        assert_eq!(p_value(&[0.0; 3], &[4.0; 3]), Some(0.0));
        assert_eq!(p_value(&[-1e308, 1e308, 0.0], &[1e308; 3]), None);
    }
}
