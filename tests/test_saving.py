"""Checkpoints and SavedModels that Runnel writes give TensorFlow the same answers."""

import ctypes as c
import os
import shutil
import subprocess

import keras
import numpy as np
import pytest
import tensorflow as tf
from conftest import BUILD
from differentiation import add_gradients
from interruption import interruptions
from oracle import (
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    NOT_FOUND,
    assert_close,
    f,
    strings,
    v1,
)
from tensorflow.core.protobuf import saved_model_pb2
from test_formats import X as V1_INPUT
from test_formats import save_v1

from tools import abi

ALREADY_EXISTS = 6
X = f(5, 3)


class Endpoint(c.Structure):
    _fields_ = (
        ("name", c.c_char_p), ("output", abi.Output), ("dtype", c.c_int), ("num_dims", c.c_int),
        ("dims", c.c_void_p),
    )  # fmt: skip


class Signature(c.Structure):
    _fields_ = (
        ("name", c.c_char_p), ("num_inputs", c.c_int), ("inputs", c.POINTER(Endpoint)),
        ("num_outputs", c.c_int), ("outputs", c.POINTER(Endpoint)),
    )  # fmt: skip


def call(session, name, *arguments):
    converted = (os.fsencode(x) if isinstance(x, str | os.PathLike) else x for x in arguments)
    session.library.checked(f"Runnel_{name}", session.handle, *converted)


def save_model(session, inputs, outputs, folder, source=None):
    def listed(tensors):
        items = [Endpoint(key.encode(), session.output(name)) for key, name in tensors.items()]
        return len(items), (Endpoint * len(items))(*items)

    signature = Signature(b"serving_default", *listed(inputs), *listed(outputs))
    call(session, "SaveModel", c.byref(signature), 1, None, source, folder)


def serve(library, folder, **inputs):
    """The answers of TensorFlow's Python, which must be those of `library` too."""
    loaded = tf.saved_model.load(str(folder))
    expected = loaded.signatures["serving_default"](
        **{k: tf.constant(x) for k, x in inputs.items()}
    )
    signature = signature_of(folder)
    feeds = {signature.inputs[key].name: x for key, x in inputs.items()}
    got = abi.Session(library, folder).run([signature.outputs[key].name for key in expected], feeds)
    for value, want in zip(got, expected.values(), strict=True):
        assert_close(value, want.numpy())
    return dict(zip(expected, got, strict=True))


def signature_of(folder):
    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    return saved.meta_graphs[0].signature_def["serving_default"]


def linear_graph(width=2):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        w = v1.Variable(f(3, width), name="w", use_resource=True)
        b = v1.Variable(f(width), name="b", use_resource=False)
        v1.Variable(["unused"], name="text")
        tf.add(x @ w, b, name="y")
        tf.group(w.assign(w * 2), v1.assign(b, b * 2), name="double")
        v1.global_variables_initializer()
    return graph.as_graph_def().SerializeToString()


@pytest.fixture
def linear(runnel):
    session = abi.Session(runnel, linear_graph())
    session.run([], {}, ["init"])
    return session


def fails(code, says, action):
    with pytest.raises(abi.StatusError, match=says) as error:
        action()
    assert error.value.code == code


def test_checkpoints(runnel, linear, tmp_path):
    linear.run([], {}, ["double"])
    call(linear, "SaveCheckpoint", tmp_path / "new/ckpt")
    reader = tf.train.load_checkpoint(str(tmp_path / "new/ckpt"))
    assert reader.get_variable_to_shape_map() == {"w": [3, 2], "b": [2], "text": [1]}
    assert_close(reader.get_tensor("w"), 2 * f(3, 2))

    fresh = abi.Session(runnel, linear_graph())
    fails(FAILED_PRECONDITION, "'w'", lambda: call(fresh, "SaveCheckpoint", tmp_path / "new/ckpt"))
    fails(NOT_FOUND, "other", lambda: call(fresh, "RestoreCheckpoint", tmp_path / "other"))
    call(fresh, "RestoreCheckpoint", tmp_path / "new/ckpt")
    assert_close(*(session.run(["y"], {"x": X})[0] for session in (fresh, linear)))
    wider = abi.Session(runnel, linear_graph(4))
    fails(
        INVALID_ARGUMENT,
        r"\[3,4\]",
        lambda: call(wider, "RestoreCheckpoint", tmp_path / "new/ckpt"),
    )


