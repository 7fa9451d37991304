"""The collectives among the devices of one process. test_tasks.py runs them between processes."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import FAILED_PRECONDITION, PLAIN, assert_all_close, d, f, ints, raw, v1
from ranks import outcome

from tools import abi


def config_of(devices):
    config = v1.ConfigProto(operation_timeout_in_ms=30_000)
    config.MergeFrom(PLAIN)
    config.device_count["CPU"] = devices
    return config.SerializeToString()


def keys(size, instance, group=1):
    return {"group_size": size, "group_key": group, "instance_key": instance}


def reduce(x, size, instance=1, merge="Add", final="Id", group=1, **attrs):
    return raw.CollectiveReduceV2(
        input=x,
        **keys(size, instance, group),
        ordering_token=[],
        merge_op=merge,
        final_op=final,
        **attrs,
    )


def reductions(member, size):
    values = [f(3, 400, seed=member), d(5, seed=member), ints(-9, 9 + member, 4), f(seed=member)]
    values += [ints(1, 9 + member, 2, dtype=np.int64), f(7, dtype=np.float16, seed=member)]
    ways = [("Add", "Id"), ("Add", "Div"), ("Mul", "Id"), ("Min", "Id"), ("Max", "Id")]
    pairs = [(x, way) for x in values for way in ways]
    return [reduce(x, size, i, *way) for i, (x, way) in enumerate(pairs)]


def gathers(member, size):
    values = [f(2, 700, seed=member), ints(0, 9 + member, 3), f(1, dtype=np.float16, seed=member)]
    return [
        raw.CollectiveGatherV2(input=x, **keys(size, i), ordering_token=[])
        for i, x in enumerate(values)
    ]


def broadcasts(member, size):
    return [
        raw.CollectiveBcastSendV2(input=x, **keys(size, i))
        if member == i % size
        else raw.CollectiveBcastRecvV2(**keys(size, i), shape=np.int32(x.shape), T=x.dtype)
        for i, x in enumerate([f(30, 40), ints(0, 9, 3, dtype=np.int64), f(5) > 0, d()])
    ]


def in_opposite_orders(member, size):
    made = {i: reduce(f(3, seed=(member, i)), size, i) for i in range(4)[:: (-1) ** member]}
    return [made[i] for i in range(4)]


def chained_with_state(member, size):
    noise = raw.RandomUniform(shape=[4], dtype=tf.float32, seed=1, seed2=member + 1)
    return [reduce(reduce(noise, size, 1) * noise, size, 2)]


def in_a_function(member, size):
    def mean_of_noise():
        noise = raw.RandomUniform(shape=[4], dtype=tf.float32, seed=2, seed2=member + 1)
        return reduce(noise, size, final="Div") + noise

    return [tf.function(mean_of_noise, autograph=False)()]


def in_pairs(member, _size):
    return [reduce(f(600, seed=member), 2, group=member // 2)]


MEMBERS = [
    reductions,
    gathers,
    broadcasts,
    in_opposite_orders,
    chained_with_state,
    in_a_function,
    in_pairs,
]


def towers(build, size, device):
    """The graph, and the names of each member's results."""
    with tf.Graph().as_default() as graph:
        results = []
        for member in range(size):
            with tf.device(device.format(member)):
                results.append([y.name for y in build(member, size)])
    return graph.as_graph_def().SerializeToString(), results


def on_devices(library, build, size):
    graph, results = towers(build, size, "/cpu:{}")
    return outcome(abi.Session(library, graph, config_of(size)), (tf.nest.flatten(results),))


def expected(tensorflow, build, size):
    """TensorFlow's local sessions cannot run a collective in a function, so it gets none."""
    tf.config.run_functions_eagerly(True)
    try:
        return on_devices(tensorflow, build, size)
    finally:
        tf.config.run_functions_eagerly(False)


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("build", MEMBERS)
def test_values(runnel, tensorflow, build, size):
    assert_all_close(on_devices(runnel, build, size), expected(tensorflow, build, size))


def test_a_group_of_one(runnel):
    assert_all_close(on_devices(runnel, lambda *_: [reduce(f(3), 1, final="Div")], 1), [f(3)])


def test_shapes_that_differ(runnel, tensorflow):
    def build(member, size):
        return [reduce(f(3 + member), size)]

    code, message = on_devices(runnel, build, 2)
    assert code == on_devices(tensorflow, build, 2)[0]
    assert "CPU:1 reduces float32 [4] by Add, but CPU:0 reduces float32 [3] by Add" in message


def test_a_group_larger_than_the_session(runnel):
    code, message = on_devices(runnel, lambda *_: [reduce(f(3), 2)], 1)
    assert code == FAILED_PRECONDITION
    assert 'give it the target "mpi"' in message


def test_a_member_that_gave_up_is_not_counted_later(runnel):
    graph, (first, second) = towers(
        lambda member, size: [reduce(f(3, seed=member), size, timeout_seconds=0.2)], 2, "/cpu:{}"
    )
    session = abi.Session(runnel, graph, config_of(2))
    for alone in (first, second):
        assert (
            "not all 2 members of collective 1 of group 1 arrived" in outcome(session, (alone,))[1]
        )
    assert_all_close(session.run(first + second), 2 * [f(3, seed=0) + f(3, seed=1)])
