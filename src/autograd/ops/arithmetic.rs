//! Elementwise arithmetic on two or three tensors, any of which may be a Python number.

use super::Operand;
use super::fused::{fused, kernel, not_implemented, second_order};
use super::pointwise::{LOG, RECIPROCAL};
use super::{Comparison, compare, masked_fill, predicate, select_where};
use crate::autograd::autocast::{self, Policy};
use crate::autograd::{NodeBuilder, Variable};
use crate::compute::Expr;
use crate::tensor::{Category, DType, Result, Scalar, Tensor, elementwise, ensure};

pub fn result_type(operands: &[&Variable]) -> DType {
    let tensors: Vec<Tensor> = operands.iter().map(|operand| operand.tensor()).collect();
    elementwise::result_type(&tensors.iter().collect::<Vec<_>>())
}

/// `x * factor`, with no kernel and no allocation if that is 1.
pub(super) fn scaled(x: &Variable, factor: Scalar) -> Result<Variable> {
    if factor.float() == 1.0 { Ok(x.clone()) } else { x.mul(&Variable::literal(factor)) }
}

fn times(x: Expr, factor: Scalar) -> Expr {
    if factor.float() == 1.0 { x } else { x * factor }
}

fn check_alpha(dtype: DType, alpha: Scalar) -> Result<()> {
    let fits = dtype.is_inexact() || alpha.dtype().category() < Category::Float;
    ensure!(fits, Runtime, "For integral input tensors, argument alpha must not be a floating point number.");
    Ok(())
}

pub fn add(a: &Variable, b: &Variable, alpha: Scalar, in_place: bool) -> Result<Variable> {
    let dtype = result_type(&[a, b]);
    check_alpha(dtype, alpha)?;
    NodeBuilder::writing("AddBackward0", &[a, b], in_place)?.finish_map(
        &[a, b],
        dtype,
        |x| x[0] + times(x[1], alpha),
        move |cx| Ok([Some(cx.grad().clone()), cx.when(1, || scaled(cx.grad(), alpha))?]),
    )
}

pub fn sub(a: &Variable, b: &Variable, alpha: Scalar, in_place: bool) -> Result<Variable> {
    ensure!(
        a.dtype() != DType::Bool && b.dtype() != DType::Bool,
        Runtime,
        "Subtraction, the `-` operator, with a bool tensor is not supported. If you are trying to invert a mask, use the `~` or `logical_not()` operator instead."
    );
    let dtype = result_type(&[a, b]);
    check_alpha(dtype, alpha)?;
    let reversed = a.tensor().literal.is_some();
    let record = if reversed {
        NodeBuilder::new("RsubBackward1", &[b])
    } else {
        NodeBuilder::writing("SubBackward0", &[a, b], in_place)
    };
    record?.finish_map(
        &[a, b],
        dtype,
        |x| x[0] - times(x[1], alpha),
        move |cx| {
            let negated = cx.when(usize::from(!reversed), || scaled(&cx.grad().neg()?, alpha))?;
            Ok(if reversed { vec![negated] } else { vec![Some(cx.grad().clone()), negated] })
        },
    )
}

pub fn mul(a: &Variable, b: &Variable, in_place: bool) -> Result<Variable> {
    multiply("MulBackward0", a, b, in_place)
}

pub(super) fn multiply(name: &'static str, a: &Variable, b: &Variable, in_place: bool) -> Result<Variable> {
    let record = NodeBuilder::writing(name, &[a, b], in_place)?.save_for(0, "other", b)?.save_for(1, "self", a)?;
    record.finish_map(
        &[a, b],
        result_type(&[a, b]),
        |x| x[0] * x[1],
        |cx| {
            let other = cx.when(1, || cx.grad().mul(&cx.saved("self").conj()?))?;
            Ok([cx.when(0, || cx.grad().mul(&cx.saved("other").conj()?))?, other])
        },
    )
}

