import numpy as np
import tensorflow as tf
from oracle import d, f, ints, nn, raw


def z(*shape, dtype=np.complex64):
    return (d(*shape) + 1j * d(*shape, seed=1)).astype(dtype)


def every_flip(product):
    return lambda a, b: [product(a, b, s, t) for s in (False, True) for t in (False, True)]


def matmul(a, b, s, t):
    return raw.MatMul(a=a, b=b, transpose_a=s, transpose_b=t)


def batch_matmul(a, b, s, t):
    return raw.BatchMatMulV2(x=a, y=b, adj_x=s, adj_y=t)


def einsums(*equations):
    return lambda *inputs: [raw.Einsum(inputs=inputs, equation=e) for e in equations]


VALUES = {
    "MatMul": (
        lambda a, b: [
            a @ b,
            tf.matmul(a, a, True),
            tf.matmul(b, b, False, True),
            tf.matmul(b, a, True, True),
        ],
        f(13, 29),
        f(29, 70),
    ),
    "MatMul double": (lambda a, b: a @ b, d(67, 130), d(130, 41)),
    "MatMul deep": (lambda a: nn.relu(a @ f(4500, 70) + 1), f(9, 4500)),
    "MatMul of nothing": (lambda a, b: a @ b + 1, f(3, 0), f(0, 4)),
    "MatMul epilogue": (
        lambda a, r: [
            nn.relu6((a @ f(20, 150) + f(150)) * 2 + r),
            tf.tanh(a @ f(20, 150, seed=1) - r) * r,
        ],
        f(33, 20),
        f(33, 150),
    ),
    "BatchMatMul": (
        lambda a, b: [
            tf.sigmoid(a @ b),
            a @ b[0],
            raw.BatchMatMul(x=b, y=b, adj_x=True),
            raw.BatchMatMulV3(x=a, y=a, Tout=tf.float32, adj_y=True),
        ],
        f(2, 1, 5, 7),
        f(3, 7, 18),
    ),
    "BatchMatMul of a few large matrices": (
        lambda a, b: [tf.tanh(y / 9 + a) for y in every_flip(batch_matmul)(a, b)],
        f(3, 75, 75),
        f(3, 75, 75, seed=1),
    ),
    "MatMul complex": (every_flip(matmul), z(5, 5), z(5, 5) + 1),
    "MatMul complex oblong": (lambda a, b: [a @ b, b[:, :3] @ a], z(3, 5), z(5, 7)),
    "MatMul of vectors": (
        lambda a, b: [a @ b, tf.matmul(b, a, True, True), a[0] @ b[0]],
        f(2, 1, 1, 2100),
        f(1, 2100, 1),
    ),
    "MatMul int32": (every_flip(matmul), ints(-9999, 99999, 70, 70), ints(-99999, 9999, 70, 70)),
    "MatMul halves": (
        lambda a, b: [a @ b, tf.cast(a, tf.bfloat16)[None] @ tf.cast(b, tf.bfloat16)],
        f(4, 3, dtype=np.float16),
        f(3, 5, dtype=np.float16),
    ),
    "BatchMatMulV2 complex": (
        every_flip(batch_matmul),
        z(2, 1, 3, 3, dtype=np.complex128),
        z(4, 3, 3, dtype=np.complex128),
    ),
    "BatchMatMulV2 integers": (
        lambda a, b: [a @ b, tf.cast(a, tf.int16) @ tf.cast(b, tf.int16)],
        ints(-(2**40), 2**40, 2, 1, 3, 5, dtype=np.int64),
        ints(-(2**40), 2**40, 3, 5, 37, dtype=np.int64),
    ),
    "BatchMatMulV3 bytes": (
        lambda a, b: raw.BatchMatMulV3(x=a, y=b, Tout=tf.int32),
        ints(-128, 128, 2, 3, 9, dtype=np.int8),
        ints(0, 256, 9, 4, dtype=np.uint8),
    ),
    "Einsum": (
        einsums("abc,adc->abd", "abc,adc->dba", "abc,dec->", "...c,adc->...d", "abc,adc->b"),
        f(2, 3, 4),
        f(2, 1, 4),
    ),
    "Einsum broadcast": (einsums("a...b,b...->...a", "...ab,bc...->a...a"), z(2, 3, 1, 4), z(4, 5)),
    "Einsum integers": (einsums("aab,bc->cac"), ints(-9, 9, 3, 3, 4), ints(-9, 9, 4, 2)),
    "Einsum of one": (einsums("aab->b", "aab->ba", "...b->b...", "abc->cbcc"), f(3, 3, 4)),
}

ERRORS = {
    "MatMul": (lambda a, b: raw.MatMul(a=a, b=b), f(2, 3), f(4, 5)),
    "BatchMatMulV2": (lambda a, b: raw.BatchMatMulV2(x=a, y=b), f(2, 3, 4), f(3, 4, 5)),
    "Einsum": (einsums("ab,bc->ac"), f(2, 3), f(4, 5)),
}


def large():
    return {
        "MatMul": (tf.matmul, f(300, 400), f(400, 350)),
        "MatMul by a vector": (tf.matmul, f(1000, 1000), f(1000, 1)),
        "MatMul complex": (tf.matmul, z(150, 200), z(200, 170)),
        "MatMul int32": (tf.matmul, ints(-9, 9, 200, 200), ints(-9, 9, 200, 180)),
        "BatchMatMulV2": (tf.matmul, f(200, 20, 30), f(200, 30, 25)),
        "Einsum": (einsums("bqhd,bkhd->bhqk"), f(4, 70, 6, 40), f(4, 90, 6, 40)),
    }
