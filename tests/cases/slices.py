import numpy as np
import tensorflow as tf
from oracle import f, ints, raw

VALUES = {
    "StridedSlice": (
        lambda x: [
            x[1],
            x[-1, ..., None, 1:],
            x[::-1, 4:0:-2],
            x[:, 9:],
            x[..., -2],
            x[-9:9:3, None],
        ],
        f(4, 5, 6),
    ),
    "StridedSlice by values": (lambda x, i: [x[i], x[i : i + 2, ::-i]], f(4, 5), np.int32(2)),
    "Slice": (lambda x, at: tf.slice(x, at, [2, -1]), f(4, 5), ints(1, 2, 2)),
    "Split": (
        lambda x: [tf.split(x, 3, -1), tf.split(x, [1, -1, 0, 2], 0), tf.unstack(x, axis=1)],
        f(5, 6),
    ),
    "views of views": (
        lambda x: tf.transpose(tf.reshape(tf.transpose(x)[1:, ::2], [-1, 2]))[::-1] + 1,
        f(8, 7),
    ),
    "StridedSlice of narrow types": (
        lambda x: [
            y
            for t in ("uint8", "float16")
            for y in (tf.cast(x, t)[:, ::-1], tf.cast(x, t)[1:, ::2])
        ],
        ints(0, 99, 3, 71),
    ),
    "Split along a fed axis": (
        lambda x, a: [tf.split(x, 2, a), tf.split(x, 1, a)],
        f(3, 4),
        np.int32(-1),
    ),
}

ERRORS = {
    "StridedSlice": (lambda x: x[7], f(2, 3)),
    "Slice": (lambda x: tf.slice(x, [1], [9]), f(3)),
    "Split": (lambda x: tf.split(x, 2), f(3)),
}


def large():
    x = f(64, 96, 64)
    return {
        "StridedSlice": (lambda x: x[:, 1::2, ::2], x),
        "Slice": (lambda x: tf.slice(x, [0, 3, 8], [-1, 90, 48]), x),
        "Split": (lambda x: tf.split(x, 4, -1), x),
        "Unpack": (lambda x: tf.unstack(x, axis=-1), f(100_000, 3)),
        "StridedSliceGrad": (
            lambda dy: raw.StridedSliceGrad(
                shape=[64, 192, 64], begin=[0, 0], end=[64, 192], strides=[1, 2], dy=dy
            ),
            x,
        ),
    }
