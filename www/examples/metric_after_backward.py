# Backward runs in every step, and memory still grows.
# It frees what the loss saved, and never visits the
# score's branch. Keep the loss as a tensor, and compare.
import torch
import torch.nn.functional as F
from torch import nn


def overlap(logits, mask):
    probs = logits.sigmoid()
    shared = (probs * mask).sum()
    return 2 * shared / (probs.sum() + mask.sum())


torch.manual_seed(0)
model = nn.Linear(32, 1024).cuda()
optimizer = torch.optim.Adam(model.parameters())

loss_sum, score_sum = 0, 0
for step in range(16):
    x = torch.randn(256, 32).cuda()
    mask = (torch.rand(256, 1024) > 0.5).float().cuda()
    logits = model(x)
    loss = F.binary_cross_entropy_with_logits(logits, mask)
    score_sum += overlap(logits, mask)
    loss_sum += loss.item()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

print(f"loss {loss_sum / 16:.4f}")
print(f"score {score_sum / 16:.4f}")
