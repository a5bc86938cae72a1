import torch
from torch import nn


def report(tag):
    print(tag, f"requested={torch.cuda.memory_stats()['requested_bytes.all.current']}")


def digest(*tensors):
    # Weighted by position, so that a misplaced element shows.
    values = [v for t in tensors for v in t.detach().cpu().reshape(-1).tolist()]
    return f"{sum(abs(v) * (i % 13 + 1) * (0.5 if v < 0 else 1) for i, v in enumerate(values)):.4e}"


def show(name):
    return lambda module, *groups: print(name, [[None if g is None else digest(g) for g in group] for group in groups])


torch.manual_seed(0)
net = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 4)).cuda()
x = torch.randn(32, 8).cuda()
handles = [
    net.register_forward_pre_hook(lambda module, args: args[0] * 2),
    net.register_forward_pre_hook(lambda module, args, kwargs: print("first", kwargs), prepend=True, with_kwargs=True),
    net[1].register_forward_hook(lambda module, args, output: output.sin()),
    net[0].register_full_backward_hook(show("input_layer")),
    net[1].register_backward_hook(show("last_node")),
    net[2].register_full_backward_pre_hook(lambda module, grads: (grads[0] * 3,)),
    net[2].register_full_backward_hook(show("output_layer")),
]
for _ in range(2):
    loss = net(x).square().sum()
    report("forward")
    loss.backward()
    report(f"backward {digest(net[0].weight.grad)}")
    for handle in handles:
        handle.remove()
