import numpy as np
import tensorflow as tf
from oracle import d, f, ints, nn, raw
from tensorflow.python.framework.test_util import set_producer_version

from cases.linear_algebra import without_gradient

WINDOW = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": "SAME"}


def with_gradients(pool, orders=1):
    def function(x):
        results = [pool(x)]
        for _ in range(orders):
            results += tf.gradients(results[-1] ** 2, x)
        return results

    return function


def batch_norm_gradients(op, data_format):
    return lambda x, g, a, v: [
        op(
            y_backprop=g,
            x=x,
            scale=a,
            reserve_space_1=-a,
            reserve_space_2=v,
            data_format=data_format,
            is_training=False,
        )[:3]
    ]


def trained(data_format):
    def function(x, scale, offset):
        y = tf.compat.v1.nn.fused_batch_norm(x, scale, offset, data_format=data_format)[0]
        return [y, *tf.gradients(y, [x, scale, offset], tf.tanh(x))]

    return function


def global_norm(x, a, v):
    set_producer_version(tf.compat.v1.get_default_graph(), 8)  # The last that has the op.
    return [
        raw.BatchNormWithGlobalNormalization(
            t=x, m=a, v=v, beta=-a, gamma=a * v, variance_epsilon=0.1, scale_after_normalization=s
        )
        for s in (False, True)
    ]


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
    "pools of few channels": (
        lambda x: [
            g(x[..., :n], k, s, p)
            for g in (nn.max_pool2d, nn.avg_pool2d)
            for n, k, s in ((1, 2, 3), (3, [2, 5], 1), (4, 3, 2))
            for p in ("SAME", "VALID")
        ],
        f(2, 5, 37, 4),
    ),
    "MaxPoolGrad": (
        lambda x: [tf.gradients(nn.max_pool2d(x, k, 2, "SAME") ** 2, x) for k in (2, 3)],
        f(2, 7, 9, 35),
    ),
    "pools of volumes": (
        lambda x: [
            with_gradients(lambda x, g=g, p=p: g(x, [2, 3, 2], [2, 1, 2], p), 2)(x)
            for g in (nn.max_pool3d, nn.avg_pool3d)
            for p in ("SAME", "VALID")
        ],
        f(2, 5, 4, 5, 3),
    ),
    "AvgPoolGrad": (with_gradients(lambda x: raw.AvgPool(value=x, **WINDOW)), d(2, 7, 9, 19)),
    "MaxPoolGradGrad": (with_gradients(lambda x: raw.MaxPool(input=x, **WINDOW), 2), d(2, 5, 4, 3)),
    "MaxPoolV2": (with_gradients(lambda x: raw.MaxPoolV2(input=x, **WINDOW), 2), f(2, 5, 4, 3)),
    "MaxPoolV2 by a fed window": (
        lambda x, k: raw.MaxPoolV2(input=x, ksize=k, strides=k, padding="VALID"),
        f(2, 5, 7, 3, dtype=np.float16),
        [1, 2, 3, 1],
    ),
    "MaxPool of channels": (
        lambda x: nn.max_pool(x, [1, 1, 1, 3], [1, 1, 1, 3], "SAME"),
        f(2, 3, 2, 6),
    ),
    "MaxPool of integers": (
        lambda x: [
            y := raw.MaxPool(input=x, **WINDOW),
            raw.MaxPoolGrad(orig_input=x, orig_output=y, grad=y, **WINDOW),
            raw.MaxPool(input=tf.cast(x, tf.int8), **WINDOW),
        ],
        ints(2**60, 2**60 + 200, 2, 5, 4, 3, dtype=np.int64),
    ),
    "MaxPoolWithArgmax": (
        lambda x: [
            raw.MaxPoolWithArgmax(input=x, include_batch_in_index=i, **WINDOW)
            for i in (False, True)
        ],
        f(2, 5, 4, 19).round(),
    ),
    "LRN": (
        lambda x: [nn.lrn(x), nn.lrn(x, 1, 2, 0.3, 0.75), nn.lrn(x, 30, beta=1)],
        f(2, 3, 2, 19),
    ),
    "LRNGrad": (with_gradients(lambda x: nn.lrn(x, 2, 2, 0.3, 0.75)), f(2, 3, 2, 7)),
    "BatchNormWithGlobalNormalization": (global_norm, d(2, 3, 4, 5), d(5), d(5, seed=1) ** 2),
    "FusedBatchNormGrad": (
        lambda *inputs: [
            batch_norm_gradients(raw.FusedBatchNormGrad, "NHWC")(*inputs),
            batch_norm_gradients(raw.FusedBatchNormGradV2, "NCHW")(*inputs),
        ],
        f(2, 5, 4, 5),
        f(2, 5, 4, 5, seed=1),
        f(5),
        f(5, seed=1) ** 2,
    ),
    # Python's third derivatives are wrong, so these two lines are not differentiated further.
    "FusedBatchNormGradV3": (without_gradient(trained("NHWC")), f(2, 3, 4, 5), f(5), f(5)),
    "FusedBatchNormGradV3 NCDHW": (
        without_gradient(trained("NCDHW")),
        f(2, 3, 4, 2, 3, dtype=np.float16),
        f(3),
        f(3),
    ),
    "FusedBatchNorm": (
        lambda x, a, v: [
            op(x=x, scale=a, offset=-a, mean=a / 2, variance=v, is_training=False)[0]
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
    "MaxPoolV2": (
        lambda x, k: raw.MaxPoolV2(input=x, ksize=k, strides=[1] * 4, padding="SAME"),
        f(1, 2, 2, 1),
        [1, 2, 2],
    ),
    "MaxPoolGrad": (
        lambda x, g: raw.MaxPoolGrad(orig_input=x, orig_output=g, grad=g, **WINDOW),
        f(1, 4, 4, 2),
        f(1, 4, 4, 2),
    ),
    "LRN": (nn.lrn, f(2, 3)),
}


def large():
    def gradient(pool):
        return lambda x: tf.gradients(y := pool(x), x, y)

    image, volume, logits = f(4, 40, 40, 48), f(2, 12, 14, 16, 24), f(300, 700)
    lines = {
        "Softmax": (nn.softmax, logits),
        "LogSoftmax": (nn.log_softmax, logits),
        "SparseSoftmaxCrossEntropyWithLogits": (
            lambda x, i: raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=i),
            logits,
            ints(0, 700, 300),
        ),
        "SoftmaxCrossEntropyWithLogits": (
            lambda x, p: raw.SoftmaxCrossEntropyWithLogits(features=x, labels=p),
            logits,
            logits**2 / 700,
        ),
        "MaxPoolWithArgmax": (lambda x: raw.MaxPoolWithArgmax(input=x, **WINDOW), image),
        "MaxPool uint8": (lambda x: raw.MaxPool(input=x, **WINDOW), image.astype(np.uint8)),
        "FusedBatchNormV3": (lambda *inputs: trained("NHWC")(*inputs)[0], image, f(48), f(48)),
        "FusedBatchNormGradV3": (trained("NHWC"), image, f(48), f(48)),
    }
    for name, function, x in [
        ("MaxPool", lambda x: raw.MaxPool(input=x, **WINDOW), image),
        ("AvgPool", lambda x: raw.AvgPool(value=x, **WINDOW), image),
        ("MaxPool3D", lambda x: nn.max_pool3d(x, 2, 2, "SAME"), volume),
        ("AvgPool3D", lambda x: nn.avg_pool3d(x, 2, 2, "SAME"), volume),
        ("LRN", lambda x: nn.lrn(x, 2, 2, 0.3, 0.75), image),
    ]:
        lines[name] = (function, x)
        lines[f"{name} gradient"] = (gradient(function), x)
    return lines
