import numpy as np
import tensorflow as tf
from oracle import d, f, ints, raw, rng, strings


def sparse(*shape, seed=0, share=0.4, dtype=np.float32):
    """Indices in order, values, and the shape."""
    indices = np.argwhere(rng(shape, seed).random(shape) < share)
    return indices, (f(len(indices), seed=seed) * 4).astype(dtype), np.array(shape)


def shuffled(indices, values, shape):
    return rng(len(values)).permutation(indices), values, shape


def parts(tensor):
    return tensor.indices, tensor.values, tensor.dense_shape


def tensors(function):
    """Takes each three inputs as a sparse tensor, and returns the parts of sparse results."""

    def line(*xs):
        results = function(*(tf.SparseTensor(*xs[i : i + 3]) for i in range(0, len(xs), 3)))
        return [parts(y) if isinstance(y, tf.SparseTensor) else y for y in tf.nest.flatten(results)]

    return line


def products(indices, values, shape, b):
    return [
        raw.SparseTensorDenseMatMul(
            a_indices=indices, a_values=values, a_shape=shape, b=b, adjoint_a=p, adjoint_b=q
        )
        for p in (False, True)
        for q in (False, True)
    ]


def product(indices, values, shape, b):
    return raw.SparseTensorDenseMatMul(a_indices=indices, a_values=values, a_shape=shape, b=b)


def to_dense(indices, values, shape, default=0.0):
    return raw.SparseToDense(
        sparse_indices=indices, output_shape=shape, sparse_values=values, default_value=default
    )


def segment_grads(version, dim):
    ops = [getattr(raw, f"SparseSegment{norm}Grad{version}") for norm in ("Sum", "Mean", "SqrtN")]
    return lambda g, i, ids: [op(grad=g, indices=i, segment_ids=ids, **dim) for op in ops]


def sets(a, b):
    names = ("a-b", "b-a", "intersection", "union")
    return [raw.DenseToDenseSetOperation(set1=a, set2=b, set_operation=name) for name in names]


A, B = sparse(4, 5, 3), sparse(4, 5, 3, seed=1)
MATRIX = sparse(5, 5)
WORDS = (MATRIX[0], strings([f"word {i}" * i for i in range(len(MATRIX[0]))]), MATRIX[2])
EMPTY = sparse(4, 5, 3, share=0)
SEGMENTS = (tf.sparse.segment_sum, tf.sparse.segment_mean, tf.sparse.segment_sqrt_n)
IDS = [0, 0, 2, 2, 2, 2, 2, 3]

VALUES = {
    "SparseReshape": (
        lambda i: raw.SparseReshape(input_indices=i, input_shape=[4, 6], new_shape=[2, -1, 3]),
        ints(0, 4, 5, 2, dtype=np.int64),
    ),
    "SparseFillEmptyRows": (
        lambda i, v, default: [
            raw.SparseFillEmptyRows(
                indices=i[:n], values=v[:n], dense_shape=[7, 5], default_value=default
            )
            for n in (4, 0)
        ],
        ints(0, 5, 4, 2, dtype=np.int64),
        f(4),
        f(),
    ),
    "SparseReorder": (
        tensors(lambda *xs: [tf.sparse.reorder(x) for x in xs]),
        *shuffled(*sparse(3, 700, share=0.2)),
        *shuffled(*WORDS),
        *A,
        *EMPTY,
    ),
    "SparseConcat": (
        tensors(lambda *xs: [tf.sparse.concat(axis, list(xs)) for axis in (0, -2)]),
        *A,
        *EMPTY,
        *B,
    ),
    "SparseSlice": (
        tensors(
            lambda x: [tf.sparse.slice(x, start, [2, 9, 2]) for start in ([1, 2, 0], [5, 0, 0])]
        ),
        *A,
    ),
    "SparseAdd": (
        tensors(lambda a, b, e: [tf.sparse.add(a, b, 3), tf.sparse.add(e, b), tf.sparse.add(a, e)]),
        *A,
        *B,
        *EMPTY,
    ),
    "SparseAdd integers": (
        tensors(tf.sparse.add),
        *sparse(9, dtype=np.int8),
        *sparse(9, seed=1, dtype=np.int8),
    ),
    "SparseAddGrad": (
        lambda g: raw.SparseAddGrad(
            backprop_val_grad=g,
            a_indices=[[0], [2]],
            b_indices=[[1], [2], [3]],
            sum_indices=[[0], [1], [3]],
        ),
        f(3),
    ),
    "SparseReduceSum": (
        tensors(
            lambda x: [
                tf.sparse.reduce_sum(x, axes, keep)
                for axes, keep in ((None, False), (-1, False), ([0, 2], True))
            ]
        ),
        *shuffled(*A),
    ),
    "SparseTensorDenseMatMul": (products, *shuffled(*MATRIX), f(5, 5)),
    "SparseTensorDenseMatMul complex": (
        products,
        np.int32(MATRIX[0]),
        MATRIX[1] * np.complex128(1 + 2j),
        MATRIX[2],
        d(5, 5) + 1j * d(5, 5, seed=1),
    ),
    "SparseToDense": (to_dense, *A, f()),
    "SparseToDense short forms": (
        lambda i: [
            to_dense(i, 7, [5], 1),
            to_dense(i[0], True, [3], False),
            to_dense(i[:0], 7, [2], 1),
        ],
        [1, 4],
    ),
    "SparseToDense unsorted strings": (
        tensors(lambda x: tf.sparse.to_dense(x, "-", False)),
        *shuffled(*WORDS),
    ),
    "SparseSegmentSum": (
        lambda x, i: [g(x, i, IDS, num_segments=n) for g in SEGMENTS for n in (None, 6)],
        f(6, 3, 2),
        ints(0, 6, 8),
    ),
    "SparseSegmentSum of other types": (
        lambda i, n, h: [
            tf.sparse.segment_sum(n, i, IDS),
            tf.sparse.segment_mean(h, i, np.int64(IDS)),
        ],
        ints(0, 6, 8, dtype=np.int64),
        ints(0, 99, 6),
        f(6, 2, dtype=np.float16),
    ),
    "SparseSegmentSumGrad": (segment_grads("", {"output_dim0": 9}), d(4, 3), ints(0, 6, 8), IDS),
    "SparseSegmentSqrtNGradV2": (
        segment_grads("V2", {"dense_output_dim0": 9}),
        f(4, 3),
        ints(0, 6, 8),
        IDS,
    ),
    "SparseCross": (
        tensors(
            lambda words, numbers: [
                cross(
                    [
                        words,
                        numbers,
                        tf.constant([["a", ""]] * 5),
                        tf.constant(ints(-9, 9, 5, 1), tf.int64),
                    ]
                )
                for cross in (
                    tf.sparse.cross,
                    tf.sparse.cross_hashed,
                    lambda xs: tf.sparse.cross_hashed(xs, 100, 5),
                )
            ]
        ),
        *WORDS,
        *sparse(5, 3, dtype=np.int64),
    ),
    "DenseToDenseSetOperation": (
        sets,
        ints(-3, 4, 2, 3, 5, dtype=np.int8),
        ints(-3, 4, 2, 3, 4, dtype=np.int8),
    ),
    "DenseToDenseSetOperation strings": (sets, strings([["b", "a", "b"]]), strings([["é", "b"]])),
    "EditDistance": (
        tensors(lambda a, b: [tf.edit_distance(a, b, normalize) for normalize in (False, True)]),
        *sparse(3, 4, 6, share=0.3, dtype=np.int32),
        *sparse(4, 3, 9, share=0.3, dtype=np.int32),
    ),
}

