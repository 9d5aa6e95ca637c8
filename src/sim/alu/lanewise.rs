//! Lifts a function of one lane's values to a step over a whole wave, in host SIMD.

use std::hint::black_box;
use std::mem::MaybeUninit;

use super::Rate;
use crate::sim::simd::Simd;
use crate::sim::state::{LANES, Row, Slot, State, Step, ZERO, lane_bits};

/// How an operand's bits are meant. It decides how constants are spelled, and which steps surround an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Unused,
    /// One bit a lane, in scalar registers.
    Flag,
    B32,
    U64,
    I64,
    F32,
    F64,
    /// Widened to 32 bits on the way in, and cut back on the way out.
    U16,
    I16,
    F16,
    Bf16,
    /// A float's bits, which take sign modifiers but are neither flushed nor made canonical.
    Bits16,
    Bits32,
    Bits64,
}

impl Type {
    pub fn is_wide(self) -> bool {
        matches!(self, Type::U64 | Type::I64 | Type::F64 | Type::Bits64)
    }
}

/// Where a step reads a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Source {
    /// A row, or a slot that all lanes share.
    pub index: u32,
    pub is_scalar: bool,
    /// `abs` and `neg`, as masks for the word that holds the sign.
    pub keep: u32,
    pub flip: u32,
}

impl Source {
    pub const fn row(row: usize) -> Source {
        Source { index: row as u32, is_scalar: false, keep: u32::MAX, flip: 0 }
    }

    pub const fn slot(slot: Slot) -> Source {
        Source { is_scalar: true, ..Source::row(slot) }
    }

    /// One lane's first word, for steps that are not lanewise.
    pub fn lane(self, state: &State, lane: usize) -> u32 {
        if self.is_scalar { state.scalars[self.index as Slot] } else { state.lanes(self.index as usize)[lane] }
    }
}

/// Where a step reads and writes.
#[derive(Debug, Clone, Copy)]
pub struct Places {
    pub sources: [Source; 4],
    pub result: u32,
    pub flag: u32,
    /// The slot of the lanes to write.
    pub active: u32,
}

impl Places {
    pub const NO_SOURCES: [Source; 4] = [Source::slot(ZERO); 4];
}

/// An operand of one half of a wave.
pub struct View<'a> {
    low: &'a [u32; LANES],
    high: &'a [u32; LANES],
    flags: u32,
    keep: u32,
    flip: u32,
}

/// A type that an operation takes.
pub trait Input: Copy + 'static {
    const TYPE: Type;
    const WORDS: usize;
    fn read(view: &View<'_>, lane: usize) -> Self;
}

/// A type that an operation gives.
pub trait Output: Copy + 'static {
    const TYPE: Type;
    const WORDS: usize;
    const FLAG: bool = false;
    fn split(self) -> (u64, bool);
}

/// The bits of a float of up to 32 bits, after its sign modifiers.
#[derive(Clone, Copy)]
pub struct Bits32(pub u32);

/// The bits of a double, after its sign modifiers.
#[derive(Clone, Copy)]
pub struct Bits64(pub u64);

macro_rules! inputs {
    ($($rust:ty, $type:ident, $words:literal, |$view:ident, $lane:ident| $read:expr;)*) => {$(
        impl Input for $rust {
            const TYPE: Type = Type::$type;
            const WORDS: usize = $words;
            #[inline(always)]
            fn read($view: &View<'_>, $lane: usize) -> Self { $read }
        }
    )*};
}

inputs! {
    (), Unused, 0, |_view, _lane| {};
    bool, Flag, 0, |view, lane| view.flags & view.low[lane] != 0;
    u32, B32, 1, |view, lane| view.low[lane];
    i32, B32, 1, |view, lane| view.low[lane] as i32;
    u64, U64, 2, |view, lane| u64::from(view.high[lane]) << 32 | u64::from(view.low[lane]);
    i64, I64, 2, |view, lane| u64::read(view, lane) as i64;
    Bits32, Bits32, 1, |view, lane| Bits32(view.low[lane] & view.keep ^ view.flip);
    Bits64, Bits64, 2, |view, lane| Bits64(u64::from(view.high[lane] & view.keep ^ view.flip) << 32 | u64::from(view.low[lane]));
    f32, F32, 1, |view, lane| f32::from_bits(Bits32::read(view, lane).0);
    f64, F64, 2, |view, lane| f64::from_bits(Bits64::read(view, lane).0);
}

macro_rules! outputs {
    ($($rust:ty, $type:ident, $words:literal, |$value:ident| $bits:expr;)*) => {$(
        impl Output for $rust {
            const TYPE: Type = Type::$type;
            const WORDS: usize = $words;
            #[inline(always)]
            fn split(self) -> (u64, bool) {
                let $value = self;
                ($bits, false)
            }
        }
    )*};
}

// Which NaN the host makes depends on its instruction set, so every NaN becomes the GPU's default one.
outputs! {
    u32, B32, 1, |value| value.into();
    i32, B32, 1, |value| (value as u32).into();
    u64, U64, 2, |value| value;
    i64, I64, 2, |value| value as u64;
    f32, F32, 1, |value| if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() }.into();
    f64, F64, 2, |value| if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() };
}

impl Output for bool {
    const TYPE: Type = Type::Flag;
    const WORDS: usize = 0;
    const FLAG: bool = true;
    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (0, self)
    }
}

/// A value and its carry.
impl<T: Output> Output for (T, bool) {
    const TYPE: Type = T::TYPE;
    const WORDS: usize = T::WORDS;
    const FLAG: bool = true;
    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.split().0, self.1)
    }
}

