"""Import options, functions, and what the library says of itself."""

import ctypes as c
import errno

from driver import FLOAT, INT32, Graph, Session, attr, code_of, pointers, read
from tensorflow.core.framework import (
    api_def_pb2,
    attr_value_pb2,
    function_pb2,
    kernel_def_pb2,
    op_def_pb2,
    tensor_pb2,
    versions_pb2,
)

from tools.abi import Output


def _source(library):
    g = Graph(library)
    x, gate = g.placeholder("x"), g.add("NoOp", "gate")
    g.add(
        "AddV2",
        "scope/sum",
        x,
        g.const("two", 2),
        after=[gate],
        describe=lambda d: library.ColocateWith(d, gate.oper),
    )
    return g.to_def().SerializeToString()


def _import(g, data, *settings):
    library = g.library
    options = library.NewImportGraphDefOptions()
    for name, *arguments in settings:
        getattr(library, f"ImportGraphDefOptions{name}")(options, *arguments)
    buffer = library.NewBufferFromString(data, len(data))
    results = library.checked("GraphImportGraphDefWithResults", g.handle, buffer, options)
    count, ports, opers = c.c_int(), c.POINTER(Output)(), c.POINTER(c.c_void_p)()
    library.ImportGraphDefResultsReturnOutputs(results, c.byref(count), c.byref(ports))
    seen = [g.name(ports[i]) for i in range(count.value)]
    library.ImportGraphDefResultsReturnOperations(results, c.byref(count), c.byref(opers))
    seen += [library.OperationName(opers[i]) for i in range(count.value)]
    texts, indices = c.POINTER(c.c_char_p)(), c.POINTER(c.c_int)()
    library.ImportGraphDefResultsMissingUnusedInputMappings(
        results, c.byref(count), c.byref(texts), c.byref(indices)
    )
    seen += sorted((texts[i], indices[i]) for i in range(count.value))
    library.DeleteImportGraphDefResults(results)
    return seen


def _outline(g):
    return sorted(
        (n.name, n.device, sorted(n.input), list(n.attr["_class"].list.s)) for n in g.to_def().node
    )


def import_options(library):
    g, data = Graph(library), _source(library)
    mine, first = g.const("mine", 5), g.add("NoOp", "first")
    yield _import(
        g,
        data,
        ("SetPrefix", b"in"),
        ("SetDefaultDevice", b"/cpu:0"),
        ("AddInputMapping", b"x", 0, mine),
        ("AddInputMapping", b"two", 3, mine),
        ("RemapControlDependency", b"gate", first.oper),
        ("AddControlDependency", mine.oper),
        ("AddReturnOutput", b"scope/sum", 0),
        ("AddReturnOutput", b"x", 0),
        ("AddReturnOperation", b"gate"),
    )
    yield _outline(g)
    yield read(library, versions_pb2.VersionDef, "GraphVersions", g.handle).producer


def import_names(library):
    g, data = Graph(library), _source(library)
    yield _import(g, data)
    yield code_of(_import, g, data)
    yield _import(g, data, ("SetUniquifyNames", 1), ("AddReturnOperation", b"scope/sum"))
    yield _import(
        g, data, ("SetPrefix", b"scope"), ("SetUniquifyPrefix", 1), ("AddReturnOperation", b"x")
    )

    yield code_of(_import, g, data, ("SetPrefix", b"bad prefix"))
    yield code_of(_import, g, data, ("SetPrefix", b"a"), ("AddReturnOutput", b"x", 1))
    yield code_of(_import, g, data, ("SetPrefix", b"a"), ("AddReturnOperation", b"nothing"))
    yield code_of(
        _import,
        g,
        data,
        ("SetPrefix", b"a"),
        ("AddInputMapping", b"x", 0, g.const("whole", 1, INT32)),
    )
    yield code_of(_import, g, b"\xff\xff")
    yield _outline(g)


def functions(library):
    body = Graph(library)
    x, y = body.placeholder("X/one"), body.placeholder("y")
    parts = body.add("IdentityN", "pair", [x, body.add("Mul", "product", x, y)])
    effect = body.add("NoOp", "effect", after=[parts])
    function = body.function("f", [x, y], [Output(parts.oper, 1), y], effects=[effect])
    definition = read(library, function_pb2.FunctionDef, "FunctionToFunctionDef", function)
    yield (
        library.FunctionName(function),
        definition.signature,
        dict(definition.ret),
        dict(definition.control_ret),
    )
    yield [(node.name, list(node.input)) for node in definition.node_def]
    yield code_of(body.function, "g", [x], [parts], body=[parts])
    yield code_of(body.function, "g", [x, x], [x])
    yield code_of(body.function, "g", [x, y], [x, y], ["same", "same"])
    yield code_of(body.function, "g", [parts], [parts])

    data = attr(b=True).SerializeToString()
    library.checked("FunctionSetAttrValueProto", function, b"_noinline", data, len(data))
    yield read(
        library, attr_value_pb2.AttrValue, "FunctionGetAttrValueProto", function, b"_noinline"
    )
    yield code_of(
        read, library, attr_value_pb2.AttrValue, "FunctionGetAttrValueProto", function, b"other"
    )
    yield code_of(library.checked, "FunctionImportFunctionDef", b"\xff", 1)

    g, gradient = Graph(library), body.function("df", [x, y], [x], ["out"])
    for pair in (
        (function, gradient),
        (function, None),
        (body.function("f", [x, y], [x]), None),
        (function, function),
        (None, None),
    ):
        yield code_of(library.checked, "GraphCopyFunction", g.handle, *pair)
    room = pointers([None] * 3)
    yield (
        library.GraphNumFunctions(g.handle),
        library.checked("GraphGetFunctions", g.handle, room, 3),
    )
    yield sorted(library.FunctionName(f) for f in room[:2]), list(g.to_def().library.gradient)
    call = g.add("f", "call", g.const("a", 3), g.const("b", 4))
    yield Session(g).run([call, Output(call.oper, 1)])


