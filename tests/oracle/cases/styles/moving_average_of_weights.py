import torch
from torch import nn

model = nn.Linear(64, 64).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
shadow = {name: p.detach().clone() for name, p in model.named_parameters()}
step = 0
while step < 8:
    optimizer.zero_grad()
    model(torch.randn(16, 64).cuda()).pow(2).mean().backward()
    optimizer.step()
    for name, p in model.named_parameters():
        shadow[name] = 0.99 * shadow[name] + 0.01 * p
    step += 1
