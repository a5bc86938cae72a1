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
IMAGE = normal(2, 4, 6, 8)


def gradient(out, x):
    return torch.autograd.grad(out.sum(), x, create_graph=True)[0]


def first(op, of=0):
    return lambda *inputs: gradient(op(*inputs), inputs[of])


def squared(op, of=0):
    return lambda *inputs: gradient(op(*inputs) ** 2, inputs[of])


def second(op):
    # As a physics-informed network takes u_xx. The weight makes every incoming gradient require grad.
    return lambda x, w, *rest: gradient(gradient(op(x * w, *rest) * w, x), x)


def second_of_square(op):
    return lambda x, *rest: gradient(gradient(op(x, *rest) ** 2, x) ** 2, x)


ACTIVATIONS = {
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "gelu": F.gelu,
    "gelu_tanh": lambda a: F.gelu(a, approximate="tanh"),
    "softplus": F.softplus,
    "softplus_steep": lambda a: F.softplus(a, 3, 2),
    "elu": lambda a: F.elu(a, 0.7),
    "elu_in_place": lambda a: F.elu(a * 1, 0.7, inplace=True),
    "celu": lambda a: F.celu(a, 0.7),
    "celu_in_place": lambda a: F.celu(a * 1, 0.7, inplace=True),
    "selu": F.selu,
    "silu": F.silu,
    "mish": F.mish,
    "logsigmoid": F.logsigmoid,
    "hardswish": lambda a: F.hardswish(a) ** 2,
    "erfinv": lambda a: (a.sin() * 0.8).erfinv(),
    "relu": lambda a: a.relu() ** 3,
    "leaky_relu": lambda a: F.leaky_relu(a) ** 3,
    "hardtanh": lambda a: F.hardtanh(a) ** 3,
    "softmax": lambda a: a.softmax(1),
    "log_softmax": lambda a: a.log_softmax(1),
}
for name, op in ACTIVATIONS.items():
    probe(f"first_{name}", squared(op), S)
    probe(f"second_{name}", second(op), S, S)
probe("first_hardsigmoid", first(F.hardsigmoid), S)
probe("first_prelu", squared(F.prelu), S, normal(20))

probe("second_mse", second_of_square(F.mse_loss), S, P)
probe("second_smooth_l1", second_of_square(lambda a, b: F.smooth_l1_loss(a, b, beta=0.6)), S, P)
probe("second_huber", second_of_square(lambda a, b: F.huber_loss(a, b, delta=0.6)), S, P)
probe("second_huber_each", second_of_square(lambda a, b: F.huber_loss(a, b, "none")), S, C)
probe("first_bce", squared(F.binary_cross_entropy), P, C)
probe("first_bce_target", squared(F.binary_cross_entropy, 1), P, P)
LOGITS = F.binary_cross_entropy_with_logits
probe("first_logits", squared(LOGITS), S, C)
probe("first_logits_sum", first(lambda a, b: LOGITS(a, b, reduction="sum")), S, C)
probe("first_logits_target", squared(LOGITS, 1), S, P)
probe("first_logits_weights", squared(lambda a, b, w, p: LOGITS(a, b, w, pos_weight=p)), S, P, C, const(20))
probe("first_logits_weights_target", squared(lambda a, b, w, p: LOGITS(a, b, w, pos_weight=p), 1), S, P, C, const(20))
probe("second_logits", second_of_square(LOGITS), S, C)
probe("first_kl_div", squared(lambda a, b: F.kl_div(a, b, reduction="sum"), 1), S, P)

LINEAR = {
    "gather": (lambda a, i: a.gather(0, i), ints(12, 5, 20)),
    "index_select": (lambda a, i: a.index_select(0, i), ints(12, 5)),
    "masked_select": (lambda a, m: a.masked_select(m), mask(12, 20)),
    "embedding": (lambda a, i: F.embedding(i, a), ints(12, 5)),
    "max": (lambda a: a.max(1)[0],),
    "topk": (lambda a: a.topk(3)[0],),
    "pad": (lambda a: F.pad(a, (1, 2)),),
    "unfold": (lambda a: a.unfold(1, 4, 3),),
    "diag": (lambda a: a.diag(1),),
    "clamp": (lambda a, b: a.clamp(-b, b), P),
    "dist": (lambda a, b: a.dist(b), P),
}
for name, (op, *rest) in LINEAR.items():
    probe(f"first_{name}", squared(op), S, *rest)
    probe(f"second_{name}", second_of_square(op), S, *rest)
probe("second_max_pool", second_of_square(lambda a: F.max_pool2d(a, 2)), IMAGE)
probe("second_avg_pool", second_of_square(lambda a: F.avg_pool2d(a, 2)), IMAGE)
probe("second_reflection", second_of_square(lambda a: F.pad(a, (1, 2), "reflect")), S)
probe("second_cross_entropy", second_of_square(F.cross_entropy), S, ints(20, 12))
probe("second_softmax_squared", second_of_square(lambda a: a.softmax(1)), S)
probe("pool_gradient_alone", lambda x: first(lambda a: F.avg_pool2d(a.exp(), 2))(x), IMAGE)
probe("first_pow", squared(torch.pow), P, C)
for of, name in enumerate(("input", "weight", "bias")):
    probe(f"first_conv_{name}", squared(F.conv2d, of), IMAGE, normal(3, 4, 3, 3), normal(3))
probe("conv_gradient_alone", lambda x, w: first(F.conv2d)(x, w) * x, IMAGE, normal(3, 4, 3, 3))
