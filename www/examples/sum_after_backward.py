# The famous `total += loss`, but after backward().
# Backward has freed the saved tensors, so GPU memory stays
# flat. What piles up is graph nodes, in host RAM.
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Linear(16, 1024), nn.ReLU(), nn.Linear(1024, 10)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
x = torch.randn(128, 16).cuda()
y = torch.randint(0, 10, (128,)).cuda()

total = 0
for step in range(30):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(x), y)
    loss.backward()
    optimizer.step()
    total += loss

print(f"mean loss: {total / 30:.4f}")
