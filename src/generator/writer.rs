//! The state of a kernel's source as it is written.

use std::fmt::Display;

use super::dice::Dice;
use super::types::Type;

/// Something that expressions can read.
#[derive(Clone)]
pub struct Variable {
    /// An expression that names it.
    pub name: String,
    pub ty: Type,
    pub shape: Shape,
    /// Whether the whole work-group agrees on it.
    pub uniform: bool,
    /// Whether statements may assign to it. Those that are become the function's results.
    pub mutable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// A `bool`.
    Flag,
    /// A private array of this length.
    Array(usize),
    /// The work-item's own place in global or local memory.
    Cell,
}

impl Variable {
    pub fn constant(name: &str, ty: Type, uniform: bool) -> Variable {
        Variable { name: name.to_owned(), ty, shape: Shape::Plain, uniform, mutable: false }
    }

    pub fn varying(name: &str, ty: Type, shape: Shape) -> Variable {
        Variable { name: name.to_owned(), ty, shape, uniform: false, mutable: true }
    }
}

/// The function that is being written.
#[derive(Default)]
pub struct Function {
    pub text: String,
    pub is_kernel: bool,
    pub nesting: usize,
    pub variables: Vec<Variable>,
    /// Whether the whole work-group gets here together, as barriers and warp operations need.
    pub converged: bool,
    /// The jumps that may leave the present block.
    pub exits: Vec<String>,
}

pub struct Writer {
    pub dice: Dice,
    /// The kernel's name, with which every name at file scope begins.
    pub name: String,
    /// The few types that the kernel mostly uses, so that its values meet without conversions.
    pub palette: Vec<Type>,
    pub function: Function,
    /// Tables and functions that come before the kernel.
    pub before: String,
    /// Declarations of LDS, which must be at the kernel's outermost scope.
    pub shared: String,
    /// Whether expressions may read only uniform variables.
    pub uniform: bool,
    pub group_size: usize,
    pub items: usize,
    /// How much of the output buffer has been given out.
    pub output_words: usize,
    pub names: usize,
}

impl Writer {
    pub fn line(&mut self, text: impl Display) {
        self.function.text += &format!("{}{text}\n", "    ".repeat(self.function.nesting + 1));
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// A name for an expression that is needed more than once. Expressions are pure, so they can be computed early.
    pub fn bind(&mut self, ty: Type, expression: String) -> String {
        if expression.bytes().all(|letter| letter.is_ascii_alphanumeric()) {
            return expression;
        }
        let name = self.fresh("t");
        self.line(format!("const {ty} {name} = {expression};"));
        name
    }

    pub fn declare(&mut self, ty: Type, value: &str) {
        let name = self.fresh("v");
        self.line(format!("{ty} {name} = {value};"));
        let variable = Variable { uniform: self.uniform, ..Variable::varying(&name, ty, Shape::Plain) };
        self.function.variables.push(variable);
    }

    /// A variable in scope that passes a test. Recent ones are likelier, so that results feed each other.
    pub fn find(&mut self, test: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let usable = |variable: &&Variable| (variable.uniform || !self.uniform) && test(variable);
        let found: Vec<_> = self.function.variables.iter().filter(usable).collect();
        let count = (!found.is_empty()).then_some(found.len())?;
        Some(found[self.dice.below(count).max(self.dice.below(count))].clone())
    }

    /// Writes something whose expressions are the same across the work-group, if `uniform`.
    pub fn with_uniform<T>(&mut self, uniform: bool, write: impl FnOnce(&mut Writer) -> T) -> T {
        let before = std::mem::replace(&mut self.uniform, uniform);
        let written = write(self);
        self.uniform = before;
        written
    }

    /// An array of `count` values in the output buffer.
    pub fn output(&mut self, ty: Type, count: usize) -> String {
        let start = self.output_words.next_multiple_of(ty.bytes().div_ceil(4));
        self.output_words = start + (count * ty.bytes()).div_ceil(4);
        format!("OUT({ty}, {start})")
    }

    pub fn any_type(&mut self) -> Type {
        self.dice.pick(&self.palette)
    }
}

/// The results of `make` for each number below `count`, as the items of a list.
pub fn list(count: usize, make: impl FnMut(usize) -> String) -> String {
    (0..count).map(make).collect::<Vec<_>>().join(", ")
}
