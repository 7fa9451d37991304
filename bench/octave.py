"""Times the Octave package, after `make octave`: python -m bench.octave"""

import json
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

from bench.timing import microseconds
from tools.octave import Octave


def save_tiny_model(folder: Path) -> None:
    module = tf.Module()
    module.w = tf.Variable(np.arange(8, dtype=np.float32).reshape(4, 2))
    layer = tf.function(lambda x: {"y": tf.nn.relu(x @ module.w + 1)})
    tf.saved_model.save(module, str(folder), layer.get_concrete_function(tf.TensorSpec([None, 4])))


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home) / "model"
        save_tiny_model(folder)
        script = Path(__file__).with_suffix(".m").read_text()
        times = json.loads(Octave(Path(home)).run(script, MODEL=folder))
        model, x = tf.saved_model.load(str(folder)), np.ones((1, 4), np.float32)
        signature = model.signatures["serving_default"]
        python = microseconds(lambda: signature(x=x)["y"].numpy())

    print(f"{'A tiny model':28}{'us':>8}{'speed':>8}\n{'TensorFlow in Python':28}{python:8.1f}")
    for name, time in times["calls"].items():
        print(f"{name:28}{time * 1e6:8.1f}{python / time / 1e6:7.1f}x")
    print(f"\n{'100 MB':28}{'copy, ms':>8}{'in':>8}{'out':>8}")
    for name, (copy, inward, outward) in times["transfers"].items():
        print(f"{name:28}{copy * 1e3:8.1f}{inward / copy:7.2f}x{outward / copy:7.2f}x")


if __name__ == "__main__":
    main()
