# A validation loop that leaks GPU memory.
# Click .item() in the loop, and watch the chart.
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Linear(16, 1024), nn.ReLU(), nn.Linear(1024, 10)
).cuda()
model.eval()  # this does not turn autograd off

total = 0
for step in range(24):
    x = torch.randn(512, 16).cuda()
    y = torch.randint(0, 10, (512,)).cuda()
    loss = F.cross_entropy(model(x), y)
    total += loss

print(f"validation loss: {total / 24:.4f}")
print("allocated:", torch.cuda.memory_allocated(), "bytes")
