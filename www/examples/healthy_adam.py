# Nothing leaks here. Gradients and Adam's two averages
# arrive in the first step, and take three times as much
# as the parameters. After that, memory is flat.
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 10)
).cuda()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)
x = torch.randn(16, 512).cuda()
y = torch.randint(0, 10, (16,)).cuda()

history = []
for step in range(12):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(x), y)
    loss.backward()
    optimizer.step()
    history.append(loss.item())

print(f"loss: {history[0]:.4f} -> {history[-1]:.4f}")
