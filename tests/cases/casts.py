import ml_dtypes
import numpy as np
import tensorflow as tf
from oracle import SPECIAL, d, f, ints, math, raw

HALVES = [np.float16, ml_dtypes.bfloat16]
INEXACT = [*HALVES, np.float32, np.float64, np.complex64, np.complex128]
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
DTYPES = [*INEXACT, *INTEGERS, np.bool_]


def z(*shape, dtype=np.complex64, seed=0):
    return (d(*shape, seed=seed) + 1j * d(*shape, seed=seed + 100)).astype(dtype)


def cast(x, dtype, truncate=False):
    return raw.Cast(x=x, DstT=dtype, Truncate=truncate)


def exactly(x):
    """The digits of a float as integers, which no tolerance applies to."""
    x = cast(x, tf.float64)
    return cast(tf.where(math.is_finite(x), x, -7) * 2.0**40, tf.int64)


VALUES = {
    "Cast beyond the range": (
        lambda x: [tf.cast(x, dtype) for dtype in (tf.int32, tf.int64)],
        np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 2**31, -(2**31), 2**63], np.float32),
    ),
    "Cast": (lambda x: [cast(cast(x, a), b) for a in DTYPES for b in DTYPES], np.abs(9 * f(70))),
    "Cast wraps": (
        lambda i, x: [cast(y, a) for y in (i, x) for a in INTEGERS[:5]],
        ints(-999, 999, 70),
        np.abs(30 * f(70)),
    ),
    "Cast rounds": (
        lambda x: [exactly(cast(x, a, truncate)) for a in HALVES for truncate in (False, True)],
        np.concatenate(
            [SPECIAL, np.geomspace(1e-9, 7e4, 999), -2048 - np.arange(40), [65519, 65520]],
            dtype=np.float32,
        ),
    ),
    "Cast truncates": (
        lambda x, w: [exactly(cast(y, a, True)) for y in (x, w) for a in INEXACT[:3]],
        d(19),
        z(19, dtype=np.complex128),
    ),
    "Cast of complex numbers": (
        lambda w: [cast(w, a) for a in [*INEXACT, np.int32, np.bool_]],
        np.array([0, 1j, 2.5, -3 + 4j], np.complex64),
    ),
    "Complex": (lambda x, y: [tf.complex(x, y), math.real(tf.complex(x, y))], d(5, 1), d(19)),
    "Real": (lambda w: [math.real(w), math.imag(w), math.conj(w), abs(w), math.angle(w)], z(37)),
    "complex arithmetic": (
        lambda v, w: [v + w, v - w, v * w, v / w, -v, tf.where(v == w, v, 2), tf.reduce_sum(v, 0)],
        z(3, 37),
        z(3, 37)[1],
    ),
    "half arithmetic": (
        lambda x, y: [x + y, tf.where(x < y, x, y), tf.reduce_mean(x, 1), tf.nn.relu6(x)],
        f(3, 37, dtype=np.float16),
        f(37, dtype=np.float16),
    ),
}

ERRORS = {
    "Cast": (lambda x: cast(x, tf.string), f(2)),
}


def large():
    x = f(1000, 1000)
    return {
        "Cast to float16": (lambda x: cast(x, tf.float16), x),
        "Cast from float16": (lambda x: cast(x, tf.float32), x.astype(np.float16)),
        "Cast to bfloat16": (lambda x: cast(x, tf.bfloat16), x),
        "Cast to int32": (lambda x: cast(x, tf.int32), 99 * x),
        "Cast from uint8": (lambda x: cast(x, tf.float32), ints(0, 256, 10**6, dtype=np.uint8)),
        "Cast to complex64": (lambda x: cast(x, tf.complex64), x),
        "Real": (math.real, z(500, 1000)),
        "Conj": (math.conj, z(500, 1000)),
        "ComplexAbs": (abs, z(200, 1000)),
        "Angle": (math.angle, z(100, 1000)),
    }
