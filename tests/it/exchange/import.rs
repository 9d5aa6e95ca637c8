//! `import`, on files shaped as the real tools write them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wavegauge::exchange::{Import, Naming};
use wavegauge::metric::{Better, Metric};
use wavegauge::record::{Run, Status};
use wavegauge::store::Store;

use crate::support::Sandbox;

const LIT: &str = r#"{"__version__": [19, 1, 7], "elapsed": 3.5, "tests": [
  {"name": "test-suite :: Micro/blur.test:BM_blur/8", "code": "PASS", "elapsed": null,
   "metrics": {"exec_time": 1.5, "hash": "1234", "size..text": 4096, "vgprs": 64}},
  {"name": "test-suite :: Micro/gone.test", "code": "NOEXE", "output": "Executable 'gone' is missing"},
  {"name": "plain", "code": "UNSUPPORTED"}]}"#;

const GOOGLE: &str = r#"{"context": {"executable": "./b"}, "benchmarks": [
  {"name": "BM_sum/8", "run_name": "BM_sum/8", "run_type": "iteration", "repetitions": 2, "iterations": 90,
   "real_time": 2.5e+00, "cpu_time": 2.0, "time_unit": "us", "odd": NaN, "cycles": 7.0, "items_per_second": 4e3,
   "label": "NaN \" Infinity"},
  {"name": "BM_sum/8", "run_name": "BM_sum/8", "run_type": "iteration", "repetitions": 2, "iterations": 90,
   "real_time": 3.0, "cpu_time": 2.25, "time_unit": "us", "odd": -Infinity, "cycles": 7.0, "items_per_second": 5e3},
  {"name": "BM_sum/8_median", "run_name": "BM_sum/8", "run_type": "aggregate", "aggregate_name": "median",
   "real_time": 2.75, "cpu_time": 2.125, "time_unit": "us"},
  {"name": "BM_sum_BigO", "run_name": "BM_sum", "run_type": "aggregate", "aggregate_name": "BigO", "cpu_coefficient": 3},
  {"name": "BM_terse_mean", "run_name": "BM_terse", "aggregate_name": "mean", "real_time": 9, "time_unit": "ms"},
  {"name": "BM_terse_median", "run_name": "BM_terse", "aggregate_name": "median", "real_time": 8, "time_unit": "ms"},
  {"name": "BM_NaN", "error_occurred": true, "error_message": "no device", "real_time": 0, "time_unit": "ns"}]}"#;

const LNT: &str = r#"{"format_version": "2", "machine": {"name": "gfx942"},
  "run": {"llvm_project_revision": "15", "start_time": "1970-01-02 00:00:10"}, "tests": [
  {"name": "s/a", "id": 4, "run_id": 9, "cycles": [900.0], "score": [1, 2], "hash": "12", "mem_bytes": null},
  {"name": "s/b", "compile_status": 1, "execution_status": [1]},
  {"name": "s/c", "execution_status": [0, 1], "cycles": [10, 11]}]}"#;

fn imported(files: &[&[u8]], flags: &[&str]) -> Run {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..files.len()).map(|index| format!("{index}.json")).collect();
    names.iter().zip(files).for_each(|(name, contents)| drop(sandbox.write(name, contents)));
    sandbox.ok(&[&["import"], flags, &names.iter().map(String::as_str).collect::<Vec<_>>()].concat());
    Store::open(&sandbox.path().join("wavegauge.db")).unwrap().load(1).unwrap()
}

#[test]
fn several_lit_files_are_repeated_samples() {
    let run = imported(&[LIT.as_bytes(), LIT.replace("1.5", "1.75").as_bytes()], &["--target", "x", "--label", "l"]);
    let [plain, blur, gone] = &run.results[..] else { panic!("{run:?}") };
    assert_eq!(blur.key(), ("test-suite", "x", "Micro/blur.test:BM_blur/8"));
    assert_eq!(blur.samples, [("exec_time".into(), vec![1.5, 1.75]), ("size..text".into(), vec![4096.0; 2])].into());
    assert_eq!(blur.metrics.get(Metric::Vgprs), Some(64));
    assert_eq!((gone.status, gone.message.as_deref()), (Status::CompileError, Some("Executable 'gone' is missing")));
    assert_eq!((plain.name().as_str(), plain.status), ("imported/plain", Status::Skipped));
    assert_eq!(run.entry.name(), "l");
}

#[test]
fn a_failure_in_one_repeat_is_the_tests() {
    let run = imported(&[LIT.replace("PASS", "FAIL").as_bytes(), LIT.as_bytes()], &[]);
    assert_eq!(run.results[1].status, Status::WrongResult);
}

