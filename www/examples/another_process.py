# This script ran well until Ctrl+Z, and now it can't be
# resumed. Ctrl+Z only suspends a process, which keeps its
# GPU memory. To end that process here, press "1 GPU,
# shared" above, and set what others hold to 0.
import torch
from torch import nn


def build():
    layers = [nn.Linear(1024, 4096), nn.GELU()]
    return nn.Sequential(*layers, nn.Linear(4096, 1024))


# What the first run left on disk.
torch.save(build().state_dict(), "last.pt")

model = build().cuda()
model.load_state_dict(torch.load("last.pt", "cpu"))
optimizer = torch.optim.Adam(model.parameters())
for _ in range(8):
    x = torch.randn(32768, 1024, device="cuda")
    optimizer.zero_grad()
    model(x).square().mean().backward()
    optimizer.step()

print("reserved:", torch.cuda.memory_reserved() >> 20, "MiB")
