import math

import torch
from torch import nn


def digest(*tensors):
    # Weighted by position, so that a misplaced element shows.
    values = [v for t in tensors for v in t.detach().cpu().reshape(-1).tolist()]
    return f"{sum(abs(v) * (i % 13 + 1) * (0.5 if v < 0 else 1) for i, v in enumerate(values)):.4e}"


torch.manual_seed(0)
net, x = nn.Linear(4, 4), torch.randn(8, 4)
optimizer = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.9)
scaler = torch.amp.GradScaler("cpu", init_scale=8.0, growth_interval=2)
for factor in [math.inf, 1, 1, 1, math.nan, 1]:
    optimizer.zero_grad()
    scaler.scale(net(x).square().mean() * factor).backward()
    if factor == 1:
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(net.parameters(), 0.5)
    scaler.step(optimizer)
    scaler.update()
    print(scaler.get_scale(), len(optimizer.state), digest(*net.parameters()))
print(scaler.state_dict())
