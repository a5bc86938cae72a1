//! Joins maps that follow one another into one kernel, which skips the arrays between them.

use super::space::{count, is_injective};
use super::{Elem, Expr, Formula, Instruction, Kernel, Unary, View, Work};

/// Every adapter binds so many buffers to a shader.
const MOST_BUFFERS: usize = 8;
const MOST_INSTRUCTIONS: usize = 96;
/// Smaller maps gain nothing, and larger ones would keep too much memory alive while they wait.
const SIZES: std::ops::RangeInclusive<u64> = 8..=1 << 23;

/// Maps that have yet to run. Every view of a buffer that they write is the same view.
#[derive(Clone)]
pub struct Chain {
    shape: Vec<u64>,
    inputs: Vec<View>,
    outputs: Vec<View>,
    formula: Formula,
}

impl Chain {
    /// `None` unless the kernel is a map into `float32` elements, which a later map could read without rounding.
    pub fn of(kernel: &Kernel) -> Option<Chain> {
        let Kernel { shape, inputs, outputs, work: Work::Map(formula) } = kernel else { return None };
        // A plain copy has quicker ways.
        let copies = matches!(formula.tape[..], [Instruction::Load(_)]);
        let suits = |output: &View| output.buffer.elem() == Elem::F32 && is_injective(shape, &output.strides);
        if !SIZES.contains(&count(shape)) || copies || !outputs.iter().all(suits) {
            return None;
        }
        let empty = Chain { shape: shape.clone(), inputs: vec![], outputs: vec![], formula: Formula::default() };
        empty.with(inputs, outputs, formula)
    }

    /// Both chains as one, if each element of `next` depends only on the same element of this.
    pub fn then(&self, next: &Chain) -> Option<Chain> {
        (self.shape == next.shape).then(|| self.clone().with(&next.inputs, &next.outputs, &next.formula))?
    }

    fn with(mut self, inputs: &[View], outputs: &[View], formula: &Formula) -> Option<Chain> {
        let views = || self.inputs.iter().chain(&self.outputs).chain(inputs).chain(outputs);
        let clashes =
            |output: &View| views().any(|view| view.buffer.is(&output.buffer) && !view.matches(output, &self.shape));
        if self.outputs.iter().chain(outputs).any(clashes) || views().any(|view| view.buffer.elem() == Elem::F64) {
            return None;
        }
        let mut renamed: Vec<Expr> = Vec::with_capacity(formula.tape.len());
        for &instruction in &formula.tape {
            let new = |old: Expr| renamed.get(old.index()).copied();
            let instruction = match instruction {
                Instruction::LoadAt(..) => return None,
                Instruction::Load(input) => self.load(inputs.get(usize::from(input))?),
                Instruction::Unary(op, a) => Instruction::Unary(op, new(a)?),
                Instruction::Binary(op, a, b) => Instruction::Binary(op, new(a)?, new(b)?),
                Instruction::Select(test, a, b) => Instruction::Select(new(test)?, new(a)?, new(b)?),
                Instruction::Coordinate(_) | Instruction::Float(_) | Instruction::Int(_) => instruction,
            };
            renamed.push(Expr(self.formula.tape.len() as u16));
            self.formula.tape.push(instruction);
        }
        for (output, result) in outputs.iter().zip(&formula.results) {
            self.keep_outputs(|_, earlier| !earlier.buffer.is(&output.buffer));
            self.outputs.push(output.clone());
            self.formula.results.push(*renamed.get(result.index())?);
        }
        let only_read = self.inputs.iter().filter(|input| self.result_in(input).is_none()).count();
        (only_read + self.outputs.len() <= MOST_BUFFERS && self.formula.tape.len() <= MOST_INSTRUCTIONS).then_some(self)
    }

    fn result_in(&self, view: &View) -> Option<Expr> {
        Some(self.formula.results[self.outputs.iter().position(|output| output.buffer.is(&view.buffer))?])
    }

    /// What a view holds once the chain so far has run.
    fn load(&mut self, view: &View) -> Instruction {
        if let Some(result) = self.result_in(view) {
            return Instruction::Unary(Unary::ToFloat, result);
        }
        let known = self.inputs.iter().position(|it| it.buffer.is(&view.buffer) && it.matches(view, &self.shape));
        Instruction::Load(known.unwrap_or_else(|| {
            self.inputs.push(view.clone());
            self.inputs.len() - 1
        }) as u8)
    }

    fn keep_outputs(&mut self, keep: impl Fn(&Chain, &View) -> bool) {
        for at in (0..self.outputs.len()).rev() {
            if !keep(self, &self.outputs[at]) {
                self.outputs.remove(at);
                self.formula.results.remove(at);
            }
        }
    }

    /// Leaves out the outputs that nothing but the chain refers to any more.
    pub fn prune(&mut self) {
        self.keep_outputs(|chain, output| {
            output.buffer.handles() > 1 + chain.inputs.iter().filter(|input| input.buffer.is(&output.buffer)).count()
        });
    }

    pub fn into_kernel(mut self) -> Kernel {
        self.prune();
        Kernel { shape: self.shape, inputs: self.inputs, outputs: self.outputs, work: Work::Map(self.formula) }
    }
}
