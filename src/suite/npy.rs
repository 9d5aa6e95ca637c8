//! NumPy's array files.

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::data::Element;

/// The element type of an array, and its elements as little-endian bytes in C order.
pub fn parse(file: &[u8]) -> Result<(Element, Vec<u8>)> {
    let mut data = file;
    check_header(file)?;
    let header = NpyHeader::from_reader(&mut data).context("it is not a NumPy .npy file")?;
    let dtype = header.dtype();
    let unknown = || format!("its type {} is not an integer or a float; use .view() or .astype()", dtype.descr());
    let DType::Plain(scalar) = &dtype else { bail!(unknown()) };
    let element = match (scalar.type_char(), scalar.size_field()) {
        (TypeChar::Uint | TypeChar::Bool, 1) => Element::U8,
        (TypeChar::Uint, 2) => Element::U16,
        (TypeChar::Uint, 4) => Element::U32,
        (TypeChar::Uint, 8) => Element::U64,
        (TypeChar::Int, 1) => Element::I8,
        (TypeChar::Int, 2) => Element::I16,
        (TypeChar::Int, 4) => Element::I32,
        (TypeChar::Int, 8) => Element::I64,
        (TypeChar::Float, 2) => Element::F16,
        (TypeChar::Float, 4) => Element::F32,
        (TypeChar::Float, 8) => Element::F64,
        _ => bail!(unknown()),
    };
    ensure!(
        header.order() == Order::C || header.shape().iter().filter(|&&extent| extent > 1).count() <= 1,
        "it is in Fortran order, so its layout in memory is ambiguous; save numpy.ascontiguousarray() of it"
    );
    let promised = header.shape().iter().try_fold(element.size() as u64, |bytes, &extent| bytes.checked_mul(extent));
    ensure!(promised == Some(data.len() as u64), "its {} bytes of data do not match its header's shape", data.len());
    let mut bytes = data.to_vec();
    if scalar.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(element.size()).for_each(<[u8]>::reverse);
    }
    Ok((element, bytes))
}

/// The library allocates and parses whatever length the file claims; NumPy itself stops at 10,000 bytes.
/// Its parser also takes time exponential in the depth of brackets, of which a plain array's header has two pairs.
fn check_header(file: &[u8]) -> Result<()> {
    let (length, rest) = match *file {
        [0x93, _, _, _, _, _, 1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [0x93, _, _, _, _, _, _, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => bail!("it is not a NumPy .npy file"),
    };
    ensure!(length <= 10_000, "its header is longer than 10,000 bytes");
    let brackets = rest.iter().take(length as usize).filter(|byte| b"{[(".contains(byte)).count();
    ensure!(brackets <= 6, "it is not a plain array of integers or floats; use .view() or .astype()");
    Ok(())
}
