"""Gradients through variables, calls, branches and loops, and the contract of TF_AddGradients."""

import driver
import numpy as np
import pytest
import tensorflow as tf
from differentiation import Derivatives, add_gradients, exported
from oracle import INVALID_ARGUMENT, NOT_FOUND, Model, assert_all_close, f, raw, v1
from tensorflow.core.framework import attr_value_pb2
from tensorflow.python.framework import function as function_v1
from test_control_flow import control_flow_version, count, nested_loops, recurrent

from tools import abi


def variable(*shape, resource=True):
    return v1.Variable(f(*shape, seed=9), use_resource=resource)


def variables(x, n):
    table, old = variable(5, 4), variable(4, resource=False)
    return tf.tanh(x * old + tf.gather(table, [n, 0, n])) * table[0] * tf.gather_nd(table, [[1]])


def calls(x, n):
    w = variable(4)
    inner = tf.function(lambda y, k: (tf.sin(y * w)[:k], k + 1, y))
    outer = tf.function(lambda y: inner(y * y, inner(y, n)[1])[0] * tf.constant(2.0))
    return outer(x), tf.function(lambda y: tf.stop_gradient(y) + 1)(x) * x


def call_by_name(x, n):
    return function_v1.Defun(tf.float32, tf.int32, func_name="head")(
        lambda y, k: tf.exp(y[:k]) * y[0]
    )(x, n)


def call_that_writes(x, n):
    w = variable(4)

    @tf.function
    def noisy(y):
        result = tf.tanh(y * w * raw.RandomUniform(shape=[4], dtype=tf.float32, seed=1, seed2=2))
        w.assign_add(tf.ones(4))
        return result

    return noisy(x) ** 2


def branches(x, n):
    w = variable(4)
    options = [lambda: (x * w, x), lambda: (tf.sin(x), w * w), lambda: (tf.ones(4), x * x * x)]
    return [tf.cond(n > k, options[0], options[k - 1]) for k in (2, 3)], tf.cond(
        n > 0, *options[1:]
    )


def nested_branches(x, n):
    def inner():
        return tf.cond(n > 2, lambda: x * tf.sin(x), lambda: tf.ones(4))

    return [tf.cond(p, lambda: inner() ** 2, lambda: -x) for p in (n > 0, n < 0)]


def function_with_a_gradient(x):
    backward = function_v1.Defun(tf.float32, tf.float32, func_name="given")(lambda y, g: g * y * y)
    return (
        function_v1.Defun(tf.float32, grad_func=backward, func_name="rounded")(
            lambda y: tf.round(y)
        )(x)
        * x
    )


def cases(x, n):
    w = variable(4)
    options = [lambda: x * w * x, lambda: tf.sin(x), lambda: tf.ones(4)]
    return [tf.switch_case(n - k, options) for k in range(4)]


def loop(x, n):
    w = variable(4)
    return count(n, lambda i, a, b, c: (-b, tf.tanh(a * w + b * x), c + 1.0), -x, tf.ones(4), 0.0)[
        0
    ]


def loop_that_grows(x, n):
    shapes = (tf.TensorShape([]), tf.TensorShape([None]))
    (y,) = count(n, lambda _, y: (tf.concat([y, tf.sin(y[-2:])], 0),), x, shape_invariants=shapes)
    return y


def loop_with_noise(x, n):
    def step(_, y):
        return (tf.sin(y * raw.RandomUniform(shape=[4], dtype=tf.float32, seed=3, seed2=4)),)

    return count(n, step, x, parallel_iterations=1)


N = np.int32(3)
RANGES = [(8, 2), (3, 1), (-1, -3)]
PROGRAMS = {
    "variables": (variables, f(4), N),
    "calls": (calls, f(4), N),
    "call by name": (call_by_name, f(4), N),
    "call that writes": (call_that_writes, f(4), N),
    "branches": (branches, f(4), N),
    "nested branches": (nested_branches, f(4), N),
    "function with a gradient": (function_with_a_gradient, f(4)),
    "cases": (cases, f(4), N),
    "loop": (loop, f(4), N),
    "loop of no turns": (loop, f(4), np.int32(0)),
    "unrolled loop": (lambda x: loop(x, 4), f(4)),
    "loop that grows": (loop_that_grows, f(4), N),
    "loop with noise": (loop_with_noise, f(4), N),
    "nested loops": (lambda x, n: nested_loops(tf.sin(x), n), f(4), np.int32(4)),
    "recurrent": (recurrent, f(5, 2, 3), np.int32(5)),
    "unrolled recurrent": (lambda x: recurrent(x, 5), f(5, 2, 3)),
    "map_fn": (lambda x: tf.map_fn(lambda row: tf.sin(row) * x[0], x), f(3, 4)),
    "loop in a call": (lambda x, n: tf.function(recurrent)(x, n)[1], f(5, 2, 3), np.int32(5)),
}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(runnel, name, version):
    function, *inputs = PROGRAMS[name]
    with control_flow_version(version):
        derivatives = Derivatives(function, inputs)
    if (name, version) == ("loop that grows", 1):
        pytest.skip("TensorFlow does not differentiate it")
    assert derivatives.orders
    derivatives.check(runnel, "static", in_tensorflow=True)
    derivatives.check(runnel, "unknown")


