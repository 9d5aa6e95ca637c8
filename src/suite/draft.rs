//! A first manifest for code that has none, from what the compiler declares of its kernels.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

use toml::Value;

use super::number::{element_name, integer_range};
use super::types::element_of;
use crate::data::Element;
use crate::program::{Kind, Parameter, Symbol};

/// The value of every integer argument, and the usual number of work-items.
const SIDE: u32 = 64;

const PREFACE: &str = "\
# Sizes and inputs are placeholders: give each kernel a launch like its real ones.
#
#   grid, block   work-items in all, and in a work-group; one to three dimensions
#   buffers       { zeros = N, type }   { random = N, type, seed, min, max }   { iota = N, type, start, step }
#                 { fill = N, type, value }   { values = [1, 2], type }   { file = \"input.npy\" }
#   values        { u32 = 64 }   { f32 = [0, 0, 0, 1] }   { local = BYTES }
#
# Add expect = \"right.npy\", with rtol or atol if need be, to a buffer that the kernel writes, and it is checked.
# Without `grid`, `block` and `args`, a kernel is measured but not executed.
";

/// A manifest to be written, by its [`Display`].
#[derive(Debug)]
pub struct Draft {
    /// The suite's name.
    pub name: String,
    /// Its targets; empty for the usual ones.
    pub targets: Vec<&'static str>,
    /// Flags for clang.
    pub clang_args: Vec<String>,
    /// Flags for llc.
    pub llc_args: Vec<String>,
    /// Its entry points.
    pub kernels: Vec<DraftKernel>,
}

/// One entry point.
#[derive(Debug)]
pub struct DraftKernel {
    /// A name that means it alone in its file.
    pub name: String,
    /// Its file, relative to the manifest.
    pub source: String,
    /// Its demangled name, which for C++ holds the only record of its arguments' types.
    pub signature: String,
    /// What its code declares.
    pub symbol: Symbol,
}

impl Display for Draft {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{PREFACE}\nname = {}", Value::from(&*self.name))?;
        match &self.targets[..] {
            [] => writeln!(f, "# targets = [\"gfx1030\", \"gfx942\"]")?,
            targets => writeln!(f, "targets = {}", Value::from(targets.to_vec()))?,
        }
        for (key, flags) in [("clang_args", &self.clang_args), ("llc_args", &self.llc_args)] {
            if !flags.is_empty() {
                writeln!(f, "{key} = {}", Value::from(flags.clone()))?;
            }
        }
        let mut namesakes: HashMap<_, usize> = HashMap::new();
        self.kernels.iter().for_each(|kernel| *namesakes.entry(&kernel.name).or_default() += 1);
        for kernel in &self.kernels {
            let (name, source) = (&*kernel.name, &*kernel.source);
            writeln!(f, "\n[[kernel]]\nname = {}\nsource = {}", Value::from(name), Value::from(source))?;
            if namesakes[&kernel.name] > 1 {
                writeln!(f, "label = {}", Value::from(format!("{source}:{name}")))?;
            }
            match kernel.launch() {
                Ok(launch) => f.write_str(&launch)?,
                Err(reason) => writeln!(f, "# It is not executed: {}.", comment(&reason))?,
            }
        }
        Ok(())
    }
}

impl DraftKernel {
    fn launch(&self) -> Result<String, String> {
        let declared = &self.symbol.declared;
        let parameters = declared.parameters.as_ref().filter(|_| self.symbol.kind == Kind::Kernel);
        let parameters = parameters.ok_or("only a kernel with metadata says what it takes")?;
        let mut block = declared.required_block.unwrap_or([declared.max_block.map_or(SIDE, |it| it.min(SIDE)), 1, 1]);
        block.iter_mut().for_each(|extent| *extent = (*extent).max(1));
        let items = block.iter().fold(1u32, |items, &extent| items.saturating_mul(extent)).clamp(SIDE, 1024);
        let dimensions = block.iter().rposition(|&extent| extent > 1).map_or(1, |last| last + 1);
        let block = &block[..dimensions];
        let mut text = format!("grid = {block:?}\nblock = {block:?}\nargs = [\n");
        let from_signature = parameter_types(&self.signature);
        for (position, parameter) in parameters.iter().filter(|parameter| !parameter.is_hidden()).enumerate() {
            let spelled = parameter.type_name.as_deref().or(from_signature.get(position).copied()).unwrap_or_default();
            let Some(argument) = placeholder(parameter, spelled, items * SIDE, position) else {
                return Err(format!("argument {} is of the kind `{}`", position + 1, parameter.kind));
            };
            let about = comment(&format!("{spelled} {}", parameter.name.as_deref().unwrap_or_default()));
            text += format!("  {:<48}{}{about}", argument + ",", if about.is_empty() { "" } else { " # " }).trim_end();
            text.push('\n');
        }
        Ok(text + "]\n")
    }
}

/// Floats are random. Integers in buffers are zero, since they may be indices.
fn placeholder(parameter: &Parameter, spelled: &str, length: u32, seed: usize) -> Option<String> {
    let known = element_of(spelled);
    let is_float = known.is_some_and(|element| integer_range(element).is_none());
    Some(match &*parameter.kind {
        "global_buffer" => {
            let lanes = spelled.trim_end_matches('*').trim_start_matches(|c: char| !c.is_ascii_digit()).parse::<u8>();
            let length = length * lanes.ok().filter(|&lanes| lanes <= 16).map_or(1, u8::next_power_of_two) as u32;
            let name = element_name(known.unwrap_or(Element::U32));
            if is_float {
                format!("{{ random = {length}, type = \"{name}\", seed = {seed} }}")
            } else {
                format!("{{ zeros = {length}, type = \"{name}\" }}")
            }
        }
        "dynamic_shared_pointer" => "{ local = 4096 }".into(),
        "by_value" if (1..=4096).contains(&parameter.size) => {
            let size = parameter.size as usize;
            let fits = |element: &Element| size.is_multiple_of(element.size());
            let element = known.into_iter().chain([Element::U32, Element::U8]).find(fits)?;
            let (name, count) = (element_name(element), size / element.size());
            // What is neither a known type nor one number is a structure, and may hold pointers.
            let value = match is_float {
                true => "1.0".into(),
                false if known.is_some() || count == 1 => SIDE.to_string(),
                false => "0".into(),
            };
            let values = vec![value; count].join(", ");
            if count == 1 { format!("{{ {name} = {values} }}") } else { format!("{{ {name} = [{values}] }}") }
        }
        _ => return None,
    })
}

/// The types between a demangled name's last parentheses.
fn parameter_types(signature: &str) -> Vec<&str> {
    let Some(inside) = signature.strip_suffix(')') else { return Vec::new() };
    let (mut depth, mut end, mut types) = (0, inside.len(), Vec::new());
    for (at, c) in inside.char_indices().rev() {
        if depth == 0 && matches!(c, ',' | '(') {
            types.insert(0, inside[at + 1..end].trim());
            end = at;
        }
        match c {
            '(' if depth == 0 => break,
            ')' | '>' => depth += 1,
            '(' | '<' => depth -= 1,
            _ => {}
        }
    }
    types
}

fn comment(text: &str) -> String {
    text.replace(char::is_control, " ").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::parameter_types;

    #[test]
    fn commas_inside_a_type_do_not_divide_it() {
        let signature = "(anonymous namespace)::f<int, 2>(float const*, pair<int, void (*)(int)>, unsigned int)";
        assert_eq!(parameter_types(signature), ["float const*", "pair<int, void (*)(int)>", "unsigned int"]);
        assert!(parameter_types("plain").is_empty());
    }
}
