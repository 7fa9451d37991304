import numpy as np
import tensorflow as tf
from oracle import BOOLS, SPECIAL, d, f, ints, math, raw, strings

REALS = ["int8", "uint8", "int16", "uint32", "int64", "uint64", "float16", "bfloat16", "float64"]
ORDERED = SPECIAL[:-1]


def top_k(x, k, **attrs):
    return list(raw.TopKV2(input=x, k=k, **attrs))


VALUES = {
    "RaggedBincount": (
        lambda s, i, w: [
            raw.RaggedBincount(splits=s, values=i, size=4, weights=w),
            raw.RaggedBincount(splits=s, values=i, size=7, weights=w[:0], binary_output=True),
        ],
        np.int64([0, 4, 4, 9]),
        ints(0, 6, 9),
        f(9),
    ),
    "Where": (
        lambda b, x: [tf.where(b), tf.where(x), tf.boolean_mask(x, b)],
        BOOLS,
        ints(0, 2, 3, 5),
    ),
    "Where of other dtypes": (
        lambda x: [tf.where(tf.cast(x > 1.5, t)) for t in ("float32", "complex64", "uint8")],
        f(9, 1, 50, 3),
    ),
    "UnravelIndex": (
        lambda i, n: [tf.unravel_index(i, n), tf.unravel_index(i[0], n)],
        ints(0, 24, 7),
        [2, 3, 4],
    ),
    "Unique": (
        lambda x, s, y: [
            tf.unique(x),
            tf.unique(s, tf.int64),
            tf.unique_with_counts(tf.tile(y, [3])),
        ],
        ints(-300, 300, 900),
        strings(["b", "a", "b"]),
        SPECIAL,
    ),
    "UniqueV2": (
        lambda x: [
            *(raw.UniqueV2(x=x, axis=[axis]) for axis in (0, -1)),
            raw.UniqueV2(x=x[:, 0, 0] > 0, axis=np.int64([])),
            raw.UniqueV2(x=tf.cast(tf.transpose(x, [1, 0, 2]), "float16"), axis=[1]),
        ],
        ints(0, 2, 30, 2, 2),
    ),
    "ListDiff": (
        lambda x, s: [raw.ListDiff(x=x, y=x[::3]), raw.ListDiff(x=s, y=s[:1], out_idx=tf.int64)],
        SPECIAL,
        strings(["b", "a", "b", "a"]),
    ),
    "ArgMax": (lambda x: [tf.argmax(x, 1), tf.argmin(x, -1, tf.int32)], ints(0, 3, 4, 5, 6)),
    "ArgMax of long rows": (
        lambda x, y: [
            *(
                op(tf.cast(x, t), axis)
                for op in (tf.argmax, tf.argmin)
                for axis in (0, 1)
                for t in [*REALS, "bool"]
            ),
            tf.argmax(tf.tile(y[::-1], [5]), 0, tf.int16),
        ],
        ints(0, 120, 7, 150),
        SPECIAL,
    ),
    "LowerBound": (
        lambda x, v: [
            tf.searchsorted(y, v, side) for side in ("left", "right") for y in (x, x[:, :1])
        ]
        + [raw.UpperBound(sorted_inputs=x[:, :0], values=v, out_type=tf.int64)],
        np.sort(ints(-3, 3, 2, 21)).astype(np.float32),
        np.stack([SPECIAL] * 2),
    ),
    "TopKV2": (
        lambda x, k: [top_k(x, k), top_k(x, 0), top_k(x, 300)],
        f(2, 3, 300),
        np.int32(5),
    ),
    "TopKV2 with ties": (
        lambda x, y: [
            *(top_k(tf.cast(x if t[0] == "u" else x - 9, t), k) for t in REALS for k in (7, 200)),
            top_k(y, 15, index_type=tf.int64),
            top_k(tf.sort(x), 3),
        ],
        ints(0, 20, 3, 200),
        ORDERED,
    ),
    "NthElement": (
        lambda x: [
            raw.NthElement(input=x, n=n, reverse=r) for n in (0, 40, 98) for r in (False, True)
        ],
        np.round(d(3, 99) * 8),
    ),
    "InTopKV2": (
        lambda x, t: [math.in_top_k(t, x, 40), raw.InTopK(predictions=x[:, :4], targets=t, k=2)],
        np.where(f(40, 100, seed=1) > 3, np.inf, np.round(f(40, 100))).astype(np.float32),
        ints(-1, 6, 40),
    ),
    "Bincount": (
        lambda i, w: [
            raw.Bincount(arr=i, size=5, weights=w),
            raw.Bincount(arr=i, size=9, weights=w[:0]),
        ],
        ints(0, 7, 20),
        f(20),
    ),
    "DenseBincount": (
        lambda i, w: [
            raw.DenseBincount(input=i, size=5, weights=w),
            raw.DenseBincount(input=i, size=9, weights=w[:0], binary_output=True),
            raw.DenseBincount(input=i[0], size=9, weights=np.int64([])),
        ],
        ints(0, 7, 3, 8, dtype=np.int64),
        d(3, 8),
    ),
    "HistogramFixedWidth": (
        lambda x, i: [
            tf.histogram_fixed_width(x, [-1.0, 2.5], 7),
            tf.histogram_fixed_width(i, [2, 8], 4, tf.int64),
        ],
        ORDERED,
        ints(0, 10, 5, 9),
    ),
}

