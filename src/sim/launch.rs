//! What the simulator is asked to run.

use std::borrow::Cow;
use std::sync::Arc;

use crate::data::{Element, Tolerance};
use crate::program::{Declared, Entry, Kind, Parameter, Program};

/// One dispatch of a kernel, with its inputs loaded.
#[derive(Debug, Clone, PartialEq)]
pub struct Launch {
    /// Work-items in each dimension; 1 where a dimension is unused.
    pub grid: [u32; 3],
    /// Work-items of one work-group in each dimension.
    pub block: [u32; 3],
    /// How many dimensions the launch names.
    pub dimensions: u8,
    /// LDS beyond what the kernel declares, in bytes.
    pub dynamic_lds: u32,
    /// The kernel's explicit arguments, in order.
    pub args: Vec<Argument>,
    /// Wave-instructions after which the kernel counts as hung; `None` for the default.
    pub budget: Option<u64>,
}

/// One explicit kernel argument.
#[derive(Debug, Clone, PartialEq)]
pub enum Argument {
    /// A pointer to global memory.
    Buffer(Buffer),
    /// A scalar, vector or structure passed by value, as little-endian bytes.
    Value(Vec<u8>),
    /// A `__local` pointer to this many bytes.
    Local(u32),
}

/// A global buffer before the launch, and what it should hold afterwards.
#[derive(Debug, Clone, PartialEq)]
pub struct Buffer {
    /// The type of its elements.
    pub element: Element,
    /// Its first contents.
    pub bytes: Arc<[u8]>,
    /// Its right final contents, of the same length, where they are known.
    pub expected: Option<Arc<[u8]>>,
    /// How close the final contents must be to the expected ones, or to another run's.
    pub tolerance: Tolerance,
}

/// A way in which a launch does not fit its kernel.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct LaunchError {
    /// The part of the launch that is wrong.
    pub part: LaunchPart,
    /// What is wrong with it, and how to mend it.
    pub message: String,
}

/// A part of a launch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LaunchPart {
    /// The choice of entry point.
    Entry,
    /// The grid or the work-group size.
    Shape,
    /// The dynamic LDS.
    Lds,
    /// The number of arguments.
    Arguments,
    /// The argument at this place, from zero.
    Argument(usize),
}

/// The most work-items in a work-group on any target.
const MAX_BLOCK: u64 = 1024;

/// Checks that a launch fits the kernel's arguments, work-group size and LDS.
pub fn check_launch(program: &Program, entry: &Entry, launch: &Launch) -> Result<(), LaunchError> {
    let refuse = |part, message| Err(LaunchError { part, message });
    let (name, declared) = (&entry.name, &program.symbol(entry).declared);
    if entry.kind != Kind::Kernel {
        let message =
            format!("{name} is not an HSA kernel, so it cannot be launched; leave out `grid` for static metrics");
        return refuse(LaunchPart::Entry, message);
    }
    let items = launch.block.iter().fold(1, |items: u64, &size| items.saturating_mul(size.into()));
    let most = declared.max_block.map_or(MAX_BLOCK, |most| MAX_BLOCK.min(most.into()));
    if launch.grid.contains(&0) || items == 0 {
        return refuse(LaunchPart::Shape, "`grid` and `block` must be at least 1 in each dimension".to_owned());
    }
    if let Some(required) = declared.required_block.filter(|&required| required != launch.block) {
        return refuse(LaunchPart::Shape, format!("{name} requires `block = {required:?}`, not {:?}", launch.block));
    }
    if items > most {
        let message = format!("{name} takes at most {most} work-items in a work-group, and `block` gives {items}");
        return refuse(LaunchPart::Shape, message);
    }
    let parameters = parameters(declared, launch);
    let explicit: Vec<_> = parameters.iter().filter(|parameter| !parameter.is_hidden()).collect();
    if explicit.len() != launch.args.len() {
        let message = format!("{name} takes {} arguments, and `args` has {}", explicit.len(), launch.args.len());
        return refuse(LaunchPart::Arguments, message);
    }
    for (place, (parameter, argument)) in explicit.iter().zip(&launch.args).enumerate() {
        if let Some(wanted) = misfit(parameter, argument) {
            let spelled = parameter.type_name.as_ref().map(|name| format!(" (`{name}`)")).unwrap_or_default();
            return refuse(LaunchPart::Argument(place), format!("argument {} of {name}{spelled} {wanted}", place + 1));
        }
    }
    let (needed, target) = (place_lds(declared, &parameters, launch).1, program.object.target);
    if needed > target.lds_bytes.into() {
        let message = format!("{name} would need {needed} bytes of LDS, and {} has {}", target.name, target.lds_bytes);
        return refuse(LaunchPart::Lds, message);
    }
    Ok(())
}

/// What the parameter needs, if the argument is not that.
fn misfit(parameter: &Parameter, argument: &Argument) -> Option<String> {
    let size = parameter.size as usize;
    match (&*parameter.kind, argument) {
        ("global_buffer", Argument::Buffer(_)) | ("dynamic_shared_pointer", Argument::Local(_)) => None,
        ("global_buffer", Argument::Value(bytes)) if bytes == &[0; 8] => None,
        ("global_buffer", _) => {
            Some("is a pointer: give it a buffer, such as `{ zeros = 64, type = \"f32\" }`".to_owned())
        }
        ("dynamic_shared_pointer", _) => Some("points to LDS: give it `{ local = BYTES }`".to_owned()),
        // A vector of three takes the room of four.
        ("by_value", Argument::Value(bytes)) if bytes.len() == size || bytes.len() * 4 == size * 3 => None,
        ("by_value", Argument::Value(bytes)) => {
            Some(format!("has {size} bytes, and the value given has {}", bytes.len()))
        }
        ("by_value", _) => Some(format!("is a value of {size} bytes: give it one, such as `{{ u32 = 1 }}`")),
        (kind, _) => Some(format!("is of the kind `{kind}`, which cannot be simulated; leave out `grid`")),
    }
}

/// The kernel's parameters. Assembly without metadata is taken to have the launch's arguments, naturally aligned.
pub(super) fn parameters<'a>(declared: &'a Declared, launch: &Launch) -> Cow<'a, [Parameter]> {
    if let Some(parameters) = &declared.parameters {
        return parameters.into();
    }
    let mut end: u32 = 0;
    let implied = launch.args.iter().map(|argument| {
        let (kind, size) = match argument {
            Argument::Buffer(_) => ("global_buffer", 8),
            Argument::Local(_) => ("dynamic_shared_pointer", 4),
            Argument::Value(bytes) => ("by_value", bytes.len() as u32),
        };
        let offset = end.next_multiple_of(size.next_power_of_two());
        end = offset + size;
        Parameter { name: None, offset, size, kind: kind.to_owned(), type_name: None, pointee_align: None }
    });
    implied.collect()
}

/// The LDS address of each `__local` argument, and the LDS that a work-group needs in all.
pub(super) fn place_lds(declared: &Declared, parameters: &[Parameter], launch: &Launch) -> (Vec<u32>, u64) {
    let mut end = u64::from(declared.lds_bytes.unwrap_or(0)) + u64::from(launch.dynamic_lds);
    let mut addresses = Vec::new();
    for (parameter, argument) in parameters.iter().filter(|parameter| !parameter.is_hidden()).zip(&launch.args) {
        if let Argument::Local(bytes) = argument {
            let start = end.next_multiple_of(parameter.pointee_align.unwrap_or(16).max(1).into());
            addresses.push(start as u32);
            end = start + u64::from(*bytes);
        }
    }
    (addresses, end)
}
