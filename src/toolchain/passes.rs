//! Follows a function through llc's passes, by reading the dumps of `-print-after-all` as they come.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;

use super::{Module, Toolchain, mir, process};

/// A function's size at one point of the pipeline.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Size {
    /// Instructions of IR, or of machine IR.
    pub instructions: u32,
    /// The most vector registers live at once; `None` before instruction selection.
    pub vector_pressure: Option<u32>,
    /// Instructions by operation.
    pub opcodes: BTreeMap<String, u32>,
}

/// One pass, and what it left.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pass {
    /// Its name in prose.
    pub title: String,
    /// Its name for `-stop-after` and `-print-after`.
    pub name: String,
    /// The code after it.
    pub size: Size,
}

impl Toolchain {
    /// The passes that the first of `functions` goes through in `file`. The others are those that it calls, and are
    /// counted with it. If llc fails, the list ends there.
    pub fn passes(&self, module: &Module, file: &Path, functions: &[&str]) -> Result<Vec<Pass>> {
        let mut command = self.llc_command(module, file, false);
        command.args(["-print-after-all", &format!("-filter-print-funcs={}", functions.join(",")), "-o", "/dev/null"]);
        let mut reader = Reader::default();
        process::run_with(&mut command, self.config.limits, None, &mut |bytes| reader.push(bytes))?;
        reader.end_dump();
        let mut passes = reader.passes.remove(functions[0]).unwrap_or_default();
        for callee in functions[1..].iter().filter_map(|&name| reader.passes.get(name)) {
            // A callee that was inlined on the way has only the first part of the list.
            for (pass, more) in passes.iter_mut().zip(callee).take_while(|(pass, more)| pass.name == more.name) {
                pass.size.add(&more.size);
            }
        }
        Ok(passes)
    }
}

impl Size {
    fn add(&mut self, other: &Size) {
        self.instructions += other.instructions;
        self.vector_pressure = self.vector_pressure.max(other.vector_pressure);
        for (opcode, count) in &other.opcodes {
            *self.opcodes.entry(opcode.clone()).or_default() += count;
        }
    }
}

#[derive(Default)]
struct Reader {
    line: Vec<u8>,
    /// The title and name of the pass whose dump is being read, and the dump so far.
    pass: Option<(String, String)>,
    dump: String,
    /// Most passes change nothing, so the last dump's sizes are kept.
    last: (String, Vec<(String, Size)>),
    passes: HashMap<String, Vec<Pass>>,
}

impl Reader {
    fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                self.read_line(&String::from_utf8_lossy(&line));
            }
        }
    }

    fn read_line(&mut self, line: &str) {
        let header = line.trim_start_matches(['#', ';', ' ']).strip_prefix("*** IR Dump After ");
        let Some((pass, rest)) = header.and_then(|header| header.split_once(" ***")) else {
            return self.dump.push_str(line);
        };
        self.end_dump();
        let (title, name) = pass.strip_suffix(')').and_then(|pass| pass.rsplit_once(" (")).unwrap_or((pass, pass));
        self.pass = Some((title.into(), name.into()));
        self.dump.push_str(rest);
    }

    fn end_dump(&mut self) {
        let dump = std::mem::take(&mut self.dump);
        let Some((title, name)) = self.pass.take() else { return };
        if dump != self.last.0 {
            let sizes = mir::size(&dump).map_or_else(|| ir_sizes(&dump), |size| vec![size]);
            self.last = (dump, sizes);
        }
        for (function, size) in self.last.1.clone() {
            self.passes.entry(function).or_default().push(Pass { title: title.clone(), name: name.clone(), size });
        }
    }
}

/// The functions in a dump of IR. That of a loop pass has none.
fn ir_sizes(dump: &str) -> Vec<(String, Size)> {
    let ir = super::ir::Ir::new(dump.to_owned());
    // Deeper lines continue a switch, and those with `#` are debug records.
    let is_instruction = |line: &&str| {
        line.strip_prefix("  ").is_some_and(|code| !code.starts_with([' ', ']', '#']) && !code.contains("@llvm.dbg."))
    };
    let size = |body: &str| {
        let mut size = Size::default();
        for line in body.lines().filter(is_instruction) {
            size.instructions += 1;
            *size.opcodes.entry(ir_operation(line).to_owned()).or_default() += 1;
        }
        size
    };
    ir.bodies().map(|(name, body)| (name.to_owned(), size(body))).collect()
}

fn ir_operation(line: &str) -> &str {
    let code = line.split_once(" = ").filter(|_| line.starts_with("  %")).map_or(line, |(_, code)| code);
    code.split_whitespace().find(|word| !word.ends_with("tail")).unwrap_or_default()
}
