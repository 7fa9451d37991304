"""runnel run on NumPy's files, JSON, images, sounds and values on the command line."""

import io
import json

import numpy as np
import pytest
import tensorflow as tf
from command import Command
from numpy.testing import assert_allclose, assert_array_equal

X = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


@pytest.fixture
def command(tmp_path):
    command = Command(tmp_path)
    command.echo(x=("float32", [None, 2, 3]))
    return command


@pytest.mark.parametrize("dtype", ["<f2", ">f8", ">i2", "u1", "u8", "f4"])
@pytest.mark.parametrize("order", "CF")
def test_npy_of_any_width_and_order(command, dtype, order):
    name = command.write("in.npy", X.astype(dtype, order))
    assert_array_equal(command.arrays(name, "--batch", 3)["x2"], X, strict=True)
    piped = command.arrays("-", "--batch", 3, stdin=(command.folder / name).read_bytes())
    assert_array_equal(piped["x2"], X, strict=True)


def test_fortran_order_in_several_blocks(command):
    large = np.arange(6 * 400_000, dtype=np.float32).reshape(-1, 2, 3)
    assert_array_equal(command.arrays(command.write("in.npy", large.copy("F")))["x2"], large)


@pytest.mark.parametrize(
    ("array", "dtype", "says"),
    [
        (
            np.float64([[1, 2], [3, 1e300]]),
            "float32",
            "[1,1]: 1e+300 is beyond the range of float32",
        ),
        (np.float32([1, 2, 2.5]), "int32", "element [2]: 2.5 is not a whole number"),
        (np.int64([2**31]), "int32", "element [0]: 2147483648 is beyond the range of int32"),
        (np.int8([-1]), "uint8", "element [0]: -1 is beyond the range of uint8"),
        (np.float64([2**63]), "int64", "is beyond the range of int64"),
        (np.int32([2**24 + 1]), "float32", "16777217 would change as float32"),
        (np.complex128([1, 1e300j]), "complex64", "element [1]: 0+1e+300j is beyond the range"),
        (np.complex64([1]), "float32", "holds complex64, but the model takes float32"),
        (np.array(["1"]), "float32", "holds string, but the model takes float32"),
        (np.array([{}]), "float32", "not objects or records"),
        (np.array([0], "datetime64[s]"), "int64", "has the NumPy type 'M8[s]'"),
    ],
)
def test_a_lossy_element_is_named(command, array, dtype, says):
    command.echo(x=(dtype, None))
    assert says in command.error(command.write("in.npy", array), "--batch", 1)


def test_round_allows_the_nearest_float(command):
    command.echo(x=("float32", [None]))
    assert command.arrays(command.write("in.npy", np.int32([2**24 + 1])), "--round")["x2"] == 2**24


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(command, save):
    save(command.folder / "only.npz", X)
    assert_array_equal(command.arrays("only.npz")["x2"], X)
    save(command.folder / "sets.npz", train=X + 1, test=X)
    assert_array_equal(command.arrays("x=sets.npz:test")["x2"], X)
    assert "Choose one as in NAME=sets.npz:ARRAY, from: train, test" in command.error("sets.npz")
    command.echo(x=("float32", [None, 2, 3]), k=("int32", []))
    save(command.folder / "both.npz", labels=[1], x=X, k=7)
    assert command.json("run", "model.pb", "both.npz") == {"x2": X.tolist(), "k2": 7}


def test_a_damaged_npz_is_noticed(command):
    file = io.BytesIO()
    np.savez(file, x=X)
    command.write("in.npz", file.getvalue().replace(X[-1].tobytes(), X[0].tobytes()))
    assert "CRC error" in command.error("in.npz")


