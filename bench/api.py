"""Times small calls of the C ABI on Runnel and on libtensorflow: python -m bench.api"""

import ctypes as c
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tools import abi

BUILD = abi.ROOT / "build/lib"
CALLS = ["eager op", "assign_add", "function call", "partial run", "build 10,000 nodes"]
# libtensorflow takes minutes over the larger.
GROWTH = {250: True, 1000: True, 16000: False}


def measure(library: Path, is_real: bool) -> dict[str, float]:
    """In a process of its own, since the timing code binds to the library that is loaded."""
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    if is_real:
        import tensorflow  # noqa: F401  (It loads what the library depends on.)
    c.CDLL(str(library), c.RTLD_GLOBAL)
    time_call = c.CDLL(str(BUILD / "libapi_calls.so")).TimeCall
    time_call.restype, time_call.argtypes = c.c_double, [c.c_char_p, c.c_int, c.c_double]
    times = {name: time_call(name.encode(), 0, 0.5) for name in CALLS}
    for nodes, in_both in GROWTH.items():
        if in_both or not is_real:
            times[f"add a node and run, of {nodes:,}"] = time_call(b"grow", nodes, 0.2) / nodes
    if failed := [name for name, time in times.items() if time < 0]:
        raise RuntimeError(f"{failed} failed in {library}")
    return times


def main() -> None:
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        ours = pool.submit(measure, BUILD / "libtensorflow.so.2", False).result()
        real = pool.submit(measure, abi.tensorflow_library(), True).result()
    print(f"{'microseconds':32}{'Runnel':>12}{'libtensorflow':>15}{'speed':>9}")
    for name, time in ours.items():
        theirs = f"{real[name]:15,.2f}{real[name] / time:8.1f}x" if name in real else ""
        print(f"{name:32}{time:12,.2f}{theirs}")


if __name__ == "__main__":
    main()
