"""Small files that ask for too much. Each is refused under a cap on memory and time."""

import os
import resource
import struct
import subprocess
import sys
import zlib

import pytest
import tensorflow as tf
from conftest import LIBRARY
from oracle import INVALID_ARGUMENT, raw, v1

from tools import abi

RESOURCE_EXHAUSTED = 8
CAPS = {resource.RLIMIT_AS: 2 << 30, resource.RLIMIT_CPU: 10}

RUN = """
import sys
from tools import abi
try:
    abi.Session(abi.Library(sys.argv[1]), sys.stdin.buffer.read()).run(["y"])
except abi.StatusError as error:
    print(error.code, error)
"""


def graph_of(function):
    with tf.Graph().as_default() as graph:
        tf.identity(function(), name="y")
    return graph.as_graph_def()


def calls(callees, through="call"):
    """y = f0(random), where f<i> calls each of callees[i] in turn, under a condition or not."""
    graph = graph_of(lambda: tf.random.uniform([]))
    graph.node[-1].op = "f0"
    graph.node[-1].ClearField("attr")
    for i, called in enumerate(callees):
        function = graph.library.function.add()
        function.signature.name = f"f{i}"
        function.signature.input_arg.add(name="x", type=1)
        function.signature.output_arg.add(name="y", type=1)
        value = "x"
        for k, callee in enumerate(called):
            node = function.node_def.add(name=f"n{k}", op=f"f{callee}", input=[value])
            value = f"n{k}:y:0"
            if through == "branch":
                node.op, value = "If", f"n{k}:output:0"
                node.input.append(node.input[0])
                node.attr["then_branch"].func.name = f"f{callee}"
                node.attr["else_branch"].func.name = f"f{len(callees) - 1}"
                node.attr["Tcond"].type = 1
                for name in ("Tin", "Tout"):
                    node.attr[name].list.type.append(1)
        function.ret["y"] = value
    return graph


def png(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(99)))


def hidden(value):
    return v1.placeholder_with_default(value, None)


DOUBLING = [[i + 1, i + 1] for i in range(50)] + [[]]
GREEDY = {
    "recursion": (lambda: calls([[0]]), "nested more than 64"),
    "recursion in branches": (lambda: calls([[0, 0], []], "branch"), "more than 4000000 nodes"),
    "doubling calls": (lambda: calls(DOUBLING), "more than 4000000 nodes"),
    "doubling branches": (lambda: calls(DOUBLING, "branch"), "more than 4000000 nodes"),
    "tensor": (lambda: graph_of(lambda: tf.fill([1 << 22, 1 << 22], 1.0)), "machine's memory"),
    "constant": (lambda: graph_of(lambda: tf.constant(1.0, shape=[1 << 44])), "machine's memory"),
    "allocation": (lambda: graph_of(lambda: tf.random.uniform([3 << 28])), "memory"),
    "list": (
        lambda: graph_of(
            lambda: raw.TensorListReserve(
                element_shape=-1, num_elements=hidden(2**31 - 1), element_dtype=tf.float32
            )
        ),
        "memory",
    ),
    "image": (lambda: graph_of(lambda: tf.io.decode_png(png(50_000))), "1 to 536870912 pixels"),
}


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="sanitizers need their address space")
@pytest.mark.parametrize("name", GREEDY)
def test_too_much_is_refused(name):
    def cap():
        for kind, most in CAPS.items():
            resource.setrlimit(kind, (most, most))

    graph, says = GREEDY[name]
    done = subprocess.run(
        [sys.executable, "-c", RUN, LIBRARY],
        input=graph().SerializeToString(),
        capture_output=True,
        cwd=abi.ROOT,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=cap,
        check=True,
    )
    assert says in done.stdout.decode()
    assert int(done.stdout.split()[0]) == (
        INVALID_ARGUMENT if name == "image" else RESOURCE_EXHAUSTED
    )
