//! Dispatches the kernels that have a formula: maps, folds and scatters.

use super::bounds::{self, Bounds};
use super::wgsl::{HEADER, Op, Shader, Structure, THREADS, Template};
use super::{Dispatch, Gpu, INDEX_LIMIT, Refusal, Target, require, temporary};
use crate::compute::plan::Plan;
use crate::compute::space::{Dim, Space, Track, count};
use crate::compute::{Buffer, Elem, Fold, Formula, Instruction, View, Work, input, input_at};

/// No invocation adds more than so many values in a row, which keeps sums accurate.
const LONGEST_SHARE: u64 = 128;
/// Mesa's software adapter silently ends an invocation's loops after 65,535 turns in all.
const LONGEST_STRETCH: u64 = 512;
/// Outputs side by side that make a full read from memory.
const WARP: u64 = 32;

/// One use of a formula's template.
struct Pass<'a> {
    plan: &'a Plan<'a>,
    template: Template,
    inputs: &'a [View],
    /// Each with whether it overwrites its buffer, and the bounds of what it stores.
    outputs: Vec<(&'a View, bool, Bounds)>,
    outer: Space,
    inner: Space,
}

impl<'a> Pass<'a> {
    fn dispatch(&self, header: &[u64], groups: u64, effort: u64) -> Dispatch<'a> {
        let (mut targets, mut sources) = (Vec::<Target>::new(), Vec::<&Buffer>::new());
        let mut outputs = Vec::new();
        for &(View { buffer, .. }, overwritten, bounds) in &self.outputs {
            let at = targets.iter().position(|target| target.buffer.is(buffer)).unwrap_or_else(|| {
                targets.push(Target { buffer, overwritten, bounds });
                targets.len() - 1
            });
            targets[at].bounds = targets[at].bounds.union(bounds);
            outputs.push((at, buffer.elem()));
        }
        let mut bind = |buffer: &'a Buffer| match targets.iter().position(|target| target.buffer.is(buffer)) {
            Some(at) => {
                targets[at].overwritten = false;
                at
            }
            None => {
                let known = sources.iter().position(|source| source.is(buffer));
                targets.len()
                    + known.unwrap_or_else(|| {
                        sources.push(buffer);
                        sources.len() - 1
                    })
            }
        };
        let inputs = self.inputs.iter().enumerate();
        let inputs = inputs.map(|(index, view)| self.plan.reads(index).then(|| bind(&view.buffer))).collect();

        let mut words = Vec::from_iter(header.iter().map(|&word| word as u32));
        words.resize(HEADER, 0);
        words.extend(self.outer.offsets.iter().map(|&offset| offset as u32));
        let inner = &self.inner.dims;
        for dim in self.outer.dims.iter().rev().chain(inner.iter().rev()) {
            words.extend([dim.size].iter().chain(&dim.strides).map(|&word| word as u32));
        }
        let steps = self.plan.program.steps.iter().map(|step| {
            let (op, word) = match step.instruction {
                Instruction::Load(input) => (Op::Load(input), None),
                Instruction::LoadAt(input, distance) => {
                    (Op::LoadAt(input, distance), Some(self.inputs[usize::from(input)].buffer.len() as u32))
                }
                Instruction::Coordinate(index) => (Op::Coordinate(index), None),
                Instruction::Float(value) => (Op::Constant, Some((value as f32).to_bits())),
                Instruction::Int(value) => (Op::Constant, Some(value as u32)),
                Instruction::Unary(op, a) => (Op::Unary(op, a), None),
                Instruction::Binary(op, a, b) => (Op::Binary(op, a, b), None),
                Instruction::Select(test, a, b) => (Op::Select(test, a, b), None),
            };
            words.extend(word);
            (op, step.float)
        });
        let structure = Structure {
            template: self.template,
            steps: steps.collect(),
            results: self.plan.program.results.clone(),
            inputs,
            outputs,
            writable: targets.len(),
            buffers: targets.len() + sources.len(),
            tracks: self.outer.offsets.len(),
            outer_rank: self.outer.dims.len(),
            inner_rank: inner.len(),
        };
        Dispatch { shader: Shader::Formula(structure), words, targets, sources, groups, effort }
    }
}

fn result_bounds(plan: &Plan) -> Result<Vec<Bounds>, Refusal> {
    bounds::of_results(&plan.program, &plan.kernel.inputs, &plan.kernel.shape).ok_or(Refusal::Unfit)
}

