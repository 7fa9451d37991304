"""Every op against TensorFlow: values on each instruction set, error codes, and signatures."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from cases import ERRORS, VALUES
from driver import Eager, Graph
from oracle import PLAIN, Model, assert_all_close, ops_in, v1
from tensorflow.python.framework import op_def_registry
from test_control_flow import CONTROL_FLOW, control_flow_version

from tools import abi, list_ops

# TensorFlow infers a shape that some feeds would not give.
INFERRED_WRONGLY = {"elementwise/NotEqual of any shapes"}
ONLY_IN_GRAPHS = {"Switch", "Enter", "VariableV2", "Variable", "TemporaryVariable"}


def as_array(value):
    return np.array(value, np.int32) if isinstance(value, list) else value


@pytest.mark.parametrize("how", ["fed", "constant", "hidden"])
@pytest.mark.parametrize("name", VALUES)
def test_values(every_isa, name, how):
    function, *inputs = VALUES[name]
    model = Model(function, map(as_array, inputs), how)
    expected = model.expected()
    for library in every_isa.values():
        assert_all_close(model.run(library), expected)


@pytest.mark.parametrize("name", VALUES)
def test_eager(runnel, name):
    function, *inputs = VALUES[name]
    model = Model(function, map(as_array, inputs))
    graph_def = model.graph.as_graph_def()
    if ops_in(graph_def) & ONLY_IN_GRAPHS:
        pytest.skip("it has references or dead tensors")
    got = Eager(runnel).run_graph(graph_def, model.fetches, model.feeds)
    assert_all_close(got, model.expected())


@pytest.mark.parametrize("how", ["declared", "batched", "fed"])
@pytest.mark.parametrize("name", VALUES)
def test_shapes(runnel, tensorflow, name, how):
    """What is inferred is true, and no less than what TensorFlow infers."""
    function, *inputs = VALUES[name]
    model = Model(function, map(as_array, inputs), how)
    ours = abi.Session(runnel, model.bytes)
    try:
        real = abi.Session(tensorflow, model.bytes)
    except abi.StatusError:
        pytest.skip("TensorFlow's own rule refuses these unknown dimensions")
    for fetch, value in zip(model.fetches, ours.run(model.fetches, model.feeds), strict=True):
        inferred, known = (
            tf.TensorShape(Graph(s.library, s.graph).shape(s.output(fetch))) for s in (ours, real)
        )
        assert inferred.is_compatible_with(value.shape), fetch
        if name not in INFERRED_WRONGLY:
            assert inferred.is_subtype_of(known), (fetch, inferred, known)


def test_a_count_of_unknown_rank_gives_an_unknown_dimension(runnel):
    with tf.Graph().as_default() as graph:
        samples = tf.random.categorical([[0.0, 1.0]], v1.placeholder(tf.int32))
    session = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    inferred = Graph(runnel, session.graph).shape(session.output(samples.name))
    assert tf.TensorShape(inferred).as_list() == [1, None]


@pytest.mark.parametrize("name", ERRORS)
def test_errors(runnel, name):
    function, *inputs = ERRORS[name]
    inputs = [as_array(x) for x in inputs]
    with tf.Graph().as_default() as graph:
        placeholders = [v1.placeholder(tf.as_dtype(x.dtype)) for x in inputs]
        fetches = [y.name for y in tf.nest.flatten(function(*placeholders))]
    feeds = {p.name: x for p, x in zip(placeholders, inputs, strict=True)}
    with pytest.raises(tf.errors.OpError) as real, v1.Session(graph=graph, config=PLAIN) as session:
        session.run(fetches, feeds)
    op = name.split("/")[1].split()[0]
    with pytest.raises(abi.StatusError, match=rf"node '.*' \({op}\)") as ours:
        abi.Session(runnel, graph.as_graph_def().SerializeToString()).run(fetches, feeds)
    assert ours.value.code == real.value.error_code


EXACT = {
    "Exp": math.exp,
    "Expm1": math.expm1,
    "Tanh": math.tanh,
    "Sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "Erf": math.erf,
    "Erfc": math.erfc,
    "Sin": math.sin,
    "Cos": math.cos,
    "Log": math.log,
    "Log1p": math.log1p,
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", EXACT)
def test_vector_functions_are_within_a_few_ulps(every_isa, name, dtype):
    x = np.geomspace(
        1e-12, {"Erfc": 4, "Log": 1e30, "Log1p": 1e30, "Sin": 1e9, "Cos": 1e9}.get(name, 80), 5000
    )
    x = (x if name.startswith("Log") else np.concatenate([x, -x])).astype(dtype)
    exact = np.array([EXACT[name](float(value)) for value in x])
    model = Model(lambda t: getattr(tf.raw_ops, name)(x=t), [x])
    for library in every_isa.values():
        (got,) = model.run(library)
        np.testing.assert_allclose(got, exact, rtol=8 * np.finfo(dtype).eps)


def test_signatures_are_tensorflows(runnel):
    def summary(op):
        def args(items):
            return [
                (a.name, a.type, a.type_attr, a.number_attr, a.type_list_attr, a.is_ref)
                for a in items
            ]

        def limits(a):
            allowed = a.allowed_values.list
            dtypes = {t for t in allowed.type if t <= tf.uint64.as_datatype_enum}
            return a.has_minimum, a.minimum, dtypes, set(allowed.s)

        attrs = {a.name: (a.type, str(a.default_value), limits(a)) for a in op.attr}
        inferred = {n for a in op.input_arg for n in (a.type_attr, a.number_attr, a.type_list_attr)}
        order = [a.name for a in op.attr if a.name not in inferred]
        return args(op.input_arg), args(op.output_arg), attrs, order

    for op in runnel.ops():
        assert summary(op) == summary(op_def_registry.get(op.name)), op.name
        assert op.summary.endswith("."), op.name


def test_every_op_is_tested(runnel):
    """An op is in one of the tables, or is named in the tests of an op that has state."""
    sources = [path.read_text() for path in Path(__file__).parent.glob("test_state*.py")]
    tested = set(re.findall(r"\w+", " ".join(sources)))
    for function, *inputs in VALUES.values():
        tested |= ops_in(Model(function, map(as_array, inputs)).graph.as_graph_def())
    for version in (1, 2):
        with control_flow_version(version):
            for function, *inputs in CONTROL_FLOW.values():
                tested |= ops_in(Model(function, inputs).graph.as_graph_def())
    assert {op.name for op in runnel.ops()} - tested == set()


def test_the_docs_list_every_op(runnel):
    assert list_ops.PAGE.read_text() == list_ops.page_with_ops_of(runnel), "run `make docs`"
