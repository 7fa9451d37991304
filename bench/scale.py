"""Shows that time and memory grow linearly: python -m bench.scale [CASE...].

Each size runs in a process of its own, from loading to the first answer. The checkpoint needs 5 GB
in the temporary folder, and twice that in memory.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.timing import megabytes
from tools import abi

LIBRARY = abi.ROOT / "build/lib/libtensorflow.so.2"


def chain(size: int, links: list[tuple[str, list[str]]]) -> bytes:
    """Each link is an op, with what it takes after the link before."""
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        tf.compat.v1.placeholder(tf.float32, [4, 4], name="x")
        tf.eye(4, name="ones")
    whole = graph.as_graph_def()
    last = "x"
    for i in range(size):
        op, others = links[i % len(links)]
        node = whole.node.add(name=f"n{i}" if i + 1 < size else "y", op=op, input=[last, *others])
        node.attr["T"].type = tf.float32.as_datatype_enum
        last = node.name
    return bytes(whole.SerializeToString())


def loop(size: int) -> bytes:
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [4, 4], name="x")
        start = (0, x, tf.TensorArray(tf.float32, 0, dynamic_size=True))
        _, _, kept = tf.while_loop(
            lambda i, *_: i < size, lambda i, v, all_: (i + 1, tf.tanh(v), all_.write(i, v)), start
        )
        tf.reduce_sum(kept.stack(), name="y")
    return bytes(graph.as_graph_def().SerializeToString())


def checkpoint(size: int) -> bytes:
    """Saves one tensor of `size` MB, reads it back, and checks its end."""
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        tf.compat.v1.placeholder(tf.float32, [4, 4], name="x")
        path = tf.compat.v1.placeholder(tf.string, [], name="path")
        entry = {"prefix": path, "tensor_names": ["t"], "shape_and_slices": [""]}
        count = tf.constant(size << 17, tf.int64)
        with tf.control_dependencies([tf.raw_ops.SaveV2(**entry, tensors=[tf.range(count)])]):
            (read,) = tf.raw_ops.RestoreV2(**entry, dtypes=[tf.int64])
        with tf.control_dependencies([tf.debugging.assert_equal(read[-1], count - 1)]):
            tf.identity(read[-1], name="y")
    return bytes(graph.as_graph_def().SerializeToString())


NODES = (100_000, 1_000_000)
CASES: dict[str, tuple[Callable[[int], bytes], tuple[int, ...]]] = {
    "elementwise": (lambda size: chain(size, [("Tanh", []), ("AddV2", ["x"])]), NODES),
    "layers": (
        lambda size: chain(size, [("MatMul", ["ones/diag"]), ("AddV2", ["x"]), ("Relu", [])]),
        NODES,
    ),
    "loop": (loop, NODES),
    "checkpoint": (checkpoint, (450, 4500)),
}


def measure(graph: Path) -> None:
    data, library = graph.read_bytes(), abi.Library(LIBRARY)
    resident, start = megabytes("VmRSS"), time.perf_counter()
    session = abi.Session(library, data)
    feeds = {"x": np.ones((4, 4), np.float32)}
    if session.output("path").oper:
        feeds["path"] = np.array(bytes(graph.with_name("saved")), object)
    session.run(["y"], feeds)
    print(f"{time.perf_counter() - start:.2f} | {megabytes('VmHWM') - resident:,.0f} |")


def main(names: list[str]) -> None:
    print("| Case | Size | Seconds | Peak MB |\n| --- | --: | --: | --: |")
    for name in names or CASES:
        build, sizes = CASES[name]
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                (graph := Path(folder) / "graph.pb").write_bytes(build(size))
                print(f"| {name} | {size:,} | ", end="", flush=True)
                subprocess.run([sys.executable, "-m", "bench.scale", graph], check=True)


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].endswith(".pb"):
        measure(Path(sys.argv[1]))
    else:
        main(sys.argv[1:])
