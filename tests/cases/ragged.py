import numpy as np
import tensorflow as tf
from oracle import f, ints, raw, strings

OUTER, INNER = np.int64([0, 2, 2, 5]), np.int64([0, 3, 3, 4, 6, 7])
FLAT = f(7, 2)


def ragged(function):
    """Takes the values and then the splits as a ragged tensor, and returns results' parts."""

    def line(values, *splits):
        x = tf.RaggedTensor.from_nested_row_splits(values, splits, validate=False)
        return tf.nest.flatten(function(x), expand_composites=True)

    return line


def padded(values, default, shape, **partitions):
    return raw.RaggedTensorToTensor(
        shape=shape,
        values=values,
        default_value=default,
        row_partition_tensors=list(partitions.values()),
        row_partition_types=[name.rstrip("_") for name in partitions],
    )


def repack(values, *splits, batched=True, shape=None):
    packed = raw.RaggedTensorToVariant(
        rt_nested_splits=splits, rt_dense_values=values, batched_input=batched
    )
    return raw.RaggedTensorFromVariant(
        encoded_ragged=tf.reshape(packed, shape) if shape else packed,
        input_ragged_rank=-1,
        output_ragged_rank=len(splits) + bool(shape),
        Tvalues=values.dtype,
    )


def ranges(starts, limits, deltas):
    return raw.RaggedRange(starts=starts, limits=limits, deltas=deltas)


def gather(values, splits, indices):
    return raw.RaggedGather(
        params_nested_splits=[splits],
        params_dense_values=values,
        indices=indices,
        OUTPUT_RAGGED_RANK=1,
    )


VALUES = {
    "RaggedGather": (
        ragged(lambda x: [tf.gather(x, i) for i in ([2, 0, 1, 2], [[1, 2], [0, 0]], np.int32([]))]),
        FLAT,
        OUTER,
        INNER,
    ),
    "RaggedGather strings": (
        ragged(lambda x: tf.gather(x, [2, 0])),
        strings(list("abcde")),
        np.int32(OUTER),
    ),
    "RaggedRange": (ranges, [0, 5, 9, 2], [7, 5, -3, 0], [3, 1, -4, 1]),
    "RaggedRange floats": (lambda x: [ranges(0.5, x, 0.3), ranges(x[0], 2.0, 0.5)], f(4) + 1),
    "RaggedTensorToSparse": (ragged(lambda x: x.to_sparse()), FLAT, OUTER, INNER),
    "RaggedTensorToTensor": (
        lambda v, default: [
            padded(v, default, shape, ROW_SPLITS=OUTER, ROW_SPLITS_=INNER)
            for shape in (-1, [4, 2, -1, 2], [2, 4, 2, -1])
        ],
        FLAT,
        f(2),
    ),
    "RaggedTensorToTensor by row ids": (
        lambda v, ids: padded(v, "", -1, FIRST_DIM_SIZE=5, VALUE_ROWIDS=ids),
        strings(["a", "b" * 30, "c", "d"]),
        [0, 0, 2, 3],
    ),
    "RaggedTensorToVariant": (
        lambda v, *splits: [
            repack(v, *splits),
            repack(v, *splits, batched=False),
            repack(v, splits[1]),
        ],
        FLAT,
        OUTER,
        INNER,
    ),
    "RaggedTensorFromVariant dense": (lambda v: [repack(v), repack(v, batched=False)], FLAT),
    "RaggedTensorFromVariant matrix": (lambda v: repack(v, INNER[:5], shape=[2, 2]), ints(0, 9, 6)),
}

ERRORS = {
    "RaggedGather index": (gather, FLAT, INNER, [5]),
    "RaggedGather splits": (gather, FLAT, INNER + np.arange(6), [0]),
    "RaggedRange delta": (ranges, [0], [1], [0]),
    "RaggedRange sizes": (ranges, [0, 1], [1, 2, 3], [1, 1]),
    "RaggedTensorToSparse": (
        lambda v, s: raw.RaggedTensorToSparse(rt_nested_splits=[s], rt_dense_values=v),
        FLAT,
        OUTER,
    ),
    "RaggedTensorToTensor default": (
        lambda v, default: padded(v, default, -1, ROW_SPLITS=INNER),
        FLAT,
        f(3),
    ),
}


def large():
    splits = np.cumsum(np.concatenate([[0], ints(0, 40, 5000)]))
    values = f(int(splits[-1]))
    return {
        "RaggedGather": (gather, values, splits, ints(0, 5000, 5000)),
        "RaggedRange": (lambda limits: ranges(0, limits, 1), ints(0, 40, 10_000)),
        "RaggedTensorToSparse": (ragged(lambda x: x.to_sparse()), values, splits),
        "RaggedTensorToTensor": (ragged(lambda x: x.to_tensor()), values, splits),
        "RaggedTensorToVariant": (repack, values, splits),
    }
