//! Kernels whose formulas choose where to read or write.

use super::elementwise::{elements, literals_known, loaded};
use super::launch::{Operand, launch};
use super::{Result, Tensor};
use crate::compute::{Expr, Fold, Formula, Work, coordinate, input_at};

/// What a formula sees at one index of its kernel.
pub struct Cursor<'a> {
    /// The index along each dimension of the kernel.
    pub index: Vec<Expr>,
    /// The elements of the operands that follow the kernel's index.
    pub values: Vec<Expr>,
    tables: &'a [&'a Tensor],
    first_table: usize,
}

impl Cursor<'_> {
    /// An element of one of the tensors that are read at will. Out of range, it is some number or other.
    pub fn read(&self, table: usize, index: &[Expr]) -> Expr {
        input_at(self.first_table + table, distance(self.tables[table], index))
    }
}

fn distance(tensor: &Tensor, index: &[Expr]) -> Expr {
    let terms = index.iter().zip(&tensor.strides).map(|(&at, &stride)| if stride == 1 { at } else { at * stride });
    terms.reduce(|sum, term| sum + term).unwrap_or_else(|| 0.into())
}

/// A kernel over `shape`. Its `operands` broadcast to that shape; its `tables` are read through [`Cursor::read`].
pub struct Walk<'a> {
    pub shape: &'a [u64],
    pub operands: &'a [&'a Tensor],
    pub tables: &'a [&'a Tensor],
}

impl Walk<'_> {
    fn run<const N: usize>(
        &self,
        output: Operand,
        updates: bool,
        formula: impl FnOnce(&Cursor) -> [Expr; N],
        work: impl FnOnce(Formula) -> Work,
    ) -> Result<()> {
        let mut inputs = loaded(self.operands, self.shape);
        let first_table = inputs.len();
        inputs.extend(self.tables.iter().map(|&table| (table, vec![0; self.shape.len()])));
        let target = output.0;
        launch(self.shape, &inputs, &[output], updates, || {
            work(Formula::record(|| {
                let index = (0..self.shape.len()).map(coordinate).collect();
                formula(&Cursor { index, values: elements(self.operands), tables: self.tables, first_table })
            }))
        })?;
        if !literals_known(self.operands) {
            target.storage.forget_values();
        }
        Ok(())
    }

    /// Overwrites `output`, which has the kernel's shape.
    pub fn store(&self, output: &Tensor, formula: impl FnOnce(&Cursor) -> Expr) -> Result<()> {
        self.run((output, output.strides.clone()), false, |at| [output.dtype().narrow(formula(at))], Work::Map)
    }

    /// Overwrites `output`, which has the kernel's leading dimensions, with folds over the rest.
    pub fn fold(&self, output: &Tensor, fold: Fold, formula: impl FnOnce(&Cursor) -> Expr) -> Result<()> {
        let kept = output.rank();
        self.run(
            (output, output.strides.clone()),
            false,
            |at| [formula(at)],
            |formula| Work::Reduce { formula, kept, fold },
        )?;
        if output.dtype().is_half() { output.copy_from(output) } else { Ok(()) }
    }

    /// Stores or adds values into `output`. The formula gives an index into it, a value, and
    /// optionally a condition. Steps that differ in the kernel's first `lanes` dimensions must not meet.
    pub fn scatter(
        &self,
        output: &Tensor,
        lanes: usize,
        accumulate: bool,
        formula: impl FnOnce(&Cursor) -> (Vec<Expr>, Expr, Option<Expr>),
    ) -> Result<()> {
        let formula = |at: &Cursor| {
            let (index, value, condition) = formula(at);
            let distance = distance(output, &index);
            [condition.map_or(distance, |condition| condition.select(distance, -1)), output.dtype().narrow(value)]
        };
        self.run((output, vec![0; self.shape.len()]), true, formula, |formula| Work::Scatter {
            formula,
            lanes,
            accumulate,
        })?;
        if accumulate && output.dtype().is_half() { output.copy_from(output) } else { Ok(()) }
    }
}

impl Tensor {
    /// Overwrites each element with a formula of its index and of what it reads from `tables`.
    pub fn generate(&self, tables: &[&Tensor], formula: impl FnOnce(&Cursor) -> Expr) -> Result<()> {
        Walk { shape: &self.shape, operands: &[], tables }.store(self, formula)
    }
}
