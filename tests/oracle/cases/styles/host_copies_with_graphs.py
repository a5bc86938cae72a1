import torch
import torch.nn.functional as F
from torch import nn

model = nn.Sequential(nn.Linear(32, 256), nn.ReLU(), nn.Linear(256, 10)).cuda()
predictions = []
for step in range(6):
    logits = model(torch.randn(256, 32).cuda())
    F.cross_entropy(logits, torch.randint(10, (256,)).cuda()).backward()
    predictions.append(logits.cpu())
print(torch.cat(predictions).shape)
