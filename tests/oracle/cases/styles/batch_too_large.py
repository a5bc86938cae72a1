import torch
from torch import nn

BATCH_SIZE = 400_000
model = nn.Sequential(nn.Linear(64, 4096), nn.ReLU(), nn.Linear(4096, 4096), nn.ReLU(), nn.Linear(4096, 1)).cuda()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(3):
    optimizer.zero_grad()
    model(torch.randn(BATCH_SIZE, 64, device="cuda")).mean().backward()
    optimizer.step()
