# The resumed run takes more memory than the first did.
# Nothing grows: the loaded checkpoint stays on the GPU,
# as a second copy of the weights.
import torch
from torch import nn


def build():
    model = nn.Linear(1024, 1024).cuda()
    return model, torch.optim.SGD(model.parameters(), 0.1)


def train(model, optimizer):
    for _ in range(5):
        optimizer.zero_grad()
        x = torch.randn(4, 1024).cuda()
        model(x).square().mean().backward()
        optimizer.step()
    print("allocated:", torch.cuda.memory_allocated())


def first_run():
    model, optimizer = build()
    train(model, optimizer)
    torch.save({"model": model.state_dict()}, "last.pt")


torch.manual_seed(0)
first_run()

model, optimizer = build()
saved = torch.load("last.pt")
model.load_state_dict(saved["model"])
train(model, optimizer)
