import argparse
import collections
import contextlib
import copy
import dataclasses
import datetime
import functools
import gc
import itertools
import json
import logging
import math
import os.path
import pathlib
import random
import sys
import time
import typing
import weakref

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--sizes", type=int, nargs="+", default=[1])
parser.add_argument("--amp", action=argparse.BooleanOptionalAction, default=True)
print(parser.parse_args(["--sizes", "2", "3", "--no-amp"]))


@dataclasses.dataclass
class Config:
    lr: float = 1e-3
    layers: typing.List[int] = dataclasses.field(default_factory=lambda: [1, 2])
    mask: typing.Optional[torch.Tensor] = None


class Batch(typing.NamedTuple):
    x: torch.Tensor | None


print(dataclasses.replace(Config(), lr=0.1), json.dumps(dataclasses.asdict(Config())), Batch(None))

window = collections.deque(maxlen=2)
watches = [weakref.ref(window.append(torch.ones(1)) or window[-1]) for _ in range(3)]
print([watch() is None for watch in watches], collections.Counter("aab"), list(collections.OrderedDict(a=1)))


@functools.lru_cache(maxsize=1)
def table(size):
    return torch.ones(size)


first = weakref.ref(table(1))
print(first() is None, table(2), first() is None, list(itertools.islice(itertools.cycle("ab"), 3)))

with contextlib.nullcontext(), contextlib.ExitStack() as stack:
    stack.enter_context(torch.no_grad())
    print(torch.is_grad_enabled(), copy.deepcopy({"w": torch.ones(1)})["w"], math.prod((2, 3)))

random.seed(1)
print(random.random(), random.sample(range(9), 3), random.gauss(0, 1))
start = time.perf_counter()
print(time.perf_counter() >= start, datetime.timedelta(seconds=75), len(datetime.datetime.now().strftime("%Y%m%d")))

logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(levelname)s %(name)s %(message)s")
logging.getLogger("train").info("loss %.2f", torch.tensor(0.5))

folder = pathlib.Path("runs") / "a"
folder.mkdir(parents=True, exist_ok=True)
(folder / "config.json").write_text(json.dumps({"lr": 0.1}))
print(json.loads((folder / "config.json").read_text()), os.path.splitext(next(folder.glob("*.json"))))

cycle = [torch.ones(1)]
cycle.append(cycle)
watch = weakref.ref(cycle[0])
del cycle
gc.collect()
print(watch(), any(torch.is_tensor(thing) for thing in gc.get_objects()))
