//! Interprets a program one strip at a time, so that each step is a tight loop over a register.

use std::cell::Ref;
use std::ops::Deref;

use half::{bf16, f16};

use super::number::{Number, Real, divmod, int_divmod, int_pow};
use super::strips::Strips;
use crate::compute::buffer::with_vec;
use crate::compute::program::{Program, Step};
use crate::compute::{Binary, Expr, Instruction, Unary, View};

/// Scratch memory that is kept between kernels. Each step has a register in the bank of its type.
#[derive(Default)]
pub struct Registers {
    floats: Vec<f64>,
    ints: Vec<i64>,
}

pub enum Strip<'a, F> {
    Float(&'a [F]),
    Int(&'a [i64]),
}

/// Evaluates the body with the slice inside a [`Strip`], whatever its element type.
macro_rules! with_strip {
    ($strip:expr, $slice:ident => $body:expr) => {
        match $strip {
            $crate::compute::cpu::machine::Strip::Float($slice) => $body,
            $crate::compute::cpu::machine::Strip::Int($slice) => $body,
        }
    };
}
pub(super) use with_strip;

/// The floats that a step reads.
enum Operand<'a, F> {
    Register(&'a [F]),
    Input(Ref<'a, [F]>),
}

impl<F> Deref for Operand<'_, F> {
    type Target = [F];

    fn deref(&self) -> &[F] {
        match self {
            Operand::Register(floats) => floats,
            Operand::Input(floats) => floats,
        }
    }
}

pub struct Machine<'a, F> {
    program: &'a Program,
    inputs: &'a [View],
    strips: &'a Strips,
    floats: &'a mut [F],
    ints: &'a mut [i64],
    /// The steps that are the same in every strip, once the first has computed them.
    settled: Vec<bool>,
    /// For each load that is read where it lies, and not copied to its register: its input.
    in_place: Vec<Option<usize>>,
    len: usize,
}

impl<'a, F: Real> Machine<'a, F> {
    pub fn new(program: &'a Program, inputs: &'a [View], strips: &'a Strips, registers: &'a mut Registers) -> Self {
        let size = program.steps.len() * strips.width;
        if registers.ints.len() < size {
            *registers = Registers { floats: vec![0.0; size], ints: vec![0; size] };
        }
        let (floats, ints) = (bytemuck::cast_slice_mut(&mut registers.floats), &mut registers.ints);
        let lies_ready = |(at, step): (usize, &Step)| {
            let Instruction::Load(input) = step.instruction else { return None };
            let (input, is_result) = (usize::from(input), program.results.iter().any(|result| result.index() == at));
            let is_ready = strips.patterns[input].is_contiguous() && F::within(&inputs[input].buffer.host()).is_some();
            (is_ready && !is_result).then_some(input)
        };
        // A single strip would gain less than the list costs.
        let steps = if strips.is_single() { &[][..] } else { &program.steps };
        let in_place = steps.iter().enumerate().map(lies_ready).collect();
        Machine { program, inputs, strips, floats, ints, settled: Vec::new(), in_place, len: 0 }
    }

    pub fn evaluate(&mut self, bases: &[u64], len: usize) {
        self.len = len;
        for (at, step) in self.program.steps.iter().enumerate() {
            if self.settled.get(at) != Some(&true) {
                self.step(at, *step, bases);
            }
        }
        if self.settled.is_empty() && !self.strips.is_single() {
            for step in &self.program.steps {
                let moves = match step.instruction {
                    Instruction::Load(input) | Instruction::LoadAt(input, _) => self.strips.moves(input.into()),
                    Instruction::Coordinate(index) => self.strips.moves(self.inputs.len() + usize::from(index)),
                    _ => false,
                };
                let settled = !moves && step.instruction.operands().all(|operand| self.settled[operand.index()]);
                self.settled.push(settled);
            }
        }
    }

