"""Builds graphs with TensorFlow, and compares Runnel's answers with its own."""

import zlib

import numpy as np
import tensorflow as tf
from closeness import assert_all_close, assert_close  # noqa: F401

from tools import abi

v1, raw, nn, math = tf.compat.v1, tf.raw_ops, tf.nn, tf.math

# Graph rewrites would make TensorFlow answer for some other graph than the one under test.
PLAIN = v1.ConfigProto()
PLAIN.graph_options.rewrite_options.disable_meta_optimizer = True
PLAIN.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0

INVALID_ARGUMENT, NOT_FOUND, FAILED_PRECONDITION, UNIMPLEMENTED, DATA_LOSS = 3, 5, 9, 12, 15


def rng(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def f(*shape, dtype=np.float32, seed=0):
    return rng(shape, seed).standard_normal(shape).astype(dtype)


def d(*shape, seed=0):
    return f(*shape, dtype=np.float64, seed=seed)


def ints(low, high, *shape, dtype=np.int32):
    return rng(low, high, shape).integers(low, high, shape).astype(dtype)


def strings(value):
    return np.vectorize(str.encode, otypes=[object])(np.array(value, object))


SPECIAL = np.array(
    [0, -0.0, 1, -1, 0.5, -0.5, 2.5, 1e-20, -1e-20, 20, -20, 100, -100, np.inf, -np.inf, np.nan],
    np.float32,
)
BOOLS = f(3, 5) > 0


class Model:
    """The graph of `function(*inputs)`. Each way to pass the inputs takes its own path in Runnel.

    fed:      the plan is specialised on their shapes.
    constant: everything is folded.
    hidden:   their shapes depend on another feed, so each step is prepared at run time.
    declared: fed, with the placeholders' whole shapes in the graph.
    batched:  fed, with all of their shapes in the graph but the first's first dimension.
    """

    def __init__(self, function, inputs, how="fed"):
        self.feeds = {}
        with tf.Graph().as_default() as self.graph:
            outputs = function(*(self._input(np.asarray(x), how) for x in inputs))
            self.fetches = [tf.identity(y).name for y in tf.nest.flatten(outputs)]
        self.bytes = self.graph.as_graph_def().SerializeToString()

    def _feed(self, value, how="fed"):
        first = {"declared": 0, "batched": 0 if self.feeds else 1}.get(how, value.ndim)
        dims = [None if axis < first else dim for axis, dim in enumerate(value.shape)]
        placeholder = v1.placeholder(value.dtype if value.dtype != object else tf.string, dims)
        self.feeds[placeholder.name] = value
        return placeholder

    def _input(self, value, how):
        if how == "constant":
            return tf.constant(value)
        x = self._feed(value, how)
        if how == "hidden":
            x = tf.reshape(x, self._feed(np.array(value.shape, np.int32)))
        x.set_shape(value.shape)  # Only Python learns this.
        return x

    def expected(self):
        with v1.Session(graph=self.graph, config=PLAIN) as session:
            return session.run(self.fetches, self.feeds)

    def run(self, library):
        return abi.Session(library, self.bytes).run(self.fetches, self.feeds)


def ops_in(graph_def):
    bodies = [graph_def.node, *(function.node_def for function in graph_def.library.function)]
    return {node.op for body in bodies for node in body}
