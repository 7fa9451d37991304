import numpy as np
import tensorflow as tf
from oracle import d, f, raw

from cases.products import z

linalg = tf.linalg

POSITIVE = d(300, 300) @ d(300, 300).T / 300 + np.eye(300)


def c(*shape):
    return z(*shape, dtype=np.complex128)


def shifted(a, by):
    return (a + by * np.eye(a.shape[-1])).astype(a.dtype)


def positive(a):
    return shifted(a @ a.conj().swapaxes(-1, -2), 1)


def least_squares(shift, fast):
    return lambda a, b: raw.MatrixSolveLs(matrix=a, rhs=b, l2_regularizer=shift, fast=fast)


def tall_and_wide(solve):
    return lambda a, b: [solve(a, b), solve(linalg.adjoint(a), b[..., : a.shape[-1], :])]


def without_gradient(function):
    """Where Python's gradient is wrong or undefined; test_differences.py has the right one."""
    return lambda *inputs: function(*map(tf.stop_gradient, inputs))


def svd(a):
    return [linalg.svd(a), linalg.svd(linalg.adjoint(a)), linalg.svd(a, compute_uv=False)]


def rebuilt_svd(a):
    s, u, v = linalg.svd(a)
    return [s, linalg.matmul(u * s[..., None, :], v, adjoint_b=True)]


def rebuilt_eigh(a):
    e, v = linalg.eigh(a)
    return [e, linalg.matmul(v * e[..., None, :], v, adjoint_b=True)]


def determinants(a):
    return [linalg.det(a), linalg.slogdet(a)]


def eig(a):
    e, v = raw.Eig(input=a, Tout=tf.complex128)
    # The phase of a complex eigenvector depends on rounding.
    return [e, v * tf.math.conj(v[..., :1, :]), raw.Eig(input=a, Tout=e.dtype, compute_v=False).e]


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
    "MatrixInverse complex": (lambda a: [linalg.inv(a), linalg.inv(a, True)], c(2, 13, 13)),
    "MatrixInverse float16": (linalg.inv, shifted(f(3, 3, dtype=np.float16), 5)),
    "Cholesky complex": (linalg.cholesky, positive(c(2, 11, 11))),
    "MatrixSolve complex": (
        lambda a, b: [linalg.solve(a, b, t) for t in (False, True)],
        shifted(z(2, 9, 9), 9),
        z(2, 9, 3),
    ),
    "MatrixTriangularSolve complex, many columns": (
        linalg.triangular_solve,
        shifted(c(9, 9), 3 + 4j),
        c(9, 11),
    ),
    "MatrixTriangularSolve complex": (
        lambda a, b: [
            linalg.triangular_solve(a, b, low, t) for low in (False, True) for t in (False, True)
        ],
        shifted(c(2, 1, 9, 9), 3 + 4j),
        c(3, 9, 2),
    ),
    "MatrixSolveLs": (
        lambda a, b: [tall_and_wide(least_squares(k, True))(a, b) for k in (0, 0.5)],
        d(2, 9, 4),
        d(2, 9, 3),
    ),
    "MatrixSolveLs of low rank": (
        tall_and_wide(least_squares(1, False)),
        np.repeat(d(2, 7, 2), 2, -1),
        d(2, 7, 3),
    ),
    "MatrixSolveLs complex": (
        without_gradient(lambda a, b: [least_squares(0.5, fast)(a, b) for fast in (False, True)]),
        c(7, 3),
        c(7, 2),
    ),
    "Lu": (lambda a: [linalg.lu(a), linalg.lu(a[:, :3, :3], tf.int64)], d(2, 41, 41)),
    "Lu complex": (linalg.lu, z(2, 5, 5)),
    "MatrixDeterminant": (
        lambda a: [determinants(a[:, :n, :n]) for n in (1, 4, 19)],
        d(3, 19, 19),
    ),
    "MatrixDeterminant singular": (
        without_gradient(lambda a: [determinants(a), determinants(a[:, :0, :0])]),
        np.ones((2, 3, 3), np.float32),
    ),
    "MatrixDeterminant complex": (without_gradient(determinants), c(2, 5, 5)),
    "MatrixSquareRoot": (linalg.sqrtm, shifted(d(2, 5, 5), 5)),
    "MatrixSquareRoot complex": (without_gradient(linalg.sqrtm), shifted(z(4, 4), 3)),
    "Qr": (lambda a: [linalg.qr(a), linalg.qr(linalg.adjoint(a), True)], d(2, 7, 4)),
    "Qr large": (lambda a: [linalg.qr(a), linalg.qr(linalg.adjoint(a))], f(150, 70)),
    "Qr full": (lambda a: [linalg.qr(a, True), linalg.qr(a[..., :0], True)[1]], f(2, 6, 3)),
    "Qr complex": (lambda a: [linalg.qr(a), linalg.qr(linalg.adjoint(a))], c(5, 3)),
    "Svd": (svd, d(2, 6, 4)),
    "Svd square": (linalg.svd, f(3, 3)),
    "Svd full": (lambda a: [linalg.svd(x, True) for x in (a, linalg.adjoint(a))], d(4, 5)),
    "Svd large": (rebuilt_svd, d(40, 33)),
    "Svd narrow": (svd, d(70, 16)),
    "Svd narrow and full": (lambda a: linalg.svd(a, True), d(2, 16, 68)),
    "Svd complex": (without_gradient(svd), c(5, 3)),
    "Svd of NaN": (without_gradient(linalg.svd), np.array([[1, np.nan], [2, 3]])),
    "SelfAdjointEigV2": (lambda a: [linalg.eigh(a), linalg.eigvalsh(a)], d(2, 6, 6)),
    "SelfAdjointEigV2 large": (rebuilt_eigh, f(50, 50)),
    "SelfAdjointEigV2 complex": (linalg.eigh, positive(c(4, 4))),
    "Eig": (eig, d(2, 5, 5)),
    "Eig complex": (eig, c(4, 4)),
}

