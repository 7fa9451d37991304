"""Records the table of ops with TensorFlow's answers, for gpu_replay.py. The machine with the GPU
then needs no TensorFlow.

    PYTHONPATH=. python tests/gpu_cases.py FILE [STEP]

takes every STEPth line.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from cases import ERRORS, VALUES
from oracle import Model


def record(step=1):
    cases = {}
    for name, (function, *inputs) in [*VALUES.items(), *ERRORS.items()][::step]:
        inputs = [np.array(x, np.int32) if isinstance(x, list) else x for x in inputs]
        try:
            model = Model(function, inputs)
        except (ValueError, tf.errors.OpError):
            assert name in ERRORS
            continue  # With the shapes known, Python already refuses it.
        try:
            expected = model.expected()
        except tf.errors.OpError as error:
            expected = error.error_code
        cases[name] = (model.bytes, model.fetches, model.feeds, expected)
    return cases


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(record(*map(int, sys.argv[2:]))))
