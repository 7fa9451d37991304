"""Gradients that TensorFlow lacks on a CPU, or gets wrong, against finite differences."""

import numpy as np
import pytest
import tensorflow as tf
from cases.linear_algebra import c, least_squares, shifted
from cases.recurrent import block, layer
from differentiation import add_gradients, exported, random_like
from oracle import Model, assert_all_close, d, nn, raw, v1

from tools import abi

linalg = tf.linalg


def convolve(strides, dilations):
    return lambda x, w: raw.Conv2D(
        input=x, filter=w, strides=[1, *strides, 1], padding="SAME", dilations=[1, *dilations, 1]
    )


def phases_of_svd(a):
    _, u, v = linalg.svd(a)
    return u[:3] * tf.math.conj(v[:3])


CASES = {
    "groups": (convolve([1, 1], [1, 1]), d(2, 5, 4, 6), d(3, 2, 2, 9)),
    "groups with strides": (convolve([2, 3], [1, 1]), d(2, 5, 7, 6), d(3, 2, 3, 4)),
    "dilations with strides": (convolve([2, 1], [3, 2]), d(1, 9, 7, 2), d(3, 2, 2, 3)),
    "groups of volumes": (
        lambda x, w: nn.conv3d(x, w, [1, 1, 2, 1, 2], "SAME", "NCDHW", [1, 1, 1, 2, 1]),
        d(1, 4, 3, 5, 4),
        d(2, 2, 3, 2, 6),
    ),
    "padded max pool": (
        lambda x: nn.max_pool2d(x, 3, 2, [[0, 0], [1, 2], [2, 0], [0, 0]]),
        d(1, 5, 6, 2),
    ),
    "determinant": (linalg.det, c(2, 3, 3)),
    "square root": (linalg.sqrtm, shifted(c(3, 3), 4)),
    "least squares": (least_squares(0.5, True), c(5, 3), c(5, 2)),
    "least squares of least norm": (least_squares(0, False), c(3, 5), c(3, 2)),
    "singular values": (lambda a: linalg.svd(a, compute_uv=False), c(5, 3)),
    "singular vectors of a tall matrix": (phases_of_svd, c(5, 3)),
    "singular vectors of a wide matrix": (phases_of_svd, c(3, 5)),
    "cropped RFFT3D": (lambda x: tf.signal.rfft3d(x, [2, 3, 5]), d(2, 3, 3, 7)),
    "cropped IRFFT3D": (lambda x: tf.signal.irfft3d(x, [2, 3, 4]), c(3, 3, 5)),
    "BlockLSTMV2": (
        lambda *inputs: block(raw.BlockLSTMV2, 2, use_peephole=True)(*inputs)[6],
        *layer([3], 2, 3, 4),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_gradient_matches_a_finite_difference(runnel, name):
    function, *inputs = CASES[name]
    model = Model(function, inputs)
    (value,) = model.run(runnel)
    weight = random_like(value)
    with model.graph.as_default():
        weights = [tf.constant(weight).name]
    session = abi.Session(runnel, model.graph.as_graph_def().SerializeToString())
    names = add_gradients(session, model.fetches, list(model.feeds), weights)
    session = abi.Session(runnel, exported(session).SerializeToString())
    step, tolerance = (1e-2, 2e-3) if value.dtype == np.float32 else (1e-6, 1e-7)
    for (feed, x), gradient in zip(
        model.feeds.items(), session.run(names, model.feeds), strict=True
    ):
        direction = random_like(x, feed)
        above, below = (
            session.run(model.fetches, model.feeds | {feed: x + h * direction})[0]
            for h in (step, -step)
        )
        slope = np.vdot(weight, above - below).real / (2 * step)
        assert np.vdot(gradient, direction).real == pytest.approx(slope, tolerance, tolerance)


@pytest.mark.parametrize("pool", [nn.max_pool, nn.avg_pool])
@pytest.mark.parametrize("formats", [("NHWC", "NCHW"), ("NDHWC", "NCDHW")])
def test_pools_take_channels_first(runnel, pool, formats):
    def pooled(data_format):
        def function(x):
            y = pool(x, 2, 2, "SAME", data_format)
            (first,) = v1.gradients(y * y, x)
            return [y, first, *v1.gradients(first * first, x)]

        return function

    x = d(*(2, 5, 4, 3, 3)[: len(formats[0])]).astype(np.float32)
    want = [np.moveaxis(y, -1, 1) for y in Model(pooled(formats[0]), [x]).expected()]
    assert_all_close(Model(pooled(formats[1]), [np.moveaxis(x, -1, 1).copy()]).run(runnel), want)