/// The bounds of a value once it is converted to an element.
fn stored(bounds: Bounds, float: bool, elem: Elem) -> Result<Bounds, Refusal> {
    if elem.is_float() {
        return Ok(Bounds::ANY);
    }
    let bounds = if float { bounds.truncated() } else { bounds };
    require(bounds.fits())?;
    Ok(if elem == Elem::U8 && !bounds.within(Bounds::BYTE) { Bounds::BYTE } else { bounds })
}

/// The kernel's first `leading` dimensions, and the rest.
fn split(plan: &Plan, inputs: &[View], output: &View, leading: usize) -> [Space; 2] {
    let mut trailing = plan.kernel.shape.clone();
    trailing[..leading].fill(1);
    [&plan.kernel.shape[..leading], &trailing].map(|shape| plan.space(shape, inputs, [output.into()].into_iter()))
}

/// How a fold is shared out. `shaders/reduce.wgsl` says what these mean.
#[derive(Clone, Copy)]
struct Sharing {
    outputs: u64,
    length: u64,
    parts: u64,
    team: u64,
    along: bool,
}

impl Gpu {
    pub(super) fn map(&self, plan: &Plan) -> Result<(), Refusal> {
        let (kernel, program) = (plan.kernel, &plan.program);
        let elements = count(&kernel.shape);
        let mut outputs = Vec::new();
        for ((output, bounds), &result) in kernel.outputs.iter().zip(result_bounds(plan)?).zip(&program.results) {
            outputs.push((
                output,
                plan.overwrites(output),
                stored(bounds, program.is_float(result), output.buffer.elem())?,
            ));
        }
        let inputs = &plan.safe_inputs(|buffer, range| self.snapshot(buffer, range))?;
        let space = plan.space(&kernel.shape, inputs, kernel.outputs.iter().map(Track::from));
        let mut outer = space.following(plan.first_own_track()).coalesced();
        let row = outer.dims.pop().unwrap_or_else(|| Dim { size: 1, strides: vec![0; outer.offsets.len()] });
        // Hardware needs many invocations, a warp of them side by side. On a software adapter each one is dear.
        let share = if self.parallel { (elements >> 16).min(row.size / WARP).min(4) } else { (elements >> 8).min(32) };
        let hands = row.size.div_ceil(share.max(1));
        let (invocations, row_length) = (elements / row.size * hands, row.size);
        let strides = row.strides.iter().map(|stride| stride.wrapping_mul(hands)).collect();
        let inner = Space { dims: vec![Dim { size: share, strides }], offsets: Vec::new() };
        outer.dims.push(Dim { size: hands, ..row });
        let pass = Pass { plan, template: Template::Map, inputs, outputs, outer, inner };
        self.dispatch(pass.dispatch(&[invocations, hands, row_length], invocations.div_ceil(THREADS), elements))
    }

    pub(super) fn scatter(&self, plan: &Plan, leading: usize, accumulate: bool) -> Result<(), Refusal> {
        let (shape, output) = (&plan.kernel.shape, &plan.kernel.outputs[0]);
        let (lanes, length, elem) = (count(&shape[..leading]), count(&shape[leading..]), output.buffer.elem());
        require(length < INDEX_LIMIT && output.span(shape).end < INDEX_LIMIT)?;
        let mut bounds = stored(result_bounds(plan)?[1], plan.program.is_float(plan.program.results[1]), elem)?;
        if accumulate {
            let total = bounds.folded(Fold::Sum, length).plus(output.buffer.bounds());
            bounds = stored(total, false, elem)?;
        }
        let inputs = &plan.safe_inputs(|buffer, range| self.snapshot(buffer, range))?;
        let [outer, inner] = split(plan, inputs, output, leading).map(Space::coalesced);
        let (template, outputs) = (Template::Scatter { accumulate }, vec![(output, false, bounds)]);
        let pass = Pass { plan, template, inputs, outputs, outer, inner };
        (0..length).step_by(LONGEST_STRETCH as usize).try_for_each(|first| {
            let end = length.min(first + LONGEST_STRETCH);
            let header = [lanes, first, end, output.buffer.len()];
            self.dispatch(pass.dispatch(&header, lanes.div_ceil(THREADS), lanes * (end - first)))
        })
    }