/// What an instruction computes in each lane.
pub struct Operation {
    bind: Box<dyn FnOnce(Places, Simd) -> Step>,
    pub inputs: [Type; 4],
    pub output: Type,
    /// Words in the result of the function itself, whatever `output` has been changed to.
    pub words: usize,
    pub rate: Rate,
}

impl Operation {
    pub fn bind(self, places: Places, simd: Simd) -> Step {
        (self.bind)(places, simd)
    }

    pub fn at(self, rate: Rate) -> Operation {
        Operation { rate, ..self }
    }

    /// The same function for narrower operands: every `wide` input and result becomes `narrow`.
    pub fn narrowed(self, wide: Type, narrow: Type) -> Operation {
        let change = |kind| if kind == wide { narrow } else { kind };
        Operation { inputs: self.inputs.map(change), output: change(self.output), ..self }
    }

    /// The same function, with other types for its first inputs.
    pub fn taking(mut self, inputs: &[Type]) -> Operation {
        self.inputs[..inputs.len()].copy_from_slice(inputs);
        self
    }

    pub fn giving(self, output: Type) -> Operation {
        Operation { output, ..self }
    }
}

pub fn op1<A: Input, R: Output>(f: impl Fn(A) -> R + 'static) -> Operation {
    op4(
        #[inline(always)]
        move |a, (), (), ()| f(a),
    )
}

pub fn op2<A: Input, B: Input, R: Output>(f: impl Fn(A, B) -> R + 'static) -> Operation {
    op4(
        #[inline(always)]
        move |a, b, (), ()| f(a, b),
    )
}

pub fn op3<A: Input, B: Input, C: Input, R: Output>(f: impl Fn(A, B, C) -> R + 'static) -> Operation {
    op4(
        #[inline(always)]
        move |a, b, c, ()| f(a, b, c),
    )
}

pub fn op4<A: Input, B: Input, C: Input, D: Input, R: Output>(f: impl Fn(A, B, C, D) -> R + 'static) -> Operation {
    let bind = move |places: Places, simd: Simd| {
        simd.boxed(
            #[inline(always)]
            move |state: &mut State| apply(&f, &places, state),
        )
    };
    let inputs = [A::TYPE, B::TYPE, C::TYPE, D::TYPE];
    Operation { bind: Box::new(bind), inputs, output: R::TYPE, words: R::WORDS, rate: Rate::Full }
}

type Spare = [MaybeUninit<Row>; 2];

#[inline(always)]
fn view<'a, T: Input>(state: &'a State, source: &Source, half: usize, [low, high]: &'a mut Spare) -> View<'a> {
    const NOTHING: &[u32; LANES] = &[0; LANES];
    let index = source.index as usize;
    let mut view = View { low: NOTHING, high: NOTHING, flags: 0, keep: source.keep, flip: source.flip };
    if T::WORDS == 0 {
        if matches!(T::TYPE, Type::Flag) {
            (view.flags, view.low) = (state.scalars[index + half], lane_bits());
        }
        return view;
    }
    if source.is_scalar {
        view.low = &low.write(Row([state.scalars[index]; LANES])).0;
        if T::WORDS == 2 {
            view.high = &high.write(Row([state.scalars[index + 1]; LANES])).0;
        }
    } else {
        view.low = &state.rows[index + half].0;
        if T::WORDS == 2 {
            view.high = &state.rows[index + state.halves + half].0;
        }
    }
    // Hidden, or the compiler would split the lanes apart to forward a scalar to each.
    view.low = black_box(view.low);
    if T::WORDS == 2 {
        view.high = black_box(view.high);
    }
    view
}

#[inline(always)]
fn apply<A: Input, B: Input, C: Input, D: Input, R: Output>(
    f: &impl Fn(A, B, C, D) -> R,
    places: &Places,
    state: &mut State,
) {
    // Flags are written last, as their registers may also be a source of the second half.
    let (mut all_flags, mut half) = (0, 0);
    while half < state.halves {
        let active = state.scalars[places.active as Slot + half];
        let [mut spare_a, mut spare_b, mut spare_c, mut spare_d] = [[MaybeUninit::uninit(); 2]; 4];
        let a = view::<A>(state, &places.sources[0], half, &mut spare_a);
        let b = view::<B>(state, &places.sources[1], half, &mut spare_b);
        let c = view::<C>(state, &places.sources[2], half, &mut spare_c);
        let d = view::<D>(state, &places.sources[3], half, &mut spare_d);
        let (mut low, mut high, mut flags) = ([0; LANES], [0; LANES], 0);
        let flag_bits = if R::FLAG { lane_bits() } else { &[0; LANES] };
        for lane in 0..LANES {
            let (bits, flag) = f(A::read(&a, lane), B::read(&b, lane), C::read(&c, lane), D::read(&d, lane)).split();
            low[lane] = bits as u32;
            high[lane] = (bits >> 32) as u32;
            flags |= flag_bits[lane] & u32::from(flag).wrapping_neg();
        }
        if R::WORDS >= 1 {
            state.rows[places.result as usize + half].blend(&low, active);
        }
        if R::WORDS == 2 {
            state.rows[places.result as usize + state.halves + half].blend(&high, active);
        }
        all_flags |= u64::from(flags & active) << (LANES * half);
        // Hidden, since preparing a loop costs more than one or two passes save.
        half = black_box(half + 1);
    }
    if R::FLAG {
        state.set_mask(places.flag as Slot, all_flags);
    }
}
