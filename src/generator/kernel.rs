//! One random kernel, and its launch.

use super::dice::Dice;
use super::inputs;
use super::types::Type;
use super::writer::{Function, Shape, Variable, Writer, list};
use crate::suite::element_name;

type Extent = [usize; 3];

/// Work-group sizes, each with a weight and a number of groups. They are whole warps, but not always whole waves.
const SHAPES: [(usize, (Extent, Extent)); 7] = [
    (6, ([64, 1, 1], [2, 1, 1])),
    (3, ([128, 1, 1], [1, 1, 1])),
    (2, ([96, 1, 1], [1, 1, 1])),
    (1, ([32, 1, 1], [3, 1, 1])),
    (1, ([16, 4, 1], [1, 2, 1])),
    (1, ([4, 2, 4], [1, 2, 2])),
    (1, ([8, 3, 4], [1, 1, 2])),
];

pub struct Kernel {
    /// OpenCL C, to follow `random.h`.
    pub source: String,
    /// Its keys in a manifest, but for `source`.
    pub launch: String,
}

impl Kernel {
    pub fn new(seed: u64) -> Kernel {
        let mut dice = Dice::new(seed);
        let (block, groups) = dice.weighted(&SHAPES);
        let grid = [0, 1, 2].map(|d| block[d] * groups[d]);
        let mut writer = Writer {
            name: format!("random_{seed}"),
            palette: [Type::UINT, Type::random(&mut dice), Type::random(&mut dice), Type::random(&mut dice)].into(),
            dice,
            function: Function { is_kernel: true, converged: true, ..Function::default() },
            before: String::new(),
            shared: String::new(),
            uniform: false,
            group_size: block.iter().product(),
            items: grid.iter().product(),
            output_words: 0,
            names: 0,
        };
        writer.identities(block, groups);
        let (parameters, arguments) = writer.parameters();
        writer.first_variables();
        for _ in 0..writer.dice.between(6, 10) {
            writer.statement();
        }
        writer.results();

        let size = format!("GROUP_SIZE({}, {}, {}) ", block[0], block[1], block[2]);
        // With few registers to use, a small kernel spills. Callees need more than this.
        let limit = if writer.before.contains("NOINLINE") { "" } else { "FEW_REGISTERS " };
        let attributes = writer.dice.pick(&["", "", &size, &size, &size, limit]);
        let Writer { name, before, shared, function: Function { text, .. }, output_words, .. } = &writer;
        let source = format!(
            "{before}kernel {attributes}void {name}(global uint *out, global const Inputs *restrict in{parameters}) {{\n\
             {shared}{text}}}\n"
        );
        let launch = format!(
            "name = \"{name}\"\ngrid = {grid:?}\nblock = {block:?}\nargs = [\n  \
             {{ zeros = {output_words}, type = \"u32\", expect = \"expected/{name}.npy\" }},\n  \
             {{ file = \"inputs.npy\" }},\n{arguments}]\n"
        );
        Kernel { source, launch }
    }
}

impl Writer {
    /// Numbers the work-item in its group (`lid`) and in the grid (`id`).
    fn identities(&mut self, block: Extent, groups: Extent) {
        let linear = |function: &str, extent: Extent| {
            let used = (0..3).filter(|&d| d == 0 || extent[d] > 1);
            let term = |d: usize| format!("{function}({d}) * {}", extent[..d].iter().product::<usize>());
            used.map(term).collect::<Vec<_>>().join(" + ")
        };
        let size = self.group_size.to_string();
        let size = if block[0] == self.group_size { self.dice.pick(&[&size, "get_local_size(0)"]) } else { &size };
        self.line(format!(
            "const uint lid = {}, group = {};",
            linear("get_local_id", block),
            linear("get_group_id", groups)
        ));
        self.line(format!("const uint id = group * {size} + lid;"));
        self.function.variables.push(Variable::constant("group", Type::UINT, true));
        self.function.variables.push(Variable::constant("id", Type::UINT, false));
    }

    /// Arguments by value, as the kernel declares them and as the manifest gives them.
    fn parameters(&mut self) -> (String, String) {
        let (mut parameters, mut arguments) = (String::new(), String::new());
        for ty in [Type::UINT, self.any_type(), self.any_type()] {
            let name = self.fresh("p");
            let values = list(ty.lanes.next_power_of_two(), |_| {
                if ty.is_float() {
                    return format!("{:?}", self.dice.below(2000) as f64 / 100.0 - 10.0);
                }
                // TOML's integers are signed, so a 64-bit one is given as such.
                let unused = 64 - ty.bits();
                ((inputs::integer(&mut self.dice, ty.bits()) << unused) as i64 >> unused).to_string()
            });
            let element = element_name(ty.element).replace('u', "i");
            parameters += &format!(", {ty} {name}");
            arguments += &format!("  {{ {element} = [{values}] }},\n");
            self.function.variables.push(Variable::constant(&name, ty, true));
        }
        (parameters, arguments)
    }

    /// One value of each of the kernel's types, which differs between work-items.
    fn first_variables(&mut self) {
        for ty in self.palette.clone() {
            let value = self.load(ty, "id");
            self.declare(ty, &value);
        }
    }

    /// Stores each variable apart, so that the place of a wrong word names the variable.
    fn results(&mut self) {
        if self.dice.one_in(8) {
            let (first, second) = (self.condition(), self.condition());
            self.line(format!("if ({first} && {second} && lid % 2) return;"));
        }
        for variable in self.function.variables.clone() {
            if !variable.mutable || variable.name.starts_with("OUT(") {
                continue;
            }
            let (mut value, mut ty) = (self.place(&variable), variable.ty);
            if ty.lanes == 3 {
                (value, ty) = (format!("{value}.xyzx"), ty.with_lanes(4));
            }
            let value = if variable.shape == Shape::Flag { value } else { self.bits(value, ty) };
            let array = self.output(ty.unsigned(), self.items);
            self.line(format!("{array}[id] = {value};"));
        }
    }
}
