"""runnel run on many rows, and the files that it writes."""

import json
import os
import pty
import select
import signal
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from command import RUNNEL, Command
from numpy.testing import assert_allclose, assert_array_equal
from oracle import v1

X = np.random.default_rng(0).random((5000, 2), np.float32)
ROWS = ("float32", [None, 2])


@pytest.fixture
def command(tmp_path):
    command = Command(tmp_path)
    command.model(lambda x: {"twice": 2 * x, "best": tf.argmax(x, 1)}, x=ROWS)
    command.write("x.npy", X)
    return command


@pytest.mark.parametrize("batch", [(), ("--batch", 700), ("--batch", "all")])
def test_batches_join_in_every_format(command, batch):
    def run(*arguments):
        return command.text("run", "model.pb", "x.npy", *batch, *arguments)

    table = np.column_stack([2 * X, X.argmax(1)])
    lines = run("--format", "csv").splitlines()
    assert lines[0] == "twice[0],twice[1],best"
    assert_array_equal(np.loadtxt(lines[1:], np.float32, delimiter=","), table)
    run("-o", "out.TSV")
    assert (command.folder / "out.TSV").read_text().replace("\t", ",").splitlines() == lines
    whole = json.loads(run("--json"))
    assert_array_equal(np.float32(np.column_stack(list(whole.values()))), table)
    records = [json.loads(line) for line in run("--format", "jsonl").splitlines()]
    assert {name: [record[name] for record in records] for name in whole} == whole
    assert_array_equal(command.arrays("x.npy", *batch)["twice"], 2 * X)
    run("-o", "new/out.npy", "--fetch", "best")
    assert_array_equal(np.load(command.folder / "new/out.npy"), X.argmax(1))
    ends = [*X[:3].argmax(1), "...", *X[-3:].argmax(1)]
    assert run("--fetch", "best") == f"best: int64 [5000]\n[{' '.join(map(str, ends))}]\n"


