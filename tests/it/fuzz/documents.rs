//! The files that people write, and those that other tools do.

use std::fs;

use wavegauge::compare::policy::Policy;
use wavegauge::compare::{Comparison, gate};
use wavegauge::exchange::{Import, Naming};
use wavegauge::metric::Metric;
use wavegauge::record::{KernelResult, Run};
use wavegauge::suite::{Expectations, Suite};
use wavegauge::toolchain::ir::Ir;

use super::fuzz;
use super::mutate::{Texts, binary};
use crate::statics::CALLS;
use crate::support::{Sandbox, case};

const MANIFEST: &str = r#"name = "mine"
targets = ["gfx1030", "gfx9*"]
clang_args = ["-DN=4"]

[[kernel]]
name = "k"
label = "first"
source = "k.ll"
opt = true
targets = ["gfx11*"]
grid = [8, 2, 1]
block = [4, 2, 1]
lds = 64
budget = 1000
args = [
  { file = "in.npy", expect = "in.npy", rtol = 1e-4, atol = 0 },
  { zeros = 16, type = "f32" },
  { fill = 3, type = "i8", value = -5 },
  { iota = 9, type = "f16", start = 0.5, step = 2 },
  { iota = 9, type = "u64", start = 7, step = -1 },
  { random = 5, type = "i64", seed = 1, min = -3, max = 3 },
  { random = 5, type = "bf16", min = 1.5, max = 2 },
  { values = [1, 2], type = "u16" },
  { f64 = [1, 0.5] },
  { u32 = 64 },
  { local = 128 },
]

[[kernel]]
source = "k.ll"
llc_args = ["-O1"]
"#;

/// Loads a manifest and its array, one of which is the input.
fn suite_with(file: &'static str) -> impl Fn(&[u8]) -> bool {
    let sandbox = Sandbox::new();
    let manifest = sandbox.write("suite.toml", MANIFEST);
    sandbox.write("k.ll", "");
    sandbox.write("in.npy", fs::read(case("udiv/in.npy")).unwrap());
    move |input| {
        sandbox.write(file, input);
        let Ok(suite) = Suite::load(&manifest, Expectations::Read) else { return false };
        suite
            .kernels
            .iter()
            .filter_map(|kernel| kernel.plan.as_ref())
            .for_each(|plan| drop((plan.launch(), plan.encode())));
        true
    }
}

#[test]
fn manifests() {
    let texts = Texts::new([MANIFEST]);
    fuzz("manifests", 500, move |random| texts.mutated(random), suite_with("suite.toml"));
}

#[test]
fn arrays() {
    let whole = fs::read(case("udiv/in.npy")).unwrap();
    let end = whole.iter().position(|&byte| byte == b'}').unwrap() + 1;
    let texts = Texts::new([str::from_utf8(&whole[10..end]).unwrap()]);
    let make = move |random: &mut _| {
        let header = [texts.mutated(random), b"\n".into()].concat();
        let file = [&whole[..8], &(header.len() as u16).to_le_bytes(), &header, &whole[128..]].concat();
        if random.below(4) == 0 { binary(&[file], random) } else { file }
    };
    fuzz("arrays", 300, make, suite_with("in.npy"));
}

#[test]
fn an_array_header_of_nested_brackets_is_refused() {
    let file = [&b"\x93NUMPY\x01\x00\x64\x00"[..], &[b'{'; 100]].concat();
    assert!(!suite_with("in.npy")(&file));
}

#[test]
fn ir_outlines() {
    let read = |name| fs::read_to_string(case(name)).unwrap();
    let attributes = "; RUN: llc -mcpu=gfx900 < %s\ndefine void @\"a b\"() #0 {\n  ret void\n}\nattributes #0 = { \"target-cpu\"=\"gfx906\" }\n";
    let texts = Texts::new([CALLS.to_owned(), read("waterfall_in_loop.ll"), read("tail_store.ll") + attributes]);
    fuzz(
        "ir_outlines",
        500,
        move |random| texts.mutated(random),
        |input| {
            let ir = Ir::new(String::from_utf8_lossy(input).into_owned());
            let _ = (ir.triple(), ir.has_shaders(), ir.processors(), ir.run_line_processor(), ir.bodies().count());
            let entries = ir.entries();
            drop((ir.only(entries.iter().copied().take(1)), ir.retargeted("gfx1100")));
            !entries.is_empty()
        },
    );
}

