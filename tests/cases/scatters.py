import numpy as np
import tensorflow as tf
from oracle import BOOLS, d, f, ints, math, raw, strings

AT = np.int32([[1, 2], [0, 0], [1, 2], [3, 4]])
SORTED = np.int32([0, 0, 2, 2, 2, 3])
TENSOR_SCATTERS = [
    raw.TensorScatterAdd,
    raw.TensorScatterSub,
    raw.TensorScatterMax,
    raw.TensorScatterMin,
]
SEGMENTS = [
    math.segment_sum,
    math.segment_mean,
    math.segment_prod,
    math.segment_max,
    math.segment_min,
]
UNSORTED = [
    math.unsorted_segment_sum,
    math.unsorted_segment_prod,
    math.unsorted_segment_max,
    math.unsorted_segment_min,
]
DTYPES = ["int8", "uint16", "int64", "float64", "float16", "bfloat16"]


def updated(x, value, begin, end, strides, **masks):
    return raw.TensorStridedSliceUpdate(
        input=x, begin=begin, end=end, strides=strides, value=value, **masks
    )


VALUES = {
    "ScatterNd": (
        lambda i, u: [
            tf.scatter_nd(i, u, [4, 5, 3]),
            tf.scatter_nd(i, u[:, 0], [4, 5]),
            tf.scatter_nd(i[:0], u[:0], [4, 5, 3]),
            raw.ScatterNd(indices=i, updates=u, shape=[2, 3, 3], bad_indices_policy="IGNORE"),
        ],
        AT,
        f(4, 3),
    ),
    "ScatterNd of other dtypes": (
        lambda i, b, s, z: [tf.scatter_nd(i, u, [4, 5]) for u in (b[0, :4], s, z)],
        AT,
        BOOLS,
        strings(["a", "b", "c" * 30, ""]),
        f(4, dtype=np.complex64) * (1 + 2j),
    ),
    "TensorScatterUpdate": (
        lambda x, i, u: [tf.tensor_scatter_nd_update(x, i[1:], u[1:]), x],
        f(4, 5, 3),
        AT.astype(np.int64),
        f(4, 3),
    ),
    "TensorScatterUpdate in a loop": (
        lambda x, n: [
            tf.while_loop(
                lambda i, y: i < n,
                lambda i, y: (i + 1, tf.tensor_scatter_nd_update(y, [[i]], y[None, i - 1] + 1)),
                (0, start := x * 2),
            )[1],
            start,
        ],
        ints(0, 9, 5, 2),
        np.int32(4),
    ),
    "TensorScatterAdd": (
        lambda x, i, u: [op(tensor=x, indices=i, updates=u) for op in TENSOR_SCATTERS],
        f(4, 5, 19),
        AT,
        f(4, 19),
    ),
    "TensorScatterAdd of other dtypes": (
        lambda x, i, u: [
            op(tensor=tf.cast(x, t), indices=i, updates=tf.cast(u, t))
            for op in TENSOR_SCATTERS
            for t in DTYPES
        ],
        ints(0, 9, 4, 5),
        AT,
        ints(0, 9, 4),
    ),
    "TensorStridedSliceUpdate": (
        lambda x, v: [
            updated(x, v, [0, 4], [2, 0], [1, -2]),
            updated(x, v[:1, 0], [1], [2], [1], shrink_axis_mask=1),
            updated(
                x, v[0, 0, 0], [0, 0, 1], [0, 0, 3], [1, 1, 1], new_axis_mask=1, ellipsis_mask=2
            ),
        ],
        f(4, 5, 3),
        f(2, 2, 3),
    ),
    "SegmentSum": (
        lambda x, i: [op(y, i) for op in SEGMENTS for y in (x, x[:, 0, 0])],
        f(6, 2, 9),
        SORTED,
    ),
    "SegmentSum of nothing": (lambda x, i: [op(x, i) for op in SEGMENTS], f(0, 2), SORTED[:0]),
    "SegmentSum of other dtypes": (
        lambda x, i: [op(tf.cast(x, t), i) for op in SEGMENTS for t in [*DTYPES]]
        + [op(tf.cast(x, "complex64"), i) for op in SEGMENTS[:3]],
        ints(0, 5, 6, 2),
        SORTED.astype(np.int64),
    ),
    "SegmentProd with zeros and ties": (
        lambda x, i: [op(x, i) for op in SEGMENTS[2:]],
        np.float32([0, 2, 0, 0, 3, 4]),
        SORTED,
    ),
    "UnsortedSegmentSum": (
        lambda x, i: [op(x, i, 5) for op in UNSORTED],
        d(3, 4, 2),
        ints(-1, 4, 3, 4),
    ),
    "UnsortedSegmentSum of other dtypes": (
        lambda x, i: [op(tf.cast(x, t), i, 6) for op in UNSORTED for t in DTYPES],
        ints(0, 4, 7),
        ints(-1, 4, 7, dtype=np.int64),
    ),
    "UnsortedSegmentSum on threads": (
        lambda x, i: UNSORTED[0](x, i, 37),
        f(900, 70),
        ints(0, 37, 900),
    ),
    "DynamicPartition": (lambda x, i: tf.dynamic_partition(x, i, 4), f(3, 4, 2), ints(0, 3, 3, 4)),
    "DynamicStitch": (
        lambda x, y: [
            tf.dynamic_stitch([[0, 2, 3], [3, 1]], [x, y]),
            raw.ParallelDynamicStitch(indices=[[0, 2, 3], 1], data=[x, y[0]]),
        ],
        f(3, 2),
        f(2, 2),
    ),
}

