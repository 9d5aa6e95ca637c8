//! Random statements in which work-items share memory or registers. Their order never changes the result.

use super::types::Type;
use super::writer::{Shape, Variable, Writer};
use crate::data::Element::{F32, F64, I32, U32, U64};

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";
/// Any number of one of these give the same result in any order.
const COMMUTING: [&str; 7] = ["add", "sub", "min", "max", "and", "or", "xor"];

impl Writer {
    fn shared_array(&mut self, ty: Type, length: usize) -> String {
        let name = self.fresh("s");
        self.shared += &format!("    local {ty} {name}[{length}];\n");
        name
    }

    /// A variable that lives in global memory or LDS.
    pub fn cell(&mut self) {
        let ty = self.any_type();
        self.cell_of(ty);
    }

    fn cell_of(&mut self, ty: Type) -> String {
        // In the output, a NaN's bits and a fourth lane would differ between machines.
        let name = if ty.is_float() || ty.lanes == 3 || self.dice.one_in(2) {
            format!("{}[lid]", self.shared_array(ty, self.group_size))
        } else {
            format!("{}[id]", self.output(ty, self.items))
        };
        let value = self.value(ty, 1);
        self.line(format!("{name} = {value};"));
        self.function.variables.push(Variable::varying(&name, ty, Shape::Cell));
        name
    }

    /// Each work-item reads what others wrote to LDS.
    pub fn exchange(&mut self) {
        let ty = self.any_type();
        let (array, value) = (self.shared_array(ty, self.group_size + 8), self.value(ty, 1));
        self.line(format!("{array}[lid] = {value};"));
        self.line(format!("if (lid < 8) {array}[lid + {}] = {array}[lid];", self.group_size));
        self.line(BARRIER);
        let index = self.index(self.group_size);
        let index = self.bind(Type::UINT, index);
        for _ in 0..self.dice.between(1, 2) {
            let offset = self.dice.below(8);
            self.keep(ty, &format!("{array}[{index} + {offset}]"));
        }
        self.line(BARRIER);
    }

    pub fn warp_operation(&mut self) {
        let (value, other) = (self.value(Type::UINT, 1), self.value(Type::UINT, 0));
        let (lanes, pattern) = (self.dice.between(1, 15), self.dice.below(256));
        let result = match self.dice.below(8) {
            0 => format!("warp_shuffle({value}, {other} & 31)"),
            1 => format!("warp_swap({value}, {})", self.dice.between(1, 31)),
            2 => format!("warp_ballot({}) + {value}", self.condition()),
            3 => format!("warp_prefix_sum({value})"),
            4 => format!("other_row({value}, {:#x}ul)", self.dice.bits()),
            _ => {
                let control = self.dice.pick(&[pattern, 0x100 + lanes, 0x110 + lanes, 0x120 + lanes, 0x140, 0x141]);
                let (rows, banks) = (self.dice.pick(&[15, 15, 5, 10]), self.dice.pick(&[15, lanes]));
                let (old, zeros) = (self.dice.pick(&["0", &other]), self.dice.below(2));
                let (operator, operand) = (self.dice.pick(&["+", "^", "-", "|"]), self.value(Type::UINT, 0));
                format!("in_row({old}, {value}, {control:#x}, {rows}, {banks}, {zeros}) {operator} {operand}")
            }
        };
        self.keep(Type::UINT, &result);
    }

    pub fn atomic(&mut self) {
        let ty = Type::scalar(self.dice.pick(&[U32, U32, I32, U64]));
        match self.dice.below(8) {
            0..=2 => self.own_atomic(ty),
            3 => self.tickets(),
            4 | 5 if self.function.converged => self.group_atomic(ty),
            _ => {
                let ty = self.dice.pick(&[ty, ty, ty, Type::scalar(F32), Type::scalar(F64)]);
                let cells = self.output(ty, 4);
                self.combine(&cells, ty);
            }
        }
    }

    /// Any atomic, on a place that no other work-item touches, so that its result can be used.
    fn own_atomic(&mut self, ty: Type) {
        let (cell, ty) = match self.find(|it| it.shape == Shape::Cell && it.ty.is_atomic()) {
            Some(cell) => (cell.name, cell.ty),
            None => (self.cell_of(ty), ty),
        };
        let (value, commuting) = (self.value(ty, 0), self.dice.pick(&COMMUTING));
        let call = match self.dice.below(5) {
            0 => format!("atomic_xchg(&{cell}, {value})"),
            1 => format!("atomic_cmpxchg(&{cell}, {cell} ^ {}, {value})", self.condition()),
            _ => format!("atomic_{commuting}(&{cell}, {value})"),
        };
        self.keep(ty, &call);
    }

    /// Who gets which ticket is open, but not which tickets are given out.
    fn tickets(&mut self) {
        let (cells, step) = (self.output(Type::UINT, 2), self.dice.between(1, 9));
        self.line(format!("atomic_add(&{cells}[1], pcg_hash(atomic_add(&{cells}[0], {step}u)));"));
    }

    fn group_atomic(&mut self, ty: Type) {
        let ty = self.dice.pick(&[ty, ty, ty, Type::scalar(F32), Type::scalar(F64)]);
        let cells = self.shared_array(ty, 4);
        let start = if ty.is_float() { "lid".to_owned() } else { self.value(ty, 0) };
        self.line(format!("if (lid < 4) {cells}[lid] = {start};"));
        self.line(BARRIER);
        self.combine(&cells, ty);
        self.line(BARRIER);
        self.keep(ty, &format!("{cells}[lid % 4]"));
        self.line(BARRIER);
    }

    /// An atomic on one of four cells. Where the wave agrees on the cell, the compiler makes one atomic of many.
    fn combine(&mut self, cells: &str, ty: Type) {
        let uniform = self.dice.one_in(2);
        let index = self.with_uniform(uniform, |this| this.index(4));
        let (operation, value) = if ty.is_float() {
            // Sums of small whole numbers are exact.
            ("add", format!("({ty})({})", self.index(16)))
        } else {
            (self.dice.pick(&COMMUTING), self.value(ty, 0))
        };
        self.line(format!("atomic_{operation}(&{cells}[{index}], {value});"));
    }
}
