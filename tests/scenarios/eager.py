"""Contexts, handles and ops."""

import ctypes as c

import numpy as np
from driver import FLOAT, INT32, Eager, Graph, array, attr, code_of, shape_attr
from tensorflow.core.protobuf.config_pb2 import ConfigProto

ANONYMOUS = attr(s=b"cd2c89b7-88b7-44c8-ad83-06c2a9158347")
OF_FLOAT = {"dtype": attr(type=FLOAT)}


def handles(library):
    eager = Eager(library, ConfigProto(device_count={"CPU": 2}))
    x = eager.tensor(np.ones((2, 3), np.float32))
    yield library.TFE_TensorHandleDataType(x), library.checked("TFE_TensorHandleDim", x, 1)
    for what in ("NumDims", "NumElements", "DeviceName", "BackingDeviceName"):
        yield (
            library.checked(f"TFE_TensorHandle{what}", x),
            code_of(library.checked, f"TFE_TensorHandle{what}", None),
        )
    info = library.checked("TFE_TensorHandleTensorDebugInfo", x)
    yield (
        library.TFE_TensorDebugInfoOnDeviceNumDims(info),
        library.TFE_TensorDebugInfoOnDeviceDim(info, 0),
    )
    library.TFE_DeleteTensorDebugInfo(info)
    copy = library.checked("TFE_TensorHandleCopySharingTensor", x)
    library.TFE_DeleteTensorHandle(x)
    moved = library.checked("TFE_TensorHandleCopyToDevice", copy, eager.handle, b"/device:CPU:1")
    yield eager.value(moved).tolist(), library.checked("TFE_TensorHandleDeviceName", moved)
    yield code_of(
        library.checked, "TFE_TensorHandleCopyToDevice", copy, eager.handle, b"/device:GPU:0"
    )
    for device in (None, "/cpu:1", "/device:CPU:*"):
        op = eager.op("Neg", moved, device=device)
        yield library.checked("TFE_OpGetDevice", op)
        yield library.checked("TFE_TensorHandleDeviceName", eager.execute(op)[0])
    yield (
        code_of(eager.run, "Neg", moved, device="/cpu:2"),
        code_of(eager.op, "Neg", device="nonsense"),
    )
    yield library.DeviceListCount(library.checked("TFE_ContextListDevices", eager.handle))
    yield library.TFE_ContextGetDevicePlacementPolicy(eager.handle)
    library.TFE_ContextSetThreadLocalDevicePlacementPolicy(eager.handle, 1)
    yield library.TFE_ContextGetDevicePlacementPolicy(eager.handle)


def deallocation(library):
    eager, calls = Eager(library), []
    release = c.CFUNCTYPE(None, c.c_void_p, c.c_size_t, c.c_void_p)(lambda *_: calls.append(1))
    memory = np.zeros(32, np.float32)
    aligned = memory.ctypes.data + -memory.ctypes.data % 64
    tensor = library.NewTensor(FLOAT, array(c.c_int64, [4]), 1, aligned, 16, release, None)
    handle = library.checked("TFE_NewTensorHandle", tensor)
    library.DeleteTensor(tensor)
    op = eager.op("Neg", handle)
    library.TFE_DeleteTensorHandle(handle)
    yield len(calls)
    yield eager.value(eager.execute(op)[0]).tolist(), len(calls)


def ops(library):
    eager = Eager(library)
    x, axis = eager.tensor([[1, 2]]), eager.tensor(np.int32(0))
    op = eager.op("ConcatV2", [x, x, x], axis)
    yield (
        library.checked("TFE_OpGetName", op),
        library.checked("TFE_OpGetContext", op) == eager.handle,
    )
    yield (
        library.checked("TFE_OpGetFlatInputCount", op),
        library.checked("TFE_OpGetFlatInput", op, 3) == axis,
    )
    yield (
        library.checked("TFE_OpGetInputLength", op, b"values"),
        library.checked("TFE_OpGetOutputLength", op, b"output"),
    )
    yield code_of(library.checked, "TFE_OpGetInputLength", op, b"nothing")
    yield eager.value(eager.execute(op)[0]).tolist()
    yield eager.value(eager.run("Pack", x, x, N=attr(i=2), T=attr(type=FLOAT))[0]).tolist()
    yield len(eager.run("Unpack", x, num=attr(i=2), axis=attr(i=1)))
    yield code_of(eager.execute, eager.op("Unpack", x, num=attr(i=2), axis=attr(i=1)), room=1)
    yield (
        code_of(eager.op, "Nothing"),
        code_of(eager.run, "AddV2", x, axis),
        code_of(eager.run, "AddV2", x),
    )
    yield code_of(eager.run, "MatMul", x, x)
    is_list = c.c_ubyte()
    for name in (b"T", b"strides", b"padding"):
        yield (
            library.checked(
                "TFE_OpNameGetAttrType", eager.handle, b"Conv2D", name, c.byref(is_list)
            ),
            is_list.value,
        )
    yield code_of(
        library.checked, "TFE_OpGetAttrType", eager.op("Neg"), b"nothing", c.byref(is_list)
    )


