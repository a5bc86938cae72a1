import torch
from torch import nn


def watch(model, batch):
    model.register_forward_hook(lambda module, inputs, output: seen.add(len(batch)))


model, seen = nn.Linear(1024, 4).cuda(), set()
for step in range(6):
    x = torch.randn(256, 1024).cuda()
    watch(model, x)
    model(x).sum().backward()
