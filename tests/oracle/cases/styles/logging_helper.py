import torch
from torch import nn


def record(log, value):
    log.append(value)


model = nn.Sequential(nn.Linear(32, 1024), nn.ReLU(), nn.Linear(1024, 1)).cuda()
train_log, val_log = [], []
for step in range(6):
    loss = model(torch.randn(256, 32).cuda()).abs().mean()
    loss.backward()
    record(train_log, loss.item())
    record(val_log, model(torch.randn(256, 32).cuda()).abs().mean())
print(len(train_log), len(val_log))
