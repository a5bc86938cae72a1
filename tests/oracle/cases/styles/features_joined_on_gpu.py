import torch
from torch import nn

encoder = nn.Linear(64, 2048).cuda()
features = None
with torch.no_grad():
    for batch in torch.randn(1024, 64).split(128):
        out = encoder(batch.cuda())
        features = out if features is None else torch.cat([features, out])
print(features.shape)
