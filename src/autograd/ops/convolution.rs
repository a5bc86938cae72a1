//! Convolutions in one to three dimensions, plain and transposed.
//!
//! `tensor::convolution` has the values. cuDNN's own workspace can't be derived, so it is left out and the peak is
//! called an estimate.

use std::rc::Rc;

use super::{constant_pad, sum};
use crate::autograd::{Backward, NodeBuilder, Variable, mode};
use crate::tensor::convolution::Sliding;
use crate::tensor::{DType, Device, Error, MemoryFormat, Result, Tensor, blas, elementwise, ensure, layout, session};

pub struct Convolution {
    pub stride: Vec<u64>,
    /// `None` is `"same"`.
    pub padding: Option<Vec<u64>>,
    pub dilation: Vec<u64>,
    pub groups: u64,
    /// `Some` for a transposed convolution.
    pub output_padding: Option<Vec<u64>>,
    /// `torch.backends.cudnn.enabled`.
    pub cudnn: bool,
}

/// Whose kernels run it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Backend {
    /// cuDNN's, or the CPU's.
    Library,
    /// PyTorch's own, for a filter to each channel.
    Depthwise,
    /// A matrix product over the windows of one sample at a time.
    Unfolding,
}

impl Backend {
    /// With the memory format that it works in.
    fn choose(input: &Tensor, weight: &Tensor, groups: u64, transposed: bool, cudnn: bool) -> (Backend, MemoryFormat) {
        let is_last = [input, weight].iter().any(|x| x.suggested_format() == MemoryFormat::ChannelsLast);
        let format = if is_last { MemoryFormat::ChannelsLast } else { MemoryFormat::Contiguous };
        let Device::Cuda(gpu) = input.device() else { return (Backend::Library, format) };
        let session = session::current();
        let cudnn = cudnn && (input.dtype() != DType::BF16 || session.card(gpu).profile.capability.0 >= 8);
        let format = if cudnn && input.dtype() != DType::F64 { format } else { MemoryFormat::Contiguous };
        if groups > 1 && groups == input.shape[1] && !transposed && format == MemoryFormat::Contiguous {
            // In half precision, cuDNN takes those that it is known to run faster.
            if cudnn && input.dtype() == DType::F16 {
                session.note_estimate("cuDNN");
            }
            return (Backend::Depthwise, format);
        }
        session.note_estimate(if cudnn { "cuDNN" } else { "convolutions without cuDNN" });
        (if cudnn { Backend::Library } else { Backend::Unfolding }, format)
    }
}

/// The three tensors that a convolution relates. Any one can be computed from the other two, which is all
/// that its derivatives are: a transposed convolution computes the image, and backward computes the kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Image,
    Kernel,
    Features,
}

struct Geometry {
    /// By [`Part`]: `[N, C, ...]`, `[O, C / groups, ...]` and `[N, O, ...]`.
    shapes: [Vec<u64>; 3],
    sliding: Sliding,
    backend: Backend,
    format: MemoryFormat,
}

impl Geometry {
    /// The result of a kernel, after the copies of its operands in other layouts have come and gone.
    fn allocate(&self, wanted: Part, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let stage = || Ok::<_, Error>([b.staged(self.format)?, a.staged(self.format)?]);
        let new = || a.new_empty_in(self.format, &self.shapes[wanted as usize]);
        if wanted == Part::Kernel || self.backend != Backend::Library {
            stage().and_then(|_copies| new())
        } else {
            new().and_then(|output| stage().map(|_| output))
        }
    }

    /// Without a library, the windows of one sample, and the workspace for their product.
    fn columns(&self, like: &Tensor, needless_if_pointwise: bool) -> Result<Option<Tensor>> {
        let [image, kernel, features] = &self.shapes;
        let is_pointwise = layout::numel(&kernel[2..]) == 1 && image[2..] == features[2..];
        if self.backend != Backend::Unfolding {
            return Ok(None);
        }
        let count = if is_pointwise && needless_if_pointwise { 0 } else { layout::numel(&kernel[1..]) };
        let columns = like.new_empty(&[count, layout::numel(&features[2..])])?;
        blas::take_workspace(like).map(|()| Some(columns))
    }

    /// Computes one part from the other two, given in the order of [`Part`].
    fn solve(&self, wanted: Part, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let output = self.allocate(wanted, a, b)?;
        match wanted {
            _ if a.numel() == 0 || b.numel() == 0 => output.fill(0)?,
            Part::Image => self.sliding.find_image(&output, a, b)?,
            Part::Kernel => self.sliding.find_kernel(a, &output, b)?,
            Part::Features => self.sliding.find_features(a, b, &output)?,
        }
        if output.dtype().is_half() {
            output.copy_from(&output)?;
        }
        Ok(output)
    }
}

