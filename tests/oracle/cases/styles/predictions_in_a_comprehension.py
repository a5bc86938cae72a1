import torch
from torch import nn

model = nn.Sequential(nn.Linear(32, 1024), nn.GELU(), nn.Linear(1024, 4)).cuda().eval()
batches = torch.randn(2048, 32).split(256)
outputs = [model(batch.cuda()) for batch in batches]
print(torch.cat(outputs).argmax(1).shape)
