import copy
import gc
import io

import torch
from torch import nn


def report(tag):
    print(tag, f"requested={torch.cuda.memory_stats()['requested_bytes.all.current']}")


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm = nn.Embedding(64, 32), nn.BatchNorm1d(32)
        self.head = nn.Linear(32, 64, bias=False)
        self.head.weight = self.embed.weight
        self.gains = nn.ParameterList([torch.ones(32)])
        self.register_buffer("scratch", torch.zeros(100), persistent=False)
        self.offset = nn.Buffer(torch.zeros(32))

    def forward(self, x):
        return self.head(self.norm(self.embed(x)) * self.gains[0] + self.offset)


gc.disable()
torch.manual_seed(0)
net = Net().cuda()
print([name for name, _ in net.named_parameters()], list(net.state_dict()), sep="\n")
report("tied")
optimizer = torch.optim.Adam(net.parameters())
net(torch.arange(8).cuda()).square().mean().backward()
optimizer.step()
twin = copy.deepcopy(net)
print(twin.head.weight is twin.embed.weight, twin.embed.weight.grad)
report("copied")
twin.half()
report("halved")
del twin

file = io.BytesIO()
torch.save({"net": net.state_dict(), "optimizer": optimizer.state_dict(), "row": net.embed.weight[3]}, file)
for place in [None, "cpu", {"cuda:0": "cpu"}]:
    file.seek(0)
    saved = torch.load(file, map_location=place)
    report(f"loaded row={saved['row'].sum().item():.4f} {saved['row'].requires_grad}")
    print(net.load_state_dict(saved["net"]))
    optimizer.load_state_dict(saved["optimizer"])
    del saved
    report("dropped")

print(net.load_state_dict({"norm.extra": 1, "offset": torch.ones(32)}, strict=False).unexpected_keys)
for action in [
    lambda: net.head.load_state_dict({"weight": torch.ones(2), "bias": torch.ones(2)}),
    lambda: setattr(nn.Linear(1, 1), "weight", torch.ones(1)),
    lambda: net.missing,
    lambda: nn.Module()(),
    lambda: torch.optim.SGD([]),
]:
    try:
        action()
    except Exception as error:
        print(type(error).__name__, error)

whole = nn.Sequential(nn.Linear(2, 2))
whole.activation = torch.relu
torch.save(whole, "whole.pt")
try:
    torch.load("whole.pt")
except Exception as error:
    print(type(error).__name__, str(error)[:24])
print(torch.load("whole.pt", weights_only=False))
net = optimizer = None
report("deleted")
