"""Random streams from run to run."""

import numpy as np
import pytest
import tensorflow as tf
from cases.random_numbers import VALUES
from oracle import PLAIN, Model, assert_all_close, raw, v1

from tools import abi


def assert_same_runs(runnel, graph, fetches, feeds, setup=()):
    ours = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    with v1.Session(graph=graph, config=PLAIN) as theirs:
        for name in setup:
            ours.run([name], {})
            theirs.run(name)
        for _ in range(3):
            assert_all_close(ours.run(fetches, feeds), theirs.run(fetches, feeds))


@pytest.mark.parametrize("name", [name for name in VALUES if "Stateless" not in name])
def test_a_seeded_stream_continues_as_tensorflows(runnel, name):
    function, *inputs = VALUES[name]
    model = Model(function, [np.int32(x) if isinstance(x, list) else x for x in inputs])
    assert_same_runs(runnel, model.graph, model.fetches, model.feeds)


def test_sessions_without_a_seed_differ(runnel):
    model = Model(lambda: raw.RandomUniform(shape=[4], dtype=tf.float64), [])
    assert not np.array_equal(model.run(runnel), model.run(runnel))


def test_a_generator_keeps_its_state_in_a_variable(runnel):
    with tf.Graph().as_default() as graph:
        generator = tf.random.Generator.from_state([-300, 2, 3], "philox")
        with tf.control_dependencies([generator.state.initializer]):
            ready = tf.constant(0)
        first = generator.normal([5])
        with tf.control_dependencies([first]):
            second = generator.uniform([3], 0, 9, tf.int32)
    assert "RngReadAndSkip" in {op.type for op in graph.get_operations()}
    assert_same_runs(runnel, graph, [first.name, second.name], {}, [ready.name])
