"""Each engine behind one interface: load a workload, give its first answer, then run it again."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from tools import abi

Loaded = tuple[np.ndarray, Callable[[], object]]
Inputs = list[np.ndarray]

RUNNEL = abi.ROOT / "build/lib/libtensorflow.so.2"
CORES = len(os.sched_getaffinity(0))
# A ConfigProto with inter_op_parallelism_threads = -1.
ON_CALLERS_THREAD = bytes([0x28, *[0xFF] * 9, 0x01])


def through_c_abi(library: Path, config: bytes, model: str, folder: Path, inputs: Inputs) -> Loaded:
    session = abi.Session(abi.Library(library), folder / model, config)
    fetch = (folder / model / "fetch.txt").read_text()
    feeds = {f"serving_default_x{i}": x for i, x in enumerate(inputs)}
    return session.run([fetch], feeds)[0], session.bind(fetch, feeds)


def tensorflow(config: bytes, model: str, onednn: bool, folder: Path, inputs: Inputs) -> Loaded:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(onednn))
    return through_c_abi(abi.tensorflow_library(), config, model, folder, inputs)


def onnx_runtime(threads: int, folder: Path, inputs: Inputs) -> Loaded:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    binding = session.io_binding()
    for i, x in enumerate(inputs):
        binding.bind_cpu_input(f"x{i}", x)
    binding.bind_output(session.get_outputs()[0].name)
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()[0], partial(session.run_with_iobinding, binding)


def open_vino(threads: int, folder: Path, inputs: Inputs) -> Loaded:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Reports nothing then.
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = (
        openvino.Core().compile_model(folder / "model.onnx", "CPU", settings).create_infer_request()
    )
    answer = request.infer(inputs)[0]
    # The native method, past a Python wrapper that would convert the inputs again.
    return answer, partial(super(openvino.InferRequest, request).infer, {}, True, False)


# By family, and then by setting. "TensorFlow/default" is what a user gets without tuning.
ENGINES: dict[str, Callable[[Path, Inputs], Loaded]] = {
    "Runnel/default": partial(through_c_abi, RUNNEL, b"", "saved_model"),
    "TensorFlow/default": partial(tensorflow, b"", "saved_model", True),
    "TensorFlow/inline": partial(tensorflow, ON_CALLERS_THREAD, "saved_model", True),
    "TensorFlow/eigen": partial(tensorflow, ON_CALLERS_THREAD, "saved_model", False),
    "XLA/inline": partial(tensorflow, ON_CALLERS_THREAD, "saved_model_xla", True),
    "ONNX Runtime/all": partial(onnx_runtime, CORES),
    "ONNX Runtime/one": partial(onnx_runtime, 1),
    "OpenVINO/all": partial(open_vino, CORES),
    "OpenVINO/one": partial(open_vino, 1),
}
