import numpy as np
import tensorflow as tf
from oracle import BOOLS, SPECIAL, d, f, ints, math, nn, raw, strings

VALUES = {
    "arithmetic": (
        lambda x, y: [
            x + y,
            raw.Add(x=x, y=y),
            x - y,
            x * y,
            x / y,
            tf.maximum(x, y),
            tf.minimum(x, y),
            math.squared_difference(x, y),
        ],
        f(5, 1, 37),
        f(3, 1),
    ),
    "arithmetic on NaN": (
        lambda x: [
            g(x[:, None], x) for g in (tf.maximum, tf.minimum, tf.less, tf.equal, tf.not_equal)
        ],
        SPECIAL,
    ),
    "integers": (
        lambda x, y: [
            x + y,
            x * y,
            x // y,
            x % y,
            raw.Div(x=x, y=y),
            tf.maximum(x, y),
            tf.minimum(x, y),
            -x,
            abs(x),
            tf.sign(x),
            x - y,
        ],
        ints(-50, 50, 9, 1),
        [-7, -1, 3],
    ),
    "integers wrap": (lambda x: [x + x, x * x], ints(100, 127, 9, dtype=np.int8)),
    "FloorMod": (lambda x, y: [x % y, x // y, math.divide_no_nan(x, tf.round(y))], d(9, 1), d(7)),
    "Pow": (
        lambda x, i: [x**2, x**3, x**-1, x**-6, x**11, x**1, abs(x) ** 1.5, i**i],
        f(9),
        ints(0, 6, 9),
    ),
    "AddN": (lambda x, y: tf.add_n([x, y, x]), f(9), f(9, seed=1)),
    "rounding": (
        lambda x: [
            math.floor(x),
            math.ceil(x),
            tf.round(x),
            tf.sign(x),
            -x,
            abs(x),
            math.is_nan(x),
            math.is_finite(x),
        ],
        SPECIAL,
    ),
    "functions": (
        lambda x: [
            g(x)
            for g in (
                tf.exp,
                math.expm1,
                math.log,
                math.log1p,
                tf.tanh,
                tf.sigmoid,
                math.erf,
                math.erfc,
                tf.sqrt,
                math.rsqrt,
                tf.square,
                math.reciprocal,
                tf.sin,
                tf.cos,
            )
        ],
        SPECIAL,
    ),
    "activations": (
        lambda x: [g(x) for g in (nn.relu, nn.relu6, nn.leaky_relu, nn.elu, nn.selu, nn.softplus)],
        5 * f(70),
    ),
    "function gradients": (
        lambda y, g: [
            op(y=y, dy=g) for op in (raw.TanhGrad, raw.SigmoidGrad, raw.SqrtGrad, raw.RsqrtGrad)
        ],
        f(20),
        f(20, seed=1),
    ),
    "ReluGrad": (
        lambda g, x: [
            raw.ReluGrad(gradients=g, features=x),
            raw.Relu6Grad(gradients=g, features=x),
        ],
        f(40),
        5 * f(40, seed=1),
    ),
    "comparisons": (lambda x, y: [x < y, x <= y, x > y, x >= y], ints(0, 3, 5, 1), ints(0, 3, 4)),
    "Equal": (
        lambda s: [
            tf.equal(s, "a"),
            tf.not_equal(s[:, None], s),
            raw.Equal(x=[1, 2], y=[1, 2, 3], incompatible_shape_error=False),
        ],
        strings(["a", "b" * 30, ""]),
    ),
    "logic": (lambda a: [a & a[0], a | a[0], ~a], BOOLS),
    "Select": (
        lambda c, x: [
            tf.where(c, x, 0.5),
            raw.Select(condition=c, x=x, y=-x),
            raw.Select(condition=c[:, 0], x=x, y=-x),
        ],
        BOOLS,
        f(3, 5),
    ),
    "Cast": (
        lambda x: [
            tf.cast(tf.cast(x, a), b)
            for a in ("float64", "int32", "int8", "bool")
            for b in ("float32", "int64", "uint8", "bool")
        ],
        np.abs(9 * f(9)),
    ),
    "planes that a batch shares": (
        lambda x, plane: [tf.where(plane > 0, x, -9.0), x + plane, x[:, 1:] * plane[:-1]],
        f(3, 13, 201),
        f(13, 201, seed=1),
    ),
    "long chain": (
        lambda x, row, column: tf.where(x > row, tf.tanh(x * row + column), x[::-1] - 2)
        / (1 + column**2),
        f(301, 67),
        f(67),
        f(301, 1),
    ),
    "chain of wide rows": (
        lambda x, row: [y := tf.exp(x[:, 1:] * row), y + x[:, :-1]],
        f(3, 5001),
        f(5000),
    ),
}

ERRORS = {
    "AddV2": (lambda x, y: x + y, f(2, 3), f(4)),
    "FloorDiv": (lambda x, y: x // y, [1], [0]),
}
