import numpy as np
import tensorflow as tf
from oracle import BOOLS, SPECIAL, d, f, ints, math, nn, raw

from cases.casts import INTEGERS, z

ORDERED = (tf.reduce_max, tf.reduce_min)
ARITHMETIC = (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, math.reduce_euclidean_norm)


def along_axes(reduce):
    return lambda x: [reduce(x, a) for a in (0, -1, [0, 2], [], None)] + [reduce(x, 1, True)]


def every_way(scan):
    ways = [(e, r) for e in (False, True) for r in (False, True)]
    return lambda x: [scan(x, axis, e, r) for axis in (0, 1, -1) for e, r in ways]


VALUES = {
    "Sum": (along_axes(tf.reduce_sum), f(5, 7, 37)),
    "Mean": (along_axes(tf.reduce_mean), f(5, 7, 37)),
    "Max": (along_axes(tf.reduce_max), f(5, 7, 37)),
    "Min with ties": (along_axes(tf.reduce_min), f(5, 7, 37).round()),
    "Prod": (along_axes(tf.reduce_prod), 1 + 0.2 * d(3, 2, 19)),
    "Prod of zeros": (lambda x: tf.reduce_prod(x, 1), f(9, 3).round()),
    "EuclideanNorm": (along_axes(math.reduce_euclidean_norm), f(5, 7, 37)),
    "L2Loss": (lambda x, y: [nn.l2_loss(x), nn.l2_loss(y)], f(5, 37), d()),
    "Sum along fed axes": (
        lambda x, axes: [g(x, axes) for g in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod)],
        f(2, 3, 4),
        np.array([-1, 0], np.int64),
    ),
    "long reductions": (
        lambda x: [
            tf.reduce_sum(x),
            tf.reduce_mean(x, 0),
            tf.reduce_max(tf.reshape(x, [2, -1]), 0, True),
        ],
        d(9001, 6),
    ),
    "reductions of short rows": (
        lambda x: [g(x[..., :n], 1) for g in (tf.reduce_sum, tf.reduce_max) for n in (2, 3, 7)],
        f(2, 301, 7),
    ),
    "integer reductions of short rows": (
        lambda x: [g(x[..., :n], 1) for g in (*ARITHMETIC[:3], *ORDERED) for n in (2, 3, 7)],
        2 * ints(-9, 9, 2, 301, 7) + 1,
    ),
    "integer reductions": (
        lambda x: [
            g(tf.cast(x, dtype), axis)
            for g in (*ARITHMETIC[:3], *ORDERED)
            for dtype in INTEGERS[:5]
            for axis in (1, 2)
        ],
        ints(-9, 9, 3, 4, 70),
    ),
    "EuclideanNorm of integers": (lambda x: math.reduce_euclidean_norm(x, 0), ints(-9, 9, 3, 4)),
    "Mean of uint64": (tf.reduce_mean, np.array([2**63 + 4, 2], np.uint64)),
    "complex reductions": (lambda x: [g(x, a) for g in ARITHMETIC for a in (0, 1)], z(3, 5)),
    "half reductions": (
        lambda x: [g(x, 1) for g in (*ARITHMETIC, *ORDERED)],
        f(3, 5, dtype=np.float16),
    ),
    "empty reductions": (lambda x: [g(x, 0) for g in (*ARITHMETIC, *ORDERED)], f(0, 3)),
    "reductions of NaN": (
        lambda x: [tf.reduce_max(x), tf.reduce_min(x), tf.reduce_prod(x[2:7])],
        SPECIAL,
    ),
    "All": (lambda b: [tf.reduce_all(b, 0), tf.reduce_any(b, 1, True)], BOOLS),
    "Cumsum": (every_way(tf.cumsum), f(3, 1, 5)),
    "Cumsum of integers": (every_way(tf.cumsum), ints(-99, 99, 3, 2, 300, dtype=np.int8)),
    "Cumprod": (every_way(math.cumprod), d(3, 4, 5)),
    "Cumprod of complex numbers": (lambda x: [math.cumprod(x, 0), tf.cumsum(x, 1)], z(3, 9)),
    "CumulativeLogsumexp": (
        lambda x: [
            math.cumulative_logsumexp(x, a, reverse=r) for a in (0, 1) for r in (False, True)
        ],
        9 * d(4, 9),
    ),
    "CumulativeLogsumexp of infinities": (
        lambda x: every_way(math.cumulative_logsumexp)(tf.stop_gradient(x)),
        np.resize(np.array([-np.inf, -np.inf, 1, np.inf, 2], np.float32), (3, 1, 9)),
    ),
}

ERRORS = {
    "Sum": (tf.reduce_sum, f(2), np.int32(1)),
    "Max": (tf.reduce_max, f(2, 2), [0, -2]),
    "Cumsum": (lambda x, axis: raw.Cumsum(x=x, axis=axis), f(2), np.int32(1)),
    "Cumprod": (lambda x, axis: raw.Cumprod(x=x, axis=axis), f(2), [0]),
}


def large():
    x, i = f(1000, 1000), ints(-99, 99, 1000, 1000)

    def along(g, axis, x):
        return (lambda x: g(x, axis), x)

    return {
        "Sum": along(tf.reduce_sum, None, x),
        "Sum of rows": along(tf.reduce_sum, 1, x),
        "Sum of columns": along(tf.reduce_sum, 0, x),
        "Sum of short rows": along(tf.reduce_sum, 1, f(300_000, 3)),
        "Sum of few columns": along(tf.reduce_sum, 0, f(300_000, 3)),
        "Sum of a short middle axis": along(tf.reduce_sum, 1, f(50_000, 5, 4)),
        "Sum of integers": along(tf.reduce_sum, 1, i),
        "Sum of few integer columns": along(tf.reduce_sum, 0, i.reshape(-1, 4)),
        "Sum of complex numbers": along(tf.reduce_sum, 1, z(500, 1000)),
        "Mean of images": along(tf.reduce_mean, [1, 2], f(8, 56, 56, 32)),
        "Mean of halves": along(tf.reduce_mean, 1, x.astype(np.float16)),
        "Mean of integers": along(tf.reduce_mean, 1, i),
        "Max": along(tf.reduce_max, 1, x),
        "Max of integers": along(tf.reduce_max, 0, i),
        "Prod": along(tf.reduce_prod, 1, 1 + x / 99),
        "Any": along(tf.reduce_any, 1, f(4000, 1000) > 3),
        "EuclideanNorm": along(math.reduce_euclidean_norm, 1, x),
        "L2Loss": (nn.l2_loss, x),
        "Cumsum of rows": along(tf.cumsum, 1, x),
        "Cumsum of columns": along(tf.cumsum, 0, x),
        "Cumsum of a vector": along(tf.cumsum, 0, i.ravel()),
        "CumulativeLogsumexp of rows": along(math.cumulative_logsumexp, 1, x[:100]),
        "CumulativeLogsumexp of columns": along(math.cumulative_logsumexp, 0, x[:100]),
    }
