"""Builds graphs and runs eager ops through the C ABI alone, on either library."""

import ctypes as c

import numpy as np
from tensorflow.core.framework import attr_value_pb2, graph_pb2

from tools.abi import DTYPES, Output, StatusError

FLOAT, INT32, STRING, INT64, BOOL = 1, 3, 7, 9, 10


def array(kind, items):
    items = list(items)
    return (kind * len(items))(*items)


def outputs(items):
    return array(Output, items)


def pointers(items):
    return array(c.c_void_p, items)


def names(items):
    return array(c.c_char_p, (name.encode() for name in items))


def attr(**fields):
    return attr_value_pb2.AttrValue(**fields)


def shape_attr(dims):
    return attr(
        shape={"unknown_rank": True} if dims is None else {"dim": [{"size": d} for d in dims]}
    )


def code_of(call, *arguments, **keywords):
    """The status code that the call ends with."""
    try:
        call(*arguments, **keywords)
    except StatusError as error:
        return error.code
    return 0


def read(library, message, function, *arguments):
    """The message that a function writes to a buffer, its last argument but for the status."""
    buffer = library.NewBuffer()
    library.checked(function, *arguments, buffer)
    return message.FromString(library.take_bytes(buffer))


class Graph:
    def __init__(self, library, handle=None):
        self.library, self.handle = library, handle or library.NewGraph()

    def add(self, op, name, *inputs, after=(), device=None, describe=None, **attrs):
        """An input may be a list. Returns the node's first output."""
        library = self.library
        description = library.NewOperation(self.handle, op.encode(), name.encode())
        for x in inputs:
            if isinstance(x, list):
                library.AddInputList(description, outputs(x), len(x))
            else:
                library.AddInput(description, x)
        for x in after:
            library.AddControlInput(description, x.oper)
        if device:
            library.SetDevice(description, device.encode())
        for key, value in attrs.items():
            data = value.SerializeToString()
            library.checked("SetAttrValueProto", description, key.encode(), data, len(data))
        if describe:
            describe(description)
        return Output(library.checked("FinishOperation", description), 0)

    def placeholder(self, name, dtype=FLOAT, dims=None, **more):
        return self.add("Placeholder", name, dtype=attr(type=dtype), shape=shape_attr(dims), **more)

    def const(self, name, value, dtype=FLOAT, **more):
        tensor = self.library.new_tensor(np.array(value, DTYPES[dtype]))

        def describe(description):
            self.library.checked("SetAttrTensor", description, b"value", tensor)
            self.library.DeleteTensor(tensor)

        return self.add("Const", name, dtype=attr(type=dtype), describe=describe, **more)

    def variable(self, name, dims=(), **attrs):
        return self.add(
            "VarHandleOp", name, dtype=attr(type=FLOAT), shape=shape_attr(dims), **attrs
        )

    def loop(self, name, inputs, condition, body):
        """Each function gets its graph and the loop's values."""
        library, count = self.library, len(inputs)
        initial = outputs(inputs)  # libtensorflow reads it when the loop is finished.
        loop = library.checked("NewWhile", self.handle, initial, count)
        loop.cond_output = condition(Graph(library, loop.cond_graph), *loop.cond_inputs[:count])
        for i, result in enumerate(
            body(Graph(library, loop.body_graph), *loop.body_inputs[:count])
        ):
            loop.body_outputs[i] = result
        loop.name = name.encode()
        results, status = outputs([Output()] * count), library.NewStatus()
        library.FinishWhile(c.byref(loop), status, results)
        if code := library.GetCode(status):
            raise StatusError(code, library.Message(status).decode())
        return list(results)

    def name(self, output):
        return self.library.OperationName(output.oper).decode(), output.index

    def shape(self, output):
        rank = self.library.checked("GraphGetTensorNumDims", self.handle, output)
        dims = array(c.c_int64, [0] * max(rank, 0))
        self.library.checked("GraphGetTensorShape", self.handle, output, dims, rank)
        return None if rank < 0 else [None if dim < 0 else dim for dim in dims]

    def to_def(self):
        return read(self.library, graph_pb2.GraphDef, "GraphToGraphDef", self.handle)

    def function(self, name, arguments, results, result_names=None, effects=(), body=None):
        return self.library.checked(
            "GraphToFunctionWithControlOutputs",
            self.handle,
            name.encode(),
            0,
            -1 if body is None else len(body),
            pointers(x.oper for x in body or ()),
            len(arguments),
            outputs(arguments),
            len(results),
            outputs(results),
            result_names and names(result_names),
            len(effects),
            pointers(x.oper for x in effects),
            None,
            None,
            b"",
        )


