import tensorflow as tf
from oracle import f, raw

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
}

ERRORS = {
    "Reshape": (lambda x: tf.reshape(x, [5, -1]), f(2, 3)),
    "Squeeze": (lambda x: tf.squeeze(x, [0]), f(2)),
}
