import torch
from torch import nn

lstm, head = nn.LSTM(16, 32, batch_first=True).cuda(), nn.Linear(32, 1).cuda()
optimizer = torch.optim.SGD([*lstm.parameters(), *head.parameters()], lr=0.1)
series = torch.randn(8, 30, 16).cuda()
state = None
for chunk in series.split(5, dim=1):
    out, state = lstm(chunk, state)
    loss = head(out).pow(2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
