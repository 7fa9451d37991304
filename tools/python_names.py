"""Rewrites the Python names that `runnel doc` knows: python -m tools.python_names"""

import functools
import inspect
import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.util import tf_export

from tools import abi

NAMES = abi.ROOT / "src/cli/doc/data/python_names.txt"
CALLS = abi.ROOT / "tools/python_calls.txt"
HEADING = "# Written by `make docs`: the names of one Python function, and the ops that it uses.\n"


def named(name: str) -> Any:
    return functools.reduce(getattr, name.split(".")[1:], tf)


def names_of(function: Any) -> list[str]:
    """The shortest first; those of version 1 last, and only if version 2 does not have them."""
    layers = [function]
    while hasattr(layers[-1], "__wrapped__"):
        layers.append(layers[-1].__wrapped__)
    v1 = {name for layer in layers for name in tf_export.get_v1_names(layer)}
    v2 = {name for layer in layers for name in tf_export.get_v2_names(layer)}
    current, old = sorted(v2, key=lambda name: (len(name), name)), sorted(v1 - v2)
    names = [f"tf.{name}" for name in current] + [f"tf.compat.v1.{name}" for name in old]
    return [name for name in names if inspect.unwrap(named(name)) is layers[-1]]


def generated_functions(op: str) -> Iterator[Any]:
    module = sys.modules[getattr(tf.raw_ops, op).__module__]
    for name, function in vars(module).items():
        is_public = inspect.isfunction(function) and name.islower() and name[0] != "_"
        if is_public and op in inspect.unwrap(function).__code__.co_consts:
            yield function


def arguments() -> dict[str, Any]:
    placeholder = tf.compat.v1.placeholder
    x, i, words = (
        placeholder(*spec) for spec in [(tf.float32, [2, 2]), (tf.int32, [2]), (tf.string, [2])]
    )
    return {
        "tf": tf,
        "x": x,
        "anything": placeholder(tf.float32),
        "z": tf.complex(x, x),
        "i": i,
        "n": placeholder(tf.int32, []),
        "yes": placeholder(tf.bool, []),
        "words": words,
        "ones": [1, 1, 1, 1],
        "image": tf.ones([1, 3, 3, 3]),
        "volume": tf.ones([1, 1, 3, 3, 3]),
        "kernel": tf.ones([1, 1, 3, 3]),
        "boxes": tf.ones([2, 4]),
        "v": tf.Variable([[0.0] * 2] * 2),
        "ref": tf.raw_ops.VariableV2(shape=[2, 2], dtype=tf.float32),
        "rows": tf.IndexedSlices(x, i),
        "sparse": tf.sparse.from_dense(x),
        "ragged": tf.ragged.range(i),
        "array": tf.TensorArray(tf.float32, 2),
        "data": tf.data.Dataset.range(3),
        "pairs": tf.lookup.KeyValueTensorInitializer(words, i),
        "features": {"a": tf.io.VarLenFeature(tf.int64)},
    }


def all_nodes() -> Counter[str]:
    """By op, in the current graph, its functions, and the one that variables are lifted to."""
    graphs = [tf.compat.v1.get_default_graph()]
    with tf.init_scope():
        graphs.append(tf.compat.v1.get_default_graph())
    graphs += [function.graph for function in graphs[0]._functions.values() if function.graph]
    return Counter(op.type for graph in graphs for op in graph.get_operations())


def traced_ops(name: str, call: str, known: dict[str, Any]) -> set[str]:
    """The ops that a call adds to the graph, once its arguments are there."""
    args, keywords = eval(f"(lambda *args, **keywords: (args, keywords)){call}", known)
    owner, method = name.rsplit(".", 1)
    function = named(name)
    if inspect.isclass(named(owner)) and "self" in inspect.signature(function).parameters:
        function, args = getattr(args[0], method), args[1:]
    before = all_nodes()
    function(*args, **keywords)
    return set(all_nodes() - before)


def traced_functions() -> Iterator[tuple[tuple[str, ...], list[str]]]:
    known = arguments()
    for line in re.findall(r"^(tf[\w.]+)(\(.*\)) (.+)$", CALLS.read_text(), re.M):
        name, call, ops = line[0], line[1], line[2].split()
        if not set(ops) <= (traced := traced_ops(name, call, known)):
            raise ValueError(f"{name}{call} uses {sorted(traced)}, not {ops}")
        yield tuple(names_of(named(name)) or [name]), ops


def text_for(library: abi.Library) -> str:
    functions: dict[tuple[str, ...], list[str]] = {}

    # In a function, since Python builds other ops for a graph of version 1.
    def trace() -> None:
        for names, ops in traced_functions():
            functions.setdefault(names, []).extend(ops)

    with tf.Graph().as_default():
        tf.compat.v1.wrap_function(trace, [])
    for op in library.ops():
        for function in generated_functions(op.name):
            if names := tuple(names_of(function)):
                functions.setdefault(names, [op.name])
    lines = (f"{' '.join(names)}: {' '.join(ops)}\n" for names, ops in sorted(functions.items()))
    return HEADING + "".join(lines)


if __name__ == "__main__":
    NAMES.write_text(text_for(abi.Library(abi.ROOT / "build/lib/libtensorflow.so.2")))