ROWS = X.tolist()
RECORDS = [{"id": {"deep": [i]}, "x": row} for i, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS),
        "\ufeff" + json.dumps(ROWS, indent=2).replace("\n", "\r\n"),
        json.dumps({"note": "text", "x": ROWS}) + "\n\n",
        json.dumps(RECORDS),
        "\n\n".join(map(json.dumps, RECORDS)),
        "\n".join(map(json.dumps, ROWS)) + "\n",
        json.dumps({"signature_name": "serving_default", "instances": ROWS}),
        json.dumps({"instances": RECORDS, "more": 1}, indent=1),
        json.dumps({"inputs": ROWS}),
        json.dumps({"inputs": {"x": ROWS}}),
    ],
)
def test_json_in_any_form(command, text):
    assert_array_equal(command.arrays(command.write("in.json", text), "--batch", 3)["x2"], X)
    assert_array_equal(command.arrays("-", stdin=text.encode())["x2"], X)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[[1, 2],\n [3, 4.5]]", "'in.json', line 2: x[1][1] = '4.5' is not a whole number"),
        ('{"x": [[1, 2], [3]]}', "x[1] has 1 elements, but those before it have 2"),
        ('{"x": [[1], 2]}', "x[1] is not an array"),
        ('{"x": [1, [2]]}', "x[1] is an array"),
        ("[[1, null]]", "x[0][1] is null"),
        ('[[{"a": 1}]]', "x[0][0] is an object"),
        ('{"x": [1]}\n{"y": [2]}', "line 2: x[1] is missing"),
        ('[{"x": 1, "x": 2}]', "'x' is given twice"),
        ('{"y": 1}', "expected 'in.json' to have a key from: x"),
        ("[[1, 2]", "expected ',' or ']'"),
        ("[[1, 2", "the JSON is cut short"),
        ("[[1, 2],]", "no comma after the last"),
        ("[[1]] 2", "there is more after the end"),
        ("[" * 100_000, "is nested too deeply"),
        ("[1]\n[1, 2]\n", "differ in shape, as [1] and [2] do; --batch 1 runs them one at a time"),
    ],
    ids=range(15),
)
def test_a_fault_in_json_is_placed(command, text, says):
    command.echo(x=("int32", None))
    assert says in command.error(command.write("in.json", text))


@pytest.mark.parametrize(
    ("dtype", "shape", "value", "result"),
    [
        ("float32", [], "-1.5", -1.5),
        ("float32", [None, 3], "1,2,3", [[1, 2, 3]]),
        ("float32", [None, 1], "[1, 2]", [[1], [2]]),
        ("float32", [None], '[NaN, -Infinity, "Infinity"]', ["NaN", "-Infinity", "Infinity"]),
        ("int64", [None, None], "[[9007199254740993]]", [[9007199254740993]]),
        ("bool", [], "true", True),
        ("string", [None], "a, b", ["a, b"]),
        ("string", [], '"a=b.csv"', "a=b.csv"),
        ("string", [], '{"b64": "YQ=="}', "a"),
        ("string", [None], '["é", {"b64": "/+8A"}]', ["é", {"b64": "/+8A"}]),
    ],
)
def test_a_value_on_the_command_line(command, dtype, shape, value, result):
    command.echo(x=(dtype, shape))
    for arguments in (("-i", f"x={value}"), (value,)):
        assert command.json("run", "model.pb", *arguments) == {"x2": result}


@pytest.mark.parametrize("form", ["{}", "[{}]", '{{"x": [{}]}}'])
@pytest.mark.parametrize(
    ("value", "says"),
    [
        ("null", "is null"),
        ("1234", "is an object"),
        ("true", "is an object"),
        ('["YQ==", "Yg=="]', "is an object"),
        ('{"b64": "YQ=="}', "is an object"),
        ('"a+b?"', "line 1: 'a+b?' is not Base64"),
    ],
)
def test_only_base64_follows_b64(command, form, value, says):
    command.echo(x=("string", None))
    assert says in command.error(form.format(f'{{"b64": {value}}}'))


@pytest.mark.parametrize(
    ("value", "says"),
    [
        ('1,"2"5,3', """x[1] = '"2"5' is not a number"""),
        ("1,2,", "x[2] = '' is empty"),
        ("1,a" + "é" * 30, f"x[1] = 'a{'é' * 20}...' is not a number"),
    ],
)
def test_a_fault_on_the_command_line_is_quoted(command, value, says):
    command.echo(x=("float32", None))
    assert says in command.error(value)


