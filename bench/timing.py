"""Times one engine on one workload, in a process of its own, and prints the figures as JSON."""

import json
import re
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.engines import ENGINES

SAMPLES, SAMPLE_SECONDS = 11, 0.04
TOLERANCE = 1e-3


def microseconds(call: Callable[[], object]) -> float:
    """The median of several samples, after as many calls as it takes to fill one."""
    count = 1
    while timeit.timeit(call, number=count) < SAMPLE_SECONDS:
        count *= 2
    return statistics.median(timeit.repeat(call, number=count, repeat=SAMPLES)) / count * 1e6


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def read_data(folder: Path) -> tuple[list[np.ndarray], np.ndarray]:
    data = dict(np.load(folder / "data.npz"))
    answer = data.pop("answer")
    return list(data.values()), answer


def measure(engine: str, folder: Path) -> dict[str, float]:
    inputs, expected = read_data(folder)
    resident, start = megabytes("VmRSS"), time.perf_counter()
    answer, call = ENGINES[engine](folder, inputs)
    first = time.perf_counter() - start
    np.testing.assert_allclose(
        answer, expected, TOLERANCE, TOLERANCE * np.sqrt(np.mean(expected**2))
    )
    return {"us": microseconds(call), "first_ms": first * 1e3, "mb": megabytes("VmHWM") - resident}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], Path(sys.argv[2]))))
