//! Folds. The input is walked in memory order, and each element goes to the 64-bit total of its output.

use super::machine::{Machine, Registers, Strip, with_strip};
use super::number::{Number, Real};
use super::strips::{Pattern, Strips, starts};
use super::unpack;
use crate::compute::buffer::zeros;
use crate::compute::plan::Plan;
use crate::compute::space::{Track, count, row_major};
use crate::compute::{Error, Fold, View};

pub fn run<F: Real>(plan: &Plan, inputs: &[View], fold: Fold, registers: &mut Registers) -> Result<(), Error> {
    if plan.program.is_float(plan.program.results[0]) {
        reduce::<F, f64>(plan, inputs, fold, registers)
    } else {
        reduce::<F, i64>(plan, inputs, fold, registers)
    }
}

fn identity<T: Number>(fold: Fold) -> T {
    match fold {
        Fold::Sum => T::from_i64(0),
        Fold::Product => T::from_i64(1),
        Fold::Max | Fold::ArgMax => T::LEAST,
        Fold::Min | Fold::ArgMin => T::GREATEST,
    }
}

fn reduce<F: Real, T: Number>(
    plan: &Plan,
    inputs: &[View],
    fold: Fold,
    registers: &mut Registers,
) -> Result<(), Error> {
    let (kept, output, slot) = (plan.output_shape(), &plan.kernel.outputs[0], plan.first_own_track());
    let mut totals = zeros::<T>(count(kept))?;
    totals.fill(identity(fold));
    let slots = row_major(kept);
    let mut tracks = vec![Track { offset: 0, strides: &slots }];
    let (mut order, mut winners) = (Vec::new(), Vec::new());
    if fold.finds_position() {
        order = row_major(&plan.kernel.shape);
        order[..kept.len()].fill(0);
        winners = zeros::<i64>(count(kept))?;
    }
    tracks.push(Track { offset: 0, strides: &order });
    let space = plan.space(&plan.kernel.shape, inputs, tracks.into_iter());
    // Positions are met in row-major order, so that the first of equals wins.
    let strips = Strips::new(match plan.widest_input() {
        Some(input) if !fold.finds_position() => space.following(input),
        _ => space,
    });
    let mut machine = Machine::<F>::new(&plan.program, inputs, &strips, registers);
    let mut positions = vec![0; if fold.finds_position() { strips.width } else { 0 }];
    strips.each(&mut |bases, len| {
        machine.evaluate(bases, len);
        let (pattern, base, totals) = (&strips.patterns[slot], bases[slot], &mut totals[..]);
        let strip: Strip<F> = machine.result(0);
        with_strip!(strip, strip => match fold {
            Fold::Sum => combine(pattern, base, strip, totals, identity(fold), T::plus),
            Fold::Product => combine(pattern, base, strip, totals, identity(fold), T::times),
            Fold::Max => combine(pattern, base, strip, totals, identity(fold), T::greater),
            Fold::Min => combine(pattern, base, strip, totals, identity(fold), T::lesser),
            Fold::ArgMax | Fold::ArgMin => {
                strips.patterns[slot + 1].zip(bases[slot + 1], positions.iter_mut(), |at, out| *out = at as i64);
                pattern.zip(base, strip.iter().zip(&positions), |slot, (value, &position)| {
                    let (value, best) = (value.to::<T>(), &mut totals[slot as usize]);
                    let beats = if fold == Fold::ArgMax { value > *best } else { value < *best };
                    if beats || value.is_nan() && !best.is_nan() {
                        (*best, winners[slot as usize]) = (value, position);
                    }
                });
            }
        });
    });
    if fold.finds_position() {
        unpack(&winners, output, kept);
    } else {
        unpack(&totals, output, kept);
    }
    Ok(())
}

fn combine<S: Number, T: Number>(
    slots: &Pattern,
    base: u64,
    strip: &[S],
    totals: &mut [T],
    identity: T,
    op: impl Fn(T, T) -> T,
) {
    match slots {
        Pattern::Runs { length, step: 0, later } => {
            for (run, slot) in strip.chunks(*length).zip(starts(base, later)) {
                // Independent lanes let the compiler use vectors without reordering anything.
                let (mut lanes, (chunks, rest)) = ([identity; 8], run.as_chunks::<8>());
                for chunk in chunks {
                    lanes.iter_mut().zip(chunk).for_each(|(lane, value)| *lane = op(*lane, value.to()));
                }
                let total = lanes.into_iter().chain(rest.iter().map(|value| value.to())).fold(identity, &op);
                totals[slot as usize] = op(totals[slot as usize], total);
            }
        }
        Pattern::Runs { length, step: 1, later } => {
            for (run, slot) in strip.chunks(*length).zip(starts(base, later)) {
                totals[slot as usize..].iter_mut().zip(run).for_each(|(total, value)| *total = op(*total, value.to()));
            }
        }
        _ => slots.zip(base, strip.iter(), |slot, value| totals[slot as usize] = op(totals[slot as usize], value.to())),
    }
}