/// The parts other than `wanted`, in order.
fn others(wanted: Part) -> [Part; 2] {
    match wanted {
        Part::Image => [Part::Kernel, Part::Features],
        Part::Kernel => [Part::Image, Part::Features],
        Part::Features => [Part::Image, Part::Kernel],
    }
}

/// Records the computing of one part from two given ones, plus a bias along its channels.
/// PyTorch's backward kernel takes all three parts, and so its node holds the `unread` one too.
fn convolve(
    name: &'static str,
    geometry: Rc<Geometry>,
    wanted: Part,
    given: [(Part, &Variable); 2],
    bias: Option<&Variable>,
    unread: Option<&Variable>,
) -> Result<Variable> {
    let [(first, a), (second, b)] = given;
    let record = NodeBuilder::optional(name, &[Some(a), Some(b), unread.or(bias)])?;
    let has_bias = bias.is_some();
    let record = record.save("input", a)?.save("weight", b)?.save_optional("self", unread)?;
    let [x, y] = if others(wanted) == [first, second] { [a, b] } else { [b, a] };
    let is_forward = unread.is_none();
    let staged = |x: &Variable| {
        mode::with_grad(false, || if is_forward && x.is(a) { x.contiguous_in(geometry.format) } else { Ok(x.clone()) })
    };
    let (x, y) = (staged(x)?, staged(y)?);
    let output = geometry.solve(wanted, &x.tensor(), &y.tensor())?;
    if is_forward {
        let columns = geometry.columns(&output, true)?;
        // The transposed kernel adds its bias as a product with a plane of ones.
        let has_ones = columns.is_some() && bias.is_some() && wanted == Part::Image;
        output.temporary(if has_ones { layout::numel(&output.shape[2..]) * output.dtype().size() } else { 0 })?;
    }
    if let Some(bias) = bias {
        let bias = (2..output.rank()).fold(bias.tensor(), |bias, _| bias.unsqueeze(1));
        output.assign(&[&output, &bias], |x| x[0] + x[1])?;
    }
    record.finish(output, move |cx| {
        let (g, a, b) = (cx.grad(), cx.saved("input"), cx.saved("weight"));
        // Copies that both kernels read. Recorded kernels make their own, and save the originals.
        let staged = |x: &Variable, is_copied: bool| match is_copied && !mode::grad_enabled() {
            true => x.contiguous_in(geometry.format),
            false => Ok(x.clone()),
        };
        let is_library = geometry.backend == Backend::Library;
        let input = staged(a, geometry.backend != Backend::Depthwise && cx.needs(1))?;
        let features = staged(g, !is_library || g.tensor().suggested_format() != geometry.format)?;
        let solve = |index: usize| {
            let (part, other, own) = [(first, (second, b), a), (second, (first, &input), b)][index];
            cx.when(index, || convolve(RECORDED, geometry.clone(), part, [(wanted, &features), other], None, Some(own)))
        };
        let (of_first, of_second) = if geometry.backend == Backend::Depthwise {
            let of_second = solve(1)?;
            (solve(0)?, of_second)
        } else {
            (solve(0)?, solve(1)?)
        };
        let _columns = geometry.columns(&g.tensor(), !cx.needs(0))?;
        // The copies go before the bias has its gradient, except for a signal's, and those of the unfolding kernel.
        let outlasts = |is_input| geometry.backend == Backend::Unfolding || (is_input && a.rank() == 3);
        let _copies = (Some(input).filter(|_| outlasts(true)), Some(features).filter(|_| outlasts(false)));
        Ok([of_first, of_second, if has_bias { cx.when(2, || bias_gradient(cx, g))? } else { None }])
    })
}

const RECORDED: &str = "ConvolutionBackwardBackward0";

fn bias_gradient(cx: &Backward, g: &Variable) -> Result<Variable> {
    let (input, weight, shape) = (cx.saved("input"), cx.saved("weight"), g.shape());
    let record = NodeBuilder::new(RECORDED, &[g, input, weight])?;
    let record = record.save("grad_output", g)?.save("input", input)?.save("weight", weight)?;
    let shared: Vec<i64> = (0..shape.len() as i64).filter(|&dim| dim != 1).collect();
    record.finish(sum(&g.detach(), Some(&shared), false, None)?.tensor(), move |cx| {
        let channels: Vec<u64> = (0..shape.len()).map(|dim| if dim == 1 { shape[1] } else { 1 }).collect();
        Ok([cx.when(0, || cx.grad().reshape(&channels)?.expand(&shape))?, None, None])
    })
}

