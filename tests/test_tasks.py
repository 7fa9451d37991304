"""Graphs on several tasks under mpirun, against TensorFlow on the devices of one process."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import (
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    UNIMPLEMENTED,
    assert_all_close,
    f,
    raw,
    strings,
    v1,
)
from ranks import BARRIER, LEAVE, LOOPBACK, SHARED_MEMORY, outcome, run_scripts
from test_control_flow import control_flow_version
from test_state_collectives import MEMBERS, config_of, expected, keys, reduce, towers

from tools import abi

TASK = "/job:worker/task:{}"
DEADLINE_EXCEEDED, PERMISSION_DENIED, UNAVAILABLE = 4, 7, 14


def step(what, feeds=None):
    items = tf.nest.flatten(what)
    return (
        [x.name for x in items if not isinstance(x, tf.Operation)],
        {x.name: value for x, value in (feeds or {}).items()},
        [x.name for x in items if isinstance(x, tf.Operation)],
    )


def built(build, *arguments):
    with tf.Graph().as_default() as graph:
        steps = build(*arguments)
    return graph.as_graph_def().SerializeToString(), steps


# Graphs that one rank runs. `at(k)` names a task, or for TensorFlow a device.


def around_the_ring(at):
    x = y = v1.placeholder(tf.float32)
    for k in range(6):
        with tf.device(at(k)):
            y = tf.tanh(y @ (f(40, 40, seed=k) / 8)) + x
    return [step([y, tf.identity(x)], {x: f(rows, 40)}) for rows in (1, 300, 0, 2, 3, 4, 5, 300)]


def text(at):
    x = v1.placeholder(tf.string)
    with tf.device(at(1)):
        words = tf.strings.split(x).values
    with tf.device(at(2)):
        joined = tf.strings.reduce_join(words, separator="\0")
    return [step([words, joined], {x: strings(v)}) for v in (["a b", "", "é"], ["xy " * 4000])]


def dead_values(at):
    x = v1.placeholder(tf.float32, [])
    with tf.device(at(1)):
        low, high = raw.Switch(data=x, pred=x > 0)
    with tf.device(at(2)):
        doubled = high * 2
    with tf.device(at(3)):
        merged = raw.Merge(inputs=[-low, doubled])
    return [step(what, {x: np.float32(v)}) for v in (3, -4) for what in (merged, doubled)]


def reference_variables(at):
    x = v1.placeholder(tf.float32, [3])
    with tf.device(at(1)):
        w = raw.VariableV2(shape=[3], dtype=tf.float32)
    with tf.device(at(2)):
        assign, add = raw.Assign(ref=w, value=x), raw.AssignAdd(ref=w, value=w * x)
    return [step(y, {x: f(3)}) for y in (w, assign, add, add, w)]


def training_a_remote_variable(at):
    x = v1.placeholder(tf.float32, [None, 30])
    with tf.device(at(1)):
        w = tf.Variable(f(30, 50))
    b = tf.Variable(f(50))
    with tf.device(at(2)):
        loss = tf.reduce_mean(tf.tanh(x @ w + b) ** 2)
        train = v1.train.MomentumOptimizer(0.5, 0.9).minimize(loss, var_list=[w, b])
    steps = [step(train, {x: f(8, 30, seed=i)}) for i in range(3)]
    return [step(v1.global_variables_initializer()), *steps, step([w.value(), b.value()])]


def a_function_on_a_remote_variable(at):
    with tf.device(at(1)):
        w = tf.Variable(f(9, 4))

    @tf.function(autograph=False)
    def scale(x):
        w.assign(w * x)
        with tf.device(at(2)):
            return -tf.gather(w, [1, 3])

    x = v1.placeholder(tf.float32, [])
    y = scale(x)
    return [step(w.initializer), *(step(y, {x: np.float32(v)}) for v in (2, 3))]


def a_loop_over_a_remote_variable(at):
    with tf.device(at(1)):
        total = tf.Variable(0)

    def body(i):
        with tf.control_dependencies([total.assign_add(i)]):
            return i + 1

    n = v1.placeholder(tf.int32, [])
    with (
        control_flow_version(2),
        tf.control_dependencies(tf.while_loop(lambda i: i < n, lambda i: [body(i)], [0])),
    ):
        after = total.read_value()
    return [step(total.initializer), step(after, {n: np.int32(5)}), step(after, {n: np.int32(9)})]


def a_remote_dataset_and_table(at):
    with tf.device(at(1)):
        numbers = v1.data.make_initializable_iterator(tf.data.Dataset.range(2).map(lambda i: 3 * i))
        table = raw.HashTableV2(key_dtype=tf.int64, value_dtype=tf.string, shared_name="words")
    fill = raw.InitializeTableV2(table_handle=table, keys=np.int64([0, 3]), values=["nil", "three"])
    word = raw.LookupTableFindV2(table_handle=table, keys=numbers.get_next(), default_value="?")
    return [step([numbers.initializer, fill]), *3 * [step(word)]]


def remote_calls(at):
    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)], autograph=False)
    def count(x):
        calls = raw.VarHandleOp(dtype=tf.int32, shape=[], shared_name="calls")
        raw.AssignAddVariableOp(resource=calls, value=x)
        return raw.ReadVariableOp(resource=calls, dtype=tf.int32)

    with tf.device(at(1)):
        calls = raw.VarHandleOp(dtype=tf.int32, shape=[], shared_name="calls")
        start = raw.AssignVariableOp(resource=calls, value=100)
    called = raw.RemoteCall(
        target=at(1), args=[7], Tout=[tf.int32], f=count.get_concrete_function()
    )
    return [step(start), step(called), step(called)]


def a_fault_then_a_good_step(at):
    x = v1.placeholder(tf.float32)
    with tf.device(at(1)):
        checked = tf.debugging.check_numerics(x, "bad")
    with tf.device(at(2)):
        y = checked + 1
    return [step(y, {x: np.float32(v)}) for v in (np.nan, 1, np.inf, 2)]


GRAPHS = [
    around_the_ring,
    text,
    dead_values,
    reference_variables,
    training_a_remote_variable,
    a_function_on_a_remote_variable,
    a_loop_over_a_remote_variable,
    a_remote_dataset_and_table,
    remote_calls,
    a_fault_then_a_good_step,
]


# Scripts: for each rank, pairs of a step and what it must give. That is arrays, or a code and a
# part of the message.


def everyone_updates_one_variable(size):
    with tf.device(TASK.format(0)):
        total = tf.Variable(0)
    add = (step(total.assign_add(1).op), [])
    return [
        [*([(step(total.initializer), [])] if rank == 0 else []), BARRIER, *20 * [add], BARRIER,
         (step(total.read_value()), [np.int32(20 * size)])]
        for rank in range(size)
    ]  # fmt: skip


def a_variable_outlives_its_own_session(size):
    with tf.device(TASK.format(0)):
        w = tf.Variable(f(3))
    reads = [BARRIER, (step(w.read_value()), [f(3)])]
    return [[(step(w.initializer), []), LEAVE, BARRIER], *(size - 1) * [reads]]


def send_and_receive_nodes(size):
    ends = {
        "send_device": TASK.format(1),
        "recv_device": TASK.format(0),
        "send_device_incarnation": 1,
    }
    p = v1.placeholder(tf.bool, [])
    send = raw.Send(tensor=raw.Switch(data=f(900), pred=p)[1], tensor_name="t", **ends)
    received = raw.Merge(inputs=[raw.Recv(tensor_type=tf.float32, tensor_name="t", **ends)])[0]
    return [
        [
            (step(received), [f(900)]),
            (step(received), (INVALID_ARGUMENT, "on a branch that was not taken")),
            (step(received), (UNAVAILABLE, "task 1 has deleted its session")),
        ],
        [(step(send, {p: True}), []), (step(send, {p: False}), []), LEAVE],
        *(size - 2) * [[]],
    ]


def a_mismatched_shape(size):
    x = v1.placeholder(tf.float32)
    y = reduce(x, size)
    error = (INVALID_ARGUMENT, "task 1 reduces float32 [4] by Add, but task 0 reduces float32 [3]")
    return [[(step(y, {x: f(4 if rank == 1 else 3)}), error)] for rank in range(size)]


def two_senders(size):
    y = raw.CollectiveBcastSendV2(input=f(3), **keys(size, 1))
    return size * [[(step(y), (INVALID_ARGUMENT, f"a broadcast with {size} senders"))]]


def a_rank_fails_before_the_collective(size):
    x = v1.placeholder(tf.float32)
    y = reduce(tf.debugging.check_numerics(x, "bad"), size)
    named = (INVALID_ARGUMENT, "task 1 failed: node 'CheckNumerics'")
    good, bad = (step(y, {x: np.float32(v)}) for v in (1, np.nan))
    local = (step(-x, {x: np.float32(1)}), [np.float32(-1)])
    return [
        [
            (good, [np.float32(size)]),
            (bad, (INVALID_ARGUMENT, "bad")) if rank == 1 else (good, named),
            (good, named),
            local,
        ]
        for rank in range(size)
    ]


def a_rank_cannot_compile_its_function(size):
    x = v1.placeholder(tf.float32)
    y = tf.function(lambda x: reduce(x @ f(3, 2), size), autograph=False)(x)
    return [
        [
            (
                step(y, {x: f(2, 3 if rank else 4)}),
                (INVALID_ARGUMENT, "task 0 failed" if rank else "MatMul"),
            )
        ]
        for rank in range(size)
    ]


def a_rank_leaves(size):
    waits = [(step(reduce(f(3), size)), (UNAVAILABLE, "task 1 has deleted its session"))]
    return [[LEAVE] if rank == 1 else waits for rank in range(size)]


def a_rank_is_late(size):
    late = (DEADLINE_EXCEEDED, "task 1 did not reach collective 1 of group 1 in time")
    waits = [BARRIER, (step(reduce(f(3), size, timeout_seconds=1)), late)]
    return [[BARRIER] if rank == 1 else waits for rank in range(size)]


def refusals(size):
    n = v1.placeholder(tf.int32, [])
    here = tf.Variable(0)
    with tf.device(TASK.format(1)):
        there = tf.Variable(0, name="there")
        items = raw.TensorListReserve(element_shape=-1, num_elements=n, element_dtype=tf.int32)
        checked = raw.CheckNumerics(tensor=tf.cast(n, tf.float32) / 0, message="infinite")
        contents = tf.io.read_file(__file__)
        path = v1.placeholder(tf.string)
        length = tf.strings.length(tf.io.read_file(path)) > 0
    with tf.device(TASK.format(size)):
        nowhere = -n
    with control_flow_version(2):
        loop = tf.while_loop(lambda i: i < n, lambda i: [i + here.assign_add(1) + there], [0])
    fed = {n: np.int32(2)}
    own = [
        (step(there.read_value()), (FAILED_PRECONDITION, "task 1 failed: node")),
        (step(checked, fed), (INVALID_ARGUMENT, "task 1 failed: node 'CheckNumerics'")),
        (step(there.handle), (UNIMPLEMENTED, "'there' is on task 1, and its handle cannot pass")),
        (step(items, fed), (UNIMPLEMENTED, "a variant cannot pass from task 1 to task 0")),
        (step(loop, fed), (UNIMPLEMENTED, "a loop that is not unrolled runs on one task")),
        (step(nowhere, fed), (INVALID_ARGUMENT, f"there is no device '/job:worker/task:{size}'")),
        (step(contents), (PERMISSION_DENIED, "task 1 failed")),
        (step(length, {path: strings(__file__)}), [np.True_]),
        (step(reduce(f(3), size + 1)), (FAILED_PRECONDITION, f"the cluster has {size} tasks")),
    ]
    return [own, *(size - 1) * [[]]]


SCRIPTS = [
    everyone_updates_one_variable,
    a_variable_outlives_its_own_session,
    send_and_receive_nodes,
    a_mismatched_shape,
    two_senders,
    a_rank_fails_before_the_collective,
    a_rank_cannot_compile_its_function,
    a_rank_leaves,
    a_rank_is_late,
    refusals,
]


class Job:
    """Runs all of the above in one mpirun."""

    def __init__(self, size, over, folder):
        self.size, self.expected = size, {}
        self.client = size // 2 - 1
        scripts = {}
        for build in GRAPHS:
            graph, steps = built(build, lambda k: TASK.format(k % size))
            scripts[build.__name__] = graph, [steps * (r == self.client) for r in range(size)]
        for build in MEMBERS:
            graph, results = towers(build, size, TASK)
            scripts[build.__name__] = graph, [[(names,)] for names in results]
            driven = [[(tf.nest.flatten(results),)], *(size - 1) * [[]]]
            scripts[f"{build.__name__} driven"] = graph, driven
        for build in SCRIPTS:
            graph, ranks = built(build, size)
            steps = [[s if isinstance(s, str) else s[0] for s in own] for own in ranks]
            scripts[build.__name__] = graph, steps
            self.expected[build] = [[s[1] for s in own if not isinstance(s, str)] for own in ranks]
        config = v1.ConfigProto(operation_timeout_in_ms=30_000).SerializeToString()
        self.outcomes = run_scripts(
            {name: (graph, config, steps) for name, (graph, steps) in scripts.items()}, folder, over
        )


@pytest.fixture(
    scope="module", params=[(2, SHARED_MEMORY), (4, LOOPBACK)], ids=["2 in memory", "4 over TCP"]
)
def job(request, tmp_path_factory):
    return Job(*request.param, tmp_path_factory.mktemp("job"))


@pytest.mark.parametrize("build", GRAPHS)
def test_graphs(job, tensorflow, build):
    graph, steps = built(build, lambda k: f"/job:localhost/replica:0/task:0/cpu:{k % job.size}")
    session = abi.Session(tensorflow, graph, config_of(job.size))
    for got, each in zip(job.outcomes[build.__name__][job.client], steps, strict=True):
        want = outcome(session, each)
        assert type(got) is type(want), (got, want)
        if isinstance(want, tuple):
            assert got[0] == want[0], (got, want)
        else:
            assert_all_close(got, want)


@pytest.mark.parametrize("build", MEMBERS)
def test_collectives(job, tensorflow, build):
    """Whether each rank runs its own member, or rank 0 runs them all."""
    want = expected(tensorflow, build, job.size)
    assert_all_close([y for (own,) in job.outcomes[build.__name__] for y in own], want)
    assert_all_close(job.outcomes[f"{build.__name__} driven"][0][0], want)


@pytest.mark.parametrize("build", SCRIPTS)
def test_scripts(job, build):
    for outcomes, wanted in zip(job.outcomes[build.__name__], job.expected[build], strict=True):
        for got, want in zip(outcomes, wanted, strict=True):
            assert type(got) is type(want), (got, want)
            if isinstance(want, tuple):
                assert got[0] == want[0] and want[1] in got[1], (got, want)
            else:
                assert_all_close(got, want)
