"""Graphs and sessions through the C ABI."""

import ctypes
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from conftest import BUILD, LIBRARY
from google.protobuf import text_format
from oracle import INVALID_ARGUMENT, NOT_FOUND, PLAIN, Model, assert_all_close, assert_close, f, v1

from tools import abi

W = f(3, 4)


def graph(text):
    return text_format.Parse(text, v1.GraphDef()).SerializeToString()


def node(name, op, *inputs, **types):
    attrs = "".join(
        f'attr {{key: "{key}" value {{type: DT_{value}}}}}' for key, value in types.items()
    )
    return f'node {{name: "{name}" op: "{op}" input: {list(inputs)} {attrs}}}'


X = node("x", "Placeholder", dtype="FLOAT")


@pytest.fixture(scope="module")
def dense():
    with tf.Graph().as_default() as built:
        tf.nn.relu(v1.placeholder(tf.float32, [None, 3], name="x") @ W, name="y")
    return built.as_graph_def().SerializeToString()


def test_version_is_the_pinned_tensorflow(runnel):
    assert runnel.Version().decode() == tf.__version__


def test_the_c_example_reads_its_drawings():
    folder = abi.ROOT / "examples/digits"
    drawings = [folder / "drawings/two.txt", folder / "drawings/seven.txt"]
    done = subprocess.run(
        [BUILD / "bin/read_digit", folder / "model", *drawings], capture_output=True, text=True
    )
    assert (re.findall(r"That is a (\d)", done.stdout), done.stderr) == (["2", "7"], "")


@pytest.mark.parametrize(
    ("fetches", "feeds", "says"),
    [
        (["y:0"], {}, r"node 'x' \(Placeholder\): .* must be fed with float32 \[\?,3\]"),
        (["y:0"], {"x:0": np.zeros((2, 3))}, "expected 'x:0' to be fed with float32, got float64"),
        (
            ["y:0"],
            {"x:0": f(2, 5)},
            r"expected 'x:0' to be fed with the shape \[\?,3\], got \[2,5\]",
        ),
        (["y:0"], {"x:0": f(2, 3), "x": f(2, 3)}, "fed more than once"),
        (["y:1"], {"x:0": f(2, 3)}, "no output 1 of 'y'"),
        ([], {"x:0": f(2, 3)}, "nothing to fetch"),
    ],
)
def test_bad_runs_get_tensorflows_code(runnel, tensorflow, dense, fetches, feeds, says):
    with pytest.raises(abi.StatusError, match=says) as ours:
        abi.Session(runnel, dense).run(fetches, feeds)
    with pytest.raises(abi.StatusError) as real:
        abi.Session(tensorflow, dense, PLAIN.SerializeToString()).run(fetches, feeds)
    assert ours.value.code == real.value.code


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"\x0a\x50abc", "truncated or corrupt"),
        (graph(X + X), "more than one node named 'x'"),
        (graph(X + node("y", "Neg", "xx", T="FLOAT")), "no node named 'xx'; did you mean 'x'"),
        (
            graph(X + node("y", "Neg", "x", T="INT32")),
            "expected input 0 to be int32, but 'x:0' is float32",
        ),
        (graph(X + node("y", "Neg", "x", "x", T="FLOAT")), "expected 1 inputs, got 2"),
        (graph(X + node("y", "Neg", "x")), "'T' is missing"),
        (graph(node("a", "Neg", "b", T="FLOAT") + node("b", "Neg", "a", T="FLOAT")), "cycle"),
    ],
)
def test_bad_graphs_get_tensorflows_code_and_add_nothing(runnel, tensorflow, data, says):
    session = abi.Session(runnel, b"")
    with pytest.raises(abi.StatusError, match=says) as ours:
        session.extend(data)
    assert session.output("x").oper is None
    with pytest.raises(abi.StatusError) as real:
        abi.Session(tensorflow, data)
    assert ours.value.code == real.value.code


def test_an_unknown_op_fails_only_when_needed(runnel):
    session = abi.Session(
        runnel, graph(node("y", "Neg", "odd:2", T="FLOAT") + node("odd", "Oddity", "x") + X)
    )
    assert_close(session.run(["y"], {"odd:2": f(2)})[0], -f(2))
    with pytest.raises(abi.StatusError, match="to be float32, but 'odd:2' is uint8"):
        session.run(["y"], {"odd:2": np.uint8([1, 2])})
    with pytest.raises(abi.StatusError, match=r"node 'odd' .* the op 'Oddity'") as error:
        session.run(["y"], {"x": f(2)})
    assert error.value.code == NOT_FOUND


def test_a_null_operation_is_an_error(runnel, dense):
    with pytest.raises(abi.StatusError, match="operation is null") as error:
        abi.Session(runnel, dense).run(["absent"])
    assert error.value.code == INVALID_ARGUMENT


