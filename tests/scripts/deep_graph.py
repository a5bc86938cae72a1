"""A chain far deeper than any stack, through saved inputs and through nodes alone."""

import torch

w = torch.ones((), device="cuda", requires_grad=True)
total = w
for _ in range(100_000):
    total = (total + 0).abs()
total.backward()
print(w.grad.item(), torch.cuda.memory_allocated())
for _ in range(100_000):
    total = total.abs()
del total, w
print(torch.cuda.memory_allocated())
