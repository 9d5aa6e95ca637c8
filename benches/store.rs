//! The store, comparisons and git history at scale, through the real binary. Times are CPU time, user and system.
//!
//!     cargo bench --bench store [-- compare|history|git]
//!
//! Peers are measured too where `COMPARE_PY` names llvm-test-suite's compare.py, and `LNT` names the `lnt` program.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fmt};

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::TempDir;
use wavegauge::metric::Metric::{self, *};
use wavegauge::record::{KernelResult, NewRun, RunInfo};
use wavegauge::store::Store;
use wavegauge::toolchain::{Limits, process};

const METRICS: [Metric; 10] = [Instructions, CodeBytes, Valu, Salu, Copies, Waitcnts, Vgprs, Sgprs, Occupancy, Cycles];

fn main() -> Result<()> {
    type Section = (&'static str, fn(&Path) -> Result<()>);
    let sections: [Section; 3] = [("compare", compare), ("git", git), ("history", history)];
    let chosen: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (_, section) in sections.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name)) {
        section(TempDir::new()?.path())?;
    }
    Ok(())
}

/// Made-up figures, of which one kernel in fifty changes from run to run.
struct Figures {
    kernels: Vec<[u64; METRICS.len()]>,
    random: u64,
}

impl Figures {
    fn new(kernels: usize) -> Figures {
        let mut figures = Figures { kernels: Vec::new(), random: 1 };
        figures.kernels = (0..kernels).map(|_| METRICS.map(|_| 20 + figures.below(5000))).collect();
        figures
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random >> 33) % limit
    }

    fn change(&mut self, count: usize) {
        for _ in 0..count {
            let kernel = self.below(self.kernels.len() as u64) as usize;
            self.kernels[kernel] = self.kernels[kernel].map(|value| (value + self.below(21)).max(11) - 10);
        }
    }

    fn write_tests(&self, path: &Path, start: &str, test: impl Fn(String, String) -> String) -> Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        for (index, values) in self.kernels.iter().enumerate() {
            let figures: Vec<_> =
                METRICS.iter().zip(values).map(|(name, value)| format!("\"{name}\":{value}")).collect();
            let before = if index == 0 { format!("{{{start}\"tests\":[") } else { ",".to_owned() };
            write!(out, "{before}{}", test(format!("\"name\":\"suite/kernel_{index}\""), figures.join(",")))?;
        }
        Ok(write!(out, "]}}")?)
    }

    fn write_lit(&self, path: &Path) -> Result<()> {
        self.write_tests(path, "", |name, figures| format!("{{{name},\"code\":\"PASS\",\"metrics\":{{{figures}}}}}"))
    }

    fn write_lnt(&self, path: &Path, run: usize) -> Result<()> {
        let start = format!(
            r#""format_version":"2","machine":{{"name":"gfx942"}},
            "run":{{"llvm_project_revision":"{run}","start_time":"2026-01-01 00:00:00","end_time":"2026-01-01 00:00:00"}},"#
        );
        self.write_tests(path, &start, |name, figures| format!("{{{name},{figures}}}"))
    }

    /// What an import of [`Figures::write_lnt`] stores.
    fn run(&self) -> NewRun {
        let row = |(index, values): (usize, &[u64; METRICS.len()])| KernelResult {
            metrics: METRICS.into_iter().zip(*values).collect(),
            ..KernelResult::new("suite", format!("kernel_{index}"), "gfx942")
        };
        let info = RunInfo { time: jiff::Timestamp::now().as_second(), ..RunInfo::default() };
        NewRun { info, results: self.kernels.iter().enumerate().map(row).collect(), ..NewRun::default() }
    }
}

#[derive(Clone, Copy)]
struct Cost {
    milliseconds: f64,
    peak_bytes: Option<u64>,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} ms", self.milliseconds)?;
        self.peak_bytes.map_or(Ok(()), |bytes| write!(f, ", {} MiB", bytes >> 20))
    }
}

fn cost(folder: &Path, program: &str, args: &[&str]) -> Result<Cost> {
    let mut command = Command::new(program);
    command.current_dir(folder).env_remove("WAVEGAUGE_DB").args(args);
    let finished =
        process::run_with(&mut command, Limits::default(), Some(File::create(folder.join("out"))?), &mut |_| {})?;
    ensure!(finished.succeeded(), "{program} {args:?} failed:\n{}", finished.log);
    Ok(Cost { milliseconds: finished.cpu.as_secs_f64() * 1e3, peak_bytes: finished.peak_bytes })
}

fn ours(folder: &Path, args: &[&str]) -> Result<Cost> {
    cost(folder, env!("CARGO_BIN_EXE_wavegauge"), args)
}

/// The median of five.
fn typical(mut measure: impl FnMut() -> Result<Cost>) -> Result<Cost> {
    Ok(middle((0..5).map(|_| measure()).collect::<Result<_>>()?))
}

fn middle(mut costs: Vec<Cost>) -> Cost {
    costs.sort_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
    costs[costs.len() / 2]
}

