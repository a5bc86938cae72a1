import matplotlib.pyplot as plt
import numpy as np
import torch
import torchvision
from torch import nn
from tqdm import tqdm

to_tensor = torchvision.transforms.ToTensor()
sets = {train: torchvision.datasets.CIFAR10("data", train=train, transform=to_tensor) for train in (True, False)}
loaders = {train: torch.utils.data.DataLoader(data, batch_size=16, num_workers=2) for train, data in sets.items()}
net = nn.Sequential(nn.Conv2d(3, 8, 3, stride=2), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(1800, 10))
net.cuda()
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.Adam(net.parameters())
scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, epochs=200, steps_per_epoch=len(loaders[True]))

curve = []
for epoch in range(200):
    losses = []
    for x, y in tqdm(loaders[True]):
        loss = criterion(net(x.cuda()), y.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        scheduler.step()
        losses.append(loss.item())
    curve.append(np.mean(losses))
    correct = 0
    with torch.no_grad():
        for x, y in loaders[False]:
            correct += (net(x.cuda()).argmax(1).cpu() == y).sum().item()
    print(f"epoch {epoch}: accuracy {correct / len(sets[False]):.1%}")
plt.plot(curve)
plt.show()
