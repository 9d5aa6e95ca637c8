//! One item of a manifest's `args`.

use std::collections::HashMap;
use std::path::PathBuf;

use super::number::{ELEMENTS, Number, element_name, integer_range, round};
use super::plan::{Arg, Bytes, Contents};
use super::toml_tree::{Node, Result, Table};
use super::{Expectations, Root, npy};
use crate::data::{Element, Tolerance};

/// The most bytes in all the buffers of one launch.
pub const MAX_BUFFER_BYTES: u64 = 1 << 30;
/// No GPU has nearly this much LDS; the simulator checks the target's own size.
pub const MAX_LDS_BYTES: u64 = 1 << 20;

/// Each way to fill a buffer, with the keys that only it takes.
const FILLS: [(&str, &[&str]); 6] = [
    ("zeros", &[]),
    ("file", &[]),
    ("fill", &["value"]),
    ("iota", &["start", "step"]),
    ("random", &["seed", "min", "max"]),
    ("values", &[]),
];
const BUFFER_KEYS: [&str; 4] = ["type", "expect", "rtol", "atol"];

/// Reads the arguments of one manifest, and each of its data files once.
pub struct Reader<'r> {
    root: &'r Root,
    expectations: Expectations,
    arrays: HashMap<String, (Element, Bytes)>,
}

impl<'r> Reader<'r> {
    pub fn new(root: &'r Root, expectations: Expectations) -> Self {
        Reader { root, expectations, arrays: HashMap::new() }
    }

    /// The argument, and the path of its `expect` file.
    pub fn argument(&mut self, node: Node<'_>) -> Result<(Arg, Option<PathBuf>)> {
        let table = node.table("a list of tables such as { u32 = 64 } or { zeros = 64, type = \"f32\" }")?;
        if let Some((key, own_keys, fill)) = FILLS.iter().find_map(|&(key, own)| Some((key, own, table.get(key)?))) {
            table.only(&[&[key], own_keys, &BUFFER_KEYS].concat())?;
            let expect = table.get("expect").map(Node::text).transpose()?;
            return Ok((self.buffer(table, fill)?, expect.map(PathBuf::from)));
        }
        if let Some((element, value)) = ELEMENTS.iter().find_map(|&(key, element)| Some((element, table.get(key)?))) {
            table.only(&[value.key])?;
            return Ok((Arg::Value { element, bytes: listed(value, element)? }, None));
        }
        if let Some(bytes) = table.get("local") {
            table.only(&["local"])?;
            return Ok((Arg::Local(bytes.whole(1, MAX_LDS_BYTES)? as u32), None));
        }
        let kinds = [&FILLS.map(|(key, _)| key)[..], &ELEMENTS.map(|(key, _)| key), &["local"]].concat();
        table.only(&[&kinds, &BUFFER_KEYS[..], &FILLS.map(|(_, own)| own).concat()].concat())?;
        Err(node.mistake(format_args!("an argument needs one of {}", kinds.join(", "))))
    }

    fn buffer(&mut self, table: Table<'_>, fill: Node<'_>) -> Result<Arg> {
        let (element, length, contents) = if fill.key == "file" {
            let (element, bytes) = self.array(fill, table.get("type").map(element_type).transpose()?)?;
            (element, bytes.0.len() / element.size(), Contents::Given(bytes))
        } else {
            let element = element_type(table.required("type", "say what the buffer holds, as in type = \"f32\"")?)?;
            if fill.key == "values" {
                (element, fill.items().len(), Contents::Given(listed(fill, element)?))
            } else {
                let length = fill.whole(1, MAX_BUFFER_BYTES / element.size() as u64)?;
                (element, length as usize, generator(table, fill.key, element)?)
            }
        };
        let expect = table.get("expect").filter(|_| self.expectations == Expectations::Read);
        let expected = expect.map(|expect| match self.array(expect, Some(element))?.1 {
            bytes if bytes.0.len() == length * element.size() => Ok(bytes),
            bytes => {
                let (file, count) = (expect.text()?, bytes.0.len() / element.size());
                Err(expect.mistake(format_args!("{file} has {count} elements, but the buffer has {length}")))
            }
        });
        Ok(Arg::Buffer {
            element,
            length,
            contents,
            expected: expected.transpose()?,
            tolerance: tolerance(table, element)?,
        })
    }

