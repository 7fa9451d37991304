import numpy as np
import tensorflow as tf
from oracle import BOOLS, SPECIAL, d, f, ints

VALUES = {
    "reductions": (
        lambda x: [
            g(x, a)
            for g in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
            for a in (0, -1, [0, 2], [], None)
        ],
        f(5, 7, 37),
    ),
    "long reductions": (
        lambda x: [
            tf.reduce_sum(x),
            tf.reduce_mean(x, 0),
            tf.reduce_max(tf.reshape(x, [2, -1]), 0, True),
        ],
        d(9001, 6),
    ),
    "integer reductions": (
        lambda x: [
            g(x, 1)
            for g in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.reduce_max, tf.reduce_min)
        ],
        ints(-9, 9, 3, 4, 5),
    ),
    "empty reductions": (
        lambda x: [g(x, 0) for g in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod, tf.reduce_max)],
        f(0, 3),
    ),
    "reductions of NaN": (
        lambda x: [tf.reduce_max(x), tf.reduce_min(x), tf.reduce_prod(x[2:7])],
        SPECIAL,
    ),
    "All": (lambda b: [tf.reduce_all(b, 0), tf.reduce_any(b, 1, True)], BOOLS),
    "Cumsum": (
        lambda x: [tf.cumsum(x, 1, e, r) for e in (False, True) for r in (False, True)],
        f(3, 4, 5),
    ),
}

ERRORS = {
    "Sum": (tf.reduce_sum, f(2), np.int32(1)),
}
