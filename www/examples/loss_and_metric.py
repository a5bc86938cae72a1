# A loss and a score are summed, and backward never runs.
# Each sum keeps every step's graph, so fixing one of the
# two still leaves a leak.
import torch
import torch.nn.functional as F
from torch import nn


def overlap(logits, mask):
    probs = logits.sigmoid()
    shared = (probs * mask).sum()
    return 2 * shared / (probs.sum() + mask.sum())


torch.manual_seed(0)
model = nn.Linear(32, 1024).cuda()
x = torch.randn(256, 32).cuda()
mask = torch.randint(0, 2, (256, 1024)).float().cuda()

loss_sum, score_sum = 0, 0
for step in range(16):
    logits = model(x)
    loss = F.binary_cross_entropy_with_logits(logits, mask)
    loss_sum += loss
    score_sum += overlap(logits, mask)

print(f"loss {loss_sum / 16:.4f}")
print(f"score {score_sum / 16:.4f}")
