//! Random statements: variables, control flow and calls.

use std::mem;

use super::types::Type;
use super::writer::{Function, Shape, Variable, Writer, list};

/// How deep blocks nest.
const MOST_NESTING: usize = 3;

type Statement = fn(&mut Writer);

impl Writer {
    pub fn statement(&mut self) {
        let Function { nesting, converged, is_kernel, .. } = self.function;
        let outer = usize::from(nesting == 0);
        let block = MOST_NESTING - nesting.min(MOST_NESTING);
        let together = usize::from(converged);
        let choices: [(usize, Statement); _] = [
            (2 + 34 * outer, Writer::declaration),
            (30 - 22 * outer, Writer::assignment),
            (2 * outer, Writer::flag),
            (3 * outer, Writer::array),
            (3 * block, Writer::branch),
            (2 * block, Writer::repetition),
            (block / 2, Writer::switch),
            (block / 3, Writer::labelled),
            (if self.function.exits.is_empty() { 0 } else { 8 }, Writer::jump),
            (1 + 2 * usize::from(is_kernel), Writer::call),
            (3 * outer * usize::from(is_kernel), Writer::cell),
            (3 * together, Writer::exchange),
            (3 * together, Writer::warp_operation),
            (4 * usize::from(is_kernel), Writer::atomic),
        ];
        self.dice.weighted(&choices)(self);
    }

    fn declaration(&mut self) {
        let (ty, uniform) = (self.any_type(), self.function.converged && self.dice.one_in(4));
        self.with_uniform(uniform, |this| {
            let value = this.value(ty, 2);
            this.declare(ty, &value);
        });
    }

    /// A variable that may change here. A uniform one stays so only if all work-items change it together.
    fn target(&mut self) -> Option<Variable> {
        let converged = self.function.converged;
        self.find(|it| it.mutable && (converged || !it.uniform))
    }

    fn assignment(&mut self) {
        let Some(target) = self.target() else { return self.declaration() };
        self.with_uniform(target.uniform, |this| {
            if target.shape == Shape::Flag {
                let condition = this.condition();
                return this.line(format!("{} ^= {condition};", target.name));
            }
            let (mut place, mut ty) = (this.place(&target), target.ty);
            // A store to one lane of memory may rewrite the others, so it is kept to private variables.
            if ty.lanes > 1 && target.shape == Shape::Plain && this.dice.one_in(3) {
                let lane = if ty.lanes == 3 { "1".to_owned() } else { this.index(ty.lanes) };
                (place, ty) = (format!("{place}[{lane}]"), ty.lane());
            }
            let value = this.value(ty, 2);
            this.merge(&place, ty, &value);
        });
    }

    /// Assigns in a way that mostly keeps a trace of the old value.
    fn merge(&mut self, place: &str, ty: Type, value: &str) {
        let operator = match self.dice.below(6) {
            0 => "=",
            _ if ty.is_float() => "+=",
            1 | 2 if !ty.is_signed() => "+=",
            _ => "^=",
        };
        self.line(format!("{place} {operator} {value};"));
    }

    /// Makes sure that a value which differs between work-items has an effect on the results.
    pub fn keep(&mut self, ty: Type, value: &str) {
        self.declare(ty, value);
        if self.function.nesting == 0 {
            return;
        }
        let Some(kept) = self.function.variables.pop() else { return };
        if let Some(target) = self.find(|it| it.mutable && !it.uniform && it.shape != Shape::Flag) {
            let (place, value) = (self.place(&target), self.convert(kept.name, ty, target.ty));
            self.merge(&place, target.ty, &value);
        }
    }

    fn flag(&mut self) {
        let (name, condition) = (self.fresh("f"), self.condition());
        self.line(format!("bool {name} = {condition};"));
        self.function.variables.push(Variable::varying(&name, Type::UINT, Shape::Flag));
    }

    /// A private array, which may end up in registers, LDS or scratch memory, or a table of constants.
    fn array(&mut self) {
        let (ty, name) = (self.any_type(), self.fresh("a"));
        let length = self.dice.pick(&[2, 3, 4, 5, 8, 16, 40]);
        if self.dice.one_in(4) {
            let (name, values) = (format!("{}_{name}", self.name), list(length, |_| self.literal(ty)));
            self.before += &format!("static constant {ty} {name}[] = {{{values}}};\n");
            let table = Variable { shape: Shape::Array(length), ..Variable::constant(&name, ty, true) };
            return self.function.variables.push(table);
        }
        let values = list(length.min(3), |_| self.value(ty, 0));
        let qualifier = if length <= 4 && self.dice.one_in(2) { "volatile " } else { "" };
        self.line(format!("{qualifier}{ty} {name}[{length}] = {{{values}}};"));
        self.function.variables.push(Variable::varying(&name, ty, Shape::Array(length)));
        self.assignment();
    }

