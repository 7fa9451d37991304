import numpy as np
import tensorflow as tf
from oracle import f, ints, raw

VALUES = {
    "SparseReshape": (
        lambda i: raw.SparseReshape(input_indices=i, input_shape=[4, 6], new_shape=[2, -1, 3]),
        ints(0, 4, 5, 2, dtype=np.int64),
    ),
    "SparseFillEmptyRows": (
        lambda i, v: raw.SparseFillEmptyRows(
            indices=i, values=v, dense_shape=[7, 5], default_value=9.0
        ),
        ints(0, 5, 4, 2, dtype=np.int64),
        f(4),
    ),
    "SparseSegmentSum": (
        lambda x, i: [
            g(x, i, [0, 0, 2, 2, 2]) for g in (tf.sparse.segment_sum, tf.sparse.segment_mean)
        ],
        f(6, 3),
        ints(0, 6, 5),
    ),
}

ERRORS = {}
