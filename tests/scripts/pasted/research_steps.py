import argparse
import logging
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=600_000)
parser.add_argument("--eval-every", type=int, default=500)
parser.add_argument("--width", type=int, default=128)
args = parser.parse_args()
logging.basicConfig(level=logging.INFO)


@dataclass
class Report:
    scores: list = field(default_factory=list)


def batch():
    tokens = torch.randint(500, (16, 33), device="cuda")
    return tokens[:, :-1], tokens[:, 1:]


def loss_of(model):
    x, y = batch()
    return F.cross_entropy(model(x).transpose(1, 2), y)


def evaluate(model, report):
    for _ in range(200):
        report.scores.append(loss_of(model))


def main():
    model = nn.Sequential(nn.Embedding(500, args.width), nn.GELU(), nn.Linear(args.width, 500)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    report, step = Report(), 0
    while step < args.steps:
        loss_of(model).backward()
        optimizer.step()
        optimizer.zero_grad()
        step += 1
        if step % args.eval_every == 0:
            evaluate(model, report)
            logging.info("step %d: %.3f", step, sum(report.scores[-200:]) / 200)


if __name__ == "__main__":
    main()