    /// Writes the statements of a block, after a line that opens it. `exits` are the jumps that it adds.
    fn body(&mut self, uniform: bool, exits: &[&str], counter: Option<&str>) {
        let function = &mut self.function;
        let (variables, converged, outer_exits) =
            (function.variables.len(), function.converged, function.exits.clone());
        if converged && !uniform {
            // Taken by only some work-items, these would skip the barriers of the others.
            function.exits.clear();
        }
        function.converged &= uniform;
        function.exits.extend(exits.iter().map(|&exit| exit.to_owned()));
        function.variables.extend(counter.map(|name| Variable::constant(name, Type::UINT, function.converged)));
        function.nesting += 1;
        for _ in 0..self.dice.between(1, 2 + exits.len() / 2) {
            self.statement();
        }
        let function = &mut self.function;
        function.nesting -= 1;
        function.variables.truncate(variables);
        (function.converged, function.exits) = (converged, outer_exits);
    }

    fn branch(&mut self) {
        let uniform = self.dice.one_in(3);
        let condition = self.with_uniform(uniform, Writer::condition);
        self.line(format!("if ({condition}) {{"));
        self.body(uniform, &[], None);
        if self.dice.one_in(2) {
            self.line("} else {");
            self.body(uniform, &[], None);
        }
        self.line("}");
    }

    fn repetition(&mut self) {
        let (uniform, counter) = (self.dice.one_in(3), self.fresh("i"));
        let rounds = self.with_uniform(uniform, |this| this.index(4));
        let limit = self.bind(Type::UINT, format!("{rounds} + {}", usize::from(uniform) + 1));
        self.line("#pragma nounroll");
        self.line(format!("for (uint {counter} = 0; {counter} < {limit}; {counter}++) {{"));
        self.body(uniform, &["break", "continue"], Some(&counter));
        self.line("}");
    }

    fn switch(&mut self) {
        let uniform = self.dice.one_in(3);
        let choice = self.with_uniform(uniform, |this| this.index(4));
        self.line(format!("switch ({choice}) {{"));
        for label in ["case 1", "case 2", "default"] {
            self.line(format!("{label}: {{"));
            self.body(uniform, &[], None);
            let end = self.dice.pick(&["} break;", "} break;", "}"]);
            self.line(end);
        }
        self.line("}");
    }

    /// A block that can be left from any depth.
    fn labelled(&mut self) {
        let label = self.fresh("end");
        self.line("{");
        self.body(false, &[&format!("goto {label}"), &format!("goto {label}")], None);
        self.line(format!("}} {label}:;"));
    }

    fn jump(&mut self) {
        let exit = self.dice.pick(&self.function.exits);
        let condition = self.with_uniform(self.function.converged, Writer::condition);
        self.line(format!("if ({condition}) {exit};"));
        self.assignment();
    }

    /// Writes a function, and a call of it. It may get a generic pointer to a variable in any address space.
    fn call(&mut self) {
        let (name, result) = (format!("{}_{}", self.name.clone(), self.fresh("f")), self.any_type());
        let mut parameters = vec!["global const Inputs *in".to_owned(), "uint n".to_owned()];
        let mut arguments = vec!["in".to_owned(), self.value(Type::UINT, 0)];
        let mut variables = vec![Variable::constant("n", Type::UINT, false)];
        for _ in 0..self.dice.between(1, 3) {
            let (ty, name) = (self.any_type(), self.fresh("p"));
            parameters.push(format!("{ty} {name}"));
            arguments.push(self.value(ty, 0));
            variables.push(Variable::constant(&name, ty, false));
        }
        if let Some(target) = self.find(|it| it.mutable && !it.uniform && it.shape != Shape::Flag) {
            parameters.push(format!("volatile {} *p", target.ty));
            arguments.push(format!("&{}", self.place(&target)));
            variables.push(Variable::varying("p[0]", target.ty, Shape::Cell));
        }
        let exits = vec!["return result".to_owned()];
        let caller = mem::replace(&mut self.function, Function { variables, exits, ..Function::default() });
        let start = self.value(result, 1);
        self.line(format!("{result} result = {start};"));
        self.function.variables.push(Variable::varying("result", result, Shape::Plain));
        self.line("{");
        self.body(false, &[], None);
        self.line("}");
        let body = mem::replace(&mut self.function, caller).text;
        self.before +=
            &format!("NOINLINE {result} {name}({}) {{\n{body}    return result;\n}}\n", parameters.join(", "));
        self.keep(result, &format!("{name}({})", arguments.join(", ")));
    }
}
