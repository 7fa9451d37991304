import numpy as np
import tensorflow as tf
from oracle import SPECIAL, d, f, ints, raw, strings

SEEDS = {"seed": 3, "seed2": -4}
SEED = np.array([7, -9], np.int32)
FLOATS = ("float32", "float64", "float16", "bfloat16")
# The counter's low half overflows on the way.
KEY, COUNTER = np.array([5], np.uint64), np.array([2**64 - 3, 8], np.uint64)


def seeded(op, *shape, dtypes=FLOATS):
    return (lambda s: [op(shape=s, dtype=t, **SEEDS) for t in dtypes], list(shape))


def stateless(op, dtypes=FLOATS, **more):
    def line(key, counter):
        return [op(shape=[37, 3], key=key, counter=counter, alg=3, dtype=t, **more) for t in dtypes]

    return (line, KEY, COUNTER)


def integers(shape, low, high):
    return raw.RandomUniformInt(shape=shape, minval=low, maxval=high, **SEEDS)


def poisson(shape, rate, dtype="int64"):
    return raw.RandomPoissonV2(shape=shape, rate=rate, dtype=dtype, **SEEDS)


def shuffle(x):
    return raw.RandomShuffle(value=x, **SEEDS)


VALUES = {
    "RandomUniform": seeded(raw.RandomUniform, 7, 301),
    "RandomUniform empty": seeded(raw.RandomUniform, 2, 0),
    "RandomStandardNormal": seeded(raw.RandomStandardNormal, 7, 301),
    "TruncatedNormal": seeded(raw.TruncatedNormal, 7, 301),
    "RandomUniformInt": (lambda s: integers(s, -(2**31), 2**31 - 5), [3, 401]),
    "RandomUniformInt int64": (lambda high: integers([3, 5], np.int64(-3), high), np.int64(2**40)),
    "StatelessRandomUniformV2": stateless(raw.StatelessRandomUniformV2),
    "StatelessRandomNormalV2": stateless(raw.StatelessRandomNormalV2),
    "StatelessTruncatedNormalV2": stateless(raw.StatelessTruncatedNormalV2),
    "StatelessRandomUniformFullIntV2": stateless(
        raw.StatelessRandomUniformFullIntV2, ("int32", "int64", "uint32", "uint64")
    ),
    "StatelessRandomUniformIntV2": (
        lambda s: [tf.random.stateless_uniform([9], s, -2, 70, t) for t in ("int32", "int64")],
        SEED,
    ),
    "StatelessRandomGetKeyCounter": (
        lambda *seeds: [raw.StatelessRandomGetKeyCounter(seed=s) for s in seeds],
        SEED,
        np.array([2**40, -1]),
    ),
    "RandomShuffle": (
        lambda *xs: [shuffle(x) for x in xs],
        f(99),
        ints(0, 99, 9, 2, 3),
        strings(["a", "b" * 40, "c", "d"]),
        f(),
        f(3, 0),
    ),
    "StatelessShuffle": (tf.random.experimental.stateless_shuffle, f(9, 2), SEED),
    "Multinomial": (
        lambda *xs: [raw.Multinomial(logits=x, num_samples=7, **SEEDS) for x in xs],
        f(3, 11),
        f(2, 1, dtype=np.float16),
        np.float64(SPECIAL[None, [0, 2, 3, 13, 14, 15]]),
    ),
    "StatelessMultinomial": (
        lambda x, s: tf.random.stateless_categorical(x, 9, s, tf.int32),
        d(3, 8),
        SEED,
    ),
    "RandomPoissonV2": (
        lambda r: [poisson([5, 17], r, t) for t in ("int32", "int64", "float16", "float64")],
        np.array([[0, 0.3, 9.9], [10, 47, 3000]], np.float32),
    ),
    "RandomPoissonV2 of integers": (lambda r: poisson([4], r), np.int32(6)),
}

ERRORS = {
    "RandomUniform negative": (seeded(raw.RandomUniform, dtypes=["float32"])[0], [2, -1]),
    "RandomUniformInt range": (lambda high: integers([2], 3, high), np.int32(3)),
    "StatelessRandomGetKeyCounter": (lambda s: raw.StatelessRandomGetKeyCounter(seed=s), [1]),
    "StatelessRandomNormalV2": (stateless(raw.StatelessRandomNormalV2)[0], KEY[:0], COUNTER),
    "Multinomial": (lambda x: raw.Multinomial(logits=x, num_samples=1), f(2, 0)),
}


def large():
    return {
        "RandomUniform": seeded(raw.RandomUniform, 500, 1000, dtypes=["float32"]),
        "RandomStandardNormal": seeded(raw.RandomStandardNormal, 200, 1000, dtypes=["float32"]),
        "TruncatedNormal": seeded(raw.TruncatedNormal, 100, 1000, dtypes=["float32"]),
        "RandomUniformInt": (lambda s: integers(s, 0, 1000), [300, 1000]),
        "RandomShuffle": (shuffle, f(100_000)),
        "RandomShuffle rows": (shuffle, f(5000, 100)),
        # With more rows, TensorFlow's draws would depend on how its threads share them.
        "Multinomial": (
            lambda x: raw.Multinomial(logits=x, num_samples=999, **SEEDS),
            f(1, 50_000),
        ),
        "RandomPoissonV2": (lambda r: poisson([200], r), np.abs(f(100)) * 12),
    }
