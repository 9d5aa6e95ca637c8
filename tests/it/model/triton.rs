//! Triton's matrix kernels, which use MFMA, loads straight to LDS and transposing loads, give the right product.

use half::f16;
use wavegauge::data::{Element, Tolerance};
use wavegauge::sim::{self, Argument, Buffer, Launch};

use super::probe::can_probe;
use crate::llvm;
use crate::support::case;

const SIZE: usize = 128;

#[test]
fn tiles_are_multiplied() {
    if !can_probe() {
        return;
    }
    // Small whole numbers, so that every sum is exact.
    let [a, b] = [7, 11].map(|step| (0..SIZE * SIZE).map(|at| (at * at / step % 5) as f32 - 2.0).collect::<Vec<_>>());
    let product = (0..SIZE * SIZE).map(|at| (0..SIZE).map(|k| a[at / SIZE * SIZE + k] * b[k * SIZE + at % SIZE]).sum());
    let halves = |values: Vec<f32>| values.into_iter().flat_map(|value| f16::from_f32(value).to_le_bytes()).collect();
    let buffer = |bytes, expected| {
        Argument::Buffer(Buffer { element: Element::F16, bytes, expected, tolerance: Tolerance::default() })
    };
    let result = buffer(vec![0; 2 * SIZE * SIZE].into(), Some(halves(product.collect())));
    let size = Argument::Value((SIZE as u32).to_le_bytes().into());
    let args = [buffer(halves(a), None), buffer(halves(b), None), result, size.clone(), size];
    for (file, unused_pointers) in [("tilemul128.gfx942.hsaco", 0), ("tilemul128.gfx950.hsaco", 2)] {
        let program = llvm::decode(&std::fs::read(case(&format!("triton/{file}"))).unwrap());
        let args = [&args[..], &vec![Argument::Value(vec![0; 8]); unused_pointers]].concat();
        let launch =
            Launch { grid: [256, 1, 1], block: [256, 1, 1], dimensions: 1, dynamic_lds: 64 << 10, args, budget: None };
        assert_eq!(sim::simulate(&program, &program.entry("tilemul").unwrap(), &launch).message, None, "{file}");
    }
}
