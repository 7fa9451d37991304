"""These tests run against the installed package, and save their models with TensorFlow."""

import pytest
import runnel
import tensorflow as tf


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """save(name=(function, spec, ...), ...) gives the folder of a model with those signatures."""

    def save(state=(), **signatures):
        module = tf.Module()
        module.state = state
        concrete = {
            name: tf.function(function, autograph=False).get_concrete_function(*specs)
            for name, (function, *specs) in signatures.items()
        }
        folder = tmp_path_factory.mktemp("model")
        tf.saved_model.save(module, str(folder), concrete)
        return folder

    return save


@pytest.fixture(scope="session")
def folder(save):
    scale = tf.Variable(2.0)
    return save(
        [scale],
        serving_default=(
            lambda x, n: {"scaled": x * scale, "next": n + 1},
            tf.TensorSpec([None, 3]),
            tf.TensorSpec([], tf.int32),
        ),
        assign=(lambda value: {"scale": scale.assign(value)}, tf.TensorSpec([])),
        censor=(
            lambda text: {"text": tf.strings.regex_replace(text, "[0-9]+", "#")},
            tf.TensorSpec(None, tf.string),
        ),
        count=(
            lambda limit: {
                "n": tf.while_loop(lambda i: i < limit, lambda i: [i + 1], [0 * limit])[0]
            },
            tf.TensorSpec([], tf.int64),
        ),
        same=(lambda x: {"a": x, "b": x}, tf.TensorSpec(None)),
        sparse=(lambda x: {"s": tf.sparse.from_dense(x)}, tf.TensorSpec([2])),
    )


@pytest.fixture
def model(folder):
    return runnel.load(folder)
