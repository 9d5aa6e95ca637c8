//! A code object as it lies in GPU memory: sections placed and relocations applied. No linker is needed.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHT_NOBITS};
use object::read::elf::{ElfFile64, ElfSymbol64, SectionHeader};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, Relocation, RelocationFlags,
    RelocationTarget, SymbolSection,
};

use super::Error;

pub(super) type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// The most memory that a code object may ask for.
const MAX_BYTES: u64 = 1 << 30;

/// A section of instructions.
#[derive(Debug)]
pub(super) struct CodeSection {
    pub name: String,
    /// What to add to the disassembler's addresses to get ours.
    pub shift: u64,
    pub end: u64,
}

/// The loaded bytes of a code object. Addresses elsewhere in the crate are offsets into it.
#[derive(Debug)]
pub struct Image {
    /// Its code and data.
    pub bytes: Vec<u8>,
    /// Where each section was placed, by its index.
    placed: Vec<Option<Range<u64>>>,
    pub(super) code: Vec<CodeSection>,
    /// The addresses of literals that were patched, with their size.
    pub(super) patched: BTreeMap<u64, u8>,
    /// The pointers in data: their address, and what they point to.
    pub(super) pointers: BTreeMap<u64, u64>,
    /// Symbols that the object uses and does not define. Each gets an address of its own beyond the image.
    pub(super) undefined: Vec<String>,
    /// Where the table of addresses made for this image holds each one.
    got: BTreeMap<u64, u64>,
    /// The same table, where a linker has made it.
    linked_got: Range<u64>,
    linked: bool,
}

impl Image {
    /// The GPU address of the image's first byte.
    pub const BASE: u64 = 0x7000_0000_0000;

    pub(super) fn load(elf: &Elf<'_>) -> Result<Image, Error> {
        let mut image = Image {
            bytes: Vec::new(),
            placed: vec![None; elf.elf_section_table().len()],
            code: Vec::new(),
            patched: BTreeMap::new(),
            pointers: BTreeMap::new(),
            undefined: Vec::new(),
            got: BTreeMap::new(),
            linked_got: 0..0,
            linked: elf.kind() != ObjectKind::Relocatable,
        };
        image.place_sections(elf)?;
        if image.linked {
            for (place, relocation) in elf.dynamic_relocations().into_iter().flatten() {
                image.relocate(elf, place, &relocation)?;
            }
        } else {
            for section in elf.sections() {
                let Some(start) = image.placed[section.index().0].as_ref().map(|range| range.start) else { continue };
                for (offset, relocation) in section.relocations() {
                    image.relocate(elf, start.saturating_add(offset), &relocation)?;
                }
            }
        }
        Ok(image)
    }

    fn place_sections(&mut self, elf: &Elf<'_>) -> Result<(), Error> {
        for section in elf.sections() {
            let header = section.elf_section_header();
            let flags = header.sh_flags(LittleEndian);
            if !flags.contains(SHF_ALLOC) {
                continue;
            }
            let aligned = (self.bytes.len() as u64).next_multiple_of(section.align().clamp(8, 1 << 16));
            let start = if self.linked { section.address() } else { aligned };
            let end = start.saturating_add(section.size());
            if end > MAX_BYTES {
                return Err(Error::Malformed(format!("its sections need more than the limit of {MAX_BYTES} bytes")));
            }
            self.bytes.resize(self.bytes.len().max(end as usize), 0);
            if header.sh_type(LittleEndian) != SHT_NOBITS {
                let data = section.data()?;
                self.bytes[start as usize..][..data.len()].copy_from_slice(data);
            }
            if flags.contains(SHF_EXECINSTR) && end > start {
                let shift = start.wrapping_sub(section.address());
                self.code.push(CodeSection { name: section.name()?.to_owned(), shift, end });
            }
            if section.name()? == ".got" {
                self.linked_got = start..end;
            }
            self.placed[section.index().0] = Some(start..end);
        }
        Ok(())
    }

    /// The address of a symbol that lies in a loaded section.
    pub(super) fn address(&self, symbol: &ElfSymbol64<'_, '_, LittleEndian>) -> Option<u64> {
        let section = self.placed.get(symbol.section_index()?.0)?.as_ref()?;
        let address = if self.linked { symbol.address() } else { section.start.checked_add(symbol.address())? };
        (section.start..=section.end).contains(&address).then_some(address)
    }

    /// The loaded section that holds an address.
    pub(super) fn section_around(&self, address: u64) -> Option<&Range<u64>> {
        self.placed.iter().flatten().find(|range| range.contains(&address))
    }

    /// Whether an address lies in the table of addresses, whose slots have no symbols.
    pub(super) fn is_got(&self, address: u64) -> bool {
        self.linked_got.contains(&address) || self.section_around(address).is_none()
    }

