//! The dashboard at scale, through the real binary: `cargo bench --bench site`.
//!
//! Each history has 2,000 kernels of ten metrics, in two suites on four targets, and one in fifty changes in a run.
//! The databases take some minutes to make, and are kept in `target/tmp`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wavegauge::metric::Metric::{self, *};
use wavegauge::record::{Commit, Digest, KernelResult, NewRun, RunInfo};
use wavegauge::store::Store;
use wavegauge::toolchain::{Limits, process};

const METRICS: [Metric; 10] =
    [Cycles, Instructions, Waitcnts, VgprPressure, Vgprs, Sgprs, CodeBytes, Valu, Salu, Copies];
const TARGETS: [&str; 4] = ["gfx90a", "gfx942", "gfx1030", "gfx1100"];

fn main() -> Result<()> {
    report(&history(100)?)?;
    serve(&history(10_000)?)
}

fn wavegauge(database: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavegauge"));
    command.arg("--db").arg(database);
    command
}

fn history(runs: usize) -> Result<PathBuf> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("site-{runs}.db"));
    let store = Store::create(&path)?;
    let (done, mut noise) = (store.runs()?.len(), blake3::Hasher::new().finalize_xof());
    let mut below = |limit: u64| {
        let mut bytes = [0; 8];
        noise.fill(&mut bytes);
        u64::from_le_bytes(bytes) % limit
    };
    let mut run = NewRun::default();
    for index in 0..2000 {
        let row =
            KernelResult::new(["micro", "shaders"][index / 1000], format!("kernel_{}", index / 4), TARGETS[index % 4]);
        run.results
            .push(KernelResult { metrics: METRICS.map(|it| (it, 200 + below(5000))).into_iter().collect(), ..row });
    }
    for number in 0..runs {
        for _ in 0..40 {
            let row = &mut run.results[below(2000) as usize];
            row.metrics =
                row.metrics.iter().map(|(metric, value)| (metric, (value + below(41)).max(21) - 20)).collect();
        }
        let (id, time) = (format!("{:.40}", Digest::of(&number.to_le_bytes())), 1_700_000_000 + 3600 * number as i64);
        let subject = format!("[AMDGPU] Change number {number}, with a subject of the usual length");
        let link = Some(format!("https://example.org/llvm/llvm-project/commit/{id}"));
        let parent = run.info.commit.as_ref().map(|parent| u64::from_str_radix(&parent.id[..12], 16)).transpose()?;
        let landmarks = parent.map(|mark| (mark, 1)).into_iter().collect();
        let commit = Commit { id, subject, time, link, landmarks, ..Commit::default() };
        run.info = RunInfo { time, commit: Some(commit), model: wavegauge::MODEL_VERSION, ..RunInfo::default() };
        if number >= done {
            store.record(&run)?;
        }
    }
    Ok(path)
}

fn report(database: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut command = wavegauge(database);
    let finished =
        process::run_with(command.arg("report").arg("--out").arg(folder.path()), Limits::default(), None, &mut |_| {})?;
    ensure!(finished.succeeded(), "{}", finished.log);
    let first = fs::metadata(folder.path().join("index.html"))?.len();
    println!("report of 100 runs: {:.2} s of CPU; the first page is {} kB", finished.cpu.as_secs_f64(), first / 1000);
    Ok(())
}

fn serve(database: &Path) -> Result<()> {
    let mut server = wavegauge(database).args(["serve", "--port", "0"]).stdout(Stdio::piped()).spawn()?;
    let line =
        BufReader::new(server.stdout.take().expect("it is piped")).lines().next().context("it did not start")??;
    let visited = visit(line.split('/').nth(2).context("it gave no address")?);
    server.kill()?;
    server.wait()?;
    visited
}

/// Times are by the clock, as a reader feels them.
fn visit(host: &str) -> Result<()> {
    let get = |path: &str| -> Result<(f64, String)> {
        let (start, mut stream, mut page) = (Instant::now(), TcpStream::connect(host)?, String::new());
        stream.write_all(format!("GET /{path} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes())?;
        stream.read_to_string(&mut page)?;
        ensure!(page.get(9..12) == Some("200"), "{path}: {page:.400}");
        Ok((start.elapsed().as_secs_f64() * 1e3, page))
    };
    let (first, overview) = get("")?;
    println!("serve 10,000 runs: the first page comes {first:.0} ms after the start");
    let link = |folder: &str| overview.split('"').find(|word| word.starts_with(folder)).context("a link is missing");
    let fixed = [
        "index.html",
        "list/runs-1.html",
        "list/kernels-1.html",
        "run/1.html",
        "run/5000.html",
        "compare/1-10000.html",
    ];
    for path in fixed.into_iter().chain([link("suite/")?, link("kernel/")?]) {
        let mut times = (0..9).map(|_| Ok(get(path)?.0)).collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        println!(
            "  {path}: {:.1} ms at the median of 9, {:.1} ms at best; {} kB",
            times[4],
            times[0],
            get(path)?.1.len() / 1000
        );
    }
    Ok(())
}