fn run_of(results: Vec<KernelResult>) -> Run {
    let mut run = Run { results: results.into_iter().map(Into::into).collect(), ..Run::default() };
    run.results.sort_by(|a, b| a.key().cmp(&b.key()));
    run
}

const POLICY: &str = r#"[limits]
cycles = { percent = 3 }
vgprs = { percent = 10, floor = 2 }
instructions = { geomean = 0.5 }

[[override]]
kernel = "s/k*"
target = "gfx1[01]*"
limits.instructions = { percent = 8 }
limits.sgpr_spills = { off = true }

[[waiver]]
kernel = "s/{k0,k1}"
target = "gfx1100"
allow = "cycles"
bound = "8%"
reason = "A hazard needs a wait."
"#;

#[test]
fn policies() {
    let run = |figures: [u64; 3]| {
        let row = |(number, figure): (usize, u64)| KernelResult {
            metrics: Metric::ALL.iter().map(|&metric| (metric, figure)).collect(),
            ..KernelResult::new("s", format!("k{number}"), "gfx1100")
        };
        run_of(figures.into_iter().enumerate().map(row).collect())
    };
    let comparison = Comparison::of(&run([0, 100, 9]), &run([5, 107, 0]), &|_| Ok(None)).unwrap();
    let texts = Texts::new([POLICY]);
    fuzz(
        "policies",
        1000,
        move |random| texts.mutated(random),
        move |input| {
            Policy::parse("policy.toml", &String::from_utf8_lossy(input))
                .and_then(|policy| gate::judge(&comparison, &policy))
                .is_ok()
        },
    );
}

const REPORTS: [&str; 4] = [
    r#"{"tests": [{"name": "suite :: a/b.test", "code": "PASS", "metrics": {"exec_time": 1.5, "hash": "12", "vgprs": 64}},
        {"name": "s/c@gfx942", "code": "FAIL", "output": "no"}]}"#,
    r#"{"context": {"date": "2024-01-02T03:04:05+00:00"}, "benchmarks": [
        {"name": "BM/8", "run_name": "BM/8", "run_type": "iteration", "real_time": 2.5, "cpu_time": 2, "time_unit": "us", "n": NaN},
        {"name": "BM/8", "run_name": "BM/8", "run_type": "iteration", "real_time": 3, "cpu_time": 4, "time_unit": "s"},
        {"name": "BM_median", "run_name": "BM", "aggregate_name": "median", "real_time": 8, "time_unit": "ms"},
        {"name": "bad", "error_occurred": true, "error_message": "none"}]}"#,
    r#"{"format_version": "2", "machine": {"name": "gfx942"}, "run": {"llvm_project_revision": "15", "start_time": "1970-01-02 00:00:10"},
        "tests": [{"name": "s/a", "cycles": [900.0], "score": [1, 2, 3, 4]}, {"name": "s/b", "compile_status": 1, "execution_status": [0, 1]}]}"#,
    r#"{"Machine": {"Name": "m"}, "Run": {"Start Time": "2020-01-02 00:00:10", "Info": {"tag": "nts", "run_order": "4"}},
        "Tests": [{"Name": "nts.a/b.exec", "Data": [1.5, 2]}, {"Name": "nts.a/b.compile.status", "Data": [1]}]}"#,
];

#[test]
fn imports() {
    let sandbox = Sandbox::new();
    sandbox.write("report.json", REPORTS[2]);
    sandbox.ok(&["import", "report.json"]);
    let own = sandbox.ok(&["export", "1", "--as", "json"]);
    let read = |input: &[u8]| {
        let mut import = Import::default();
        import.add(input).and_then(|()| import.finish(&Naming::default(), 0)).map(|run| run_of(run.results))
    };
    let seeds = REPORTS.into_iter().chain([&*own]);
    let bases: Vec<_> = seeds.clone().map(|seed| read(seed.as_bytes()).unwrap()).collect();
    let texts = Texts::new(seeds);
    fuzz(
        "imports",
        2000,
        move |random| texts.mutated(random),
        move |input| {
            let Ok(head) = read(input) else { return false };
            for base in &bases {
                drop(
                    Comparison::of(base, &head, &|_| Ok(None))
                        .and_then(|comparison| gate::judge(&comparison, &Policy::default())),
                );
            }
            true
        },
    );
}
