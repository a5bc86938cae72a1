import math

import torch
import torch.nn.functional as F

# ---- probe harness (the same in every family) ----
# Byte figures are requested bytes above the level at which only the leaves exist:
#   fwd_peak  peak of the forward call, the input clones included
#   kept      output alive, clones dropped
#   saved     only the output's grad_fn alive
#   bwd_peak  peak of backward, the output and its incoming gradient included
#   after     after backward, output and incoming gradient dropped
# Checksums: out; grad, grad2, ... (inputs that require grad); wgrad (a module's parameters).


def current():
    return torch.cuda.memory_stats()["requested_bytes.all.current"]


def peak():
    return torch.cuda.memory_stats()["requested_bytes.all.peak"]


def dims(sizes):
    return "x".join([str(n) for n in sizes]) if len(sizes) > 0 else "scalar"


def checksum(t):
    # Absolute values weighted by position; negative ones count half, so a wrong sign shows.
    total = 0.0
    for i, v in enumerate(t.detach().cpu().reshape(-1).tolist()):
        w = i % 97 + 1
        total += abs(v) * w * w * (0.5 if v < 0 else 1.0)
    return total


def mix(t):
    # A signed pseudo-random projection over the norm, so that a misplaced element shows.
    total, squares, state = 0.0, 0.0, 1
    for v in t.detach().cpu().reshape(-1).tolist():
        state = state * 75 % 65537
        if math.isfinite(v):
            total += v * (state / 32768 - 1)
            squares += v * v
    return total / math.sqrt(squares) if squares > 0 else 0.0


def normal(*shape):
    return lambda: torch.randn(shape).cuda().requires_grad_()


def positive(*shape):
    return lambda: (torch.rand(shape) * 0.8 + 0.1).cuda().requires_grad_()


def const(*shape):
    return lambda: (torch.rand(shape) * 0.8 + 0.1).cuda()


def ints(high, *shape):
    return lambda: torch.randint(0, high, shape).cuda()


def mask(*shape):
    return lambda: (torch.rand(shape) > 0.5).cuda()


def measure(fn, makers, module=None, values=True):
    leaves = [make() for make in makers]
    nets = [] if module is None else [module().cuda()]
    base = current()

    args = nets + [t.clone() for t in leaves]
    torch.cuda.reset_peak_memory_stats()
    out = fn(*args)
    fwd_peak = peak() - base
    del args
    kept = current() - base
    node = out.grad_fn
    words = [
        "grad_fn=" + ("None" if node is None else type(node).__name__),
        "shape=" + dims(out.shape),
        "stride=" + dims(out.stride()),
        "dtype=" + str(out.dtype),
    ]
    sums = [f"out={checksum(out):.4e} out_mix={mix(out):.4f}"] if values else []
    del out
    words += [f"fwd_peak={fwd_peak}", f"kept={kept}", f"saved={current() - base}"]
    if node is None:
        return words + sums
    del node

    out = fn(*(nets + [t.clone() for t in leaves]))
    incoming = (torch.rand(out.shape) + 0.5).to(out.dtype).to(out.device)
    torch.cuda.reset_peak_memory_stats()
    out.backward(incoming)
    bwd_peak = peak() - base
    del out, incoming
    words += [f"bwd_peak={bwd_peak}", f"after={current() - base}"]
    if values:
        for i, t in enumerate([t for t in leaves if t.requires_grad]):
            key = "grad" if i == 0 else f"grad{i + 1}"
            sums.append(f"{key}={checksum(t.grad):.4e} {key}_mix={mix(t.grad):.4f}")
        for net in nets:
            sums.append(f"wgrad={sum([checksum(p.grad) for p in net.parameters()]):.4e}")
            sums.append(f"wgrad_mix={mix(next(net.parameters()).grad):.4f}")
    return words + sums


def line(name, get_words):
    torch.manual_seed(0)
    try:
        print(name, " ".join(get_words()))
    except Exception as e:
        print(name, "error=" + type(e).__name__)


def probe(name, fn, *makers, module=None, values=True):
    line(name, lambda: measure(fn, makers, module, values))


def warm_up():
    # Creates the cuBLAS workspaces of the forward and the backward thread.
    torch.manual_seed(0)
    F.linear(normal(8, 8)(), normal(8, 8)(), normal(8)()).sum().backward()


warm_up()
X = normal(48, 80)

# ---- probes ----
X3 = normal(6, 20, 36)
P = positive(48, 80)
IMAGE = normal(3, 6, 14, 18)
D = torch.distributions


def slope(op):
    # The gradient as a differentiable result, so that the probe takes a second derivative.
    def run(*inputs):
        out = op(*inputs)
        return torch.autograd.grad((out * out).sum(), inputs[0], create_graph=True)[0]
    return run


def assign(a, index, value):
    a[index] = value
    return a


def add_rows(a, i, b):
    a[i] += b
    return a


for name in ["expm1", "log2", "log10", "tan", "atan", "asin", "acos", "sinh", "cosh", "erfinv", "floor", "ceil", "trunc"]:
    probe(name, getattr(torch, name), P)
for name in ["celu", "selu", "hardtanh", "hardsigmoid", "softsign", "tanhshrink"]:
    probe(name, getattr(F, name), X)
