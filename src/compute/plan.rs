//! What both back ends need to know of a kernel: that it is well formed, and what it reads and overwrites.

use std::borrow::Cow;

use super::product::dims_of;
use super::program::Program;
use super::space::{Space, Track, count, is_injective};
use super::{Buffer, Elem, Error, Fold, Instruction, Kernel, View, Work};

/// A kernel that has something to write, and whose views lie inside their buffers.
pub struct Plan<'a> {
    pub kernel: &'a Kernel,
    /// Empty for work with no formula.
    pub program: Program,
}

fn require(holds: bool, fault: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(fault.into())) }
}

impl<'a> Plan<'a> {
    /// `None` if there is nothing to do.
    pub fn new(kernel: &'a Kernel) -> Result<Option<Plan<'a>>, Error> {
        let (rank, inputs, outputs) = (kernel.shape.len(), kernel.inputs.len(), kernel.outputs.len());
        let (formula, well_formed) = match &kernel.work {
            Work::Map(formula) => (Some(formula), formula.results.len() == outputs),
            Work::Reduce { formula, kept, .. } => {
                (Some(formula), formula.results.len() == 1 && outputs == 1 && *kept <= rank)
            }
            Work::Scatter { formula, lanes, .. } => {
                (Some(formula), formula.results.len() == 2 && outputs == 1 && *lanes <= rank)
            }
            Work::MatMul { ranks: [m, n, k], .. } => (None, (rank, inputs, outputs) == (1 + m + n + k, 2, 1)),
            Work::Scan(fold) => (None, (inputs, outputs) == (1, 1) && !fold.finds_position()),
            Work::ArgSort { .. } => (None, (inputs, outputs) == (1, 1)),
        };
        require(well_formed, "it has the wrong number of dimensions, inputs, outputs or results")?;
        let program = match formula {
            Some(formula) => {
                Program::new(formula, &kernel.inputs, rank, matches!(kernel.work, Work::Scatter { .. }))
                    .ok_or_else(|| Error::Invalid("its formula refers to something that does not exist".into()))?
            }
            None => Program::default(),
        };
        let plan = Plan { kernel, program };
        let written = plan.output_shape();
        if outputs == 0 || written.contains(&0) {
            return Ok(None);
        }
        require(count(&kernel.shape) < 1 << 62, "it has too many elements")?;
        let check = |view: &View, shape: &[u64], bounded: bool| {
            require(view.strides.len() == shape.len(), "a view has the wrong number of strides")?;
            require(!bounded || view.span(shape).end <= view.buffer.len(), "a view reaches outside its buffer")
        };
        for (index, view) in kernel.inputs.iter().enumerate() {
            check(view, &plan.input_shape(index), plan.loads(index))?;
        }
        for view in &kernel.outputs {
            check(view, written, !matches!(kernel.work, Work::Scatter { .. }))?;
        }
        if let Work::MatMul { .. } = kernel.work {
            require(is_injective(&written[1..], &kernel.outputs[0].strides[1..]), "a product overlaps itself")?;
        }
        Ok(Some(plan))
    }

    pub fn input_shape(&self, input: usize) -> Cow<'a, [u64]> {
        let shape = &self.kernel.shape[..];
        match self.kernel.work {
            Work::MatMul { ranks, .. } => dims_of(input, ranks).map(|dim| shape[dim]).collect(),
            _ => shape.into(),
        }
    }

