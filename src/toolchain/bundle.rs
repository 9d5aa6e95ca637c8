//! Finds the code objects in a file: a bare one, clang's offload bundles, or a host program that holds such bundles.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use object::{Architecture, Object, ObjectSection};

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
const MAX_UNPACKED_BYTES: u64 = 4 << 30;

/// One code object of a file.
#[derive(Debug)]
pub struct Member {
    /// The target features that set it apart, as in `xnack+`; often empty.
    pub features: String,
    /// The object.
    pub bytes: Arc<[u8]>,
}

/// The AMDGPU code objects in a file, of which there is at least one.
pub fn members(file: &[u8]) -> Result<Vec<Member>> {
    let mut found = Vec::new();
    if file.starts_with(BUNDLE) || file.starts_with(COMPRESSED) {
        bundles(file, true, &mut found)?;
    } else {
        let elf = object::File::parse(file).context("it is neither an ELF file nor an offload bundle")?;
        // The machine's number is at the same place in every ELF header.
        if file.get(18..20) == Some(&224u16.to_le_bytes()) {
            return Ok(vec![Member { features: String::new(), bytes: file.into() }]);
        }
        let host = match elf.architecture() {
            Architecture::Unknown => "another processor".into(),
            known => format!("{known:?}"),
        };
        let section = elf.section_by_name(".hip_fatbin");
        bundles(
            section.with_context(|| format!("it is code for {host}, with no HIP kernels in it"))?.data()?,
            true,
            &mut found,
        )?;
    }
    ensure!(!found.is_empty(), "its bundle holds no finished AMDGPU code; was it built with -fgpu-rdc?");
    Ok(found)
}

/// A linker puts the bundles of its inputs one after another, with padding between.
fn bundles(mut bytes: &[u8], may_be_compressed: bool, found: &mut Vec<Member>) -> Result<()> {
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        bytes = &bytes[start..];
        let length = if bytes.starts_with(BUNDLE) {
            plain(bytes, found).context("its offload bundle is cut short")?
        } else if bytes.starts_with(COMPRESSED) && may_be_compressed {
            let (unpacked, length) = unpack(bytes)?;
            bundles(&unpacked, false, found)?;
            length
        } else {
            bail!("it holds something other than offload bundles");
        };
        bytes = &bytes[length..];
    }
    Ok(())
}

/// Reads one bundle, and gives its length.
fn plain(bundle: &[u8], found: &mut Vec<Member>) -> Option<usize> {
    let mut table = &bundle[BUNDLE.len()..];
    let mut end = 0;
    for _ in 0..number(&mut table, 8)? {
        let (offset, size, name_length) = (number(&mut table, 8)?, number(&mut table, 8)?, number(&mut table, 8)?);
        let name = String::from_utf8_lossy(table.split_off(..name_length)?);
        let bytes = bundle.get(offset..offset.checked_add(size)?)?;
        // Members lie in order. Ones that overlap could make a small file fill the memory.
        if offset < end && size > 0 {
            return None;
        }
        end = end.max(offset + size);
        if name.contains("amdg") && bytes.starts_with(b"\x7fELF") {
            found.push(Member {
                features: name.split_once(':').map_or("", |(_, features)| features).into(),
                bytes: bytes.into(),
            });
        }
    }
    Some(end.max(bundle.len() - table.len()))
}

/// Unpacks one compressed bundle, and gives its packed length too.
fn unpack(bundle: &[u8]) -> Result<(Vec<u8>, usize)> {
    let mut header = &bundle[COMPRESSED.len()..];
    let (version, method) = (number(&mut header, 2), number(&mut header, 2));
    ensure!(method == Some(1), "its bundle is not compressed with zstd; unpack it with clang-offload-bundler");
    // Sizes and a hash come before the data; the frame itself says as much.
    let skipped = match version {
        Some(1) => 12,
        Some(2) => 16,
        Some(3) => 24,
        _ => bail!("its compressed bundle is of an unknown version; unpack it with clang-offload-bundler"),
    };
    let data = header.get(skipped..).context("its offload bundle is cut short")?;
    let mut decoder = zstd::Decoder::with_buffer(data)?.single_frame();
    decoder.window_log_max(31)?;
    let mut unpacked = Vec::new();
    (&mut decoder).take(MAX_UNPACKED_BYTES).read_to_end(&mut unpacked).context("its compressed bundle is damaged")?;
    ensure!((unpacked.len() as u64) < MAX_UNPACKED_BYTES, "it unpacks to more than the limit of 4096 MiB");
    Ok((unpacked, bundle.len() - decoder.finish().len()))
}

fn number(bytes: &mut &[u8], size: usize) -> Option<usize> {
    let mut wide = [0; 8];
    wide[..size].copy_from_slice(bytes.split_off(..size)?);
    u64::from_le_bytes(wide).try_into().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bundle() -> Vec<u8> {
        let name = b"hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+";
        let numbers = [1, 56 + name.len() as u64, 5, name.len() as u64].map(u64::to_le_bytes).concat();
        [BUNDLE, &numbers, name, b"\x7fELF!"].concat()
    }

    #[test]
    fn bundles_follow_one_another() {
        let packed = [&b"CCOB\x02\0\x01\0"[..], &[0; 16], &zstd::encode_all(&bundle()[..], 1).unwrap()].concat();
        let found = members(&[bundle(), vec![0; 9], packed, vec![0; 3], bundle()].concat()).unwrap();
        assert_eq!(found.len(), 3);
        assert!(found.iter().all(|member| member.features == "xnack+" && *member.bytes == *b"\x7fELF!"));
    }

    proptest! {
        #[test]
        fn a_damaged_bundle_yields_no_more_than_it_holds(at in 24..99usize, byte: u8, length in 24..100usize) {
            let mut file = bundle();
            file[at] = byte;
            file.truncate(length);
            let yielded: usize = members(&file).iter().flatten().map(|member| member.bytes.len()).sum();
            prop_assert!(yielded <= file.len());
        }
    }
}
