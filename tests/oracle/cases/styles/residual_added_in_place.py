import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(32, 32)

    def forward(self, x):
        h = torch.relu(self.fc(x))
        h += x
        return h


model = nn.Sequential(Block(), Block()).cuda()
for _ in range(3):
    model(torch.randn(8, 32, device="cuda")).sum().backward()
