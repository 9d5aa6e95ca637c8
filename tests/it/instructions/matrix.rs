//! Matrix products. Small whole numbers are exact in every type, so only the layouts are in question.

use half::{bf16, f16};
use wavegauge::isa::Generation;

use super::kernel::{Case, Setting, Want, report};
use crate::support::{Random, has_llvm};

#[derive(Clone, Copy, PartialEq)]
enum Type {
    I8,
    F16,
    Bf16,
    I32,
    F32,
    F64,
}
use Type::*;

impl Type {
    fn bytes(self, value: i32) -> Vec<u8> {
        match self {
            I8 => vec![value as u8],
            F16 => f16::from_f32(value as f32).to_le_bytes().into(),
            Bf16 => bf16::from_f32(value as f32).to_le_bytes().into(),
            I32 => value.to_le_bytes().into(),
            F32 => (value as f32).to_le_bytes().into(),
            F64 => f64::from(value).to_le_bytes().into(),
        }
    }
}

/// An operand: the items of each lane.
struct Operand(Type, Vec<Vec<i32>>);

impl Operand {
    fn new(kind: Type, lanes: usize) -> Operand {
        Operand(kind, vec![Vec::new(); lanes])
    }

    fn put(&mut self, (lane, item): (usize, usize), value: i32) {
        let items = &mut self.1[lane];
        items.resize(items.len().max(item + 1), 0);
        items[item] = value;
    }

    /// Its spelling and its registers, from `first` on.
    fn registers(&self, file: char, first: usize) -> (String, Vec<(String, Vec<u32>)>) {
        let packed = |items: &Vec<i32>| {
            bytemuck::pod_collect_to_vec(&items.iter().flat_map(|&item| self.0.bytes(item)).collect::<Vec<_>>())
        };
        let lanes: Vec<Vec<u32>> = self.1.iter().map(packed).collect();
        let count = lanes[0].len();
        let register = |at| (format!("{file}{}", first + at), lanes.iter().map(|words| words[at]).collect());
        (format!("{file}[{first}:{}]", first + count - 1), (0..count).map(register).collect())
    }
}

/// `blocks` products of `size` × `depth` by `depth` × `size`.
struct Shape {
    size: usize,
    depth: usize,
    blocks: usize,
}

/// `input` gives the lanes and item of element [block, row, k] of A, which are also those of [block, k, column] of B.
/// `output` gives the lane and item of [block, row, column] of C and D.
fn product(
    (mnemonic, modifiers, file): (&str, &str, char),
    Shape { size, depth, blocks }: Shape,
    [from, to]: [Type; 2],
    lanes: usize,
    input: impl Fn([usize; 3]) -> (Vec<usize>, usize),
    output: impl Fn([usize; 3]) -> (usize, usize),
) -> Case {
    let mut random = Random::new(3);
    let mut matrix = |columns| -> Vec<Vec<i32>> {
        (0..size).map(|_| (0..columns).map(|_| random.below(7) as i32 - 3).collect()).collect()
    };
    let [mut a, mut b, mut c, mut d] = [from, from, to, to].map(|kind| Operand::new(kind, lanes));
    for block in 0..blocks {
        let (rows, columns, sums) = (matrix(depth), matrix(depth), matrix(size));
        for (i, k) in (0..size).flat_map(|i| (0..depth).map(move |k| (i, k))) {
            let (copies, item) = input([block, i, k]);
            for lane in copies {
                a.put((lane, item), rows[i][k]);
                b.put((lane, item), columns[i][k]);
            }
        }
        for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
            c.put(output([block, i, j]), sums[i][j]);
            d.put(output([block, i, j]), sums[i][j] + rows[i].iter().zip(&columns[j]).map(|(a, b)| a * b).sum::<i32>());
        }
    }
    let [a, b, c, d] = [a.registers('v', 64), b.registers('v', 72), c.registers(file, 0), d.registers(file, 32)];
    let code = format!("{mnemonic} {}, {}, {}, {} {modifiers}", d.0, a.0, b.0, c.0);
    // gfx11 gives a 16-bit result a register of its own, and leaves the high half.
    let mask = if mnemonic.starts_with("v_wmma") && to == from && d.1.len() * lanes == 256 { 0xffff } else { u32::MAX };
    let wants = |values: Vec<u32>| values.into_iter().map(|bits| Want::Bits { bits, mask }).collect();
    let results = d.1.into_iter().map(|(place, values)| (place, wants(values))).collect();
    Case { name: code.clone(), code, exec: u64::MAX, inputs: [a.1, b.1, c.1].concat(), results }
}

/// The layouts are those of section 7.1.4 of the CDNA 3 manual.
fn mfma(mnemonic: &str, file: char, [size, depth, blocks]: [usize; 3], types: [Type; 2]) -> Case {
    let per_lane = depth / (64 / (size * blocks));
    let height = if types[1] == F64 { 1 } else { 4 };
    let blocks_per_item = 64_usize.div_ceil(size * size / height);
    let rows_per_item = 64 / blocks_per_item / size;
    let groups = size / (height * rows_per_item);
    let input = |[block, i, k]: [usize; 3]| (vec![i + size * (block + blocks * (k / per_lane))], k % per_lane);
    let output = |[block, i, j]: [usize; 3]| {
        let lane = j + size * (i / height % rows_per_item + rows_per_item * (block % blocks_per_item));
        // For blocks of f64, AMD's matrix instruction calculator corrects the manual.
        let lane = if height == 1 && blocks > 1 { 16 * i + 4 * block + j } else { lane };
        (lane, i % height + height * (i / (height * rows_per_item) + groups * (block / blocks_per_item)))
    };
    product((mnemonic, "", file), Shape { size, depth, blocks }, types, 64, input, output)
}

