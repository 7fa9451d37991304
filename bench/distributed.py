"""Times two ranks on this machine, beside bare MPI and TensorFlow: python -m bench.distributed"""

import functools
import itertools
import json
import math
import multiprocessing
import os
import socket
import statistics
import subprocess
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from tools import abi

BIN = abi.ROOT / "build/bin"
BATCH, ROWS = 32, 1_000_000
GRADIENT_MEGABYTES = 307_488 * 4 / 2**20
LATENCY = 30  # Microseconds between two machines.
TRANSPORTS = {"shared memory": "self,vader", "TCP on loopback": "self,tcp"}


def mpirun(ranks: int, transport: str, *program: str | Path) -> str:
    settings = {
        "pml": "ob1",
        "btl": TRANSPORTS[transport],
        "btl_tcp_if_include": "lo",
        "oob_tcp_if_include": "lo",
    }
    options = ["--allow-run-as-root", "--timeout", "120", "--bind-to", "core", "-n", str(ranks)]
    options += [word for setting in settings.items() for word in ("--mca", *setting)]
    return subprocess.check_output(["mpirun", *options, *program], text=True)


def runnel(what: str, transport: str) -> dict[str, float]:
    printed = mpirun(2, transport, BIN / "rank_timer", what)
    return {name: float(time) for name, time in (row.split("\t") for row in printed.splitlines())}


def tensorflow_worker(rank: int, addresses: list[str], jit: bool) -> float:
    """Microseconds for a step of rank_timer.cc's network, on one core. Alone without addresses."""
    os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[rank]})
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    task = {"type": "worker", "index": rank}
    if addresses:
        os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": addresses}, "task": task})
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    strategy = (
        tf.distribute.MultiWorkerMirroredStrategy() if addresses else tf.distribute.get_strategy()
    )
    depths = [3, 32, 32, 64, 64, 128, 128]
    with strategy.scope():
        filters = [
            tf.Variable(tf.random.normal([3, 3, a, b], stddev=(0.2 / a) ** 0.5))
            for a, b in itertools.pairwise(depths)
        ]
        biases = [tf.Variable(tf.zeros([depth])) for depth in depths[1:]]
        dense = tf.Variable(tf.random.normal([2048, 10], stddev=0.02))
        optimizer = tf.compat.v1.train.MomentumOptimizer(0.001, 0.9)
    variables = [*filters, *biases, dense]

    @tf.function(jit_compile=jit, autograph=False)
    def gradients(h: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            for i, (kernel, bias) in enumerate(zip(filters, biases, strict=True)):
                h = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(h, kernel, 1, "SAME"), bias))
                h = tf.nn.max_pool2d(h, 2, 2, "VALID") if i % 2 else h
            logits = tf.reshape(h, [-1, 2048]) @ dense
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        return loss, tape.gradient(loss, variables)

    def replica(images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        loss, changes = gradients(images, labels)
        optimizer.apply_gradients(zip(changes, variables, strict=True))
        return loss

    step = tf.function(lambda *batch: strategy.run(replica, batch), autograph=False)
    batch = tf.random.normal([BATCH, 32, 32, 3]), tf.range(BATCH) % 10
    times = timeit.repeat(lambda: step(*batch).numpy(), number=2, repeat=12)
    return statistics.median(times[2:]) / 2 * 1e6


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def tensorflow(workers: int, jit: bool) -> float:
    addresses = [free_address() for _ in range(workers)] if workers > 1 else []
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        runs = [pool.submit(tensorflow_worker, rank, addresses, jit) for rank in range(workers)]
        return max(run.result(timeout=120) for run in runs)


def time_training() -> float:
    """Returns the microseconds of one rank's step."""
    print(f"{'training':52}{'ms a step':>10}{'images/s':>10}")

    def report(name: str, ranks: int, time: float) -> None:
        print(f"{name:52}{time / 1e3:10.2f}{ranks * BATCH / time * 1e6:10,.0f}", flush=True)

    for transport in TRANSPORTS:
        times = runnel("train", transport)
        for name, time in times.items():
            report(f"Runnel, {name}, {transport}", 1 if name == "one rank" else 2, time)
    report("TensorFlow, one process", 1, tensorflow(1, jit=False))
    for jit in (False, True):
        report(f"MultiWorkerMirroredStrategy{', XLA' * jit}", 2, tensorflow(2, jit))
    return times["one rank"]


def time_transfers() -> dict[str, float]:
    """Returns the times over TCP."""
    print(f"\n{'microseconds':52}{'Runnel':>10}{'bare MPI':>10}{'ratio':>8}")
    for transport in TRANSPORTS:
        times = runnel("transfers", transport)
        for name in [name.removesuffix(", MPI") for name in times if name.endswith(", MPI")]:
            legs = 2 if name.startswith("trip") else 1
            ours, bare = (times[f"{name}, {who}"] / legs for who in ("Runnel", "MPI"))
            label = f"{name.replace('trip', 'send')}, {transport}"
            print(f"{label:52}{ours:10,.1f}{bare:10,.1f}{ours / bare:8.2f}")
    return times


def time_scoring() -> None:
    print(f"\n{f'runnel run, {ROWS:,} digits':52}{'seconds':>10}")
    with tempfile.TemporaryDirectory() as folder:
        images, scores = Path(folder, "images.npy"), Path(folder, "scores.npz")
        np.save(images, np.random.default_rng(0).random((ROWS, 16, 16), np.float32))
        run = BIN / "runnel", "run", abi.ROOT / "examples/digits/model", images, "-o", scores
        for ranks in (1, 2):
            call = functools.partial(mpirun, ranks, "shared memory", *run)
            print(f"{f'-n {ranks}':52}{min(timeit.repeat(call, number=1, repeat=2)):10.2f}")


def estimate(step: float, tcp: dict[str, float]) -> None:
    """The model of docs/distributed.md, in microseconds."""
    letter = tcp["trip, 4 B, Runnel"] / 2
    megabyte = tcp["all-reduce, 1 MB, Runnel"]
    print(f"\nestimated speed-up, from {letter:.0f} us a letter and {megabyte:.0f} us a megabyte")
    for machines in (2, 8, 64):
        megabytes = 2 * (machines - 1) / machines * GRADIENT_MEGABYTES
        fixed = 2 * machines * letter + (2 + 2 * math.log2(machines)) * LATENCY
        links = (megabytes * (megabyte + 2**20 * 8e-3 / gigabits) for gigabits in (1, 10, 100))
        print(machines, *(f"{machines * step / (step + fixed + link):8.1f}" for link in links))


if __name__ == "__main__":
    one_step, over_tcp = time_training(), time_transfers()
    time_scoring()
    estimate(one_step, over_tcp)