def test_a_loop_that_moves_a_value_to_another_place(runnel):
    """TensorFlow's gradient for this loop is wrong, so the unrolled one decides."""

    def turn(x, a, b):
        return b, tf.tanh(a + b * x)

    unrolled = Derivatives(lambda x, n: turn(x, *turn(x, *turn(x, -x, x * x)))[0], [f(4), N])
    rolled = Derivatives(lambda x, n: count(n, lambda _, *y: turn(x, *y), -x, x * x)[0], [f(4), N])
    rolled.orders = unrolled.orders
    rolled.check(runnel, in_tensorflow=True)


def test_symbolic_gradients_and_for(runnel):
    @function_v1.Defun(tf.float32, tf.int32)
    def head(x, n):
        return tf.exp(x[:n]) * x[0]

    @function_v1.Defun(tf.int32, tf.float32)
    def step(i, x):
        return tf.sin(x) + tf.cast(i, tf.float32)

    def function(x, n):
        product = attr_value_pb2.NameAttrList(name="Mul", attr={"T": v1.AttrValue(type=1)})
        return (
            raw.SymbolicGradient(input=[x, n, x[1:]], Tout=[tf.float32, tf.int32], f=head),
            raw.SymbolicGradient(input=[x, x[0], x * x], Tout=[tf.float32] * 2, f=product),
            [raw.For(start=n, limit=k, delta=d, input=[x], body=step) for k, d in RANGES],
        )

    model = Model(function, [f(4), N])
    assert_all_close(model.run(runnel), model.expected())
    endless = Model(lambda x: raw.For(start=0, limit=1, delta=-1, input=[x], body=step), [f(4)])
    with pytest.raises(abi.StatusError, match="cannot count"):
        endless.run(runnel)


def session_of(library, function):
    with tf.Graph().as_default() as graph:
        function(v1.placeholder(tf.float32, [3], "x"))
    return abi.Session(library, graph.as_graph_def().SerializeToString())


def test_a_session_that_has_run_sees_the_same_values_and_the_gradients(runnel):
    model = Model(lambda x, n: tf.function(loop_that_grows)(x, n), [f(4), N])
    session = abi.Session(runnel, model.bytes)
    before = session.run(model.fetches, model.feeds)
    gradients = add_gradients(session, model.fetches, list(model.feeds)[:1])
    *after, gradient = session.run(model.fetches + gradients, model.feeds)
    assert_all_close(after, before)
    with model.graph.as_default() as graph:
        y, x = (graph.get_tensor_by_name(n) for n in (model.fetches[0], next(iter(model.feeds))))
        model.fetches = [tf.gradients(y, x)[0].name]
    assert_all_close([gradient], model.expected())


@pytest.fixture(params=["runnel", "tensorflow"])
def either(request):
    return request.getfixturevalue(request.param)


def test_a_loop_from_tf_new_while(runnel):
    graph = driver.Graph(runnel)
    x = graph.placeholder("x", dims=[])
    (y,) = graph.loop(
        "loop",
        [x],
        lambda test, v: test.add("Less", "small", v, test.const("limit", 10.0)),
        lambda body, v: [body.add("Add", "next", v, body.add("Add", "twice", v, v))],
    )
    gradient = driver.outputs([abi.Output()])
    ys, xs = driver.outputs([y]), driver.outputs([x])
    runnel.checked("AddGradients", graph.handle, ys, 1, xs, 1, None, after=[gradient])
    got = driver.Session(graph).run([y, gradient[0]], [(x, np.float32(2))])
    assert list(got) == [18, 9]


def test_prefixes(either):
    session = session_of(either, lambda x: tf.square(x, "y"))
    prefixes = [None, None, "mine", "min"]
    names = [add_gradients(session, ["y"], ["x"], prefix=p)[0] for p in prefixes]
    assert [name.split("/")[0] for name in names] == ["gradients", "gradients_1", "mine", "min"]
    assert_all_close(session.run(names, {"x": f(3)}), [2 * f(3)] * 4)
    for taken in ("mine", "y"):
        with pytest.raises(abi.StatusError, match=taken) as error:
            add_gradients(session, ["y"], ["x"], prefix=taken)
        assert error.value.code == INVALID_ARGUMENT


def test_what_has_no_gradient(either):
    def function(x):
        tf.constant(1.0, name="apart")
        tf.stop_gradient(x, "stopped")
        raw.NextAfter(x1=x, x2=x, name="next")

    session = session_of(either, function)
    assert add_gradients(session, ["stopped"], ["x"]) == [None]
    for y, x, code, says in (
        ("stopped", "apart", INVALID_ARGUMENT, "apart.*unreachable"),
        ("next", "x", NOT_FOUND, "NextAfter"),
    ):
        with pytest.raises(abi.StatusError, match=says) as error:
            add_gradients(session, [y], [x], ["x"])
        assert error.value.code == code


def test_a_failure_leaves_the_graph_as_it_was(runnel):
    def function(x):
        tf.identity(tf.function(tf.sin)(raw.PreventGradient(input=x, message="not this")), "y")

    session = session_of(runnel, function)
    before = exported(session)
    with pytest.raises(abi.StatusError, match="not this"):
        add_gradients(session, ["y"], ["x"])
    assert exported(session) == before


def test_only_what_is_needed_is_added(runnel):
    session = session_of(runnel, lambda x: tf.matmul([x], tf.sin(f(3, 2)), name="y"))
    add_gradients(session, ["y"], ["x"])
    added = [node.op for node in exported(session).node if node.name.startswith("gradients/")]
    assert added.count("MatMul") == 1
    assert "Cos" not in added
