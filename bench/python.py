"""Times the installed Python package beside its peers' own Python calls: python -m bench.python"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import runnel
import tensorflow as tf

from bench.export import save_model, save_onnx
from bench.timing import microseconds
from bench.workloads import WORKLOADS, Workload

FIRST_ANSWER = {
    "Runnel": "import runnel; runnel.load('model')(x0=x)",
    "TensorFlow": "import tensorflow as tf; model = tf.saved_model.load('model'); "
    "model.signatures['serving_default'](x0=tf.constant(x))",
    "ONNX Runtime": "import onnxruntime; "
    "onnxruntime.InferenceSession('model.onnx').run(None, {'x0': x})",
}


def calls(workload: Workload, folder: Path) -> dict[str, Callable[[], Any]]:
    """Each goes from arrays to an array, as a user would write it."""
    save_model(workload, folder / "model", xla=False)
    save_onnx(workload, folder / "model.onnx")
    inputs = {f"x{i}": x for i, x in enumerate(workload.inputs)}
    ours = runnel.load(folder / "model")
    loaded = tf.saved_model.load(str(folder / "model"))
    onnx = onnxruntime.InferenceSession(folder / "model.onnx")

    def tensorflow() -> Any:
        tensors = {name: tf.constant(x) for name, x in inputs.items()}
        return loaded.signatures["serving_default"](**tensors)["y"].numpy()

    return {
        "Runnel": lambda: ours(**inputs)["y"],
        "TensorFlow": tensorflow,
        "ONNX Runtime": lambda: onnx.run(None, inputs)[0],
    }


def first_answer(code: str, folder: Path) -> float:
    start = time.perf_counter()
    program = f"import numpy; x = numpy.load('x.npy'); {code}"
    subprocess.run([sys.executable, "-c", program], cwd=folder, check=True, capture_output=True)
    return (time.perf_counter() - start) * 1e6


def show(title: str, times: list[float]) -> None:
    print(f"{title:28}" + "".join(f"{time:16,.1f}" for time in times), flush=True)


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    large = np.ones((25_000, 1000), np.float32)
    workloads = {
        "x + 1, of 3 floats": Workload(lambda x: x + 1, [], [np.ones((1, 3), np.float32)]),
        "perceptron_b1": WORKLOADS["perceptron_b1"](),
        "100 MB in and out": Workload(tf.identity, [], [large]),
    }
    print(f"{'microseconds':28}" + "".join(f"{name:>16}" for name in FIRST_ANSWER))
    for title, workload in workloads.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            engines = calls(workload, folder)
            for call in engines.values():
                np.testing.assert_allclose(call(), engines["TensorFlow"](), 1e-3, 1e-5)
            show(title, [microseconds(call) for call in engines.values()])
            if title == "perceptron_b1":
                np.save(folder / "x.npy", workload.inputs[0])
                starts = [partial(first_answer, code, folder) for code in FIRST_ANSWER.values()]
                show("  from starting Python", [min(start(), start(), start()) for start in starts])
            if workload.inputs[0] is large:
                ours = runnel.load(folder / "model")
                show(
                    "  from Fortran order", [microseconds(partial(ours, np.asfortranarray(large)))]
                )
                show("  from float64", [microseconds(partial(ours, large.astype(float)))])
                show("  a plain copy", [microseconds(large.copy)])


if __name__ == "__main__":
    main()
