//! OpenCL and HIP source, and the device libraries.

use super::*;
use crate::support::has_llvm;

const BUILT_INS: &str = "kernel void root(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    float whole, *generic_pointer = out;
    vstore4(sqrt(vload4(i, (const float *)in)) + fract(exp(in[i]), &whole), i, generic_pointer);
}
";

/// The installed libraries, as the tests of tools judge a missing one.
fn device_libs(sandbox: &Sandbox) -> Option<String> {
    let found = sandbox.json(&words("doctor --llvm 22"));
    let folder = found["device_libs"][0].as_str().map(|line| line.split(" (").next().unwrap().to_owned());
    folder.or_else(|| tool("rocm-device-libs").and(None))
}

#[test]
fn built_ins_come_from_the_device_libraries_on_old_and_new_compilers() {
    let sandbox = Sandbox::new();
    if !has_llvm(&[19, 22]) || device_libs(&sandbox).is_none() {
        return;
    }
    sandbox.write("root.cl", BUILT_INS);
    for major in [19, 22] {
        let row = row(&sandbox, &format!("root.cl --llvm {major} --target gfx1030"));
        // A call would reserve 32 or more registers.
        assert!(row["status"] == "ok" && row["metrics"]["vgprs"].as_u64().unwrap() < 32, "{row:#}");
        assert_eq!(row["metrics"]["scratch_bytes"], 0);
    }
}

#[test]
fn unresolved_calls_are_reported_and_never_measured() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox
        .write("calls.cl", format!("{SCALE}int helper(int);\nkernel void calls(global int *p) {{ *p = helper(*p); }}"));
    let rows = rows(&sandbox, "calls.cl --llvm 22 --target gfx1030");
    assert_fails(&rows[0], "compile-error", &["undefined: helper"]);
    assert_eq!(rows[1]["status"], "ok");

    sandbox.write("root.cl", BUILT_INS);
    shell(&sandbox, "clang-22 -cl-std=CL2.0 --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O3 -c root.cl");
    assert_fails(&row(&sandbox, "root.o"), "compile-error", &["get_global_id"]);
    sandbox.write("libs/ocml.bc", "");
    let lacking = row(&sandbox, "root.cl --llvm 22 --target gfx1100 --device-libs libs");
    assert_fails(&lacking, "skipped", &["get_global_id", "lack gfx1100", "--device-libs"]);
}

#[test]
fn a_kernel_has_one_row_though_clang_emits_it_twice() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("swap.cl", "kernel void swap(global int *p) { volatile local int l[64]; l[*p] = 1; *p = l[3]; }");
    let row = row(&sandbox, "swap.cl --llvm 22 --target gfx1030");
    assert_eq!((&row["kernel"], &row["metrics"]["lds_bytes"]), (&"swap".into(), &256.into()));
}

const HIP: &str = "namespace ns { template <class T> __global__ void twice(T *p) { *p += *p; } }
template __global__ void ns::twice<float>(float *);
__global__ void fill(int *p) { *p = 1; }
__global__ void fill(double *p, unsigned n) { p[n] = 1; }
";
const HIP_NAMES: [&str; 3] = ["fill(double*, unsigned int)", "fill(int*)", "ns::twice<float>"];

#[test]
fn hip_names_are_demangled_and_can_be_filtered() {
    if !has_llvm(&[13, 22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.hip", HIP);
    for major in [13, 22] {
        assert_eq!(fields(&rows(&sandbox, &format!("k.hip --llvm {major} --target gfx90a")), &["kernel"]), HIP_NAMES);
    }
    assert_eq!(row(&sandbox, "k.hip --target gfx90a -k ns::*")["kernel"], HIP_NAMES[2]);
    assert_has(&sandbox.refused(&words("run k.hip --target gfx90a -k nothing*")), &["no kernel matches"]);
}

#[test]
fn a_fat_binary_gives_each_of_its_targets() {
    if !has_llvm(&[22]) || tool("ld.lld-22").is_none() || tool("clang-offload-bundler-22").is_none() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.hip", HIP.replace("__global__", "__attribute__((global))"));
    let clang = "clang-22 -x hip -O3 -nogpulib -nogpuinc --offload-arch=gfx90a --offload-arch=gfx1100";
    sandbox.write("launch.h", "struct dim3 { unsigned x, y, z; };\nextern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);");
    shell(&sandbox, &format!("{clang} --cuda-device-only k.hip -o plain.hipfb"));
    shell(&sandbox, &format!("{clang} --offload-compress -include launch.h -c k.hip -o host.o"));
    let source = fields(&rows(&sandbox, "k.hip --llvm 22 --target gfx90a,gfx1100"), &["target", "kernel", "code"]);
    for file in ["plain.hipfb", "host.o"] {
        assert_eq!(fields(&rows(&sandbox, file), &["target", "kernel", "code"]), source, "{file}");
    }
    assert_eq!(fields(&rows(&sandbox, "host.o --target gfx90a"), &["kernel"]), HIP_NAMES);
    assert_has(&sandbox.refused(&words("run host.o --target gfx900")), &["host.o", "gfx1100, gfx90a"]);
}

#[test]
fn init_writes_a_manifest_that_runs_as_it_is() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    let many = "typedef struct { int a; char b; } pair;
        __attribute__((reqd_work_group_size(8, 4, 1)))
        kernel void many(global float4 *v, local int *l, float3 t, pair p, uchar c, ulong n) { *l = p.a; v[c].xyz = t + n; }
        kernel void picture(read_only image2d_t image) {}";
    sandbox.write("code/k.cl", format!("{SCALE}{many}"));
    sandbox.write("code/k.hip", HIP);
    sandbox.write("suite/.keep", "");
    let init = words("init code --llvm 22 --out suite/suite.toml");
    sandbox.ok(&init);
    let manifest = fs::read_to_string(sandbox.path().join("suite/suite.toml")).unwrap();
    assert_has(&manifest, &["\"../code/k.cl\"", "block = [8, 4]", "{ f32 = 1.0 }", "type = \"f64\"", "kind `image`"]);
    let rows = rows(&sandbox, "suite --llvm 22 --target gfx1030");
    assert_eq!(rows.iter().filter(|row| row["launch"].is_string()).count(), 5, "{manifest}");
    assert!(
        rows.len() == 6 && rows.iter().all(|row| row["status"] == "ok" || row["status"] == "unsupported"),
        "{rows:#?}"
    );

    sandbox.write("suite/suite.toml", "edited");
    assert_has(&sandbox.refused(&init), &["exists", "--out"]);
    assert_eq!(fs::read(sandbox.path().join("suite/suite.toml")).unwrap(), b"edited");
}