class Session:
    def __init__(self, graph, config=None):
        self.library = library = graph.library
        options = library.NewSessionOptions()
        data = config.SerializeToString() if config else b""
        library.checked("SetConfig", options, data, len(data))
        self.handle = library.checked("NewSession", graph.handle, options)
        library.DeleteSessionOptions(options)

    def _call(self, function, first, fetches, feeds, targets, *last):
        library = self.library
        values = pointers(
            library.new_tensor(np.asarray(v, getattr(v, "dtype", np.float32))) for _, v in feeds
        )
        results = pointers([None] * len(fetches))
        library.checked(
            function,
            self.handle,
            first,
            outputs(x for x, _ in feeds),
            values,
            len(feeds),
            outputs(fetches),
            results,
            len(fetches),
            pointers(x.oper for x in targets),
            len(targets),
            *last,
        )
        for value in values:
            library.DeleteTensor(value)
        return [library.take_array(result).tolist() for result in results]

    def run(self, fetches, feeds=(), targets=(), options=None, metadata=None):
        data = options and options.SerializeToString()
        buffer = data and self.library.NewBufferFromString(data, len(data))
        return self._call("SessionRun", buffer or None, fetches, feeds, targets, metadata)

    def set_up(self, feeds, fetches, targets=()):
        handle = c.c_void_p()
        self.library.checked(
            "SessionPRunSetup",
            self.handle,
            outputs(feeds),
            len(feeds),
            outputs(fetches),
            len(fetches),
            pointers(x.oper for x in targets),
            len(targets),
            c.byref(handle),
        )
        return handle

    def continue_run(self, handle, fetches, feeds=()):
        return self._call("SessionPRun", handle, fetches, feeds, ())


class Eager:
    def __init__(self, library, config=None):
        self.library = library
        options = library.TFE_NewContextOptions()
        data = config.SerializeToString() if config else b""
        library.checked("TFE_ContextOptionsSetConfig", options, data, len(data))
        self.handle = library.checked("TFE_NewContext", options)
        library.TFE_DeleteContextOptions(options)

    def tensor(self, value):
        tensor = self.library.new_tensor(np.asarray(value, getattr(value, "dtype", np.float32)))
        handle = self.library.checked("TFE_NewTensorHandle", tensor)
        self.library.DeleteTensor(tensor)
        return handle

    def value(self, handle):
        return self.library.take_array(self.library.checked("TFE_TensorHandleResolve", handle))

    def op(self, name, *inputs, device=None, **attrs):
        library = self.library
        op = library.checked("TFE_NewOp", self.handle, name.encode())
        for key, value in attrs.items():
            data = value.SerializeToString()
            library.checked("TFE_OpSetAttrValueProto", op, key.encode(), data, len(data))
        for x in inputs:
            if isinstance(x, list):
                library.checked("TFE_OpAddInputList", op, pointers(x), len(x))
            else:
                library.checked("TFE_OpAddInput", op, x)
        if device:
            library.checked("TFE_OpSetDevice", op, device.encode())
        return op

    def execute(self, op, room=64):
        results, count = pointers([None] * room), c.c_int(room)
        try:
            self.library.checked("TFE_Execute", op, results, c.byref(count))
        finally:
            self.library.TFE_DeleteOp(op)
        return results[: count.value]

    def run(self, name, /, *inputs, **attrs):
        return self.execute(self.op(name, *inputs, **attrs))

    def run_graph(self, graph_def, fetches, feeds):
        """Runs the nodes one at a time, in order."""
        for function in graph_def.library.function:
            data = function.SerializeToString()
            self.library.checked("TFE_ContextAddFunctionDef", self.handle, data, len(data))
        made = {name.partition(":")[0]: [self.tensor(value)] for name, value in feeds.items()}

        def find(name):
            node, _, index = name.partition(":")
            return made[node][int(index or 0)]

        needed = {name.partition(":")[0] for name in fetches}
        for node in reversed(graph_def.node):
            if node.name in needed:
                needed |= {name.lstrip("^").partition(":")[0] for name in node.input}
        for node in graph_def.node:
            if node.name in needed and node.name not in made:
                inputs = [find(name) for name in node.input if not name.startswith("^")]
                op = self.op(node.op, *inputs)
                for key, value in node.attr.items():
                    data = value.SerializeToString()
                    self.library.checked(
                        "TFE_OpSetAttrValueProto", op, key.encode(), data, len(data)
                    )
                if "seed2" in node.attr:  # Like nodes would otherwise share a stream.
                    self.library.TFE_ContextClearCaches(self.handle)
                made[node.name] = self.execute(op)
        results = [self.value(find(name)) for name in fetches]
        for handles in made.values():
            for handle in handles:
                self.library.TFE_DeleteTensorHandle(handle)
        return results
