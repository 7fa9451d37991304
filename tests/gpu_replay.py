"""Runs the cases that gpu_cases.py recorded on a GPU, with TF32 off.

PYTHONPATH=. python tests/gpu_replay.py LIBRARY FILE [PROCESSES]
"""

import multiprocessing
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from closeness import assert_all_close

from tools import abi


def check(library, graph, fetches, feeds, expected):
    session = abi.Session(library, graph)
    devices = library.checked("SessionListDevices", session.handle)
    assert library.checked("DeviceListType", devices, 1) == b"GPU"
    library.DeleteDeviceList(devices)
    # The second run is by a CUDA graph. A new session restarts the random ops.
    for _ in range(1 if b"eed" in graph else 2):
        try:
            got = session.run(fetches, feeds)
        except abi.StatusError as error:
            assert isinstance(expected, int) and error.code == expected, error
        else:
            assert_all_close(got, expected)


def failures(path, cases):
    library = abi.Library(path)
    library.Runnel_EnableTensorFloat32(False)
    found = []
    for name, case in cases:
        try:
            check(library, *case)
        except Exception as error:
            found.append(f"{name}: {' '.join(str(error).split())[:600]}")
    return found


def main(path, file, processes="1"):
    cases, count = list(pickle.loads(Path(file).read_bytes()).items()), int(processes)
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
        parts = pool.map(failures, [path] * count, [cases[i::count] for i in range(count)])
        found = [line for part in parts for line in part]
    print(*found, f"{len(cases) - len(found)} passed, {len(found)} failed", sep="\n")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
