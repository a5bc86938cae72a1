//! The element types, and what each operation means on one element.
//!
//! Transcendental functions come from `libm` or plain arithmetic, so they have the same bits on every platform.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::compute::Values;

pub trait Number: Copy + PartialOrd + bytemuck::Pod {
    const LEAST: Self;
    const GREATEST: Self;

    fn from_i64(value: i64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    /// Converts as a kernel's result is converted to its output.
    fn to<T: Number>(self) -> T;
    /// Integers wrap, here and in `times`.
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn wrap(vec: Vec<Self>) -> Values;
    /// `None` if the values are of another type.
    fn within(values: &Values) -> Option<&[Self]>;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// NaN if either is, here and in `lesser`.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if (self > other) | self.is_nan() { self } else { other }
    }

    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if (self < other) | self.is_nan() { self } else { other }
    }
}

macro_rules! number {
    ($type:ident $variant:ident, $least:ident $greatest:ident, $plus:ident $times:ident, $from:ident, $($via:ty)?) => {
        impl Number for $type {
            const LEAST: Self = $type::$least;
            const GREATEST: Self = $type::$greatest;

            #[inline(always)]
            fn from_i64(value: i64) -> Self {
                value as $type
            }

            #[inline(always)]
            fn from_f32(value: f32) -> Self {
                value $(as $via)? as $type
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value $(as $via)? as $type
            }

            #[inline(always)]
            fn to<T: Number>(self) -> T {
                T::$from(self.into())
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }

            fn wrap(vec: Vec<Self>) -> Values {
                Values::$variant(vec)
            }

            fn within(values: &Values) -> Option<&[Self]> {
                if let Values::$variant(vec) = values { Some(vec) } else { None }
            }
        }
    };
}

number!(f32 F32, NEG_INFINITY INFINITY, add mul, from_f32,);
number!(f64 F64, NEG_INFINITY INFINITY, add mul, from_f64,);
number!(i64 I64, MIN MAX, wrapping_add wrapping_mul, from_i64,);
number!(u8 U8, MIN MAX, wrapping_add wrapping_mul, from_i64, i64);

macro_rules! real {
    ($($name:ident($($other:ident)?) $single:path, $double:path;)*) => {
        pub trait Real:
            Number + Neg<Output = Self> + Add<Output = Self> + Sub<Output = Self>
            + Mul<Output = Self> + Div<Output = Self>
        {
            $(fn $name(self $(, $other: Self)?) -> Self;)*
        }

        impl Real for f32 {
            $(#[inline(always)]
            fn $name(self $(, $other: Self)?) -> Self {
                $single(self $(, $other)?)
            })*
        }

        impl Real for f64 {
            $(#[inline(always)]
            fn $name(self $(, $other: Self)?) -> Self {
                $double(self $(, $other)?)
            })*
        }
    };
}

real! {
    abs() f32::abs, f64::abs;
    floor() f32::floor, f64::floor;
    round() f32::round_ties_even, f64::round_ties_even;
    sqrt() f32::sqrt, f64::sqrt;
    exp() exp_single, libm::exp;
    expm1() expm1_single, libm::expm1;
    log() libm::logf, libm::log;
    log1p() libm::log1pf, libm::log1p;
    sin() libm::sinf, libm::sin;
    cos() libm::cosf, libm::cos;
    atan() libm::atanf, libm::atan;
    tanh() tanh_single, libm::tanh;
    erf() libm::erff, libm::erf;
    pow(other) libm::powf, libm::pow;
    fmod(other) libm::fmodf, libm::fmod;
    copysign(other) f32::copysign, f64::copysign;
}

/// `(2^n, e^r - 1)`, where `e^x = 2^n e^r`. Activations spend their time here, and `libm`'s branches
/// would keep the loop from being vectorised. Working in doubles leaves only the final rounding to a single.
#[inline(always)]
fn split_exp(x: f32) -> (f64, f64) {
    // Adding this rounds to a whole number, and leaves that number plus the exponent's bias in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
    let x = f64::from(x.clamp(-110.0, 110.0));
    let rounded = x * LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * LN_2;
    let square = r * r;
    let low = (1.0 / 2.0 + r * (1.0 / 6.0)) + square * (1.0 / 24.0 + r * (1.0 / 120.0));
    let high = (1.0 / 720.0 + r * (1.0 / 5040.0)) + square * (1.0 / 40320.0 + r * (1.0 / 362880.0));
    (f64::from_bits(rounded.to_bits() << 52), r + square * (low + square * square * high))
}

/// Softmax spends its time here. It is as `split_exp`, but in singles, which is faster and within one unit of the last place.
#[inline(always)]
fn exp_single(x: f32) -> f32 {
    const ROUNDER: f32 = (3 << 22) as f32;
    // `n` times this first part of ln 2 is exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    let x = x.clamp(-110.0, 110.0);
    let rounded = x * LOG2_E as f32 + ROUNDER;
    let n = rounded - ROUNDER;
    let r = (x - n * LN_2_HIGH) - n * (LN_2 - LN_2_HIGH as f64) as f32;
    let square = r * r;
    let high = (1.0 / 24.0 + r * (1.0 / 120.0)) + square * (1.0 / 720.0 + r * (1.0 / 5040.0));
    let series = r + square * ((0.5 + r * (1.0 / 6.0)) + square * high);
    // 2^n comes as two factors, since it may be out of range where the result is not.
    let n = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let power = |n: i32| f32::from_bits((n.wrapping_add(127) as u32) << 23);
    (1.0 + series) * power(n >> 1) * power(n - (n >> 1))
}

#[inline(always)]
fn expm1_single(x: f32) -> f32 {
    let (power, series) = split_exp(x);
    ((power * series + (power - 1.0)) as f32).copysign(x)
}

/// `tanh x = (e^2x - 1) / (e^2x + 1)`.
#[inline(always)]
fn tanh_single(x: f32) -> f32 {
    let (power, series) = split_exp(2.0 * x);
    let above = power * series + (power - 1.0);
    ((above / (above + 2.0)) as f32).copysign(x)
}

/// Python's `divmod`. The quotient comes from the exact remainder, since `floor(a / b)` can be one too high.
pub fn divmod<F: Real>(a: F, b: F) -> (F, F) {
    let [zero, half, one] = [0.0, 0.5, 1.0].map(F::from_f32);
    let mut remainder = a.fmod(b);
    if b == zero {
        return (a / b, remainder);
    }
    let mut quotient = (a - remainder) / b;
    if remainder != zero && (remainder < zero) != (b < zero) {
        (quotient, remainder) = (quotient - one, remainder + b);
    }
    let floor = quotient.floor();
    let nearest = if quotient - floor > half { floor + one } else { floor };
    (if quotient == zero { zero.copysign(a / b) } else { nearest }, remainder)
}

pub fn int_divmod(a: i64, b: i64) -> (i64, i64) {
    if b == 0 {
        return (0, 0);
    }
    let (quotient, remainder) = (a.wrapping_div(b), a.wrapping_rem(b));
    if remainder != 0 && (remainder < 0) != (b < 0) { (quotient - 1, remainder + b) } else { (quotient, remainder) }
}

/// A negative power is rounded towards zero, as in PyTorch.
pub fn int_pow(mut base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    let (mut power, mut bits) = (1i64, exponent.unsigned_abs());
    while bits != 0 {
        if bits & 1 == 1 {
            power = power.wrapping_mul(base);
        }
        (base, bits) = (base.wrapping_mul(base), bits >> 1);
    }
    power
}
