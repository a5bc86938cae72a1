# Memory climbs through forward, as each layer saves its
# output, and falls through backward, which frees them.
# Double-click a step in the chart, and point at a block.
import torch
import torch.nn.functional as F
from torch import nn

layers = []
for _ in range(10):
    layers += [nn.Linear(2048, 2048), nn.ReLU()]
model = nn.Sequential(*layers, nn.Linear(2048, 10)).cuda()
optimizer = torch.optim.Adam(model.parameters())
x = torch.randn(8192, 2048, device="cuda")
y = torch.randint(0, 10, (8192,), device="cuda")

for step in range(3):
    loss = F.cross_entropy(model(x), y)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

print("peak:", torch.cuda.max_memory_allocated(), "bytes")
