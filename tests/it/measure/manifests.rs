//! Manifests: what they mean, and how their mistakes are named.

use wavegauge::sim::Argument;
use wavegauge::suite::{Expectations, Suite};

use super::*;
use crate::support::has_llvm;

const MANIFEST: &str = r#"name = "mine"
targets = ["gfx1030"]

[[kernel]]
name = "scale"
source = "scale.cl"
grid = [64]
block = [64]
args = [
  { zeros = 64, type = "f32" },
  { random = 64, type = "f32", seed = 1 },
  { f32 = 2 },
]
"#;

fn with_manifest(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = with_cases(&["udiv/in.npy"]);
    sandbox.write("scale.cl", SCALE);
    sandbox.write("suite.toml", text);
    sandbox
}

#[track_caller]
fn assert_mistakes(mistakes: &[(&str, &str, u32, &str)]) {
    for (right, wrong, line, cause) in mistakes {
        assert!(MANIFEST.contains(right));
        let said = with_manifest(MANIFEST.replacen(right, wrong, 1)).refused(&words("run suite.toml"));
        assert_has(&said, &[&format!("suite.toml:{line}: "), cause]);
    }
}

#[test]
fn a_mistake_in_the_text_is_named_with_its_line() {
    assert_mistakes(&[
        ("grid", "gird", 7, "did you mean `grid`"),
        ("seed", "sead", 11, "did you mean `seed`"),
        ("\"gfx1030\"", "\"gfx1003\"", 2, "unknown target"),
        ("scale.cl", "absent.cl", 6, "absent.cl"),
        ("zeros = 64, type = \"f32\"", "file = \"absent.npy\"", 10, "absent.npy"),
        ("zeros = 64, type = \"f32\"", "file = \"scale.cl\"", 10, "not a NumPy"),
        ("type = \"f32\" }", "type = \"f32\", expect = \"in.npy\" }", 10, "holds u32"),
        ("\"f32\"", "\"float\"", 10, "one of u8"),
        ("f32 = 2", "u8 = 256", 12, "0 to 255"),
        ("grid = [64]", "grid = \"64\"", 7, "a number"),
        ("grid = [64]", "grid = [65536, 65536]", 7, "at most 268435456"),
        ("block = [64]", "block = [2048]", 8, "1 to 1024"),
        ("block = [64]", "block = [8, 8]", 8, "dimensions"),
        ("zeros = 64", "zeros = 999999999999", 10, "268435456"),
        ("\"scale\"", "“scale”", 5, "not valid TOML"),
        ("f32 = 2", &format!("f32 = {}", "[".repeat(100_000)), 12, "not valid TOML"),
    ]);
}

#[test]
fn a_launch_that_does_not_fit_its_kernel_is_named_with_its_line() {
    if !has_llvm(&[22]) {
        return;
    }
    assert_mistakes(&[
        ("name = \"scale\"", "name = \"scael\"", 5, "it has scale"),
        ("  { f32 = 2 },\n", "", 9, "takes 3 arguments"),
        ("f32 = 2", "f64 = 2", 12, "4 bytes"),
        ("f32 = 2", "u32 = 2", 12, "declared `float`"),
        ("zeros = 64, type = \"f32\"", "u32 = 1", 10, "is a pointer"),
        ("block = [64]", "block = [512]", 8, "at most 256"),
    ]);
}

#[test]
fn a_manifest_is_read_as_editors_save_it() {
    let launch = |text: &[u8]| {
        let suite = Suite::load(&with_manifest(text).path().join("suite.toml"), Expectations::Read);
        suite.map(|suite| suite.kernels[0].plan.clone()).map_err(|error| error.to_string())
    };
    let (clean, windows) =
        (launch(MANIFEST.as_bytes()).unwrap(), format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n")));
    assert_eq!(launch(windows.as_bytes()).unwrap(), clean);
    assert_eq!(launch(&windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(), clean);
    assert_eq!(launch(MANIFEST.replace("[64]", "64").as_bytes()).unwrap(), clean);
    assert_has(&launch(&[MANIFEST.as_bytes(), b"# caf\xe9"].concat()).unwrap_err(), &["suite.toml:14", "UTF-8"]);
}

#[test]
fn generators_give_the_documented_values() {
    let args = r#"args = [{ random = 2, type = "u64", seed = 1234567 }, { iota = 3, type = "i8", start = 1, step = -2 },
        { fill = 2, type = "f16", value = 1.5 }]"#;
    let sandbox = with_manifest(format!("{}{args}", MANIFEST.split("args").next().unwrap()));
    let suite = Suite::load(&sandbox.path().join("suite.toml"), Expectations::Read).unwrap();
    let launch = suite.kernels[0].plan.as_ref().unwrap().launch();
    let buffers = launch.args.iter().map(|arg| if let Argument::Buffer(it) = arg { it.bytes.to_vec() } else { vec![] });
    // The first outputs of the reference SplitMix64 for this seed.
    let random = [6457827717110365317u64, 3203168211198807973].map(u64::to_le_bytes).concat();
    assert_eq!(buffers.collect::<Vec<_>>(), [random, vec![1, 0xff, 0xfd], vec![0, 0x3e, 0, 0x3e]]);
}

#[test]
fn a_kernel_has_its_own_flags_and_targets() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = with_manifest(
        r#"targets = ["gfx900", "gfx1100"]
        kernel = [
          { name = "scale", source = "scale.cl" },
          { name = "scale", source = "scale.cl", label = "slow", clang_args = ["-O0"], targets = ["gfx11*"] },
        ]"#,
    );
    let rows = rows(&sandbox, "suite.toml --llvm 22");
    assert_eq!(fields(&rows, &["kernel", "target"]), ["scale gfx1100", "slow gfx1100", "scale gfx900"]);
    assert!(rows[1]["metrics"]["instructions"].as_u64() > rows[0]["metrics"]["instructions"].as_u64());
}
