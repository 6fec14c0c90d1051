#!/usr/bin/env python3
"""What `cuwhy run` costs, beside CUDA_LAUNCH_BLOCKING=1 and compute-sanitizer. Needs a GPU, nvcc and PyTorch.

The programs time themselves, so start-up is left out. All stay alive and take short turns, so
that drift hits all alike; and most run in several copies, since one process is often a few percent off the next.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from measure import cuwhy, judge

WORKLOADS = Path(__file__).resolve().parent / "workloads"
SANITIZER = "compute-sanitizer"
PLAIN = "plain"
TRACED = "cuwhy run"


@dataclass(frozen=True)
class Way:
    prefix: Sequence[str]
    copies: int
    every: int = 1
    """A slow way takes its turn only in every so many rounds."""


def turn(program: subprocess.Popen[str], count: int) -> float:
    assert program.stdin and program.stdout
    print(count, file=program.stdin, flush=True)
    for line in program.stdout:
        if line.startswith("seconds "):
            return float(line.split()[1])
    sys.exit(f"{program.args!r} ended early")


def interval(ours: Sequence[Sequence[float]], plain: Sequence[Sequence[float]]) -> tuple[float, float]:
    """Where the ratio lies with 90% confidence: a bootstrap over the processes, and over the turns of each."""

    def redrawn(processes: Sequence[Sequence[float]]) -> float:
        drawn = random.choices(processes, k=len(processes))
        return statistics.median(time for turns in drawn for time in random.choices(turns, k=len(turns)))

    low, *_, high = statistics.quantiles((redrawn(ours) / redrawn(plain) for _ in range(1000)), n=20)
    return low, high


def ratio(title: str, ways: Mapping[str, Way], command: Sequence[str], count: int, rounds: int) -> float:
    """Prints each way's median time, and gives the ratio of `cuwhy run` to a plain run."""
    programs = [
        (name, subprocess.Popen([*way.prefix, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        for name, way in ways.items()
        for _ in range(way.copies)
    ]
    # The first turn loads kernels and libraries.
    with ThreadPoolExecutor(len(programs)) as pool:
        list(pool.map(lambda program: turn(program, 1), (program for _, program in programs)))
    turns: dict[subprocess.Popen[str], list[float]] = {program: [] for _, program in programs}
    for round_ in range(rounds):
        for name, program in random.sample(programs, len(programs)):
            if round_ % ways[name].every == 0:
                turns[program].append(turn(program, count))
    for program in turns:
        program.communicate()
    times = {name: [turns[program] for own, program in programs if own == name] for name in ways}
    medians = {name: statistics.median(chain(*times[name])) for name in ways}
    print(title)
    for name, median in medians.items():
        low, high = interval(times[name], times[PLAIN])
        print(f"  {name:26}{median * 1e6:12.2f} us {median / medians[PLAIN]:7.3f}x  ({low:.3f} to {high:.3f})")
    return medians[TRACED] / medians[PLAIN]


def main() -> int:
    traced = [str(cuwhy()), "run", "--output", os.devnull]
    ways = {
        PLAIN: Way([], copies=5),
        TRACED: Way([*traced, "--"], copies=5),
        "cuwhy run --no-markers": Way([*traced, "--no-markers", "--"], copies=2),
        "CUDA_LAUNCH_BLOCKING=1": Way(["env", "CUDA_LAUNCH_BLOCKING=1"], copies=1, every=4),
        SANITIZER: Way([SANITIZER], copies=1, every=30),
    }
    with tempfile.TemporaryDirectory() as folder:
        launches = f"{folder}/launches"
        subprocess.run(["nvcc", "-O2", "-arch=native", "-o", launches, WORKLOADS / "launches.cu"], check=True)
        launch = ratio("An empty launch", ways, [launches], count=2_000, rounds=40)
    met = judge("cuwhy run / plain, empty launch", launch, at_most=1.6)
    step = [sys.executable, str(WORKLOADS / "step.py")]
    small = ratio("A training step that is bound by launches, batch 32", ways, [*step, "32"], count=2, rounds=60)
    met &= judge("cuwhy run / plain, batch 32", small, at_most=1.10)
    # Each process takes some 14 GiB of GPU memory.
    few = {name: replace(way, copies=1) for name, way in ways.items() if name != SANITIZER}
    large = ratio("A training step that is bound by the GPU, batch 256", few, [*step, "256"], count=4, rounds=16)
    met &= judge("cuwhy run / plain, batch 256", large, at_most=1.10)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
