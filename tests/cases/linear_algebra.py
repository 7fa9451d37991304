import numpy as np
import tensorflow as tf
from oracle import d, f

POSITIVE = d(300, 300) @ d(300, 300).T / 300 + np.eye(300)

VALUES = {
    "MatrixInverse small": (
        lambda a: [tf.linalg.inv(a), tf.linalg.inv(a[:1], adjoint=True)],
        d(19, 5, 5) + 3 * np.eye(5)[::-1],
    ),
    "MatrixInverse large": (tf.linalg.inv, d(2, 83, 83) + 20 * np.eye(83)[::-1]),
    "MatrixInverse float": (tf.linalg.inv, f(37, 37) + np.eye(37, dtype=np.float32)[::-1] * 20),
    "Cholesky": (lambda a: [tf.linalg.cholesky(a[:n, :n]) for n in (1, 9, 17, 300)], POSITIVE),
    "Cholesky batch": (
        lambda a: tf.linalg.band_part(tf.linalg.cholesky([a, -a, 2 * a]), -1, 0),
        POSITIVE[:20, :20].astype(np.float32),
    ),
    "MatrixSolve": (
        lambda a, b: [
            tf.linalg.solve(a[:, :n, -n:], b[:, :n], t) for n in (3, 70) for t in (False, True)
        ],
        d(2, 70, 70) + 20 * np.eye(70)[::-1],
        d(2, 70, 11),
    ),
    "MatrixTriangularSolve": (
        lambda a, b: [
            tf.linalg.triangular_solve(a, b, low, t) for low in (False, True) for t in (False, True)
        ],
        f(45, 45) + np.eye(45, dtype=np.float32) * 20,
        f(2, 45, 19),
    ),
    "MatrixBandPart": (
        lambda x: [tf.linalg.band_part(x, *band) for band in ((-1, 0), (0, -1), (1, 2))],
        f(2, 4, 6),
    ),
}

ERRORS = {
    "MatrixInverse": (tf.linalg.inv, np.ones((3, 3))),
    "MatrixSolve": (tf.linalg.solve, np.ones((3, 3)), d(3, 1)),
    "MatrixInverse large": (tf.linalg.inv, np.ones((40, 40))),
}
