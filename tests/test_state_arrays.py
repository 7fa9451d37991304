"""Array ops that have state, or that no line of the table can give to TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf
from cases.sequences import arrays
from differentiation import Derivatives
from driver import Graph
from oracle import (
    INVALID_ARGUMENT,
    PLAIN,
    Model,
    assert_all_close,
    assert_close,
    f,
    ints,
    raw,
    strings,
    v1,
)
from test_control_flow import control_flow_version

from tools import abi

ROWS = [
    (raw.ScatterUpdate, raw.ResourceScatterUpdate),
    (raw.ScatterAdd, raw.ResourceScatterAdd),
    (raw.ScatterSub, raw.ResourceScatterSub),
    (raw.ScatterMul, raw.ResourceScatterMul),
    (raw.ScatterDiv, raw.ResourceScatterDiv),
    (raw.ScatterMax, raw.ResourceScatterMax),
    (raw.ScatterMin, raw.ResourceScatterMin),
]
POSITIONS = [
    (raw.ScatterNdUpdate, raw.ResourceScatterNdUpdate),
    (raw.ScatterNdAdd, raw.ResourceScatterNdAdd),
    (raw.ScatterNdSub, raw.ResourceScatterNdSub),
]


def variable(value, resource):
    """The variable, and what ops take for it."""
    v = v1.Variable(value, use_resource=resource)
    return v, v.handle if resource else v


def check(runnel, build):
    """`build` gives steps to run in turn. Each returns tensors that must be TensorFlow's."""
    with tf.Graph().as_default() as graph:
        steps = build()
        initializer = v1.global_variables_initializer()
    ours = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    ours.run([], {}, [initializer.name])
    with v1.Session(graph=graph, config=PLAIN) as real:
        real.run(initializer)
        for step in steps:
            assert_all_close(ours.run([y.name for y in step], {}), real.run(step))


def after(update, v):
    with tf.control_dependencies([update]):
        return [tf.identity(v.read_value())]


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.float16])
@pytest.mark.parametrize("resource", [False, True])
def test_scatters(runnel, resource, dtype):
    def build():
        steps = []
        updates = ints(1, 5, 2, 2, 3, dtype=dtype)
        for table, at in (ROWS, [[4, 0], [2, 4]]), (POSITIONS, [[[4], [0]], [[2], [1]]]):
            for ops in table:
                v, target = variable(ints(-40, 40, 5, 3, dtype=dtype), resource)
                name = "resource" if resource and table is ROWS else "ref"
                for u in [updates, dtype(2)] if table is ROWS else [updates]:
                    step = after(ops[resource](**{name: target}, indices=at, updates=u), v)
                    steps += [step, step]
        return steps

    check(runnel, build)


@pytest.mark.parametrize("resource", [False, True])
def test_slices_are_assigned(runnel, resource):
    def build():
        v, target = variable(f(4, 5), resource)
        s, words = variable(strings(["a", "b", "c"]), resource)
        op = raw.ResourceStridedSliceAssign if resource else raw.StridedSliceAssign
        return [
            after(op(ref=target, begin=[3, 1], end=[0, 4], strides=[-2, 1], value=f(2, 3)), v),
            after(op(ref=target, begin=[1], end=[3], strides=[1], value=f(5)), v),
            after(op(ref=words, begin=[1], end=[3], strides=[1], value=["x" * 40, "y"]), s),
        ]

    check(runnel, build)


def test_a_read_keeps_its_value(runnel):
    def build():
        v, handle = variable(f(4, 5), True)
        before = [
            v.read_value(),
            raw.ResourceGatherNd(resource=handle, indices=[[1, 2]], dtype=v.dtype),
        ]
        with tf.control_dependencies(before):
            update = raw.ResourceScatterAdd(resource=handle, indices=[1], updates=1.0)
        return [before + after(update, v)] * 3

    check(runnel, build)


