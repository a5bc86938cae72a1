import torch
import torch.nn.functional as F
from torch import nn

cell, head = nn.GRUCell(8, 64).cuda(), nn.Linear(64, 8).cuda()
optimizer = torch.optim.Adam([*cell.parameters(), *head.parameters()])
for _ in range(4):
    hidden, loss = torch.zeros(512, 64).cuda(), 0
    for x in torch.randn(10, 512, 8).cuda():
        hidden = cell(x, hidden)
        loss = loss + F.mse_loss(head(hidden), x)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
