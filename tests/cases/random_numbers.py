import tensorflow as tf
from oracle import f, raw

VALUES = {
    "RandomUniform": (
        lambda x: [
            raw.RandomUniform(shape=tf.shape(x), dtype=t, seed=3, seed2=4)
            for t in ("float32", "float64")
        ],
        f(7, 3),
    ),
}

ERRORS = {}