def attribute_setters(library):
    eager = Eager(library)
    x = eager.tensor(np.arange(-2, 2, dtype=np.float32).reshape(1, 2, 2, 1))

    def run(name, inputs, *settings):
        op = eager.op(name, *inputs)
        for kind, key, *arguments in settings:
            setter = f"TFE_OpSetAttr{kind}"
            call = (
                library.checked
                if kind in ("Shape", "Tensor")
                else lambda name, *a: getattr(library, name)(*a)
            )
            call(setter, op, key, *arguments)
        return eager.value(eager.execute(op)[0]).tolist()

    window = array(c.c_int64, [1, 2, 1, 1])
    yield run(
        "MaxPool",
        [x],
        ("IntList", b"ksize", window, 4),
        ("IntList", b"strides", window, 4),
        ("String", b"padding", b"SAME", 4),
    )
    yield run("LeakyRelu", [x], ("Float", b"alpha", 0.5), ("Float", b"alpha", 0.25))
    yield run(
        "Fill",
        [eager.tensor(np.array([2], np.int64)), eager.tensor(1)],
        ("Type", b"index_type", INT32),
    )
    yield run("Cast", [x], ("Type", b"DstT", INT32), ("Bool", b"Truncate", 0))
    yield run("Bucketize", [x], ("FloatList", b"boundaries", array(c.c_float, [-1, 0.5]), 2))
    yield run("EnsureShape", [x], ("Shape", b"shape", array(c.c_int64, [1, -1, 2, 1]), 4))
    yield run(
        "Const",
        [],
        ("Tensor", b"value", library.new_tensor(np.float32(7))),
        ("Type", b"dtype", FLOAT),
    )


def variables(library):
    eager = Eager(library)

    def new(name):
        return eager.run("VarHandleOp", shape=shape_attr([]), shared_name=name, **OF_FLOAT)[0]

    def read(handle):
        return eager.run("ReadVariableOp", handle, **OF_FLOAT)[0]

    a, b, named = new(ANONYMOUS), new(ANONYMOUS), new(attr(s=b"w"))
    yield library.TFE_TensorHandleDataType(a), code_of(read, named)
    for i, handle in enumerate((a, b, named)):
        eager.run("AssignVariableOp", handle, eager.tensor(i))
    before = read(a)
    eager.run("AssignAddVariableOp", a, eager.tensor(10))
    yield [eager.value(x).tolist() for x in (before, read(a), read(b), read(new(attr(s=b"w"))))]
    yield code_of(eager.run, "AssignAddVariableOp", a, eager.tensor([1, 2]))
    yield code_of(eager.run, "ReadVariableOp", a, dtype=attr(type=INT32))


def seeded_streams(library):
    eager = Eager(library)

    def draw(order=1):
        attrs = dict([("seed", attr(i=1)), ("seed2", attr(i=2)), *OF_FLOAT.items()][::order])
        return eager.value(
            eager.run("RandomUniform", eager.tensor(np.array([2], np.int32)), **attrs)[0]
        ).tolist()

    yield draw(), draw(), draw(-1)
    library.TFE_ContextClearCaches(eager.handle)
    yield draw()


def functions(library):
    eager, x = Eager(library), None
    for op in ("Neg", "Square"):
        body = Graph(library)
        x = body.placeholder("x")
        function = body.function("f", [x], [body.add(op, "y", x)])
        yield library.TFE_ContextHasFunction(eager.handle, b"f")
        library.checked("TFE_ContextAddFunction", eager.handle, function)
        yield eager.value(eager.run("f", eager.tensor(3))[0]).tolist()
        call = eager.op("PartitionedCall", [eager.tensor(4)])
        library.TFE_OpSetAttrTypeList(call, b"Tout", array(c.c_int, [FLOAT]), 1)
        library.TFE_OpSetAttrFunction(call, b"f", eager.op("f"))
        yield eager.value(eager.execute(call)[0]).tolist()
        yield code_of(eager.run, "f", eager.tensor(np.int32(3)))
        library.checked("TFE_ContextRemoveFunction", eager.handle, b"f")
        library.TFE_ContextClearCaches(eager.handle)
    yield (
        code_of(library.checked, "TFE_ContextRemoveFunction", eager.handle, b"f"),
        code_of(eager.op, "f"),
    )
