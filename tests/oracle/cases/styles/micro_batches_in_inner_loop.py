import torch
from torch import nn

model = nn.Sequential(nn.Linear(32, 1024), nn.GELU(), nn.Linear(1024, 1)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(3):
    loss = 0
    for part in torch.randn(2048, 32).chunk(8):
        loss += model(part.cuda()).pow(2).mean()
    optimizer.zero_grad()
    (loss / 8).backward()
    optimizer.step()
