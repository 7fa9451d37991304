import numpy as np
import tensorflow as tf
from oracle import d, f, ints, nn, raw

HOLED = f(1, 22, 22, 32)
HOLED[0, 5, 7, 3], HOLED[0, 14, 13, 20] = np.nan, np.inf


def with_gradients(convolve):
    return lambda x, w: [y := convolve(x, w), *tf.gradients(y, [x, w], y)]


def depthwise(stride, padding, **attrs):
    return with_gradients(
        lambda x, w: raw.DepthwiseConv2dNative(
            input=x, filter=w, strides=[1, stride, stride, 1], padding=padding, **attrs
        )
    )


def dilation(x, w):
    return raw.Dilation2D(
        input=x, filter=w, strides=[1, 2, 1, 1], rates=[1, 1, 2, 1], padding="SAME"
    )


def patches(padding):
    return lambda x: tf.image.extract_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 1, 2, 1], padding)


VALUES = {
    "Conv2D": (
        lambda x, w: [
            nn.conv2d(x, w, s, p)
            for s in (1, [2, 3])
            for p in ("SAME", "VALID", [[0, 0], [1, 2], [3, 0], [0, 0]])
        ],
        f(2, 9, 11, 5),
        f(3, 2, 5, 21),
    ),
    "Conv2D dilated": (
        lambda x, w: raw.Conv2D(
            input=x, filter=w, strides=[1] * 4, padding="SAME", dilations=[1, 2, 3, 1]
        ),
        d(1, 9, 11, 3),
        d(3, 3, 3, 4),
    ),
    "Conv2D Winograd": (
        lambda x, r: [
            nn.relu(nn.conv2d(x, f(3, 3, 40, 70), 1, "SAME") + r),
            tf.tanh(nn.conv2d(x, f(3, 3, 40, 70) / 20, 1, "VALID")),
        ],
        f(2, 21, 18, 40),
        f(2, 21, 18, 70),
    ),
    "Conv2D Winograd small": (
        lambda x, w: nn.conv2d(x, w, 1, "SAME"),
        f(1, 8, 8, 128),
        f(3, 3, 128, 128),
    ),
    "Conv2D Winograd in pieces": (
        lambda x: [
            tf.tanh(nn.conv2d(x, f(*size, 24, 48) / 20, stride, "SAME", dilations=rate) + f(48))
            for size, stride, rate in [
                ((5, 5), 1, 1),
                ((7, 7), 1, 1),
                ((1, 7), 1, 1),
                ((9, 1), 1, 1),
                ((5, 5), 2, 1),
                ((3, 3), 1, 2),
            ]
        ],
        f(2, 23, 26, 24),
    ),
    "Conv2D of many zeros": (
        lambda x, w: [
            nn.conv2d(nn.relu(x - 0.5), weights, 2, "SAME") for weights in (w, f(1, 1, 70, 200))
        ],
        f(1, 15, 15, 70),
        f(3, 3, 70, 100),
    ),
    "Conv2D narrow": (
        lambda x: [
            tf.sigmoid(nn.conv2d(x, f(2, 9, 3, n) / 9, [1, s], "SAME") * 2 + f(n))
            for n in (1, 3)
            for s in (1, 2)
        ],
        f(2, 4, 61, 3),
    ),
    "Conv2D half vectors": (
        lambda x: [
            nn.relu(
                nn.conv2d(x, f(k, k, 26, n) / 9, 1, "SAME") * f(n)
                + f(n)
                + tf.tile(x, [1, 1, 1, 3])[..., :n]
            )
            for k in (1, 5)
            for n in (4, 12, 16, 18, 24, 40, 50)
        ],
        f(2, 5, 13, 26),
    ),
    "Conv2D keeps NaN in its place": (
        lambda x: [nn.relu6(nn.conv2d(x, f(3, 3, 32, n) / 9, 1, "VALID") + 3) for n in (2, 64)],
        HOLED,
    ),
    "Conv2D groups": (
        lambda x, w: tf.tanh(nn.conv2d(x, w, 1, "SAME") + f(9)),
        f(1, 5, 6, 6),
        f(3, 3, 2, 9) / 4,
    ),
    "Conv2D after Pad": (
        lambda x, w: nn.conv2d(tf.pad(x, [[0, 0], [0, 1], [2, 1], [0, 0]]), w, 2, "VALID"),
        f(1, 8, 8, 3),
        f(3, 3, 3, 8),
    ),
    "Conv2D NCHW": (
        lambda x, w: nn.bias_add(nn.conv2d(x, w, [2, 1], "SAME", "NCHW"), f(4), "NCHW"),
        f(2, 3, 7, 6),
        f(3, 3, 3, 4),
    ),
    "Conv3D": (
        lambda x, w: nn.conv3d(x, w, [1, 2, 1, 2, 1], "SAME"),
        f(2, 5, 4, 6, 3),
        f(3, 2, 3, 3, 17),
    ),
    "Depthwise": (
        lambda x: [
            nn.relu6(nn.depthwise_conv2d(x, f(k, k, 21, 1), [1, s, s, 1], p) + 1)
            for k in (2, 3, 5, 7)
            for s in (1, 2)
            for p in ("SAME", "VALID")
        ],
        f(2, 9, 33, 21),
    ),
    "Depthwise by channels": (
        lambda x: [
            tf.tanh(nn.depthwise_conv2d(x, f(k, k, 1400, 1) / 4, [1, s, s, 1], "SAME") + r)
            for k in (3, 5)
            for s, r in ((1, 1), (2, 1), (1, x))
        ],
        f(1, 7, 6, 1400),
    ),
    "Depthwise multiplier": (
        lambda x, w: nn.depthwise_conv2d(x, w, [1] * 4, "SAME"),
        d(1, 5, 6, 3),
        d(3, 3, 3, 2),
    ),
    "Conv2D gradients": (
        lambda x: [
            tf.gradients(tf.tanh(nn.conv2d(x, w := tf.constant(f(k, 3, 5, 7) / 5), s, p)), [x, w])
            for k in (1, 4)
            for s in (1, [2, 3])
            for p in ("SAME", "VALID")
        ],
        f(2, 9, 11, 5),
    ),
    "Conv2D padded gradients": (
        lambda x, w: [
            tf.gradients(nn.conv2d(x, w, s, [[0, 0], [4, 0], [1, 5], [0, 0]]) ** 2, [x, w])
            for s in (1, 2)
        ],
        d(1, 6, 7, 2),
        d(2, 3, 2, 3),
    ),
    "Conv2D wide gradients": (
        lambda x, w: tf.gradients(nn.conv2d(x, w, 1, "SAME") ** 2, [x, w]),
        f(5, 14, 15, 35),
        f(3, 3, 35, 50),
    ),
    "Conv2D int32": (
        lambda x, w: [
            y := nn.conv2d(x, w, 2, "SAME"),
            raw.Conv2DBackpropInput(
                input_sizes=[5, 6], filter=w, out_backprop=y, strides=[1, 2, 2, 1], padding="SAME"
            ),
        ],
        ints(-9999, 9999, 1, 5, 6, 3),
        ints(-999, 999, 3, 2, 3, 4),
    ),
    "Conv2D of one step": (
        with_gradients(lambda x, w: nn.conv2d(x, w, 10**6, "SAME")),
        d(2, 7, 2, 3),
        d(2, 3, 3, 4),
    ),
    "Conv2D float16": (
        with_gradients(lambda x, w: nn.conv2d(x, w, 1, "VALID")),
        f(1, 4, 4, 2, dtype=np.float16),
        f(2, 2, 2, 3, dtype=np.float16),
    ),
    "Conv3D gradients": (
        lambda x, w: [
            with_gradients(lambda x, w, s=s, p=p: nn.conv3d(x, w, s, p))(x, w)
            for s, p in (([1, 2, 1, 3, 1], "SAME"), ([1] * 5, "VALID"))
        ],
        d(2, 5, 4, 7, 3),
        d(3, 2, 3, 3, 4),
    ),
    "Conv3D wide gradients": (
        with_gradients(lambda x, w: nn.conv3d(x, w, [1] * 5, "SAME")),
        f(2, 3, 24, 24, 16),
        f(3, 3, 3, 16, 32) / 20,
    ),
    "Depthwise gradients": (
        lambda x, w: [
            depthwise(1, "SAME")(x, w[..., :1]),
            depthwise(2, "SAME")(x, w),
            depthwise(3, "EXPLICIT", explicit_paddings=[0, 0, 1, 2, 0, 1, 0, 0])(x, w[..., :1]),
        ],
        d(2, 9, 7, 19),
        d(3, 2, 19, 2),
    ),
    "Dilation2D": (with_gradients(dilation), f(2, 7, 6, 19), f(3, 2, 19)),
    "Dilation2D alone": (dilation, d(2, 5, 6, 3), d(2, 3, 3)),
    "Dilation2D uint8": (
        dilation,
        ints(0, 256, 1, 4, 5, 3, dtype=np.uint8),
        ints(0, 99, 2, 2, 3, dtype=np.uint8),
    ),
    "ExtractImagePatches": (lambda x: [patches(p)(x) for p in ("SAME", "VALID")], f(2, 5, 7, 3)),
    "BiasAdd": (
        lambda x, b: [
            raw.BiasAddV1(value=x, bias=b),
            nn.bias_add(x, b),
            raw.BiasAddGrad(out_backprop=x),
            raw.BiasAddGrad(out_backprop=x, data_format="NCHW"),
        ],
        f(2, 3, 4, 5),
        f(5),
    ),
}

