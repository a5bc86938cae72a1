import gc

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint, checkpoint_sequential


def report(tag):
    print(tag, f"requested={torch.cuda.memory_stats()['requested_bytes.all.current']}")


def digest(*tensors):
    # Weighted by position, so that a misplaced element shows.
    values = [v for t in tensors for v in t.detach().cpu().reshape(-1).tolist()]
    return f"{sum(abs(v) * (i % 13 + 1) * (0.5 if v < 0 else 1) for i, v in enumerate(values)):.4e}"


def noisy(x, scale):
    print("running")
    return net(x * torch.rand(1).item()) * scale


def unchecked(function, x):
    return checkpoint(function, x, use_reentrant=False, determinism_check="none")


def nested(x):
    return unchecked(net, unchecked(net, x).sin()).exp()


gc.disable()
torch.manual_seed(0)
net = nn.Sequential(*[layer for _ in range(3) for layer in (nn.Linear(16, 16), nn.Tanh())]).cuda()
x = torch.randn(64, 16).cuda().requires_grad_()
net(x).sum().backward()
for name, call in [
    ("replayed", lambda: checkpoint(noisy, x * 2, scale=3, use_reentrant=False)),
    ("reentrant", lambda: checkpoint(noisy, x * 2, 3, use_reentrant=True)),
    ("sequential", lambda: checkpoint_sequential(net, 3, x, use_reentrant=False)),
    ("nested", lambda: unchecked(nested, x * 2)),
]:
    net.zero_grad()
    loss = call().square().sum()
    report(f"{name} forward")
    loss.backward(retain_graph=True)
    report("retained")
    loss.backward()
    report(f"backward {digest(net[0].weight.grad)} {torch.rand(()).item():.4f}")
    del loss