    pub(super) fn reduce(&self, plan: &Plan, leading: usize, fold: Fold) -> Result<(), Refusal> {
        let (kept, output) = (plan.output_shape(), &plan.kernel.outputs[0]);
        let sharing = self.share(plan, leading);
        require(sharing.length < INDEX_LIMIT && (sharing.length > 0 || !fold.finds_position()))?;
        if sharing.parts == 1 {
            let inputs = plan.safe_inputs(|buffer, range| self.snapshot(buffer, range))?;
            return self.fold(plan, &inputs, fold, sharing, output, plan.overwrites(output));
        }
        // Each part's result goes to a temporary of shape `[parts, kept...]`, which a second fold reads.
        let partial = |fold: Fold| {
            let float = plan.program.is_float(plan.program.results[0]) && !fold.finds_position();
            let buffer = Buffer::zeroed(if float { Elem::F32 } else { Elem::I64 }, sharing.parts * sharing.outputs);
            let view = View { buffer, offset: 0, strides: crate::compute::space::row_major(kept) };
            self.fold(plan, &plan.kernel.inputs, fold, sharing, &view, true).map(|()| view)
        };
        let finish = |mut partial: View, output: &View| {
            partial.strides.push(sharing.outputs);
            let work = Work::Reduce { formula: Formula::record(|| [input(0)]), kept: leading, fold };
            self.stage(&[kept, &[sharing.parts]].concat(), vec![partial], output, work)
        };
        if !fold.finds_position() {
            return finish(partial(fold)?, output);
        }
        let best_part = temporary(Elem::I64, kept);
        finish(partial(if fold == Fold::ArgMax { Fold::Max } else { Fold::Min })?, &best_part)?;
        let position = Formula::record(|| [input_at(0, input(1) * sharing.outputs)]);
        self.stage(kept, vec![partial(fold)?, best_part], output, Work::Map(position))
    }

    fn share(&self, plan: &Plan, leading: usize) -> Sharing {
        let shape = &plan.kernel.shape;
        let (outputs, length) = (count(&shape[..leading]), count(&shape[leading..]));
        let shared = |parts: u64, team: u64, along: bool| Sharing {
            outputs,
            length,
            parts: length.div_ceil(length.div_ceil(parts).max(1)).max(1),
            team,
            along,
        };
        // On a software adapter each invocation is dear, and a barrier dearer.
        if !self.parallel {
            // The errors of the stages add up, so each of several has shorter shares.
            return shared(if length <= LONGEST_SHARE { 1 } else { length.div_ceil(LONGEST_SHARE / 4) }, 1, true);
        }
        let innermost = plan.widest_input().and_then(|input| {
            let strides = &plan.kernel.inputs[input].strides;
            (0..shape.len()).filter(|&dim| shape[dim] > 1 && strides[dim] > 0).min_by_key(|&dim| strides[dim])
        });
        let along = innermost.is_none_or(|dim| dim >= leading);
        let (busy, coalesced) = (1 << 16, if along { WARP } else { 1 });
        let wanted = (busy / outputs).max(coalesced).min(length / 4).max(length.div_ceil(LONGEST_SHARE)).max(1);
        let largest = if along { THREADS } else { THREADS / outputs.next_power_of_two().min(WARP) };
        let team = wanted.next_power_of_two().min(largest);
        // A second stage is worth its dispatch only if the fold is long.
        shared(if length <= team * LONGEST_SHARE / 4 { 1 } else { wanted.div_ceil(team) }, team, along)
    }

    fn fold(
        &self,
        plan: &Plan,
        inputs: &[View],
        fold: Fold,
        Sharing { outputs, length, parts, team, along }: Sharing,
        output: &View,
        overwritten: bool,
    ) -> Result<(), Refusal> {
        let (float, elem) = (plan.program.is_float(plan.program.results[0]), output.buffer.elem());
        let part_length = length.div_ceil(parts);
        let values = result_bounds(plan)?[0];
        let total = match fold {
            Fold::ArgMax | Fold::ArgMin => values.folded(fold, length),
            _ if float => Bounds::ANY,
            _ => values.folded(fold, part_length),
        };
        require(float || total.fits())?;
        let identity = match fold {
            Fold::Sum => (0.0, 0),
            Fold::Product => (1.0, 1),
            Fold::Max | Fold::ArgMax => (f32::NEG_INFINITY, i32::MIN),
            Fold::Min | Fold::ArgMin => (f32::INFINITY, i32::MAX),
        };
        let identity = if float { identity.0.to_bits() } else { identity.1 as u32 };
        let [mut outer, mut inner] = split(plan, inputs, output, plan.output_shape().len());
        if let Some(input) = plan.widest_input() {
            outer = outer.following(input);
            if !fold.finds_position() {
                inner = inner.following(input);
            }
        }
        let pass = Pass {
            plan,
            template: Template::Reduce { fold, teamwork: team > 1 },
            inputs,
            outputs: vec![(output, overwritten, stored(total, false, elem)?)],
            outer: outer.coalesced(),
            inner: inner.coalesced(),
        };
        let header = [outputs, length, parts, part_length, team, along.into(), identity.into()];
        self.dispatch(pass.dispatch(&header, (outputs * parts).div_ceil(THREADS / team), outputs * length))
    }
}
