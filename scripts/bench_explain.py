#!/usr/bin/env python3
"""Measures what explaining a leak of 10,000 steps costs, against one of 1,000.

usage: scripts/bench_explain.py [MEMGRAD]    Exits with 1 if time or memory grows more than 12 times.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MOST = 12
SCRIPT = """\
import torch
from torch import nn

model = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 1)).cuda()
x = torch.randn(64, 32).cuda()
total = 0
for step in range({steps}):
    total += model(x).mean()
"""


def measure(memgrad: str, steps: int, compute: str) -> tuple[float, float]:
    """CPU seconds and peak MiB of one diagnosis, with the proof of its fix."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "leak.py")
        script.write_text(SCRIPT.format(steps=steps))
        command = [memgrad, "explain", "--full", "--json", "--compute", compute, str(script)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert process.stdout
        [finding] = json.load(process.stdout)["findings"]
        _, _, usage = os.wait4(process.pid, 0)
    assert finding["kind"] == "device-growth" and finding["fixed_source"], finding
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> int:
    memgrad = sys.argv[1] if len(sys.argv) > 1 else "target/release/memgrad"
    ratios = []
    for compute in ("shapes", "cpu"):
        short, long = (measure(memgrad, steps, compute) for steps in (1_000, 10_000))
        for unit, before, after in zip(("s", "MiB"), short, long, strict=True):
            ratios.append(after / before)
            print(f"{compute:>6}: {before:6.1f} -> {after:6.1f} {unit:<3} x{ratios[-1]:.1f}")
    return int(max(ratios) > MOST)


if __name__ == "__main__":
    sys.exit(main())
