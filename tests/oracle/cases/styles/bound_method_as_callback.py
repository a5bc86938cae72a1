import torch
from torch import nn


class Result:
    def __init__(self, out):
        self.out = out
        self.callback = self.report

    def report(self):
        print(self.out.shape)


def predict():
    out = model(torch.randn(1024, 16, device="cuda"))
    return out.detach()


model = nn.Linear(16, 1024).cuda()
for step in range(10):
    Result(predict())
