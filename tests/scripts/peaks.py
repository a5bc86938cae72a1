"""Peaks of single ops, in requested bytes on an H100, against the order of temporaries in PyTorch's source."""

import torch
import torch.nn.functional as F
from torch import nn

ROWS, COLUMNS = 48, 80
N = ROWS * COLUMNS
FULL = 4 * N


def requested(which):
    return torch.cuda.memory_stats()[f"requested_bytes.all.{which}"]


def peak(action):
    """The most bytes that an action holds at once, above what there was before."""
    torch.cuda.reset_peak_memory_stats()
    before = requested("current")
    action()
    return requested("peak") - before


def leaf(*shape):
    return torch.full(shape or (ROWS, COLUMNS), 0.5, device="cuda", requires_grad=True)


def check(name, op, forward, backward, *inputs):
    """The backward figure leaves out the incoming gradient, and counts from when the graph is complete."""
    inputs = inputs or (leaf(),)
    found = [peak(lambda: op(*inputs))]
    output = op(*inputs)
    incoming = torch.ones_like(output)
    found.append(peak(lambda: torch.autograd.grad(output, [x for x in inputs if x.requires_grad], incoming)))
    assert found == [forward, backward], f"{name}: {found}, not {[forward, backward]}"


F.linear(leaf(8, 8), leaf(8, 8), leaf(8)).sum().backward()
target = torch.full((ROWS, COLUMNS), 0.25, device="cuda")
labels = torch.zeros(ROWS, dtype=torch.long, device="cuda")

for op in (torch.exp, torch.relu, torch.tanh, torch.sigmoid, F.gelu, F.silu, torch.log, lambda x: x.log_softmax(1)):
    check(f"{op}", op, FULL, FULL)
for op in (torch.sin, torch.abs, torch.sqrt, lambda x: x.softmax(1)):
    check(f"{op}", op, FULL, 2 * FULL)
for op in (torch.cos, torch.reciprocal, lambda x: x**2):
    check(f"{op}", op, FULL, 3 * FULL)
check("add", torch.add, FULL, 0, leaf(), leaf())
check("sub", torch.sub, FULL, FULL, leaf(), leaf())
check("div", torch.div, FULL, 4 * FULL, leaf(), leaf())
check("number over tensor", lambda x: 2 / x, 2 * FULL, 4 * FULL)
check("sum", torch.sum, 4, 0)
check("mean", torch.mean, 4, FULL)
check("clamp", lambda x: x.clamp(0, 1), FULL, 4 + 2 * N + FULL)
check("slice", lambda x: x[:4], 0, FULL)
check("gather", lambda x: x.gather(1, labels[:, None]), 4 * ROWS, FULL)
check("max(dim)", lambda x: x.max(1).values, 12 * ROWS, FULL)
check("max", torch.max, 4, 2 * N + 1 + 8 + 8 * N)
check("cat", lambda a, b: torch.cat([a, b]), 2 * FULL, 0, leaf(), leaf())
check("split", lambda x: x.split(ROWS // 2)[0], 0, FULL // 2 + FULL)
check("dropout", lambda x: F.dropout(x, 0.5), N + FULL, FULL)
check("layer_norm", lambda x, w, b: F.layer_norm(x, (COLUMNS,), w, b), FULL + 8 * ROWS, FULL + 8 * COLUMNS, leaf(), leaf(COLUMNS), leaf(COLUMNS))
check("embedding", lambda w: F.embedding(labels, w), FULL, FULL)
check("linear", F.linear, 4 * ROWS * 8, FULL + 4 * 8 * COLUMNS + 4 * 8, leaf(), leaf(8, COLUMNS), leaf(8))

check("mse", lambda x: F.mse_loss(x, target), 2 * FULL, FULL)
check("bce", lambda x: F.binary_cross_entropy(x, target), FULL + 4, FULL)
check("huber", lambda x: F.huber_loss(x, target), FULL + 4, FULL)
check("l1", lambda x: F.l1_loss(x, target), 2 * FULL + 4, 3 * FULL)
check("bce_with_logits", lambda x: F.binary_cross_entropy_with_logits(x, target), 2 * FULL + 4, FULL)
check("cross_entropy", lambda x: F.cross_entropy(x, labels), FULL + 8, 2 * FULL - 4)

# A stride-0 gradient is copied in full for cuBLAS, and backward's seed lasts until the end.
x, w = leaf().detach(), leaf(COLUMNS, 8)
loss = (x @ w).sum()
assert peak(loss.backward) == 4 + 4 * COLUMNS * 8 + 4 * ROWS * 8

# A slice assignment: a copy of the base's gradient, a clone of the slice, and zeros for what was overwritten.
def assign(x, part):
    x = x.clone()
    x[:4] = part
    return x


check("slice assignment", assign, FULL, FULL + 2 * 16 * COLUMNS, leaf(), leaf(4, COLUMNS))

# Reductions: a bool sum makes an int64 copy, and long ones take a staging buffer and semaphores.
mask, tall = target > 0, torch.zeros(4096, 1024, device="cuda")
assert peak(mask.sum) == 8 + 8 * N
assert peak(lambda: tall.sum(0)) == 4096 + 32 * 2**20 + 32
assert peak(lambda: tall.view(-1)[:130_560].sum()) == 4
assert peak(lambda: tall.view(-1)[:130_564].sum()) == 4 + 64 + 4

# Batch norm over 4,096 rows stages four floats a channel for each of 16 thread blocks.
assert peak(lambda: F.batch_norm(tall, None, None, training=True)) == 4 * (4096 + 2 + 4 * 16) * 1024 + 4 * 32

# Optimizers, after their state exists: foreach Adam holds one temporary for each parameter.
model = nn.Linear(COLUMNS, ROWS).cuda()
P = FULL + 4 * ROWS
for make, expected in [
    (lambda p: torch.optim.SGD(p, lr=0.1, momentum=0.9), 0),
    (lambda p: torch.optim.SGD(p, lr=0.1, weight_decay=0.1), P),
    (torch.optim.Adam, P),
    (lambda p: torch.optim.Adam(p, weight_decay=0.1), P),
    (torch.optim.AdamW, P),
    (lambda p: torch.optim.AdamW(p, fused=True), 0),
    (lambda p: torch.optim.RMSprop(p, weight_decay=0.1), 2 * P),
]:
    optimizer = make(model.parameters())
    model(target).sum().backward()
    optimizer.step()
    assert peak(optimizer.step) == expected, optimizer

print("peaks hold")
