"""Functions of floats and complex numbers."""

from functools import partial

import numpy as np
import tensorflow as tf
from oracle import SPECIAL, d, f, raw, rng
from tensorflow.python.framework import op_def_registry

from cases.casts import HALVES, z


def between(low, high, *shape, dtype=np.float32):
    return rng(low, high, shape).uniform(low, high, shape).astype(dtype)


def call(op, *inputs, **attrs):
    """The raw op, with its inputs in order."""
    names = [arg.name for arg in op_def_registry.get(op).input_arg]
    return getattr(raw, op)(**dict(zip(names, inputs, strict=True)), **attrs)


def each(op, **attrs):
    return lambda *inputs: [call(op, x, **attrs) for x in inputs]


def pairs(op):
    """The op on all pairs of elements."""
    return lambda x: call(op, x[:, None], x)


ANY, UNIT, POSITIVE = (-6, 6), (-0.95, 0.95), (0.1, 9)
ANALYTIC = {
    **dict.fromkeys(["Exp", "Expm1", "Sigmoid", "Tanh", "Sin", "Cos", "Sinh", "Cosh"], ANY),
    **dict.fromkeys(["Atan", "Asinh", "Square", "Neg", "Sign"], ANY),
    **dict.fromkeys(["Tan", "Asin", "Acos", "Atanh"], UNIT),
    **dict.fromkeys(["Log", "Log1p", "Sqrt", "Rsqrt", "Reciprocal", "Inv"], POSITIVE),
    "Acosh": (1.1, 9),
}
REAL = {
    **dict.fromkeys(["Erf", "Erfc", "BesselI0e", "BesselI1e", "Abs"], ANY),
    **dict.fromkeys(["Floor", "Ceil", "Round", "Rint"], ANY),
    **dict.fromkeys(["Relu", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign"], ANY),
    "Relu6": (-3, 9),
    "Lgamma": (-4, 15),
    "Digamma": (0.1, 15),
    "Erfinv": UNIT,
    "Ndtri": (0.001, 0.999),
}
UNARY = ANALYTIC | REAL
BINARY = {
    **dict.fromkeys(["Atan2", "MulNoNan", "DivNoNan", "Xdivy", "FloorMod", "Mod"], (ANY, ANY)),
    **dict.fromkeys(["TruncateMod", "TruncateDiv", "FloorDiv", "SquaredDifference"], (ANY, ANY)),
    **dict.fromkeys(["Xlogy", "Xlog1py"], (ANY, POSITIVE)),
    **dict.fromkeys(["Igamma", "Igammac"], (POSITIVE, (0.2, 12))),
    "Pow": (POSITIVE, (-2, 2)),
    "Zeta": ((1.5, 5), POSITIVE),
}
BY_OUTPUT = ["TanhGrad", "SigmoidGrad", "SqrtGrad", "RsqrtGrad"]
BY_FEATURE = ["ReluGrad", "Relu6Grad", "LeakyReluGrad", "EluGrad", "SeluGrad", "SoftsignGrad"]
OF_COMPLEXES = ["AddV2", "Sub", "Mul", "RealDiv", "Div", "Pow", "SquaredDifference", "MulNoNan"]
OF_COMPLEXES += ["DivNoNan", "Xdivy", "Xlogy", "Xlog1py", *BY_OUTPUT]


def in_both_precisions(op, *inputs):
    doubles = [x.astype(np.float64) for x in inputs]
    return {op: (partial(call, op), *inputs), f"{op} in float64": (partial(call, op), *doubles)}


def constant(function):
    """The line's gradients, all infinities and NaNs, are left unchecked."""
    return lambda *inputs: function(*map(tf.stop_gradient, inputs))


VALUES = {
    **{
        op: (each(op), between(*limits, 37), between(*limits, 19, dtype=np.float64))
        for op, limits in UNARY.items()
    },
    "limits": (constant(lambda x: [call(op, x) for op in UNARY]), SPECIAL),
    "limits in float64": (
        constant(lambda x: [call(op, x) for op in UNARY]),
        SPECIAL.astype(np.float64),
    ),
    "limits of pairs": (
        constant(lambda x: [pairs(op)(x) for op in BINARY if not op.startswith(("Ig", "Zeta"))]),
        SPECIAL,
    ),
    **{f"{op} of complex numbers": (each(op), z(19), z(5, dtype=complex)) for op in ANALYTIC},
    "branch cuts": (
        constant(lambda w: [call(op, w) for op in ("Sqrt", "Log", "Exp", "Sign", "Sigmoid")]),
        np.array([0, 1, -4, complex(-4, -0.0), 2j, -2j, -200, 1e-9j], np.complex64),
    ),
    "functions of halves": (
        constant(lambda *xs: [call(op, x) for op in ("Exp", "Atan", "Selu", "Erf") for x in xs]),
        *(f(19, dtype=dtype) for dtype in HALVES),
    ),
    **{
        name: line
        for op, (left, right) in BINARY.items()
        for name, line in in_both_precisions(op, between(*left, 3, 1), between(*right, 19)).items()
    },
    **{f"{op} of complex pairs": (partial(call, op), z(19), z(19, seed=1)) for op in OF_COMPLEXES},
    **{op: (partial(call, op), f(37), 5 * f(37, seed=1)) for op in BY_OUTPUT + BY_FEATURE},
    "limits of gradient ops": (
        constant(lambda x, y: [call(op, x, y) for op in BY_OUTPUT[2:] + BY_FEATURE]),
        *np.meshgrid(SPECIAL[[0, 2, 3, 13, 15]], SPECIAL[[0, 2, 3, 9, 13, 15]]),
    ),
    "Polygamma": (partial(call, "Polygamma"), np.arange(4.0)[:, None], 0.5 + np.abs(3 * d(9))),
    "Polygamma at its poles": (
        constant(lambda a, x: [call("Polygamma", a[:, None], x), call("Zeta", a[:, None], x)]),
        np.array([0, 1, 2, 3, 0.5, -1], np.float32),
        np.array([0, -1, -1.25, 1], np.float32),
    ),
    "Igamma at its limits": (
        constant(lambda x: [pairs(op)(x) for op in ("Igamma", "Igammac", "IgammaGradA")]),
        np.array([0, 1, -1, 30, np.nan], np.float32),
    ),
    "Betainc": (
        lambda a, b, x: [call("Betainc", a, b, x), call("Betainc", a, b[0, 0], x)],
        between(0.5, 9, 3, 7),
        between(1, 20, 3, 7),
        between(0, 1, 3, 7),
    ),
}

ERRORS = {
    "Betainc": (partial(call, "Betainc"), f(2), f(1), f(2)),
    "EluGrad": (partial(call, "EluGrad"), f(2), f(3)),
}


def large():
    slow = ("Igamma", "Igammac", "Zeta")
    lines = {op: (each(op), between(*limits, 400_000)) for op, limits in UNARY.items()}
    for op, limits in BINARY.items():
        count = 20_000 if op in slow else 300_000
        lines[op] = (
            partial(call, op),
            *(between(*x, count + 1)[i:][:count] for i, x in enumerate(limits)),
        )
    for op in ("Exp", "Log", "Sqrt", "Sin", "Tanh"):
        lines[f"{op} of complex numbers"] = (each(op), z(50_000))
    for op in ("Exp", "Log", "Tanh", "Lgamma", "Ndtri"):
        lines[f"{op} in float64"] = (each(op), between(*UNARY[op], 200_000, dtype=np.float64))
    for op in ("EluGrad", "LeakyReluGrad", "Relu6Grad", "SqrtGrad"):
        lines[op] = (partial(call, op), f(500_000), f(500_000, seed=1))
    x = between(0, 1, 20_000)
    lines["Betainc"] = (partial(call, "Betainc"), 1 + 9 * x[::-1], 1 + np.abs(f(20_000)), x)
    lines["Polygamma"] = (partial(call, "Polygamma"), np.float32(2), 1 + x)
    return lines
