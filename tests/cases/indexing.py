import numpy as np
import tensorflow as tf
from oracle import BOOLS, f, ints, raw, strings

VALUES = {
    "Fill": (
        lambda x, v: [tf.fill(tf.shape(x), v), raw.ZerosLike(x=x), raw.OnesLike(x=x)],
        f(2, 3),
        np.float32(4),
    ),
    "Range": (
        lambda n: [tf.range(n), tf.range(n, -3, -2), tf.range(0.5, tf.cast(n, "float32"), 0.75)],
        np.int32(5),
    ),
    "OneHot": (lambda i: [tf.one_hot(i, 4), tf.one_hot(i, 3, 5, -1, axis=1)], ints(-1, 5, 2, 6)),
    "Gather": (
        lambda x, i: [
            raw.Gather(params=x, indices=i),
            tf.gather(x, i, axis=-1),
            tf.gather(x, i, axis=2, batch_dims=1),
        ],
        f(4, 5, 6),
        ints(0, 4, 4, 3),
    ),
    "GatherNd": (
        lambda x, i: [tf.gather_nd(x, i), tf.gather_nd(x, i[:, :1])],
        f(4, 5, 6),
        ints(0, 4, 7, 2),
    ),
    "Where": (
        lambda b, x: [tf.where(b), tf.where(x), tf.boolean_mask(x, b)],
        BOOLS,
        ints(0, 2, 3, 5),
    ),
    "Unique": (
        lambda x, s: [tf.unique(x), tf.unique(s, tf.int64)],
        ints(0, 6, 20),
        strings(["b", "a", "b"]),
    ),
    "ArgMax": (lambda x: [tf.argmax(x, 1), tf.argmin(x, -1, tf.int32)], ints(0, 3, 4, 5, 6)),
    "Bincount": (
        lambda i, w: [
            raw.Bincount(arr=i, size=5, weights=w),
            raw.Bincount(arr=i, size=9, weights=w[:0]),
        ],
        ints(0, 7, 20),
        f(20),
    ),
}

ERRORS = {
    "GatherV2": (tf.gather, f(3), [3]),
    "GatherNd": (tf.gather_nd, f(3), [[-1]]),
    "Fill": (lambda n: tf.fill(n, 1.0), [-2]),
    "Range": (lambda n: tf.range(0, 5, n), np.int32(0)),
}
