//! Shares out the final difference between two pipelines among their passes.
//!
//! Many passes make a difference that a later one undoes. So a pass is charged only with what *lasts*: the part of
//! the gap after it below which the gap never falls again. Those charges add up to the final gap exactly.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::toolchain::passes::{Pass, Size};

/// One pass of either pipeline, or of both. Pairs are base, then head.
#[derive(Debug, Clone, Serialize)]
pub struct Step {
    /// The pass's name in prose.
    pub title: String,
    /// Its name for `-stop-after`; empty for the input.
    pub pass: String,
    /// Whether each pipeline has it.
    pub runs: [bool; 2],
    /// Instructions after it.
    pub instructions: [u32; 2],
    /// The most vector registers live at once after it, once the code is machine IR.
    pub vector_pressure: [Option<u32>; 2],
    /// The lasting gap, head less base, that opens here.
    pub opens: Opening,
}

/// A lasting gap.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Opening {
    /// In instructions.
    pub instructions: i64,
    /// In live vector registers.
    pub vector_pressure: i64,
    /// In instructions of each operation.
    pub opcodes: BTreeMap<String, i64>,
}

/// Lines up two pipelines, and finds where their gap opens.
pub fn steps([base, head]: &[Vec<Pass>; 2]) -> Vec<Step> {
    let (mut now, mut sizes, mut steps) = ([base.first(), head.first()], Vec::new(), Vec::new());
    for passes in [[None, None]].into_iter().chain(align(base, head)) {
        now = [passes[0].or(now[0]), passes[1].or(now[1])];
        let (title, pass) =
            passes[1].or(passes[0]).map_or(("The IR that llc is given", ""), |pass| (&pass.title, &pass.name));
        let size = now.map(|pass| pass.map(|pass| &pass.size));
        steps.push(Step {
            title: title.into(),
            pass: pass.into(),
            runs: [0, 1].map(|side| passes[side].is_some() || pass.is_empty()),
            instructions: size.map(|size| size.map_or(0, |size| size.instructions)),
            vector_pressure: size.map(|size| size?.vector_pressure),
            opens: Opening::default(),
        });
        sizes.extend(size[0].zip(size[1]));
    }
    for (at, amount) in charges(&sizes, |size| Some(size.instructions)) {
        steps[at].opens.instructions = amount;
    }
    for (at, amount) in charges(&sizes, |size| size.vector_pressure) {
        steps[at].opens.vector_pressure = amount;
    }
    // An operation of the IR has a lasting gap if it is still there when instructions are selected.
    let in_ir = sizes.iter().take_while(|(base, head)| base.vector_pressure.or(head.vector_pressure).is_none()).count();
    for part in [&sizes[..in_ir], &sizes[..]] {
        let Some((base, head)) = part.last() else { continue };
        for opcode in base.opcodes.keys().chain(head.opcodes.keys()).collect::<BTreeSet<_>>() {
            let is_alike = |size: &Size| size.vector_pressure.is_some() == head.vector_pressure.is_some();
            let count = |size: &Size| is_alike(size).then(|| size.opcodes.get(opcode).copied().unwrap_or(0));
            for (at, amount) in charges(part, count) {
                steps[at].opens.opcodes.insert(opcode.clone(), amount);
            }
        }
    }
    steps
}

/// The steps at which a figure's lasting gap opens. Where either side lacks the figure there is no gap.
fn charges(sizes: &[(&Size, &Size)], figure: impl Fn(&Size) -> Option<u32>) -> Vec<(usize, i64)> {
    let gap = |&(base, head): &(&Size, &Size)| Some(i64::from(figure(head)?) - i64::from(figure(base)?));
    lasting(sizes.iter().map(gap).map(Option::unwrap_or_default))
}

/// Where a series of gaps rises for good towards its last value, and by how much.
fn lasting(gaps: impl DoubleEndedIterator<Item = i64> + ExactSizeIterator) -> Vec<(usize, i64)> {
    let mut backwards = gaps.enumerate().rev().peekable();
    let last = backwards.peek().map_or(0, |&(_, gap)| gap);
    let (mut floor, mut charges) = (last.abs(), Vec::new());
    for (at, gap) in backwards {
        let lower = floor.min(gap * last.signum()).max(0);
        charges.extend((lower < floor).then_some((at + 1, (floor - lower) * last.signum())));
        floor = lower;
    }
    charges.extend((floor > 0).then_some((0, floor * last.signum())));
    charges
}

fn align<'p>(base: &'p [Pass], head: &'p [Pass]) -> Vec<[Option<&'p Pass>; 2]> {
    // IR is paired with IR and machine IR with machine IR, so that the selectors meet whatever their names.
    let keys = |passes: &'p [Pass]| {
        let selector = passes.iter().position(|pass| pass.size.vector_pressure.is_some());
        let key = |(at, pass): (usize, &'p Pass)| {
            (pass.size.vector_pressure.is_some(), if Some(at) == selector { "" } else { &pass.name })
        };
        passes.iter().enumerate().map(key).collect::<Vec<_>>()
    };
    let mut pairs = Vec::new();
    for (tag, old, new) in
        capture_diff_slices(Algorithm::Myers, &keys(base), &keys(head)).iter().map(|op| op.as_tag_tuple())
    {
        if tag == DiffTag::Equal {
            pairs.extend(base[old].iter().zip(&head[new]).map(|(old, new)| [Some(old), Some(new)]));
        } else {
            pairs.extend(
                base[old].iter().map(|old| [Some(old), None]).chain(head[new].iter().map(|new| [None, Some(new)])),
            );
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::lasting;

    #[test]
    fn a_gap_that_closes_again_is_charged_to_nobody() {
        assert_eq!(lasting([0, 9, 0, 0, 5, 5, 8, 7].into_iter()), [(6, 2), (4, 5)]);
        assert_eq!(lasting([-3, -4, -3].into_iter()), [(0, -3)]);
        assert_eq!(lasting([0, 4, 0].into_iter()), []);
    }

    proptest! {
        #[test]
        fn charges_add_up_to_the_final_gap(gaps in prop::collection::vec(-20..20i64, 1..30)) {
            let sum: i64 = lasting(gaps.iter().copied()).iter().map(|(_, amount)| amount).sum();
            prop_assert_eq!(sum, gaps[gaps.len() - 1]);
        }
    }
}
