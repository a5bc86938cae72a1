"""memgrad's side of the compute rows: `WORKLOAD ROUNDS`. Each round prints a line. bench/inside has the peers' sides."""

import sys

import torch
import torch.nn.functional as F


def pattern(shape, scale):
    count = torch.Size(shape).numel()
    return ((torch.arange(count) % 1013 * 828 % 1013 / 1013 - 0.5) * scale).view(shape).cuda()


def layer(*shape):
    weight = pattern(shape, 2 / torch.Size(shape[1:]).numel() ** 0.5)
    return [weight.requires_grad_(), pattern(shape[:1], 0.1).requires_grad_()]


def mlp(x, layers):
    for weights in layers[:-1]:
        x = F.relu(F.linear(x, *weights))
    return F.linear(x, *layers[-1])


def cnn(x, layers):
    for weights in layers[:-1]:
        x = F.max_pool2d(F.relu(F.conv2d(x, *weights, padding=1)), 2)
    return F.linear(x.flatten(1), *layers[-1])


def transformer(x, layers):
    for at in (0, 4):
        qkv, out, up, down = layers[at : at + 4]
        q, k, v = [part.view(8, 64, 4, 16).transpose(1, 2) for part in F.linear(F.layer_norm(x, [64]), *qkv).split(64, 2)]
        x = x + F.linear(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(8, 64, 64), *out)
        x = x + F.linear(F.gelu(F.linear(F.layer_norm(x, [64]), *up), approximate="tanh"), *down)
    return F.linear(x.mean(1), *layers[-1])


MODELS = {
    "mlp": (mlp, (64, 784), [(256, 784), (256, 256), (10, 256)]),
    "cnn": (cnn, (32, 1, 28, 28), [(16, 1, 3, 3), (32, 16, 3, 3), (10, 1568)]),
    "transformer": (transformer, (8, 64, 64), [(192, 64), (64, 64), (256, 64), (64, 256)] * 2 + [(10, 64)]),
}

name, rounds = sys.argv[1], int(sys.argv[2])
if name in MODELS:
    model, shape, shapes = MODELS[name]
    x, y = pattern(shape, 2), (torch.arange(shape[0]) % 10).cuda()
    layers = [layer(*shape) for shape in shapes]
    optimizer = torch.optim.Adam([tensor for weights in layers for tensor in weights])
    for _ in range(rounds):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x, layers), y)
        loss.backward()
        optimizer.step()
        print(f"{loss.item():.6f}")
else:
    a, b = [pattern((int(name), int(name)), scale) for scale in (1, 2)]
    for _ in range(rounds):
        print(f"{(a @ b)[0, 0].item():.6f}")
