from collections import defaultdict

import torch
import torch.nn.functional as F
from torch import nn


class Trainer:
    def __init__(self):
        self.model = nn.Sequential(nn.Embedding(100, 128), nn.Tanh(), nn.Linear(128, 100)).cuda()
        self.optimizer = torch.optim.Adam(self.model.parameters())
        self.history = defaultdict(list)

    def step(self, tokens):
        logits = self.model(tokens)
        loss = F.cross_entropy(logits.flatten(0, 1), tokens.flatten())
        entropy = -(logits.softmax(-1) * logits.log_softmax(-1)).sum(-1).mean()
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.history["loss"].append(loss.item())
        self.history["entropy"].append(entropy)

    def fit(self, lengths):
        for length in lengths:
            self.step(torch.randint(100, (32, length)).cuda())


trainer = Trainer()
trainer.fit([40, 17, 33, 64, 21, 50, 12, 29])
print(len(trainer.history["entropy"]))
