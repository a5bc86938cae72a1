"""Seeded sequences of ops on random shapes and strides.

With no argument it prints each program's memory figures and checksums, to be compared between back ends.
With `gradients` it checks each program's gradients against finite differences, in float64.
"""

import sys

import torch
import torch.nn.functional as F


class Dice:
    def __init__(self, seed):
        self.state = seed * 7919 + 17

    def below(self, limit):
        self.state = (self.state * 1103515245 + 12345) % 2**31
        return (self.state >> 8) % limit

    def dim(self, x):
        return self.below(x.dim())


def like(x, *shape):
    return (torch.rand(shape, dtype=torch.float64) + 0.5).to(x.dtype).to(x.device)


def written(x, y, d):
    x = x.clone()
    x.select(d.dim(x), 0).mul_(2.0)
    x[..., -1:] = y.flatten()[0]
    return x


def image(x):
    return x.reshape(1, x.size(0), x.size(-1), -1) if x.dim() > 1 else x.reshape(1, 1, 1, -1)


def attended(x, y, d):
    q = (x.reshape(1, 1, -1, 1) * like(x, 1, 2, 1, 4))[:, :, :12]
    return F.scaled_dot_product_attention(q, q.sin(), q.cos(), is_causal=d.below(2) == 1)


def index(x, d, count):
    return torch.tensor([d.below(x.size(0)) for _ in range(count)], device=x.device)


OPS = {
    "tanh": lambda x, y, d: x.tanh(),
    "sin": lambda x, y, d: x.sin(),
    "gelu": lambda x, y, d: F.gelu(x),
    "silu": lambda x, y, d: F.silu(x),
    "softplus": lambda x, y, d: F.softplus(x),
    "sqrt": lambda x, y, d: (x * x + 1).sqrt(),
    "add": lambda x, y, d: x + y.mean(),
    "mul": lambda x, y, d: x * like(x, x.size(-1)) * y.flatten()[-1],
    "div": lambda x, y, d: x / (x.detach().new_ones(()) + x.sigmoid()),
    "where": lambda x, y, d: torch.where(like(x, *x.shape) > 1, x, x * x),
    "transpose": lambda x, y, d: x.transpose(d.dim(x), d.dim(x)),
    "slice": lambda x, y, d: x[..., :: 1 + d.below(2)],
    "expand": lambda x, y, d: x.unsqueeze(0).expand(2, *x.shape) if x.dim() < 4 else x[0],
    "reshape": lambda x, y, d: x.reshape(-1, x.size(-1)),
    "flip": lambda x, y, d: x.flip(d.dim(x)).roll(1, d.dim(x)),
    "cat": lambda x, y, d: torch.cat([x, x.cos()], d.dim(x)),
    "chunk": lambda x, y, d: x.chunk(2, d.dim(x))[-1],
    "index": lambda x, y, d: x[index(x, d, 3)],
    "index_select": lambda x, y, d: x.index_select(0, index(x, d, 4)),
    "write": written,
    "sum": lambda x, y, d: x.sum(d.dim(x), keepdim=True) / 3,
    "var": lambda x, y, d: x + x.var(d.dim(x), keepdim=True, unbiased=False),
    "cumsum": lambda x, y, d: x.cumsum(d.dim(x)) / 3,
    "logsumexp": lambda x, y, d: x - x.logsumexp(d.dim(x), keepdim=True),
    "softmax": lambda x, y, d: x.softmax(d.dim(x)),
    "matmul": lambda x, y, d: x @ like(x, x.size(-1), 1 + d.below(5)) / x.size(-1),
    "gram": lambda x, y, d: x @ x.transpose(-1, -2) / x.size(-1) if x.dim() > 1 else x,
    "linear": lambda x, y, d: F.linear(x, like(x, 3, x.size(-1)), like(x, 3)) / x.size(-1),
    "layer_norm": lambda x, y, d: F.layer_norm(x, x.shape[-1:], like(x, x.size(-1)), eps=0.1),
    "pad": lambda x, y, d: F.pad(x, (1, d.below(2))),
    "conv": lambda x, y, d: F.conv2d(image(x), like(x, 2, image(x).size(1), 3, 2), padding=1, stride=1 + d.below(2)) / 6,
    "pool": lambda x, y, d: F.adaptive_avg_pool2d(image(x), (2, 3)),
    "upsample": lambda x, y, d: F.interpolate(image(x), size=(3, 4), mode="bilinear"),
    "attention": attended,
}
NAMES = sorted(OPS)


def inputs(seed, dtype, device):
    dice = Dice(seed)
    torch.manual_seed(seed)
    shapes = [[2 + dice.below(5) for _ in range(1 + dice.below(3))] for _ in range(2)]
    return [torch.randn(shape).to(dtype).to(device).requires_grad_() for shape in shapes]


def program(seed, x, y):
    dice, names = Dice(seed + 1000), []
    torch.manual_seed(seed)
    for _ in range(6):
        names.append(NAMES[dice.below(len(NAMES))])
        x = OPS[names[-1]](x, y, dice)
    return (x * like(x, *x.shape)).mean() + (y * y).mean(), names


def show(seed):
    x, y = inputs(seed, torch.float32, "cuda")
    torch.cuda.reset_peak_memory_stats()
    loss, names = program(seed, x, y)
    forward = torch.cuda.memory_allocated()
    loss.backward()
    memory = f"forward={forward} peak={torch.cuda.max_memory_allocated()} reserved={torch.cuda.memory_reserved()}"
    print(seed, *names, memory, *[f"{(t.abs().sum() + 1).item():.5f}" for t in (loss, x.grad, y.grad)])


def check_gradients(seed):
    point = inputs(seed, torch.float64, "cpu")
    loss, names = program(seed, *point)
    directions = [torch.randn_like(x) for x in point]
    slope = sum((g * v).sum().item() for g, v in zip(torch.autograd.grad(loss, point), directions))
    ahead, behind = (program(seed, *[x.detach() + h * v for x, v in zip(point, directions)])[0].item() for h in (1e-6, -1e-6))
    measured = (ahead - behind) / 2e-6
    assert abs(slope - measured) <= 1e-6 * (1 + abs(slope)), f"{seed} {names}: {slope}, but measured {measured}"


if sys.argv[1:] == ["gradients"]:
    for seed in range(400):
        check_gradients(seed)
    print("gradients agree")
else:
    for seed in range(60):
        show(seed)
