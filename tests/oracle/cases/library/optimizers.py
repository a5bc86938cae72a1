import torch
from torch import nn, optim
from torch.optim import lr_scheduler as schedule


def report(tag):
    print(tag, f"requested={torch.cuda.memory_stats()['requested_bytes.all.current']}")


def digest(*tensors):
    # Weighted by position, so that a misplaced element shows.
    values = [v for t in tensors for v in t.detach().cpu().reshape(-1).tolist()]
    return f"{sum(abs(v) * (i % 13 + 1) * (0.5 if v < 0 else 1) for i, v in enumerate(values)):.4e}"


for kind, options in [
    (optim.SGD, dict(lr=0.1, momentum=0.9, dampening=0.2, weight_decay=0.1, maximize=True)),
    (optim.SGD, dict(lr=0.1, momentum=0.9, nesterov=True)),
    (optim.SGD, dict(lr=0.1, momentum=0.9, fused=True)),
    (optim.Adam, dict(lr=0.1, amsgrad=True, weight_decay=0.1, betas=(0.5, 0.6))),
    (optim.RMSprop, dict(momentum=0.5, centered=True, weight_decay=0.1)),
    (optim.Adagrad, dict(lr=0.1, lr_decay=0.5, initial_accumulator_value=0.1)),
    (optim.Adadelta, dict(lr=20.0, weight_decay=0.1)),
]:
    for foreach in [None] if "fused" in options else [True, False]:
        torch.manual_seed(0)
        net, x = nn.Linear(6, 5).cuda(), torch.randn(9, 6).cuda()
        optimizer = kind(net.parameters(), foreach=foreach, **options)
        for _ in range(3):
            optimizer.zero_grad(set_to_none=False)
            net(x).square().mean().backward()
            nn.utils.clip_grad_value_(net.parameters(), 0.2)
            optimizer.step()
        report(f"{kind.__name__} {digest(*net.parameters())} {digest(net.weight.grad)}")


def warm_then_cool(o):
    return schedule.SequentialLR(o, [schedule.LinearLR(o, 0.1, total_iters=3), schedule.CosineAnnealingLR(o, 4)], [3])


for make in [
    warm_then_cool,
    lambda o: schedule.ChainedScheduler([schedule.ConstantLR(o, 0.5, 3), schedule.ExponentialLR(o, 0.9)]),
    lambda o: schedule.PolynomialLR(o, 6, 2),
    lambda o: schedule.MultiplicativeLR(o, lambda epoch: 0.8),
    lambda o: schedule.CosineAnnealingWarmRestarts(o, 2, 2, 0.01),
    lambda o: schedule.CyclicLR(o, 0.1, 0.5, 2, 3, mode="triangular2"),
    lambda o: schedule.OneCycleLR(o, 1.0, 12, three_phase=True, anneal_strategy="linear"),
    lambda o: schedule.ReduceLROnPlateau(o, factor=0.5, patience=1, cooldown=1),
]:
    optimizer = optim.SGD(net.parameters(), lr=1.0, momentum=0.5)
    scheduler, rates = make(optimizer), []
    for epoch in range(10):
        optimizer.step()
        scheduler.step(*[abs(epoch - 2)] * isinstance(scheduler, schedule.ReduceLROnPlateau))
        scheduler.load_state_dict(scheduler.state_dict())
        rates.append(f"{scheduler.get_last_lr()[0]:.4f}")
    print(type(scheduler).__name__, *rates, f"{optimizer.param_groups[0]['momentum']:.4f}")
