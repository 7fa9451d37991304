"""Sessions: variables, partial runs, timeouts and devices."""

import ctypes as c

import numpy as np
from driver import BOOL, FLOAT, Graph, Session, attr, code_of, names, pointers, shape_attr
from tensorflow.core.protobuf.config_pb2 import ConfigProto, RunMetadata, RunOptions

from tools.abi import Output

OF_FLOAT = {"dtype": attr(type=FLOAT)}


def containers(library):
    g = Graph(library)

    def variable(name, container=b"", shared_name=b""):
        return g.add(
            "VariableV2",
            name,
            shape=shape_attr([]),
            container=attr(s=container),
            shared_name=attr(s=shared_name),
            **OF_FLOAT,
        )

    w, alias, default, other = (
        variable("w"),
        variable("alias", b"", b"w"),
        variable("default", b"localhost", b"w"),
        variable("other", b"c", b"w"),
    )
    session = Session(g)
    yield code_of(session.run, [w])
    session.run([], targets=[g.add("Assign", "assign", w, g.const("five", 5))])
    yield session.run([alias, default]), code_of(session.run, [other])
    library.checked("Reset", library.NewSessionOptions(), names(["c"]), 1)
    yield code_of(session.run, [w])
    yield code_of(Session(g).run, [w])


def _counted(g):
    """x + y, where x passes through a node that counts its runs."""
    x, y, count = (
        g.placeholder("x"),
        g.placeholder("y"),
        g.variable("count", shared_name=attr(s=b"count")),
    )
    reset = g.add("AssignVariableOp", "reset", count, g.const("zero", 0))
    bump = g.add("AssignAddVariableOp", "bump", count, g.const("one", 1), after=[x])
    first = g.add("Neg", "first", x, after=[bump])
    second = g.add("Sub", "second", y, first, after=[bump])
    return x, y, first, second, reset, g.add("ReadVariableOp", "runs", count, **OF_FLOAT)


def partial_runs(library):
    g = Graph(library)
    x, y, first, second, reset, runs = _counted(g)
    session = Session(g)
    session.run([], targets=[reset])
    handles = [session.set_up([x, y], [first, second]) for _ in range(2)]
    yield [session.continue_run(handle, [first], [(x, i)]) for i, handle in enumerate(handles)]
    yield [session.continue_run(handle, [second], [(y, 10)]) for handle in handles]
    yield session.run([runs])
    yield code_of(session.continue_run, handles[0], [second], [(y, 10)])
    handle = session.set_up([x, y], [first, second])
    yield code_of(session.continue_run, handle, [second], [(x, 1)])
    yield code_of(session.continue_run, handle, [runs], [(x, 1)])
    yield code_of(session.continue_run, handle, [first], [(first, 1)])
    yield session.continue_run(handle, [], [(x, 1)])
    yield code_of(session.continue_run, handle, [first], [(x, 1)])
    yield session.continue_run(handle, [second], [(y, 2)])
    yield code_of(session.continue_run, handle, [second])
    yield session.continue_run(handle, [first])
    for each in (*handles, handle):
        library.DeletePRunHandle(each)


def partial_runs_of_branches(library):
    g = Graph(library)
    x, y, test = g.placeholder("x"), g.placeholder("y"), g.placeholder("test", BOOL)
    fork = g.add("Switch", "fork", x, test)
    no, yes = g.add("Neg", "no", fork), g.add("Square", "yes", Output(fork.oper, 1))
    early = g.add("Merge", "early", [no, yes])
    late = g.add("Merge", "late", [g.add("AddV2", "more", no, y), g.add("Mul", "times", yes, y)])
    session = Session(g)
    for sense in (False, True):
        handle = session.set_up([x, y, test], [early, late])
        yield session.continue_run(handle, [early], [(x, 3), (test, np.bool_(sense))])
        yield session.continue_run(handle, [late], [(y, 10)])


def bad_runs(library):
    g = Graph(library)
    x = g.placeholder("x")
    y = g.add("Neg", "y", x)
    session = Session(g)
    yield code_of(session.run, [y], [(x, 1), (x, 2)])
    yield code_of(session.run, [y], [(x, np.int32(1))])
    yield code_of(session.run, [y]), code_of(session.run, [])
    library.checked("ExtendSession", session.handle)
    library.checked("CloseSession", session.handle)
    yield code_of(session.run, [y], [(x, 1)]), code_of(session.set_up, [x], [y])


