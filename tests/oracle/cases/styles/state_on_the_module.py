import torch
from torch import nn


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.state = nn.GRUCell(16, 256), None

    def forward(self, x):
        self.state = self.cell(x, self.state)
        return self.state.sum(1)


model = Stateful().cuda()
for x in torch.randn(6, 128, 16).cuda():
    model.zero_grad()
    model(x).pow(2).mean().backward(retain_graph=True)
