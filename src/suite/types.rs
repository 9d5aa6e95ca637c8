//! Checks a launch's types against those that OpenCL source declares. Sizes alone would let 1 pass for 1.0.

use super::number::{element_name, integer_range};
use super::plan::{Arg, Plan};
use crate::data::Element;
use crate::program::Parameter;
use crate::sim::{LaunchError, LaunchPart};

impl Plan {
    /// Refuses an argument whose bits would mean something else to the kernel. Signs are not compared.
    pub fn check_types(&self, parameters: &[Parameter]) -> Result<(), LaunchError> {
        let explicit = parameters.iter().filter(|parameter| !parameter.is_hidden());
        for (position, (arg, parameter)) in self.args.iter().zip(explicit).enumerate() {
            let (Arg::Buffer { element: given, .. } | Arg::Value { element: given, .. }) = *arg else { continue };
            let Some((name, declared)) =
                parameter.type_name.as_deref().and_then(|name| Some((name, element_of(name)?)))
            else {
                continue;
            };
            // Bytes can stand for anything, and 16-bit floats often travel as integers.
            let is_raw = |element: Element| element.size() == 1;
            let same_kind = integer_range(given).is_some() == integer_range(declared).is_some() || given.size() == 2;
            if !(is_raw(given) || is_raw(declared) || (same_kind && given.size() == declared.size())) {
                let (given, declared) = (element_name(given), element_name(declared));
                let message =
                    format!("argument {} is declared `{name}`, so it needs {declared}, not {given}", position + 1);
                return Err(LaunchError { part: LaunchPart::Argument(position), message });
            }
        }
        Ok(())
    }
}

/// The element of an OpenCL or C++ scalar or vector type, or of what it points to.
pub fn element_of(type_name: &str) -> Option<Element> {
    let pointee = type_name.strip_suffix('*').unwrap_or(type_name).trim_end_matches(" const");
    Some(match pointee.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "uchar" | "unsigned char" => Element::U8,
        "char" | "signed char" => Element::I8,
        "ushort" | "unsigned short" => Element::U16,
        "short" => Element::I16,
        "uint" | "unsigned int" => Element::U32,
        "int" => Element::I32,
        "ulong" | "unsigned long" | "unsigned long long" => Element::U64,
        "long" | "long long" => Element::I64,
        "half" | "__half" => Element::F16,
        "float" => Element::F32,
        "double" => Element::F64,
        _ => return None,
    })
}
