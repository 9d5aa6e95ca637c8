//! Which point of a line to measure next: coarse to fine, and first where the figures moved.

use anyhow::Result;
use rustc_hash::FxHashMap;

/// What is known of one commit or toolchain.
#[derive(Debug, Clone, PartialEq)]
pub enum Mark<T> {
    /// It has not been tried.
    Open,
    /// It tells nothing, as when it does not build.
    Unusable,
    /// It has been measured.
    Measured(T),
}

/// A search for the steps along a line.
pub struct Search<T> {
    /// One for each point, in order.
    pub marks: Vec<Mark<T>>,
    moved: FxHashMap<(usize, usize), bool>,
}

impl<T> Search<T> {
    /// Starts from what is known.
    pub fn new(marks: Vec<Mark<T>>) -> Search<T> {
        Search { marks, moved: FxHashMap::default() }
    }

    /// The measured points, each with its position.
    pub fn measured(&self) -> impl Iterator<Item = (usize, &T)> {
        self.marks.iter().enumerate().filter_map(|(position, mark)| match mark {
            Mark::Measured(value) => Some((position, value)),
            _ => None,
        })
    }

    /// The next point to try: an end, or else the middle of the longest open stretch between two measured points
    /// that differ, or else of the longest between equal ones, if it has more than `level_gap` points.
    pub fn next(&mut self, level_gap: usize, mut differ: impl FnMut(&T, &T) -> Result<bool>) -> Result<Option<usize>> {
        let is_open = |position: &usize| matches!(self.marks.get(*position), Some(Mark::Open));
        if let Some(end) = [0, self.marks.len().saturating_sub(1)].into_iter().find(is_open) {
            return Ok(Some(end));
        }
        let (mut best, mut longest, mut length) = (None, None, 0_usize);
        let mut earlier = None;
        for (position, mark) in self.marks.iter().enumerate() {
            if matches!(mark, Mark::Open) {
                length += 1;
                continue;
            }
            longest = longest.max((length > 0).then(|| (length, position - length.div_ceil(2))));
            length = 0;
            let Mark::Measured(value) = mark else { continue };
            if let Some((length, middle)) = longest.take() {
                let has_moved = match earlier {
                    Some((start, before)) => match self.moved.get(&(start, position)) {
                        Some(&known) => known,
                        None => *self.moved.entry((start, position)).or_insert(differ(before, value)?),
                    },
                    // Beyond the outermost measured points, anything may have happened.
                    None => true,
                };
                best = best.max((has_moved || length > level_gap).then_some((has_moved, length, middle)));
            }
            earlier = Some((position, value));
        }
        Ok(best.max(longest.map(|(length, middle)| (true, length, middle))).map(|(_, _, middle)| middle))
    }

    /// The most open points in a row.
    pub fn widest_gap(&self) -> usize {
        self.marks.split(|mark| !matches!(mark, Mark::Open)).map(<[_]>::len).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The points that a search tries, in order. `None` does not build.
    fn tried(line: &[Option<u8>], level_gap: usize) -> Vec<usize> {
        let mut search = Search::new(vec![Mark::Open; line.len()]);
        let next = || {
            let position = search.next(level_gap, |a, b| Ok(a != b)).unwrap()?;
            search.marks[position] = line[position].map_or(Mark::Unusable, Mark::Measured);
            Some(position)
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn one_step_in_a_thousand_takes_ten_tries_after_the_ends() {
        for step in [1, 333, 500, 1000] {
            let line: Vec<_> = (0..=1000).map(|position| Some(u8::from(position >= step))).collect();
            let tried = tried(&line, usize::MAX);
            assert!(tried.len() <= 12 && tried.contains(&step) && tried.contains(&(step - 1)), "{tried:?}");
        }
    }

    #[test]
    fn a_level_line_is_covered_coarse_to_fine() {
        assert_eq!(tried(&[Some(0); 9], 0), [0, 8, 4, 6, 2, 7, 5, 3, 1]);
        assert_eq!(tried(&[Some(0); 9], 1), [0, 8, 4, 6, 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_step_between_stretches_longer_than_the_gap_is_pinned(
            stretches in prop::collection::vec((0..3u8, 4..30usize), 1..6),
            broken in prop::collection::vec(any::<bool>(), 200),
        ) {
            // The first four points of a stretch build, so each has more than three in a row that do.
            let points = stretches.iter().flat_map(|&(value, length)| (0..length).map(move |index| (value, index)));
            let line: Vec<_> = points.zip(broken).map(|((value, index), bad)| (index < 4 || !bad).then_some(value)).collect();
            let tried = tried(&line, 3);
            let sound: Vec<_> = (0..line.len()).filter(|&position| line[position].is_some()).collect();
            for pair in sound.windows(2).filter(|pair| line[pair[0]] != line[pair[1]]) {
                prop_assert!((pair[0]..=pair[1]).all(|position| tried.contains(&position)));
            }
            prop_assert_eq!(tried.iter().collect::<std::collections::BTreeSet<_>>().len(), tried.len());
        }
    }
}
