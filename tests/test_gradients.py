"""The gradients of every op against those of TensorFlow's Python, to the second order."""

import pytest
import tensorflow as tf
from cases import VALUES
from differentiation import Derivatives, add_gradients
from oracle import NOT_FOUND, v1
from tensorflow.python.framework import ops

from tools import abi


@pytest.mark.parametrize("name", VALUES)
def test_gradients(runnel, name):
    function, *inputs = VALUES[name]
    derivatives = Derivatives(function, inputs)
    if not derivatives.orders:
        pytest.skip("TensorFlow does not differentiate it")
    derivatives.check(runnel, "static")
    derivatives.check(runnel, "unknown")


def is_differentiated_by_python(op):
    try:
        return ops._gradient_registry.lookup(op.name) is not None
    except LookupError:
        return False


def lone_node(op, **given):
    """A graph of one node of the op, with given or made-up attributes; and its tensors' types."""
    graph_def = v1.GraphDef()
    node = v1.NodeDef(name="node", op=op.name)
    for attr in op.attr:
        value, allowed = node.attr[attr.name], attr.allowed_values.list
        dtypes = [t for t in (tf.float32, tf.complex64) if t.as_datatype_enum in allowed.type]
        dtype = dtypes[0].as_datatype_enum if dtypes else (allowed.type or [1])[0]
        if attr.name in given:
            value.CopyFrom(given[attr.name])
        elif attr.type == "type":
            value.type = dtype
        elif attr.HasField("default_value"):
            value.CopyFrom(attr.default_value)
        elif attr.type == "int":
            value.i = max(attr.minimum, 1)
        elif attr.type == "string":
            value.s = allowed.s[0] if allowed.s else b"ab->ba"
        elif attr.type == "list(int)":
            value.list.i.extend([1] * max(attr.minimum, 5 if "3D" in op.name else 4))
        elif attr.type == "list(string)":
            value.list.s.append(b"ROW_SPLITS")
        elif attr.type == "list(type)":
            value.list.type.extend([dtype] * max(attr.minimum, 1))
        elif attr.type == "list(func)":
            value.list.func.add(name="function")
        elif attr.type.startswith("list"):
            value.list.SetInParent()
            for _ in range(attr.minimum):
                value.list.shape.add(unknown_rank=True)
        elif attr.type == "shape":
            value.shape.unknown_rank = True
        elif attr.type == "tensor":
            value.tensor.CopyFrom(tf.make_tensor_proto(1.0))
        elif attr.type == "func":
            value.func.name = "function"
        else:
            setattr(value, attr.type[0], 1)

    def dtypes_of(args):
        for arg in args:
            if arg.type_list_attr:
                yield from node.attr[arg.type_list_attr].list.type
            else:
                dtype = arg.type or node.attr[arg.type_attr].type
                yield from [dtype] * (node.attr[arg.number_attr].i if arg.number_attr else 1)

    inputs, outputs = list(dtypes_of(op.input_arg)), list(dtypes_of(op.output_arg))
    for i, dtype in enumerate(inputs):
        source = graph_def.node.add(name=f"x{i}", op="VariableV2")
        source.attr["dtype"].type = dtype
        source.attr["shape"].shape.unknown_rank = True
        node.input.append(source.name)
    graph_def.node.append(node)
    return graph_def, inputs, outputs


def carries_gradients(dtype):
    dtype = tf.as_dtype(dtype)
    return dtype.is_floating or dtype.is_complex or dtype in (tf.resource, tf.variant)


# These take functions or form loops, and have tests of their own. Python's rules for the rest only
# raise an error.
NOT_ALONE = {"Enter", "RefEnter", "Exit", "RefExit", "NextIteration", "RefNextIteration"}
NOT_ALONE |= {"PreventGradient"}


def test_every_op_that_python_differentiates_has_a_gradient(runnel):
    lacking = {}
    for op in runnel.ops():
        takes_functions = any("func" in attr.type for attr in op.attr)
        if op.name in NOT_ALONE or takes_functions or not is_differentiated_by_python(op):
            continue
        graph_def, inputs, outputs = lone_node(op)
        xs = [f"x{i}" for i, dtype in enumerate(inputs) if carries_gradients(dtype)]
        ys = [f"node:{i}" for i, dtype in enumerate(outputs) if carries_gradients(dtype)]
        try:
            add_gradients(abi.Session(runnel, graph_def.SerializeToString()), ys, ys and xs, ys)
        except abi.StatusError as error:
            # Any other error is about the attributes, which were made up.
            if error.code == NOT_FOUND:
                lacking[op.name] = str(error)
    assert not lacking, " ".join(lacking)
