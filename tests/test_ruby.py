"""Installs the gem outside the checkout, and runs its tests there."""

import os
import shutil
import subprocess

import tensorflow as tf
from conftest import BUILD
from from_source import foreign_libraries
from tensorflow.core.protobuf import saved_model_pb2

from tools import abi

BINDING = abi.ROOT / "bindings/ruby"


def write_fixtures(folder):
    module = tf.Module()
    module.scale = tf.Variable(2.0)
    module.serve = tf.function(
        lambda x, text: {"y": x * module.scale, "text": text + "!"},
        input_signature=[
            tf.TensorSpec([None], name="x"),
            tf.TensorSpec([], tf.string, name="text"),
        ],
        autograph=False,
    )
    tf.saved_model.save(module, str(folder / "model"), module.serve)
    saved = saved_model_pb2.SavedModel.FromString((folder / "model/saved_model.pb").read_bytes())
    # As a model that was exported for training has it.
    train = saved.meta_graphs[0].signature_def["__saved_model_train_op"]
    train.outputs["__saved_model_train_op"].name = "NoOp"
    (folder / "model/saved_model.pb").write_bytes(saved.SerializeToString())
    square = tf.function(lambda x: x * x, autograph=False).get_concrete_function(tf.TensorSpec([]))
    definition = square.function_def
    definition.signature.name = "square"
    (folder / "square.pb").write_bytes(definition.SerializeToString())
    shutil.copytree(abi.ROOT / "examples/digits", folder / "examples/digits")


def test_the_installed_gem(tmp_path, runnel):
    write_fixtures(tmp_path)
    ops = runnel.ops()
    # The empty entry stands for the system's gems.
    env = {"GEM_PATH": f"{tmp_path}/gems:", "FIXTURES": str(tmp_path), "OP_COUNT": str(len(ops))}

    def run(*command):
        subprocess.run(command, cwd=tmp_path, env=os.environ | env, check=True)

    run("ruby", BINDING / "package/build.rb", BUILD, BUILD / "dist")
    (gem,) = (BUILD / "dist").glob("runnel-*.gem")
    run("gem", "install", "--local", "--no-document", "--ignore-dependencies", "-i", "gems", gem)
    assert foreign_libraries(tmp_path / "gems") == set()
    shutil.copytree(BINDING / "test", tmp_path / "test")
    run(
        "ruby", "-w", "-rminitest/autorun", "-rtensorflow", "-e", 'Dir["./test/*"].each { load _1 }'
    )
