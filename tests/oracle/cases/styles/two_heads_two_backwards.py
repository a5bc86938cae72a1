import torch
from torch import nn

trunk = nn.Sequential(nn.Linear(16, 64), nn.ReLU()).cuda()
heads = nn.ModuleList([nn.Linear(64, 1), nn.Linear(64, 1)]).cuda()
optimizer = torch.optim.SGD([*trunk.parameters(), *heads.parameters()], lr=0.1)
for _ in range(4):
    optimizer.zero_grad()
    features = trunk(torch.randn(32, 16).cuda())
    heads[0](features).pow(2).mean().backward()
    heads[1](features).abs().mean().backward()
    optimizer.step()
