//! Seeded choices.

use crate::suite::splitmix64;

/// A stream of choices that its seed decides, on every machine alike.
pub struct Dice {
    seed: u64,
    thrown: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice { seed: splitmix64(seed, 0), thrown: 0 }
    }

    pub fn bits(&mut self) -> u64 {
        self.thrown += 1;
        splitmix64(self.seed, self.thrown)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    pub fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below(most - least + 1)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Picks in proportion to the weights, of which at least one is above zero.
    pub fn weighted<T: Clone>(&mut self, choices: &[(usize, T)]) -> T {
        let mut rest = self.below(choices.iter().map(|(weight, _)| weight).sum());
        let chosen = choices.iter().find(|(weight, _)| rest.checked_sub(*weight).map(|less| rest = less).is_none());
        chosen.expect("the throw is below the sum of the weights").1.clone()
    }
}
