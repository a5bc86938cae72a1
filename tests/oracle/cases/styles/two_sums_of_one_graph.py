import torch
import torch.nn.functional as F
from torch import nn

model = nn.Sequential(nn.Linear(32, 2048), nn.ReLU(), nn.Linear(2048, 4)).cuda()
total, confidence = 0, 0
for _ in range(6):
    x, y = torch.randn(128, 32).cuda(), torch.randint(4, (128,)).cuda()
    logits = model(x)
    total = total + F.cross_entropy(logits, y)
    confidence += logits.softmax(1).max(1).values.mean()
print(f"{total / 6:.3f} {confidence / 6:.3f}")
