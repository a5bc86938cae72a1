import torch
import torch.nn.functional as F
from torch import nn


class AverageMeter:
    def __init__(self):
        self.sum, self.count = 0, 0

    def update(self, value, n=1):
        self.sum += value * n
        self.count += n


model = nn.Sequential(nn.Linear(64, 512), nn.ReLU(), nn.Linear(512, 10)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
data = [(torch.randn(256, 64), torch.randint(10, (256,))) for _ in range(5)]
for epoch in range(3):
    train_loss, val_loss = AverageMeter(), AverageMeter()
    for x, y in data:
        loss = F.cross_entropy(model(x.cuda()), y.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        train_loss.update(loss.item(), len(x))
    for x, y in data:
        loss = F.cross_entropy(model(x.cuda()), y.cuda())
        val_loss.update(loss, len(x))
    print(f"{train_loss.sum / train_loss.count:.3f} {val_loss.sum / val_loss.count:.3f}")
