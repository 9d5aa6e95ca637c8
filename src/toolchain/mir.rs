//! Sizes up one dump of machine IR: its instructions, and how many vector registers are live at once.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::passes::Size;

/// Operations that become no code.
const MARKERS: [&str; 9] =
    ["DBG_", "IMPLICIT_DEF", "KILL", "BUNDLE", "CFI_", "LIFETIME_", "WAVE_BARRIER", "SCHED_", "SI_MASKED_UNREACHABLE"];

/// 32 bits of a vector register: the virtual register's number or the physical file, and the place within it.
type Lane = (u32, u32);
const VGPRS: u32 = u32::MAX;
const AGPRS: u32 = u32::MAX - 1;

#[derive(Default)]
struct Block {
    successors: Vec<u32>,
    /// What each instruction writes and reads.
    steps: Vec<(Vec<Lane>, Vec<Lane>)>,
    /// What its successors' phis read from it.
    passed_on: Vec<Lane>,
}

/// The function's name and size, if the dump is of machine IR.
pub fn size(dump: &str) -> Option<(String, Size)> {
    let (name, _) = dump.split_once("# Machine code for function ")?.1.split_once(':')?;
    let (mut size, mut blocks, mut current) = (Size::default(), FxHashMap::<u32, Block>::default(), None);
    for line in dump.lines() {
        // From the register allocator's analyses on, a line begins with its slot number and a tab.
        let line = line.rsplit('\t').next().unwrap_or(line);
        if let Some(label) = line.strip_prefix("bb.") {
            current = number(label);
        }
        let Some(block) = current.filter(|_| line.starts_with(' ')) else { continue };
        let code = line.trim_start().split(" :: ").next().unwrap_or_default();
        if let Some(list) = code.strip_prefix("successors:") {
            blocks.entry(block).or_default().successors = list.split("%bb.").skip(1).filter_map(number).collect();
            continue;
        }
        let (results, operation) = code.split_once(" = ").filter(|(left, _)| !left.contains('&')).unwrap_or(("", code));
        let Some(opcode) = operation.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_uppercase())) else {
            continue;
        };
        if code.starts_with([';', '}'])
            || code.starts_with("liveins:")
            || opcode == "BUNDLE"
            || opcode.starts_with("DBG_")
        {
            continue;
        }
        if !MARKERS.iter().any(|marker| opcode.starts_with(marker)) {
            size.instructions += 1;
            *size.opcodes.entry(operation_of(opcode)).or_default() += 1;
        }
        let (mut written, mut read) = (Vec::new(), Vec::new());
        // An `undef` result says that the rest of its register holds nothing.
        results.split(", ").for_each(|result| written.extend(lanes(result, result.contains("undef "))));
        let operands: Vec<_> = operation.split(", ").collect();
        for (at, operand) in operands.iter().enumerate().filter(|(_, operand)| !operand.contains("undef ")) {
            let from = operands
                .get(at + 1)
                .and_then(|next| number(next.strip_prefix("%bb.")?))
                .filter(|_| opcode.ends_with("PHI"));
            match from {
                Some(from) => blocks.entry(from).or_default().passed_on.extend(lanes(operand, false)),
                None if operand.contains("implicit-def") => written.extend(lanes(operand, false)),
                None => read.extend(lanes(operand, false)),
            }
        }
        blocks.entry(block).or_default().steps.push((written, read));
    }
    size.vector_pressure = Some(most_live(&blocks));
    Some((name.to_owned(), size))
}

/// An opcode without what only tells encodings and generations apart.
fn operation_of(opcode: &str) -> String {
    opcode.split('_').filter(|part| !part.starts_with(|c: char| c.is_ascii_lowercase())).collect::<Vec<_>>().join("_")
}

