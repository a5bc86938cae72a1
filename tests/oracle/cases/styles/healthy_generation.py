import torch
from torch import nn

model = nn.Sequential(nn.Embedding(500, 64), nn.Linear(64, 500)).cuda()
tokens = torch.zeros(16, 1, dtype=torch.long).cuda()
with torch.no_grad():
    for _ in range(20):
        logits = model(tokens)
        tokens = torch.cat([tokens, logits[:, -1].argmax(-1, keepdim=True)], dim=1)
print(tokens.shape)
