import tensorflow as tf
from oracle import f, ints, nn, raw

VALUES = {
    "Softmax": (lambda x: [nn.softmax(x), nn.log_softmax(x), nn.softmax(x[:, :2])], 9 * f(19, 37)),
    "cross entropy": (
        lambda x, i: [
            raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=i),
            raw.SoftmaxCrossEntropyWithLogits(features=x, labels=nn.softmax(-x)),
        ],
        f(9, 5),
        ints(0, 5, 9),
    ),
    "pools": (
        lambda x: [
            g(x, k, s, p)
            for g in (nn.max_pool2d, nn.avg_pool2d)
            for k, s in ((2, 2), ([3, 2], 1), (3, 2))
            for p in ("SAME", "VALID")
        ],
        f(2, 7, 9, 19),
    ),
    "MaxPoolGrad": (
        lambda x: [tf.gradients(nn.max_pool2d(x, k, 2, "SAME") ** 2, x) for k in (2, 3)],
        f(2, 7, 9, 19),
    ),
    "FusedBatchNorm": (
        lambda x, a, v: [
            op(x=x, scale=a, offset=-a, mean=a, variance=v, is_training=False)[0]
            for op in (raw.FusedBatchNorm, raw.FusedBatchNormV2)
        ],
        f(2, 3, 4, 5),
        f(5),
        f(5, seed=1) ** 2,
    ),
    "FusedBatchNorm training": (
        lambda x, a: [
            raw.FusedBatchNormV3(
                x=x, scale=a, offset=a, mean=a, variance=a * a, exponential_avg_factor=k
            )[:3]
            for k in (1, 0.25)
        ],
        f(2, 3, 4, 5),
        f(5),
    ),
}

ERRORS = {
    "SparseSoftmaxCrossEntropyWithLogits": (
        lambda x, i: raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=i)[0],
        f(1, 3),
        [3],
    ),
}
