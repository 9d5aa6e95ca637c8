//! A kernel sees the launch that it was given, however its code object passes that.

use wavegauge::sim::{self, Argument, Launch};

use super::probe::{buffer, can_probe};
use crate::llvm;
use crate::support::has_llvm;

/// Each work-item writes what it was told, read as the device libraries read it.
const SOURCE: &str = "
#define AXIS(a, i) \
    uint item_##a = __builtin_amdgcn_workitem_id_##a(), group_##a = __builtin_amdgcn_workgroup_id_##a(); \
    uint block_##a = ((__constant ushort *)__builtin_amdgcn_dispatch_ptr())[2 + i]; \
    uint grid_##a = ((__constant uint *)__builtin_amdgcn_dispatch_ptr())[3 + i], a = group_##a * block_##a + item_##a;
__kernel void k(__global uint *out, uchar small, ulong wide, __local uint *shared) {
    AXIS(x, 0) AXIS(y, 1) AXIS(z, 2)
    uint place = (item_z * block_y + item_y) * block_x + item_x, stack[4] = {0};
    ((volatile uint *)stack)[x & 3] = small;
    // A generic pointer that the compiler cannot see through leads to LDS or to scratch.
    uint *volatile either = x & 1 ? (uint *)&shared[place] : (uint *)&stack[0];
    *either = (uint)(wide >> 32);
    out += 4 * ((z * grid_y + y) * grid_x + x);
    out[0] = item_x | item_y << 8 | item_z << 16;
    out[1] = group_x | group_y << 8 | group_z << 16;
    out[2] = (x & 1 ? shared[place] : stack[0]) + (x & 3 ? stack[x & 3] : small);
#if VERSION >= 5
    __constant uint *hidden = (__constant uint *)__builtin_amdgcn_implicitarg_ptr();
    out[3] = hidden[0] | ((__constant ushort *)hidden)[7] << 8 | ((__constant ushort *)hidden)[9] << 16 | ((__constant ushort *)hidden)[32] << 24;
#endif
}";

#[test]
fn ids_sizes_and_arguments_arrive() {
    if !can_probe() || !has_llvm(&[14, 22]) {
        return;
    }
    let (grid, block) = ([23, 7, 5], [10, 4, 3]);
    for (clang, target, version, flags) in [
        (14, "gfx900", 4, ""),
        (14, "gfx1030", 4, "-mwavefrontsize64"),
        (22, "gfx90a", 4, ""),
        (22, "gfx900", 5, "-Xclang -target-feature -Xclang +enable-flat-scratch"),
        (22, "gfx1030", 5, "-Xclang -target-feature -Xclang +enable-flat-scratch -mcumode"),
        (22, "gfx942", 6, "-mllvm -amdgpu-kernarg-preload-count=4"),
        (22, "gfx1100", 5, "-mwavefrontsize64"),
        (22, "gfx1201", 6, ""),
    ] {
        let line = format!(
            "clang-{clang} -x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu={target} -mcode-object-version={version} \
             -DVERSION={version} {flags} -nogpulib -O2 -c -o - -"
        );
        let program = llvm::decode(&llvm::pipe(&line, SOURCE).0);
        let values = [vec![7], (1000_u64 << 32).to_le_bytes().to_vec()].map(Argument::Value);
        let args = [&[Argument::Buffer(buffer(&[0; 4 * 23 * 7 * 5]))], &values[..], &[Argument::Local(480)]].concat();
        let launch = Launch { grid, block, dimensions: 3, dynamic_lds: 0, args, budget: None };
        let simulation = sim::simulate(&program, &program.entry("k").unwrap(), &launch);
        assert_eq!(simulation.message, None, "{line}");
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(&simulation.outputs[0].1);
        for (told, index) in words.chunks(4).zip(0_u32..) {
            let [x, y, z] = [index % 23, index / 23 % 7, index / 23 / 7];
            // Two whole blocks in x, a block of four in y, three left over in x, and three dimensions.
            let hidden = if version >= 5 { 0x0303_0402 } else { 0 };
            let packed = |[x, y, z]: [u32; 3]| x | y << 8 | z << 16;
            assert_eq!(told, [packed([x % 10, y % 4, z % 3]), packed([x / 10, y / 4, z / 3]), 1007, hidden], "{line}");
        }
    }
}

#[test]
fn every_sibling_of_the_seven_targets_is_simulated() {
    if !has_llvm(&[22]) {
        return;
    }
    let is_static_only = |name: &str| name.starts_with("gfx8") || name.starts_with("gfx125");
    for name in llvm::targets() {
        assert_eq!(wavegauge::isa::Target::named(&name).unwrap().simulated(), !is_static_only(&name), "{name}");
    }
}
