"""The runnel command."""

import shutil

import numpy as np
import pytest
import tensorflow as tf
from oracle import assert_close, f, v1

X = f(2, 3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    for version, scale in (("9", 1.0), ("10", 2.0)):
        module = tf.Module()
        module.scale = tf.Variable(scale)
        main = tf.function(
            lambda features, m=module: {
                "scaled": features * m.scale,
                "total": tf.reduce_sum(features),
            }
        )
        echo = tf.function(lambda text: {"same": text})
        odd = tf.function(lambda x: {"y": tf.math.special.dawsn(x)})
        signatures = {
            "serving_default": main.get_concrete_function(
                tf.TensorSpec([None, 3], name="features")
            ),
            "echo": echo.get_concrete_function(tf.TensorSpec([None], tf.string, "text")),
            "odd": odd.get_concrete_function(tf.TensorSpec([], name="x")),
        }
        tf.saved_model.save(module, str(folder / "model" / version), signatures)
    with tf.Graph().as_default() as graph:
        hidden = tf.multiply(v1.placeholder(tf.float32, [None, 3], name="x"), 2, name="hidden")
        tf.negative(hidden, name="y")
    tf.io.write_graph(graph, str(folder), "graph.pb", as_text=False)
    tf.io.write_graph(graph, str(folder), "graph.pbtxt")
    np.save(folder / "x.npy", X)
    np.save(folder / "double.npy", X.astype(np.float64))
    np.save(folder / "wide.npy", f(2, 4))
    (folder / "short.npy").write_bytes((folder / "x.npy").read_bytes()[:-4])
    (folder / "typo.pbtxt").write_text('node {\n  nam: "x"\n}')
    (folder / "cut.pb").write_bytes((folder / "graph.pb").read_bytes()[:50])
    (folder / "empty.pb").touch()
    return folder


@pytest.fixture
def saved(cli, folder, tmp_path):
    def run(*arguments):
        done = cli("run", *arguments, "-o", tmp_path / "out.npz", cwd=folder)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        return dict(np.load(tmp_path / "out.npz"))

    return run


@pytest.mark.parametrize("model", ["model/10", "model/10/", "model/10/saved_model.pb", "model"])
def test_run_finds_the_saved_model(saved, model):
    results = saved(model, "-i", "features=x.npy")
    assert list(results) == ["scaled", "total"]
    assert_close(results["scaled"], X * 2)
    assert_close(results["total"], X.sum())


@pytest.mark.parametrize("model", ["graph.pb", "graph.pbtxt"])
def test_run_a_graph(saved, model):
    assert_close(saved(model, "-i", "x.npy")["y"], -2 * X)
    assert_close(saved(model, "-i", "x:0=x.npy", "--fetch", "hidden:0")["hidden:0"], 2 * X)


@pytest.mark.parametrize(
    "retype",
    [
        lambda t: "\ufeff" + t,
        lambda t: t.replace("\n", "\r\n"),
        lambda t: "# A title\n\n" + t.replace("\n", " "),
    ],
)
def test_text_as_editors_save_it(saved, folder, tmp_path, retype):
    (tmp_path / "G.PBTXT").write_bytes(retype((folder / "graph.pbtxt").read_text()).encode())
    assert_close(saved(tmp_path / "G.PBTXT", "-i", "x.npy")["y"], -2 * X)


@pytest.mark.parametrize("array", [np.asfortranarray(X), X.astype(">f4")])
def test_npy_in_any_order(saved, tmp_path, array):
    np.save(tmp_path / "in.npy", array)
    assert_close(saved("graph.pb", "-i", f"x={tmp_path}/in.npy")["y"], -2 * X)


def test_text_goes_in_and_out(saved, tmp_path):
    np.save(tmp_path / "in.npy", np.array(["é", "", "long " * 9]))
    same = saved("model", "--signature", "echo", "-i", f"text={tmp_path}/in.npy")["same"]
    assert [text.decode() for text in same] == ["é", "", "long " * 9]


def test_run_prints(cli, folder, tmp_path):
    np.save(tmp_path / "in.npy", np.float32([[1, 2, 3], [0.25, 0, -1]]))
    done = cli("run", "-i", tmp_path / "in.npy", folder / "model")
    assert done.stdout == "scaled: float32 [2,3]\n[[2 4 6]\n [0.5 0 -2]]\ntotal: float32 []\n5.25\n"


def test_show(cli, folder):
    shown = " ".join(cli("show", folder / "model").stdout.split())
    assert (
        "signature serving_default input features float32 [?,3] (serving_default_features:0)"
        " output scaled float32 [?,3]" in shown
    )
    assert shown.count("lacks") == 1
    assert "needs ops that Runnel lacks: Dawsn signature serving_default" in shown
    assert " ".join(cli("show", folder / "graph.pb").stdout.split()).endswith(
        "input x float32 [?,3] output y float32 [?,3]"
    )


def test_names_cannot_drive_the_terminal(cli, tmp_path):
    (tmp_path / "g.pbtxt").write_text(r'node {name: "a\033[2J" op: "b\033"}')
    for done in (cli("show", tmp_path / "g.pbtxt"), cli("run", tmp_path / "g.pbtxt")):
        assert r"a\x1b[2J" in done.stdout + done.stderr
        assert "\x1b" not in done.stdout + done.stderr


def test_profile_lists_the_fused_steps(cli, folder):
    assert "_Map(Mul Neg) [2,3]" in cli("profile", "graph.pb", "-i", "x.npy", cwd=folder).stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("absent", "NOT_FOUND: cannot read 'absent': No such file"),
        (". -i x.npy", "NOT_FOUND: expected saved_model.pb or saved_model.pbtxt in '.'"),
        ("cut.pb", "OUT_OF_RANGE: 'cut.pb' is truncated or corrupt"),
        ("empty.pb", "DATA_LOSS: 'empty.pb' has no nodes"),
        ("typo.pbtxt", "'typo.pbtxt', line 2: there is no field 'nam' here; did you mean 'name'?"),
        ("model", "INVALID_ARGUMENT: the input 'features', of float32 [?,3], is missing"),
        ("model -i feature=x.npy", "did you mean 'features'?"),
        ("model -i features=x.npy --fetch scald", "did you mean 'scaled'?"),
        ("model --signature ecoh", "did you mean 'echo'?"),
        ("graph.pb -i x.npy --fetch hiden", "did you mean 'hidden'?"),
        ("model -i double.npy", "to be float32 [?,3], but 'double.npy' holds float64 [2,3]"),
        ("model -i wide.npy", "to be float32 [?,3], but 'wide.npy' holds float32 [2,4]"),
        ("model -i short.npy", "'short.npy' is truncated"),
        ("model -i graph.pb", "'graph.pb' is not an .npy file"),
        ("model -i x.npy -o absent/out.npz", "cannot write 'absent/out.npz'"),
    ],
)
def test_errors_name_the_cause(cli, folder, arguments, says):
    done = cli("run", *arguments.split(), cwd=folder)
    assert (done.returncode, done.stdout) == (1, "")
    assert says in done.stderr


def test_a_failed_run_leaves_the_old_output(cli, folder, tmp_path):
    shutil.copy(folder / "x.npy", tmp_path / "out.npz")
    assert (
        cli("run", "model", "-i", "wide.npy", "-o", tmp_path / "out.npz", cwd=folder).returncode
        == 1
    )
    assert (tmp_path / "out.npz").read_bytes() == (folder / "x.npy").read_bytes()
