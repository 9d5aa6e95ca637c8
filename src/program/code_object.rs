//! An ELF code object: its target, its functions and what the compiler declares of them.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::{EM_AMDGPU, STT_FUNC};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget};
use rustc_hash::FxHashMap;

use super::image::Elf;
use super::metadata::{Metadata, Resources};
use super::{Descriptor, Error, Image, Parameter};
use crate::isa::{Generation, Target};

/// How a function is entered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// By an HSA dispatch.
    Kernel,
    /// As a stage of a PAL pipeline.
    Shader,
    /// By a call, or in a way that the object does not describe.
    Function,
}

/// What the compiler states of a function. What it does not state is `None`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Declared {
    /// Vector registers, with AGPRs where they share the file.
    pub vgprs: Option<u32>,
    /// Accumulation registers.
    pub agprs: Option<u32>,
    /// Scalar registers.
    pub sgprs: Option<u32>,
    /// Vector registers spilled.
    pub vgpr_spills: Option<u32>,
    /// Scalar registers spilled.
    pub sgpr_spills: Option<u32>,
    /// Scratch for each work-item, with that of callees.
    pub scratch_bytes: Option<u32>,
    /// The function's own stack frame.
    pub frame_bytes: Option<u32>,
    /// LDS for each work-group.
    pub lds_bytes: Option<u32>,
    /// Whether its work-groups may spread over both compute units of a work-group processor.
    pub wgp_mode: Option<bool>,
    /// The most work-items in a work-group.
    pub max_block: Option<u32>,
    /// The only work-group shape that it may be launched with.
    pub required_block: Option<[u32; 3]>,
    /// The slots of its argument block.
    pub parameters: Option<Vec<Parameter>>,
}

/// A function, before its code is decoded.
#[derive(Debug, Clone)]
pub struct Symbol {
    /// Its name, mangled.
    pub name: String,
    /// How it is entered.
    pub kind: Kind,
    /// Where its code starts.
    pub address: u64,
    /// Where its code ends, if the symbol has a size.
    pub(super) end: Option<u64>,
    /// Lanes in its waves.
    pub wave_size: u32,
    /// Whether the object states that, rather than leaving it to the target's default.
    pub(super) states_wave_size: bool,
    /// Its kernel descriptor, if it is a kernel.
    pub descriptor: Option<Descriptor>,
    /// What the compiler states of it.
    pub declared: Declared,
}

impl Symbol {
    /// Where its code proper starts. A kernel with preloaded arguments begins with a padded header for old firmware.
    pub fn body(&self) -> u64 {
        let has_header = self.descriptor.is_some_and(|descriptor| !descriptor.preloaded_words().is_empty());
        self.address + if has_header { KERNEL_HEADER_BYTES } else { 0 }
    }
}

/// An AMDGPU ELF file, relocatable or linked.
#[derive(Debug)]
pub struct CodeObject {
    /// The GPU that it is for.
    pub target: &'static Target,
    /// Whether the code reserves registers for replaying memory accesses.
    pub xnack: bool,
    /// Its loaded bytes.
    pub image: Image,
    /// Its functions, by address.
    pub symbols: Vec<Symbol>,
    /// The extent of each variable, by its start.
    pub(super) variables: BTreeMap<u64, u64>,
}

const NT_AMDGPU_METADATA: u32 = 32;
/// Code object version 2 and Mesa mark kernels so, and put a header before their code.
const STT_AMDGPU_HSA_KERNEL: u8 = 10;
const KERNEL_HEADER_BYTES: u64 = 256;

impl CodeObject {
    /// Reads an object and applies its relocations.
    pub fn parse(bytes: &[u8]) -> Result<CodeObject, Error> {
        let elf = Elf::parse(bytes)?;
        if elf.elf_header().e_machine(LittleEndian) != EM_AMDGPU {
            return Err(Error::NotAmdgpu);
        }
        let flags = elf.elf_header().e_flags(LittleEndian).0;
        let target = Target::ALL.iter().find(|target| target.elf_machine == flags as u8);
        let mut object = CodeObject {
            target: target.ok_or(Error::UnknownTarget(flags as u8))?,
            xnack: flags & 0x100 != 0,
            image: Image::load(&elf)?,
            symbols: Vec::new(),
            variables: BTreeMap::new(),
        };
        object.read_symbols(&elf)?;
        object.read_frame_sizes(&elf)?;
        object.read_metadata(&elf)?;
        // Functions run in their callers' waves.
        let entered = object.symbols.iter().find(|symbol| symbol.states_wave_size);
        if let Some(wave_size) = entered.map(|symbol| symbol.wave_size) {
            let functions = object.symbols.iter_mut().filter(|symbol| symbol.kind == Kind::Function);
            functions.for_each(|symbol| (symbol.wave_size, symbol.states_wave_size) = (wave_size, true));
        }
        Ok(object)
    }

