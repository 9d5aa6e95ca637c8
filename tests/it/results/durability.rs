//! Kills, full disks, writers at once, and databases of every released schema.
//! `WAVEGAUGE_LONG=1 cargo test --release --test it results::durability` runs the long forms.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, thread};

use serde_json::{Value, json};
use wavegauge::metric::Metric::Cycles;
use wavegauge::store::Store;

use super::store::sqlite3;
use crate::support::Sandbox;

const KERNELS: u64 = 400;

fn times(quick: u64, long: u64) -> u64 {
    if env::var_os("WAVEGAUGE_LONG").is_some() { long } else { quick }
}

/// The command that imports run `number`, in which every figure is new.
fn import(sandbox: &Sandbox, number: u64) -> Command {
    let test = |k| json!({ "name": format!("s{}/k{k}", k % 4), "metrics": { "cycles": number * KERNELS + k } });
    let file = format!("{number}.json");
    sandbox.write(&file, json!({ "tests": (0..KERNELS).map(test).collect::<Vec<_>>() }).to_string());
    let mut command = sandbox.command(&["import", &file, "--label", &number.to_string()]);
    command.stdout(Stdio::null());
    command
}

/// The numbers of the stored runs, having checked that each is whole and that nothing else is there.
fn whole_runs(sandbox: &Sandbox) -> Vec<u64> {
    let path = sandbox.path().join("wavegauge.db");
    let store = Store::open(&path).unwrap();
    let check = |id| {
        let run = store.load(id).unwrap();
        let number: u64 = run.entry.name().parse().unwrap();
        let mut figures: Vec<_> = run.results.iter().map(|row| row.metrics.get(Cycles).unwrap()).collect();
        figures.sort_unstable();
        assert!(figures.into_iter().eq(number * KERNELS..(number + 1) * KERNELS), "run {number} is not whole");
        number
    };
    let mut numbers: Vec<_> = store.runs().unwrap().iter().map(|run| check(run.id)).collect();
    let expected = format!("ok\n{}\n", numbers.len() as u64 * KERNELS);
    assert_eq!(sqlite3(&path, "PRAGMA integrity_check; SELECT count(*) FROM results"), expected);
    numbers.sort_unstable();
    numbers
}

#[test]
fn a_kill_at_any_moment_leaves_every_finished_run_and_no_half_run() {
    let (sandbox, kills) = (Sandbox::new(), times(20, 200));
    let start = Instant::now();
    assert!(import(&sandbox, 0).status().unwrap().success());
    let (usual, journal) = (start.elapsed(), sandbox.path().join("wavegauge.db-journal"));
    let (mut finished, mut killed, mut mid_write) = (vec![0], 0, 0);
    for number in 1.. {
        let mut child = import(&sandbox, number).spawn().unwrap();
        // Every other kill waits for the write to begin, since a loaded machine makes any guess at that moment wrong.
        let moment = usual.mul_f64((number as f64 * 0.618_034).fract());
        while number % 2 == 0 && !journal.exists() && child.try_wait().unwrap().is_none() {
            thread::yield_now();
        }
        thread::sleep(if number % 2 == 0 { moment / 4 } else { moment });
        child.kill().unwrap();
        if child.wait().unwrap().success() {
            finished.push(number);
        } else {
            (killed, mid_write) = (killed + 1, mid_write + u64::from(journal.exists()));
        }
        if killed >= kills && mid_write > 0 {
            break;
        }
        assert!(number < 50 * kills, "no kill came during a write");
    }
    let stored = whole_runs(&sandbox);
    eprintln!("{killed} kills, {mid_write} of them with a journal left; {} runs stored", stored.len());
    assert!(finished.iter().all(|number| stored.contains(number)));
}

#[test]
fn eight_writers_at_once_lose_nothing_even_on_a_new_database() {
    let (sandbox, rounds) = (Sandbox::new(), times(2, 25));
    thread::scope(|scope| {
        for writer in 0..8 {
            let sandbox = &sandbox;
            scope.spawn(move || {
                (0..rounds).for_each(|round| assert!(import(sandbox, round * 8 + writer).status().unwrap().success()));
            });
        }
    });
    assert_eq!(whole_runs(&sandbox), Vec::from_iter(0..8 * rounds));
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privileges.
#[test]
fn a_full_disk_refuses_the_run_and_harms_no_other() {
    let (sandbox, mut stored) = (Sandbox::new(), vec![0]);
    assert!(import(&sandbox, 0).status().unwrap().success());
    let blocks = || sandbox.path().join("wavegauge.db").metadata().unwrap().len() / 512;
    for (number, room) in (1..).zip((0..times(4, 40)).map(|step| step * 128 / times(4, 40))) {
        let import = import(&sandbox, number);
        let mut limited = Command::new("sh");
        limited.args(["-c", &format!("trap '' XFSZ; ulimit -f {}; exec \"$@\"", blocks() + room), "sh"]);
        limited
            .arg(import.get_program())
            .args(import.get_args())
            .current_dir(sandbox.path())
            .env_remove("WAVEGAUGE_DB");
        let output = limited.output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && error.contains("free space"), "{error}");
        assert_eq!(whole_runs(&sandbox), stored);
    }
    assert!(import(&sandbox, 99).status().unwrap().success());
    stored.push(99);
    assert_eq!(whole_runs(&sandbox), stored);
}

/// `docs/database.md` says how a database joins this folder.
#[test]
fn a_database_of_each_schema_opens_whole() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for version in 1..=fs::read_dir(root.join("migrations")).unwrap().count() {
        let kept = root.join(format!("tests/databases/schema-{version}"));
        let sandbox = Sandbox::new();
        sandbox.write("wavegauge.db", zstd::decode_all(&fs::read(kept.with_extension("db.zst")).unwrap()[..]).unwrap());
        let shown = fs::read_to_string(kept.with_extension("jsonl")).unwrap();
        // One is merged run by run, and the other, which does not exist yet, is copied.
        Store::create(&sandbox.path().join("merged.db")).unwrap();
        for db in ["merged.db", "copied.db"] {
            sandbox.ok(&["merge", "wavegauge.db", "--db", db]);
        }
        for expected in shown.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            for db in ["wavegauge.db", "merged.db", "copied.db"] {
                assert_holds(&sandbox.json(&["show", &expected["run"]["id"].to_string(), "--db", db]), &expected);
            }
        }
        let store = Store::open(&sandbox.path().join("merged.db")).unwrap();
        assert_eq!(store.runs().unwrap().len(), shown.lines().count());
        let rows = store.runs().unwrap().into_iter().flat_map(|run| store.load(run.id).unwrap().results);
        let blobs: Vec<_> = rows.flat_map(|row| row.blobs().collect::<Vec<_>>()).collect();
        assert!(!blobs.is_empty() && blobs.into_iter().all(|digest| store.blob(digest).unwrap().is_some()));
    }
}

/// A later version may add fields, and may change none.
fn assert_holds(actual: &Value, expected: &Value) {
    match (actual, expected) {
        (_, Value::Object(fields)) => fields.iter().for_each(|(name, value)| assert_holds(&actual[name], value)),
        (Value::Array(all), Value::Array(items)) if all.len() == items.len() => {
            all.iter().zip(items).for_each(|(actual, expected)| assert_holds(actual, expected));
        }
        _ => assert_eq!(actual, expected),
    }
}