    pub fn result(&self, index: usize) -> Strip<'_, F> {
        let value = self.program.results[index];
        let start = value.index() * self.strips.width;
        if self.program.is_float(value) {
            Strip::Float(&self.floats[start..][..self.len])
        } else {
            Strip::Int(&self.ints[start..][..self.len])
        }
    }

    fn step(&mut self, at: usize, step: Step, bases: &[u64]) {
        let (width, len, patterns) = (self.strips.width, self.len, &self.strips.patterns);
        let (floats, float_out) = self.floats.split_at_mut(at * width);
        let (ints, int_out) = self.ints.split_at_mut(at * width);
        let (float_out, int_out) = (&mut float_out[..len], &mut int_out[..len]);
        let in_place = |at: usize| self.in_place.get(at).copied().flatten();
        let float = |value: Expr| match in_place(value.index()) {
            Some(input) => Operand::Input(Ref::map(self.inputs[input].buffer.host(), |values| {
                &F::within(values).unwrap_or_default()[bases[input] as usize..][..len]
            })),
            None => Operand::Register(&floats[value.index() * width..][..len]),
        };
        let int = |value: Expr| &ints[value.index() * width..][..len];
        match step.instruction {
            Instruction::Load(_) if in_place(at).is_some() => {}
            Instruction::Load(input) => {
                let (pattern, base) = (&patterns[usize::from(input)], bases[usize::from(input)]);
                with_vec!(&*self.inputs[usize::from(input)].buffer.host(), source => {
                    if step.float { pattern.load(base, source, float_out) } else { pattern.load(base, source, int_out) }
                });
            }
            Instruction::LoadAt(input, distance) => {
                // The integer register is free either way, so it holds the addresses first.
                let input = usize::from(input);
                patterns[input].zip(bases[input], int_out.iter_mut().zip(int(distance)), |address, (out, distance)| {
                    *out = distance.wrapping_add_unsigned(address);
                });
                with_vec!(&*self.inputs[input].buffer.host(), source => {
                    if step.float {
                        map(int_out, float_out, |address| element(source, address));
                    } else {
                        int_out.iter_mut().for_each(|address| *address = element(source, *address));
                    }
                });
            }
            Instruction::Coordinate(index) => {
                let track = self.inputs.len() + usize::from(index);
                patterns[track].zip(bases[track], int_out.iter_mut(), |coordinate, out| *out = coordinate as i64);
            }
            Instruction::Float(value) => float_out.fill(value.to()),
            Instruction::Int(value) => int_out.fill(value),
            Instruction::Unary(Unary::ToFloat, a) => map(int(a), float_out, Number::to),
            Instruction::Unary(Unary::ToInt, a) => map(&float(a), int_out, Number::to),
            Instruction::Unary(Unary::IsNan, a) => map(&float(a), int_out, |a| a.is_nan().into()),
            Instruction::Unary(op, a) if step.float => float_unary(op, &float(a), float_out),
            Instruction::Unary(Unary::Neg, a) => map(int(a), int_out, i64::wrapping_neg),
            Instruction::Unary(_, a) => map(int(a), int_out, i64::wrapping_abs),
            Instruction::Binary(op, a, b) if step.float => float_binary(op, &float(a), &float(b), float_out),
            Instruction::Binary(op, a, b) if self.program.is_float(a) => compare(op, &float(a), &float(b), int_out),
            Instruction::Binary(op, a, b) => int_binary(op, int(a), int(b), int_out),
            Instruction::Select(test, a, b) if step.float => select(int(test), &float(a), &float(b), float_out),
            Instruction::Select(test, a, b) => select(int(test), int(a), int(b), int_out),
        }
    }
}

#[inline(always)]
fn element<S: Number, T: Number>(source: &[S], address: i64) -> T {
    usize::try_from(address).ok().and_then(|address| source.get(address)).map_or(T::zeroed(), |value| value.to())
}

#[inline(always)]
fn map<A: Copy, T>(a: &[A], out: &mut [T], op: impl Fn(A) -> T) {
    out.iter_mut().zip(a).for_each(|(out, &a)| *out = op(a));
}