    /// The arguments, before the file names, that make `llvm-objdump` print what [`super::Program::new`] reads.
    pub fn disassembler_args(&self) -> Vec<String> {
        // LLVM 21 dropped gfx940 and gfx941, whose instructions are those of gfx942.
        let processor = if self.target.name.starts_with("gfx94") { "gfx942" } else { self.target.name };
        // Left to itself, llvm-objdump takes every file to be for the GPU of the first.
        let mut args =
            vec!["--disassemble".to_owned(), "--disassemble-zeroes".to_owned(), format!("--mcpu={processor}")];
        // Lane masks are encoded alike in both wave sizes, and the ELF header does not say which it is.
        if self.target.generation >= Generation::Gfx10 && self.symbols.iter().any(|symbol| symbol.wave_size == 64) {
            args.push("--mattr=+wavefrontsize64".to_owned());
        }
        // Without this, the high half of a register reads as a bad register or as no instruction at all.
        if self.target.generation >= Generation::Gfx11 {
            args.push("--mattr=+real-true16".to_owned());
        }
        args
    }

    /// The place among the symbols of the function whose code starts at an address.
    pub(super) fn function_at(&self, address: u64) -> Option<usize> {
        let last = self.symbols.partition_point(|symbol| symbol.address <= address).checked_sub(1)?;
        (self.symbols[last].address == address).then_some(last)
    }

    /// The variable around an address or, where no symbol covers it, the gap between variables.
    pub(super) fn data_around(&self, address: u64) -> Range<u64> {
        match self.variables.range(..=address).next_back() {
            Some((&start, &end)) if address < end => start..end,
            _ if self.image.pointers.contains_key(&address) && self.image.is_got(address) => address..address + 1,
            _ => {
                let section_end = self.image.section_around(address).map_or(address, |section| section.end);
                address..self.variables.range(address..).next().map_or(section_end, |(&next, _)| next.min(section_end))
            }
        }
    }

    fn read_symbols(&mut self, elf: &Elf<'_>) -> Result<(), Error> {
        let mut labels = FxHashMap::default();
        let mut descriptors = FxHashMap::default();
        for symbol in elf.symbols().chain(elf.dynamic_symbols()) {
            let Some(address) = self.image.address(&symbol) else { continue };
            let name = symbol.name()?;
            let end = (symbol.size() > 0).then(|| address.saturating_add(symbol.size()));
            let kind = symbol.elf_symbol().st_type();
            if let Some(kernel) = name.strip_suffix(".kd") {
                let descriptor = Descriptor::read(&self.image.bytes[address as usize..]);
                let cut_short = || Error::Malformed(format!("the kernel descriptor {name} is cut short"));
                descriptors.insert(kernel, descriptor.ok_or_else(cut_short)?);
            } else if kind == STT_FUNC {
                self.add_symbol(name, address, end);
            } else if kind.0 == STT_AMDGPU_HSA_KERNEL {
                self.add_symbol(name, address + KERNEL_HEADER_BYTES, end);
            } else if let Some(end) = end {
                self.variables.insert(address, end);
            } else {
                labels.insert(name, address);
            }
        }
        // Hand-written assembly may leave out a kernel's `.type`.
        for (name, address) in descriptors.keys().filter_map(|name| labels.get_key_value(name)) {
            self.add_symbol(name, *address, None);
        }
        // Of several names for one function, a kernel's is kept. One with no size is empty if another starts there.
        self.symbols.sort_by_cached_key(|symbol| {
            (symbol.address, symbol.end.is_some(), !descriptors.contains_key(&*symbol.name), symbol.name.clone())
        });
        self.symbols
            .dedup_by(|later, kept| later.address == kept.address && (kept.end.is_some() || later.name == kept.name));
        for symbol in &mut self.symbols {
            let Some(&descriptor) = descriptors.get(&*symbol.name) else { continue };
            symbol.kind = Kind::Kernel;
            symbol.descriptor = Some(descriptor);
            symbol.wave_size = descriptor.wave_size().max(self.target.default_wave_size());
            symbol.states_wave_size = true;
            symbol.declared.wgp_mode = Some(descriptor.wgp_mode());
            symbol.declared.scratch_bytes = Some(descriptor.scratch_bytes());
            symbol.declared.lds_bytes = Some(descriptor.lds_bytes());
        }
        Ok(())
    }

