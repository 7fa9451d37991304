import numpy as np
import tensorflow as tf
from oracle import d, f, ints, raw

# Eighths fall exactly between the levels of some ranges.
X = np.concatenate([f(4, 3, 5) * 2, np.float32(ints(-24, 24, 4, 3, 5) / 8)])
# Zero falls on a level, as otherwise MIN_FIRST depends on whether TensorFlow uses oneDNN.
LOW, HIGH = np.float32(-1.4), np.float32(2.8)
LOWS, HIGHS = np.float32([-2, 0, 0.5]), np.float32([1.1, 0, 3])
STORAGE = {tf.qint8: tf.int8, tf.quint8: tf.uint8, tf.qint16: tf.int16, tf.quint16: tf.uint16}
MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")


def quantize(x, low, high, dtype=tf.qint8, **attrs):
    y, low, high = raw.QuantizeV2(input=x, min_range=low, max_range=high, T=dtype, **attrs)
    return tf.bitcast(y, STORAGE[dtype]), low, high


def dequantize(x, low, high, dtype=tf.qint8, storage=None, **attrs):
    x = tf.bitcast(tf.cast(x, storage or STORAGE[dtype]), dtype)
    return raw.Dequantize(input=x, min_range=low, max_range=high, **attrs)


def round_trips(op, **attrs):
    options = [
        {},
        {"range_given": True, "num_bits": 4, "round_mode": "HALF_UP", "narrow_range": True},
        {"range_given": True, "signed_input": False},
    ]
    return lambda x, low, high: [
        op(input=x, input_min=low, input_max=high, **attrs, **more) for more in options
    ]


def fakes(op):
    return lambda x, low, high: [
        op(inputs=x, min=low, max=high, num_bits=bits, narrow_range=bits == 3) for bits in (3, 8)
    ]


VALUES = {
    "QuantizeV2": (
        lambda *xs: [quantize(*xs, t, mode=m) for t in STORAGE for m in MODES],
        X,
        LOW,
        HIGH,
    ),
    "QuantizeV2 by channel": (
        lambda *xs: [
            quantize(*xs, axis=1),
            quantize(*xs, axis=1, mode="SCALED", narrow_range=True, round_mode="HALF_TO_EVEN"),
        ],
        X,
        LOWS,
        HIGHS,
    ),
    "Dequantize": (
        lambda *xs: [dequantize(*xs, t, mode=m) for t in STORAGE for m in MODES],
        ints(-30000, 30000, 5, 7),
        LOW,
        HIGH,
    ),
    "Dequantize by channel": (
        lambda *xs: [
            dequantize(*xs, tf.qint32, tf.int32, axis=1, mode="SCALED", narrow_range=True),
            raw.Dequantize(
                input=tf.bitcast(tf.cast(xs[0], tf.uint8), tf.quint8),
                min_range=xs[1],
                max_range=xs[2],
                axis=1,
                dtype=tf.bfloat16,
            ),
        ],
        ints(-30000, 30000, 2, 3, 2),
        LOWS,
        HIGHS,
    ),
    "QuantizeAndDequantizeV2": (round_trips(raw.QuantizeAndDequantizeV2), X, LOW, HIGH),
    "QuantizeAndDequantizeV2 double": (
        round_trips(raw.QuantizeAndDequantizeV2),
        d(9),
        np.float64(-2),
        np.float64(1),
    ),
    "QuantizeAndDequantizeV4": (round_trips(raw.QuantizeAndDequantizeV4), X, LOW, HIGH),
    "QuantizeAndDequantizeV4 by channel": (
        lambda x, low, high: raw.QuantizeAndDequantizeV4(
            input=x, input_min=low, input_max=high, axis=1
        ),
        X,
        LOWS,
        HIGHS,
    ),
    "FakeQuantWithMinMaxArgs": (lambda x: fakes(raw.FakeQuantWithMinMaxArgs)(x, -1.0, 0.5), X),
    "FakeQuantWithMinMaxVars": (fakes(raw.FakeQuantWithMinMaxVars), X, LOW + 0.1, HIGH),
    "FakeQuantWithMinMaxVarsPerChannel": (
        fakes(raw.FakeQuantWithMinMaxVarsPerChannel),
        X.reshape(4, 10, 3),
        LOWS,
        HIGHS,
    ),
}

ERRORS = {
    "QuantizeV2 backwards": (quantize, X, HIGH, LOW),
    "QuantizeV2 channels": (
        lambda x, *xs: quantize(tf.reshape(x, [-1, 5]), *xs, axis=1),
        X,
        LOWS,
        HIGHS,
    ),
    "QuantizeAndDequantizeV4 backwards": (round_trips(raw.QuantizeAndDequantizeV4), X, HIGH, LOW),
    "FakeQuantWithMinMaxVarsPerChannel": (
        fakes(raw.FakeQuantWithMinMaxVarsPerChannel),
        X,
        LOWS,
        HIGHS,
    ),
}


def large():
    x = f(2000, 256)
    return {
        "QuantizeV2": (quantize, x, LOW, HIGH),
        "Dequantize": (dequantize, np.int8(x * 20), LOW, HIGH),
        "QuantizeAndDequantizeV4": (
            lambda x: tf.quantization.quantize_and_dequantize_v2(x, 0.0, 0.0),
            x,
        ),
        "FakeQuantWithMinMaxVars": (tf.quantization.fake_quant_with_min_max_vars, x, LOW, HIGH),
        "FakeQuantWithMinMaxVarsPerChannel": (
            tf.quantization.fake_quant_with_min_max_vars_per_channel,
            x,
            f(256) - 4,
            f(256) + 4,
        ),
    }
