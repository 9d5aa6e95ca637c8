//! A function's control-flow graph and its loops.

use std::ops::Range;

use smallvec::SmallVec;

use crate::isa::{Flow, Instruction};

/// Instructions that are entered at the first and left at the last.
pub struct Block {
    pub code: Range<usize>,
    /// The block that a branch at its end goes to.
    pub taken: Option<usize>,
    /// The block that it falls into.
    pub next: Option<usize>,
    /// Whether it leaves the function with results: by a return, or by running off a shader's end.
    pub returns: bool,
}

impl Block {
    pub fn successors(&self) -> impl Iterator<Item = usize> + use<> {
        self.taken.into_iter().chain(self.next)
    }
}

pub struct Graph<'a> {
    pub code: &'a [Instruction],
    pub blocks: Vec<Block>,
    pub predecessors: Vec<SmallVec<[usize; 2]>>,
}

/// How the blocks nest in loops.
pub struct Loops {
    /// The innermost loop around each block.
    pub innermost: Vec<Option<usize>>,
    /// The loop around each loop.
    parents: Vec<Option<usize>>,
}

impl Loops {
    pub fn count(&self) -> usize {
        self.parents.len()
    }

    pub fn contains(&self, outer: usize, block: usize) -> bool {
        std::iter::successors(self.innermost[block], |&inner| self.parents[inner]).any(|around| around == outer)
    }
}

impl<'a> Graph<'a> {
    pub fn new(code: &'a [Instruction]) -> Graph<'a> {
        let jump = |instruction: &Instruction| {
            let target = instruction.target.filter(|_| instruction.opcode.flow != Flow::Call)?;
            code.binary_search_by_key(&target, |instruction| instruction.address).ok()
        };
        let mut starts = vec![0, code.len()];
        for (index, instruction) in code.iter().enumerate() {
            if !matches!(instruction.opcode.flow, Flow::Next | Flow::Call) {
                starts.push(index + 1);
                starts.extend(jump(instruction));
            }
        }
        starts.sort_unstable();
        starts.dedup();
        let blocks: Vec<Block> = (starts.windows(2).enumerate())
            .map(|(index, ends)| {
                let last = &code[ends[1] - 1];
                let taken = jump(last).and_then(|to| starts.binary_search(&to).ok());
                let goes_on = matches!(last.opcode.flow, Flow::Next | Flow::Call | Flow::Branch);
                let next = (goes_on && ends[1] < code.len()).then_some(index + 1);
                let jumps = matches!(last.opcode.flow, Flow::Jump | Flow::Branch | Flow::Indirect);
                let returns = (jumps && taken.is_none()) || (goes_on && next.is_none());
                Block { code: ends[0]..ends[1], taken, next, returns }
            })
            .collect();
        let mut predecessors = vec![SmallVec::new(); blocks.len()];
        for (index, block) in blocks.iter().enumerate() {
            block.successors().for_each(|successor| predecessors[successor].push(index));
        }
        Graph { code, blocks, predecessors }
    }

    pub fn instructions(&self, block: usize) -> &'a [Instruction] {
        &self.code[self.blocks[block].code.clone()]
    }

    /// A loop is a strongly connected set of blocks; without its header, what stays connected are its inner loops.
    /// Unlike back edges by address or by dominance, this is right for any block order and for irreducible flow.
    pub fn loops(&self) -> Loops {
        let count = self.blocks.len();
        let mut loops = Loops { innermost: vec![None; count], parents: Vec::new() };
        let mut search = ComponentSearch { graph: self, open: vec![false; count], found: vec![false; count] };
        let mut regions: Vec<(Option<usize>, Vec<usize>)> = vec![(None, (0..count).collect())];
        while let Some((parent, region)) = regions.pop() {
            for mut component in search.cyclic_components(&region) {
                let this = Some(loops.count());
                loops.parents.push(parent);
                component.iter().for_each(|&block| loops.innermost[block] = this);
                let entered =
                    |&block: &usize| self.predecessors[block].iter().any(|&from| loops.innermost[from] != this);
                let header = component.iter().position(entered).unwrap_or(0);
                component.remove(header);
                regions.push((this, component));
            }
        }
        loops
    }
}

/// Kosaraju's algorithm, without recursion. Both marks are clear between searches.
struct ComponentSearch<'g> {
    graph: &'g Graph<'g>,
    open: Vec<bool>,
    found: Vec<bool>,
}

impl ComponentSearch<'_> {
    fn cyclic_components(&mut self, region: &[usize]) -> Vec<Vec<usize>> {
        let graph = self.graph;
        region.iter().for_each(|&block| self.open[block] = true);
        let mut finished = Vec::with_capacity(region.len());
        let mut stack = Vec::new();
        for &root in region {
            if std::mem::take(&mut self.open[root]) {
                stack.push(root);
            }
            while let Some(&block) = stack.last() {
                if let Some(successor) = graph.blocks[block].successors().find(|&successor| self.open[successor]) {
                    self.open[successor] = false;
                    stack.push(successor);
                } else {
                    self.found[block] = true;
                    finished.extend(stack.pop());
                }
            }
        }
        let mut components = Vec::new();
        for &root in finished.iter().rev() {
            if !std::mem::take(&mut self.found[root]) {
                continue;
            }
            let mut component = vec![root];
            let mut next = 0;
            while let Some(&block) = component.get(next) {
                component
                    .extend(graph.predecessors[block].iter().filter(|&&from| std::mem::take(&mut self.found[from])));
                next += 1;
            }
            if component.len() > 1 || graph.blocks[root].taken == Some(root) {
                component.sort_unstable();
                components.push(component);
            }
        }
        components
    }
}
