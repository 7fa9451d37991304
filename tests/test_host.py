"""A host's settings are left alone and change no result, and it may end with a session alive."""

import os
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from conftest import BUILD, LIBRARY
from oracle import PLAIN, v1


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with tf.Graph().as_default() as graph:
        text = v1.placeholder_with_default(["1.5", "0.1", "-2.5e3", "1e50", "nan"], [None])
        numbers = tf.strings.to_number(text)
        cells = tf.io.decode_csv("0.3,2.25", [0.0, tf.constant(0, tf.float64)])
        parts = [
            tf.strings.as_string(numbers / 3, precision=9),
            tf.strings.as_string(numbers / 0.0, shortest=True),
            tf.strings.as_string(tf.cast(numbers, tf.float64) / 7, scientific=True),
            [tf.strings.format("{} {}", cells), tf.strings.upper("éi", "utf-8")],
        ]
        answer = tf.identity(
            tf.strings.reduce_join(tf.concat(parts, 0), separator=" "), name="text"
        )
        square = tf.random.uniform([300, 300])
        tf.matmul(square, tf.math.log(square - np.float32(0.5)), name="work")
        with v1.Session(config=PLAIN) as session:
            expected = session.run(answer)
    path = tmp_path_factory.mktemp("host") / "graph.pb"
    path.write_bytes(graph.as_graph_def().SerializeToString())
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", path.with_name("comma")], check=True)
    return path, expected.decode()


@pytest.mark.parametrize("ending", ["unload", "exit"])
@pytest.mark.parametrize(("locale", "point"), [("C", "."), ("comma", ",")])
def test_a_host(model, locale, point, ending):
    path, expected = model
    done = subprocess.run(
        [BUILD / "bin/host", LIBRARY, path, ending],
        env=os.environ | {"LOCPATH": f"{path.parent}:/usr/lib/locale", "LC_ALL": locale},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{point} {expected}\n", "")
