import copy
from collections import deque

import torch
import torch.nn.functional as F
from torch import nn


def evaluate(model, batches):
    predictions = []
    with torch.no_grad():
        for x, _ in batches:
            predictions.append(model(x.cuda()).argmax(1))
    return torch.cat(predictions)


model = nn.Sequential(nn.Linear(256, 1024), nn.ReLU(), nn.Linear(1024, 10)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
data = [(torch.randn(n, 256), torch.randint(10, (n,))) for n in (128, 128, 128, 128, 50)]
losses, recent, best = [], deque(maxlen=100), None
for epoch in range(4):
    for x, y in data:
        logits = model(x.cuda())
        loss = F.cross_entropy(logits, y.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
        recent.append(logits.detach())
    best = copy.deepcopy(model.state_dict())
    evaluate(model, data)
model.load_state_dict(best)
print(torch.stack(losses).mean().item(), evaluate(model, data).shape)
