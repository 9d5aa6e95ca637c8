//! Chooses rows by name.

use anyhow::{Context, Result};
use globset::{Glob, GlobMatcher};

/// Globs, of which a row must match one. With none, every row does.
#[derive(Debug, Clone, Default)]
pub struct Filter(Vec<Pattern>);

#[derive(Debug, Clone)]
struct Pattern {
    text: String,
    glob: GlobMatcher,
    /// The part before `:`, which can rule a file out before it is compiled.
    file: Option<GlobMatcher>,
}

impl Filter {
    /// Reads globs. A pattern also matches the name that it spells, whatever characters that holds.
    pub fn new(patterns: &[String]) -> Result<Filter> {
        let compile = |text: &str| Glob::new(text).map(|glob| glob.compile_matcher());
        let pattern = |text: &String| {
            let file = text
                .split_once(':')
                .filter(|(_, rest)| !rest.starts_with(':'))
                .and_then(|(file, _)| compile(file).ok());
            Ok(Pattern {
                text: text.clone(),
                glob: compile(text).with_context(|| format!("`{text}` is not a glob"))?,
                file,
            })
        };
        patterns.iter().map(pattern).collect::<Result<_>>().map(Filter)
    }

    /// Whether every row passes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a row passes, as `suite/prefix name`, `prefix name` or `name`.
    pub(super) fn accepts(&self, suite: &str, prefix: &str, name: &str) -> bool {
        let forms = || [format!("{suite}/{prefix}{name}"), format!("{prefix}{name}"), name.to_owned()];
        self.is_empty() || forms().iter().any(|form| self.0.iter().any(|it| it.text == *form || it.glob.is_match(form)))
    }

    /// Whether a file whose rows begin with `prefix` can have one that passes.
    pub(super) fn may_accept(&self, suite: &str, prefix: &str) -> bool {
        let Some(file) = prefix.strip_suffix(':').filter(|file| !self.is_empty() && !file.contains(':')) else {
            return true;
        };
        let forms = [format!("{suite}/{file}"), file.to_owned()];
        let passes = |it: &Pattern, form: &String| {
            it.text.starts_with(form) || it.file.as_ref().is_none_or(|glob| glob.is_match(form))
        };
        self.0.iter().any(|it| forms.iter().any(|form| passes(it, form)))
    }
}