ERRORS = {
    "UnravelIndex": (tf.unravel_index, [6], [2, 3]),
    "Unique": (tf.unique, f(2, 2)),
    "ArgMax": (lambda x: tf.argmax(x, 1), f(2, 0)),
    "LowerBound": (lambda x, v: raw.LowerBound(sorted_inputs=x, values=v), f(2, 1), f(3, 1)),
    "TopKV2": (top_k, f(3), np.int32(4)),
    "NthElement": (lambda x, n: raw.NthElement(input=x, n=n), f(3), np.int32(3)),
    "InTopKV2": (lambda x, t: math.in_top_k(t, x, 1), f(2, 3), [0]),
    "RaggedBincount": (
        lambda s: raw.RaggedBincount(splits=s, values=[1, 0], size=2, weights=f(0)),
        np.int64([0, 3]),
    ),
    "DenseBincount": (lambda i: raw.DenseBincount(input=i, size=2, weights=f(0)), [-1]),
    "HistogramFixedWidth": (lambda x: tf.histogram_fixed_width(x, [0.0, 1.0]), SPECIAL),
}


def large():
    scores, ids = f(256, 1000), ints(0, 20_000, 100_000)
    return {
        "Where": (tf.where, scores > 0),
        "UnravelIndex": (tf.unravel_index, ids, [20, 40, 25]),
        "Unique": (tf.unique, ids),
        "ListDiff": (lambda x, y: raw.ListDiff(x=x, y=y), ids, ids[:5000]),
        "ArgMax": (lambda x: tf.argmax(x, 1), scores),
        "ArgMax of columns": (lambda x: tf.argmax(x, 0), scores),
        "LowerBound": (tf.searchsorted, np.sort(scores[:32]), scores[32:64]),
        "TopKV2": (lambda x: top_k(x, 5), scores),
        "TopKV2 as a sort": (lambda x: top_k(x, 1000), scores[:32]),
        "NthElement": (lambda x: raw.NthElement(input=x, n=500), scores),
        "InTopKV2": (
            lambda x, t: math.in_top_k(t, x, 5),
            f(2000, 1000),
            np.argmax(f(2000, 1000), 1),
        ),
        "Bincount": (lambda i: raw.Bincount(arr=i, size=20_000, weights=f(0)), ids),
        "HistogramFixedWidth": (lambda x: tf.histogram_fixed_width(x, [-2.0, 2.0]), scores),
    }
