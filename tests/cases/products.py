import tensorflow as tf
from oracle import d, f, nn, raw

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
    "Einsum": (
        lambda a, b: [
            raw.Einsum(inputs=[a, b], equation=e)
            for e in ("abc,adc->abd", "abc,adc->dba", "abc,dec->", "...c,adc->...d", "abc,adc->b")
        ],
        f(2, 3, 4),
        f(2, 5, 4),
    ),
    "Einsum of one": (
        lambda a: [raw.Einsum(inputs=[a], equation=e) for e in ("aab->b", "aab->ba", "...b->b...")],
        f(3, 3, 4),
    ),
}

ERRORS = {
    "MatMul": (lambda a, b: raw.MatMul(a=a, b=b), f(2, 3), f(4, 5)),
}
