//! Chooses rows by name.

use crate::compare::policy::Pattern;

/// Globs, of which a row must match one. With none, every row does.
#[derive(Debug, Clone, Default)]
pub struct Filter(pub Vec<Pattern>);

impl Filter {
    /// Whether every row passes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a row passes, by its whole name or without its file's `prefix`.
    pub fn accepts(&self, suite: &str, prefix: &str, name: &str) -> bool {
        let passes = |glob: &Pattern| glob.matches(name) || glob.matches_kernel(suite, &format!("{prefix}{name}"));
        self.is_empty() || self.0.iter().any(passes)
    }

    /// Whether a file whose rows begin with `prefix` can have one that passes. If not, it need not be compiled.
    pub(super) fn may_accept(&self, suite: &str, prefix: &str) -> bool {
        let Some(file) = prefix.strip_suffix(':').filter(|file| !self.is_empty() && !file.contains(':')) else {
            return true;
        };
        self.0.iter().any(|glob| {
            let before_colon = glob.text().split_once(':').filter(|(_, rest)| !rest.starts_with(':'));
            let files = before_colon.and_then(|(files, _)| files.parse::<Pattern>().ok());
            files.is_none_or(|files| files.matches_kernel(suite, file))
        })
    }
}
