use crate::compute::{Elem, Expr};

/// In the order of promotion, but for the two pairs that [`DType::promote`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DType {
    Bool,
    U8,
    I8,
    I16,
    I32,
    I64,
    F16,
    BF16,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Bool,
    Int,
    Float,
}

use DType::*;

impl DType {
    pub const ALL: [DType; 10] = [Bool, U8, I8, I16, I32, I64, F16, BF16, F32, F64];

    pub fn size(self) -> u64 {
        [1, 1, 1, 2, 4, 8, 2, 2, 4, 8][self as usize]
    }

    /// As in `torch.float32`.
    pub fn name(self) -> &'static str {
        ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"][self as usize]
    }

    /// As in `torch.FloatTensor`, and in error messages.
    pub fn title(self) -> &'static str {
        ["Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "BFloat16", "Float", "Double"][self as usize]
    }

    pub fn category(self) -> Category {
        match self {
            Bool => Category::Bool,
            U8 | I8 | I16 | I32 | I64 => Category::Int,
            F16 | BF16 | F32 | F64 => Category::Float,
        }
    }

    pub fn is_float(self) -> bool {
        self.category() == Category::Float
    }

    pub fn is_half(self) -> bool {
        matches!(self, F16 | BF16)
    }

    pub fn promote(self, other: DType) -> DType {
        match (self.min(other), self.max(other)) {
            (U8, I8) => I16,
            (F16, BF16) => F32,
            (_, wider) => wider,
        }
    }

    /// What an op such as `exp` or `/` gives for this input.
    pub fn or_float(self) -> DType {
        if self.is_float() { self } else { F32 }
    }

    /// The type in which kernels add these up, and keep their statistics.
    pub fn accumulator(self) -> DType {
        match self {
            F16 | BF16 | F32 => F32,
            F64 => F64,
            _ => I64,
        }
    }

    /// How the values are really stored.
    pub(super) fn elem(self) -> Elem {
        match self {
            Bool | U8 => Elem::U8,
            I8 | I16 | I32 | I64 => Elem::I64,
            F16 | BF16 | F32 => Elem::F32,
            F64 => Elem::F64,
        }
    }

    pub(super) fn stored_size(self) -> u64 {
        match self.elem() {
            Elem::U8 => 1,
            Elem::F32 => 4,
            Elem::F64 | Elem::I64 => 8,
        }
    }

    /// Narrows a value to this type, where storing it as [`DType::elem`] would not.
    pub fn narrow(self, value: Expr) -> Expr {
        let wrap = |bits: u32| ((value.to_int() + (1i64 << (bits - 1))) & ((1i64 << bits) - 1)) - (1i64 << (bits - 1));
        match self {
            Bool => value.differs(0),
            I8 => wrap(8),
            I16 => wrap(16),
            I32 => wrap(32),
            F16 => value.round_half(),
            BF16 => value.round_bfloat(),
            U8 | I64 | F32 | F64 => value,
        }
    }
}
