use super::DType;
use crate::compute::Expr;

/// A Python number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Float(f64),
}

impl Scalar {
    /// The dtype of `torch.tensor(self)`.
    pub fn dtype(self) -> DType {
        match self {
            Scalar::Bool(_) => DType::Bool,
            Scalar::Int(_) => DType::I64,
            Scalar::Float(_) => DType::F32,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Scalar::Float(value) => value,
            _ => self.int() as f64,
        }
    }

    pub fn int(self) -> i64 {
        match self {
            Scalar::Bool(value) => value.into(),
            Scalar::Int(value) => value,
            Scalar::Float(value) => value as i64,
        }
    }
}

impl From<f64> for Scalar {
    fn from(value: f64) -> Scalar {
        Scalar::Float(value)
    }
}

impl From<i64> for Scalar {
    fn from(value: i64) -> Scalar {
        Scalar::Int(value)
    }
}

impl From<i32> for Scalar {
    fn from(value: i32) -> Scalar {
        Scalar::Int(value.into())
    }
}

impl From<Scalar> for Expr {
    fn from(scalar: Scalar) -> Expr {
        match scalar {
            Scalar::Float(value) => value.into(),
            _ => scalar.int().into(),
        }
    }
}
