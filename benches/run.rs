//! What `wavegauge run` costs beside the compiler's own commands, and how that cost grows. It needs Linux.
//!
//! `cargo bench --bench run [-- overhead|scaling]`; `LLVM=19` and `ROUNDS=5` change the defaults.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use tempfile::TempDir;
use wavegauge::harness::DEFAULT_TARGETS;
use wavegauge::record::median;
use wavegauge::suite::{self, Language, Source};

#[derive(Clone, Copy)]
struct Cost {
    clock: f64,
    /// Processor time, with that of child processes.
    cpu: f64,
    /// Peak memory of wavegauge alone.
    mebibytes: f64,
}

fn main() -> Result<()> {
    let llvm = env::var("LLVM").unwrap_or("22".into());
    let rounds = env::var("ROUNDS").map_or(Ok(3), |rounds| rounds.parse())?;
    let chosen = env::args().skip(1).find(|word| !word.starts_with('-'));
    if chosen.as_deref().is_none_or(|part| part == "overhead") {
        overhead(&llvm, rounds)?;
    }
    if chosen.as_deref().is_none_or(|part| part == "scaling") {
        scaling(&llvm)?;
    }
    Ok(())
}

fn overhead(llvm: &str, rounds: usize) -> Result<()> {
    let work = TempDir::new()?;
    let compiles = builtin_compiles(llvm, work.path())?;
    let mut costs: [Vec<Cost>; 3] = Default::default();
    for round in 0..rounds {
        costs[0].push(bare(&compiles)?);
        for costs in &mut costs[1..] {
            costs.push(wavegauge(work.path(), &["--llvm", llvm, "--db", &format!("{round}.db")])?);
        }
    }
    println!("{} compiles on {} processors, medians of {rounds}", compiles.len(), rayon::current_num_threads());
    for (name, these) in ["bare commands", "run, nothing cached", "run, code unchanged"].into_iter().zip(&costs) {
        let middle = |figure: &dyn Fn(&Cost, &Cost) -> f64| {
            median(&these.iter().zip(&costs[0]).map(|(this, bare)| figure(this, bare)).collect::<Vec<_>>())
                .unwrap_or(0.0)
        };
        println!(
            "{name:20} clock {:6.1} s ({:.2}×)   CPU {:6.1} s ({:.2}×)   {:4.0} MiB beside the compilers",
            middle(&|this, _| this.clock),
            middle(&|this, bare| this.clock / bare.clock),
            middle(&|this, _| this.cpu),
            middle(&|this, bare| this.cpu / bare.cpu),
            middle(&|this, _| this.mebibytes),
        );
    }
    Ok(())
}

/// The commands that compile each file of the built-in suites for each default target.
fn builtin_compiles(llvm: &str, work: &Path) -> Result<Vec<Vec<Command>>> {
    let (suites, mut compiles) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("suites"), Vec::new());
    for suite in suite::find(&[])? {
        let named = suite.kernels.iter().map(|kernel| (&kernel.source, &kernel.targets));
        let mut seen = BTreeSet::new();
        for (source, only) in named.chain(suite.files.iter().map(|file| (&file.source, &file.targets))) {
            for target in DEFAULT_TARGETS {
                let is_meant = only.is_empty() || only.iter().any(|it| it.name == target);
                if is_meant && seen.insert((&source.file, &source.clang_args, &source.llc_args, target)) {
                    let output = work.join(compiles.len().to_string());
                    compiles.push(commands(llvm, &suites.join(&*suite.name), source, target, &output));
                }
            }
        }
    }
    Ok(compiles)
}

fn commands(llvm: &str, folder: &Path, source: &Source, target: &str, output: &Path) -> Vec<Command> {
    let (mut input, mut commands, mcpu) = (folder.join(&*source.file), Vec::new(), format!("-mcpu={target}"));
    let mut llc = Command::new(format!("llc-{llvm}"));
    if matches!(source.language, Language::OpenCl | Language::Hip) {
        let mut clang = Command::new(format!("clang-{llvm}"));
        match source.language {
            Language::Hip => clang.args(["--cuda-device-only", "-nogpuinc", &format!("--offload-arch={target}")]),
            _ => clang.args(["-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa", &mcpu]),
        };
        clang.current_dir(folder).args(["-O3", "-nogpulib", "-I../include", "-c", "-emit-llvm"]);
        clang.args(&source.clang_args).arg(&input);
        input = output.with_extension("bc");
        clang.arg("-o").arg(&input);
        commands.push(clang);
        let for_llvm = source.clang_args.windows(2).filter(|pair| pair[0] == "-mllvm").map(|pair| &pair[1]);
        llc.args(for_llvm).args((!source.clang_args.iter().any(|flag| flag == "-O0")).then_some("-O3"));
    }
    llc.args([&mcpu, "-filetype=obj", "-verify-machineinstrs"]).args(&source.llc_args).arg(input).arg("-o").arg(output);
    commands.push(llc);
    commands
}

