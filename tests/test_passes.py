"""A random graph's optimised plan gives the plain plan's answers, and each pass does its job."""

import json

import numpy as np
import pytest
import tensorflow as tf
from oracle import Model, assert_all_close, f, rng, v1

from tools import abi

nn = tf.nn
NORM_SPELLINGS = 5


def layer_norm(x, spelling):
    mean, variance = nn.moments(x, -1, keepdims=True)
    gain, bias = f(x.shape[-1]), f(x.shape[-1], seed=1)
    return [
        lambda: nn.batch_normalization(x, mean, variance, bias, gain, 0.1),
        lambda: x * (scale := tf.math.rsqrt(variance + 0.1) * gain) + (-mean * scale + bias),
        lambda: (x - mean) * tf.math.rsqrt(variance + 0.1) * gain + bias,
        lambda: bias + gain * ((x - mean) / tf.sqrt(variance + 0.1)),
        lambda: (x - mean) * (tf.math.rsqrt(variance + 0.1) * gain) + bias,
    ][spelling]()


class RandomGraph:
    """Grows a graph from images, out of the pieces that the passes look for."""

    def __init__(self, seed):
        self.rng = rng(seed)
        self.shape = [
            self.pick(1, 1, 1, 2, 6),
            self.pick(1, 7, 20, 45),
            self.pick(5, 16, 33),
            self.pick(1, 3, 16, 24),
        ]

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def weights(self, *shape):
        return f(*shape, seed=self.rng.integers(99)) / np.float32(np.sqrt(np.prod(shape[:-1])))

    def convolve(self, x, _):
        size, stride, padding = self.pick(1, 1, 2, 3), self.pick(1, 1, 2), "SAME"
        if self.pick(False, True):
            x, padding = (
                tf.pad(x, [[0, 0], [self.pick(0, 1), size - 1], [1, size - 1], [0, 0]]),
                "VALID",
            )
        return nn.conv2d(
            x, self.weights(size, size, x.shape[3], self.pick(2, 16, 40, 96)), stride, padding
        )

    def depthwise(self, x, _):
        size, stride = self.pick(3, 5), self.pick(1, 2)
        return nn.depthwise_conv2d(
            x, self.weights(size, size, x.shape[3], 1), [1, stride, stride, 1], "SAME"
        )

    def pool(self, x, _):
        padded = tf.pad(self.pick(nn.relu, tf.identity)(x), [[0, 0], [1, 1], [1, 1], [0, 0]])
        return self.pick(nn.max_pool2d, nn.avg_pool2d)(padded, 3, self.pick(1, 2), "VALID")

    def shrink(self, x, _):
        y = nn.conv2d(x, self.weights(1, 1, x.shape[3], 8), self.pick(1, 1, 1, 2), "SAME")
        y = self.pick(tf.identity, tf.identity, nn.relu)(y * 2 + self.weights(8))
        return nn.avg_pool2d(y, self.pick(2, 3), 2, "SAME")

    def dense(self, x, _):
        y = tf.reshape(x, [-1, x.shape[3]]) @ self.weights(x.shape[3], self.pick(1, 24, 80))
        return tf.reshape(y, [*x.shape[:3], -1])

    def affine(self, x, _):
        shape = self.pick([], [x.shape[3]], [x.shape[3]], [x.shape[2], 1], [x.shape[1], 1, 1])
        operands = [x, 1 + f(*shape, seed=self.rng.integers(99)) / 4][:: self.pick(1, 1, -1)]
        return self.pick(tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum)(*operands)

    def activate(self, x, _):
        return self.pick(
            nn.relu,
            nn.relu6,
            tf.tanh,
            nn.silu,
            nn.gelu,
            nn.softmax,
            lambda y: tf.where(y > 0, y, y * 0.1),
        )(x)

    def join(self, x, earlier):
        alike = [y for y in earlier if y.shape[:3] == x.shape[:3]]
        other = self.pick(*alike)
        return (
            self.pick(tf.add, tf.add, tf.multiply)(x, other)
            if other.shape == x.shape
            else tf.concat([x, other], 3)
        )

    def center(self, x, _):
        mean = tf.reduce_mean(x, self.pick(3, [1, 2], 0), keepdims=True)
        return x - self.pick(mean, tf.broadcast_to(mean, x.shape) * 2) / 4

    def normalize(self, x, _):
        return layer_norm(x, self.pick(*range(NORM_SPELLINGS)))

    def move(self, x, _):
        return self.pick(
            lambda: x[:, ::-1],
            lambda: x[..., : (x.shape[3] + 1) // 2],
            lambda: tf.transpose(x, [0, 2, 1, 3]),
        )()

    def attend(self, x, _):
        return nn.softmax(tf.matmul(x, x, transpose_b=True) / x.shape[3]) @ x

    def recur(self, x, _):
        weights, state, states = (
            self.weights(x.shape[3] + 8, 8),
            tf.zeros([x.shape[0] * x.shape[1], 8]),
            [],
        )
        for step in tf.unstack(tf.reshape(x, [-1, *x.shape[2:]]), axis=1)[:: self.pick(1, -1)]:
            states.append(state := tf.tanh(tf.concat([step, state], 1) @ weights))
        stacked = tf.transpose(tf.stack(states)[:: self.pick(1, -1)], [1, 0, 2])
        return tf.reshape(stacked + self.pick(0, tf.stack(states)[-1][:, None]), [*x.shape[:3], 8])

    def __call__(self, x):
        values = [x]
        for _ in range(self.rng.integers(4, 14)):
            piece = self.pick(
                *[self.convolve, self.affine, self.activate] * 3,
                self.depthwise,
                self.depthwise,
                self.pool,
                self.shrink,
                self.dense,
                self.join,
                self.join,
                self.center,
                self.normalize,
                self.move,
                self.attend,
                self.recur,
            )
            values.append(piece(self.pick(*[values[-1]] * 7, self.pick(*values)), values))
        return values[-1], self.pick(values[-1], *values)


def assert_passes_keep_answers(model, runnel, monkeypatch, thread_counts=(1,)):
    optimised = model.run(runnel)
    for threads in thread_counts:
        config = v1.ConfigProto(intra_op_parallelism_threads=threads).SerializeToString()
        other = abi.Session(runnel, model.bytes, config).run(model.fetches, model.feeds)
        assert [x.tobytes() for x in other] == [x.tobytes() for x in optimised]
    monkeypatch.setenv("RUNNEL_DISABLE_PASSES", "all")
    assert_all_close(optimised, model.run(runnel), 1e-4)


@pytest.mark.parametrize("seed", range(300))
def test_optimised_plan_agrees_with_the_plain_one(runnel, monkeypatch, seed):
    graph = RandomGraph(seed)
    model = Model(graph, [f(*graph.shape)], "hidden" if seed % 5 == 0 else "fed")
    assert_passes_keep_answers(model, runnel, monkeypatch)


@pytest.mark.parametrize("seed", range(25))
def test_strips_carry_rows_of_large_images(runnel, monkeypatch, seed):
    graph = RandomGraph(seed)

    def bottlenecks(x):
        values = [x]
        for _ in range(2):
            wide = nn.relu6(nn.conv2d(x, graph.weights(1, 1, x.shape[3], 72), 1, "SAME"))
            slid = graph.pick(graph.depthwise, graph.depthwise, graph.pool)(wide, values)
            narrow = nn.conv2d(slid, graph.weights(1, 1, 72, 24), 1, "SAME")
            values += [wide, slid, x := graph.join(narrow, [narrow, x])]
        return x, graph.pick(*[x] * 5, *values[1:])

    model = Model(bottlenecks, [f(1, graph.pick(37, 90, 131), graph.pick(60, 150), 24)])
    assert_passes_keep_answers(model, runnel, monkeypatch, (1, 3))


@pytest.mark.parametrize("shape", [(150, 61, 70, 3), (1, 1500, 431, 3)])
def test_strips_of_a_large_input_still_fit_a_cache(runnel, cli, tmp_path, monkeypatch, shape):
    model = Model(lambda x: nn.max_pool2d(tf.tanh(pointwise(x, 16)), 3, 2, "SAME"), [f(*shape)])
    (tmp_path / "graph.pb").write_bytes(model.bytes)
    np.save(tmp_path / "x.npy", f(*shape))
    options = ["--threads", 1, "--seconds", 0.01]
    printed = cli("profile", "graph.pb", "-i", "x.npy", *options, cwd=tmp_path).stdout
    strips = int(printed.partition("_Strips(1 x ")[2].partition(":")[0])
    assert 4 * 16 * np.prod(shape[:-1]) / strips < 1 << 20
    assert_passes_keep_answers(model, runnel, monkeypatch, (1, 3))


def recur_with_gates(steps, units, kind="lstm"):
    """All the states of an LSTM or a GRU, whose inputs are `steps`."""
    width = units * {"lstm": 4, "gru": 3}[kind]
    inward, around = (tf.constant(f(n, width) / n**0.5) for n in (steps[0].shape[1], units))
    states = [cell := tf.tanh(steps[0] @ inward[:, :units])]
    for step in steps:
        given, kept = step @ inward + f(width), states[-1] @ around + f(width, seed=1)
        if kind == "lstm":
            i, forget, candidate, o = tf.split(given + kept, 4, 1)
            cell = tf.sigmoid(forget) * cell + tf.sigmoid(i) * tf.tanh(candidate)
            states.append(tf.sigmoid(o) * tf.tanh(cell))
        else:
            a, b = tf.split(given, 3, 1), tf.split(kept, 3, 1)
            z, r = tf.sigmoid(a[0] + b[0]), tf.sigmoid(a[1] + b[1])
            states.append(z * states[-1] + (1 - z) * tf.tanh(a[2] + r * b[2]))
    return states


@pytest.mark.parametrize("seed", range(30))
def test_threads_share_the_turns_of_a_recurrence(runnel, monkeypatch, seed):
    pick = RandomGraph(seed).pick

    def network(x):
        states = recur_with_gates(tf.unstack(x), pick(20, 64, 128, 192, 256), pick("lstm", "gru"))
        return pick(states[-1], tf.stack(states), [states[9], tf.reduce_sum(states[-2])])

    model = Model(network, [f(pick(12, 30), pick(1, 1, 2, 5), 8)])
    # Only a worker that an earlier run woke is in time to join.
    session = abi.Session(runnel, model.bytes)
    assert len({session.run(model.fetches, model.feeds)[0].tobytes() for _ in range(20)}) == 1
    assert_passes_keep_answers(model, runnel, monkeypatch, (1, 3))


@pytest.mark.parametrize("seed", range(10))
def test_sums_of_products_keep_every_term(runnel, monkeypatch, seed):
    pick = RandomGraph(seed).pick

    def network(x):
        sums = [f(6, 6)]
        for y in tf.unstack(x):
            a = tf.tanh(y[: pick(3, 20, 30, 40)])
            term = tf.matmul(a, a + 1, transpose_a=True)
            sums.append(sums[-1] + pick(*[term] * 6, y[:6], y[0], term + term))
        return sums[-1], pick(*sums)

    assert_passes_keep_answers(Model(network, [f(pick(5, 20, 150), 40, 6)]), runnel, monkeypatch)


def pointwise(x, width, stride=1):
    return nn.conv2d(x, f(1, 1, x.shape[3], width), stride, "VALID")


def accumulate(x, change=tf.tanh):
    handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=x.shape)
    with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=handle, value=x)]):
        update = tf.raw_ops.AssignAddVariableOp(resource=handle, value=change(x))
    with tf.control_dependencies([update]):
        return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)