pub fn div(a: &Variable, b: &Variable, in_place: bool) -> Result<Variable> {
    divide("DivBackward0", a, b, in_place)
}

pub(super) fn divide(name: &'static str, a: &Variable, b: &Variable, in_place: bool) -> Result<Variable> {
    let record = NodeBuilder::writing(name, &[a, b], in_place)?.save("other", b)?.save_for(1, "self", a)?;
    record.finish_map(
        &[a, b],
        result_type(&[a, b]).or_float(),
        |x| x[0] / x[1],
        |cx| {
            let (g, b) = (cx.grad(), cx.saved("other"));
            let other = cx.when(1, || g.neg()?.mul(&cx.saved("self").div(b)?.div(b)?.conj()?))?;
            Ok([cx.when(0, || g.div(&b.conj()?))?, other])
        },
    )
}

/// `number / x`, which Python's `Tensor` does in two steps.
pub fn reverse_div(x: &Variable, number: &Variable) -> Result<Variable> {
    let inverse = autocast::cast(Policy::CudaFloat32, x)?.apply(&RECIPROCAL)?;
    inverse.mul(number)
}

fn truncated_div(a: Expr, b: Expr) -> Expr {
    a.sign() * b.sign() * a.abs().floor_div(b.abs())
}

/// Division that rounds down or, with `truncate`, towards zero.
pub fn rounded_div(a: &Variable, b: &Variable, truncate: bool, in_place: bool) -> Result<Variable> {
    ensure!(!result_type(&[a, b]).is_complex(), Runtime, "division with rounding is not defined for complex numbers");
    check_divisor(a, b)?;
    let value = |x: &[Expr]| if truncate { truncated_div(x[0], x[1]) } else { x[0].floor_div(x[1]) };
    let record = NodeBuilder::writing("DivBackward2", &[a, b], in_place)?.save("other", b)?.save_for(1, "self", a)?;
    record.finish_map(&[a, b], result_type(&[a, b]), value, |cx| {
        Ok([cx.when(0, || cx.grad().full_like(0))?, cx.when(1, || cx.grad().full_like(0))?])
    })
}

/// `a // b`, which unlike [`rounded_div`] has no derivative.
pub fn floor_divide(a: &Variable, b: &Variable, in_place: bool) -> Result<Variable> {
    check_divisor(a, b)?;
    let record = NodeBuilder::writing("NotImplemented", &[a, b], in_place)?;
    record.finish_map(&[a, b], result_type(&[a, b]), |x| x[0].floor_div(x[1]), not_implemented("floor_divide"))
}

/// What is left by [`rounded_div`].
pub fn remainder(a: &Variable, b: &Variable, truncate: bool, in_place: bool) -> Result<Variable> {
    check_divisor(a, b)?;
    let by_tensor = usize::from(b.tensor().literal.is_none());
    let name = if truncate { ["FmodBackward0", "FmodBackward1"] } else { ["RemainderBackward0", "RemainderBackward1"] };
    let record =
        NodeBuilder::writing(name[by_tensor], &[a, b], in_place)?.save_for(1, "other", b)?.save_for(1, "self", a)?;
    let value = |x: &[Expr]| if truncate { x[0].sign() * (x[0].abs() % x[1].abs()) } else { x[0] % x[1] };
    record.finish_map(&[a, b], result_type(&[a, b]), value, move |cx| {
        let other =
            cx.when(1, || cx.grad().neg()?.mul(&rounded_div(cx.saved("self"), cx.saved("other"), truncate, false)?))?;
        Ok([Some(cx.grad().clone()), other])
    })
}

fn check_divisor(a: &Variable, b: &Variable) -> Result<()> {
    let checked = !result_type(&[a, b]).is_float() && !a.device().is_cuda();
    ensure!(!checked || b.tensor().find_invalid(|divisor| divisor != 0)?.is_none(), Runtime, "ZeroDivisionError");
    Ok(())
}