def test_strings_widen_from_batch_to_batch(command):
    words = np.array(["x" * (i // 100) for i in range(30_000)], "S")
    command.echo(x=("string", [None]))
    assert_array_equal(command.arrays(command.write("in.npy", words))["x2"], words)


@pytest.mark.parametrize(
    "compute",
    [
        lambda x: tf.reduce_sum(x, 0),
        lambda x: x - tf.reduce_mean(x, 0),
        lambda x: tf.cumsum(tf.cast(x * 9, tf.int32)),
        lambda x: tf.cumsum(tf.cast(x * 9, tf.int32), reverse=True),
        lambda x: tf.pad(x[1:], [[0, 1], [0, 0]]),
        lambda x: tf.roll(x, 1, 0),
        lambda x: tf.reshape(x, [2, 5000]),
        lambda x: tf.range(tf.shape(x)[0]),
    ],
)
def test_rows_that_depend_on_others_run_at_once(command, compute):
    command.model(lambda x: {"y": compute(x)}, x=ROWS)
    assert_allclose(command.arrays("x.npy")["y"], compute(X), rtol=1e-5, atol=1e-5)


def test_the_trial_leaves_no_state_behind(command):
    def shifted(x):
        return {"y": x + tf.random.uniform([], seed=1)}

    command.model(shifted, x=ROWS)
    assert_array_equal(command.arrays("x.npy")["y"], command.arrays("x.npy", "-b", "all")["y"])


def test_a_dependence_that_shows_late_is_an_error(command):
    command.model(lambda x: {"y": tf.cumsum(x)}, x=ROWS)
    command.write("late.npy", np.concatenate([0 * X[:2000], X]))
    assert "a row of 'y' depends on other rows" in command.error("late.npy", status=1)


def test_a_given_size_is_obeyed(command):
    command.model(lambda x: {"y": tf.cumsum(x), "all": tf.reduce_sum(x)}, x=("int32", [None]))
    assert command.arrays("[1,1,1,1,1]", "-b", 2, "-f", "y")["y"].tolist() == [1, 2, 1, 2, 1]
    assert "'all' is [] for 2 rows" in command.error("[1,1,1]", "-b", 2, status=1)
    assert "no rows in common" in command.error("[1,1]", "--format", "csv", status=5)


def test_a_model_of_one_row_takes_many(command):
    command.model(lambda x, k: {"y": tf.reduce_sum(x * k)}, x=("int32", [1, 2]), k=("int32", [1]))
    assert command.arrays("x=[[1,2],[3,4]]", "k=[10]")["y"].tolist() == [30, 70]


def test_inputs_of_other_lengths(command):
    command.model(lambda x, i: {"y": tf.gather(x, i)}, x=ROWS, i=("int32", [None]))
    for count in (3, 3000, 9000):
        indices = np.arange(count)[::-1] % len(X)
        results = command.arrays("x=x.npy", "i=" + command.write("i.npy", indices))
        assert_array_equal(results["y"], X[indices])
    command.model(lambda a, b: {"y": a + b}, a=ROWS, b=ROWS)
    says = command.error("a=x.npy", "b=" + command.write("b.npy", X[:4096]))
    assert "'b.npy' has 4096 rows, but 'x.npy' has more" in says


def test_memory_does_not_grow_with_the_rows(command):
    """On one thread the command needs a few MB, and the file and each result have 24."""
    command.write("in.csv", "0.12345,0.12345\n" * 1_500_000)
    for output in ("out.npz", "out.json"):
        limited = f"ulimit -d 16000; exec {RUNNEL} run model.pb in.csv --threads 1 -o {output}"
        subprocess.run(["bash", "-c", limited], cwd=command.folder, check=True)
    assert np.load(command.folder / "out.npz")["twice"].shape == (1_500_000, 2)


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.npz"])
def test_a_failed_run_leaves_the_old_output(command, name):
    command.write(name, "old")
    command.write("in.csv", "1,2\n" * 50_000 + "1,?\n")
    before = set(command.folder.iterdir())
    assert "line 50001" in command.error("in.csv", "-o", name)
    assert (command.folder / name).read_text() == "old"
    assert set(command.folder.iterdir()) == before


def test_a_missing_temporary_folder_is_named(command):
    command.write("x.npy", np.tile(X, (20, 1)))
    says = command.error("x.npy", "--json", status=5, env={"TMPDIR": "absent"})
    assert "NOT_FOUND: cannot make a file in 'absent': No such file or directory" in says


def test_a_terminal_shows_progress_and_an_interruption_leaves_nothing(command):
    command.write("out.csv", "old")
    before = set(command.folder.iterdir())
    screen, terminal = pty.openpty()
    words = [RUNNEL, "run", "model.pb", "-", "-o", "out.csv"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=terminal, cwd=command.folder) as run:
        shown = b""
        for _ in range(1000):
            run.stdin.write(b"1,2\n" * 40_000)
            if select.select([screen], [], [], 0.02)[0]:
                shown = os.read(screen, 1000)
                break
        run.terminate()
        assert run.wait() == -signal.SIGTERM
    assert b" rows, " in shown
    assert (command.folder / "out.csv").read_text() == "old"
    assert set(command.folder.iterdir()) == before


def test_strings_stay_text(command):
    texts = ["=1+1", "@a", "'-a", "-5", 'a,"b"', "\x1b[2J\x9b", ""]
    with tf.Graph().as_default() as graph:
        v1.constant(texts)
    definition = graph.as_graph_def()
    definition.node[0].name = '=a,"b\x1b'
    command.write("model.pb", definition.SerializeToString())
    assert command.text("run", "model.pb", "--format", "csv").split("\n") == [
        *['"\'=a,""b\x1b"', "'=1+1", "'@a", "''-a", "-5"],
        *['"a,""b"""', "\x1b[2J\x9b", '""', ""],
    ]
    as_json = command.text("run", "model.pb", "--json")
    assert json.loads(as_json) == {'=a,"b\x1b': texts}
    assert as_json.strip().isprintable()