    fn add_symbol(&mut self, name: &str, address: u64, end: Option<u64>) {
        self.symbols.push(Symbol {
            name: name.to_owned(),
            kind: Kind::Function,
            address,
            end,
            wave_size: self.target.default_wave_size(),
            states_wave_size: false,
            descriptor: None,
            declared: Declared::default(),
        });
    }

    /// Reads `.stack_sizes` sections: each record is a function's address and a LEB128 size.
    fn read_frame_sizes(&mut self, elf: &Elf<'_>) -> Result<(), Error> {
        for section in elf.sections().filter(|section| section.name() == Ok(".stack_sizes")) {
            let data = section.data()?;
            for (offset, relocation) in section.relocations() {
                let RelocationTarget::Symbol(index) = relocation.target() else { continue };
                let Some(base) = self.image.address(&elf.symbol_by_index(index)?) else { continue };
                let record = data.get(offset as usize..).unwrap_or_default();
                let Some((field, size)) = record.split_first_chunk() else { continue };
                let addend =
                    if relocation.has_implicit_addend() { i64::from_le_bytes(*field) } else { relocation.addend() };
                let address = base.wrapping_add_signed(addend);
                if let Some(found) = self.function_at(address) {
                    let size = object::Bytes(size).read_uleb128().ok();
                    self.symbols[found].declared.frame_bytes = size.and_then(|size| size.try_into().ok());
                }
            }
        }
        Ok(())
    }

    fn read_metadata(&mut self, elf: &Elf<'_>) -> Result<(), Error> {
        for section in elf.sections() {
            let Some(mut notes) = section.elf_section_header().notes(LittleEndian, elf.data())? else { continue };
            while let Some(note) = notes.next()? {
                if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA {
                    self.declare(rmp_serde::from_slice(note.desc())?);
                }
            }
        }
        Ok(())
    }

    fn declare(&mut self, metadata: Metadata) {
        let target = self.target;
        let mut symbols: FxHashMap<String, &mut Symbol> =
            self.symbols.iter_mut().map(|symbol| (symbol.name.clone(), symbol)).collect();
        for kernel in metadata.kernels {
            let name = kernel.descriptor_symbol.strip_suffix(".kd").unwrap_or(&kernel.descriptor_symbol);
            let Some(symbol) = symbols.get_mut(name) else { continue };
            symbol.declared.take_counts(&kernel.resources);
            symbol.declared.max_block = kernel.max_block;
            symbol.declared.required_block = kernel.required_block.filter(|block| !block.contains(&0));
            symbol.declared.parameters = Some(kernel.parameters);
        }
        for pipeline in &metadata.pipelines {
            for (name, stage) in &pipeline.stages {
                let Some(symbol) = stage.symbol().and_then(|name| symbols.get_mut(name)) else { continue };
                let resources = pipeline.resources(name, stage);
                symbol.kind = Kind::Shader;
                symbol.wave_size = if resources.wave_size == Some(64) { 64 } else { target.default_wave_size() };
                symbol.states_wave_size = resources.wave_size.is_some();
                symbol.declared.wgp_mode = resources.wgp_mode;
                symbol.declared.required_block = stage.block.filter(|block| !block.contains(&0));
                symbol.declared.take_counts(&resources);
                symbol.declared.scratch_bytes = resources.scratch_bytes;
                symbol.declared.lds_bytes = resources.lds_bytes;
            }
            for (name, resources) in &pipeline.functions {
                let Some(symbol) = symbols.get_mut(name) else { continue };
                symbol.declared.frame_bytes = symbol.declared.frame_bytes.or(resources.scratch_bytes);
            }
        }
    }
}

impl Declared {
    fn take_counts(&mut self, resources: &Resources) {
        self.vgprs = resources.vgprs;
        self.agprs = resources.agprs;
        self.sgprs = resources.sgprs;
        self.vgpr_spills = resources.vgpr_spills;
        self.sgpr_spills = resources.sgpr_spills;
    }
}
