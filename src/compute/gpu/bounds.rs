//! Interval arithmetic, to prove that a shader's 32-bit integers will give what 64-bit ones would.

use crate::compute::program::Program;
use crate::compute::{Binary, Fold, Instruction, Unary, Values, View};

/// Every value that is not NaN lies from `low` to `high`.
#[derive(Clone, Copy)]
pub struct Bounds {
    low: f64,
    high: f64,
}

impl Bounds {
    pub const ANY: Bounds = Bounds { low: f64::NEG_INFINITY, high: f64::INFINITY };
    pub const ZERO: Bounds = Bounds { low: 0.0, high: 0.0 };
    pub const BYTE: Bounds = Bounds { low: 0.0, high: 255.0 };

    pub fn around<const N: usize>(values: [f64; N]) -> Bounds {
        if values.iter().any(|value| value.is_nan()) {
            return Bounds::ANY;
        }
        let (low, high) = (values.into_iter().reduce(f64::min), values.into_iter().reduce(f64::max));
        Bounds { low: low.unwrap_or(0.0), high: high.unwrap_or(0.0) }
    }

    /// Floats are not tracked from one kernel to the next.
    pub fn of(values: &Values) -> Bounds {
        fn extremes<T: Copy + Ord + Into<i64>>(values: &[T]) -> Bounds {
            Bounds::around(
                [values.iter().min(), values.iter().max()].map(|end| end.map_or(0, |&end| end.into()) as f64),
            )
        }
        match values {
            Values::I64(values) => extremes(values),
            Values::U8(values) => extremes(values),
            Values::F32(_) | Values::F64(_) => Bounds::ANY,
        }
    }

    pub fn union(self, other: Bounds) -> Bounds {
        Bounds { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn within(self, other: Bounds) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    /// `i32::MIN` is left out, so that negating is safe.
    pub fn fits(self) -> bool {
        self.reach() <= f64::from(i32::MAX)
    }

    pub fn integers(self) -> std::ops::RangeInclusive<i64> {
        self.low.floor() as i64..=self.high.ceil() as i64
    }

    /// NaN becomes zero.
    pub fn truncated(self) -> Bounds {
        Bounds::around([self.low.trunc(), self.high.trunc(), 0.0])
    }

    pub fn plus(self, other: Bounds) -> Bounds {
        self.corners(other, |a, b| a + b)
    }

    /// For integers. A sum's or product's partial results are covered too, in any order.
    pub fn folded(self, fold: Fold, count: u64) -> Bounds {
        let count = count as f64;
        match fold {
            Fold::Sum => Bounds::around([self.low * count, self.high * count, 0.0]),
            Fold::Product => Bounds::symmetric(self.reach().max(1.0).powf(count)),
            Fold::Max | Fold::Min if count == 0.0 => Bounds::ANY,
            Fold::Max | Fold::Min => self,
            Fold::ArgMax | Fold::ArgMin => Bounds::around([0.0, count - 1.0]),
        }
    }

    fn reach(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    fn symmetric(reach: f64) -> Bounds {
        Bounds::around([-reach, reach])
    }

    fn corners(self, other: Bounds, op: fn(f64, f64) -> f64) -> Bounds {
        let (a, b) = (self, other);
        Bounds::around([op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)])
    }

    /// Leaves room for the rounding, underflow and overflow of 32-bit floats.
    fn widened(self) -> Bounds {
        let room = |end: f64| end.abs() * 1e-6 + 1e-30;
        Bounds::around([self.low - room(self.low), self.high + room(self.high)].map(|end| f64::from(end as f32)))
    }

    fn unary(self, op: Unary) -> Bounds {
        match op {
            Unary::Neg => Bounds::around([-self.high, -self.low]),
            Unary::Abs => Bounds::around([0.0, self.reach()]),
            Unary::Floor | Unary::Round => Bounds::around([self.low.floor(), self.high.ceil()]),
            Unary::ToFloat | Unary::RoundSingle => self,
            Unary::ToInt => self.truncated(),
            Unary::IsNan => Bounds::around([0.0, 1.0]),
            Unary::Sin | Unary::Cos | Unary::Tanh | Unary::Erf => Bounds::symmetric(1.0),
            _ => Bounds::ANY,
        }
    }

    fn binary(self, op: Binary, other: Bounds, float: bool) -> Bounds {
        let nonzero = other.low > 0.0 || other.high < 0.0;
        match op {
            Binary::Add => self.plus(other),
            Binary::Sub => self.corners(other, |a, b| a - b),
            Binary::Mul => self.corners(other, |a, b| a * b),
            Binary::Max => self.corners(other, f64::max),
            Binary::Min => self.corners(other, f64::min),
            Binary::Div if nonzero => self.corners(other, |a, b| a / b),
            Binary::FloorDiv if nonzero => self.corners(other, |a, b| a / b).unary(Unary::Floor),
            Binary::FloorDiv if !float => Bounds::symmetric(self.reach()),
            Binary::Remainder => other.union(Bounds::ZERO),
            Binary::Pow if !float => Bounds::symmetric(self.reach().max(1.0).powf(other.high.max(0.0))),
            Binary::Div | Binary::FloorDiv | Binary::Pow => Bounds::ANY,
            Binary::Less | Binary::LessEqual | Binary::Equal | Binary::NotEqual => Bounds::around([0.0, 1.0]),
            Binary::And | Binary::Or | Binary::Xor => {
                let both = self.union(other);
                let limit = (both.reach() as u64 + 1).next_power_of_two() as f64;
                Bounds::around([if both.low < 0.0 { -limit } else { 0.0 }, limit - 1.0])
            }
        }
    }
}

/// The bounds of the program's results, or `None` if an integer on the way might not fit.
pub fn of_results(program: &Program, inputs: &[View], shape: &[u64]) -> Option<Vec<Bounds>> {
    let mut known: Vec<Bounds> = Vec::with_capacity(program.steps.len());
    for step in &program.steps {
        let bounds = match step.instruction {
            Instruction::Load(input) => inputs[usize::from(input)].buffer.bounds(),
            Instruction::LoadAt(input, _) => inputs[usize::from(input)].buffer.bounds().union(Bounds::ZERO),
            Instruction::Coordinate(index) => {
                Bounds::around([0.0, shape[usize::from(program.coordinates[usize::from(index)])] as f64 - 1.0])
            }
            Instruction::Float(value) => Bounds::around([value]),
            Instruction::Int(value) => Bounds::around([value as f64]),
            Instruction::Unary(op, a) => known[a.index()].unary(op),
            Instruction::Binary(op, a, b) => known[a.index()].binary(op, known[b.index()], step.float),
            Instruction::Select(_, a, b) => known[a.index()].union(known[b.index()]),
        };
        known.push(if step.float { bounds.widened() } else { bounds.fits().then_some(bounds)? });
    }
    Some(program.results.iter().map(|result| known[result.index()]).collect())
}
