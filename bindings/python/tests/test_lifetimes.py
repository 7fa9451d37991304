import gc
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import runnel
from runnel import errors

X = np.ones((100, 3), np.float32)
FOREVER = 2**62


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) / 256


def growth(action, times):
    for _ in range(times // 10):
        action()
    before = megabytes()
    for _ in range(times):
        action()
    return megabytes() - before


def test_memory_stays_flat(folder, model):
    def fail():
        try:
            model(x=X.T, n=1)
        except runnel.Error:
            return
        pytest.fail("the shape is wrong")

    censor = model.signatures["censor"]
    gc.disable()  # Dropping is enough.
    try:
        assert growth(lambda: model(x=X, n=1), 100_000) < 1
        assert growth(lambda: censor(["a long text, which is on the heap: 1"]), 100_000) < 1
        assert growth(fail, 20_000) < 1
        assert growth(lambda: runnel.load(folder)(x=X, n=1), 200) < 2
    finally:
        gc.enable()


def test_a_closed_model_is_an_error(folder):
    with runnel.load(folder) as model:
        signature = model.signatures["same"]
        signature(1)
    model.close()
    for use in (lambda: model(x=X, n=1), lambda: signature(1), lambda: model.session.run("x")):
        with pytest.raises(errors.CancelledError, match="closed"):
            use()


def test_a_signature_keeps_its_model(folder):
    signature = runnel.load(folder).signatures["count"]
    gc.collect()
    assert signature(3) == {"n": 3}


def test_other_threads_run_during_a_call_and_can_close_its_model(folder):
    model = runnel.load(folder, timeout=30)  # Which ends the call if it keeps the GIL.
    threading.Timer(0.1, model.close).start()
    with pytest.raises(errors.CancelledError):
        model.signatures["count"](FOREVER)


def test_threads_share_a_model(model):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda n: model(x=np.full((n % 7, 3), n), n=n), range(2000))
    for n, result in enumerate(results):
        assert (result["next"], result["scaled"].tolist()) == (n + 1, [[2 * n] * 3] * (n % 7))


def test_a_model_works_after_fork(model):
    large = np.ones((1 << 18, 3), np.float32)
    model(x=large, n=1)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(int(model(x=large, n=1)["scaled"][-1, -1])), daemon=True
    )
    child.start()
    child.join(30)
    assert child.exitcode == 2


DAEMONS = """
import sys, threading, time, runnel
count = runnel.load(sys.argv[1]).signatures["count"]
def serve(limit):
    while True:
        count(limit)
for limit in (1, 10_000, 2**62):
    threading.Thread(target=serve, args=[limit], daemon=True).start()
time.sleep(0.1)
"""


def test_python_exits_quietly_while_daemon_threads_are_in_calls(folder):
    for _ in range(10):
        done = subprocess.run(
            [sys.executable, "-c", DAEMONS, folder], capture_output=True, timeout=60
        )
        assert (done.returncode, done.stdout + done.stderr) == (0, b"")
