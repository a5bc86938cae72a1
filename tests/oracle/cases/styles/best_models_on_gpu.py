import torch
from torch import nn

model = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 1)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
snapshots = {}
for epoch in range(5):
    for _ in range(3):
        optimizer.zero_grad()
        model(torch.randn(16, 512).cuda()).pow(2).mean().backward()
        optimizer.step()
    snapshots[epoch] = {name: value.clone() for name, value in model.state_dict().items()}
model.load_state_dict(snapshots[2])
