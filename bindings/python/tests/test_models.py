import shutil

import numpy as np
import pytest
import runnel
import tensorflow as tf
from runnel import errors

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_it_answers_as_tensorflow_does_in_the_same_process(folder, model):
    theirs = tf.saved_model.load(str(folder))
    for name, inputs in {
        "serving_default": {"x": X, "n": np.int32(4)},
        "censor": {"text": np.array([b"room 101", b""], object)},
    }.items():
        expected = theirs.signatures[name](**{k: tf.constant(v) for k, v in inputs.items()})
        outputs = model.signatures[name](**inputs)
        assert outputs.keys() == expected.keys()
        for key, array in outputs.items():
            assert type(array) is np.ndarray
            assert array.dtype == expected[key].dtype.as_numpy_dtype
            np.testing.assert_array_equal(array, expected[key].numpy())


def test_signatures_describe_themselves(model):
    signature = model.signatures["serving_default"]
    assert signature.inputs["x"] == runnel.TensorSpec("float32", (None, 3), "serving_default_x:0")
    assert model.signatures["censor"].outputs["text"].shape is None
    assert "serving_default(n: int32 (), x: float32 (None, 3)) -> (next: " in repr(model)


def test_variables_keep_their_values_in_each_model(folder, model):
    model.signatures["assign"](5)
    assert model(x=X, n=0)["scaled"][0, 1] == 5
    assert runnel.load(folder)(x=X, n=0)["scaled"][0, 1] == 2


@pytest.mark.parametrize(
    ("positional", "named", "fault"),
    [
        ((), {"x": X}, "needs the input 'n'"),
        ((), {"x": X, "m": 1}, "has no input 'm'"),
        ((), {"x": X, "n": 1, "self": 1}, "has no input 'self'"),
        ((X, 1), {}, "takes its inputs by name"),
    ],
)
def test_wrong_names_are_type_errors(model, positional, named, fault):
    with pytest.raises(TypeError, match=f"'serving_default' {fault}. Its inputs are: n, x$"):
        model(*positional, **named)


def test_the_only_signature_is_the_default(save):
    double = (lambda x: {"y": 2 * x}, tf.TensorSpec([]))
    assert runnel.load(save(double=double))(3) == {"y": 6}
    with pytest.raises(errors.NotFoundError, match=r"\['a', 'b'\]"):
        runnel.load(save(a=double, b=double))(3)


def test_the_latest_of_numbered_versions_loads(save, tmp_path):
    for version in (9, 10):
        add = (lambda x, version=version: {"y": x + version}, tf.TensorSpec([]))
        shutil.copytree(save(add=add), tmp_path / str(version))
    assert runnel.load(tmp_path)(0) == {"y": 10}


def test_errors_have_the_runtimes_code_and_message(folder, model, tmp_path):
    with pytest.raises(errors.NotFoundError, match="absent") as failure:
        runnel.load(tmp_path / "absent")
    assert failure.value.code == "NOT_FOUND"
    with pytest.raises(errors.NotFoundError, match="train"):
        runnel.load(folder, tags="train")
    with pytest.raises(errors.NotFoundError, match=r"caf\\xe9"):
        runnel.load(b"caf\xe9")
    with pytest.raises(errors.UnimplementedError, match=r"model\.export"):
        runnel.load("mine.keras")
    with pytest.raises(errors.UnimplementedError, match="'s' is a sparse"):
        model.signatures["sparse"]([0, 1])
    with pytest.raises(errors.DeadlineExceededError):
        runnel.load(folder, timeout=0.2).signatures["count"](2**62)


def test_there_is_a_class_for_each_of_tensorflows_errors():
    theirs = {name for name in dir(tf.errors) if name.endswith("Error")}
    ours = {kind.__name__ for kind in runnel.Error.__subclasses__()}
    assert ours == theirs - {"OpError", "OperatorNotAllowedInGraphError"}


@pytest.mark.parametrize("options", [{"threads": -1}, {"timeout": 0}, {"timeout": float("nan")}])
def test_senseless_options_are_refused(folder, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        runnel.load(folder, **options)
