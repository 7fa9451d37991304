"""Times the table of ops beside libtensorflow: python -m bench.ops [FAMILY...] [-k TEXT] [--all].

Each line's inputs are fed, and its outputs fetched, by one TF_SessionRun with default settings. The
small inputs are those of VALUES, and the large ones those of large(). The figures include the cost
of a call through ctypes, about a microsecond.
"""

import argparse
import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tools import abi

# The libraries take turns, so that a slow spell of the machine reaches both.
TURNS, SAMPLES, SAMPLE_SECONDS = 3, 5, 0.002
TOLERANCE = 1e-3  # Long sums differ by their order.


@dataclass
class Timing:
    name: str
    ours: float
    theirs: float

    @property
    def speedup(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        return f"{self.speedup:7.2f}x {self.ours:10.1f} {self.theirs:10.1f}  {self.name}"


def microseconds(call: Callable[[], None]) -> float:
    """The median of several samples, each of as many calls as fit in its time."""

    def sample() -> float:
        count, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < SAMPLE_SECONDS:
            call()
            count += 1
        return elapsed / count * 1e6

    return statistics.median(sample() for _ in range(SAMPLES))


def measure(name: str, line: tuple[Any, ...], libraries: list[abi.Library], check: bool) -> Timing:
    oracle = importlib.import_module("oracle")
    function, *inputs = line
    model = oracle.Model(
        function, [np.array(x, np.int32) if isinstance(x, list) else x for x in inputs]
    )
    sessions = [abi.Session(library, model.bytes) for library in libraries]
    answers = [session.run(model.fetches, model.feeds) for session in sessions]
    times: list[list[float]] = [[] for _ in sessions]
    for session, turns in list(zip(sessions, times, strict=True)) * TURNS:
        with session.bound(model.fetches, model.feeds) as call:
            turns.append(microseconds(call))
    for got, want in zip(*answers, strict=True) if check else ():
        oracle.assert_close(got, want, TOLERANCE if want.dtype.itemsize > 2 else None)
    return Timing(name, *map(statistics.median, times))


def report(title: str, timings: list[Timing], everything: bool) -> Iterator[str]:
    mean = statistics.geometric_mean(timing.speedup for timing in timings)
    yield f"{title}: {mean:.2f}x libtensorflow's speed, by the geometric mean of {len(timings)}"
    yield f"{'':8} {'Runnel µs':>10} {'theirs µs':>10}"
    yield from map(str, sorted(timings, key=lambda t: t.speedup)[: None if everything else 10])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="modules of tests/cases (default: all)")
    parser.add_argument("-k", default="", help="only lines whose names hold this text")
    parser.add_argument("--only", choices=["small", "large"], help="only inputs of this size")
    parser.add_argument("--all", action="store_true", help="list every line, not the ten worst")
    arguments = parser.parse_args()

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if arguments.families:
        os.environ["RUNNEL_FAMILIES"] = ",".join(arguments.families)
    sys.path.insert(0, str(abi.ROOT / "tests"))
    cases = importlib.import_module("cases")  # It loads what the real library depends on.
    build = abi.ROOT / os.environ.get("RUNNEL_BUILD", "build")
    libraries = [
        abi.Library(build / "lib/libtensorflow.so.2"),
        abi.Library(abi.tensorflow_library()),
    ]

    tables = {
        "small": lambda: cases.VALUES,
        "large": lambda: cases.gather(lambda module: getattr(module, "large", dict)()),
    }
    failed = False
    for size in [arguments.only] if arguments.only else tables:
        timings = []
        for name, line in tables[size]().items():
            if arguments.k not in name:
                continue
            try:
                timings.append(measure(name, line, libraries, check=size == "large"))
            except (AssertionError, abi.StatusError) as error:
                print(f"{size} {name} failed: {error}", file=sys.stderr)
                failed = True
        if timings:
            print(*report(size, timings, arguments.all), "", sep="\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
