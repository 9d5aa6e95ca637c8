//! Edits to LLVM IR, as text, that make it runnable by `runner.c`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Captures, Regex};

macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(concat!("(?m)", $text)).expect("it is valid"));
        &*PATTERN
    }};
}

/// Takes out what ties IR to a GPU. An AMDGPU intrinsic becomes a call to the runner's function of that name.
pub fn retarget(ir: &str) -> String {
    let ir = pattern!(r#"^target .*|(spir|amdgpu)_kernel |"target-(cpu|features)"="[^"]*"|,? addrspace\([0-9]+\)"#)
        .replace_all(ir, "");
    let ir = pattern!(r"@llvm\.amdgcn\.([a-z0-9.]+)")
        .replace_all(&ir, |call: &Captures| format!("@host_{}", call[1].replace('.', "_")));
    ir.replace("addrspacecast ", "bitcast ")
}

/// Lets the runner vary what a GPU compiler may: fused multiply-adds, and the last bits of approximate functions.
pub fn allow_variation(ir: &str) -> String {
    let mut helpers = BTreeMap::new();
    let fusable = pattern!(r"call ([a-z]+ )*?((?:<[0-9]+ x )?(?:half|float|double)>?) @llvm\.fmuladd\.([a-z0-9]+)\(");
    let ir = fusable.replace_all(ir, |call: &Captures| {
        let (kind, name) = (&call[2], format!("@host.fmuladd.{}", &call[3]));
        helpers.entry(name.clone()).or_insert_with(|| multiply_add(&name, kind, &call[3], ir));
        format!("call {kind} {name}(")
    });
    let approximate = pattern!(
        r"^ *%([-a-zA-Z0-9_.]+) = (fdiv (?:[a-z]+ )*?(?:<([0-9]+) x )?float>? .*|(?:[a-z]+ )*float @llvm\.(sqrt|exp2?|log2?|sin|cos)\.f32\(.*)"
    );
    let ir = approximate.replace_all(&ir, |line: &Captures| {
        let (result, operation) = (&line[1], &line[2]);
        let lanes = line.get(3).and_then(|lanes| lanes.as_str().parse().ok());
        let (kind, name) = match lanes {
            None => ("float".to_owned(), "@host_approximate".to_owned()),
            Some(lanes) => (format!("<{lanes} x float>"), format!("@host.approximate.v{lanes}")),
        };
        if let Some(lanes) = lanes {
            helpers.entry(name.clone()).or_insert_with(|| approximate_each(&name, &kind, lanes));
        }
        // The error of a sine does not shrink near its zeros.
        let least = if matches!(line.get(4).map(|name| name.as_str()), Some("sin" | "cos")) { "1.0" } else { "0.0" };
        format!("%exact.{result} = {operation}\n%{result} = call {kind} {name}({kind} %exact.{result}, float {least})")
    });
    let helpers: String = helpers.into_values().collect();
    format!("{ir}\n@host_fuses = external global i8\ndeclare float @host_approximate(float, float)\n{helpers}")
}

fn multiply_add(name: &str, kind: &str, suffix: &str, module: &str) -> String {
    let fma = format!("{kind} @llvm.fma.{suffix}");
    let declared = module.contains(&format!("declare {fma}("));
    let declaration = if declared { String::new() } else { format!("declare {fma}({kind}, {kind}, {kind})") };
    format!(
        "{declaration}
define internal {kind} {name}({kind} %a, {kind} %b, {kind} %c) {{
  %flag = load i8, ptr @host_fuses
  %fuses = trunc i8 %flag to i1
  br i1 %fuses, label %fused, label %apart
fused:
  %whole = call {fma}({kind} %a, {kind} %b, {kind} %c)
  ret {kind} %whole
apart:
  %product = fmul {kind} %a, %b
  %sum = fadd {kind} %product, %c
  ret {kind} %sum
}}\n"
    )
}

fn approximate_each(name: &str, kind: &str, lanes: u32) -> String {
    let lane = |i| {
        format!(
            "  %exact{i} = extractelement {kind} %v0, i32 {i}
  %near{i} = call float @host_approximate(float %exact{i}, float %least)
  %v{} = insertelement {kind} %v{i}, float %near{i}, i32 {i}\n",
            i + 1
        )
    };
    let body: String = (0..lanes).map(lane).collect();
    format!("define internal {kind} {name}({kind} %v0, float %least) {{\n{body}  ret {kind} %v{lanes}\n}}\n")
}

/// One parameter of a kernel.
pub struct Parameter {
    /// Its type and attributes.
    declaration: String,
}

impl Parameter {
    /// Whether it takes a buffer or local memory, not a value.
    pub fn is_pointer(&self) -> bool {
        (self.kind() == "ptr" || self.kind().ends_with('*')) && !self.is_structure()
    }

    fn is_structure(&self) -> bool {
        self.declaration.contains(" byval(") || self.declaration.contains(" byref(")
    }

    fn kind(&self) -> &str {
        split_outside_brackets(&self.declaration, ' ')[0]
    }
}

/// The parameters of the function `entry`.
pub fn parameters(ir: &str, entry: &str) -> Result<Vec<Parameter>> {
    let start = format!(" @{entry}(");
    let mut definitions = ir.match_indices("\ndefine ").filter_map(|(at, _)| ir[at + 1..].lines().next());
    let (_, rest) = (definitions.find_map(|line| line.split_once(&start)))
        .with_context(|| format!("it defines no kernel `{entry}` (a HIP kernel must be extern \"C\")"))?;
    let list = split_outside_brackets(split_outside_brackets(rest, ')')[0], ',');
    let unnamed = |text: &str| text.rsplit_once(" %").map_or(text, |(declaration, _)| declaration).trim().to_owned();
    Ok(list.into_iter().filter(|text| !text.is_empty()).map(|text| Parameter { declaration: unnamed(text) }).collect())
}

fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, letter) in text.char_indices() {
        match letter {
            _ if letter == separator && depth == 0 => {
                parts.push(&text[start..at]);
                start = at + 1;
            }
            '(' | '<' | '[' | '{' => depth += 1,
            ')' | '>' | ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

/// Defines `host_entries`: for each kernel, a function that calls it with the values behind an array of pointers.
pub fn entry_table(kernels: &[(String, Vec<Parameter>)]) -> String {
    let mut text = String::new();
    for (number, (entry, parameters)) in kernels.iter().enumerate() {
        text += &format!("define internal void @host.entry.{number}(ptr %all) {{\n");
        let mut passed = Vec::new();
        for (i, parameter) in parameters.iter().enumerate() {
            text += &format!("  %slot{i} = getelementptr ptr, ptr %all, i32 {i}\n  %at{i} = load ptr, ptr %slot{i}\n");
            if parameter.is_structure() {
                passed.push(format!("{} %at{i}", parameter.declaration));
            } else {
                text += &format!("  %value{i} = load {}, ptr %at{i}\n", parameter.kind());
                passed.push(format!("{} %value{i}", parameter.declaration));
            }
        }
        text += &format!("  call void @{entry}({})\n  ret void\n}}\n", passed.join(", "));
    }
    let entries: Vec<_> = (0..kernels.len()).map(|number| format!("ptr @host.entry.{number}")).collect();
    text + &format!("@host_entries = constant [{} x ptr] [{}]\n", entries.len(), entries.join(", "))
}
