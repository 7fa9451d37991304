"""Nodes, their edges and attributes, and what is inferred of them."""

import ctypes as c

import numpy as np
from driver import (
    FLOAT,
    INT32,
    Graph,
    Session,
    array,
    attr,
    code_of,
    outputs,
    pointers,
    read,
    shape_attr,
)
from oracle import PLAIN
from tensorflow.core.framework import attr_value_pb2, node_def_pb2, op_def_pb2, tensor_shape_pb2
from tensorflow.python.framework import cpp_shape_inference_pb2

from tools.abi import Output


def exported_nodes(library):
    g = Graph(library)
    x, one = g.placeholder("x", dims=[-1, 2]), g.const("one", [1, 2], INT32)
    g.add("AddN", "sum", [x, x, x], after=[one, one], device="/cpu:0")
    g.add("IdentityN", "both", [x, one], describe=lambda d: library.ColocateWith(d, x.oper))
    g.add("MatMul", "scope/product", x, x, transpose_b=attr(b=True))
    yield [node for node in g.to_def().node if node.op != "Const"]
    yield read(library, node_def_pb2.NodeDef, "OperationToNodeDef", x.oper)
    position, seen = c.c_size_t(0), []
    while oper := library.GraphNextOperation(g.handle, c.byref(position)):
        seen.append(
            (
                library.OperationName(oper),
                library.OperationOpType(oper),
                library.OperationDevice(oper),
            )
        )
    yield seen
    yield [
        a.name
        for a in read(library, op_def_pb2.OpDef, "GraphGetOpDef", g.handle, b"MatMul").input_arg
    ]
    yield code_of(read, library, op_def_pb2.OpDef, "GraphGetOpDef", g.handle, b"Nothing")


def refused_nodes(library):
    g = Graph(library)
    x, y, n = (
        g.placeholder("x", dims=[2, 3]),
        g.placeholder("y", dims=[4]),
        g.placeholder("n", INT32),
    )
    yield code_of(g.add, "Nothing", "a")
    yield code_of(g.add, "Neg", "x", x)
    yield code_of(g.add, "Neg", "bad name", x)

    yield code_of(g.add, "Neg", "a")
    yield code_of(g.add, "Neg", "a", x, x)
    yield code_of(g.add, "Neg", "a", [x])
    yield code_of(g.add, "Neg", "a", Output(x.oper, 1))
    yield code_of(g.add, "AddN", "a", x)
    yield code_of(g.add, "AddN", "a", [])
    yield code_of(g.add, "AddV2", "a", x, n)
    yield code_of(g.add, "AddV2", "a", x, y)
    yield code_of(g.add, "Sqrt", "a", n)
    yield code_of(g.add, "MatMul", "a", x, x)
    yield code_of(g.add, "MatMul", "a", x, x, transpose_b=attr(i=1))
    yield code_of(g.add, "Neg", "a", x, T=attr(type=INT32))
    yield code_of(g.add, "Assign", "a", x, x)
    yield code_of(g.add, "Placeholder", "a")
    yield code_of(g.add, "Neg", "a", x)
    yield code_of(g.add, "FloorDiv", "b", g.const("one", 1, INT32), g.const("zero", 0, INT32))


def edges(library):
    g = Graph(library)
    x = g.placeholder("x", dims=[4])
    parts = g.add("Split", "parts", g.const("axis", 0, INT32), x, num_split=attr(i=2))
    second = Output(parts.oper, 1)
    total = g.add("AddN", "total", [second, parts, second], after=[x])
    ref = g.add("VariableV2", "v", dtype=attr(type=FLOAT), shape=shape_attr([2]))
    assign = g.add("Assign", "assign", ref, total)
    yield library.checked("OperationOutputListLength", parts.oper, b"output")
    yield library.checked("OperationInputListLength", total.oper, b"inputs")
    yield code_of(library.checked, "OperationInputListLength", total.oper, b"nothing")
    yield (
        library.OperationOutputType(ref),
        library.OperationInputType(assign),
        library.OperationInputType(Output(assign.oper, 1)),
    )
    room = outputs([Output()] * 4)
    library.OperationAllInputs(total.oper, room, 3)
    yield [g.name(x) for x in room[:3]]
    yield (
        library.OperationOutputNumConsumers(second),
        library.OperationOutputConsumers(second, room, 4),
    )
    yield sorted(g.name(x) for x in room[:2])
    yield library.OperationOutputConsumers(second, room, 1)
    opers = pointers([None] * 2)
    yield library.OperationGetControlInputs(total.oper, opers, 2), opers[0] == x.oper
    yield library.OperationGetControlOutputs(x.oper, opers, 2), opers[0] == total.oper
    yield library.OperationNumControlInputs(x.oper), library.OperationNumControlOutputs(total.oper)