    /// The undefined symbol that was given this address.
    pub(super) fn undefined_at(&self, address: u64) -> Option<&str> {
        self.undefined.get((address / (2 * MAX_BYTES)).checked_sub(1)? as usize).map(String::as_str)
    }

    /// The GPU address, or the plain value, that a relocation's symbol stands for.
    fn value(&mut self, elf: &Elf<'_>, relocation: &Relocation) -> Result<u64, Error> {
        let RelocationTarget::Symbol(index) = relocation.target() else { return Ok(Image::BASE) };
        let table = if self.linked { elf.dynamic_symbol_table() } else { elf.symbol_table() };
        let table = table.ok_or_else(|| Error::Malformed("it has relocations but no symbols".to_owned()))?;
        let symbol = table.symbol_by_index(index)?;
        if let Some(address) = self.address(&symbol) {
            return Ok(Image::BASE + address);
        }
        // The other special section is that of LDS variables, which only a linker can place.
        if symbol.section() != SymbolSection::Undefined {
            return Ok(if symbol.section() == SymbolSection::Absolute { symbol.address() } else { 0 });
        }
        let name = symbol.name()?;
        let number = self.undefined.iter().position(|known| known == name).unwrap_or_else(|| {
            self.undefined.push(name.to_owned());
            self.undefined.len() - 1
        });
        Ok(Image::BASE + (number as u64 + 1) * 2 * MAX_BYTES + MAX_BYTES)
    }

    /// The GPU address of a table slot that holds `value`.
    fn got_slot(&mut self, value: u64) -> u64 {
        let slot = *self.got.entry(value).or_insert_with(|| {
            let slot = self.bytes.len().next_multiple_of(8);
            self.bytes.resize(slot, 0);
            self.bytes.extend(value.to_le_bytes());
            slot as u64
        });
        self.pointers.insert(slot, value.wrapping_sub(Image::BASE));
        Image::BASE + slot
    }

    fn relocate(&mut self, elf: &Elf<'_>, place: u64, relocation: &Relocation) -> Result<(), Error> {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { return Ok(()) };
        let kind = r_type.0;
        let size: u8 = match kind {
            NONE => return Ok(()),
            REL16 => 2,
            ABS64 | REL64 | RELATIVE64 => 8,
            _ => 4,
        };
        let field = (place.checked_add(size.into()).filter(|&end| end <= self.bytes.len() as u64))
            .map(|end| place as usize..end as usize)
            .ok_or_else(|| Error::Malformed(format!("a relocation at {place:#x} lies outside its sections")))?;
        let addend = if relocation.has_implicit_addend() {
            let mut bytes = [0; 8];
            bytes[..field.len()].copy_from_slice(&self.bytes[field.clone()]);
            let unused = 64 - 8 * u32::from(size);
            i64::from_le_bytes(bytes) << unused >> unused
        } else {
            relocation.addend()
        };
        let symbol = self.value(elf, relocation)?;
        let through_got = matches!(kind, GOTPCREL | GOTPCREL32_LO | GOTPCREL32_HI);
        let absolute = if through_got { self.got_slot(symbol) } else { symbol }.wrapping_add_signed(addend);
        let relative = absolute.wrapping_sub(Image::BASE + place);
        let value = match kind {
            ABS32_LO | ABS32 | ABS64 | RELATIVE64 => absolute,
            ABS32_HI => absolute >> 32,
            REL32 | REL64 | REL32_LO | GOTPCREL | GOTPCREL32_LO => relative,
            REL32_HI | GOTPCREL32_HI => relative >> 32,
            REL16 => (relative.wrapping_sub(4) as i64 / 4) as u64,
            _ => return Err(Error::Malformed(format!("it has a relocation of the unknown type {kind}"))),
        };
        self.bytes[field].copy_from_slice(&value.to_le_bytes()[..size.into()]);
        self.patched.insert(place, size);
        if matches!(kind, ABS64 | RELATIVE64 | ABS32_LO) {
            self.pointers.insert(place, absolute.wrapping_sub(Image::BASE));
        }
        Ok(())
    }
}

// The R_AMDGPU_ relocation types.
const NONE: u32 = 0;
const ABS32_LO: u32 = 1;
const ABS32_HI: u32 = 2;
const ABS64: u32 = 3;
const REL32: u32 = 4;
const REL64: u32 = 5;
const ABS32: u32 = 6;
const GOTPCREL: u32 = 7;
const GOTPCREL32_LO: u32 = 8;
const GOTPCREL32_HI: u32 = 9;
const REL32_LO: u32 = 10;
const REL32_HI: u32 = 11;
const RELATIVE64: u32 = 13;
const REL16: u32 = 14;