#[test]
fn google_benchmark_gives_samples_in_nanoseconds_without_aggregates() {
    let run = imported(&[GOOGLE.as_bytes()], &["--higher-is-better", "cycles"]);
    let [failed, sum, terse] = &run.results[..] else { panic!("{run:?}") };
    assert_eq!(sum.samples.keys().collect::<Vec<_>>(), ["cpu_time", "cycles", "items_per_second", "real_time"]);
    assert_eq!(sum.samples["real_time"], [2500.0, 3000.0]);
    assert_eq!(sum.notes, ["a value of odd was not a finite number, and was left out"]);
    assert_eq!(terse.samples["real_time"], [8e6]);
    assert_eq!((&*failed.kernel, failed.status, failed.samples.len()), ("BM_NaN", Status::WrongResult, 0));
    assert_eq!(
        ["cpu_time", "items_per_second"].map(|name| run.entry.info.better(name)),
        [Better::Lower, Better::Higher]
    );
    assert!(run.entry.info.sampled["cycles"].higher_is_better);
}

#[test]
fn lnt_reports_of_both_versions() {
    let run = imported(&[LNT.as_bytes()], &[]);
    let [a, b, c] = &run.results[..] else { panic!("{run:?}") };
    assert_eq!((run.entry.name().as_str(), run.entry.info.time, a.key()), ("15", 86_410, ("s", "gfx942", "a")));
    assert_eq!(a.figures().collect::<Vec<_>>(), [("cycles", 900.0), ("score", 1.5)]);
    assert_eq!((b.status, c.status), (Status::CompileError, Status::WrongResult));
    assert_eq!((c.metrics.get(Metric::Cycles), &c.samples["cycles"][..]), (None, &[10.0, 11.0][..]));

    let first = r#"{"Machine": {"Name": "m", "Info": {}}, "Run": {"Info": {"tag": "nts", "run_order": "7"}}, "Tests": [
      {"Name": "nts.s/a.b.exec", "Info": {}, "Data": [0.5, "0.75"]}, {"Name": "nts.s/c.compile.status", "Data": [1]}]}"#;
    let run = imported(&[first.as_bytes()], &[]);
    assert_eq!(run.results[0].key(), ("s", "m", "a.b"));
    assert_eq!(run.results[0].samples["execution_time"], [0.5, 0.75]);
    assert_eq!(run.results[1].status, Status::CompileError);
}

#[test]
fn files_as_windows_saves_them_read_the_same() {
    let clean = imported(&[LIT.as_bytes()], &[]).results;
    let text = format!("\u{feff}{}", LIT.replace('\n', "\r\n"));
    assert_eq!(imported(&[text.as_bytes()], &[]).results, clean);
    assert_eq!(imported(&[&text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()], &[]).results, clean);
}

#[test]
fn quoted_numbers_are_numbers_and_a_figure_that_is_none_is_noted() {
    let quoted = GOOGLE.replace("3.0,", "\"3.0\",").replace("\"cycles\": 7.0", "\"cycles\": \" 7\"");
    assert_eq!(imported(&[quoted.as_bytes()], &[]).results, imported(&[GOOGLE.as_bytes()], &[]).results);
    let run = imported(&[LNT.replace("[900.0]", "\"n/a\"").replace("gfx942", " ").as_bytes()], &[]);
    assert_eq!((run.results[0].key(), run.results[0].figure("cycles")), (("s", "host", "a"), None));
    assert_eq!(run.results[0].notes, ["a value of cycles was not a finite number, and was left out"]);
}

#[test]
fn bad_files_are_named_and_leave_no_database() {
    let sandbox = Sandbox::new();
    for (contents, cause) in [
        ("", "not a JSON object"),
        ("a,b\n1,2\n", "not a JSON object"),
        (&LIT[..200], "cut short"),
        (r#"{"other": 1}"#, "has no `tests`"),
        (r#"{"tests": []}"#, "no tests"),
        (r#"{"tests": [{"code": "PASS"}]}"#, "missing field `name`"),
        (r#"{"tests": [{"name": "a", "code": "MAYBE"}]}"#, "`MAYBE`"),
        (r#"{"benchmarks": [{"name": "a", "time_unit": "days"}]}"#, "`days`"),
        (r#"{"wavegauge": 99, "run": {}, "results": []}"#, "newer wavegauge"),
    ] {
        sandbox.write("bad.json", contents);
        let error = sandbox.refused(&["import", "bad.json"]);
        assert!(error.contains("bad.json") && error.contains(cause), "{contents}: {error}");
    }
    assert!(sandbox.refused(&["import", "absent.json"]).contains("absent.json"));
    assert!(!sandbox.path().join("wavegauge.db").exists());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
    #[test]
    fn a_mutated_file_is_refused_or_gives_finite_samples(
        text in prop::sample::select(&[LIT, GOOGLE, LNT][..]),
        at: prop::sample::Index,
        length in 0..6usize,
        patch in prop::sample::select(&["", "NaN", "1e308", "-1", "\"", "[", "null", "é", "@gfx9", "/"][..]),
    ) {
        let at = at.index(text.len() - length);
        let mut import = Import::default();
        let added = import.add([&text[..at], patch, &text[at + length..]].concat().as_bytes());
        if let Ok(run) = added.and_then(|()| import.finish(&Naming::default(), 0)) {
            prop_assert!(run.results.iter().flat_map(|row| row.samples.values().flatten()).all(|x| x.is_finite()));
            prop_assert!(run.results.is_sorted_by(|a, b| a.key() < b.key()));
        }
    }
}