def shapes(library):
    g = Graph(library)
    x, unknown = g.placeholder("x", dims=[-1, 6]), g.placeholder("unknown")
    yield g.shape(unknown), g.shape(g.add("MatMul", "product", x, g.const("w", np.ones((6, 2)))))
    for dims in ([2, -1], [-1, 3], [2, 4], [2]):
        yield code_of(
            library.checked,
            "GraphSetTensorShape",
            g.handle,
            unknown,
            array(c.c_int64, dims),
            len(dims),
        )
        yield g.shape(unknown)
    yield g.shape(g.add("Neg", "later", unknown))
    yield code_of(library.checked, "GraphGetTensorShape", g.handle, x, array(c.c_int64, [0]), 1)
    size = g.add("Shape", "size", unknown)
    yield g.shape(g.add("Fill", "filled", size, g.const("one", 1)))
    handle = g.variable("handle", [5, 1])
    yield g.shape(
        g.add("ReadVariableOp", "read", g.add("Identity", "same", handle), dtype=attr(type=FLOAT))
    )
    data = library.take_bytes(library.GetHandleShapeAndType(g.handle, handle))
    yield (
        cpp_shape_inference_pb2.CppShapeInferenceResult.HandleData.FromString(data)
        .shape_and_type[0]
        .shape
    )
    other = g.placeholder("other", 20)
    library.checked("SetHandleShapeAndType", g.handle, other, data, len(data))
    yield g.shape(g.add("ReadVariableOp", "read_other", other, dtype=attr(type=FLOAT)))
    large = g.add("Exp", "large", g.const("zeros", np.zeros(2000)))
    for output in (size, large, x, g.add("RandomUniform", "random", size, dtype=attr(type=FLOAT))):
        result = c.c_void_p()
        if library.checked("TryEvaluateConstant", g.handle, output, c.byref(result)):
            yield library.take_array(result.value).tolist()
        yield bool(result)


def _with_every_kind(library):
    def describe(d):
        texts, lengths = array(c.c_char_p, [b"a\0b", b""]), array(c.c_size_t, [3, 0])
        dims = array(c.c_int64, [2, -1])
        proto = shape_attr([7]).shape.SerializeToString()
        tensors = pointers(library.new_tensor(np.array(v, np.float32)) for v in (1, [2, 3]))
        library.SetAttrString(d, b"_s", b"text", 4)
        library.SetAttrStringList(d, b"_ss", texts, lengths, 2)
        library.SetAttrInt(d, b"_i", -(2**40))
        library.SetAttrIntList(d, b"_is", dims, 2)
        library.SetAttrFloat(d, b"_f", 0.5)
        library.SetAttrFloatList(d, b"_fs", array(c.c_float, [1, 2.5]), 2)
        library.SetAttrBool(d, b"_b", 7)
        library.SetAttrBoolList(d, b"_bs", array(c.c_ubyte, [0, 2]), 2)
        library.SetAttrType(d, b"_t", INT32)
        library.SetAttrTypeList(d, b"_ts", array(c.c_int, [FLOAT, INT32]), 2)
        library.SetAttrShape(d, b"_shape", dims, 2)
        library.SetAttrShape(d, b"_unknown", None, -1)
        library.SetAttrShapeList(
            d, b"_shapes", pointers([c.addressof(dims), None]), array(c.c_int, [2, -1]), 2
        )
        library.checked("SetAttrTensorShapeProto", d, b"_proto", proto, len(proto))
        library.checked(
            "SetAttrTensorShapeProtoList",
            d,
            b"_protos",
            array(c.c_char_p, [proto]),
            array(c.c_size_t, [len(proto)]),
            1,
        )
        library.SetAttrFuncName(d, b"_func", b"f", 1)
        library.checked("SetAttrTensor", d, b"_tensor", tensors[1])
        library.checked("SetAttrTensorList", d, b"_tensors", tensors, 2)

    g = Graph(library)
    return g.add("Squeeze", "node", g.placeholder("x"), describe=describe).oper


def attributes(library):
    oper = _with_every_kind(library)
    found = []
    for i in range(library.OperationGetNumAttrs(oper)):
        name = c.create_string_buffer(library.OperationGetAttrNameLength(oper, i))
        library.checked("OperationGetAttrName", oper, i, name)
        found.append(name.raw)
    for name in sorted(found):
        data = library.checked("OperationGetAttrMetadata", oper, name)
        yield (
            name,
            data.is_list,
            data.list_size,
            data.type,
            data.total_size if data.type in (0, 5) else None,
        )
        if b"tensor" not in name:
            yield read(library, attr_value_pb2.AttrValue, "OperationGetAttrValueProto", oper, name)


