import tracemalloc

import numpy as np
import pytest
import runnel
import tensorflow as tf

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
NUMBERS = ["bool", *INTEGERS, *FLOATS]


@pytest.fixture(scope="module")
def through():
    """through(dtype, value) is what comes out of a graph that passes such a tensor on."""
    with tf.Graph().as_default() as graph:
        for name in [*NUMBERS, "string", "qint8"]:
            tf.identity(tf.compat.v1.placeholder(name, name=name), name=f"{name}_out")
    session = runnel.Session(graph.as_graph_def().SerializeToString())
    return lambda dtype, value: session.run(f"{dtype}_out", {dtype: value})


@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 4), (0,), (2, 0, 3), (1,) * 9])
@pytest.mark.parametrize("dtype", NUMBERS)
def test_numbers_come_back_whole(through, dtype, shape):
    value = np.random.default_rng(0).uniform(0, 100, shape).astype(dtype)
    np.testing.assert_array_equal(through(dtype, value), value, strict=True)


CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
UNALIGNED = np.frombuffer(b"\0" + CUBE.tobytes(), np.float32, offset=1)


@pytest.mark.parametrize(
    "value",
    [
        CUBE.T,
        CUBE[::-1, :, ::2],
        CUBE.astype(">f4"),
        CUBE.astype(float, order="F"),
        CUBE.astype(int),
        CUBE.astype(object),
        CUBE.tolist(),
        UNALIGNED,
        np.broadcast_to(np.float32(1), (2, 3)),
        memoryview(CUBE),
        tf.constant(CUBE),
        np.float32(2),
        True,
        [],
    ],
)
def test_any_layout_and_kind_of_array(through, value):
    expected = np.array(value, np.float32)
    np.testing.assert_array_equal(through("float32", value), expected, strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64", "complex128"])
def test_large_arrays_in_random_layouts(through, dtype):
    rng = np.random.default_rng(0)
    whole = rng.uniform(0, 100, (70, 90, 50)).astype(dtype)
    for _ in range(30):
        steps = tuple(slice(None, None, step) for step in rng.choice([1, 1, 2, -1, -2], 3))
        view = whole[steps].transpose(rng.permutation(3))
        for value in (view, np.broadcast_to(view[:, :1], view.shape)):
            assert np.array_equal(through(dtype, value), value)
    packed = np.zeros(whole.shape, [("tag", "u1"), ("number", dtype)])
    packed["number"] = whole
    assert np.array_equal(through(dtype, packed["number"]), whole)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("uint8", [0, 255]),
        ("int32", [2.0]),
        ("bool", [0, 1]),
        ("bfloat16", [1.5]),
        ("qint8", [-3]),
        ("int64", [2**53 + 1, 1.0]),
        ("int64", [np.uint64(2**63 - 1), -1]),
        ("uint64", [2**64 - 1, 0.0]),
        ("float32", [2**70]),
    ],
)
def test_numbers_that_fit_are_converted(through, dtype, value):
    assert through(dtype, value).tolist() == value


@pytest.mark.parametrize(
    ("dtype", "value", "cause"),
    [
        ("uint8", [1, 256], "cannot hold 256"),
        ("uint64", -1, "cannot hold -1"),
        ("int32", 2**31, "cannot hold 2147483648"),
        ("int64", 2.0**63, "cannot hold"),
        ("int64", [-(2**63) - 1, 1.0], "cannot hold"),
        ("int64", 2**70, "cannot hold"),
        ("float64", 10**400, "too large"),
        ("int32", [1.5], "cannot hold 1.5"),
        ("int32", float("nan"), "cannot hold nan"),
        ("bool", [2], "cannot hold 2"),
        ("float32", 1j, "got complex128"),
        ("float32", "1", "got <U1"),
        ("float32", None, "got object"),
        ("float32", [[1], [2, 3]], "not an array"),
        ("string", [b"a", 1], "got int"),
        ("string", [["a"], ["b", "c"]], "got list"),
    ],
)
def test_what_would_change_is_refused(through, dtype, value, cause):
    with pytest.raises(runnel.errors.InvalidArgumentError, match=f"'{dtype}'.*{cause}"):
        through(dtype, value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("naïve", "naïve".encode()),
        ([b"", b"\0a\0", b"\xff" * 100], [b"", b"\0a\0", b"\xff" * 100]),
        (np.array([["a", "bc"], ["d", "é"]]).T, [[b"a", b"d"], [b"bc", "é".encode()]]),
        (np.array([b"a", b"bc"]), [b"a", b"bc"]),
        (np.empty((2, 0), object), [[], []]),
    ],
)
def test_strings(through, value, expected):
    result = through("string", value)
    assert (result.dtype, result.tolist()) == (object, expected)


def test_numpy_copies_neither_an_input_nor_an_output(through):
    value = np.ones(1 << 20, np.float32)
    tracemalloc.start()
    through("float32", value)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < value.nbytes / 100


def test_each_output_is_the_callers_own(model):
    value = np.ones(1000, np.float32)
    outputs = model.signatures["same"](value)
    model.close()
    outputs["a"] += 1
    value -= 1
    assert (set(outputs["a"]), set(outputs["b"])) == ({2}, {1})
