//! Runs the files of `tables/`, whose cases have the same values in every lane.
//!
//! A line is `instructions # inputs # results`; `kernel.rs` says what the instructions may use. It runs with all lanes
//! and again with some, unless it sets `EXEC`. A line `[targets options]` applies to those after it. Values:
//!
//! | Form | Meaning |
//! |---|---|
//! | `v0=7`, `s0=-1`, `@4=0xff` | An integer in a register, or in the buffer |
//! | `v0=1.5`, `v0=1.5h`, `v[0:1]=1.5d` | An f32, an f16, an f64. `inf` is a number, and `nan` any quiet NaN |
//! | `v0=2.0h:1.0h`, `v0=?:1` | The high half and the low one. `?` is anything |
//! | `VCC=all`, `MASK=0` | A lane mask: `all` is the active lanes |

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use half::f16;

use super::kernel::{Case, Setting, Want, report};
use crate::support::{TARGETS, has_llvm};

/// Lane 0 is off, and the two halves differ.
const SOME_LANES: u64 = 0x7f0f_fffd_bfff_00f6;

fn number(text: &str) -> u64 {
    let float = |text: &str| text.parse::<f64>().unwrap_or_else(|_| panic!("{text} is no number"));
    if let Some(hex) = text.strip_prefix("0x") {
        u64::from_str_radix(hex, 16).unwrap()
    } else if let Ok(integer) = text.parse::<i64>() {
        integer as u64
    } else if let Some(half) = text.strip_suffix('h') {
        f16::from_f64(float(half)).to_bits().into()
    } else if let Some(double) = text.strip_suffix('d') {
        float(double).to_bits()
    } else {
        (float(text) as f32).to_bits().into()
    }
}

/// The words of a value, low first.
fn words(text: &str) -> [Want; 2] {
    let any = Want::Bits { bits: 0, mask: 0 };
    let half = |text| if text == "?" { (0, 0) } else { (number(text) as u32 & 0xffff, 0xffff) };
    match (text, text.split_once(':')) {
        ("nan", _) => [Want::Nan(0x7fc0_0000), any],
        ("nanh", _) => [Want::Nan(0x7e00), any],
        ("nand", _) => [any, Want::Nan(0x7ff8_0000)],
        (_, Some((high, low))) => {
            let [high, low] = [high, low].map(half);
            [Want::Bits { bits: high.0 << 16 | low.0, mask: high.1 << 16 | low.1 }, any]
        }
        _ => [number(text) as u32, (number(text) >> 32) as u32].map(Want::exactly),
    }
}

/// One `place=value` for each register of an item.
fn registers(item: &str, setting: Setting, exec: u64) -> Vec<(String, Want)> {
    let (place, value) = item.split_once('=').unwrap_or_else(|| panic!("{item} has no ="));
    let mask = |names: [&str; 2]| names[..setting.lanes() / 32].iter().map(|&name| name.to_owned()).collect();
    let names: Vec<String> = match (place, place.split_once('[')) {
        ("VCC", _) => mask(["vcc_lo", "vcc_hi"]),
        ("EXEC", _) => mask(["exec_lo", "exec_hi"]),
        ("MASK", _) => mask(["s10", "s11"]),
        (_, Some((file, range))) => {
            range.trim_end_matches(']').split(':').map(|number| format!("{file}{number}")).collect()
        }
        _ => vec![place.to_owned()],
    };
    names.into_iter().zip(words(&value.replace("all", &format!("{exec:#x}")))).collect()
}

fn cases(name: &str, line: &str, setting: Setting) -> Vec<Case> {
    let [code, inputs, results] = line.split('#').map(str::trim).collect::<Vec<_>>()[..] else {
        panic!("{name} needs three parts")
    };
    let given = inputs.split_whitespace().find_map(|item| item.strip_prefix("EXEC="));
    let masks = given.map_or(vec![u64::MAX, SOME_LANES], |mask| vec![number(mask)]);
    let case = |exec| {
        let items =
            |text: &str| text.split_whitespace().flat_map(|item| registers(item, setting, exec)).collect::<Vec<_>>();
        let bits = |(Want::Bits { bits, .. } | Want::Nan(bits))| vec![bits];
        Case {
            name: format!("{name}: {code} # {inputs}"),
            code: code.to_owned(),
            exec,
            inputs: items(inputs).into_iter().map(|(place, want)| (place, bits(want))).collect(),
            results: items(results).into_iter().map(|(place, want)| (place, vec![want])).collect(),
        }
    };
    masks.into_iter().map(case).collect()
}

/// A target's name may be cut short, as in `gfx9`. With none, all are meant.
fn settings(header: &str) -> Vec<Setting> {
    let (prefixes, options): (Vec<_>, Vec<_>) = header.split_whitespace().partition(|word| word.starts_with("gfx"));
    let chosen =
        TARGETS.into_iter().filter(|target| prefixes.is_empty() || prefixes.iter().any(|it| target.starts_with(it)));
    let with = |setting: Setting, option: &&str| match *option {
        "wave64" => Setting { wave64: true, ..setting },
        "true16" => Setting { true16: true, ..setting },
        "flush" => Setting { flush_denormals: true, ..setting },
        "no-ieee" => Setting { no_ieee: true, ..setting },
        other => panic!("{other} is no option"),
    };
    let settings: Vec<_> = chosen.map(|target| options.iter().fold(Setting::of(target), with)).collect();
    assert!(!settings.is_empty(), "[{header}] names no target");
    settings
}

fn read(file: &str) -> BTreeMap<Setting, Vec<Case>> {
    let text =
        fs::read_to_string(format!("{}/tests/it/instructions/tables/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (mut current, mut all) = (settings(""), BTreeMap::<Setting, Vec<Case>>::new());
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with("//")) {
        if let Some(header) = line.strip_prefix('[') {
            current = settings(header.trim_end_matches(']'));
            continue;
        }
        for &setting in &current {
            all.entry(setting).or_default().extend(cases(&format!("{file}:{}", index + 1), line, setting));
        }
    }
    assert!(!all.is_empty());
    all
}

/// Code objects that between them have every line of the tables, for other tests to damage.
pub fn samples() -> &'static [Vec<u8>] {
    static OBJECTS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
        let tables = ["scalar.txt", "integer.txt", "float.txt", "halves.txt", "memory.txt"].into_iter().flat_map(read);
        let object = |(setting, mut cases): (Setting, Vec<Case>)| {
            cases.dedup_by(|a, b| a.code == b.code);
            setting.object(&cases)
        };
        tables.map(object).collect()
    });
    &OBJECTS
}

fn run(file: &str) {
    if has_llvm(&[22]) {
        report(&read(file).iter().flat_map(|(setting, cases)| setting.failures(cases)).collect::<Vec<_>>());
    }
}

#[test]
fn scalar() {
    run("scalar.txt");
}

#[test]
fn integer() {
    run("integer.txt");
}

#[test]
fn float() {
    run("float.txt");
}

#[test]
fn halves() {
    run("halves.txt");
}

#[test]
fn memory() {
    run("memory.txt");
}
