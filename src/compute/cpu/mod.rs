//! The CPU back end, whose results are the ones that shaders must match.

mod machine;
mod matmul;
mod number;
#[cfg(target_arch = "wasm32")]
mod panels;
mod reduce;
mod rows;
mod strips;

use std::ops::Range;

pub use machine::Registers;
use machine::{Machine, Strip, with_strip};
pub use number::Number;
use number::Real;
use strips::{Strips, convert};

use super::buffer::{with_vec, zeros};
use super::plan::Plan;
use super::space::{Space, Track, count};
use super::{Buffer, Elem, Error, View, Work};

pub fn run(plan: &Plan, registers: &mut Registers) -> Result<(), Error> {
    for source in plan.sources() {
        source.buffer.fetch()?;
    }
    let inputs = plan.safe_inputs(snapshot)?;
    for output in &plan.kernel.outputs {
        output.buffer.claim_for_host(plan.overwrites(output))?;
    }
    if plan.has(Elem::F64) { work::<f64>(plan, &inputs, registers) } else { work::<f32>(plan, &inputs, registers) }
}

fn work<F: Real>(plan: &Plan, inputs: &[View], registers: &mut Registers) -> Result<(), Error> {
    let (shape, output) = (&plan.kernel.shape, &plan.kernel.outputs[0]);
    match plan.kernel.work {
        Work::Map(_) => map::<F>(plan, inputs, registers),
        Work::Scatter { accumulate, .. } => scatter::<F>(plan, inputs, accumulate, registers),
        Work::Reduce { fold, .. } => reduce::run::<F>(plan, inputs, fold, registers)?,
        Work::MatMul { ranks, accumulate } => matmul::run(plan, inputs, ranks, accumulate)?,
        Work::Scan(fold) if inputs[0].buffer.elem().is_float() => rows::scan::<f64>(shape, &inputs[0], output, fold)?,
        Work::Scan(fold) => rows::scan::<i64>(shape, &inputs[0], output, fold)?,
        Work::ArgSort { descending } if inputs[0].buffer.elem().is_float() => {
            rows::arg_sort::<f64>(shape, &inputs[0], output, descending)?;
        }
        Work::ArgSort { descending } => rows::arg_sort::<i64>(shape, &inputs[0], output, descending)?,
    }
    Ok(())
}

fn snapshot(buffer: &Buffer, range: Range<u64>) -> Result<Buffer, Error> {
    fn copy<T: Number>(source: &[T]) -> Result<Buffer, Error> {
        let mut copy = zeros(source.len() as u64)?;
        copy.copy_from_slice(source);
        Ok(T::wrap(copy).into())
    }
    with_vec!(&*buffer.host(), source => copy(&source[range.start as usize..range.end as usize]))
}

fn map<F: Real>(plan: &Plan, inputs: &[View], registers: &mut Registers) {
    let (outputs, first) = (&plan.kernel.outputs, plan.first_own_track());
    let strips = Strips::new(plan.space(&plan.kernel.shape, inputs, outputs.iter().map(Track::from)).following(first));
    if let Some(input) = plan.copied()
        && strips.patterns[first].is_contiguous()
        && !inputs[input].buffer.is(&outputs[0].buffer)
    {
        let (source, mut target) = (inputs[input].buffer.host(), outputs[0].buffer.host_mut());
        return with_vec!(&*source, source => with_vec!(&mut *target, target => strips.each(&mut |bases, len| {
            strips.patterns[input].load(bases[input], source, &mut target[bases[first] as usize..][..len]);
        })));
    }
    let mut machine = Machine::<F>::new(&plan.program, inputs, &strips, registers);
    strips.each(&mut |bases, len| {
        machine.evaluate(bases, len);
        for (index, output) in outputs.iter().enumerate() {
            let (pattern, base) = (&strips.patterns[first + index], bases[first + index]);
            with_strip!(machine.result(index), strip => {
                with_vec!(&mut *output.buffer.host_mut(), target => pattern.store(base, strip, target))
            });
        }
    });
}

fn scatter<F: Real>(plan: &Plan, inputs: &[View], accumulate: bool, registers: &mut Registers) {
    #[inline(always)]
    fn put<T: Number>(target: &mut [T], address: u64, value: T, accumulate: bool) {
        if let Some(slot) = usize::try_from(address).ok().and_then(|address| target.get_mut(address)) {
            *slot = if accumulate { slot.plus(value) } else { value };
        }
    }
    let (output, track) = (&plan.kernel.outputs[0], plan.first_own_track());
    let strips = Strips::new(plan.space(&plan.kernel.shape, inputs, [output.into()].into_iter()));
    let mut machine = Machine::<F>::new(&plan.program, inputs, &strips, registers);
    strips.each(&mut |bases, len| {
        machine.evaluate(bases, len);
        let Strip::Int(distances) = machine.result(0) else { unreachable!("a program's distance is an integer") };
        with_strip!(machine.result(1), values => with_vec!(&mut *output.buffer.host_mut(), target => {
            strips.patterns[track].zip(bases[track], distances.iter().zip(values), |address, (&distance, value)| {
                if distance >= 0 {
                    put(target, address.wrapping_add_signed(distance), value.to(), accumulate);
                }
            })
        }));
    });
}

/// A view's elements in row-major order.
fn pack<T: Number>(view: &View, shape: &[u64]) -> Result<Vec<T>, Error> {
    let (mut packed, mut done) = (zeros(count(shape))?, 0);
    let strips = Strips::new(Space::new(shape, [view.into()].into_iter()));
    with_vec!(&*view.buffer.host(), source => strips.each(&mut |bases, len| {
        strips.patterns[0].load(bases[0], source, &mut packed[done..][..len]);
        done += len;
    }));
    Ok(packed)
}

/// The inverse of [`pack`].
fn unpack<T: Number>(packed: &[T], view: &View, shape: &[u64]) {
    if let [_] = packed {
        return with_vec!(&mut *view.buffer.host_mut(), target => convert(packed, &mut target[view.offset as usize..]));
    }
    let (strips, mut done) = (Strips::new(Space::new(shape, [view.into()].into_iter())), 0);
    with_vec!(&mut *view.buffer.host_mut(), target => strips.each(&mut |bases, len| {
        strips.patterns[0].store(bases[0], &packed[done..][..len], target);
        done += len;
    }));
}