def typed_attributes(library):
    oper = _with_every_kind(library)
    for kind, ctype, own in (
        ("Int", c.c_int64, b"_i"),
        ("Float", c.c_float, b"_f"),
        ("Bool", c.c_ubyte, b"_b"),
        ("Type", c.c_int, b"_t"),
    ):
        for name in (own, own + b"s", b"_s", b"missing"):
            room = array(ctype, [0, 0, 0])
            yield (
                kind,
                name,
                code_of(library.checked, f"OperationGetAttr{kind}", oper, name, room),
                list(room),
            )
            yield (
                code_of(library.checked, f"OperationGetAttr{kind}List", oper, name, room, 3),
                list(room),
            )
    text, dims = c.create_string_buffer(3), array(c.c_int64, [0, 0])
    for name in (b"_s", b"_shape", b"missing"):
        yield code_of(library.checked, "OperationGetAttrString", oper, name, text, 3), text.raw
        yield code_of(library.checked, "OperationGetAttrShape", oper, name, dims, 2), list(dims)
    starts, lengths, ranks = pointers([None] * 2), array(c.c_size_t, [9, 9]), array(c.c_int, [9, 9])
    for room in (1, 3):
        yield code_of(
            library.checked,
            "OperationGetAttrStringList",
            oper,
            b"_ss",
            starts,
            lengths,
            2,
            text,
            room,
        )
        yield code_of(
            library.checked,
            "OperationGetAttrShapeList",
            oper,
            b"_shapes",
            starts,
            ranks,
            2,
            dims,
            min(room, 2),
        )
    yield text.raw, list(lengths), list(ranks), list(dims)
    yield read(
        library,
        tensor_shape_pb2.TensorShapeProto,
        "OperationGetAttrTensorShapeProto",
        oper,
        b"_proto",
    )
    library.checked("OperationGetAttrTensorShapeProtoList", oper, b"_protos", starts, 1)
    yield library.GetBuffer(starts[0]).length
    library.checked("OperationGetAttrTensorList", oper, b"_tensors", starts, 2)
    yield [library.take_array(tensor).tolist() for tensor in starts]
    for name in (b"_tensor", b"_i", b"missing"):
        yield code_of(library.checked, "OperationGetAttrTensor", oper, name, starts)


def edits(library):
    g = Graph(library)
    a, b, wide = g.const("a", [1, 2]), g.const("b", [10, 20]), g.const("wide", [1, 2, 3])
    y = g.add("Cumsum", "y", a, g.const("axis", 0, INT32))
    for source, index in ((wide, 0), (b, 0)):
        yield code_of(library.checked, "UpdateEdge", g.handle, source, Output(y.oper, index))
    data = attr(b=True).SerializeToString()
    for name in (b"reverse", b"_note"):
        library.checked(
            "SetAttr", g.handle, y.oper, name, library.NewBufferFromString(data, len(data))
        )
    library.checked("ClearAttr", g.handle, y.oper, b"_note")
    library.SetRequestedDevice(g.handle, y.oper, b"/cpu:0")
    library.AddOperationControlInput(g.handle, y.oper, wide.oper)
    library.SetFullType(g.handle, y.oper, library.NewBufferFromString(b"\x08\x03", 2))
    node = read(library, node_def_pb2.NodeDef, "OperationToNodeDef", y.oper)
    node.input[0] = node.input[0].removesuffix(":0")
    yield node
    library.RemoveAllControlInputs(g.handle, y.oper)
    yield library.OperationNumControlInputs(y.oper), library.OperationOutputNumConsumers(a)
    yield Session(g).run([y])


def loops(library):
    g = Graph(library)
    start = [g.placeholder("n", INT32, []), g.const("one", 1.0)]
    _, power = g.loop(
        "loop",
        start,
        lambda test, n, _: test.add("Greater", "more", n, test.const("zero", 0, INT32)),
        lambda body, n, x: [
            body.add("Sub", "less", n, body.const("one", 1, INT32)),
            body.add("AddV2", "twice", x, x),
        ],
    )
    yield g.name(power), [Session(g, PLAIN).run([power], [(start[0], np.int32(n))]) for n in (0, 5)]
    yield code_of(g.loop, "unfinished", start, lambda *_: Output(), lambda *_: [])
    library.AbortWhile(c.byref(library.checked("NewWhile", g.handle, outputs(start), 2)))
    yield code_of(library.checked, "NewWhile", g.handle, None, 0)