ERRORS = {
    "MatrixInverse": (tf.linalg.inv, np.ones((3, 3))),
    "MatrixSolve": (tf.linalg.solve, np.ones((3, 3)), d(3, 1)),
    "MatrixInverse large": (tf.linalg.inv, np.ones((40, 40))),
    "MatrixInverse complex": (linalg.inv, np.full((2, 2), 1 + 1j)),
    "MatrixSolveLs": (least_squares(0, True), np.ones((4, 2)), d(4, 1)),
    "MatrixSolveLs regularizer": (least_squares(-1, True), d(4, 2), d(4, 1)),
    "Lu": (linalg.lu, np.ones((3, 3))),
    "MatrixDeterminant": (linalg.det, d(2, 3)),
    "Qr": (linalg.qr, d(3)),
    "SelfAdjointEigV2": (linalg.eigh, np.full((3, 3), np.nan)),
    "Eig": (lambda a: raw.Eig(input=a, Tout=tf.complex128), np.full((3, 3), np.nan)),
    "Eig complex": (
        lambda a: raw.Eig(input=a, Tout=tf.complex128),
        np.full((2, 2), np.nan, np.complex128),
    ),
    "MatrixBandPart": (lambda x: linalg.band_part(x, 3, 0), f(2, 2)),
}


def large():
    def magnitudes(function):
        return lambda a: [tf.abs(y) for y in function(a)]

    def eigenvalues(a):
        e, v = linalg.eig(a)
        return [tf.reduce_sum(tf.abs(e)), tf.reduce_sum(tf.abs(v))]

    square, many = shifted(f(300, 300), 40), shifted(f(2000, 4, 4), 9)
    return {
        "MatrixInverse": (linalg.inv, square),
        "MatrixInverse of many": (linalg.inv, many),
        "MatrixInverse complex": (linalg.inv, shifted(z(120, 120), 30)),
        "Cholesky": (linalg.cholesky, positive(square)),
        "Cholesky of many": (linalg.cholesky, positive(many)),
        "Cholesky complex": (linalg.cholesky, positive(shifted(z(200, 200), 40))),
        "MatrixSolve": (linalg.solve, square, f(300, 20)),
        "MatrixSolve of many": (linalg.solve, many, f(2000, 4, 1)),
        "MatrixSolve complex": (linalg.solve, shifted(z(150, 150), 30), z(150, 10)),
        "MatrixTriangularSolve": (linalg.triangular_solve, square, f(300, 200)),
        "MatrixTriangularSolve complex": (
            linalg.triangular_solve,
            shifted(c(500, 500), 90),
            c(500, 1),
        ),
        "MatrixSolveLs": (least_squares(0.1, True), f(600, 150), f(600, 10)),
        "MatrixSolveLs orthogonal": (least_squares(0, False), f(300, 100), f(300, 10)),
        "MatrixBandPart": (lambda x: linalg.band_part(x, -1, 0), f(4, 400, 400)),
        "Lu": (linalg.lu, square),
        "Lu complex": (linalg.lu, shifted(z(150, 150), 30)),
        "LogMatrixDeterminant": (linalg.slogdet, square),
        "MatrixDeterminant of many": (linalg.det, many),
        "MatrixSquareRoot": (linalg.sqrtm, shifted(f(70, 70), 20)),
        "Qr": (linalg.qr, f(300, 150)),
        "Qr of many": (linalg.qr, many),
        "Qr complex": (linalg.qr, z(120, 80)),
        "Svd": (rebuilt_svd, f(140, 100)),
        "Svd of many": (rebuilt_svd, many[:500]),
        "Svd complex": (magnitudes(linalg.svd), c(60, 50)),
        "Svd narrow": (rebuilt_svd, f(2000, 30)),
        "Svd values": (lambda a: linalg.svd(a, compute_uv=False), d(140, 100)),
        "SelfAdjointEigV2": (rebuilt_eigh, f(150, 150)),
        "SelfAdjointEigV2 of many": (rebuilt_eigh, many),
        "SelfAdjointEigV2 complex": (rebuilt_eigh, positive(z(80, 80))),
        "Eig": (eigenvalues, f(70, 70)),
        "Eig complex": (eigenvalues, z(50, 50)),
    }
