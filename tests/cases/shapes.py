import numpy as np
import tensorflow as tf
from oracle import f, ints, raw

VALUES = {
    "Shape": (
        lambda x: [
            raw.Shape(input=x),
            raw.Size(input=x, out_type=tf.int64),
            raw.Rank(input=x),
            raw.ShapeN(input=[x, x[0]]),
        ],
        f(3, 2),
    ),
    "Reshape": (
        lambda x: [tf.reshape(x, [-1, 4]), tf.reshape(x, [24]), tf.reshape(x[:0], [0, -1])],
        f(2, 3, 4),
    ),
    "Squeeze": (
        lambda x: [tf.squeeze(x), tf.squeeze(x, [-2]), tf.expand_dims(x, -1)],
        f(1, 3, 1, 2),
    ),
    "BroadcastGradientArgs": (
        lambda a, b: [raw.BroadcastGradientArgs(s0=a, s1=b), raw.BroadcastGradientArgs(s0=a, s1=a)],
        [2, 1, 1, 5],
        [3, 1, 1],
    ),
    "Reshape to a shape that is partly known": (
        lambda x, n: [
            tf.reshape(x, [n, 4]),
            tf.reshape(x, tf.concat([tf.shape(y := x[:n])[1:], [-1]], 0)),
            tf.shape(tf.fill(tf.cast([tf.shape(y)[2], n, 3], tf.int64), 1.0)),
        ],
        f(2, 3, 4),
        np.int32(6),
    ),
    "BroadcastArgs": (lambda a, b: raw.BroadcastArgs(s0=a, s1=b), [2, 1, 0, 5], [3, 1, 1]),
    "Bitcast": (
        lambda x, b: [
            *(tf.bitcast(x, t) for t in ("uint32", "int8", "int64")),
            tf.bitcast(b[1:], "int32"),
        ],
        f(3, 2),
        ints(0, 255, 5, dtype=np.uint8),
    ),
    "DeepCopy": (lambda x: raw.DeepCopy(x=x), f(3)),
}

ERRORS = {
    "BroadcastArgs": (lambda a, b: raw.BroadcastArgs(s0=a, s1=b), [2], [3]),
    "Bitcast": (lambda x: tf.bitcast(x, "int64"), f(3)),
    "Reshape": (lambda x: tf.reshape(x, [5, -1]), f(2, 3)),
    "Squeeze": (lambda x: tf.squeeze(x, [0]), f(2)),
}
