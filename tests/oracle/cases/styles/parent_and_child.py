import torch
from torch import nn


class Result:
    def __init__(self, owner, output):
        self.owner, self.output = owner, output


class Batch:
    def __init__(self, x):
        self.x = x.cuda()

    def run(self, model):
        self.result = Result(self, model(self.x))
        return self.result.output.mean()


model = nn.Linear(512, 512).cuda()
for step in range(8):
    Batch(torch.randn(512, 512)).run(model).backward()
