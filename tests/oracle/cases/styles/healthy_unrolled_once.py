import torch
from torch import nn

cell = nn.RNNCell(8, 512).cuda()
hidden = torch.zeros(512, 512).cuda()
for x in torch.randn(8, 512, 8).cuda():
    hidden = cell(x, hidden)
hidden.sum().backward()
