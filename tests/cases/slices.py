import numpy as np
import tensorflow as tf
from oracle import f, ints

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
}

ERRORS = {
    "StridedSlice": (lambda x: x[7], f(2, 3)),
    "Slice": (lambda x: tf.slice(x, [1], [9]), f(3)),
    "Split": (lambda x: tf.split(x, 2), f(3)),
}
