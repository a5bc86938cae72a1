import torch
from torch import nn

model = nn.Sequential(nn.Linear(32, 1024), nn.ReLU(), nn.Linear(1024, 1))
total = 0
for _ in range(6):
    total += model(torch.randn(256, 32)).mean()
