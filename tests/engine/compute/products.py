"""`COUNT` random convolutions, and some matrix products, against sums of elementwise products in doubles.

All numbers are small integers, so the results are exact. It prints each case that differs, and then a count.
"""

import itertools
import random
import sys

import torch
import torch.nn.functional as F

checked = 0


def numbers(*shape):
    return torch.randint(-3, 4, shape).double()


def check(case, found, expected):
    global checked
    checked += 1
    if not torch.equal(found.double().cpu(), expected):
        print("differs:", case)


def by_taps(x, w, stride, padding, dilation, groups):
    x = F.pad(x, [margin for margin in reversed(padding) for _ in range(2)])
    spans = [size - (taps - 1) * gap for size, taps, gap in zip(x.shape[2:], w.shape[2:], dilation, strict=True)]
    total = 0
    for tap in itertools.product(*map(range, w.shape[2:])):
        axes = zip(tap, dilation, spans, stride, strict=True)
        pixels = x[(..., *[slice(at * gap, at * gap + span, step) for at, gap, span, step in axes])]
        weights = w[(..., *tap)].reshape(groups, -1, w.shape[1], *[1] * len(tap))
        total = total + (pixels.unflatten(1, (groups, 1, -1)) * weights).sum(3).flatten(1, 2)
    return total


def convolution(image, kernel, stride, padding, dilation, groups, layout=torch.contiguous_format):
    case, rank = (image, kernel, stride, padding, dilation, groups), len(stride)
    x, w = numbers(*image).requires_grad_(), numbers(*kernel).requires_grad_()
    y = by_taps(x, w, stride, padding, dilation, groups)
    g = numbers(*y.shape)
    y.backward(g)
    x1, w1, g1 = [t.detach().float().cuda().contiguous(memory_format=layout).requires_grad_() for t in (x, w, g)]
    y1 = getattr(F, f"conv{rank}d")(x1, w1, None, stride, padding, dilation, groups)
    y1.backward(g1.detach())
    axes = zip(image[2:], kernel[2:], stride, padding, dilation, strict=True)
    extra = [(size + 2 * margin - (taps - 1) * gap - 1) % step for size, taps, step, margin, gap in axes]
    transposed = getattr(F, f"conv_transpose{rank}d")(g1, w1, None, stride, padding, extra, groups, dilation)
    for found, expected in [(y1, y), (x1.grad, x.grad), (w1.grad, w.grad), (transposed, x.grad)]:
        check(case, found, expected)


def any_convolution():
    rank, groups = random.choice([1, 2, 2, 3]), random.choice([1, 1, 2, 3])
    taps, stride, dilation = [[random.randint(1, 5 - rank) for _ in range(rank)] for _ in range(3)]
    padding = [random.choice([0, 0, 1, 3]) for _ in range(rank)]
    least = [max(1, (size - 1) * gap + 1 - 2 * margin) for size, gap, margin in zip(taps, dilation, padding, strict=True)]
    channels, filters = random.choice([1, 2, 5]), random.choice([1, 3, 6])
    image = [random.randint(1, 3), groups * channels, *[size + random.randint(0, 5) for size in least]]
    layout = torch.channels_last if rank == 2 and random.random() < 0.3 else torch.contiguous_format
    convolution(image, [groups * filters, channels, *taps], stride, padding, dilation, groups, layout)


random.seed(0)
for _ in range(int(sys.argv[1])):
    any_convolution()
# Several tiles and blocks with ragged edges, and a depth that is cut into parts.
convolution([3, 23, 15, 13], [19, 23, 3, 3], [1, 1], [1, 1], [1, 1], 1)

for m, n, k in [(131, 21, 263), (5, 521, 7)]:
    a, b, bias = numbers(m, k), numbers(k, n), numbers(n)
    expected = (a[:, :, None] * b).sum(1)
    for left, right in itertools.product(*[[t.float().cuda(), t.T.contiguous().float().cuda().T] for t in (a, b)]):
        check((m, n, k, left.stride(), right.stride()), torch.addmm(bias.float().cuda(), left, right), expected + bias)

# So large a result gets the widest tiles.
a, b = numbers(1027, 2).float().cuda(), numbers(2, 1029).float().cuda()
check("wide", (a @ b - a[:, :1] * b[0] - a[:, 1:] * b[1]).abs().max(), torch.tensor(0).double())
print(checked, "checked")
