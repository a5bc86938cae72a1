"""`STEPS leak|fixed`: a loop whose every graph holds 272 KiB of the modelled GPU."""

import sys

import torch
from torch import nn

model = nn.Sequential(nn.Linear(64, 1024), nn.ReLU(), nn.Linear(1024, 1)).cuda()
total = 0
for step in range(int(sys.argv[1])):
    loss = model(torch.ones(64, 64, device="cuda")).mean()
    total += loss if sys.argv[2] == "leak" else loss.item()
print(f"{total:.3f}")