    fn array(&mut self, path: Node<'_>, wanted: Option<Element>) -> Result<(Element, Bytes)> {
        let file = path.text()?;
        if !self.arrays.contains_key(file) {
            let read = self.root.read(file, MAX_BUFFER_BYTES).map_err(anyhow::Error::from);
            let (element, bytes) = read.and_then(|bytes| npy::parse(&bytes)).map_err(|error| {
                path.mistake(format_args!("cannot read {}: {error:#}", self.root.show(file).display()))
            })?;
            self.arrays.insert(file.to_owned(), (element, Bytes(bytes.into())));
        }
        let (found, bytes) = self.arrays[file].clone();
        match wanted {
            // NumPy has no bf16, so its bits travel as u16.
            Some(Element::Bf16) if found == Element::U16 => Ok((Element::Bf16, bytes)),
            Some(wanted) if wanted != found => {
                let (found, wanted) = (element_name(found), element_name(wanted));
                Err(path.mistake(format_args!("{file} holds {found}, but the buffer holds {wanted}")))
            }
            _ => Ok((found, bytes)),
        }
    }
}

fn element_type(node: Node<'_>) -> Result<Element> {
    let name = node.text()?;
    let known = ELEMENTS.iter().find(|(known, _)| *known == name).map(|&(_, element)| element);
    known.ok_or_else(|| node.must_be(format_args!("one of {}", ELEMENTS.map(|(name, _)| name).join(", "))))
}

fn bits(node: Node<'_>, element: Element) -> Result<u64> {
    node.number()?.bits(element).map_err(|wanted| node.must_be(wanted))
}

fn listed(node: Node<'_>, element: Element) -> Result<Bytes> {
    let mut bytes = Vec::new();
    for item in node.items() {
        bytes.extend_from_slice(&bits(item, element)?.to_le_bytes()[..element.size()]);
    }
    if bytes.is_empty() { Err(node.must_be("at least one number")) } else { Ok(Bytes(bytes.into())) }
}

fn finite(node: Node<'_>) -> Result<f64> {
    Some(node.number()?.float()).filter(|value| value.is_finite()).ok_or_else(|| node.must_be("a finite number"))
}

fn generator(table: Table<'_>, kind: &str, element: Element) -> Result<Contents> {
    let float = |key, default| table.get(key).map_or(Ok(default), |node| bits(node, element).and(finite(node)));
    let integer = |key, default: i128| match table.get(key) {
        Some(node) => match (bits(node, element)?, node.number()?) {
            (_, Number::Integer(value)) => Ok(value),
            (bits, Number::Float(_)) => Ok(bits.into()),
        },
        None => Ok(default),
    };
    let seed = table.get("seed").map_or(Ok(0), |seed| seed.whole(0, u64::MAX))?;
    Ok(match (kind, integer_range(element)) {
        ("fill", _) => {
            Contents::Steps { start: bits(table.required("value", "`fill` repeats it")?, element)?, step: 0 }
        }
        ("iota", Some(_)) => {
            let step = table.get("step").map_or(Ok(1), |step| bits(step, Element::I64))?;
            Contents::Steps { start: integer("start", 0)? as u64, step }
        }
        ("iota", None) => Contents::FloatSteps { start: float("start", 0.0)?, step: float("step", 1.0)? },
        ("random", Some((least, most))) => {
            let (min, max) = (integer("min", least)?, integer("max", most)?);
            if min > max {
                return Err(table.node.mistake(format_args!("`min` ({min}) must not be above `max` ({max})")));
            }
            Contents::Random { seed, min: min as u64, span: (max - min) as u64 }
        }
        ("random", None) => {
            let (min, max) = (float("min", 0.0)?, float("max", 1.0)?);
            if round(min, element).1 >= round(max, element).1 || !(max - min).is_finite() {
                return Err(table.node.mistake(format_args!("`min` ({min}) must be a finite way below `max` ({max})")));
            }
            Contents::RandomFloats { seed, min, max }
        }
        _ => Contents::Steps { start: 0, step: 0 },
    })
}

/// The defaults allow for what a compiler may legally change, such as fusing a multiply with an add.
fn tolerance(table: Table<'_>, element: Element) -> Result<Tolerance> {
    let part = |node: Node<'_>| {
        finite(node).ok().filter(|part| *part >= 0.0).ok_or_else(|| node.must_be("a number, 0 or more"))
    };
    let (rtol, atol) = match (table.get("rtol"), table.get("atol"), element) {
        (None, None, Element::F16) => (2e-3, 1e-4),
        (None, None, Element::Bf16) => (1.6e-2, 1e-4),
        (None, None, Element::F32) => (1e-5, 1e-6),
        (None, None, Element::F64) => (1e-12, 1e-14),
        (rtol, atol, _) => (rtol.map_or(Ok(0.0), part)?, atol.map_or(Ok(0.0), part)?),
    };
    Ok(Tolerance { rtol, atol })
}
