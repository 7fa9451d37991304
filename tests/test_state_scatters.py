"""Updates to slices of variables, both references and resources."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import (
    INVALID_ARGUMENT,
    PLAIN,
    assert_all_close,
    assert_close,
    f,
    ints,
    raw,
    strings,
    v1,
)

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
