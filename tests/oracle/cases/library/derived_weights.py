import torch
from torch import nn
from torch.func import functional_call
from torch.nn.utils import remove_spectral_norm, remove_weight_norm, spectral_norm, weight_norm
from torch.optim.swa_utils import AveragedModel, get_ema_avg_fn, get_ema_multi_avg_fn


def current():
    return torch.cuda.memory_stats()["requested_bytes.all.current"]


def total(tensors):
    return f"{sum((i + 1) * t.double().abs().sum().item() for i, t in enumerate(tensors)):.5e}"


def normalised(name, make, shape, remove):
    torch.manual_seed(0)
    x, base = torch.randn(shape).cuda(), current()
    layer = make().cuda()
    print(name, *layer.state_dict(), "built", current() - base)
    for training in (True, True, False):
        loss = (layer.train(training)(x) ** 2).sum()
        print(" ", type(layer.weight.grad_fn).__name__, total([loss]), "forward", current() - base, end=" ")
        loss.backward()
        print(total(p.grad for p in layer.parameters()), "backward", current() - base)
    slope = torch.autograd.grad((layer(x) ** 2).sum(), list(layer.parameters()), create_graph=True)
    print("  recorded", total(slope), current() - base)
    del loss, slope
    print("  removed", *remove(layer).state_dict(), total([layer(x)]), current() - base)


torch.nn.functional.linear(*[torch.ones(s).cuda().requires_grad_() for s in ((4, 4), (4, 4), 4)]).sum().backward()
normalised("spectral_linear", lambda: spectral_norm(nn.Linear(6, 9)), (5, 6), remove_spectral_norm)
normalised(
    "spectral_transposed",
    lambda: spectral_norm(nn.ConvTranspose2d(3, 4, 2), n_power_iterations=2),
    (2, 3, 5, 5),
    remove_spectral_norm,
)
for dim in (0, 1, 2, None):
    normalised(f"weight_dim_{dim}", lambda: weight_norm(nn.Conv1d(3, 4, 2), dim=dim), (2, 3, 7), remove_weight_norm)


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 6), nn.BatchNorm1d(6), nn.Tanh(), nn.Linear(6, 6)).cuda()


def adapt():
    model, x, base = network(), torch.randn(5, 6).cuda(), current()
    model[3].weight = model[0].weight
    fast = {name: p * 0.5 for name, p in model.named_parameters()}
    loss = functional_call(model, (fast, dict(model.named_buffers())), x, strict=True).pow(2).sum()
    print("functional_call", total([loss]), current() - base, type(model[3].weight).__name__)
    loss.backward()
    print(total(p.grad for p in model.parameters()), total(model.buffers()))
    print(total([functional_call(model, {"0.weight": fast["0.weight"]}, (x,), tie_weights=False)]))
    try:
        functional_call(model, fast, x, strict=True)
    except RuntimeError:
        print("missing buffers")


def average(name, **options):
    model, x, base = network(), torch.randn(5, 6).cuda(), current()
    averaged = AveragedModel(model, **options)
    for _ in range(4):
        with torch.no_grad():
            model(x)
            for p in model.parameters():
                p.mul_(1.5)
        averaged.update_parameters(model)
    print(name, total(averaged.state_dict().values()), averaged.n_averaged.item(), current() - base)


def descend(kind, **options):
    model, x = network()[2:], torch.randn(5, 6).cuda()
    base, optimizer = current(), kind(model.parameters(), lr=0.05, **options)
    for _ in range(9):
        model(x).pow(2).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    state = optimizer.state_dict()
    print(kind.__name__, total(model.parameters()), current() - base, *state["state"][0], *state["param_groups"][0])


adapt()
average("swa")
average("swa_on_host", device="cpu")
average("ema", multi_avg_fn=get_ema_multi_avg_fn(0.8), use_buffers=True)
average("ema_each", avg_fn=get_ema_avg_fn(0.8))
for kind in (torch.optim.Adamax, torch.optim.NAdam, torch.optim.RAdam):
    descend(kind)
    descend(kind, weight_decay=0.3, maximize=True, foreach=False)
    if kind is not torch.optim.Adamax:
        descend(kind, weight_decay=0.3, decoupled_weight_decay=True)
