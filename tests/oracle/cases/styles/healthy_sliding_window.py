import torch
from torch import nn

model = nn.Linear(512, 512).cuda()
window, results = [], []
with torch.no_grad():
    for _ in range(12):
        out = model(torch.randn(512, 512).cuda())
        window.append(out)
        window = window[-8:]
        results.append(torch.stack(window).mean(0).cpu())
print(torch.cat(results).shape)