pub fn pow(base: &Variable, exponent: &Variable, in_place: bool) -> Result<Variable> {
    let dtype = result_type(&[base, exponent]);
    let is_simple = match (base.tensor().literal, exponent.tensor().literal) {
        (_, Some(power)) => !power.dtype().is_complex(),
        (number, _) => number.is_some_and(|number| !number.dtype().is_complex() && number.float() > 0.0),
    };
    ensure!(
        is_simple || !dtype.is_complex(),
        Unsupported,
        "complex powers, unless the exponent is a real number or the base is a positive one"
    );
    if let Some(power) = exponent.tensor().literal {
        ensure!(
            dtype.is_inexact() || power.int() >= 0,
            Runtime,
            "Integers to negative integer powers are not allowed."
        );
        let value = |x: &[Expr]| match power.float() {
            1.0 => x[0],
            2.0 => x[0] * x[0],
            3.0 => x[0] * x[0] * x[0],
            0.5 => x[0].sqrt(),
            _ => x[0].pow(x[1]),
        };
        let power = power.float();
        return NodeBuilder::writing("PowBackward0", &[base], in_place)?.save("self", base)?.finish_map(
            &[base, exponent],
            dtype,
            value,
            move |cx| {
                if power == 0.0 {
                    cx.grad().full_like(0)
                } else {
                    cx.grad().mul(&cx.saved("self").pow(power - 1.0)?.mul(power)?.conj()?)
                }
            },
        );
    }
    if let Some(number) = base.tensor().literal {
        let slope = if number.float() == 0.0 { 0.0 } else { number.float().ln() };
        let record = NodeBuilder::new("PowBackward2", &[exponent])?.save("exponent", exponent)?.save_result();
        let output = Tensor::empty(&exponent.shape(), dtype, exponent.device())?;
        output.temporary(if output.device().is_cuda() { 8 } else { 0 })?;
        output.assign(&[&base.tensor(), &exponent.tensor()], |x| x[0].pow(x[1]))?;
        return record.finish(output, move |cx| cx.grad().mul(&cx.saved("result").mul(slope)?.conj()?));
    }
    let record = NodeBuilder::writing("PowBackward1", &[base, exponent], in_place)?
        .save("exponent", exponent)?
        .save("self", base)?
        .save_result();
    record.finish_map(
        &[base, exponent],
        dtype,
        |x| x[0].pow(x[1]),
        |cx| {
            let (g, x, power, zero) = (cx.grad(), cx.saved("self"), cx.saved("exponent"), Variable::literal(0.0));
            let of_exponent = cx.when(1, || {
                let flat = predicate(&[x, power], |x| x[0].equals(0.0) & x[1].ge(0.0))?;
                g.mul(&select_where(&flat, &zero, &cx.saved("result").mul(&x.apply(&LOG)?)?)?)
            })?;
            let of_base = cx.when(0, || {
                select_where(&power.equals(0.0)?, &zero, &g.mul(&power.mul(&x.pow(&power.sub(1.0)?)?)?)?)
            })?;
            Ok([of_base, of_exponent])
        },
    )
}

/// The elementwise maximum or, without `greatest`, minimum. A tie shares the gradient.
pub fn extremum(a: &Variable, b: &Variable, greatest: bool) -> Result<Variable> {
    let record = NodeBuilder::new(if greatest { "MaximumBackward0" } else { "MinimumBackward0" }, &[a, b])?
        .save("other", b)?
        .save("self", a)?;
    record.finish_map(
        &[a, b],
        result_type(&[a, b]),
        |x| if greatest { x[0].max(x[1]) } else { x[0].min(x[1]) },
        move |cx| {
            let loses = if greatest { Comparison::Less } else { Comparison::Greater };
            let share = |own: &Variable, rival: &Variable| {
                let g = cx.grad();
                masked_fill(
                    &select_where(&own.equals(rival)?, &g.div(2.0)?, g)?,
                    &compare(loses, own, rival)?,
                    &Variable::literal(0),
                    true,
                )
            };
            let other = cx.when(1, || share(cx.saved("other"), cx.saved("self")))?;
            Ok([cx.when(0, || share(cx.saved("self"), cx.saved("other")))?, other])
        },
    )
}

