//! A formula with its types worked out: every operation has operands of one type, and nothing is unused.

use super::{Binary, Expr, Formula, Instruction, Unary, View};

#[derive(Clone, Copy)]
pub struct Step {
    /// A `Coordinate` holds an index into [`Program::coordinates`].
    pub instruction: Instruction,
    pub float: bool,
}

#[derive(Default)]
pub struct Program {
    pub steps: Vec<Step>,
    pub results: Vec<Expr>,
    /// The dimensions whose index is read.
    pub coordinates: Vec<u8>,
}

impl Expr {
    pub(super) fn index(self) -> usize {
        self.0.into()
    }
}

impl Instruction {
    pub(super) fn operands(self) -> impl Iterator<Item = Expr> {
        let (operands, count) = match self {
            Instruction::LoadAt(_, a) | Instruction::Unary(_, a) => ([a; 3], 1),
            Instruction::Binary(_, a, b) => ([a, b, b], 2),
            Instruction::Select(a, b, c) => ([a, b, c], 3),
            _ => ([Expr(0); 3], 0),
        };
        operands.into_iter().take(count)
    }
}

impl Binary {
    pub(super) fn compares(self) -> bool {
        matches!(self, Binary::Less | Binary::LessEqual | Binary::Equal | Binary::NotEqual)
    }
}

impl Program {
    /// `None` if the formula refers to an input, a dimension or a value that does not exist.
    /// With `distance_first`, the first result is made an integer.
    pub fn new(formula: &Formula, inputs: &[View], rank: usize, distance_first: bool) -> Option<Program> {
        let tape = &formula.tape;
        // An instruction becomes at most three steps, and a step's number must fit an `Expr`.
        if tape.len() > usize::from(u16::MAX / 4) {
            return None;
        }
        let mut renamed = vec![None; tape.len()];
        for result in &formula.results {
            *renamed.get_mut(result.index())? = Some(*result);
        }
        for at in (0..tape.len()).rev() {
            if renamed[at].is_some() {
                for operand in tape[at].operands() {
                    *renamed[..at].get_mut(operand.index())? = Some(operand);
                }
            }
        }
        let mut program = Program { steps: Vec::with_capacity(tape.len() + 2), ..Program::default() };
        for (at, &instruction) in tape.iter().enumerate() {
            if renamed[at].is_none() {
                continue;
            }
            let new = |old: Expr| renamed[old.index()];
            let is_float = |input: u8| Some(inputs.get(usize::from(input))?.buffer.elem().is_float());
            renamed[at] = Some(match instruction {
                Instruction::Load(input) => program.push_once(instruction, is_float(input)?),
                Instruction::LoadAt(input, distance) => {
                    let distance = program.convert(new(distance)?, false);
                    program.push(Instruction::LoadAt(input, distance), is_float(input)?)
                }
                Instruction::Coordinate(dim) => (usize::from(dim) < rank).then(|| program.coordinate(dim))?,
                Instruction::Float(_) => program.push(instruction, true),
                Instruction::Int(_) => program.push(instruction, false),
                Instruction::Unary(op, a) => program.unary(op, new(a)?),
                Instruction::Binary(op, a, b) => program.binary(op, new(a)?, new(b)?),
                Instruction::Select(test, a, b) => program.select(new(test)?, new(a)?, new(b)?),
            });
        }
        program.results = formula.results.iter().filter_map(|result| renamed[result.index()]).collect();
        if distance_first {
            program.results[0] = program.convert(*program.results.first()?, false);
        }
        Some(program)
    }

    pub fn is_float(&self, value: Expr) -> bool {
        self.steps[value.index()].float
    }

    /// Whether the input's current element is read.
    pub fn loads(&self, input: usize) -> bool {
        self.steps.iter().any(|step| matches!(step.instruction, Instruction::Load(i) if usize::from(i) == input))
    }

    /// Whether the input is read at a distance, and so anywhere in its buffer.
    pub fn gathers(&self, input: usize) -> bool {
        self.steps.iter().any(|step| matches!(step.instruction, Instruction::LoadAt(i, _) if usize::from(i) == input))
    }

    fn push(&mut self, instruction: Instruction, float: bool) -> Expr {
        self.steps.push(Step { instruction, float });
        Expr(self.steps.len() as u16 - 1)
    }

    fn push_once(&mut self, instruction: Instruction, float: bool) -> Expr {
        match self.steps.iter().position(|step| step.instruction == instruction) {
            Some(at) => Expr(at as u16),
            None => self.push(instruction, float),
        }
    }

    fn coordinate(&mut self, dim: u8) -> Expr {
        let index = self.coordinates.iter().position(|&known| known == dim).unwrap_or_else(|| {
            self.coordinates.push(dim);
            self.coordinates.len() - 1
        });
        self.push_once(Instruction::Coordinate(index as u8), false)
    }

    fn convert(&mut self, value: Expr, float: bool) -> Expr {
        match (self.is_float(value), float) {
            (false, true) => self.push(Instruction::Unary(Unary::ToFloat, value), true),
            (true, false) => self.push(Instruction::Unary(Unary::ToInt, value), false),
            _ => value,
        }
    }

    fn unary(&mut self, op: Unary, a: Expr) -> Expr {
        match op {
            Unary::ToFloat => self.convert(a, true),
            Unary::ToInt => self.convert(a, false),
            Unary::Floor | Unary::Round if !self.is_float(a) => a,
            Unary::Neg | Unary::Abs => self.push(Instruction::Unary(op, a), self.is_float(a)),
            _ => {
                let a = self.convert(a, true);
                self.push(Instruction::Unary(op, a), op != Unary::IsNan)
            }
        }
    }

    fn binary(&mut self, op: Binary, a: Expr, b: Expr) -> Expr {
        let float = match op {
            Binary::Div => true,
            Binary::And | Binary::Or | Binary::Xor => false,
            _ => self.is_float(a) || self.is_float(b),
        };
        let a = self.convert(a, float);
        if op == Binary::Pow
            && matches!(self.steps[b.index()].instruction, Instruction::Float(2.0) | Instruction::Int(2))
        {
            return self.push(Instruction::Binary(Binary::Mul, a, a), float);
        }
        let b = self.convert(b, float);
        self.push(Instruction::Binary(op, a, b), float && !op.compares())
    }

    fn select(&mut self, mut test: Expr, a: Expr, b: Expr) -> Expr {
        if self.is_float(test) {
            let zero = self.push(Instruction::Float(0.0), true);
            test = self.binary(Binary::NotEqual, test, zero);
        }
        let float = self.is_float(a) || self.is_float(b);
        let (a, b) = (self.convert(a, float), self.convert(b, float));
        self.push(Instruction::Select(test, a, b), float)
    }
}