def older_sessions(library):
    g = Graph(library)
    x, *_ = _counted(g)
    earlier = g.to_def()
    g.add("Square", "later", x)
    later = g.to_def()
    del later.node[:-1]
    session = library.checked("NewDeprecatedSession", library.NewSessionOptions())

    def call(function, first, feed, fetch, *last):
        value, result = pointers([library.new_tensor(np.float32(3))]), pointers([None])
        library.checked(
            function,
            session,
            first,
            names([feed]),
            value,
            1,
            names([fetch]),
            result,
            1,
            None,
            0,
            *last,
        )
        return library.take_array(result[0]).tolist()

    yield code_of(call, "Run", None, "x", "later", None)
    for graph_def in (earlier, later, later):
        data = graph_def.SerializeToString()
        yield code_of(library.checked, "ExtendGraph", session, data, len(data))
    yield (
        call("Run", None, "x:0", "later", None),
        code_of(call, "Run", None, "x", "nothing:0", None),
    )
    handle = c.c_void_p()
    library.checked(
        "PRunSetup", session, names(["x:0"]), 1, names(["later:0"]), 1, None, 0, c.byref(handle)
    )
    yield call("PRun", handle, "x:0", "later:0")
    yield library.DeviceListCount(library.checked("DeprecatedSessionListDevices", session))
    library.checked("CloseDeprecatedSession", session)
    library.checked("DeleteDeprecatedSession", session)


def _config(count, soft=False):
    config = ConfigProto(device_count={"CPU": count}, allow_soft_placement=soft)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config


def devices(library):
    g = Graph(library)
    x, v = (
        g.placeholder("x"),
        g.variable("v", [1, 1], device="/device:CPU:2", shared_name=attr(s=b"v")),
    )
    a = g.add("Exp", "a", x, device="/cpu:1")
    b = g.add("Softmax", "b", x, describe=lambda d: library.ColocateWith(d, a.oper))
    assign = g.add(
        "AssignVariableOp",
        "assign",
        v,
        g.add("Cumsum", "c", b, g.const("axis", 0, 3), device="/device:CPU:0"),
    )
    y = g.add(
        "MatMul",
        "y",
        g.add("ReadVariableOp", "read", v, after=[assign], **OF_FLOAT),
        a,
        device="/job:localhost/device:CPU:*",
    )
    session, buffer = Session(g, _config(3)), library.NewBuffer()
    yield session.run([y], [(x, [[0]])], options=RunOptions(trace_level=3), metadata=buffer)
    stats = RunMetadata.FromString(library.take_bytes(buffer)).step_stats.dev_stats
    yield sorted(
        {
            (n.node_name, d.device)
            for d in stats
            for n in d.node_stats
            if n.node_name in ("a", "b", "c", "y", "assign") and "/device:" in d.device
        }
    )
    listed = library.checked("SessionListDevices", session.handle)
    for i in range(library.DeviceListCount(listed)):
        yield [
            library.checked(f"DeviceList{what}", listed, i)
            for what in ("Name", "Type", "MemoryBytes")
        ]
        yield library.checked("DeviceListIncarnation", listed, i) != 0
    yield code_of(library.checked, "DeviceListName", listed, 3)
    library.DeleteDeviceList(listed)
    for config in (_config(2), _config(2, soft=True), None):
        yield code_of(Session(g, config).run, [y], [(x, [[0]])])


def colocation_conflicts(library):
    g = Graph(library)
    a = g.add("Neg", "a", g.const("x", 1), device="/cpu:0")
    b = g.add("Neg", "b", a, device="/cpu:1", describe=lambda d: library.ColocateWith(d, a.oper))
    yield [code_of(Session(g, _config(2, soft)).run, [b]) for soft in (False, True)]


def dead_tensors_between_devices(library):
    g = Graph(library)
    x, test = g.placeholder("x"), g.placeholder("test")
    fork = g.add(
        "Switch", "fork", x, g.add("Greater", "positive", test, g.const("zero", 0), device="/cpu:1")
    )
    no = g.add("Square", "no", g.add("Neg", "negated", fork, device="/cpu:1"), device="/cpu:0")
    y = g.add("Merge", "y", [no, g.add("Neg", "yes", Output(fork.oper, 1))], device="/cpu:1")
    session = Session(g, _config(2))
    yield [session.run([y], [(x, 3), (test, sign)]) for sign in (-1, 1, -1)]
    yield code_of(session.run, [no], [(x, 3), (test, 1)])
    bad = g.add("CheckNumerics", "bad", no, message=attr(s=b""), device="/cpu:1")
    yield code_of(
        session.run, [g.add("Neg", "after", bad, device="/cpu:0")], [(x, np.nan), (test, -1)]
    )


def sends(library):
    g = Graph(library)
    cpu = attr(s=b"/job:localhost/replica:0/task:0/device:CPU:0")
    ends = {
        "tensor_name": attr(s=b"t"),
        "send_device": cpu,
        "recv_device": cpu,
        "send_device_incarnation": attr(i=1),
    }
    received = g.add("Recv", "received", tensor_type=attr(type=FLOAT), **ends)
    send = g.add("Send", "send", g.const("x", [1, 2]), **ends)
    yield Session(g).run([received], targets=[send])
    yield code_of(Session(g).run, [received], options=RunOptions(timeout_in_ms=10))
