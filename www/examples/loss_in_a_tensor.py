# `curve` looks like 20 numbers on the CPU. But assigning
# into a tensor is an op like any other: it joins `curve`
# to the graph of every loss that is stored in it.
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Linear(16, 1024), nn.ReLU(), nn.Linear(1024, 10)
).cuda()

curve = torch.zeros(20)
for step in range(20):
    x = torch.randn(512, 16).cuda()
    y = torch.randint(0, 10, (512,)).cuda()
    loss = F.cross_entropy(model(x), y)
    curve[step] = loss

print(f"mean loss: {curve.mean().item():.4f}")
print("curve has a graph:", curve.requires_grad)