probe("prelu", F.prelu, IMAGE, normal(6))
probe("nan_to_num", lambda a: torch.nan_to_num(a / (a > 0), posinf=3.0, neginf=-2.0).detach(), X)
probe("eq_", lambda a: a.eq_(3), ints(5, 48, 80))
probe("minimum", torch.minimum, X, X)
probe("clamp_tensors", lambda a, low: a.clamp(min=low), X, X)
probe("lerp_tensor", torch.lerp, X, X, P)
probe("addcdiv", lambda a, b, c: torch.addcdiv(a, b, c, value=0.5), X, X, P)
probe("remainder", lambda a: a % 0.7, X)
probe("fmod_tensor", torch.fmod, X, P)
probe("div_trunc", lambda i: torch.div(i - 20, 3, rounding_mode="trunc"), ints(50, 48, 80))
probe("int8_wraps", lambda i: i.to(torch.int8) * 9, ints(120, 48, 80))
probe("prod_dim", lambda a: (a + 0.5).prod(1), positive(48, 8))
probe("cumprod", lambda a: (a + 0.5).cumprod(1), positive(48, 8))
probe("amin", lambda a: a.amin((0, 2)), X3)
probe("norm_3", lambda a: a.norm(3, 1), X)
probe("norm_inf", lambda a: a.norm(float("inf"), 1), X)
probe("diagonal", lambda a: a.diagonal(-2, 1, 2), X3)
probe("movedim", lambda a: a.movedim(0, -1), X3)
probe("unflatten", lambda a: a.unflatten(1, (8, -1)), X)
probe("split_sizes", lambda a: a.split([8, 40])[1], X)
probe("roll_two", lambda a: a.roll((2, -5), (0, 1)), X)
probe("repeat_new_dim", lambda a: a.repeat(2, 1, 3), X)
probe("index_apart", lambda a, i, j: a[i, :, j], X3, ints(6, 7), ints(36, 7))
probe("index_middle", lambda a, i: a[:, i], X3, ints(20, 2, 3))
probe("index_add", lambda a, i, b: a.index_add(0, i, b), X, ints(48, 9), normal(9, 80))
probe("assign_scalar_tensor", lambda a, b: assign(a, 3, b), X, normal())
probe("assign_broadcast", lambda a, b: assign(a, slice(2, 9), b), X, normal(80))
probe("add_rows", add_rows, X, lambda: torch.randperm(48)[:9].cuda(), normal(9, 80))
probe("baddbmm", lambda c, a, b: torch.baddbmm(c, a, b, beta=0.5, alpha=2.0), normal(6, 20, 20), X3, normal(6, 36, 20))
probe("matmul_3d_1d", torch.matmul, X3, normal(36))
probe("matmul_1d_3d", torch.matmul, normal(20), X3)
probe("linear_1d", F.linear, normal(80), X, normal(48))
probe("conv3d", lambda a, w: F.conv3d(a, w, padding=1, stride=(1, 2, 1)), normal(2, 3, 5, 6, 7), normal(4, 3, 3, 2, 3))
probe("conv_unbatched", F.conv2d, normal(6, 14, 18), normal(4, 6, 3, 3))
probe("conv_same_even", lambda a, w: F.conv2d(a, w, padding="same"), IMAGE, normal(4, 6, 2, 4))
probe("conv_transpose_groups", lambda a, w: F.conv_transpose2d(a, w, stride=3, padding=1, output_padding=2, groups=2), IMAGE, normal(6, 2, 3, 3))
probe("max_pool_ceil", lambda a: F.max_pool2d(a, 3, 2, ceil_mode=True), IMAGE)
probe("max_pool_dilated", lambda a: F.max_pool2d(a, 2, 1, dilation=3), IMAGE)
probe("avg_pool_ceil", lambda a: F.avg_pool2d(a, 3, 2, 1, ceil_mode=True, count_include_pad=False), IMAGE)
probe("avg_pool1d", lambda a: F.avg_pool1d(a, 3), X3)
probe("pad_replicate", lambda a: F.pad(a, (2, 1, 0, 3), mode="replicate"), IMAGE)
probe("pad_circular", lambda a: F.pad(a, (2, 1, 0, 3), mode="circular"), IMAGE)
probe("pad_crop", lambda a: F.pad(a, (-2, 3)), X)
probe("interpolate_down", lambda a: F.interpolate(a, scale_factor=0.6), IMAGE)
probe("interpolate_linear", lambda a: F.interpolate(a, size=50, mode="linear"), X3)
probe("nll_none_weighted", lambda a, y, w: F.nll_loss(a, y, w, reduction="none"), X3, ints(20, 6, 36), const(20))
probe("cross_entropy_smooth_weighted", lambda a, y, w: F.cross_entropy(a, y, w, label_smoothing=0.2), X, ints(80, 48), const(80))
probe("mse_both", F.mse_loss, X, X)
probe("bce_weighted", F.binary_cross_entropy, P, P, const(80))
probe("categorical_probs", lambda p, y: D.Categorical(p).log_prob(y), P, ints(80, 48))
probe("categorical_entropy", lambda a: D.Categorical(logits=a).entropy(), X)
probe("normal_log_prob", lambda m, s, v: D.Normal(m, s).log_prob(v), X, positive(80), const(48, 80))

for name in ["tanh", "sigmoid", "relu", "exp", "sin"]:
    probe(f"second_{name}", slope(getattr(torch, name)), X)
probe("second_gelu", slope(F.gelu), X)
probe("second_leaky_relu", slope(F.leaky_relu), X)
probe("second_softmax", slope(lambda a: a.softmax(1)), X)
probe("second_cross_entropy", slope(F.cross_entropy), X, ints(80, 48))
probe("second_mse", slope(F.mse_loss), X, const(48, 80))
probe("second_linear", slope(F.linear), X, normal(28, 80))
probe("second_conv", slope(F.conv2d), IMAGE, normal(4, 6, 3, 3))
probe("second_max_pool", slope(lambda a: F.max_pool2d(a, 2)), IMAGE)
probe("second_slice", slope(lambda a: a[3:9]), X)