/// Ten times the kernels, and ten times the instructions in one.
fn scaling(llvm: &str) -> Result<()> {
    println!("files × kernels × steps   llc's CPU   wavegauge's own, nothing cached   code unchanged");
    for (files, kernels, steps) in [(20, 10, 100), (200, 10, 100), (1, 2000, 100), (1, 1, 2000), (1, 1, 20_000)] {
        let work = TempDir::new()?;
        let (code, mut compiles) = (work.path().join("code"), Vec::new());
        fs::create_dir(&code)?;
        for file in 0..files {
            let name = format!("{file}.ll");
            fs::write(work.path().join(&name), module(file, kernels, steps)?)?;
            let source =
                Source { file: name.into(), language: Language::Ir, clang_args: vec![], llc_args: vec![], opt: false };
            compiles.push(commands(llvm, work.path(), &source, "gfx1100", &code.join(format!("{file}.o"))));
        }
        let compiler = bare(&compiles)?;
        // Given finished code, a run is all that wavegauge adds to the compiler.
        let (cold, warm) = (wavegauge(work.path(), &["code"])?, wavegauge(work.path(), &["code"])?);
        println!(
            "{files:5} × {kernels:7} × {steps:5}   {:7.2} s   {:16.3} s, {:4.0} MiB   {:12.3} s",
            compiler.cpu, cold.cpu, cold.mebibytes, warm.cpu
        );
    }
    Ok(())
}

/// Kernels that all differ, each a chain of arithmetic with a branch and a store every 50 steps.
fn module(file: usize, kernels: usize, steps: usize) -> Result<String> {
    let mut text = String::from("target triple = \"amdgcn-amd-amdhsa\"\ndeclare i32 @llvm.amdgcn.workitem.id.x()\n");
    for kernel in 0..kernels {
        writeln!(text, "define amdgpu_kernel void @k{kernel}(i32 addrspace(1)* %p) {{")?;
        writeln!(text, "  %v0 = call i32 @llvm.amdgcn.workitem.id.x()")?;
        for step in 0..steps {
            let (operation, next) = (["mul", "xor", "add"][step % 3], step + 1);
            writeln!(text, "  %v{next} = {operation} i32 %v{step}, {}", 101 + 2 * (step + kernel + 7919 * file))?;
            if next % 50 == 0 {
                writeln!(
                    text,
                    "  %c{next} = icmp ult i32 %v{next}, 999\n  br i1 %c{next}, label %s{next}, label %n{next}"
                )?;
                writeln!(
                    text,
                    "s{next}:\n  store volatile i32 %v{next}, i32 addrspace(1)* %p\n  br label %n{next}\nn{next}:"
                )?;
            }
        }
        writeln!(text, "  ret void\n}}")?;
    }
    Ok(text)
}

fn bare(compiles: &[Vec<Command>]) -> Result<Cost> {
    cost(|| {
        compiles.iter().par_bridge().flat_map_iter(|commands| commands).try_for_each(|command| {
            let folder = command.get_current_dir().unwrap_or(Path::new("."));
            let output = Command::new(command.get_program()).args(command.get_args()).current_dir(folder).output()?;
            ensure!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
            Ok(())
        })?;
        Ok(0.0)
    })
}

fn wavegauge(folder: &Path, args: &[&str]) -> Result<Cost> {
    cost(|| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavegauge"));
        let mut child = command.current_dir(folder).arg("run").args(args).stdout(Stdio::null()).spawn()?;
        let mut peak = 0.0;
        loop {
            let status = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
            let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
            peak = field.and_then(|kibibytes| kibibytes.parse().ok()).unwrap_or(peak);
            if let Some(status) = child.try_wait()? {
                ensure!(status.success(), "the run failed");
                return Ok(peak / 1024.0);
            }
            thread::sleep(Duration::from_millis(5));
        }
    })
}

fn cost(work: impl FnOnce() -> Result<f64>) -> Result<Cost> {
    let children_cpu = || {
        // SAFETY: `rusage` is plain data, and the pointer is to a local.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum::<f64>()
    };
    let (start, before) = (Instant::now(), children_cpu());
    let mebibytes = work()?;
    Ok(Cost { clock: start.elapsed().as_secs_f64(), cpu: children_cpu() - before, mebibytes })
}
