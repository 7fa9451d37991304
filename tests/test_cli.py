"""The runnel command: finding a model, and the command line."""

import os
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from conftest import BUILD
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


RUN, USAGE, MODEL, INPUT, OUTPUT = range(1, 6)


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        ("run absent", MODEL, "NOT_FOUND: cannot read 'absent': No such file"),
        ("run . -i x.npy", MODEL, "NOT_FOUND: expected saved_model.pb or saved_model.pbtxt in '.'"),
        ("run cut.pb", MODEL, "OUT_OF_RANGE: 'cut.pb' is truncated or corrupt"),
        ("run empty.pb", MODEL, "DATA_LOSS: 'empty.pb' has no nodes"),
        ("run typo.pbtxt", MODEL, "line 2: there is no field 'nam' here; did you mean 'name'?"),
        (
            "run model",
            INPUT,
            "INVALID_ARGUMENT: the input 'features', of float32 [?,3], is missing",
        ),
        ("run model -i feature=x.npy", USAGE, "did you mean 'features'?"),
        ("run model -i features=x.npy --fetch scald", USAGE, "did you mean 'scaled'?"),
        ("run model --signature ecoh", USAGE, "did you mean 'echo'?"),
        ("run graph.pb -i x.npy --fetch hiden", USAGE, "did you mean 'hidden'?"),
        ("run model -i wide.npy", INPUT, "to be float32 [?,3], but 'wide.npy' holds float32 [2,4]"),
        ("run model -i short.npy", INPUT, "'short.npy' is truncated"),
        ("run model -i absent.csv", INPUT, "NOT_FOUND: cannot read 'absent.csv'"),
        ("run model -i graph.pb", INPUT, "'graph.pb' is not an .npy, .npz, JSON, CSV, image or"),
        ("run model x.npy x.npy", INPUT, "the input 'features' is given twice"),
        ("run model -s odd -i 1", RUN, "Dawsn"),
        ("run model x.npy -o x.npy/out.npz", OUTPUT, "x.npy"),
        ("run model x.npy -o /dev/full", OUTPUT, "No space left"),
        ("run model x.npy -o out.xlsx", USAGE, "Choose with --format, from: text, csv"),
        ("run model x.npy --bach 2", USAGE, "no option '--bach'; did you mean '--batch'?"),
        ("run model x.npy --batch 0", USAGE, "expected --batch N|all, got '0'"),
        ("run", USAGE, "MODEL is required. See runnel run --help"),
        ("shwo model", USAGE, "no command 'shwo'; did you mean 'show'?"),
        ("bench model --shape 2,4", USAGE, "is [?,3], so it cannot have the shape [2,4]"),
        ("show model --draw graph.docx", USAGE, "expected --draw to name a .svg"),
    ],
)
def test_errors_name_the_cause(cli, folder, arguments, status, says):
    done = cli(*arguments.split(), cwd=folder)
    assert (done.returncode, done.stdout) == (status, "")
    assert says in done.stderr


def test_help_has_examples(cli):
    for command in ((), ("run",), ("show",), ("bench",), ("profile",), ("completion",)):
        done = cli(*command, "--help")
        assert done.returncode == 0
        assert "Examples:\n  " in done.stdout
    assert cli("--version").stdout.endswith(f", matching TensorFlow {tf.__version__}\n")
    assert cli().returncode == USAGE


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("pro", ["profile"]),
        ("run model --sig", ["--signature"]),
        ("run model -s ''", ["echo", "odd", "serving_default"]),
        ("run --threads 1 model --fetch s", ["same", "scaled"]),
        ("run model -i fea", ["features="]),
        ("run model --format js", ["json", "jsonl"]),
        ("run mod", []),
    ],
)
def test_bash_completes(folder, line, offered):
    script = f"""source <(runnel completion bash); COMP_WORDS=(runnel {line})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _runnel runnel; echo "${{COMPREPLY[@]}}" """
    environment = {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", script], capture_output=True, text=True, cwd=folder, env=environment
    )
    assert done.stdout.split() == offered