pub fn lerp(start: &Variable, end: &Variable, weight: &Variable, in_place: bool) -> Result<Variable> {
    let operands = [start, end, weight];
    start.tensor().require_float("lerp")?;
    for (name, other) in [("end", end), ("weight", weight)].into_iter().filter(|(_, other)| other.rank() > 0) {
        let (wanted, given) = (start.dtype().name(), other.dtype().name());
        ensure!(wanted == given, Runtime, "expected dtype {wanted} for `{name}` but got dtype {given}");
    }
    let number = weight.tensor().literal.map(Scalar::float);
    let value = |x: &[Expr]| {
        let (from_start, from_end) = (|| x[0] + x[2] * (x[1] - x[0]), || x[1] - (x[1] - x[0]) * (1.0 - x[2]));
        match number {
            Some(weight) if weight.abs() < 0.5 => from_start(),
            Some(_) => from_end(),
            None => x[2].abs().lt(0.5).select(from_start(), from_end()),
        }
    };
    let record = match number {
        Some(_) => NodeBuilder::writing("LerpBackward0", &[start, end], in_place)?,
        None => NodeBuilder::writing("LerpBackward1", &operands, in_place)?
            .save_for(2, "end", end)?
            .save_for(2, "self", start)?
            .save("weight", weight)?,
    };
    record.finish_map(&operands, result_type(&operands), value, move |cx| {
        let g = cx.grad();
        if let Some(weight) = number {
            let of_end = cx.when(1, || g.mul(weight))?;
            return Ok(vec![cx.when(0, || g.mul(1.0 - weight))?, of_end]);
        }
        let of_end = cx.when(1, || g.mul(cx.saved("weight")))?;
        let of_start = cx.when(0, || g.mul(&cx.saved("weight").complement()?))?;
        Ok(vec![of_start, of_end, cx.when(2, || g.mul(&cx.saved("end").sub(cx.saved("self"))?))?])
    })
}

/// `input + value * a * b`.
pub fn addcmul(input: &Variable, a: &Variable, b: &Variable, value: Scalar, in_place: bool) -> Result<Variable> {
    let operands = [input, a, b];
    let record = NodeBuilder::writing("AddcmulBackward0", &operands, in_place)?
        .save_for(2, "tensor1", a)?
        .save_for(1, "tensor2", b)?;
    record.finish_map(
        &operands,
        result_type(&operands),
        |x| x[0] + times(x[1], value) * x[2],
        move |cx| {
            let by = |name| cx.grad().mul(&cx.saved(name).mul(value.float())?.conj()?);
            Ok([Some(cx.grad().clone()), cx.when(1, || by("tensor2"))?, cx.when(2, || by("tensor1"))?])
        },
    )
}

/// `input + value * a / b`.
pub fn addcdiv(input: &Variable, a: &Variable, b: &Variable, value: Scalar, in_place: bool) -> Result<Variable> {
    let operands = [input, a, b];
    ensure!(
        result_type(&[a, b]).category() >= Category::Float,
        Runtime,
        "Integer division with addcdiv is no longer supported"
    );
    let record =
        NodeBuilder::writing("AddcdivBackward0", &operands, in_place)?.save_for(2, "tensor1", a)?.save("tensor2", b)?;
    record.finish_map(
        &operands,
        result_type(&operands).or_float(),
        |x| x[0] + times(x[1] / x[2], value),
        move |cx| {
            let (g, value) = (cx.grad(), value.float());
            let of_a = cx.when(1, || g.mul(&Variable::literal(value).div(cx.saved("tensor2"))?.conj()?))?;
            let of_b = cx.when(2, || {
                g.neg()?
                    .mul(&cx.saved("tensor1").mul(value)?.div(&cx.saved("tensor2").mul(cx.saved("tensor2"))?)?.conj()?)
            })?;
            Ok([Some(g.clone()), of_a, of_b])
        },
    )
}

