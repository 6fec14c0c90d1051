#!/usr/bin/env python3
"""Time and memory on awkward inputs of a usual size, and of ten times that. Arguments pick shapes by name."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

from measure import ROOT, Job, cuwhy, interleave, judge

TESTS = ROOT / "crates/cuwhy/tests"
# Ten times this is still read whole: a longer log is thinned out first, which would hide what grows.
USUAL_BYTES = 100_000
# Ten for linear growth, with room for noise and caches. Quadratic growth gives up to a hundred.
MOST_GROWTH = 15

Shape = Callable[[int], str]


def filled(pieces: Iterable[str], size: int) -> str:
    text = []
    for piece in pieces:
        text.append(piece)
        if (size := size - len(piece)) <= 0:
            break
    return "".join(text)


def repeat(piece: str, before: str = "", after: str = "") -> Shape:
    """`piece` again and again, with a new number for each `@`."""
    return lambda size: before + filled((piece.replace("@", str(n)) for n in count()), size) + after


def every_case(size: int) -> str:
    logs = [path.read_text(errors="replace")[-1500:] + "\n" for path in sorted(TESTS.glob("cases/*/*"))]
    return filled((logs[n * 37 % len(logs)] for n in count()), size)


UNKNOWN = "nvcc fatal   : Unknown option '-fopenmp'\n"
LOGS = {
    "every case": every_case,
    "errors": repeat('k@.cu(@): error: identifier "name@" is undefined\n'),
    "header errors": repeat("/usr/include/c++/11/bits/h@.h(@): error: expected a ;\n"),
    "commands": repeat("/opt/cuda@/bin/nvcc -ccbin /opt/@/g++ -arch=sm_80 -c k@.cu\n", after=UNKNOWN),
    "failed commands": repeat("nvcc -fopt@ -c k@.cu\nnvcc fatal   : Unknown option '-fopt@'\n"),
    "failed sources": repeat('nvcc -c k@.cu\nk@.cu(1): error: identifier "__half@" is undefined\n'),
    "options": repeat(" \\\n -I/opt/cuda@/include -DA@ k@.cu", "nvcc -fopenmp", "\n" + UNKNOWN),
    "symbols": repeat("/usr/bin/ld: k@.o: undefined reference to `cublasCall@'\n"),
    "device symbols": repeat("nvlink error   : Undefined reference to '_Z1f@' in 'k@.o'\n"),
    "libraries": repeat("ImportError: libcu@.so.12: cannot open shared object file: No such file or directory\n"),
    "statuses": repeat("[rank@]: RuntimeError: CUDA error: an illegal memory access was encountered at @\n"),
    "variables": repeat("export CUDA_V@=@\nCUDA_VISIBLE_DEVICES=@\nnvidia-p@-cu12==1.@\n"),
    "prose": repeat("my gpu @ does not work with cuda and the driver fails\n"),
    "empty lines": repeat("\n", after=UNKNOWN),
    "one line": repeat("CUDA error: k@.cu(1): error: nvcc "),
    "one word": repeat("a", "error: "),
    "brackets": repeat("[(<'\\n", "nvcc error: "),
}


def snapshot(*keys: str) -> Shape:
    """A real snapshot, in which the list at `keys` has grown by copies that lie in other folders."""

    def shape(size: int) -> str:
        whole = json.loads((TESTS / "report/format-1/every-key.json").read_text())
        items: Any = whole["facts"]
        for key in keys:
            items = items[key]
        first = json.dumps(items[0])
        items += json.loads("[" + filled((first.replace('"/', f'"/{n}/') + "," for n in count()), size)[:-1] + "]")
        return json.dumps(whole)

    return shape


SNAPSHOTS = {
    name: snapshot(*name.split())
    for name in ("toolkits", "compilers", "gpus", "binaries", "loads", "machine proof cures")
}
SOURCES = {"launches": repeat("void f@(float *p) { k<<<1, 2048>>>(p); }\n", "__global__ void k(float *p) {}\n")}


def main() -> int:
    binary, met = cuwhy(), []
    commands = [(["explain"], "log", LOGS), (["doctor", "--snapshot"], "json", SNAPSHOTS), (["lint"], "cu", SOURCES)]
    with tempfile.TemporaryDirectory() as folder:
        for command, extension, shapes in commands:
            for name, shape in shapes.items():
                if sys.argv[1:] and name not in sys.argv[1:]:
                    continue
                jobs = {}
                for times in (1, 10):
                    file = Path(folder) / f"{times}.{extension}"
                    file.write_text(shape(times * USUAL_BYTES))
                    jobs[f"{name} x{times}"] = Job([binary, *command, file], statuses=[0, 1])
                small, large = interleave(jobs, runs=3).values()
                met.append(judge(f"{name}, time", large.seconds / small.seconds, at_most=MOST_GROWTH))
                met.append(judge(f"{name}, memory", large.peak_mib / small.peak_mib, at_most=10))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
