//! Differentiates a formula as it is recorded, so that a fused backward kernel has a backward of its own.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::formula::{Binary, Expr, Instruction, Unary, instruction};

fn sum(a: Option<Expr>, b: Option<Expr>) -> Option<Expr> {
    a.into_iter().chain(b).reduce(|a, b| a + b)
}

fn choose(condition: Expr, a: Option<Expr>, b: Option<Expr>) -> Option<Expr> {
    let or_zero = |slope: Option<Expr>| slope.unwrap_or_else(|| 0.0.into());
    a.or(b).map(|_| condition.select(or_zero(a), or_zero(b)))
}

impl Expr {
    /// The derivative with respect to an earlier value of the same formula.
    pub fn derivative(self, variable: Expr) -> Expr {
        // `None` is a slope of zero, which must not be multiplied by a factor that may be infinite.
        let mut slopes: Vec<Option<Expr>> = Vec::new();
        for y in (0..=self.0).map(Expr) {
            let d = |value: Expr| slopes[usize::from(value.0)];
            let slope = match instruction(y) {
                _ if y == variable => Some(1.0.into()),
                Instruction::Unary(op, x) => d(x).and_then(|dx| match op {
                    Unary::Neg => Some(-dx),
                    Unary::Abs => Some(dx * x.sign()),
                    Unary::Exp => Some(dx * y),
                    Unary::Expm1 => Some(dx * (y + 1.0)),
                    Unary::Log => Some(dx / x),
                    Unary::Log1p => Some(dx / (x + 1.0)),
                    Unary::Sqrt => Some(dx / (y * 2.0)),
                    Unary::Sin => Some(dx * x.cos()),
                    Unary::Cos => Some(-dx * x.sin()),
                    Unary::Atan => Some(dx / (x * x + 1.0)),
                    Unary::Tanh => Some(dx * (1.0 - y * y)),
                    Unary::Erf => Some(dx * FRAC_2_SQRT_PI * (-x * x).exp()),
                    Unary::ToFloat | Unary::RoundHalf | Unary::RoundBfloat | Unary::RoundSingle => Some(dx),
                    Unary::Floor | Unary::Round | Unary::ToInt | Unary::IsNan => None,
                }),
                Instruction::Binary(op, a, b) => match op {
                    Binary::Add => sum(d(a), d(b)),
                    Binary::Sub => sum(d(a), d(b).map(|db| -db)),
                    Binary::Mul => sum(d(a).map(|da| da * b), d(b).map(|db| db * a)),
                    Binary::Div => sum(d(a).map(|da| da / b), d(b).map(|db| -db * y / b)),
                    Binary::Remainder => sum(d(a), d(b).map(|db| -db * a.floor_div(b))),
                    Binary::Pow => sum(d(a).map(|da| da * b * a.pow(b - 1.0)), d(b).map(|db| db * y * a.log())),
                    Binary::Max => choose(a.ge(b), d(a), d(b)),
                    Binary::Min => choose(a.le(b), d(a), d(b)),
                    _ => None,
                },
                Instruction::Select(condition, a, b) => choose(condition, d(a), d(b)),
                _ => None,
            };
            slopes.push(slope);
        }
        slopes[usize::from(self.0)].unwrap_or_else(|| 0.0.into())
    }
}