def function_attributes(library):
    body = Graph(library)
    x = body.placeholder("x")
    y = body.add(
        "LeakyRelu", "y", x, describe=lambda d: library.SetAttrPlaceholder(d, b"alpha", b"slope")
    )
    function, g = body.function("leaky", [x], [y]), Graph(library)
    yield list(
        read(library, function_pb2.FunctionDef, "FunctionToFunctionDef", function).signature.attr
    )
    library.checked("GraphCopyFunction", g.handle, function, None)
    yield Session(g).run([g.add("leaky", "call", g.const("a", -8), slope=attr(f=0.25))])


API_DEFS = b"""op { graph_op_name: "Mine" visibility: HIDDEN endpoint { name: "my.op" }
  in_arg { name: "a" rename_to: "first" } arg_order: "b" arg_order: "a"
  attr { name: "n" default_value { i: 2 } }
  description: <<END
Two "lines",
with a \\ too.
END
}
op { graph_op_name: "Unknown" }"""


def api_defs(library):
    op = {
        "name": "Mine",
        "summary": "Mine.",
        "input_arg": [{"name": "a"}, {"name": "b"}],
        "attr": [{"name": "n", "type": "int"}],
    }
    data = op_def_pb2.OpList(op=[op]).SerializeToString()
    defs = library.checked("NewApiDefMap", library.NewBufferFromString(data, len(data)))
    for text in (API_DEFS, b"op {", b'op { graph_op_name: "Mine" in_arg { name: "c" } }'):
        yield code_of(library.checked, "ApiDefMapPut", defs, text, len(text))
    yield api_def_pb2.ApiDef.FromString(
        library.take_bytes(library.checked("ApiDefMapGet", defs, b"Mine", 4))
    )
    yield bool(library.checked("ApiDefMapGet", defs, b"Other", 5))
    yield code_of(library.checked, "ApiDefMapPut", defs, API_DEFS, len(API_DEFS))
    library.DeleteApiDefMap(defs)
    for name in (b"Neg", b"Nothing"):
        kernels = library.take_bytes(library.checked("GetRegisteredKernelsForOp", name))
        yield {
            k.op
            for k in kernel_def_pb2.KernelList.FromString(kernels).kernel
            if k.device_type == "CPU"
        }


def statuses(library):
    status, seen = library.NewStatus(), []
    visit = c.CFUNCTYPE(None, c.c_char_p, c.c_char_p, c.c_void_p)(
        lambda key, value, _: seen.append((key, value))
    )
    for number in (
        errno.ENOENT,
        errno.EACCES,
        errno.ENOSPC,
        errno.EEXIST,
        errno.EINVAL,
        errno.EISDIR,
        errno.ETIMEDOUT,
        errno.EAGAIN,
        errno.ENOSYS,
        errno.ERANGE,
        errno.EIO,
        errno.EPIPE,
        errno.EBADF,
        0,
    ):
        library.SetStatusFromIOError(status, number, b"context")
        yield number, library.GetCode(status), library.Message(status)
    for code in (0, 3):
        library.SetStatus(status, code, b"message")
        library.SetPayload(status, b"key", b"value")
        library.ForEachPayload(status, visit, None)
        yield list(seen), library.Message(status)


def tensors(library):
    data = tensor_pb2.TensorProto(
        dtype=FLOAT, tensor_shape={"dim": [{"size": 4}]}, float_val=[1, 2]
    ).SerializeToString()
    tensor = library.AllocateTensor(FLOAT, None, 0, 4)
    library.checked("TensorFromProto", library.NewBufferFromString(data, len(data)), tensor)
    library.SetShape(tensor, (c.c_int64 * 2)(2, 2), 2)
    yield library.take_array(tensor).tolist()
    for dtype, length in ((20, 0), (21, 0), (24, 4), (25, 4), (29, 4), (30, 4)):
        tensor = library.AllocateTensor(dtype, (c.c_int64 * 1)(4), 1, length)
        yield library.TensorType(tensor), library.TensorElementCount(tensor)
