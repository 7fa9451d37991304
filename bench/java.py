"""Times the jar, after `make java`: python -m bench.java"""

import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

from bench.octave import save_tiny_model
from bench.timing import microseconds
from tools.java import Java


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home) / "model"
        save_tiny_model(folder)
        printed = Java(Path(home)).run(str(Path(__file__).with_name("Binding.java")), str(folder))
        model, x = tf.saved_model.load(str(folder)), np.ones((1, 4), np.float32)
        signature = model.signatures["serving_default"]
        python = microseconds(lambda: signature(x=x)["y"].numpy())

    print(f"{'TensorFlow in Python':34}{python:8.2f} us")
    copies: dict[str, float] = {}
    for group, name, figure in (line.split("\t") for line in printed.splitlines()):
        time = float(figure)
        if group == "call":
            print(f"{name:34}{time:8.2f} us{python / time:7.1f}x as fast")
        else:
            print(
                f"{name:34}{time / 1e3:8.2f} ms{time / copies.setdefault(group, time):7.2f}x a copy"
            )


if __name__ == "__main__":
    main()
