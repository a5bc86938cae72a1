# Another job fills cuda:0, so the model goes on the idle
# cuda:1. Loading it runs out of memory all the same: on
# cuda:0, where the checkpoints were saved from.
import torch
from torch import nn


def half():
    return nn.Linear(4096, 4096, bias=False)


def read(name):
    return torch.load(f"{name}.pt")


# Earlier runs trained one half each, on cuda:0.
torch.save(half().to("cuda:0").state_dict(), "encoder.pt")
torch.save(half().to("cuda:0").state_dict(), "decoder.pt")
torch.cuda.empty_cache()

encoder = half().to("cuda:1")
decoder = half().to("cuda:1")
states = read("encoder"), read("decoder")
encoder.load_state_dict(states[0])
decoder.load_state_dict(states[1])
print("loaded on", encoder.weight.device)
