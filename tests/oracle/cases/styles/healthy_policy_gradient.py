import torch
from torch import nn

policy = nn.Sequential(nn.Linear(8, 512), nn.Tanh(), nn.Linear(512, 2)).cuda()
optimizer = torch.optim.Adam(policy.parameters())
for length in (4, 6, 9, 12):
    log_probs = []
    for _ in range(length):
        log_probs.append(policy(torch.randn(256, 8).cuda()).log_softmax(1)[:, 0].mean())
    optimizer.zero_grad()
    (-torch.stack(log_probs).sum()).backward()
    optimizer.step()