#[inline(always)]
fn zip<A: Copy, T>(a: &[A], b: &[A], out: &mut [T], op: impl Fn(A, A) -> T) {
    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (&a, &b))| *out = op(a, b));
}

fn select<T: Copy>(test: &[i64], a: &[T], b: &[T], out: &mut [T]) {
    for ((out, &test), (&a, &b)) in out.iter_mut().zip(test).zip(a.iter().zip(b)) {
        *out = std::hint::select_unpredictable(test != 0, a, b);
    }
}

fn float_unary<F: Real>(op: Unary, a: &[F], out: &mut [F]) {
    match op {
        Unary::Neg => map(a, out, |a| -a),
        Unary::Abs => map(a, out, F::abs),
        Unary::Floor => map(a, out, F::floor),
        Unary::Round => map(a, out, F::round),
        Unary::Exp => map(a, out, F::exp),
        Unary::Expm1 => map(a, out, F::expm1),
        Unary::Log => map(a, out, F::log),
        Unary::Log1p => map(a, out, F::log1p),
        Unary::Sqrt => map(a, out, F::sqrt),
        Unary::Sin => map(a, out, F::sin),
        Unary::Cos => map(a, out, F::cos),
        Unary::Atan => map(a, out, F::atan),
        Unary::Tanh => map(a, out, F::tanh),
        Unary::Erf => map(a, out, F::erf),
        Unary::RoundHalf => map(a, out, |a| f16::from_f32(a.to()).to_f32().to()),
        Unary::RoundBfloat => map(a, out, |a| bf16::from_f32(a.to()).to_f32().to()),
        Unary::RoundSingle => map(a, out, |a| a.to::<f32>().to()),
        Unary::ToFloat | Unary::ToInt | Unary::IsNan => unreachable!("{op:?} changes the type"),
    }
}

fn float_binary<F: Real>(op: Binary, a: &[F], b: &[F], out: &mut [F]) {
    match op {
        Binary::Add => zip(a, b, out, |a, b| a + b),
        Binary::Sub => zip(a, b, out, |a, b| a - b),
        Binary::Mul => zip(a, b, out, |a, b| a * b),
        Binary::Div => zip(a, b, out, |a, b| a / b),
        Binary::FloorDiv => zip(a, b, out, |a, b| divmod(a, b).0),
        Binary::Remainder => zip(a, b, out, |a, b| divmod(a, b).1),
        Binary::Pow => zip(a, b, out, F::pow),
        Binary::Max => zip(a, b, out, F::greater),
        Binary::Min => zip(a, b, out, F::lesser),
        _ => unreachable!("{op:?} gives an integer"),
    }
}

fn int_binary(op: Binary, a: &[i64], b: &[i64], out: &mut [i64]) {
    match op {
        Binary::Add => zip(a, b, out, i64::wrapping_add),
        Binary::Sub => zip(a, b, out, i64::wrapping_sub),
        Binary::Mul => zip(a, b, out, i64::wrapping_mul),
        Binary::FloorDiv => zip(a, b, out, |a, b| int_divmod(a, b).0),
        Binary::Remainder => zip(a, b, out, |a, b| int_divmod(a, b).1),
        Binary::Pow => zip(a, b, out, int_pow),
        Binary::Max => zip(a, b, out, i64::max),
        Binary::Min => zip(a, b, out, i64::min),
        Binary::And => zip(a, b, out, |a, b| a & b),
        Binary::Or => zip(a, b, out, |a, b| a | b),
        Binary::Xor => zip(a, b, out, |a, b| a ^ b),
        _ => compare(op, a, b, out),
    }
}

fn compare<T: Number>(op: Binary, a: &[T], b: &[T], out: &mut [i64]) {
    match op {
        Binary::Less => zip(a, b, out, |a, b| (a < b).into()),
        Binary::LessEqual => zip(a, b, out, |a, b| (a <= b).into()),
        Binary::Equal => zip(a, b, out, |a, b| (a == b).into()),
        Binary::NotEqual => zip(a, b, out, |a, b| (a != b).into()),
        _ => unreachable!("{op:?} is no comparison"),
    }
}
