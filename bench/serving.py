"""What a server does to a session besides repeating a call. Prints microseconds, as JSON."""

import itertools
import json
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from bench.engines import RUNNEL
from bench.timing import microseconds
from bench.workloads import noise, stack
from tools import abi


def start(library: abi.Library, model: Callable[[], keras.Model]) -> abi.Session:
    """A session with y = model(x), and `assign`, which replaces the model's first weights."""
    with tf.Graph().as_default() as graph:
        network = model()
        tf.identity(network(tf.compat.v1.placeholder(tf.float32, network.input_shape, "x")), "y")
        weights = network.weights[0].value
        with tf.control_dependencies([weights.assign(weights * -1)]):
            tf.constant(0, name="assign")
        tf.group([w.value.assign(noise(*w.shape) / 20) for w in network.weights], name="init")
    session = abi.Session(library, graph.as_graph_def().SerializeToString())
    session.run([], targets=["init"])
    return session


def dense() -> keras.Model:
    return stack((100,), layers.Dense(300, "relu"), layers.Dense(300, "relu"), layers.Dense(10))


def recurrent() -> keras.Model:
    return keras.Sequential([keras.Input((None, 24)), layers.LSTM(80), layers.Dense(10)])


def in_turn(calls: Sequence[Callable[[], None]]) -> float:
    return microseconds(lambda: [call() for call in calls]) / len(calls)


def after_pauses(call: Callable[[], None]) -> float:
    times = []
    for _ in range(200):
        time.sleep(0.01)
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times)) * 1e6


def with_callers(session: abi.Session, callers: int, total: int = 8000) -> float:
    def caller(call: Callable[[], None]) -> None:
        for _ in itertools.repeat(None, total // callers):
            call()

    calls = [session.bind("y", {"x": noise(64, 100)}) for _ in range(callers)]
    with ThreadPoolExecutor(callers) as pool:
        start = time.perf_counter()
        list(pool.map(caller, calls))
        return (time.perf_counter() - start) / total * 1e6


def measure(path: Path) -> dict[str, float]:
    library = abi.Library(path)
    mlp, lstm = start(library, dense), start(library, recurrent)
    sizes = np.random.default_rng(0).permutation(100) + 1
    figures = {
        "Batch size changes on every call (1 to 100)": in_turn(
            [mlp.bind("y", {"x": noise(n, 100)}) for n in sizes]
        ),
        "Sequence length changes on every call (1 to 100)": in_turn(
            [lstm.bind("y", {"x": noise(1, n, 24)}) for n in sizes]
        ),
        **{f"{n} caller{'s' * (n > 1)} on one session": with_callers(mlp, n) for n in (1, 2, 16)},
        "A call on 1,000 rows after a pause of 10 ms": after_pauses(
            mlp.bind("y", {"x": noise(1000, 100)})
        ),
        "A weight is assigned before every call": 2
        * in_turn([mlp.bind("assign", {}), mlp.bind("y", {"x": noise(64, 100)})]),
    }
    time.sleep(0.1)
    busy = time.process_time()
    time.sleep(1)
    return figures | {"CPU time in an idle second": (time.process_time() - busy) * 1e6}


if __name__ == "__main__":
    print(json.dumps(measure(RUNNEL if sys.argv[1] == "Runnel" else abi.tensorflow_library())))