/// Replaces NaN, infinity and minus infinity, in that order. The last two default to the dtype's extremes.
pub fn nan_to_num(input: &Variable, with: [Option<f64>; 3], in_place: bool) -> Result<Variable> {
    let largest = match input.dtype() {
        DType::F16 => half::f16::MAX.into(),
        DType::BF16 => half::bf16::MAX.into(),
        DType::F64 => f64::MAX,
        _ => f32::MAX.into(),
    };
    let value = |x: Expr| {
        let bounded = x
            .equals(f64::INFINITY)
            .select(with[1].unwrap_or(largest), x.equals(f64::NEG_INFINITY).select(with[2].unwrap_or(-largest), x));
        if input.dtype().is_float() { x.is_nan().select(with[0].unwrap_or(0.0), bounded) } else { x }
    };
    NodeBuilder::writing("NanToNumBackward0", &[input], in_place)?.save("self", input)?.finish_map(
        &[input],
        input.dtype(),
        |x| value(x[0]),
        |cx| cx.grad().mul(&super::is_finite(cx.saved("self"))?),
    )
}

/// A leaky ReLU whose slope is learned: one, or one for each channel.
pub fn prelu(input: &Variable, weight: &Variable) -> Result<Variable> {
    let (given, slopes) = (input.dtype().title(), weight.dtype().title());
    ensure!(given == slopes, Runtime, "prelu: Type promoting not supported. Got {given} and {slopes}");
    input.tensor().require_float("prelu")?;
    let mut shape = vec![1; input.rank()];
    if weight.numel() != 1 {
        ensure!(
            input.shape().get(1) == Some(&weight.numel()),
            Runtime,
            "Mismatch of parameter numbers and input channel size."
        );
        shape[1] = weight.numel();
    }
    let value = |x: &[Expr]| x[0].gt(0.0).select(x[0], x[0] * x[1]);
    kernel("PreluKernelBackward0", &[("self", input), ("weight", &weight.reshape(&shape)?)], value, |cx| {
        let inputs = [("grad_output", cx.grad()), ("self", cx.saved("self")), ("weight", cx.saved("weight"))];
        let slope = |formula: fn(&[Expr]) -> Expr| fused(second_order(&cx.node.name), &inputs, formula);
        let of_input = cx.when(0, || slope(|x| x[1].gt(0.0).select(x[0], x[0] * x[2])))?;
        // The kernel writes both, whichever are wanted.
        let _unwanted =
            cx.grad().tensor().temporary(if of_input.is_none() { cx.grad().tensor().bytes() } else { 0 })?;
        Ok([of_input, cx.when(1, || slope(|x| x[1].gt(0.0).select(0.0, x[0] * x[1])))?])
    })
}

/// Shorthand for derivatives and composite ops.
impl Variable {
    pub fn add(&self, other: impl Operand) -> Result<Variable> {
        add(self, &other.operand(), 1.into(), false)
    }

    pub fn sub(&self, other: impl Operand) -> Result<Variable> {
        sub(self, &other.operand(), 1.into(), false)
    }

    pub fn mul(&self, other: impl Operand) -> Result<Variable> {
        mul(self, &other.operand(), false)
    }

    pub fn div(&self, other: impl Operand) -> Result<Variable> {
        div(self, &other.operand(), false)
    }

    /// `1 - self`.
    pub(super) fn complement(&self) -> Result<Variable> {
        Variable::literal(1).sub(self)
    }

    pub fn pow(&self, exponent: impl Operand) -> Result<Variable> {
        pow(self, &exponent.operand(), false)
    }
}
