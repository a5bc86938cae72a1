import torch
from torch import nn


def forward(x):
    hidden = first(x).relu()
    hidden.register_hook(lambda grad: saliency.append((grad * hidden).sum().item()))
    return second(hidden)


first, second = nn.Linear(32, 1024).cuda(), nn.Linear(1024, 1).cuda()
saliency = []
for _ in range(6):
    forward(torch.randn(256, 32).cuda()).mean().backward()