ERRORS = {
    "ScatterNd": (lambda i, u: tf.scatter_nd(i, u, [3, 5]), AT, f(4)),
    "ScatterNd into nothing": (lambda i, u: tf.scatter_nd(i, u, [0, 5]), AT, f(4)),
    "TensorScatterAdd": (tf.tensor_scatter_nd_add, f(4, 5), AT, f(3)),
    "TensorScatterUpdate": (tf.tensor_scatter_nd_update, f(4, 5), -AT, f(4)),
    "TensorStridedSliceUpdate": (lambda x, v: updated(x, v, [0], [2], [1]), f(4), f(3)),
    "SegmentSum": (math.segment_sum, f(3), [0, 2, 1]),
    "SegmentMax": (math.segment_max, f(2), [-1, 0]),
    "UnsortedSegmentSum": (lambda x, i: UNSORTED[0](x, i, 2), f(2), [0, 2]),
    "DynamicPartition": (lambda x, i: tf.dynamic_partition(x, i, 2), f(2), [0, 2]),
    "DynamicStitch": (lambda i, x: tf.dynamic_stitch([i], [x]), [0, -1], f(2)),
}


def large():
    rows, ids = f(8000, 64), ints(0, 2000, 8000)
    values, many = f(300_000), ints(0, 5000, 300_000)
    return {
        "ScatterNd": (
            lambda i, u: tf.scatter_nd(i, u, [300, 300]),
            ints(0, 300, 100_000, 2),
            f(100_000),
        ),
        "TensorScatterUpdate": (
            tf.tensor_scatter_nd_update,
            f(8000, 64, seed=1),
            ids[:, None],
            rows,
        ),
        "TensorScatterAdd": (tf.tensor_scatter_nd_add, f(2000, 64), ids[:, None], rows),
        "TensorStridedSliceUpdate": (
            lambda x, v: updated(x, v, [0], [8000], [2]),
            rows,
            f(4000, 64),
        ),
        "SegmentSum": (math.segment_sum, rows, np.sort(ids)),
        "SegmentMean": (math.segment_mean, values, np.sort(many)),
        "SegmentMax": (math.segment_max, rows, np.sort(ids)),
        "UnsortedSegmentSum": (lambda x, i: UNSORTED[0](x, i, 2000), rows, ids),
        "UnsortedSegmentMax": (lambda x, i: UNSORTED[2](x, i, 5000), values, many),
        "DynamicPartition": (lambda x, i: tf.dynamic_partition(x, i, 4), rows, ids % 4),
        "DynamicStitch": (
            lambda i, x: tf.dynamic_stitch([i], [x]),
            np.argsort(ids).astype(np.int32),
            rows,
        ),
    }
