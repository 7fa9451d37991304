"""Keras layers, optimizers and everyday code, as SavedModels with their gradients."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from cases_keras import IDS, MODELS, OPTIMIZERS
from differentiation import add_gradients, is_inexact, random_like
from oracle import assert_close, f
from tensorflow.core.protobuf import saved_model_pb2

from tools import abi

NOISE = 2e-6


def trace(function, inputs):
    """With the first dimension of each input left open."""
    shapes = [((None, *x.shape[1:]), tf.as_dtype(x.dtype)) for x in inputs]
    specs = [tf.TensorSpec(*spec, f"x{i}") for i, spec in enumerate(shapes)]
    return tf.function(function).get_concrete_function(*specs)


def export(folder, functions, variables, layer=None):
    """Returns the meta graph."""
    module = tf.Module()
    module.state = [variable.value for variable in variables]
    parts = layer._flatten_layers() if isinstance(layer, keras.Layer) else ()
    module.tables = [part.lookup_table for part in parts if hasattr(part, "lookup_table")]
    tf.saved_model.save(module, str(folder), functions)
    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    return saved.meta_graphs[0]


def outputs_of(signature):
    return [signature.outputs[key].name for key in sorted(signature.outputs)]


def numbered(tensors):
    return {f"y{i:03}": tensor for i, tensor in enumerate(tensors)}


def feeds_of(signature, inputs):
    return {signature.inputs[f"x{i}"].name: x for i, x in enumerate(inputs)}


def assert_same(got, expected, tolerance):
    for value, want in zip(got, expected, strict=True):
        # Some gradients are zero but for rounding, such as that of the bias of attention's keys.
        is_noise = is_inexact(want) and 0 < np.abs(want).max(initial=0) < NOISE
        if is_noise:
            assert np.abs(value).max() < NOISE
        else:
            assert_close(value, want.numpy(), tolerance)


@pytest.mark.parametrize("name", MODELS)
def test_model(runnel, tmp_path, name):
    make, *inputs = MODELS[name]
    keras.utils.set_random_seed(1)
    model = make()
    examples = tf.nest.flatten(model(*map(tf.constant, inputs)))
    inexact = [i for i, y in enumerate(examples) if is_inexact(y)]
    weights = [random_like(examples[i].numpy(), i) for i in inexact]
    trainable = [v.value for v in model.variables if v.trainable]
    reached = []

    def forward(*xs):
        return numbered(tf.nest.flatten(model(*xs)))

    def backward(*xs):
        sources = [x for x in xs if is_inexact(x)]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            ys = tf.nest.flatten(model(*xs))
        gradients = tape.gradient(
            [ys[i] for i in inexact] or tf.zeros(()),
            sources + trainable or tf.zeros(()),
            [tf.constant(w) for w in weights] or None,
        )
        gradients = tf.nest.flatten(gradients)
        reached[:] = [g is not None for g in gradients]
        return numbered(ys + [tf.convert_to_tensor(g) for g in gradients if g is not None])

    functions = {"forward": trace(forward, inputs), "backward": trace(backward, inputs)}
    meta = export(tmp_path, functions, model.variables, model)
    expected = functions["backward"](*map(tf.constant, inputs)).values()
    tolerance = 2e-2 if name == "mixed precision" else 2e-4

    # The gradients that TensorFlow exported.
    signature = meta.signature_def["backward"]
    got = abi.Session(runnel, tmp_path).run(outputs_of(signature), feeds_of(signature, inputs))
    assert_same(got, expected, tolerance)

    # Runnel's own, through the call of the forward function.
    signature, session = meta.signature_def["forward"], abi.Session(runnel, tmp_path)
    ys = outputs_of(signature)
    feeds = feeds_of(signature, inputs)
    xs = [x for x, value in feeds.items() if value.dtype.kind == "f"]
    call = next(node for node in meta.graph_def.node if node.name == ys[0].split(":")[0])
    captures = map(id, functions["forward"].captured_inputs)
    handles = dict(zip(captures, call.input[len(inputs) :], strict=True))
    xs += [handles.get(id(v.handle)) for v in trainable]
    xs = [x for x, is_reached in zip(xs, reached, strict=False) if is_reached]
    with tf.Graph().as_default() as graph:
        seeds = [tf.constant(w, name=f"weight{i}").name for i, w in enumerate(weights)]
    session.extend(graph.as_graph_def().SerializeToString())
    gradients = add_gradients(session, [ys[i] for i in inexact], xs, seeds) if xs else []
    assert_same(session.run(ys + gradients, feeds), expected, tolerance)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizer(runnel, tmp_path, name):
    keras.utils.set_random_seed(1)
    layers = [keras.layers.Embedding(13, 5), keras.layers.Flatten(), keras.layers.Dense(3, "tanh")]
    model, optimizer = keras.Sequential(layers), OPTIMIZERS[name]()
    model.build(IDS.shape)
    optimizer.build(model.trainable_variables)

    def step(ids, targets):
        with tf.GradientTape() as tape:
            loss = optimizer.scale_loss(tf.reduce_mean((model(ids) - targets) ** 2))
        variables = model.trainable_variables
        optimizer.apply(tape.gradient(loss, variables), variables)
        return numbered([loss, *map(tf.identity, variables)])

    inputs = [IDS, f(3, 3)]
    traced = trace(step, inputs)
    meta = export(tmp_path, {"step": traced}, model.variables + optimizer.variables)
    signature = meta.signature_def["step"]
    session = abi.Session(runnel, tmp_path)
    for _ in range(4):
        got = session.run(outputs_of(signature), feeds_of(signature, inputs))
        assert_same(got, traced(*map(tf.constant, inputs)).values(), 2e-4)