def test_a_built_graph(runnel, linear, tmp_path):
    folder = tmp_path / "model"
    save_model(linear, {"x": "x"}, {"y": "y"}, folder)
    (folder / "notes.txt").write_text("mine")
    linear.run([], {}, ["double"])
    save_model(linear, {"x": "x"}, {"y": "y"}, f"{folder}/")
    assert_close(serve(runnel, folder, x=X)["y"], 2 * (X @ f(3, 2) + f(2)))
    assert [name for name, _ in tf.train.list_variables(f"{folder}/variables/variables")] == [
        "b",
        "w",
    ]
    assert sorted(os.listdir(folder)) == ["notes.txt", "saved_model.pb", "variables"]
    assert os.listdir(tmp_path) == ["model"]
    with tf.Graph().as_default(), v1.Session() as session:
        v1.saved_model.load(session, ["serve"], str(folder))
        assert_close(session.run("y:0", {"x:0": X}), 2 * (X @ f(3, 2) + f(2)))


def test_only_a_model_is_replaced(linear, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    fails(ALREADY_EXISTS, "not a SavedModel", lambda: save_model(linear, {}, {"y": "y"}, tmp_path))
    fails(
        FAILED_PRECONDITION,
        "not a folder",
        lambda: save_model(linear, {}, {"y": "y"}, tmp_path / "thesis.txt"),
    )
    assert os.listdir(tmp_path) == ["thesis.txt"]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A Keras model with a loop and a custom gradient, and a table that an asset fills."""
    root = tmp_path_factory.mktemp("published")
    (root / "words.txt").write_text("red\ngreen\nblue\n")
    keras.utils.set_random_seed(0)
    layers = keras.layers
    network = keras.Sequential([layers.Embedding(4, 5), layers.GRU(3), layers.Dense(2, "silu")])
    network.build((None, None))
    module = tf.Module()
    module.weights = [weight.value for weight in network.weights]
    lines = tf.lookup.TextFileInitializer(str(root / "words.txt"), tf.string, -2, tf.int64, -1)
    module.table = tf.lookup.StaticHashTable(lines, 3)
    module.call = tf.function(
        lambda words: {"y": network(module.table.lookup(words))},
        input_signature=[tf.TensorSpec((None, None), tf.string, "words")],
    )
    tf.saved_model.save(module, str(root / "model"), module.call)
    (root / "words.txt").unlink()
    return root / "model"


WORDS = strings([["red", "blue", "pink"], ["green", "green", "red"]])


def fine_tuned(library, folder):
    """A session in which the model has taken some steps towards larger results; and those."""
    session, signature = abi.Session(library, folder), signature_of(folder)
    y, feeds = signature.outputs["y"].name, {signature.inputs["words"].name: WORDS}
    meta = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    nodes = {node.name: node for node in meta.meta_graphs[0].graph_def.node}
    handles = [n for n in nodes[y.split(":")[0]].input if nodes[n].op == "VarHandleOp"]
    steps = v1.GraphDef()
    gradients = add_gradients(session, [y], handles)
    for i, (handle, gradient) in enumerate(zip(handles, gradients, strict=True)):
        node = steps.node.add(name=f"step{i}", op="AssignAddVariableOp", input=[handle, gradient])
        node.attr["dtype"].type = tf.float32.as_datatype_enum
    add_nodes(session, steps)
    (before,) = session.run([y], feeds)
    session.run([], feeds, [node.name for node in steps.node])
    (after,) = session.run([y], feeds)
    assert after.sum() > before.sum() + 0.1
    return session, after


def add_nodes(session, graph_def):
    """Their inputs may be nodes that the session has."""
    library = session.library
    for node in graph_def.node:
        description = library.NewOperation(session.graph, node.op.encode(), node.name.encode())
        for name in node.input:
            library.AddInput(description, session.output(name))
        library.checked("FinishOperation", description)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_fine_tuned_model(runnel, published, tmp_path, in_place):
    source = shutil.copytree(published, tmp_path / "source")
    folder = source if in_place else tmp_path / "tuned"
    session, expected = fine_tuned(runnel, source)
    call(session, "SaveModelLike", source, folder)
    assert_close(serve(runnel, folder, words=WORDS)["y"], expected)
    loaded = tf.saved_model.load(str(folder))
    assert_close(loaded.call(WORDS)["y"].numpy(), expected)
    old, new = (tf.train.list_variables(f"{m}/variables/variables") for m in (published, folder))
    assert old == new


def test_a_loaded_model_with_another_head(runnel, published, tmp_path):
    session, expected = fine_tuned(runnel, published)
    signature = signature_of(published)
    head = v1.NodeDef(name="head", op="Neg", input=[signature.outputs["y"].name])
    add_nodes(session, v1.GraphDef(node=[head]))
    inputs = {"words": signature.inputs["words"].name}
    save_model(session, inputs, {"minus": "head"}, tmp_path / "new", published)
    assert_close(serve(runnel, tmp_path / "new", words=WORDS)["minus"], -expected)


def test_a_sharded_v1_model_is_saved_again(runnel, tmp_path):
    expected = save_v1(tmp_path / "model", "saved_model_main_op")
    call(
        abi.Session(runnel, tmp_path / "model"),
        "SaveModelLike",
        tmp_path / "model",
        tmp_path / "copy",
    )
    assert_close(serve(runnel, tmp_path / "copy", x=V1_INPUT)["y"], expected[0])


def test_a_model_that_cannot_hold_new_values_is_refused(runnel, linear, tmp_path):
    save_model(linear, {"x": "x"}, {"y": "y"}, tmp_path)
    saved = saved_model_pb2.SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes())
    saved.meta_graphs[0].ClearField("saver_def")
    (tmp_path / "saved_model.pb").write_bytes(saved.SerializeToString())
    session = abi.Session(runnel, tmp_path)
    fails(
        FAILED_PRECONDITION, "no saver", lambda: call(session, "SaveModelLike", tmp_path, tmp_path)
    )


def test_what_only_another_meta_graph_uses_is_kept(runnel, linear, tmp_path):
    save_model(linear, {"x": "x"}, {"y": "y"}, tmp_path)
    call(linear, "SaveCheckpoint", tmp_path / "variables/variables")
    call(abi.Session(runnel, tmp_path), "SaveModelLike", tmp_path, tmp_path)
    assert tf.train.load_variable(f"{tmp_path}/variables/variables", "text") == [b"unused"]
    assert_close(serve(runnel, tmp_path, x=X)["y"], X @ f(3, 2) + f(2))


def test_the_source_must_be_the_loaded_model(linear, published, tmp_path):
    fails(
        FAILED_PRECONDITION,
        "not loaded",
        lambda: call(linear, "SaveModelLike", published, tmp_path),
    )


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_an_interrupted_save_leaves_a_whole_model(runnel, tensorflow, linear, tmp_path, fault):
    save_model(linear, {"x": "x"}, {"y": "y"}, tmp_path / "work/model")
    (old,) = linear.run(["y"], {"x": X})
    linear.run([], {}, ["double"])
    save_model(linear, {"x": "x"}, {"y": "y"}, tmp_path / "new")
    action = (
        "session, paths = abi.Session(library, folder / 'new'), ('new', 'work/model')\n"
        "paths = map(bytes, map(folder.joinpath, paths))\n"
        "library.checked('Runnel_SaveModelLike', session.handle, *paths)"
    )
    factors = []
    for state in interruptions(tmp_path, action, fault):
        (got,) = abi.Session(tensorflow, state / "model").run(["y"], {"x": X})
        factors.append(round(got[0, 0] / old[0, 0]))
        assert_close(got, old * np.float32(factors[-1]))
    assert factors == sorted(factors)
    assert set(factors) == {1, 2}


def test_the_training_example(runnel, tmp_path):
    lines = subprocess.check_output(
        [BUILD / "bin/examples/train", tmp_path], text=True
    ).splitlines()
    accuracies = [float(line.split()[-1]) for line in lines if line.startswith("step")]
    assert accuracies[0] < 0.6
    assert accuracies[-1] > 0.99
    angles = 3 * 1.5 + 2 * np.pi * np.arange(3) / 3
    points = 1.5 * np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)
    assert list(serve(runnel, tmp_path, point=points)["spiral"]) == [0, 1, 2]
    assert len(tf.saved_model.load(str(tmp_path)).variables) == 6
