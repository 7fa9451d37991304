from functools import partial

import numpy as np
import tensorflow as tf
from oracle import BOOLS, SPECIAL, d, f, ints, math, raw, rng, strings

from cases.casts import INTEGERS, z
from cases.functions import call

ON_INTEGERS = [
    "AddV2",
    "Sub",
    "Mul",
    "Div",
    "TruncateDiv",
    "FloorDiv",
    "FloorMod",
    "Maximum",
    "Minimum",
]
ON_INTEGERS += ["Less", "LessEqual", "Equal", "ReluGrad", "Relu6Grad"]
ON_INTEGERS += ["BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"]


def extremes(dtype):
    """Two vectors that pair up numbers of every size. The second has no 0 and no -1."""
    limits = np.iinfo(dtype)
    numbers = rng(limits.bits).integers(limits.min, limits.max, 8, dtype)
    numbers = np.concatenate([numbers, np.array([limits.min, limits.max, 1, 3, 6, 7, 40], dtype)])
    return [x.ravel() for x in np.meshgrid(numbers, numbers[(numbers != 0) & (numbers != -1)])]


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
    "Pow wraps": (
        lambda x, y: [x**y, tf.cast(x, tf.int8) ** tf.cast(y, tf.int8)],
        ints(-9, 9, 700),
        ints(0, 99, 700),
    ),
    "AddN of complex numbers": (lambda x, y: tf.add_n([x, y, x]), z(9), z(9, seed=1)),
    "AccumulateNV2": (lambda x, y: raw.AccumulateNV2(inputs=[x, y], shape=[9]), f(9), f(9, seed=1)),
    "Add of strings": (lambda s: [s[:, None] + s, s + "!"], strings(["a", "b" * 30, ""])),
    "IsNan": (lambda x: [math.is_nan(x), math.is_inf(x), math.is_finite(x)], np.tile(SPECIAL, 5)),
    **{
        f"every op on {np.dtype(dtype)}": (
            lambda x, y: [call(op, x, y) for op in ON_INTEGERS]
            + [call(op, x) for op in ("Invert", "Relu", "Relu6", "Square")],
            *extremes(dtype),
        )
        for dtype in INTEGERS
    },
    "Mod of integers": (
        lambda x, y: [raw.Mod(x=x, y=y), raw.TruncateMod(x=x, y=y), tf.round(x)],
        ints(-50, 50, 9, 1, dtype=np.int64),
        np.array([-7, -1, 3], np.int64),
    ),
    "FloorMod of distant floats": (
        lambda x: [x[:, None] % x, raw.Mod(x=x[:, None], y=x)],
        (np.geomspace(1e-3, 1e9, 40) * np.sign(f(40))).astype(np.float32),
    ),
    "ApproximateEqual": (
        lambda x, y: raw.ApproximateEqual(x=x, y=y, tolerance=0.5),
        f(70).round(1),
        f(70).round(),
    ),
    "Bucketize": (
        lambda x, i: [
            raw.Bucketize(input=y, boundaries=b)
            for y in (x, i)
            for b in ([], [0.5], [-1, 0, 0, 0.5, 1, 20])
        ],
        SPECIAL,
        ints(-3, 30, 3, 400, dtype=np.int64),
    ),
    "Cross": (
        lambda a, b, i: [tf.linalg.cross(a, b), tf.linalg.cross(i, i[::-1])],
        f(2, 7, 3),
        f(2, 7, 3, seed=1),
        ints(-9, 9, 4, 3),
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
    "NotEqual of any shapes": (
        lambda x, y: [
            raw.NotEqual(x=x, y=a, incompatible_shape_error=False) for a in (y, y[:1], y[:2])
        ],
        [1, 2],
        [1, 2, 3],
    ),
    "Equal of quantized numbers": (
        lambda: tf.equal(*(tf.constant([(1,), (n,)], tf.qint32) for n in (2, -2))),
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
    "Select of any dtype": (
        lambda c, *xs: [
            y
            for x in xs
            for y in (tf.where(c, x, x[0]), raw.Select(condition=c[:, 1], x=x, y=x[::-1]))
        ],
        BOOLS,
        ~BOOLS,
        f(3, 5, dtype=np.float16),
        z(3, 5, dtype=complex),
        strings([[c * n for n in (0, 1, 9, 30, 90)] for c in "abc"]),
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
    "FloorMod": (lambda x, y: x % y, np.int64([1, 1]), np.int64([1, 0])),
    "Pow": (lambda x, y: x**y, [2], [-1]),
    "FloorDiv within a chain": (lambda x, y: (x + 1) // y * x, [1, 2], [0, 1]),
    "AddN": (lambda x, y: tf.add_n([x, y]), f(2), f(1)),
    "ApproximateEqual": (lambda x, y: raw.ApproximateEqual(x=x, y=y), f(2), f(1)),
    "Bucketize": (lambda x: raw.Bucketize(input=x, boundaries=[1, 0]), f(2)),
    "Cross": (tf.linalg.cross, f(2), f(2)),
    "Select": (lambda c, x: raw.Select(condition=c, x=x, y=x), BOOLS[0], f(3, 5)),
}


def large():
    x, y = f(1000, 500), f(1000, 500, seed=1)
    i, j = ints(-999, 999, 1000, 500), ints(1, 30, 1000, 500)
    v, w = z(250_000), z(250_000, seed=1)
    words = strings([f"word {n}" for n in range(20_000)])
    on_integers = [
        "AddV2",
        "Mul",
        "Div",
        "FloorDiv",
        "FloorMod",
        "Maximum",
        "Less",
        "BitwiseXor",
        "LeftShift",
    ]
    return {
        **{
            op: (partial(call, op), x, y)
            for op in ("AddV2", "RealDiv", "Maximum", "Less", "NotEqual")
        },
        **{f"{op} of int32": (partial(call, op), i, j) for op in on_integers},
        **{
            f"{op} of int64": (partial(call, op), np.int64(i), np.int64(j))
            for op in ("Mul", "FloorDiv", "Equal")
        },
        **{
            f"{op} of complex numbers": (partial(call, op), v, w)
            for op in ("AddV2", "Mul", "RealDiv", "Equal")
        },
        "AddV2 of halves": (tf.add, np.float16(x), np.float16(y)),
        "AddV2 of a row": (tf.add, x, y[0]),
        "AddV2 of a column": (tf.add, x, y[:, :1]),
        "Mul of three channels": (tf.multiply, f(200_000, 3), f(3)),
        "Mul of short rows": (tf.multiply, f(200_000, 3), f(200_000, 1)),
        "Mul of bytes by a scalar": (
            tf.multiply,
            ints(0, 99, 2_000_000, dtype=np.uint8),
            np.uint8(3),
        ),
        "Pow of int32": (tf.pow, i, j % 5),
        "AddN": (lambda x, y: tf.add_n([x, y, x, y]), x, y),
        "Add of strings": (tf.add, words, words),
        "Equal of strings": (tf.equal, words, words[::-1]),
        "IsFinite": (math.is_finite, x),
        "LogicalAnd": (math.logical_and, f(4_000_000) > 0, f(4_000_000) > 1),
        "SelectV2": (tf.where, x > 0, x, y),
        "SelectV2 of strings": (tf.where, f(20_000) > 0, words, words[::-1]),
        "Select of rows": (lambda c, x, y: raw.Select(condition=c, x=x, y=y), x[:, 0] > 0, x, y),
        "Bucketize": (lambda x: raw.Bucketize(input=x, boundaries=sorted(f(20).tolist())), x[:200]),
        "Cross": (tf.linalg.cross, f(200_000, 3), f(200_000, 3, seed=1)),
    }