#[test]
fn mfma_layouts() {
    if !has_llvm(&[22]) {
        return;
    }
    let all = ["gfx90a", "gfx942", "gfx950"];
    let table = [
        ("f32_32x32x1f32", &all[..], [32, 1, 2], [F32, F32]),
        ("f32_16x16x1f32", &all[..], [16, 1, 4], [F32, F32]),
        ("f32_4x4x1f32", &all[..], [4, 1, 16], [F32, F32]),
        ("f32_32x32x2f32", &all[..], [32, 2, 1], [F32, F32]),
        ("f32_16x16x4f32", &all[..], [16, 4, 1], [F32, F32]),
        ("f32_32x32x4f16", &all[..], [32, 4, 2], [F16, F32]),
        ("f32_16x16x4f16", &all[..], [16, 4, 4], [F16, F32]),
        ("f32_4x4x4f16", &all[..], [4, 4, 16], [F16, F32]),
        ("f32_32x32x8f16", &all[..], [32, 8, 1], [F16, F32]),
        ("f32_16x16x16f16", &all[..], [16, 16, 1], [F16, F32]),
        ("f32_32x32x8bf16_1k", &all[..], [32, 8, 1], [Bf16, F32]),
        ("f32_16x16x16bf16_1k", &all[..], [16, 16, 1], [Bf16, F32]),
        ("i32_4x4x4i8", &all[..], [4, 4, 16], [I8, I32]),
        ("f64_16x16x4f64", &all[..], [16, 4, 1], [F64, F64]),
        ("f64_4x4x4f64", &all[..], [4, 4, 4], [F64, F64]),
        ("f32_16x16x8bf16", &all[..1], [16, 8, 1], [Bf16, F32]),
        ("i32_32x32x8i8", &all[..1], [32, 8, 1], [I8, I32]),
        ("i32_16x16x16i8", &all[..1], [16, 16, 1], [I8, I32]),
        ("i32_32x32x16_i8", &all[1..], [32, 16, 1], [I8, I32]),
        ("i32_16x16x32_i8", &all[1..], [16, 32, 1], [I8, I32]),
        ("f32_16x16x32_f16", &all[2..], [16, 32, 1], [F16, F32]),
        ("f32_32x32x16_bf16", &all[2..], [32, 16, 1], [Bf16, F32]),
        ("i32_16x16x64_i8", &all[2..], [16, 64, 1], [I8, I32]),
    ];
    let failures = all.into_iter().flat_map(|target| {
        let rows = table.iter().filter(|(_, targets, ..)| targets.contains(&target));
        let cases = rows.flat_map(|&(name, _, shape, types)| {
            ['v', 'a'].map(|file| mfma(&format!("v_mfma_{name}"), file, shape, types))
        });
        Setting::of(target).failures(&cases.collect::<Vec<_>>())
    });
    report(&failures.collect::<Vec<_>>());
}

/// The layouts are those of section 7.9 of the RDNA 3 manual, and of 7.12.2 of RDNA 4's.
fn wmma(setting: Setting, name: &str, modifiers: &str, types: [Type; 2]) -> Case {
    let (lanes, is_gfx11) = (setting.lanes(), setting.generation() == Generation::Gfx11);
    let chunks = lanes / 16;
    // Which 16 lanes hold the rows from 4 × `quarter` on.
    let chunk = |quarter: usize| if chunks == 2 { quarter / 2 } else { quarter % 2 * 2 + quarter / 2 };
    let input = |[_, i, k]: [usize; 3]| match types[0] {
        _ if is_gfx11 => ((0..chunks).map(|copy| copy * 16 + i).collect(), k),
        I8 => (vec![chunk(k / 4) * 16 + i], k % (16 / chunks)),
        _ => (vec![k / 4 % chunks * 16 + i], k / (4 * chunks) * 4 + k % 4),
    };
    let output = |[_, i, j]: [usize; 3]| match is_gfx11 {
        true => (i % chunks * 16 + j, i / chunks * if types[0] == types[1] { 2 } else { 1 }),
        false => (chunk(i / 4) * 16 + j, i % (16 / chunks)),
    };
    product(
        (&format!("v_wmma_{name}"), modifiers, 'v'),
        Shape { size: 16, depth: 16, blocks: 1 },
        types,
        lanes,
        input,
        output,
    )
}

#[test]
fn wmma_layouts() {
    if !has_llvm(&[22]) {
        return;
    }
    let table = [
        ("f32_16x16x16_f16", "", [F16, F32]),
        ("f32_16x16x16_bf16", "", [Bf16, F32]),
        ("f16_16x16x16_f16", "", [F16, F16]),
        ("bf16_16x16x16_bf16", "", [Bf16, Bf16]),
        ("i32_16x16x16_iu8", "neg_lo:[1,1,0]", [I8, I32]),
    ];
    let settings =
        ["gfx1100", "gfx1201"].map(|target| [false, true].map(|wave64| Setting { wave64, ..Setting::of(target) }));
    let failures = settings.as_flattened().iter().flat_map(|&setting| {
        setting.failures(&table.map(|(name, modifiers, types)| wmma(setting, name, modifiers, types)))
    });
    report(&failures.collect::<Vec<_>>());
}