@pytest.mark.parametrize(
    ("op", "indices", "updates"),
    [(ROWS[1], [0, 3], [1, 1]), (ROWS[0], [0, 1], [1, 1, 1]), (ROWS[4], [0, 1], [2, 0])],
)
def test_a_failed_scatter_changes_nothing(runnel, op, indices, updates):
    with tf.Graph().as_default() as graph:
        v, handle = variable([4, 5, 6], True)
        fed = v1.placeholder(tf.int32)
        update, value = op[1](resource=handle, indices=indices, updates=fed), v.read_value()
    session = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    session.run([], {}, [v.initializer.name])
    with pytest.raises(abi.StatusError) as error:
        session.run([], {fed.name: np.int32(updates)}, [update.name])
    assert error.value.code == INVALID_ARGUMENT
    assert_close(session.run([value.name], {})[0], np.int32([4, 5, 6]))


def test_top_k_with_an_attribute(runnel):
    """TensorFlow reads TopK only from graphs that are older than its Python can write."""
    model = Model(lambda x: list(tf.math.top_k(x, 3)), [f(2, 9)])
    expected = model.expected()
    graph_def = model.graph.as_graph_def()
    (node,) = [node for node in graph_def.node if node.op == "TopKV2"]
    node.op, node.attr["k"].i = "TopK", 3
    del node.input[1], node.attr["Tk"], node.attr["index_type"]
    graph_def.versions.producer = 6
    model.bytes = graph_def.SerializeToString()
    assert_all_close(model.run(runnel), expected)


@pytest.mark.parametrize("op", [tf.nn.depth_to_space, tf.nn.space_to_depth])
def test_blocks_with_channels_first(runnel, op):
    def vectored(x):
        return x.reshape(*x.shape[:3], -1, 4).transpose(0, 3, 1, 2, 4)

    x = f(2, 4, 6, 32)
    (want,) = Model(lambda x: op(x, 2), [x]).expected()
    for name, layout in ("NCHW", lambda x: x.transpose(0, 3, 1, 2)), ("NCHW_VECT_C", vectored):
        (got,) = Model(lambda x, name=name: op(x, 2, data_format=name), [layout(x)]).run(runnel)
        assert_close(got, layout(want))


def test_nan_ranks_highest_and_reaches_its_segment(runnel):
    x = np.float32([1, np.nan, np.inf, 2])
    model = Model(lambda x: [tf.math.top_k(x, 3)[1], tf.math.segment_min(x, [0, 0, 0, 1])], [x])
    assert_all_close(model.run(runnel), [np.int32([1, 2, 3]), np.float32([np.nan, 2])])


def test_gradients_of_tensor_arrays(runnel):
    with control_flow_version(1):
        derivatives = Derivatives(arrays, [f(3, 2), np.int32(3)])
    assert derivatives.orders
    derivatives.check(runnel, "static", in_tensorflow=True)
    derivatives.check(runnel, "unknown")


def test_lists_nest_only_so_deep(runnel):
    def nest(n):
        def empty():
            return raw.EmptyTensorList(
                element_shape=-1, max_num_elements=-1, element_dtype=tf.variant
            )

        _, outer = tf.while_loop(
            lambda i, _: i < n,
            lambda i, inner: (i + 1, raw.TensorListPushBack(input_handle=empty(), tensor=inner)),
            (0, empty()),
        )
        return raw.TensorListLength(input_handle=outer)

    assert Model(nest, [np.int32(99)]).run(runnel) == [1]
    with pytest.raises(abi.StatusError, match="nested more than 100 deep"):
        Model(nest, [np.int32(1_000_000)]).run(runnel)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, dims: tf.fill([dims[0], dims[2], 7], 1.0), [None, 5, 7]),
        (lambda x, dims: tf.reshape(x, tf.concat([dims[1:], [-1]], 0)), [3, 5, None]),
        (lambda x, dims: tf.fill(tf.cast(dims[:2], tf.int64), 1.0), [None, 3]),
        (lambda x, dims: tf.reshape(tf.ones([4, 5]), [dims[0], dims[2]]), [4, 5]),
        (lambda x, dims: tf.slice(x, dims * 0, dims), [None, 3, 5]),
        (lambda x, dims: raw.ZerosLike(x=x), [None, 3, 5]),
    ],
)
def test_shapes_that_are_partly_known_are_inferred(runnel, function, expected):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3, 5])
        y = function(x, raw.Shape(input=x))
    session = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    assert Graph(runnel, session.graph).shape(session.output(y.name)) == expected
