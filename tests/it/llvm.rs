//! LLVM's tools, run directly, for tests that need code or a second opinion on it.

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use wavegauge::program::Program;
use wavegauge::toolchain::Disassembler;

/// Runs a command line, split at spaces, on `input`.
pub fn attempt(line: &str, input: &[u8]) -> Output {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(env!("CARGO_MANIFEST_DIR")).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

/// The standard output and the standard error of a command line that must succeed.
#[track_caller]
pub fn pipe(line: &str, input: impl AsRef<[u8]>) -> (Vec<u8>, String) {
    let output = attempt(line, input.as_ref());
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{line}\n{log}");
    (output.stdout, log)
}

/// What a command line that must succeed prints.
#[track_caller]
pub fn text(line: &str, input: impl AsRef<[u8]>) -> String {
    String::from_utf8(pipe(line, input).0).unwrap()
}

/// Assembles with LLVM 22.
#[track_caller]
pub fn assemble(target: &str, flags: &[&str], source: &str) -> Vec<u8> {
    pipe(&format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={target} -filetype=obj {}", flags.join(" ")), source).0
}

/// Decodes code objects as the product does.
pub fn decode_all(objects: &[&[u8]]) -> Vec<Program> {
    static DISASSEMBLER: LazyLock<Disassembler> = LazyLock::new(|| Disassembler::find(None).unwrap());
    DISASSEMBLER.programs(objects).into_iter().map(Result::unwrap).collect()
}

/// Decodes one.
pub fn decode(object: &[u8]) -> Program {
    decode_all(&[object]).remove(0)
}

/// The gfx8 to gfx12 targets that LLVM 22 lists.
pub fn targets() -> Vec<String> {
    let (_, help) = pipe("llc-22 -mtriple=amdgcn -mcpu=help", "");
    let names =
        help.lines().filter(|line| line.ends_with(" processor.")).filter_map(|line| line.split_whitespace().next());
    let is_wanted =
        |name: &&str| ["gfx8", "gfx9", "gfx10", "gfx11", "gfx12"].iter().any(|start| name.starts_with(start));
    names.filter(is_wanted).map(str::to_owned).collect()
}

/// Whether the long forms of tests are wanted.
pub fn is_long() -> bool {
    std::env::var_os("WAVEGAUGE_LONG").is_some()
}
