//! Reads a `suite.toml`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow};

use super::argument::{MAX_BUFFER_BYTES, MAX_LDS_BYTES, Reader};
use super::find::folder_name;
use super::plan::{Arg, Plan};
use super::toml_tree::{Document, Node, Result, Table};
use super::{Expectations, Kernel, Language, Lines, Root, Source, Suite, WholeFile};
use crate::isa::Target;

const MAX_MANIFEST_BYTES: u64 = 16 << 20;
const MAX_GRID_ITEMS: u64 = 1 << 28;
const MAX_BLOCK_ITEMS: u64 = 1024;

const SHARED_KEYS: [&str; 4] = ["targets", "clang_args", "llc_args", "opt"];
const LAUNCH_KEYS: [&str; 5] = ["grid", "block", "args", "lds", "budget"];

pub fn load(root: Root, file: &Path, expectations: Expectations) -> anyhow::Result<Suite> {
    let path = root.show(file);
    let bytes = root.read(file, MAX_MANIFEST_BYTES).with_context(|| format!("cannot read {}", path.display()))?;
    let document = Document::new(&bytes);
    let line = |offset| document.line(offset);
    let name = match &root {
        Root::Disk(folder) => folder_name(folder)?,
        Root::Builtin(folder) => folder.display().to_string(),
    };
    let (targets, kernels, files) = Default::default();
    let suite = Suite { name: name.into(), root: root.clone(), manifest: Some(path.clone()), targets, kernels, files };
    let loader = Loader { suite, arguments: Reader::new(&root, expectations), line: &line, rows: HashMap::new() };
    let loaded = document.read(|top| loader.suite(top));
    loaded.map_err(|mistake| anyhow!("{}:{}: {}", path.display(), line(mistake.offset), mistake.message))
}

struct Loader<'l> {
    suite: Suite,
    arguments: Reader<'l>,
    line: &'l dyn Fn(usize) -> usize,
    /// The line on which each row's name was first given.
    rows: HashMap<String, usize>,
}

