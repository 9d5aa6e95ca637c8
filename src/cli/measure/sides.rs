//! The options of commands that set two compilers side by side.

use anyhow::{Result, ensure};
use clap::Args;

use super::options::Inputs;
use crate::toolchain::Config;

/// Two compilers, or one with two sets of flags.
#[derive(Args)]
#[command(next_help_heading = "The two sides")]
pub struct Sides {
    /// The compiler to compare with: a major version, or a build or install tree [default: the same as --head]
    #[arg(long, value_name = "N|DIR")]
    base: Option<String>,
    /// The compiler to judge [default: the newest installed]
    #[arg(long, visible_alias = "llvm", value_name = "N|DIR")]
    head: Option<String>,
    /// A flag for the base's llc only; can be repeated
    #[arg(long, allow_hyphen_values = true, value_name = "FLAG")]
    base_llc_arg: Vec<String>,
    /// A flag for the head's llc only; can be repeated
    #[arg(long, allow_hyphen_values = true, value_name = "FLAG")]
    head_llc_arg: Vec<String>,
    /// A flag for the base's clang only; can be repeated
    #[arg(long, allow_hyphen_values = true, value_name = "FLAG")]
    base_clang_arg: Vec<String>,
    /// A flag for the head's clang only; can be repeated
    #[arg(long, allow_hyphen_values = true, value_name = "FLAG")]
    head_clang_arg: Vec<String>,
}

impl Sides {
    /// Whether the options speak of two sides at all.
    pub fn are_two(&self) -> bool {
        let flags = [&self.base_llc_arg, &self.head_llc_arg, &self.base_clang_arg, &self.head_clang_arg];
        self.base.is_some() || flags.iter().any(|flags| !flags.is_empty())
    }

    /// The base, then the head. Both are checked, so that a mistake in the head does not wait for the base's run.
    pub fn configs(&self, inputs: &Inputs) -> Result<[Config; 2]> {
        ensure!(
            self.are_two(),
            "say what to compare with: --base N|DIR, or a flag for one side such as --head-llc-arg"
        );
        let side = |llvm: Option<&String>, llc_args: &[String], clang_args: &[String]| {
            let mut config = inputs.config(llvm.map(String::as_str));
            config.llc_args.extend_from_slice(llc_args);
            config.clang_args.extend_from_slice(clang_args);
            config
        };
        let head = side(self.head.as_ref(), &self.head_llc_arg, &self.head_clang_arg);
        crate::toolchain::Toolchain::open(&head, !head.clang_args.is_empty())?;
        Ok([side(self.base.as_ref().or(self.head.as_ref()), &self.base_llc_arg, &self.base_clang_arg), head])
    }

    /// The head alone.
    pub fn head(&self, inputs: &Inputs) -> Config {
        inputs.config(self.head.as_deref())
    }
}
