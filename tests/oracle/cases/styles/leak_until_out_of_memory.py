import torch
from torch import nn

model = nn.Sequential(nn.Linear(8, 8192), nn.ReLU(), nn.Linear(8192, 1)).cuda()
losses = []
while True:
    loss = model(torch.ones(32768, 8, device="cuda")).mean()
    losses.append(loss)
