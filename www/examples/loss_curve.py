# Training is flat, and memory jumps once an epoch. The
# loss over all of the data goes into `curve` with its
# graph, which no backward frees.
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(
    nn.Linear(16, 512), nn.ReLU(), nn.Linear(512, 4)
).cuda()
optimizer = torch.optim.Adam(net.parameters())
xs = torch.randn(1536, 16).cuda()
ys = torch.randint(0, 4, (1536,)).cuda()

curve = torch.zeros(6)
for epoch in range(6):
    for x, y in zip(xs.split(512), ys.split(512), strict=True):
        optimizer.zero_grad()
        F.cross_entropy(net(x), y).backward()
        optimizer.step()
    net.eval()
    curve[epoch] = F.cross_entropy(net(xs), ys)
    net.train()

print(f"last loss: {curve[-1].item():.4f}")
