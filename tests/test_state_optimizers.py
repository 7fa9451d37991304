"""The optimizers' ops: some steps of each leave the variables as TensorFlow's do."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import INVALID_ARGUMENT, assert_all_close, f, raw, v1
from tensorflow.python.framework import op_def_registry
from test_state import compare  # noqa: F401

from tools import abi

OPS = """
    ApplyAdaMax ApplyAdadelta ApplyAdagrad ApplyAdam ApplyCenteredRMSProp ApplyFtrl
    ApplyGradientDescent ApplyMomentum ApplyRMSProp ResourceApplyAdaMax ResourceApplyAdadelta
    ResourceApplyAdagrad ResourceApplyAdagradV2 ResourceApplyAdam ResourceApplyCenteredRMSProp
    ResourceApplyFtrl ResourceApplyGradientDescent ResourceApplyKerasMomentum ResourceApplyMomentum
    ResourceApplyRMSProp ResourceSparseApplyAdagradV2 ResourceSparseApplyFtrl
    ResourceSparseApplyKerasMomentum SparseApplyAdagrad SparseApplyFtrl SparseApplyMomentum
"""
SCALARS = {
    "lr": 0.1, "alpha": 0.1, "beta1": 0.9, "beta2": 0.95, "beta1_power": 0.7, "beta2_power": 0.8,
    "epsilon": 0.01, "rho": 0.9, "momentum": 0.8, "l1": 1.2, "l2": 0.3, "lr_power": -0.5,
}  # fmt: skip
LACKING = {("AdaMax", "complex64"), ("AdaMax", "bfloat16"), ("Ftrl", "complex64")}


class Step:
    """The op, with a placeholder for each input that is not a variable."""

    def __init__(self, name, dtype=np.float32, flipped=False, shape=(5, 3, 7)):
        op = op_def_registry.get(name)
        self.variables, self.inputs, self.feeds = [], {}, {}
        for i, arg in enumerate(op.input_arg):
            if arg.is_ref or arg.type == tf.resource:
                value = 0.1 * f(*shape, seed=i) if arg.name == "mg" else 1 + abs(f(*shape, seed=i))
                variable = v1.Variable(value.astype(dtype), use_resource=not arg.is_ref)
                self.variables.append(variable)
                self.inputs[arg.name] = variable.op.outputs[0]
                continue
            if arg.name == "indices":
                value = np.int64([3, 0, 3, 4])
            else:
                gradient = f(4 if "Sparse" in name else 5, *shape[1:])
                value = np.asarray(SCALARS.get(arg.name, gradient), dtype)
            self.inputs[arg.name] = v1.placeholder(tf.as_dtype(value.dtype))
            self.feeds[self.inputs[arg.name]] = value
        options = {a.name: a.default_value.b != flipped for a in op.attr if a.type == "bool"}
        self.op = getattr(raw, name)(**self.inputs, **options)
        self.values = [variable.value() for variable in self.variables]

    def given(self, **changes):
        changed = {self.inputs[k]: v for k, v in changes.items() if k in self.inputs}
        typed = {x: np.asarray(v, x.dtype.as_numpy_dtype) for x, v in changed.items()}
        return self.op, self.feeds | typed


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16", "complex64"])
@pytest.mark.parametrize("name", OPS.split())
def test_steps(compare, name, dtype):  # noqa: F811
    if (name.split("Apply")[1], dtype) in LACKING:
        pytest.skip("TensorFlow has no kernel")
    steps = [Step(name, tf.as_dtype(dtype).as_numpy_dtype, flipped) for flipped in (False, True)]
    runs = [[s.given(), s.values, s.given(lr_power=-0.3), s.given(), s.values] for s in steps]
    compare(v1.global_variables_initializer(), *runs[0], *runs[1])


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("shape", [(5, 30_011), (5, 900), (5,)])
def test_rows_that_threads_divide(compare, shape, dtype):  # noqa: F811
    steps = [Step("SparseApplyMomentum", dtype, shape=shape), Step("ApplyFtrl", shape=shape)]
    compare(v1.global_variables_initializer(), *(x for s in steps for x in (s.given(), s.values)))


@pytest.mark.parametrize("name", OPS.split())
def test_a_bad_step_fails_and_changes_nothing(runnel, name):
    """TensorFlow is no guide here: it aborts on some of these, or applies half a step."""
    with tf.Graph().as_default() as graph:
        step, initializer = Step(name), v1.global_variables_initializer()
    gradient = "delta" if "delta" in step.inputs else "grad"
    faults = [{gradient: f(5, 3, 1)}, {gradient: 1}, {"lr": [0.1, 0.2], "alpha": [0.1, 0.2]}]
    if "Sparse" in name:
        faults += [{"indices": [5, 0, 0, 0]}, {"indices": [-1, 0, 0, 0]}, {"indices": [0]}]
    if "Ftrl" in name:
        faults += [{"lr": 0}, {"l1": -1}, {"l2": -1}, {"lr_power": 1}]
    session = abi.Session(runnel, graph.as_graph_def().SerializeToString())
    session.run([], {}, [initializer.name])
    values = [value.name for value in step.values]
    before = session.run(values)
    for fault in faults:
        op, feeds = step.given(**fault)
        with pytest.raises(abi.StatusError, match=name) as error:
            session.run([], {x.name: value for x, value in feeds.items()}, [op.name.split(":")[0]])
        assert error.value.code == INVALID_ARGUMENT
    assert_all_close(session.run(values), before)
