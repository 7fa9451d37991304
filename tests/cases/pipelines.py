"""Datasets and optionals that are used up within one run. See also test_state_datasets.py."""

import numpy as np
import tensorflow as tf
from oracle import f, ints, raw

Dataset = tf.data.Dataset
slices = Dataset.from_tensor_slices


def total(dataset):
    return dataset.reduce(0.0, lambda sum_, x: sum_ + tf.reduce_sum(x))


def whole(dataset):
    return dataset.batch(10**6).get_single_element()


def wrap(*components):
    return raw.OptionalFromValue(components=components)


def value_of(optional, *like):
    return raw.OptionalGetValue(
        optional=optional,
        output_types=[x.dtype for x in like],
        output_shapes=[x.shape for x in like],
    )


VALUES = {
    "OptionalGetValue": (
        lambda x, y: value_of(wrap(x, y), x, y),
        f(2, 3),
        ints(0, 9, 4),
    ),
    "OptionalGetValue sums": (
        lambda x, y: [
            value_of(tf.add_n([wrap(x, y), wrap(x * x, y), wrap(x, y)]), x, y),
            value_of(raw.ZerosLike(x=wrap(x, y)), x, y),
        ],
        f(2, 3),
        f(4),
    ),
    "OptionalHasValue": (
        lambda x: [
            raw.OptionalHasValue(optional=optional) for optional in (wrap(x), raw.OptionalNone())
        ],
        f(2),
    ),
}

ERRORS = {
    "OptionalGetValue": (lambda x: value_of(raw.OptionalNone(), x), f(2)),
    "OptionalGetValue type": (
        lambda x, y: value_of(wrap(x), y),
        f(2),
        [1],
    ),
}


def large():
    return {
        "BatchDatasetV2": (lambda x: total(slices(x).batch(32)), f(1000, 200)),
        "ShuffleDatasetV3": (lambda x: whole(slices(x).shuffle(500, seed=1)), f(1000, 20)),
        "MapDataset": (lambda x: whole(slices(x).map(lambda row: row * 2 + 1)), f(300, 20)),
        "FilterDataset": (lambda x: whole(slices(x).filter(lambda row: row[0] > 0)), f(300, 20)),
        "PaddedBatchDatasetV2": (lambda x: total(slices(x).padded_batch(32, [60])), f(1000, 50)),
        "RangeDataset": (lambda n: whole(Dataset.range(n).repeat(2)), np.int64(1000)),
    }
