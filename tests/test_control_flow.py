"""Calls, branches and loops, both as functions and as Switch and Merge nodes."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf
from oracle import INVALID_ARGUMENT, Model, assert_all_close, f, v1
from tensorflow.python.framework import function as function_v1

from tools import abi

raw = tf.raw_ops


@contextlib.contextmanager
def control_flow_version(version):
    def use(v2):
        v1.enable_control_flow_v2() if v2 else v1.disable_control_flow_v2()

    before = v1.control_flow_v2_enabled()
    use(version == 2)
    try:
        yield
    finally:
        use(before)


def count(limit, body, *state, **options):
    def step(i, *values):
        return i + 1, *body(i, *values)

    return tf.while_loop(lambda i, *_: i < limit, step, (0, *state), **options)[1:]


def nested_branches(x, n):
    def inner():
        return tf.cond(n > 5, lambda: x * 2, lambda: tf.tile(x, [2]))

    return [tf.cond(p, inner, lambda: -x) for p in (n > 0, n < 0)]


def fault_in_untaken_branch(x, n):
    hidden = v1.placeholder_with_default(x, None)
    return tf.cond(n > 0, lambda: x, lambda: tf.reshape(hidden, [7, 7]))


def asserting(x, n):
    def checked():
        with tf.control_dependencies([raw.Assert(condition=n > 0, data=[n])]):
            return x + 1

    branch = tf.cond(n > 0, checked, lambda: x)
    return branch, tf.switch_case(n, [lambda: x, checked]), count(n, lambda *_: (checked(),), x)


def recurrent(x, n):
    steps = tf.TensorArray(tf.float32, 0, dynamic_size=True).unstack(x)

    def step(i, h, out):
        h = tf.tanh(tf.concat([steps.read(i), h], 1) @ f(7, 4) + 0.1)
        return h, out.write(i, h)

    h, out = count(n, step, tf.zeros([2, 4]), tf.TensorArray(tf.float32, n, clear_after_read=False))
    return h, out.stack(), out.size(), out.read(1), steps.size()


def growing(x, n):
    return count(
        n,
        lambda _, y: (tf.concat([y, y[-1:] * 2], 0),),
        x,
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None])),
    )


def nested_loops(x, n):
    def outer(i, y):
        return count(
            i, lambda j, z: (tf.cond(tf.equal(j % 2, 0), lambda: z + x, lambda: z * 0.5),), y
        )

    return count(n, outer, x)


def array_concat(x, n):
    array = raw.TensorArrayV3(size=n, dtype=tf.float32)
    (flow,) = count(
        n,
        lambda i, flow: (
            raw.TensorArrayWriteV3(handle=array.handle, index=i, value=x[:i], flow_in=flow),
        ),
        array.flow,
    )
    return raw.TensorArrayConcatV3(handle=array.handle, flow_in=flow, dtype=tf.float32)


def list_is_a_value(x, n):
    first = raw.TensorListFromTensor(tensor=x, element_shape=tf.constant([], tf.int32))
    second = raw.TensorListSetItem(input_handle=first, index=n, item=9.0)
    empty = raw.TensorListReserve(element_shape=[2], num_elements=n, element_dtype=tf.float32)
    return raw.TensorListLength(input_handle=second), [
        raw.TensorListStack(input_handle=h, element_shape=-1, element_dtype=tf.float32)
        for h in (second, first, empty, raw.ZerosLike(x=first))
    ]


def loop_gradient(x, n):
    with control_flow_version(2):
        return tf.gradients(recurrent(x, n)[1] ** 2, x)


def calls(x, n):
    double = tf.function(lambda y: y * 2)
    noisy = tf.function(lambda y: y + raw.RandomUniform(shape=[1], dtype=tf.float32, seed=1) * 0)
    by_name = function_v1.Defun(tf.float32, tf.int32, func_name="head")(lambda y, k: y[:k])
    return tf.function(lambda y: double(double(y)))(x), noisy(x), by_name(x, n)


N = np.int32(3)
CONTROL_FLOW = {
    "nested branches": (nested_branches, f(4), N),
    "fault in an untaken branch": (fault_in_untaken_branch, f(4), N),
    "Case": (
        lambda x, n: [
            tf.switch_case(n - k, [lambda: x, lambda: -x, lambda: x * 3]) for k in range(5)
        ],
        f(4),
        N,
    ),
    "Merge index": (lambda x, n: raw.Merge(inputs=list(raw.Switch(data=x, pred=n > 0))), f(4), N),
    "asserting": (asserting, f(4), N),
    "no turns": (lambda x, n: count(n - 3, lambda _, y: (y + 1,), x), f(4), N),
    "more turns than are unrolled": (lambda x: count(5000, lambda _, y: (y + x,), x), f(4)),
    "more turns than are unrolled, counted unevenly": (
        lambda x: tf.while_loop(
            lambda t, _: t < 1050, lambda t, y: (t + 0.25, tf.maximum(y, x * t)), (0.0, x)
        ),
        f(4),
    ),
    "a condition that is wrong past the end": (
        lambda x: tf.while_loop(
            lambda i, _: tf.constant([True] * 20 + [False])[i], lambda i, y: (i + 1, y + x), (0, x)
        ),
        f(4),
    ),
    "until converged": (
        lambda x: tf.while_loop(lambda y: tf.reduce_max(abs(y)) > 0.01, lambda y: (y / 2,), (x,)),
        f(4),
    ),
    "swap": (lambda x, n: count(n, lambda _, a, b, c: (b, a + b, c), x, -x, x), f(4), N),
    "recurrent": (recurrent, f(5, 2, 3), np.int32(5)),
    "loop gradient": (loop_gradient, f(5, 2, 3), np.int32(5)),
    "growing": (growing, f(4), N),
    "nested loops": (nested_loops, f(4), np.int32(5)),
    "array concat": (array_concat, f(4), N),
    "list is a value": (list_is_a_value, f(4), N),
    "calls": (calls, f(4), N),
}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("how", ["fed", "constant", "hidden", "unrolled"])
@pytest.mark.parametrize("name", CONTROL_FLOW)
def test_control_flow(runnel, name, how, version):
    function, first, *rest = CONTROL_FLOW[name]
    with control_flow_version(version):
        if how == "unrolled":
            model = Model(lambda x: function(x, *map(tf.constant, rest)), [first])
        else:
            model = Model(function, [first, *rest], how)
    assert_all_close(model.run(runnel), model.expected())


@pytest.mark.parametrize("version", [1, 2])
def test_a_fault_is_reported_when_its_branch_is_taken(runnel, version):
    with control_flow_version(version):
        model = Model(fault_in_untaken_branch, [f(4), np.int32(0)])
    with pytest.raises(abi.StatusError, match=r"cannot reshape \[4\] to \[7,7\]") as error:
        model.run(runnel)
    assert error.value.code == INVALID_ARGUMENT


def test_fetching_a_dead_tensor_fails(runnel):
    model = Model(lambda x: raw.Switch(data=x, pred=x[0] > 0)[0], [np.float32([1])])
    with pytest.raises(abi.StatusError, match="branch that was not taken"):
        model.run(runnel)


def test_a_failed_assertion_shows_its_data(runnel):
    def function(x):
        with tf.control_dependencies([raw.Assert(condition=x[0] > 5, data=["too small", x])]):
            return x + 1

    with pytest.raises(abi.StatusError, match=r"assertion failed: \[too small\] \[1 2 3\.\.\.\]"):
        Model(function, [np.int32([1, 2, 3, 4])]).run(runnel)
