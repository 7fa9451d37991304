"""Adds gradients to a graph with Runnel, and compares them with those of TensorFlow's Python."""

import numpy as np
import tensorflow as tf
from oracle import PLAIN, assert_close, rng, v1

from tools import abi

# By the bits of the narrowest type in a graph's results. A gradient sums many rounded terms.
TOLERANCES = {"bfloat16": 1e-1, "float16": 2e-2, "float32": 2e-4, "float64": 1e-9}


def add_gradients(session, ys, xs, weights=None, prefix=None):
    """TF_AddGradientsWithPrefix on the names of tensors. A gradient that is not there is None."""

    def outputs(names):
        return (abi.Output * len(names))(*map(session.output, names))

    library, gradients = session.library, (abi.Output * len(xs))()
    library.checked(
        "AddGradientsWithPrefix", session.graph, prefix and prefix.encode(), outputs(ys), len(ys),
        outputs(xs), len(xs), outputs(weights) if weights else None, after=[gradients],
    )  # fmt: skip
    return [g.oper and f"{library.OperationName(g.oper).decode()}:{g.index}" for g in gradients]


def exported(session):
    buffer = session.library.NewBuffer()
    session.library.checked("GraphToGraphDef", session.graph, buffer)
    return v1.GraphDef.FromString(session.library.take_bytes(buffer))


def is_inexact(tensor):
    return tensor.dtype.is_floating or tensor.dtype.is_complex


def names(tensors):
    return [tensor.name for tensor in tensors]


def random_like(value, *key):
    real, imaginary = rng(value.shape, key).standard_normal((2, *value.shape))
    return np.asarray(real + 1j * imaginary if value.dtype.kind == "c" else real).astype(
        value.dtype
    )


def run_graph(graph, fetches, feeds, initializers=()):
    with v1.Session(graph=graph, config=PLAIN) as session:
        session.run(initializers)
        return session.run(fetches, feeds)


class Derivatives:
    """TensorFlow's gradients of `function(*inputs)` for random weights, and the gradients of those.

    They are by the inexact inputs and the trainable variables. `orders` has fewer than `most`
    entries if TensorFlow can go no further.
    """

    def __init__(self, function, inputs, most=2):
        self.orders = []
        with tf.Graph().as_default() as self.graph:
            inputs = [
                np.array(x, np.int32) if isinstance(x, list) else np.asarray(x) for x in inputs
            ]
            fed = [
                v1.placeholder(tf.as_dtype(x.dtype), x.shape, f"x{i}") for i, x in enumerate(inputs)
            ]
            self.feeds = dict(zip(names(fed), inputs, strict=True))
            outputs = [tf.identity(y) for y in tf.nest.flatten(function(*fed))]
            self.initializers = [v.initializer.name for v in v1.global_variables()]
            self.xs = [x for x in fed if is_inexact(x)]
            self.xs += [v.op.outputs[0] for v in v1.trainable_variables()]
            self.forward = self.graph.as_graph_def()
            ys = [y for y in outputs if is_inexact(y)]
            if not self.xs or not ys:
                return
            types = {t.dtype.real_dtype.base_dtype.name for t in self.xs + ys}
            self.tolerance = max(TOLERANCES.get(name, 0) for name in types)
            self.ys = names(ys)
            values = self._run(ys)
            while len(self.orders) < most and (result := self._differentiate(ys, values)):
                ys, values = result

    def _run(self, fetches):
        return run_graph(self.graph, fetches, self.feeds, self.initializers)

    def _attempt(self, ys, weights):
        try:
            gradients = tf.gradients(ys, self.xs, weights)
            gradients = [g if g is None else tf.convert_to_tensor(g) for g in gradients]
            values = iter(self._run([g for g in gradients if g is not None]))
        except (LookupError, NotImplementedError, TypeError, ValueError, tf.errors.OpError):
            return None
        return gradients, [g if g is None else np.asarray(next(values)) for g in gradients]

    def _differentiate(self, ys, values):
        weights = {}
        for i, (y, value) in enumerate(zip(ys, values, strict=True)):
            if y is not None:
                weight = random_like(np.asarray(value), i, len(self.orders))
                weights[i] = v1.placeholder(y.dtype, weight.shape, f"weight{len(self.orders)}_{i}")
                self.forward.node.append(weights[i].op.node_def)
                self.feeds[weights[i].name] = weight
        result = self._attempt([ys[i] for i in weights], list(weights.values()))
        if result is None and len(weights) > 1:
            weights = {i: w for i, w in weights.items() if self._attempt([ys[i]], [w])}
            result = self._attempt([ys[i] for i in weights], list(weights.values()))
        if not weights or result is None or all(g is None for g in result[0]):
            return None
        self.orders.append(({i: w.name for i, w in weights.items()}, result[1]))
        return result

    def graph_def(self, shapes):
        graph_def = v1.GraphDef()
        graph_def.CopyFrom(self.forward)
        for node in graph_def.node:
            if shapes == "unknown" and f"{node.name}:0" in self.feeds:
                del node.attr["shape"]
        return graph_def.SerializeToString()

    def _add(self, session, ys, weights):
        pairs = [(ys[i], weight) for i, weight in weights.items() if ys[i]]
        if not pairs:
            return [None] * len(self.xs)
        ys, weights = zip(*pairs, strict=True)
        xs = names(self.xs)
        while True:
            try:
                gradients = dict(zip(xs, add_gradients(session, ys, xs, weights), strict=True))
                return [gradients.get(x.name) for x in self.xs]
            except abi.StatusError as error:
                if "unreachable" not in str(error):
                    raise
                xs.remove(str(error).split("'")[1] + ":0")

    def _compare(self, gradients, values, expected, order):
        got = dict(zip(filter(None, gradients), values, strict=True))
        for name, want in zip(gradients, expected, strict=True):
            if name is None and want is None:
                continue
            value = np.asarray(got[name]) if name else np.zeros_like(want)
            if want is None:
                assert not np.nan_to_num(value.astype(np.complex128)).any()
                continue
            assert value.shape == want.shape
            # Where TensorFlow's gradient is not a number, the function has none.
            finite = np.isfinite(want)
            assert_close(value[finite], want[finite], self.tolerance * 5**order)

    def check(self, library, shapes="static", in_tensorflow=False):
        """With `in_tensorflow`, the graph that Runnel exports is run there too."""
        session = abi.Session(library, self.graph_def(shapes))
        gradients = self.ys
        for order, (weights, expected) in enumerate(self.orders):
            gradients = self._add(session, gradients, weights)
            fetches = list(filter(None, gradients))
            graph_def = exported(session)
            # A new session, in which random ops and variables start over.
            fresh = abi.Session(library, graph_def.SerializeToString())
            if self.initializers:
                fresh.run([], {}, self.initializers)
            values = fresh.run(fetches, self.feeds) if fetches else []
            self._compare(gradients, values, expected, order)
            if in_tensorflow:
                with tf.Graph().as_default() as graph:
                    tf.import_graph_def(graph_def, name="")
                values = run_graph(graph, fetches, self.feeds, self.initializers)
                self._compare(gradients, values, expected, order)