    pub fn output_shape(&self) -> &'a [u64] {
        match self.kernel.work {
            Work::Reduce { kept, .. } => &self.kernel.shape[..kept],
            Work::MatMul { ranks: [m, n, _], .. } => &self.kernel.shape[..1 + m + n],
            _ => &self.kernel.shape,
        }
    }

    fn loads(&self, input: usize) -> bool {
        self.program.steps.is_empty() || self.program.loads(input)
    }

    pub fn reads(&self, input: usize) -> bool {
        self.loads(input) || self.program.gathers(input)
    }

    /// The inputs that are read.
    pub fn sources(&self) -> impl Iterator<Item = &'a View> {
        self.kernel.inputs.iter().enumerate().filter(|&(index, _)| self.reads(index)).map(|(_, view)| view)
    }

    pub fn has(&self, elem: Elem) -> bool {
        self.kernel.inputs.iter().chain(&self.kernel.outputs).any(|view| view.buffer.elem() == elem)
    }

    /// The input of a map that only copies it.
    pub fn copied(&self) -> Option<usize> {
        match (&self.kernel.work, &self.program.steps[..], &self.kernel.outputs[..]) {
            (Work::Map(_), [step], [_]) => match step.instruction {
                Instruction::Load(input) => Some(input.into()),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether the output sets every element of its buffer, regardless of what was there.
    pub fn overwrites(&self, output: &View) -> bool {
        let shape = self.output_shape();
        !matches!(self.kernel.work, Work::Scatter { .. } | Work::MatMul { accumulate: true, .. })
            && count(shape) == output.buffer.len()
            && is_injective(shape, &output.strides)
    }

    /// The part of an input's buffer that must be copied first, because the kernel may write it before reading it.
    pub fn endangered(&self, input: usize) -> Option<std::ops::Range<u64>> {
        let view = &self.kernel.inputs[input];
        let mut writers = self.kernel.outputs.iter().filter(|output| output.buffer.is(&view.buffer)).peekable();
        if writers.peek().is_none() || !self.reads(input) {
            return None;
        }
        if self.program.gathers(input) {
            return Some(0..view.buffer.len());
        }
        let (read, shape) = (view.span(&self.input_shape(input)), self.output_shape());
        let is_safe = |output: &View| {
            let written = output.span(shape);
            let apart = written.end <= read.start || read.end <= written.start;
            match self.kernel.work {
                Work::Map(_) => apart || view.matches(output, shape) && is_injective(shape, &output.strides),
                Work::Scatter { .. } | Work::MatMul { .. } => false,
                _ => apart,
            }
        };
        (!writers.all(is_safe)).then_some(read)
    }

    /// The inputs, with each endangered one replaced by a view of the copy that `snapshot` makes.
    pub fn safe_inputs(
        &self,
        mut snapshot: impl FnMut(&Buffer, std::ops::Range<u64>) -> Result<Buffer, Error>,
    ) -> Result<Cow<'a, [View]>, Error> {
        let mut inputs = Cow::from(&self.kernel.inputs);
        for index in 0..inputs.len() {
            if let Some(range) = self.endangered(index) {
                let view = &mut inputs.to_mut()[index];
                view.offset = view.offset.wrapping_sub(range.start);
                view.buffer = snapshot(&view.buffer, range)?;
            }
        }
        Ok(inputs)
    }

    /// The indices of `shape`, with tracks for the inputs, then the program's coordinates, then `rest`.
    pub fn space<'t>(&self, shape: &[u64], inputs: &'t [View], rest: impl Iterator<Item = Track<'t>> + Clone) -> Space {
        // The last `dim + 1` of these are the strides of the coordinate along `dim`.
        static UNIT: [u64; 256] = {
            let mut strides = [0; 256];
            strides[255] = 1;
            strides
        };
        let coordinates = self.program.coordinates.iter();
        let coordinates = coordinates.map(|&dim| Track { offset: 0, strides: &UNIT[255 - usize::from(dim)..] });
        Space::new(shape, inputs.iter().map(Track::from).chain(coordinates).chain(rest))
    }

    /// The number of the first track of `rest` in [`Plan::space`].
    pub fn first_own_track(&self) -> usize {
        self.kernel.inputs.len() + self.program.coordinates.len()
    }

    /// The input that reaches over the most memory, whose layout a fold should follow.
    pub fn widest_input(&self) -> Option<usize> {
        let reach = |&input: &usize| {
            let span = self.kernel.inputs[input].span(&self.kernel.shape);
            span.end - span.start
        };
        (0..self.kernel.inputs.len()).filter(|&input| self.reads(input)).max_by_key(reach)
    }
}

impl Fold {
    pub(super) fn finds_position(self) -> bool {
        matches!(self, Fold::ArgMax | Fold::ArgMin)
    }
}
