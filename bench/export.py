"""Writes each workload in the forms that the engines take, with TensorFlow's answer."""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from bench.workloads import WORKLOADS, Workload


def save_model(workload: Workload, folder: Path, xla: bool) -> None:
    """The batch size stays open, as in the models that people export."""
    specs = [
        tf.TensorSpec((None, *x.shape[1:]), x.dtype, f"x{i}") for i, x in enumerate(workload.inputs)
    ]
    module = tf.Module()
    module.state = list(workload.variables)
    function = tf.function(workload.function, jit_compile=xla)
    signature = tf.function(lambda *inputs: {"y": function(*inputs)}, input_signature=specs)
    tf.saved_model.save(module, str(folder), signature)
    saved = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    output = saved.meta_graphs[0].signature_def["serving_default"].outputs["y"]
    (folder / "fetch.txt").write_text(output.name)


def save_onnx(workload: Workload, path: Path) -> None:
    """With fixed shapes and frozen weights, which suits ONNX Runtime and OpenVINO best."""
    import tf2onnx

    specs = [tf.TensorSpec(x.shape, x.dtype, f"x{i}") for i, x in enumerate(workload.inputs)]
    function = tf.function(lambda *inputs: workload.function(*inputs))
    tf2onnx.convert.from_function(function, specs, opset=18, output_path=str(path))


def export(name: str, folder: Path) -> None:
    keras.utils.set_random_seed(0)
    workload = WORKLOADS[name]()
    save_model(workload, folder / "saved_model", xla=False)
    save_model(workload, folder / "saved_model_xla", xla=True)
    if not workload.trains:
        save_onnx(workload, folder / "model.onnx")
    # Last: a training step changes the weights, and this file marks the folder as complete.
    answer = workload.function(*map(tf.constant, workload.inputs))
    np.savez(folder / "data.npz", *workload.inputs, answer=answer)


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
