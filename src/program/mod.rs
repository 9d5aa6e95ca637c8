//! Code objects, and the decoded programs in them.

mod code_object;
mod descriptor;
mod image;
mod listing;
mod metadata;
mod references;

use std::ops::Range;

pub use code_object::{CodeObject, Declared, Kind, Symbol};
pub use descriptor::Descriptor;
pub use image::Image;
pub use metadata::Parameter;

use crate::isa::{Class, Instruction, Reg, Registers};

/// Why a code object could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The ELF structure is broken.
    #[error("it is not a whole ELF file ({0})")]
    Elf(#[from] object::Error),
    /// It is for some other processor.
    #[error("it holds no AMDGPU code; compile it for an amdgcn target")]
    NotAmdgpu,
    /// It is for a GPU that the target table lacks.
    #[error("its GPU (ELF machine {0:#x}) is not one of the gfx8 to gfx12 targets that wavegauge knows")]
    UnknownTarget(u8),
    /// The metadata note is broken.
    #[error("its metadata note cannot be read ({0})")]
    Metadata(#[from] rmp_serde::decode::Error),
    /// Some part contradicts another, or is past a limit.
    #[error("{0}")]
    Malformed(String),
    /// The listing does not cover a function.
    #[error("the disassembler gave no code for {function} at {address:#x}; it may be too old for {target}")]
    Listing {
        /// The function's symbol.
        function: String,
        /// The first address that is missing.
        address: u64,
        /// The object's GPU.
        target: &'static str,
    },
}

/// A function with its code.
#[derive(Debug)]
pub struct Function {
    /// What the object says of it.
    pub symbol: Symbol,
    /// Its place in [`Program::instructions`], without padding.
    pub code: Range<usize>,
    /// The functions whose addresses it takes, itself or through a table, by their place in [`Program::functions`].
    pub callees: Vec<usize>,
    /// The symbols that it uses and the object does not define.
    pub unresolved: Vec<String>,
}

/// Something that gets a row of its own: a kernel, a shader, or a function that nothing calls.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// Its symbol.
    pub name: String,
    /// Which of the three it is.
    pub kind: Kind,
    /// Itself and then every function that it can call, by their place in [`Program::functions`].
    pub functions: Vec<usize>,
}

/// A code object with its instructions decoded and its calls resolved.
#[derive(Debug)]
pub struct Program {
    /// The object.
    pub object: CodeObject,
    /// The instructions of all functions, by address.
    pub instructions: Vec<Instruction>,
    /// The functions, by address.
    pub functions: Vec<Function>,
}

/// Clang 21 and later emit each OpenCL kernel's body again under this prefix, in case another kernel calls it.
const KERNEL_TWIN: &str = "__clang_ocl_kern_imp_";

impl Program {
    /// Decodes an object, given what `llvm-objdump` printed for it with [`CodeObject::disassembler_args`].
    pub fn new(object: CodeObject, listing: &str) -> Result<Program, Error> {
        let (instructions, ranges) = listing::decode(&object, listing)?;
        let functions = (object.symbols.iter().zip(ranges))
            .map(|(symbol, code)| Function { symbol: symbol.clone(), code, callees: vec![], unresolved: vec![] })
            .collect();
        let mut program = Program { object, instructions, functions };
        references::resolve(&mut program);
        program.find_wide_waves();
        Ok(program)
    }

    /// Where the object is silent on the wave size, code that uses the whole execution mask shows that it is 64.
    fn find_wide_waves(&mut self) {
        let whole_mask = Some(Registers::new(Reg::EXEC, 2));
        let is_wide = |instruction: &Instruction| {
            (instruction.opcode.writes_exec && instruction.opcode.name.ends_with("_b64"))
                || instruction.operands.iter().any(|operand| operand.registers() == whole_mask)
        };
        for function in self.functions.iter_mut().filter(|function| !function.symbol.states_wave_size) {
            if self.instructions[function.code.clone()].iter().any(is_wide) {
                function.symbol.wave_size = 64;
            }
        }
    }

    /// The kernels, shaders and uncalled functions, by address.
    pub fn entries(&self) -> Vec<Entry> {
        let count = self.functions.len();
        let mut called = vec![false; count];
        for (caller, function) in self.functions.iter().enumerate() {
            function.callees.iter().filter(|&&callee| callee != caller).for_each(|&callee| called[callee] = true);
        }
        let is_root = |&index: &usize| self.functions[index].symbol.kind != Kind::Function || !called[index];
        let mut covered = vec![false; count];
        let mut entries = Vec::new();
        // What the roots leave uncovered are functions that only call each other.
        for index in (0..count).filter(is_root).chain(0..count) {
            if !covered[index] {
                let entry = self.entry_at(index);
                let reached = entry.functions.iter().filter(|&&reached| reached == index || !is_root(&reached));
                reached.for_each(|&reached| covered[reached] = true);
                entries.push(entry);
            }
        }
        entries.retain(|entry| !entry.name.starts_with(KERNEL_TWIN));
        entries.sort_by_key(|entry| entry.functions[0]);
        entries
    }

    /// The function with this symbol as an entry, whether or not something calls it.
    pub fn entry(&self, name: &str) -> Option<Entry> {
        self.functions.iter().position(|function| function.symbol.name == name).map(|index| self.entry_at(index))
    }

    fn entry_at(&self, root: usize) -> Entry {
        let mut functions = vec![root];
        let mut seen = rustc_hash::FxHashSet::from_iter([root]);
        let mut next = 0;
        while let Some(&caller) = functions.get(next) {
            functions.extend(self.functions[caller].callees.iter().filter(|&&callee| seen.insert(callee)));
            next += 1;
        }
        let symbol = &self.functions[root].symbol;
        Entry { name: symbol.name.clone(), kind: symbol.kind, functions }
    }

    /// What the object says of an entry's own function.
    pub fn symbol(&self, entry: &Entry) -> &Symbol {
        &self.functions[entry.functions[0]].symbol
    }

    /// A function's instructions.
    pub fn code(&self, function: usize) -> &[Instruction] {
        &self.instructions[self.functions[function].code.clone()]
    }

    /// The instructions of an entry and of the functions that it can call.
    pub fn entry_code<'a>(&'a self, entry: &Entry) -> impl Iterator<Item = &'a Instruction> {
        entry.functions.iter().flat_map(|&function| self.code(function))
    }

    /// The symbols that an entry needs and the object does not define. With any, its figures would be partial.
    pub fn unresolved(&self, entry: &Entry) -> Vec<&str> {
        let all = entry.functions.iter().flat_map(|&function| &self.functions[function].unresolved);
        let mut names: Vec<&str> = all.map(String::as_str).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The first of an entry's instructions that the disassembler could not read.
    pub fn undecoded<'a>(&'a self, entry: &Entry) -> Option<&'a Instruction> {
        self.entry_code(entry).find(|instruction| instruction.opcode.class == Class::Unknown)
    }

    /// Names an address as `function+0x1c`.
    pub fn locate(&self, address: u64) -> String {
        let after = self.functions.partition_point(|function| function.symbol.address <= address);
        match after.checked_sub(1).map(|index| &self.functions[index].symbol) {
            Some(symbol) => format!("{}+{:#x}", symbol.name, address - symbol.address),
            None => format!("{address:#x}"),
        }
    }
}