fn compare(folder: &Path) -> Result<()> {
    let mut figures = Figures::new(50_000);
    for (name, changes) in [("base", 0), ("few", 1000), ("all", 500_000)] {
        figures.change(changes);
        figures.write_lit(&folder.join(format!("{name}.json")))?;
        println!(
            "import 50,000 kernels ({name}): {}",
            ours(folder, &["import", &format!("{name}.json"), "--label", name])?
        );
    }
    for head in ["few", "all"] {
        let own = typical(|| ours(folder, &["compare", "base", head]))?;
        println!("compare 50,000 kernels, of which {head} changed: {own}");
        if let Ok(script) = env::var("COMPARE_PY") {
            let peer =
                typical(|| cost(folder, "python3", &[&script, "-m", "cycles", "base.json", &format!("{head}.json")]))?;
            println!(
                "  compare.py, for one metric of the ten: {peer}; {:.1} times ours",
                peer.milliseconds / own.milliseconds
            );
        }
    }
    Ok(())
}

fn history(folder: &Path) -> Result<()> {
    const RUNS: usize = 10_000;
    let mut figures = Figures::new(2000);
    figures.write_lnt(&folder.join("run.json"), 0)?;
    let first = typical(|| {
        let cost = ours(folder, &["import", "run.json", "--db", "first.db"]);
        fs::remove_file(folder.join("first.db"))?;
        cost
    })?;
    println!("first import of 2,000 kernels: {first}");
    if let Ok(lnt) = env::var("LNT") {
        let metrics = METRICS.map(|metric| json!({ "name": metric.name(), "type": "Real" }));
        let order = json!([{ "name": "llvm_project_revision", "order": true }]);
        let schema = json!({ "format_version": "2", "name": "gpu", "metrics": metrics, "run_fields": order });
        cost(folder, &lnt, &["create", "lnt"])?;
        fs::write(folder.join("lnt/schemas/gpu.yaml"), schema.to_string())?;
        let peer = cost(folder, &lnt, &["import", "lnt", "run.json", "-s", "gpu"])?;
        println!("  LNT's first import: {peer}; {:.1} times ours", peer.milliseconds / first.milliseconds);
    }
    let store = Store::create(&folder.join("wavegauge.db"))?;
    let (young, mut young_figures) = (Store::create(&folder.join("young.db"))?, Figures::new(2000));
    for (store, figures, runs) in [(&young, &mut young_figures, 10), (&store, &mut figures, RUNS)] {
        for _ in 0..runs {
            figures.change(40);
            store.record(&figures.run())?;
        }
    }
    println!("growth: {:.1} kB a run", store.path().metadata()?.len() as f64 / 1e3 / RUNS as f64);
    // The two take turns, so that a slow spell of the machine does not fall on one alone.
    let mut imports = [(&mut young_figures, "young.db", Vec::new()), (&mut figures, "wavegauge.db", Vec::new())];
    for round in 0..15 {
        for (figures, database, costs) in &mut imports {
            figures.change(40);
            figures.write_lnt(&folder.join("run.json"), round)?;
            costs.push(ours(folder, &["import", "run.json", "--db", database])?);
        }
    }
    let [early, late] = imports.map(|(.., costs)| middle(costs));
    println!("import at run 10: {early}\nimport at run {RUNS}: {late}");
    let commands: [&[&str]; 6] = [
        &["compare", "9999", "10000"],
        &["compare", "1", "10000"],
        &["show", "5000"],
        &["runs"],
        &["changes"],
        &["prune", "5000"],
    ];
    for args in commands {
        println!("{}: {}", args.join(" "), typical(|| ours(folder, args))?);
    }
    Ok(())
}

/// A repository of LLVM's length, with a branch on top.
fn git(folder: &Path) -> Result<()> {
    const COMMITS: usize = 500_000;
    cost(folder, "git", &["init", "--initial-branch=main"])?;
    let mut import =
        Command::new("git").current_dir(folder).args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
    let mut out = BufWriter::new(import.stdin.take().expect("it is piped"));
    for index in 0..=COMMITS {
        let (branch, from) = if index < COMMITS { ("main", "") } else { ("topic", "from refs/heads/main\n") };
        let message = format!("Change {index}\n\n{}", "Why it was changed, at the usual length. ".repeat(10));
        writeln!(
            out,
            "commit refs/heads/{branch}\ncommitter A <a@example.org> {} +0000",
            1_000_000_000 + 1500 * index
        )?;
        writeln!(out, "data {}\n{message}\n{from}", message.len())?;
    }
    drop(out);
    ensure!(import.wait()?.success(), "git fast-import failed");
    Figures::new(10).write_lit(&folder.join("run.json"))?;
    println!("import with no commit: {}", typical(|| ours(folder, &["import", "run.json"]))?);
    for revision in ["main~400000", "main~1000", "topic"] {
        cost(folder, "git", &["tag", "--force", "measured", revision])?;
        let import = typical(|| ours(folder, &["import", "run.json", "--commit", "measured"]))?;
        println!("import under {revision} of 500,000 commits: {import}");
    }
    println!(
        "gate against a base 1,000 commits back: {}",
        typical(|| ours(folder, &["gate", "topic", "--against", "main"]))?
    );
    Ok(())
}
