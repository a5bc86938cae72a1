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

# ---- probes ----
S = normal(12, 20)
P = positive(12, 20)
C = const(12, 20)
V = normal(20)
INDEX = ints(12, 12, 20)
D = torch.distributions


def turned(op):
    return lambda a, *rest: op(a.t().contiguous().t(), *rest)


def zeroed(op):
    # A draw on CUDA has other values than one on the CPU.
    return lambda *inputs: op(*inputs) * 0


def both(op):
    return lambda a: torch.stack(op(a))


probe("masked_select", torch.masked_select, S, mask(12, 20))
probe("masked_select_rows", torch.masked_select, S, mask(20))
probe("masked_select_wider_mask", torch.masked_select, V, mask(12, 20))
probe("masked_select_scalar", lambda a: a.masked_select(a == a), normal())
probe("pow_fixed_exponent", torch.pow, P, C)
probe("pow_in_place", lambda a, b: a.pow_(b), P, C)
probe("pow_scalar_exponent", torch.pow, P, const())
probe("pow_of_number", turned(lambda a: 2**a), S)
probe("scatter_add_fixed_source", lambda a, i, b: a.scatter_add(0, i, b), S, INDEX, C)
probe("scatter_add_turned", turned(lambda a, i, b: a.scatter_add(0, i, b)), S, INDEX, S)
probe("scatter_turned", turned(lambda a, i: a.scatter(0, i, 2.0)), S, INDEX)
probe("index_add_alpha", turned(lambda a, i, b: a.index_add(0, i, b, alpha=-2.5)), S, ints(12, 5), normal(5, 20))
probe("dist", torch.dist, S, C)
probe("dist_broadcast", lambda a, b: a.dist(b, 3), S, V)
probe("div_floor", lambda a, b: a.div(b, rounding_mode="floor"), S, P)
probe("div_trunc_fixed", lambda a, b: a.div(b, rounding_mode="trunc"), S, C)
probe("floor_divide", lambda a: a // 2, S)
probe("addcdiv_fixed", torch.addcdiv, S, C, C)
probe("sgn", lambda a: a.sgn() + a, S)
probe("take_along_dim", lambda a, i: a.take_along_dim(i, 1), S, ints(20, 12, 3))
probe("take_along_dim_broadcast", lambda a, i: a.take_along_dim(i - 20, 1), normal(1, 20), ints(20, 12, 3))
probe("take_along_dim_flat", torch.take_along_dim, S, ints(240, 2, 3))
probe("diff_prepend", lambda a, b: a.diff(2, 0, b[None], b[None]), S, V)
probe("pad_crop", turned(lambda a: F.pad(a, (-1, -2))), S)
probe("pad_nothing", turned(lambda a: F.pad(a, (0, 0))), S)
probe("bincount_integer_weights", lambda i: i.bincount(i), ints(9, 30))
probe("kl_div_zero_target", lambda a, b, m: F.kl_div(a, (b * m).detach(), reduction="sum"), S, C, mask(12, 20))
probe("pairwise_distance", F.pairwise_distance, S, P)
probe("atleast_2d_scalar", torch.atleast_2d, normal())
probe("clamp_min_tensor", torch.clamp_min, S, P)
probe("clamp_max_tensor", torch.clamp_max, S, C)
probe("clamp_crossed", torch.clamp, S, S, P)
probe("clamp_tensor_in_place", lambda a, b: a.clamp_(max=b), S, P)

probe("normal", zeroed(lambda a, b: torch.normal(a.exp(), b.exp())), S, P)
probe("normal_mean", zeroed(lambda a: torch.normal(a.exp(), 2.0)), S)
probe("normal_std", zeroed(lambda a: torch.normal(1.0, a.exp())), S)
probe("normal_negative_std", torch.normal, S, S)
probe("bernoulli", lambda a: a.sigmoid().bernoulli(), S, values=False)
probe("bernoulli_in_place", lambda a, b: a.bernoulli_(b.sigmoid()), S, S, values=False)

probe("diag_of_vector", lambda a: a.diag(-2), V)
probe("diag_of_matrix", lambda a: a.diag(3), S)
probe("diag_embed", lambda a: a.diag_embed(1, 2, 0), normal(3, 5))
probe("trace", torch.trace, normal(9, 9))
probe("fill_diagonal", lambda a: a.fill_diagonal_(3), S)
probe("unfold", lambda a: a.unfold(1, 4, 3), S)
probe("unfold_of_slice", lambda a: a[:, :5].unfold(1, 3, 1), S)
probe("as_strided_overlapping", lambda a: a.as_strided((3, 3, 3), (60, 1, 1)), S)
probe("im2col", lambda a: F.unfold(a, 3), normal(2, 3, 6, 8))
probe("im2col_options", torch.nn.Unfold((2, 3), (2, 1), (1, 2), (1, 2)), normal(3, 6, 8))
probe("im2col_sparse", lambda a: F.unfold(a, 1, stride=2), normal(2, 3, 6, 8))
probe("t_in_place", lambda a: a.t_(), S)
probe("transpose_in_place", lambda a: a.transpose_(0, 2), normal(2, 3, 4))
probe("unsqueeze_in_place", lambda a: a.unsqueeze_(1), S)
probe("squeeze_in_place", lambda a: a.squeeze_(), normal(4, 1, 3))
probe("unsqueeze_saved_result", lambda a: a.exp().unsqueeze_(0), S)

probe("median", torch.median, S)
probe("median_along", lambda a: a.median(0).values, S)
probe("median_keepdim", lambda a: a.median(-1, True).values, normal(4, 7))
probe("median_indices", lambda a: a.median(1).indices, S)
probe("median_nan", lambda a: a.detach().sqrt().median(1).values.isnan(), normal(30, 3))
probe("var_mean", both(torch.var_mean), S)
probe("var_mean_only_mean", lambda a: torch.var_mean(a, 0)[1], S)
probe("std_mean", both(lambda a: torch.std_mean(a, 1, keepdim=True, correction=0)), S)
probe("atan2", torch.atan2, S, S)
probe("atan2_broadcast", turned(lambda a, b: a.atan2(b)), S, V)
probe("atan2_axes", lambda a, b: a.round().atan2(b.round()), S, S)
probe("round_decimals", lambda a: a.round(decimals=1), S)
probe("round_tens", lambda a: (a * 30).round_(decimals=-1), S)
# CUDA's `unique` keeps room for every element, which the CPU does not, so these keep a copy.
probe("unique", lambda i: i.unique().clone(), ints(50, 6, 7))
probe("unique_inverse", lambda i: torch.unique(i, return_inverse=True)[1], ints(50, 6, 7))
probe("unique_counts", lambda i: i.unique(return_counts=True)[1].clone(), ints(9, 40))
probe("unique_gradient", torch.unique, S)

probe("negative_scale", lambda a: D.Normal(a, a).mean, S)
probe("negative_scale_unchecked", lambda a: D.Normal(a, a, validate_args=False).variance, S)
probe("negative_probability", lambda a: D.categorical.Categorical(a).entropy(), S)
probe("class_out_of_range", lambda a, i: D.Categorical(a).log_prob(i + 20), P, ints(20, 12))
probe("coin_not_binary", lambda a: D.Bernoulli(a).log_prob(a), P)
probe("bernoulli_log_prob", lambda a, m: D.Bernoulli(a).log_prob(m.float()), P, mask(20))
probe("bernoulli_entropy", lambda a: D.Bernoulli(logits=a).entropy(), S)
probe("bernoulli_sample", lambda a: D.Bernoulli(logits=a).sample((2,)), S, values=False)
probe("uniform_log_prob", lambda a, b: D.Uniform(-a, a + 1).log_prob(b), P, C)
probe("uniform_rsample", lambda a: D.Uniform(-a, a).rsample((2,)), P, values=False)
probe("independent", lambda a, b, c: D.Independent(D.normal.Normal(a, b), 1).log_prob(c), S, P, C)
probe("kl_normal", lambda a, b: D.kl_divergence(D.Normal(a, b), D.Normal(0.0, 1.0)), S, P)
probe("kl_categorical", lambda a, b: D.kl_divergence(D.Categorical(logits=a), D.Categorical(b)), S, P)
probe("kl_bernoulli", lambda a, b: D.kl.kl_divergence(D.Bernoulli(logits=a), D.Bernoulli(b)), S, P)
probe("kl_uniform", lambda a, b: D.kl_divergence(D.Uniform(-a, a), D.Uniform(-1 - b, 1 + b)), P, P)
probe("kl_independent", lambda a, b: D.kl_divergence(*[D.Independent(D.Normal(m, b), 2) for m in (a, b)]), S, P)