ERRORS = {
    "Conv2D": (lambda x, w: nn.conv2d(x, w, 1, "SAME"), f(1, 4, 4, 3), f(1, 1, 2, 2)),
    "Conv2DBackpropInput": (
        lambda w, g: nn.conv2d_transpose(g, w, [1, 4, 4, 3], 1),
        d(1, 1, 3, 2),
        d(1, 3, 4, 2),
    ),
    "Dilation2D": (dilation, f(1, 4, 4, 3), f(2, 2, 2)),
    "BiasAdd": (nn.bias_add, f(2, 3), f(1)),
}


def large():
    def gradient(convolve, i):
        return lambda x, w, g: tf.gradients(convolve(x, w), [x, w][i], g)

    def conv2d(x, w):
        return nn.conv2d(x, w, 2, "SAME")

    def conv3d(x, w):
        return nn.conv3d(x, w, [1] * 5, "SAME")

    def separate(stride):
        return lambda x, w: nn.depthwise_conv2d(x, w, [1, stride, stride, 1], "SAME")

    image, volume = f(4, 30, 30, 48), f(2, 10, 12, 14, 16)
    lines = {
        "ExtractImagePatches": (patches("SAME"), image),
        "BiasAdd": (nn.bias_add, f(8000, 48), f(48)),
        "BiasAddGrad": (lambda g: raw.BiasAddGrad(out_backprop=g), f(8000, 48)),
    }
    for name, convolve, x, w, g in [
        ("Conv2D", conv2d, image, f(3, 3, 48, 40), f(4, 15, 15, 40)),
        ("Conv3D", conv3d, volume, f(3, 3, 3, 16, 16), volume),
        ("Depthwise", separate(1), image, f(3, 3, 48, 1), image),
        ("Depthwise strided", separate(2), image, f(3, 3, 48, 2), f(4, 15, 15, 96)),
        ("Dilation2D", dilation, image, f(3, 3, 48), f(4, 15, 30, 48)),
    ]:
        lines[name] = (convolve, x, w)
        lines[f"{name} input gradient"] = (gradient(convolve, 0), x, w, g)
        lines[f"{name} filter gradient"] = (gradient(convolve, 1), x, w, g)
    return lines
