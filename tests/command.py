"""Small graphs, and the runnel command on them."""

import json
import subprocess

import numpy as np
import tensorflow as tf
from conftest import BUILD
from oracle import v1

RUNNEL = BUILD / "bin/runnel"


class Command:
    """Works in one folder, where the graph is model.pb."""

    def __init__(self, folder):
        self.folder = folder

    def model(self, compute, **inputs):
        """Each input is a dtype and a shape. `compute` returns the outputs by name."""
        with tf.Graph().as_default() as graph:
            fed = [v1.placeholder(*spec, name=name) for name, spec in inputs.items()]
            for name, output in compute(*fed).items():
                tf.identity(output, name=name)
        self.write("model.pb", graph.as_graph_def().SerializeToString())

    def echo(self, **inputs):
        """The output of each input is named after it, with a 2."""
        self.model(lambda *xs: {f"{n}2": x for n, x in zip(inputs, xs, strict=True)}, **inputs)

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(contents, np.ndarray):
            np.save(path, contents)
        else:
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def __call__(self, *arguments, stdin=b"", **more):
        words = [RUNNEL, *map(str, arguments)]
        return subprocess.run(words, capture_output=True, cwd=self.folder, input=stdin, **more)

    def text(self, *arguments, **more):
        done = self(*arguments, **more)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def json(self, *arguments, **more):
        return json.loads(self.text(*arguments, "--json", **more), parse_constant=refuse)

    def arrays(self, *arguments, **more):
        assert self.text("run", "model.pb", *arguments, "-o", "out.npz", **more) == ""
        return dict(np.load(self.folder / "out.npz"))

    def error(self, *arguments, status=4, **more):
        done = self("run", "model.pb", *arguments, **more)
        assert (done.returncode, done.stdout) == (status, b""), done.stderr
        return done.stderr.decode()


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")