ERRORS = {
    "SparseToDense order": (to_dense, *shuffled(*A)),
    "SparseToDense range": (to_dense, *A[:2], A[2] - 1),
    "SparseTensorDenseMatMul range": (product, MATRIX[0] + 1, *MATRIX[1:], f(5, 2)),
    "SparseTensorDenseMatMul shapes": (product, *MATRIX, f(4, 2)),
    "SparseAdd shapes": (tensors(tf.sparse.add), *A, *B[:2], B[2] + 1),
    "SparseConcat shapes": (
        tensors(lambda *xs: tf.sparse.concat(0, list(xs))),
        *A,
        *B[:2],
        B[2] + 1,
    ),
    "SparseReduceSum axis": (tensors(lambda x: tf.sparse.reduce_sum(x, 3)), *A),
    "SparseReorder counts": (tensors(tf.sparse.reorder), A[0], A[1][1:], A[2]),
    "SparseSegmentSqrtN index": (tf.sparse.segment_sqrt_n, f(2, 3), [0, 2], [0, 0]),
    "SparseSegmentSum order": (tf.sparse.segment_sum, f(2, 3), [0, 1, 1], [1, 0, 1]),
    "DenseToDenseSetOperation": (sets, ints(0, 3, 2, 3), ints(0, 3, 3, 3)),
}


def large():
    a, b = sparse(500, 1000, share=0.05), sparse(500, 1000, share=0.05, seed=1)
    numbers, others = sparse(200, 100, dtype=np.int64), sparse(200, 100, seed=1, dtype=np.int64)
    bags = (ints(0, 10_000, 20_000), np.sort(ints(0, 1000, 20_000)))
    return {
        "SparseReshape": (tensors(lambda x: tf.sparse.reshape(x, [50, 100, 100])), *a),
        "SparseFillEmptyRows": (
            tensors(lambda x: tf.sparse.fill_empty_rows(x, 0.0)),
            *sparse(30_000, 20, share=0.05),
        ),
        "SparseReorder": (tensors(tf.sparse.reorder), *shuffled(*a)),
        "SparseConcat": (tensors(lambda *xs: tf.sparse.concat(1, list(xs))), *a, *b),
        "SparseSlice": (tensors(lambda x: tf.sparse.slice(x, [9, 9], [400, 500])), *a),
        "SparseAdd": (tensors(tf.sparse.add), *a, *b),
        "SparseReduceSum": (tensors(lambda x: tf.sparse.reduce_sum(x, 1)), *a),
        "SparseTensorDenseMatMul": (product, *a, f(1000, 64)),
        "SparseToDense": (to_dense, *a),
        "SparseSegmentMean": (tf.sparse.segment_mean, f(10_000, 64), *bags),
        "SparseSegmentSqrtNGradV2": (
            lambda g, i, ids: raw.SparseSegmentSqrtNGradV2(
                grad=g, indices=i, segment_ids=ids, dense_output_dim0=10_000
            ),
            f(1000, 64),
            *bags,
        ),
        "SparseCross": (
            tensors(lambda x: tf.sparse.cross_hashed([x, x], 1000)),
            *sparse(500, 20, dtype=np.int64),
        ),
        "DenseToDenseSetOperation": (sets, ints(0, 50, 100, 30), ints(0, 50, 100, 40)),
        "EditDistance": (tensors(tf.edit_distance), *numbers, *others),
    }
