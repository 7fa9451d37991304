"""Variables, tables and random streams: the same runs on both libraries give the same results."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import PLAIN, assert_all_close, f, strings, v1
from test_control_flow import control_flow_version, count

from tools import abi

raw = tf.raw_ops


@pytest.fixture
def compare(runnel, tensorflow):
    """Runs each step on both libraries. A step is tensors and ops, perhaps paired with feeds."""

    def outcome(session, step):
        what, feeds = step if isinstance(step, tuple) else (step, {})
        items = tf.nest.flatten(what)
        fetches = [x.name for x in items if not isinstance(x, tf.Operation)]
        targets = [x.name for x in items if isinstance(x, tf.Operation)]
        try:
            return session.run(fetches, {x.name: v for x, v in feeds.items()}, targets)
        except abi.StatusError as error:
            return [np.array(error.code)]

    def run(*steps):
        graph = v1.get_default_graph().as_graph_def().SerializeToString()
        ours, real = (
            abi.Session(lib, graph, PLAIN.SerializeToString()) for lib in (runnel, tensorflow)
        )
        for step in steps:
            assert_all_close(outcome(ours, step), outcome(real, step))

    with tf.Graph().as_default():
        yield run


def test_reference_variables(compare):
    x = v1.placeholder(tf.float32)
    a = raw.VariableV2(shape=[2], dtype=tf.float32, shared_name="w")
    same = raw.Variable(shape=[2], dtype=tf.float32, shared_name="w")
    other = raw.VariableV2(shape=[2], dtype=tf.float32, shared_name="w", container="c")
    ready = [raw.IsVariableInitialized(ref=v) for v in (a, same, other)]
    assign = raw.Assign(ref=raw.RefIdentity(input=a), value=x)
    reshape = raw.Assign(ref=a, value=x, validate_shape=False)
    add, sub = raw.AssignAdd(ref=same, value=x), raw.AssignSub(ref=a, value=x)
    twice = a * 2
    compare(
        ready, twice, (assign, {x: f(2)}), ready, twice, (add, {x: f(2, seed=1)}), twice,
        (sub, {x: f(2)}), (assign, {x: f(3)}), (add, {x: f(3)}), (reshape, {x: f(3)}), twice, same,
    )  # fmt: skip


def test_resource_variables(compare):
    x = v1.placeholder(tf.float32)
    handle = raw.VarHandleOp(dtype=tf.float32, shape=None, shared_name="w")
    ready = raw.VarIsInitializedOp(resource=handle)
    read = raw.ReadVariableOp(resource=handle, dtype=tf.float32)
    assign = raw.AssignVariableOp(resource=handle, value=x)
    rows = raw.ResourceGather(resource=handle, indices=[1, 1], dtype=tf.float32)
    with tf.control_dependencies([read]):
        add = raw.AssignAddVariableOp(resource=handle, value=x)
    with tf.control_dependencies([add]):
        after = raw.ReadVariableOp(resource=handle, dtype=tf.float32)
    sub = raw.AssignSubVariableOp(resource=handle, value=x)
    compare(
        ready, read, (assign, {x: f(3, 2)}), ready, rows, ([read, after], {x: f(3, 2, seed=1)}),
        (sub, {x: f(3, 2)}), read, (assign, {x: f(5)}), read, raw.VariableShape(input=handle),
        raw.DisableCopyOnRead(resource=handle),
        raw.DestroyResourceOp(resource=handle), ready, raw.NoOp(),
    )  # fmt: skip


@pytest.mark.parametrize("resource", [False, True])
def test_every_assignment_is_seen_by_a_plan_that_packed_the_weights(compare, resource):
    x = v1.placeholder(tf.float32)
    w = v1.Variable(f(8, 20), use_resource=resource, validate_shape=False)
    y = tf.nn.relu(tf.matmul(f(3, 8), w) * 2)
    assign = v1.assign(w, x, validate_shape=False).op
    steps = [w.initializer, y]
    for turn in range(12):
        steps += [(assign, {x: f(8, 20 if turn < 6 else turn, seed=turn)}), y, y]
    compare(*steps)


@pytest.mark.parametrize("version", [1, 2])
def test_writes_within_branches_and_loops(compare, version):
    n = v1.placeholder(tf.int32, [])
    v = v1.Variable(1.0, use_resource=True)
    with control_flow_version(version):
        branch = tf.cond(n > 2, lambda: v.assign_add(1.0) * 1, lambda: v * 1)
        loop = count(n, lambda _, total: (total + v.assign_add(total),), 1.0, parallel_iterations=1)
    value = v.read_value()
    turns = [{n: np.int32(k)} for k in (0, 3, 4)]
    compare(
        v.initializer, *(step for feed in turns for step in ((branch, feed), (loop, feed), value))
    )


def test_references_enter_branches_and_loops(compare):
    p = v1.placeholder(tf.bool, [])
    v = v1.Variable(1.0, use_resource=False)
    with control_flow_version(1):
        branch = tf.cond(p, lambda: v1.assign_add(v, 1.0), lambda: v * 1)
        loop = count(
            3, lambda _, total: (total + v1.assign_add(v, total),), 1.0, parallel_iterations=1
        )
    assert {"RefSwitch", "RefEnter"} <= {op.type for op in v.graph.get_operations()}
    compare(v.initializer, (branch, {p: True}), (branch, {p: False}), loop[0], v.value())


def test_tables(compare, tmp_path):
    (tmp_path / "words.txt").write_text("a\t10\r\nb b\t20\r\nc\t30")
    keys = tf.constant(strings([["b b", "z"], ["c", "a"]]))
    tables = [
        raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64, shared_name=n) for n in "abcd"
    ]
    values = tf.constant([1, 2], tf.int64)
    from_file = {"filename": str(tmp_path / "words.txt"), "key_index": 0}
    fills = [
        raw.LookupTableImportV2(table_handle=tables[0], keys=["a", "c"], values=values),
        raw.InitializeTableV2(table_handle=tables[1], keys=["z", "c"], values=values),
        raw.InitializeTableFromTextFileV2(table_handle=tables[2], value_index=1, **from_file),
        raw.InitializeTableFromTextFileV2(
            table_handle=tables[3], value_index=-1, offset=5, vocab_size=2, **from_file
        ),
    ]
    found = [
        raw.LookupTableFindV2(table_handle=t, keys=keys, default_value=np.int64(-1)) for t in tables
    ]
    compare(
        found[0],
        fills,
        found,
        [raw.LookupTableSizeV2(table_handle=t) for t in tables],
        fills[0],
        found,
    )


def test_a_seeded_stream_continues_across_runs_and_shapes(compare):
    shape = v1.placeholder(tf.int32, [1])
    numbers = raw.RandomUniform(shape=shape, dtype=tf.float32, seed=1, seed2=2)
    compare(*((numbers, {shape: np.int32([n])}) for n in (5, 5, 9, 5)))


def test_restoring(compare, tmp_path):
    prefix = str(tmp_path / "saved")
    tensors = [f(6, 4), strings(["a", "", "b" * 200]), f(3) > 0, np.int64(7)]
    names = ["matrix", "text", "flags", "step"]
    save = raw.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=[""] * 4, tensors=tensors)
    v1.Session().run(save)

    def restore(name, dtype, part="", source=prefix):
        return raw.RestoreV2(
            prefix=source, tensor_names=[name], shape_and_slices=[part], dtypes=[dtype]
        )

    compare(
        *(restore(name, tf.as_dtype(x.dtype)) for name, x in zip(names, tensors, strict=True)),
        restore("matrix", tf.float32, "6 4 1,3:-"),
        restore("matrix", tf.float32, "7 4 1,3:-"),
        restore("matrix", tf.int32),
        restore("matrx", tf.float32),
        restore("matrix", tf.float32, source=prefix + "x"),
    )


@pytest.mark.parametrize("name", ["SGD", "RMSprop", "Adam"])
def test_training_steps(compare, name):
    weights = [v1.Variable(x, use_resource=True) for x in (f(40, 30), f(30))]
    options = {"momentum": 0.9} if name == "SGD" else {}
    optimizer = getattr(tf.keras.optimizers, name)(0.01, **options)

    @tf.function
    def step():
        loss = tf.reduce_mean(tf.tanh(f(9, 40) @ weights[0] / 9 + weights[1]) ** 2)
        optimizer.apply(tf.gradients(loss, weights), weights)
        return loss

    optimizer.build(weights)
    loss, values = step(), [w.read_value() for w in weights]
    compare(v1.global_variables_initializer(), *[loss, values] * 5)


def test_an_update_in_place_spares_earlier_reads(compare):
    v = v1.Variable(f(50), use_resource=True)
    old = v.read_value()
    with tf.control_dependencies([old]):
        first = v.assign(old[::-1] * 2 + old, read_value=False)
    with tf.control_dependencies([first]):
        second = v.assign_sub(tf.tanh(old) * v.read_value(), read_value=False)
    compare(v.initializer, [old, second], [old, second], v.read_value())


def test_counting_up(compare):
    ref = raw.VariableV2(shape=[], dtype=tf.int64)
    handle = raw.VarHandleOp(shape=[], dtype=tf.int32, shared_name="n")
    counts = [
        raw.CountUpTo(ref=ref, limit=3),
        raw.ResourceCountUpTo(resource=handle, limit=3, T=tf.int32),
    ]
    start = [
        raw.Assign(ref=ref, value=tf.constant(1, tf.int64)),
        raw.AssignVariableOp(resource=handle, value=1),
    ]
    compare(counts[0], start, counts, counts, *counts, ref)


def test_temporary_variables(compare):
    x = v1.placeholder(tf.float32)
    ref = raw.Assign(ref=raw.TemporaryVariable(shape=[2], dtype=tf.float32, var_name="t"), value=x)
    total = raw.DestroyTemporaryVariable(ref=raw.AssignAdd(ref=ref, value=x), var_name="t")
    compare((total, {x: f(2)}), (total, {x: f(2, seed=1)}))


def test_references_through_branches(compare):
    test = v1.placeholder(tf.bool)
    a, b = (raw.VariableV2(shape=[], dtype=tf.float32) for _ in range(2))
    no, yes = raw.RefSwitch(data=a, pred=test)[0], raw.RefSwitch(data=b, pred=test)[1]
    add = raw.AssignAdd(ref=raw.RefMerge(inputs=[no, yes])[0], value=1.0)
    with tf.control_dependencies([tf.identity(no)]):
        trigger = raw.ControlTrigger()
    with tf.control_dependencies([trigger]):
        alive = tf.constant(1)
    true, false = {test: np.array(True)}, {test: np.array(False)}
    compare(
        [raw.Assign(ref=a, value=0.0), raw.Assign(ref=b, value=10.0)],
        (add, true),
        (add, false),
        (add, true),
        [a, b],
        (alive, true),
    )


def test_references_through_loops(compare):
    """The loop has RefEnter, RefMerge, RefSwitch, RefNextIteration and RefExit."""
    n, ref = v1.placeholder(tf.int32, []), raw.VariableV2(shape=[], dtype=tf.int32)
    with control_flow_version(1):
        _, after = v1.while_loop(
            lambda i, _: i < n, lambda i, r: (i + 1, raw.AssignAdd(ref=r, value=i)), [0, ref]
        )
    assert {"RefMerge", "RefNextIteration", "RefExit"} <= {
        op.type for op in ref.graph.get_operations()
    }
    compare(raw.Assign(ref=ref, value=0), (after, {n: np.int32(4)}), (after, {n: np.int32(0)}), ref)


def test_sending_and_calling_between_devices(compare):
    cpu = "/job:localhost/replica:0/task:0/device:CPU:0"
    ends = {
        "tensor_name": "t",
        "send_device": cpu,
        "recv_device": cpu,
        "send_device_incarnation": 1,
    }
    x = v1.placeholder(tf.float32)
    received = raw.Recv(tensor_type=tf.float32, **ends)
    square = tf.function(tf.square, input_signature=[tf.TensorSpec(None)]).get_concrete_function()
    square.add_to_graph()
    called = raw.RemoteCall(target=cpu, args=[received], Tout=[tf.float32], f=square)
    compare(([called, raw.Send(tensor=x, **ends)], {x: f(3)}))


def test_a_summary_under_its_nodes_name(runnel):
    with tf.Graph().as_default():
        summary = raw.TensorSummary(tensor=f(2), name="mine")
    graph = summary.graph.as_graph_def().SerializeToString()
    (value,) = v1.Summary.FromString(abi.Session(runnel, graph).run([summary.name])[0].item()).value
    assert (value.node_name, tf.make_ndarray(value.tensor).tolist()) == ("mine", f(2).tolist())


def test_a_placeholder_of_the_version_that_was_withdrawn(runnel):
    with tf.Graph().as_default() as graph:
        tf.negative(v1.placeholder(tf.float32, [2], "x"), "y")
    graph_def = graph.as_graph_def()
    graph_def.node[0].op = "PlaceholderV2"
    assert_all_close(
        abi.Session(runnel, graph_def.SerializeToString()).run(["y"], {"x": f(2)}), [-f(2)]
    )


def test_a_read_comes_before_a_write_that_it_does_not_depend_on(runnel):
    with tf.Graph().as_default() as graph:
        count, seen = (
            raw.VariableV2(shape=[], dtype=tf.int32, name=name) for name in ("count", "seen")
        )
        start = tf.group(raw.Assign(ref=count, value=1), raw.Assign(ref=seen, value=0))
        step = tf.group(
            raw.AssignAdd(ref=count, value=1), raw.Assign(ref=seen, value=-tf.identity(count))
        )
    session = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    session.run([], targets=[start.name])
    session.run([], targets=[step.name])
    assert session.run(["count", "seen"]) == [2, -1]
