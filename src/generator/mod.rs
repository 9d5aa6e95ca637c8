//! Random kernels that have exactly one right result, to test a compiler and the simulator against the host.
//!
//! A kernel depends on its seed alone, as do the flags that it is compiled with, so any one can be made again by itself.

mod dice;
mod expression;
mod inputs;
mod kernel;
mod operations;
mod sharing;
mod statement;
mod types;
mod writer;

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;

use self::kernel::Kernel;
use crate::data::Element;
use crate::toolchain::host::npy;

/// Clang's flags for a kernel, by its seed.
const FLAGS: [&[&str]; 10] = [
    &["-O3"],
    &["-O3", "-mwavefrontsize64"],
    &["-O2", "-mcode-object-version=4"],
    &["-O3", "-mcumode"],
    &["-O1"],
    &["-O3"],
    &["-O2", "-mwavefrontsize64"],
    &["-Os"],
    &["-O3"],
    &["-O0"],
];

/// Kernels share files, because starting the compiler costs as much as compiling several.
const KERNELS_IN_A_FILE: u64 = 50;

/// The manifest's name among the files.
pub const MANIFEST: &str = "suite.toml";

/// How the manifest begins.
pub const MARK: &str = "# Written by `wavegauge generate`.";

const HEADING: &str = r#"
name = "random"
clang_args = ["-w", "-cl-no-stdinc", "-cl-fp32-correctly-rounded-divide-sqrt", "-mllvm", "-amdgpu-internalize-symbols"]
"#;

/// The files of a suite with one kernel for each seed, but for its expected outputs.
pub fn suite(seeds: Range<u64>) -> Result<BTreeMap<String, Vec<u8>>> {
    let (mut files, mut manifest) = (BTreeMap::new(), format!("{MARK}{HEADING}"));
    for seed in seeds {
        let (round, kind) = (seed / FLAGS.len() as u64, seed as usize % FLAGS.len());
        let file = format!("random_{}_{kind}.cl", round / KERNELS_IN_A_FILE);
        let Kernel { source, launch } = Kernel::new(seed);
        manifest += &format!("\n[[kernel]]\nsource = \"{file}\"\nclang_args = {:?}\n{launch}", FLAGS[kind]);
        files.entry(file).or_insert_with(|| b"#include \"random.h\"\n".to_vec()).extend(format!("\n{source}").bytes());
    }
    files.insert(MANIFEST.to_owned(), manifest.into());
    files.insert("random.h".to_owned(), include_bytes!("random.h").into());
    files.insert("inputs.npy".to_owned(), npy(Element::U8, &inputs::bytes())?);
    Ok(files)
}
