import numpy as np
import tensorflow as tf
from oracle import f, ints, raw

ALIGNMENTS = ["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"]
linalg = tf.linalg

VALUES = {
    "Fill": (
        lambda x, v: [tf.fill(tf.shape(x), v), raw.ZerosLike(x=x), raw.OnesLike(x=x)],
        f(2, 3),
        np.float32(4),
    ),
    "OnesLike of other dtypes": (
        lambda x: [
            raw.OnesLike(x=tf.cast(x, t)) for t in ("bool", "float16", "bfloat16", "complex128")
        ],
        ints(0, 3, 2, 3),
    ),
    "Empty": (
        lambda n: [raw.Empty(shape=n, dtype=t, init=True) for t in ("int8", "string")],
        [2, 3],
    ),
    "Range": (
        lambda n, half: [
            tf.range(n),
            tf.range(n, -3, -2),
            tf.range(0.5, tf.cast(n, "float32"), 0.75),
            raw.Range(
                start=np.float16(4),
                limit=tf.compat.v1.placeholder_with_default(half, []),
                delta=np.float16(0.1),
            ),
        ],
        np.int32(5),
        np.float16(5),
    ),
    "LinSpace": (
        lambda a, n: [raw.LinSpace(start=a, stop=-2.0, num=m) for m in (n, 1)],
        np.float32(3),
        np.int64(7),
    ),
    "OneHot": (lambda i: [tf.one_hot(i, 4), tf.one_hot(i, 3, 5, -1, axis=1)], ints(-1, 5, 2, 6)),
    "Gather": (
        lambda x, i: [
            raw.Gather(params=x, indices=i),
            tf.gather(x, i, axis=-1),
            tf.gather(x, i[0, 0], axis=1),
            tf.gather(x, i, axis=2, batch_dims=1),
            raw.GatherV2(params=x, indices=i, axis=1, batch_dims=-1),
        ],
        f(4, 5, 6),
        ints(0, 4, 4, 3),
    ),
    "GatherV2 on threads": (
        lambda x, i: tf.gather(x, i, axis=2, batch_dims=1),
        ints(0, 99, 3, 5, 40, 2),
        ints(0, 40, 3, 701, dtype=np.int16),
    ),
    "GatherNd": (
        lambda x, i: [
            tf.gather_nd(x, i),
            tf.gather_nd(x, i[:, :1]),
            tf.gather_nd(x, i[:, :0]),
            raw.GatherNd(params=x, indices=i - 1, bad_indices_policy="IGNORE"),
        ],
        f(4, 5, 6),
        ints(0, 4, 7, 2),
    ),
    "Diag": (lambda x: [raw.Diag(diagonal=x[0, 0]), raw.DiagPart(input=x)], f(2, 3, 2, 3)),
    "MatrixDiag": (
        lambda x: [
            raw.MatrixDiag(diagonal=x),
            y := raw.MatrixDiagPart(input=x),
            raw.MatrixSetDiag(input=x, diagonal=y * 2),
        ],
        f(2, 3, 4),
    ),
    "MatrixDiagV3": (
        lambda x: [
            linalg.diag(x, k=-2, padding_value=7),
            linalg.diag(x, k=1, num_cols=7),
            *(linalg.diag(x, k=k, align=a) for a in ALIGNMENTS for k in ((-1, 1), (1, 3))),
        ],
        f(2, 3, 4),
    ),
    "MatrixDiagPartV3": (
        lambda x: [
            (
                y := linalg.diag_part(x, k=k, padding_value=7, align=a),
                linalg.set_diag(x, tf.reshape(-y, tf.shape(y)), k=k, align=a),
            )
            for a in ALIGNMENTS
            for k in (-1, (-2, 3), (1, 4))
        ],
        f(2, 3, 5),
    ),
    "MatrixSetDiagV3 of nothing": (lambda x: linalg.set_diag(x, linalg.diag_part(x)), f(2, 0, 3)),
    "CheckNumerics": (
        lambda x: [tf.debugging.check_numerics(x, "x"), tf.ensure_shape(x, [None, 3])],
        f(2, 3, dtype=np.float16),
    ),
}

ERRORS = {
    "GatherV2": (tf.gather, f(3), [3]),
    "GatherNd": (tf.gather_nd, f(3), [[-1]]),
    "Fill": (lambda n: tf.fill(n, 1.0), [-2]),
    "Range": (lambda n: tf.range(0, 5, n), np.int32(0)),
    "LinSpace": (lambda n: raw.LinSpace(start=0.0, stop=1.0, num=n), np.int32(0)),
    "DiagPart": (lambda x: raw.DiagPart(input=x), f(2, 3)),
    "MatrixDiagV3": (lambda x: linalg.diag(x, k=1, num_rows=4, num_cols=4), f(2)),
    "MatrixDiagPartV3": (lambda x: linalg.diag_part(x, k=2), f(2, 2)),
    "MatrixSetDiagV3": (linalg.set_diag, f(3, 3), f(2)),
    "CheckNumerics": (lambda x: tf.debugging.check_numerics(x / 0, "x"), f(3)),
}


def large():
    matrices = f(64, 96, 96)
    return {
        "Fill": (lambda x: tf.fill([1000, 1000], x), np.float32(2)),
        "Range": (lambda x: tf.range(x, 500_000.0), np.float32(2)),
        "OneHot": (lambda i: tf.one_hot(i, 500), ints(0, 500, 1000)),
        "GatherV2": (tf.gather, f(10_000, 64), ints(0, 10_000, 8000)),
        "GatherV2 of elements": (tf.gather, f(10_000), ints(0, 10_000, 200_000)),
        "GatherNd": (tf.gather_nd, f(300, 300), ints(0, 300, 100_000, 2)),
        "MatrixDiagV3": (linalg.diag, f(64, 96)),
        "MatrixDiagPartV3": (lambda x: linalg.diag_part(x, k=(-9, 9)), matrices),
        "MatrixSetDiagV3": (linalg.set_diag, matrices, f(64, 96)),
        "CheckNumerics": (lambda x: tf.debugging.check_numerics(x, "x"), matrices),
    }
