# The loss is detached, and memory still grows. The scalar
# that mse_loss returns sits in a buffer as big as its
# input, and .detach() shares that buffer. Try .item().
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 1024)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
x = torch.randn(512, 8).cuda()
target = torch.rand(512, 1024).cuda()

history = []
for step in range(24):
    optimizer.zero_grad()
    loss = F.mse_loss(model(x), target)
    loss.backward()
    optimizer.step()
    history.append(loss.detach())

print("bytes behind one loss:", loss.untyped_storage().nbytes())
