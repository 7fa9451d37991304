"""Installs the Octave package, and runs its tests and the examples of its page."""

import re

import pytest
import tensorflow as tf

from tools import abi
from tools.octave import Octave

TESTS = sorted((abi.ROOT / "bindings/octave/tests").glob("*.tst"))


def save_model(folder):
    def signature(function, *specs):
        return tf.function(function).get_concrete_function(*specs)

    module = tf.Module()
    module.scale = tf.Variable(2.0)
    signatures = {
        "serving_default": signature(
            lambda x, n: {"scaled": x * module.scale, "next": n + 1},
            tf.TensorSpec([None, 3]),
            tf.TensorSpec([], tf.int32),
        ),
        "words": signature(
            lambda text: {"upper": tf.strings.upper(text), "length": tf.strings.length(text)},
            tf.TensorSpec([None], tf.string),
        ),
        "sparse": signature(lambda x: {"s": tf.sparse.from_dense(x)}, tf.TensorSpec([2])),
    }
    tf.saved_model.save(module, str(folder), signatures)


@pytest.fixture(scope="module")
def octave(tmp_path_factory):
    home = tmp_path_factory.mktemp("octave")
    (home / "examples").symlink_to(abi.ROOT / "examples")
    save_model(home / "model")
    return Octave(home)


@pytest.mark.parametrize("file", TESTS, ids=lambda file: file.stem)
def test_in_octave(octave, file):
    octave.run(
        '[passed, count] = test (getenv ("FILE"), "quiet", stdout);'
        "assert (count > 0 && passed == count);",
        FILE=file,
    )


def test_the_examples_give_what_their_comments_say(octave):
    page = (abi.ROOT / "docs/octave.md").read_text()
    code = "".join(re.findall(r"```octave\n(.*?)```", page, re.S))
    checked, count = re.subn(r"^(.+?) +# => (.+)$", r"assert (\1, \2, 1e-4);", code, flags=re.M)
    assert count > 0
    assert (abi.ROOT / re.search(r"pkg install (\S+)'", page)[1]).exists()
    octave.run(checked)


def test_objects_outlive_clearing_functions_and_are_left_at_exit(octave):
    printed = octave.run(
        't = TF_Tensor (7); m = TF_Model ("model"); f = m.signature (); clear -f;'
        'disp (t.value () + f ("x", [1 2 3], "n", 1).next)'
    )
    assert printed == "9\n"