impl Loader<'_> {
    fn suite(mut self, top: Table<'_>) -> Result<Suite> {
        top.only(&[&["name", "kernel"][..], &SHARED_KEYS].concat())?;
        if let Some(name) = top.get("name") {
            self.suite.name = name.text()?.into();
        }
        self.suite.targets = targets(top)?;
        let kernels = top.required("kernel", "a suite needs at least one [[kernel]]")?;
        if kernels.items().len() == 0 {
            return Err(kernels.must_be("at least one [[kernel]] table"));
        }
        for kernel in kernels.items() {
            self.kernel(top, kernel.table("written as [[kernel]] tables")?)?;
        }
        Ok(self.suite)
    }

    fn kernel(&mut self, top: Table<'_>, table: Table<'_>) -> Result<()> {
        table.only(&[&["name", "label", "source"][..], &LAUNCH_KEYS, &SHARED_KEYS].concat())?;
        let (source, targets) = (self.source(top, table)?, targets(table)?);
        let launch_key = LAUNCH_KEYS.iter().find_map(|key| table.get(key));
        let label = table.get("label");
        let Some(name) = table.get("name") else {
            if launch_key.is_some() {
                table.required("name", "a launch needs its entry point")?;
            }
            let prefix = format!("{}:", label.map_or(Ok(&*source.file), Node::text)?);
            self.claim(&prefix, label.unwrap_or(table.node))?;
            self.suite.files.push(WholeFile { source, targets, prefix });
            return Ok(());
        };
        let label = label.unwrap_or(name);
        self.claim(label.text()?, label)?;
        let line_of = |key| (self.line)(table.get(key).unwrap_or(name).offset());
        let lines =
            Lines { name: line_of("name"), block: line_of("block"), args: line_of("args"), each_arg: Vec::new() };
        let (label, entry) = (label.text()?.into(), name.text()?.into());
        let mut kernel = Kernel { label, entry, source, targets, plan: None, expect_files: Vec::new(), lines };
        if let Some(key) = launch_key {
            let grid = table.required("grid", &format!("`{}` belongs to a launch, which needs a grid", key.key))?;
            self.launch(table, grid, &mut kernel)?;
        }
        self.suite.kernels.push(kernel);
        Ok(())
    }

    fn claim(&mut self, row: &str, node: Node<'_>) -> Result<()> {
        match self.rows.insert(row.to_owned(), (self.line)(node.offset())) {
            Some(line) => {
                Err(node.mistake(format_args!("line {line} already has `{row}`; give one of them a `label`")))
            }
            None => Ok(()),
        }
    }

    fn source(&self, top: Table<'_>, table: Table<'_>) -> Result<Source> {
        let node = table.required("source", "name the file that holds the kernel")?;
        let (file, root) = (node.text()?, &self.suite.root);
        let language = Language::of(Path::new(file))
            .ok_or_else(|| node.must_be(format_args!("a file that ends in one of {}", Language::EXTENSIONS)))?;
        (root.check(file, language))
            .map_err(|error| node.mistake(format_args!("cannot read {}: {error}", root.show(file).display())))?;
        let flags = |key| Ok([top.strings(key)?, table.strings(key)?].concat());
        let opt = table.get("opt").or(top.get("opt")).map_or(Ok(false), Node::boolean)?;
        Ok(Source { file: file.into(), language, clang_args: flags("clang_args")?, llc_args: flags("llc_args")?, opt })
    }

    fn launch(&mut self, table: Table<'_>, grid: Node<'_>, kernel: &mut Kernel) -> Result<()> {
        let block = table.required("block", "say how many work-items a work-group has, as in block = [64]")?;
        let dimensions = grid.items().len();
        let mut plan = Plan {
            grid: extents(grid, MAX_GRID_ITEMS)?,
            block: extents(block, MAX_BLOCK_ITEMS)?,
            dimensions: dimensions as u8,
            lds: table.get("lds").map_or(Ok(0), |lds| lds.whole(0, MAX_LDS_BYTES))? as u32,
            budget: table.get("budget").map(|budget| budget.whole(1, u64::MAX)).transpose()?,
            args: Vec::new(),
        };
        if plan.block.iter().skip(dimensions).any(|&extent| extent > 1) {
            return Err(block.must_be(format_args!("of no more dimensions than `grid`, which has {dimensions}")));
        }
        let mut bytes = 0;
        for (position, node) in table.get("args").into_iter().flat_map(Node::items).enumerate() {
            let (arg, expect) = self.arguments.argument(node)?;
            if let Arg::Buffer { element, length, .. } = arg {
                bytes += (length * element.size()) as u64;
            }
            if bytes > MAX_BUFFER_BYTES {
                let limit = MAX_BUFFER_BYTES >> 20;
                return Err(node.mistake(format_args!("this launch's buffers pass the limit of {limit} MiB")));
            }
            plan.args.push(arg);
            kernel.expect_files.extend(expect.map(|path| (position, path)));
            kernel.lines.each_arg.push((self.line)(node.offset()));
        }
        kernel.plan = Some(Arc::new(plan));
        Ok(())
    }
}

/// The targets that the names and globs under `targets` stand for.
fn targets(table: Table<'_>) -> Result<Vec<&'static Target>> {
    let mut targets = Vec::new();
    for node in table.get("targets").into_iter().flat_map(Node::items) {
        targets.extend(super::targets_named(node.text()?).map_err(|error| node.mistake(error))?);
    }
    Ok(targets)
}

fn extents(node: Node<'_>, limit: u64) -> Result<[u32; 3]> {
    if !(1..=3).contains(&node.items().len()) {
        return Err(node.must_be("one to three numbers"));
    }
    let mut extents = [1; 3];
    for (extent, item) in extents.iter_mut().zip(node.items()) {
        *extent = item.whole(1, limit)? as u32;
    }
    if extents.iter().map(|&extent| u128::from(extent)).product::<u128>() > limit.into() {
        return Err(node.must_be(format_args!("at most {limit} work-items in all")));
    }
    Ok(extents)
}