def test_a_closed_session_is_tensorflows_error(runnel, tensorflow, dense):
    codes = []
    for library in (runnel, tensorflow):
        session = abi.Session(library, dense)
        library.checked("CloseSession", session.handle)
        with pytest.raises(abi.StatusError) as error:
            session.run(["y"], {"x": f(1, 3)})
        codes.append(error.value.code)
    assert codes[0] == codes[1]


def test_a_graph_grows_under_a_session_and_is_exported(runnel, tensorflow, dense):
    session = abi.Session(runnel, dense)
    session.extend(dense, "copy")
    expected = [np.maximum(f(2, 3) @ W, 0)]
    assert_all_close(session.run(["copy/y"], {"copy/x": f(2, 3)}), expected)
    buffer = runnel.NewBuffer()
    runnel.checked("GraphToGraphDef", session.graph, buffer)
    assert_all_close(
        abi.Session(tensorflow, runnel.take_bytes(buffer)).run(["copy/y"], {"copy/x": f(2, 3)}),
        expected,
    )


def test_shapes_are_inferred(runnel, dense):
    session = abi.Session(runnel, dense)
    dims = (ctypes.c_int64 * 2)()
    assert runnel.checked("GraphGetTensorNumDims", session.graph, session.output("y")) == 2
    runnel.checked("GraphGetTensorShape", session.graph, session.output("y"), dims, 2)
    assert list(dims) == [-1, 4]


def test_shapes_may_change_on_every_call(runnel, dense):
    session = abi.Session(runnel, dense)
    for rows in [*range(40), *[7] * 12, *np.random.default_rng(0).integers(0, 30, 300)]:
        x = f(int(rows), 3)
        assert_close(session.run(["y"], {"x": x})[0], np.maximum(x @ W, 0))


def test_many_threads_share_a_session(runnel):
    with tf.Graph().as_default() as built:
        counter = v1.Variable(np.zeros(5000, np.float32), use_resource=True)
        step = counter.assign_add(tf.ones(5000), read_value=False)
        value = counter.read_value()
        tf.matmul(v1.placeholder(tf.float32, name="x"), f(200, 300), name="y")
    session = abi.Session(runnel, built.as_graph_def().SerializeToString())
    session.run([], targets=[counter.initializer.name])

    def caller(seed):
        x = f(50 + seed % 3, 200, seed=seed)
        expected = x @ f(200, 300)
        for _ in range(40):
            y, seen = session.run(["y", value.name], {"x": x}, [step.name])
            assert_close(y, expected)
            assert seen.min() == seen.max()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(caller, range(8)))
    assert_close(session.run([value.name])[0], np.full(5000, 320, np.float32))


def busy_model():
    def function(x):
        y = tf.nn.conv2d(x, w := tf.constant(f(3, 3, 32, 48)), 1, "SAME")
        return tf.reduce_sum(y, [0, 1, 2]), tf.gradients(tf.tanh(y / 20), w)

    return Model(function, [f(3, 40, 40, 32)])


def test_bits_do_not_depend_on_the_thread_count(runnel):
    model = busy_model()
    results = set()
    for intra, inter in ((0, 0), (1, -1), (2, 1), (5, 5), (-1, -1)):
        config = v1.ConfigProto(
            intra_op_parallelism_threads=intra, inter_op_parallelism_threads=inter
        )
        outputs = abi.Session(runnel, model.bytes, config.SerializeToString()).run(
            model.fetches, model.feeds
        )
        results.add(b"".join(x.tobytes() for x in outputs))
    assert len(results) == 1


HOST = """
import os, sys, time
import numpy as np
from tools import abi

def threads():
    names = [open(f"/proc/self/task/{t}/comm").read() for t in os.listdir("/proc/self/task")]
    return names.count("runnel\\n")

library = abi.Library(sys.argv[1])
graph, fetch, feed = open(sys.argv[2], "rb").read(), sys.argv[3], sys.argv[4]
x = np.ones((3, 40, 40, 32), np.float32)
alone = abi.Session(library, graph, bytes([0x10, 1])).run([fetch], {feed: x})[0]
assert threads() == 0, "one thread was asked for"
session = abi.Session(library, graph)
session.run([fetch], {feed: x})
time.sleep(0.05)
assert threads() < len(os.sched_getaffinity(0)), "more threads than cores"
assert np.float32(1e-30) * np.float32(1e-10) > 0, "the caller's denormals were flushed"
if (child := os.fork()) == 0:
    os._exit(int((session.run([fetch], {feed: x})[0] != alone).any()))
assert os.waitpid(child, 0)[1] == 0, "the child of a fork failed"
"""


def test_it_is_a_quiet_guest(tmp_path):
    model = busy_model()
    (tmp_path / "graph.pb").write_bytes(model.bytes)
    command = [
        sys.executable,
        "-c",
        HOST,
        LIBRARY,
        tmp_path / "graph.pb",
        model.fetches[0],
        *model.feeds,
    ]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=abi.ROOT, env=os.environ, timeout=60
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
