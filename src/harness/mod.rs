//! Makes a run: plans the compiles, does them in parallel, and measures the code that is not in the cache.
//!
//! The steps are [`Harness::build`] for each compiler, [`time`] if asked for, and [`Harness::finish`].

mod build;
pub mod explain;
mod figures;
mod filter;
mod fingerprint;
mod jobs;
pub mod names;
mod remeasure;
mod rows;
mod timing;
mod wanted;

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use anyhow::{Context, Result};
use rayon::prelude::*;

pub use build::Build;
pub use figures::{Cache, UNRESOLVED};
pub use filter::Filter;
pub use timing::time;
pub use wanted::Wanted;

use crate::isa::Target;
use crate::suite::Suite;

/// The targets of a run that names none: one each of CDNA, RDNA 2 and RDNA 3.
pub const DEFAULT_TARGETS: [&str; 3] = ["gfx942", "gfx1030", "gfx1100"];

/// The target of a survey, which every supported LLVM and every release of the device libraries knows.
const SURVEY_TARGET: &str = "gfx1030";

/// What to measure.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The suites.
    pub suites: Vec<Suite>,
    /// The targets; empty for each suite's own, or else [`DEFAULT_TARGETS`].
    pub targets: Vec<&'static Target>,
    /// Which rows.
    pub filter: Filter,
    /// The part of the work to do here.
    pub shard: Option<Shard>,
    /// Whether only the entry points are wanted, so that one target will do where none is named.
    pub is_survey: bool,
}

/// One of several equal parts of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    /// Which one, counted from 1.
    pub index: u32,
    /// How many there are.
    pub of: u32,
}

impl Shard {
    /// Whether the item at this position, counted from 0, is this shard's.
    pub fn holds(self, position: usize) -> bool {
        position % self.of as usize + 1 == self.index as usize
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let shard = text
            .split_once('/')
            .and_then(|(index, of)| Some(Shard { index: index.parse().ok()?, of: of.parse().ok()? }));
        let in_range = |shard: &Shard| (1..=shard.of).contains(&shard.index) && shard.of <= 10_000;
        shard.filter(in_range).ok_or("write K/N, with K from 1 to N and N at most 10000")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.of)
    }
}

/// Hears how a run is going.
pub trait Progress: Sync {
    /// A stage of so many steps begins.
    fn begin(&self, stage: &'static str, steps: usize);
    /// A step is done.
    fn advance(&self);
    /// Something that the user should know, and that belongs to no row.
    fn warn(&self, message: &str);
}

/// The workers of a run.
pub struct Harness<'a> {
    pool: rayon::ThreadPool,
    progress: &'a dyn Progress,
}

impl<'a> Harness<'a> {
    /// Starts `jobs` workers; by default, one for each processor.
    pub fn new(jobs: Option<NonZeroUsize>, progress: &'a dyn Progress) -> Result<Harness<'a>> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, NonZeroUsize::get)).stack_size(16 << 20).build();
        Ok(Harness { pool: pool.context("cannot start so many workers; lower --jobs")?, progress })
    }

    /// Does a stage in parallel, starting the most costly items first. The results are in the items' order.
    fn stage<I: Send, T: Send>(
        &self,
        name: &'static str,
        items: impl IntoIterator<Item = I>,
        cost: impl Fn(&I) -> u64,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut items: Vec<_> = items.into_iter().enumerate().collect();
        items.sort_by_cached_key(|(_, item)| std::cmp::Reverse(cost(item)));
        self.progress.begin(name, items.len());
        let step = |(position, item)| Ok((position, work(item).inspect(|_| self.progress.advance())?));
        let mut done: Vec<(usize, T)> =
            self.pool.install(|| items.into_iter().par_bridge().map(step).collect::<Result<_>>())?;
        done.sort_by_key(|&(position, _)| position);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }
}