def test_a_path_is_never_taken_for_text(command):
    command.echo(x=("string", []))
    assert "cannot read 'reviews.csv'" in command.error("reviews.csv")
    assert "may be a file or the text itself" in command.error(command.write("notes", "a\nb"))
    assert command.json("run", "model.pb", "x=@notes") == {"x2": "a\nb"}


def png(pixels):
    return tf.io.encode_png(pixels).numpy()


@pytest.mark.parametrize(
    ("dtype", "shape", "options", "expected"),
    [
        ("uint8", [None, None, None, 3], "", PIXELS[None]),
        ("int32", [None, None, 3], "", PIXELS),
        ("float32", [1, 6, 8, 3], "--pixels 0,255", PIXELS[None]),
        ("float32", [None, 3, 6, 8], "--pixels -1,1", PIXELS.transpose(2, 0, 1)[None] / 127.5 - 1),
        ("float64", [None, 144], "--pixels 0,1", PIXELS.reshape(1, -1) / 255),
        (
            "float32",
            [None, 9, 5, 3],
            "--pixels 0,255 --fit",
            lambda: tf.image.resize([PIXELS], [9, 5]),
        ),
        (
            "float32",
            [None, 6, 8],
            "--pixels 0,1 --fit",
            lambda: tf.image.rgb_to_grayscale([np.float32(PIXELS / 255)])[..., 0],
        ),
    ],
)
def test_an_image(command, dtype, shape, options, expected):
    command.echo(x=(dtype, shape))
    result = command.arrays(command.write("in.png", png(PIXELS)), *options.split())["x2"]
    expected = expected() if callable(expected) else expected
    assert result.shape == expected.shape
    assert_allclose(result, expected, rtol=1e-6, atol=1e-6)


def test_an_image_loses_nothing_unasked(command):
    opaque = np.dstack([PIXELS, np.full((6, 8), 255, np.uint8)])
    command.echo(x=("uint8", [6, 8, 3]))
    assert_array_equal(command.arrays(command.write("in.png", png(opaque)))["x2"], PIXELS)
    opaque[2, 5, 3] = 0
    assert "row 2, column 5 is transparent" in command.error(command.write("in.png", png(opaque)))
    assert "--fit resizes it" in command.error(command.write("in.png", png(PIXELS[1:])))
    deep = np.uint16(PIXELS) * 200
    assert "beyond the range of uint8" in command.error(command.write("in.png", png(deep)))
    command.echo(x=("float32", [6, 8, 3]))
    assert "--pixels 0,1" in command.error("in.png")
    assert_allclose(command.arrays("in.png", "--pixels", "0,1")["x2"], deep / 65535, rtol=1e-6)


def test_each_file_is_a_row(command):
    files = [tf.io.encode_jpeg(np.roll(PIXELS, i)).numpy() for i in range(5)]
    names = [command.write(f"photos/{i}.JPG", file) for i, file in enumerate(files)]
    command.write("photos/Thumbs.db", "")
    decoded = [tf.io.decode_jpeg(file) for file in files]
    for shape in ([None, 6, 8, 3], [1, 6, 8, 3], [None, None, None, 3], [None, None, 3]):
        command.echo(x=("uint8", shape))
        for arguments in (["photos"], ["x=photos/*.JPG"], names):
            results = command.arrays(*arguments)
            assert results["file"].astype(str).tolist() == names
            assert_array_equal(results["x2"], decoded)
    command.model(lambda x: {"size": tf.strings.length(x)}, x=("string", []))
    assert command.arrays("photos")["size"].tolist() == [len(file) for file in files]


def test_a_sound(command):
    samples = np.int16([[1, -2], [32767, -32768], [0, 5]])
    for channels, shape in ((1, [None, None]), (1, [None, 1]), (2, [None, 3, 2])):
        part = samples[:, :channels]
        command.write("in.wav", tf.audio.encode_wav(np.float32(part / 32768), 8000).numpy())
        for dtype, scale in (("float32", 32768), ("int16", 1)):
            command.echo(x=(dtype, shape))
            result = command.arrays("in.wav")["x2"]
            assert result.shape[0] == (3 if shape[1] == 1 else 1)
            assert_array_equal(result.ravel() * scale, part.ravel())
    command.echo(x=("float32", [None, None]))
    assert "it has 2 channels" in command.error("in.wav")