# A graph, and the step that only its pass gives.
EFFECTS = {
    "batch_products": (
        lambda x: [row @ w for w in [tf.constant(f(16, 4))] for row in tf.unstack(x[0])],
        "_MatMul [64,64,16] [16,4]",
    ),
    "stack_products": (
        lambda x: sum(tf.matmul(y, y, transpose_a=True) for y in tf.unstack(x[0, :5, :8])),
        "_MatMul [40,16] [40,16]",
    ),
    "sink_broadcasts": (
        lambda x: tf.exp(tf.broadcast_to(x[0, 0, 0], [9, 16])),
        "_View [1,16] -> [9,16]",
    ),
    "split_stacks": (
        lambda x: tf.transpose(tf.stack([x[0, 0], -x[0, 1]]), [1, 0, 2]),
        "ConcatV2 [64,1,16]",
    ),
    "fuse_layer_norms": (lambda x: layer_norm(x, 0), "_LayerNorm"),
    "sink_reshapes": (lambda x: tf.reshape(pointwise(x, 4), [-1, 4]) + f(4), "_Conv+bias"),
    "fuse_epilogues": (
        lambda x: nn.relu((pointwise(x, 16) + 1) * 2 + x),
        "_Conv+scale+bias+residual+clamp",
    ),
    "fold_pads": (
        lambda x: pointwise(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 4),
        "_Conv [1,64,64,16] [1,1,16,4] -> [1,66",
    ),
    "hoist_strides": (lambda x: pointwise(pointwise(x, 8), 4, 2), "[1,1,16,8] -> [1,32,32,8]"),
    "pool_first": (lambda x: nn.avg_pool2d(pointwise(x, 4), 2, 2, "VALID"), "_Conv [1,32,32,16]"),
    "fuse_updates": (accumulate, "_UpdateByChain(Tanh AddV2)"),
    "fuse_maps": (lambda x: tf.exp(-x), "_Map(Neg Exp)"),
    "share_turns": (lambda x: recur_with_gates(tf.unstack(x[0, :12, :1]), 128)[-1], "_Turns(12 x"),
    "fuse_rows": (lambda x: pointwise(pointwise(x, 256), 4), "_Conv _Conv)"),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_each_pass_can_be_printed_and_turned_off(cli, tmp_path, monkeypatch, name):
    function, step = EFFECTS[name]
    model = Model(function, [f(1, 64, 64, 16)])
    (tmp_path / "graph.pb").write_bytes(model.bytes)
    np.save(tmp_path / "x.npy", f(1, 64, 64, 16))
    arguments = ["profile", "graph.pb", "-i", "x.npy", "--print-after", "lowering"]
    later = "" if name == "fuse_rows" else ",fuse_rows"
    monkeypatch.setenv("RUNNEL_DISABLE_PASSES", later[1:])
    printed = cli(*arguments, "--print-after", name, cwd=tmp_path).stdout
    assert f"after {name}:" in printed
    assert step in printed.partition("microseconds")[2]
    monkeypatch.setenv("RUNNEL_DISABLE_PASSES", name + later)
    printed = cli(*arguments, cwd=tmp_path).stdout
    assert "steps" in printed
    assert step not in printed


def steps(cli, folder, function, x):
    (folder / "graph.pb").write_bytes(Model(function, [x]).bytes)
    np.save(folder / "x.npy", x)
    return cli("profile", "graph.pb", "x.npy", "--seconds", "0.01", cwd=folder).stdout


@pytest.mark.parametrize("spelling", range(NORM_SPELLINGS))
def test_layer_norm_is_one_step_in_every_spelling(cli, tmp_path, spelling):
    printed = steps(cli, tmp_path, lambda x: layer_norm(x, spelling), f(3, 16))
    assert "_LayerNorm" in printed
    assert "Mean" not in printed


def recur_in_a_loop(x, units):
    """All the states, as Keras writes it."""
    inputs = tf.TensorArray(tf.float32, x.shape[0], element_shape=[None, x.shape[2]]).unstack(x)
    inward, around = f(x.shape[2], 2 * units), f(units, 2 * units) / units

    def turn(i, state, states):
        gate, fresh = tf.split(inputs.read(i) @ inward + state @ around, 2, 1)
        state = tf.sigmoid(gate) * tf.tanh(fresh)
        return i + 1, state, states.write(i, state)

    start = (0, tf.zeros([1, units]), tf.TensorArray(tf.float32, x.shape[0]))
    return tf.while_loop(lambda i, *_: i < x.shape[0], turn, start)[2].stack()


def test_turns_whose_states_are_stacked_are_one_step(cli, tmp_path):
    printed = steps(cli, tmp_path, lambda x: recur_in_a_loop(x, 20), f(30, 1, 4))
    assert "_Turns(29 x" in printed


def test_a_long_loop_stays_rolled_and_keeps_its_shapes(cli, tmp_path):
    printed = steps(cli, tmp_path, lambda x: recur_in_a_loop(x, 20), f(5000, 1, 4))
    (loop,) = (line for line in printed.splitlines() if "_Loop [" in line)
    assert "?" not in loop
    assert len(printed.splitlines()) < 80


def test_attention_is_one_step(cli, tmp_path):
    def attention(x):
        q, k, v = (x @ f(64, 64, seed=i) for i in range(3))

        def heads(y):
            return tf.transpose(tf.reshape(y, [1, 200, 4, 16]), [0, 2, 1, 3])

        return nn.softmax(tf.matmul(heads(q), heads(k), transpose_b=True)) @ heads(v)

    assert "_MatMul Softmax _View _MatMul)" in steps(cli, tmp_path, attention, f(1, 200, 64))


def test_products_of_one_input_run_together(cli, tmp_path):
    model = Model(
        lambda x: nn.softmax(x @ f(16, 4)) @ tf.transpose(x @ f(16, 4, seed=1)), [f(3, 16)]
    )
    (tmp_path / "graph.pb").write_bytes(model.bytes)
    np.save(tmp_path / "x.npy", f(3, 16))
    printed = cli("profile", "graph.pb", "-i", "x.npy", "--json", cwd=tmp_path).stdout
    steps = [step["op"] for step in json.loads(printed)["steps"]]
    assert steps[:3] == ["_MatMul", "_MatMul", "Softmax"]


@pytest.mark.parametrize("size", [3, 8])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: tf.tanh(x @ f(5, 5)) * y,
        lambda x, y: accumulate(x, lambda x: tf.tanh(x) * y),
    ],
    ids=["product", "update"],
)
def test_a_fused_operand_of_the_wrong_size_is_refused(runnel, function, size):
    model = Model(lambda x, y: function(x, tf.unique(y).y), [f(4, 5), f(size)])
    with pytest.raises(abi.StatusError, match="broadcast") as refusal:
        model.run(runnel)
    assert refusal.value.code == tf.errors.INVALID_ARGUMENT