fn number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The vector lanes of an operand such as `$vgpr4_vgpr5` or `killed %7.sub2:vreg_128`.
fn lanes(operand: &str, whole: bool) -> Vec<Lane> {
    let Some(word) = operand.split(' ').find(|word| word.starts_with(['$', '%'])) else { return Vec::new() };
    if let Some(physical) = word.strip_prefix('$') {
        let lane = |part: &str| match part.split_at_checked(4)? {
            ("vgpr", index) => Some((VGPRS, number(index)?)),
            ("agpr", index) => Some((AGPRS, number(index)?)),
            _ => None,
        };
        return physical.split('_').filter_map(lane).collect();
    }
    let virtual_lanes = || {
        let (register, class) = word[1..].split_once(':')?;
        let (file, bits) = class.split_once('_')?;
        let bits = number(bits).filter(|&bits| bits > 1 && ["vgpr", "vreg", "agpr", "areg", "av"].contains(&file))?;
        let (id, part) = (number(register)?, register.split_once('.').filter(|_| !whole));
        let mut places: Vec<_> =
            part.map_or(Vec::new(), |(_, part)| part.split("sub").skip(1).filter_map(number).collect());
        if places.is_empty() {
            places.extend(0..bits.div_ceil(32));
        }
        Some(places.into_iter().map(|place| (id, place)).collect())
    };
    virtual_lanes().unwrap_or_default()
}

fn most_live(blocks: &FxHashMap<u32, Block>) -> u32 {
    let mut predecessors = FxHashMap::<u32, Vec<u32>>::default();
    for (&id, block) in blocks {
        block.successors.iter().for_each(|&successor| predecessors.entry(successor).or_default().push(id));
    }
    let mut live_in = FxHashMap::<u32, FxHashSet<Lane>>::default();
    let (mut pending, mut most): (BTreeSet<u32>, _) = (blocks.keys().copied().collect(), 0);
    while let Some(id) = pending.pop_last() {
        let block = &blocks[&id];
        let entering = block.successors.iter().filter_map(|successor| live_in.get(successor)).flatten();
        let mut live: FxHashSet<Lane> = entering.chain(&block.passed_on).copied().collect();
        most = most.max(live.len());
        for (written, read) in block.steps.iter().rev() {
            for lane in written {
                live.remove(lane);
            }
            live.extend(read);
            most = most.max(live.len());
        }
        if live.len() > live_in.get(&id).map_or(0, FxHashSet::len) {
            live_in.insert(id, live);
            pending.extend(predecessors.get(&id).into_iter().flatten());
        }
    }
    most as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    const LOOP: &str = "# Machine code for function f: IsSSA
bb.0.top:
  successors: %bb.1(0x80000000); %bb.1(100.00%)
  liveins: $vgpr0
16B\t  %0:vgpr_32 = COPY $vgpr0
  %1:vreg_128 = GLOBAL_LOAD_DWORDX4 %0:vgpr_32, implicit $exec :: (load (s128) from %ir.p)
  %9:sreg_64 = IMPLICIT_DEF
bb.1.loop:
  successors: %bb.1(0x40000000), %bb.2(0x40000000)
  %2:vgpr_32 = PHI %0:vgpr_32, %bb.0, %3:vgpr_32, %bb.1
  %4:vgpr_32 = nofpexcept V_MUL_F32_e64 %1.sub1:vreg_128, %1.sub3:vreg_128
  %3:vgpr_32 = V_ADD_F32_e32 killed %4:vgpr_32, %2:vgpr_32
bb.2:
  S_ENDPGM 0
";

    #[test]
    fn only_the_lanes_that_are_read_stay_live_round_a_loop() {
        let (name, size) = super::size(LOOP).unwrap();
        // Two lanes of %1, with %2 and %4.
        assert_eq!((&*name, size.instructions, size.vector_pressure), ("f", 6, Some(4)));
        assert_eq!(size.opcodes["V_MUL_F32"], 1);
    }

    proptest! {
        #[test]
        fn a_torn_dump_is_no_larger(from in 36..LOOP.len(), length in 0..80usize) {
            let torn = format!("{}{}", &LOOP[..from], LOOP.get(from + length..).unwrap_or(""));
            prop_assert!(super::size(&torn).unwrap().1.instructions <= 7);
        }
    }
}
