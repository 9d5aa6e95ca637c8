//! LLVM's sequences for division and square root must round as IEEE 754 does, which is how the host rounds.

use half::f16;

use super::kernel::{launch, report};
use crate::llvm::{decode, pipe};
use crate::support::{Random, TARGETS, has_llvm};

struct Format {
    name: &'static str,
    bits: u32,
    fraction: u32,
    widen: fn(u64) -> f64,
    /// A quotient or a root that is rounded to f64 first still rounds rightly to the narrower types.
    narrow: fn(f64) -> u64,
}

const FORMATS: [Format; 3] = [
    Format {
        name: "half",
        bits: 16,
        fraction: 10,
        widen: |bits| f16::from_bits(bits as u16).to_f64(),
        narrow: |value| f16::from_f32(value as f32).to_bits().into(),
    },
    Format {
        name: "float",
        bits: 32,
        fraction: 23,
        widen: |bits| f32::from_bits(bits as u32).into(),
        narrow: |value| (value as f32).to_bits().into(),
    },
    Format { name: "double", bits: 64, fraction: 52, widen: f64::from_bits, narrow: f64::to_bits },
];
const COUNT: usize = 8192;

impl Format {
    /// Every pair of the values at the edges of the format, and then random bits.
    fn pairs(&self) -> Vec<[u64; 2]> {
        let (one, sign) = (1_u64 << self.fraction, 1_u64 << (self.bits - 1));
        let top = (sign >> self.fraction) - 1;
        let exponents = [0, 1, 2, top / 8, top / 2 - 1, top / 2, top - top / 8, top - 2, top - 1, top];
        let sizes = exponents
            .into_iter()
            .flat_map(|exponent| [0, 1, one / 2, one - 1].map(|fraction| exponent * one + fraction));
        let edges: Vec<_> = sizes.flat_map(|size| [size, size | sign]).collect();
        let mut pairs: Vec<_> = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])).collect();
        let mut random = Random::new(4);
        pairs.resize_with(COUNT, || [(); 2].map(|()| random.bits() >> (64 - self.bits)));
        pairs
    }

    /// A kernel that replaces each pair with its quotient and the first's root. Each value has eight bytes.
    fn kernel(&self) -> String {
        let (name, bits) = (self.name, self.bits);
        format!(
            "declare {name} @llvm.sqrt.f{bits}({name})
             define amdgpu_kernel void @{name}(ptr addrspace(1) %pairs) {{
               %item = call i32 @llvm.amdgcn.workitem.id.x()
               %group = call i32 @llvm.amdgcn.workgroup.id.x()
               %first = getelementptr [256 x [2 x i64]], ptr addrspace(1) %pairs, i32 %group, i32 %item
               %second = getelementptr i64, ptr addrspace(1) %first, i32 1
               %a = load {name}, ptr addrspace(1) %first
               %b = load {name}, ptr addrspace(1) %second
               %quotient = fdiv {name} %a, %b
               %root = call {name} @llvm.sqrt.f{bits}({name} %a)
               store {name} %quotient, ptr addrspace(1) %first
               store {name} %root, ptr addrspace(1) %second
               ret void
             }}\n"
        )
    }
}

#[test]
fn quotients_and_roots_are_correctly_rounded() {
    if !has_llvm(&[22]) {
        return;
    }
    let module: String = FORMATS.iter().map(Format::kernel).collect();
    let mut failures = Vec::new();
    for target in TARGETS {
        let program =
            decode(&pipe(&format!("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={target} -filetype=obj"), &module).0);
        for format in &FORMATS {
            let pairs = format.pairs();
            let mut buffers = [bytemuck::pod_collect_to_vec(&pairs)];
            launch(&program, format.name, [COUNT as u32, 256], &mut buffers).unwrap();
            let results: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(&buffers[0]);
            for (place, operation) in ["quotient", "root"].into_iter().enumerate() {
                let wrong = pairs.iter().zip(&results).filter_map(|(pair, found)| {
                    let ([a, b], found) = (pair.map(format.widen), found[place]);
                    let exact = [a / b, a.sqrt()][place];
                    let is_right =
                        if exact.is_nan() { (format.widen)(found).is_nan() } else { found == (format.narrow)(exact) };
                    (!is_right).then(|| format!("{pair:x?} gives {found:x}, not {:x}", (format.narrow)(exact)))
                });
                let wrong: Vec<_> = wrong.collect();
                if !wrong.is_empty() {
                    failures.push(format!(
                        "{target}: {} of {}'s {operation}s, as {:?}",
                        wrong.len(),
                        format.name,
                        &wrong[..wrong.len().min(4)]
                    ));
                }
            }
        }
    }
    report(&failures);
}