fn check(input: &Tensor, weight: &Tensor, bias: Option<&Variable>, options: &Convolution) -> Result<()> {
    let (groups, transposed) = (options.groups, options.output_padding.is_some());
    ensure!(
        groups > 0 && weight.shape[0].is_multiple_of(groups),
        Runtime,
        "Given groups={groups}, expected weight to be divisible by it at dimension 0, but got weight of size {:?} instead",
        weight.shape
    );
    ensure!(
        options.stride.iter().chain(&options.dilation).chain(&weight.shape).all(|&size| size > 0),
        Runtime,
        "stride, dilation and kernel size must be positive"
    );
    let (channels, filters) = if transposed {
        (weight.shape[0], weight.shape[1] * groups)
    } else {
        (weight.shape[1] * groups, weight.shape[0])
    };
    ensure!(
        input.shape[1] == channels,
        Runtime,
        "Given {}, weight of size {:?}, expected input{:?} to have {channels} channels, but got {} channels instead",
        if transposed { "transposed=1".to_owned() } else { format!("groups={groups}") },
        weight.shape,
        input.shape,
        input.shape[1]
    );
    for (what, other) in [("weight", weight.clone())].into_iter().chain(bias.map(|bias| ("bias", bias.tensor()))) {
        ensure!(
            input.type_name() == other.type_name(),
            Runtime,
            "Input type ({}) and {what} type ({}) should be the same",
            input.type_name(),
            other.type_name()
        );
        elementwise::same_device([input, &other])?;
    }
    ensure!(
        bias.is_none_or(|bias| bias.shape() == [filters]),
        Runtime,
        "Given weight of size {:?}, expected bias to be 1-dimensional with {filters} elements",
        weight.shape
    );
    input.require_float("convolution")
}

pub fn convolution(
    input: &Variable,
    weight: &Variable,
    bias: Option<&Variable>,
    options: Convolution,
) -> Result<Variable> {
    let rank = options.stride.len() + 2;
    ensure!(weight.rank() == rank, Runtime, "weight should have {rank} dimensions, but has size {:?}", weight.shape());
    if input.rank() == rank - 1 {
        return convolution(&input.unsqueeze(0)?, weight, bias, options)?.squeeze(Some(&[0]));
    }
    ensure!(
        input.rank() == rank,
        Runtime,
        "Expected {}D (unbatched) or {rank}D (batched) input to conv{}d, but got input of size: {:?}",
        rank - 1,
        rank - 2,
        input.shape()
    );
    check(&input.tensor(), &weight.tensor(), bias, &options)?;
    let (shape, kernel) = (input.shape(), weight.shape());
    let reach: Vec<u64> = kernel[2..]
        .iter()
        .zip(&options.dilation)
        .map(|(size, dilation)| (size - 1).saturating_mul(*dilation).saturating_add(1))
        .collect();
    let Convolution { stride, padding: Some(padding), dilation, groups, output_padding, cudnn } = options else {
        ensure!(
            options.stride.iter().all(|&stride| stride == 1),
            Runtime,
            "padding='same' is not supported for strided convolutions"
        );
        // An even reach needs one more on the far side, which takes a padded copy.
        let extra: Vec<i64> = reach.iter().rev().flat_map(|reach| [0, 1 - *reach as i64 % 2]).collect();
        let input = if extra.contains(&1) { constant_pad(input, &extra, 0.0)? } else { input.clone() };
        return convolution(
            &input,
            weight,
            bias,
            Convolution { padding: Some(reach.iter().map(|reach| (reach - 1) / 2).collect()), ..options },
        );
    };
    let extent = |axis: usize| {
        let [size, reach, stride, padding] =
            [shape[axis + 2], reach[axis], stride[axis], padding[axis]].map(i128::from);
        let extent = match &output_padding {
            Some(extra) => (size - 1) * stride - 2 * padding + reach + i128::from(extra[axis]),
            None => (size + 2 * padding - reach).div_euclid(stride) + 1,
        };
        u64::try_from(extent).ok().filter(|&extent| extent > 0 && size > 0)
    };
    let Some(extents) = (0..rank - 2).map(extent).collect::<Option<Vec<_>>>() else {
        crate::tensor::fail!(
            Runtime,
            "Calculated padded input size per channel: {:?}. Kernel size: {reach:?}. Kernel size can't be greater than actual input size",
            &shape[2..]
        )
    };
    let (backend, format) = Backend::choose(&input.tensor(), &weight.tensor(), groups, output_padding.is_some(), cudnn);
    let (given, wanted, shapes) = match output_padding {
        Some(_) => {
            (Part::Features, Part::Image, [[&[shape[0], kernel[1] * groups], &extents[..]].concat(), kernel, shape])
        }
        None => (
            Part::Image,
            Part::Features,
            [shape.clone(), kernel.clone(), [&[shape[0], kernel[0]], &extents[..]].concat()],
        ),
    };
    blas::note_operands(&input.tensor(), &weight.tensor());
    let sliding = Sliding { stride, padding, dilation, groups };
    let geometry = Rc::new(Geometry { shapes, sliding, backend, format });
    convolve("ConvolutionBackward0", geometry, wanted, [(given, input), (Part::Kernel, weight)], bias, None)
}
