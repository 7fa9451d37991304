"""Whole programs under mpirun: the C++ API, training, and ranks that fail or die."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ranks import BUILD, LOOPBACK, SHARED_MEMORY, TIMEOUT, command, mpirun

from tools import abi

TESTS = BUILD / "bin/mpi_tests"
TRAIN = BUILD / "bin/examples/data_parallel"


@pytest.mark.parametrize(
    ("ranks", "over", "host"),
    [
        (2, SHARED_MEMORY, ""),
        (4, LOOPBACK, ""),
        (2, LOOPBACK, "single"),
        (4, SHARED_MEMORY, "multiple"),
    ],
    ids=["2 in memory", "4 over TCP", "host with one thread", "host with threads"],
)
def test_the_cpp_api(tmp_path, ranks, over, host):
    job = mpirun(ranks, TESTS, "--gtest_brief=1", host, over=over, cwd=tmp_path)
    assert (job.returncode, job.stdout.count("[  PASSED  ]")) == (0, ranks), job.stdout + job.stderr


def train(ranks, steps, prefix):
    job = mpirun(ranks, TRAIN, steps, prefix)
    assert job.returncode == 0, job.stderr
    return variables_in(prefix)


def variables_in(prefix):
    reader = tf.train.load_checkpoint(str(prefix))
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


def test_ranks_reach_the_weights_of_one_process(tmp_path):
    alone, *together = (train(ranks, 20, tmp_path / str(ranks)) for ranks in (1, 2, 4))
    assert np.all(alone["first/bias"] != 0)
    for variables in together:
        assert variables.keys() == alone.keys()
        for name, value in alone.items():
            np.testing.assert_allclose(variables[name], value, 2e-5, 2e-6, err_msg=name)


@pytest.mark.parametrize("victim", [0, 1])
def test_training_goes_on_from_where_a_rank_was_killed(tmp_path, victim):
    program = command(2, TRAIN, 10**9, tmp_path / "broken", over=LOOPBACK)
    with subprocess.Popen(
        program,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as job:
        assert job.stdout.readline().startswith("step 100 on 2 ranks")
        children = [
            child
            for thread in Path(f"/proc/{job.pid}/task").iterdir()
            for child in (thread / "children").read_text().split()
        ]
        mark = f"OMPI_COMM_WORLD_RANK={victim}\0"
        (pid,) = (child for child in children if mark in Path(f"/proc/{child}/environ").read_text())
        os.kill(int(pid), signal.SIGKILL)
        printed, _ = job.communicate(timeout=TIMEOUT)
    assert job.returncode != 0
    assert f"process rank {victim} with PID" in printed
    steps = variables_in(tmp_path / "broken")["step"] + 50
    resumed, unbroken = (train(2, steps, tmp_path / name) for name in ("broken", "unbroken"))
    assert resumed["step"] == steps
    np.testing.assert_equal(resumed, unbroken)


def test_a_rank_that_exits_early_is_named():
    job = mpirun(1, TRAIN, 50, ":", "-n", 1, TRAIN, 10)
    assert job.returncode == 1
    assert "UNAVAILABLE" in job.stderr and "task 1 has deleted its session" in job.stderr


def test_mpi_is_loaded_only_when_asked_for(runnel, tmp_path):
    abi.Session(runnel, b"")
    assert "libmpi" not in Path("/proc/self/maps").read_text()
    alone = abi.Library(shutil.copy(runnel.path, tmp_path))
    with pytest.raises(abi.StatusError, match="cannot load the MPI plug-in.*make mpi"):
        abi.Session(alone, b"", target="mpi")


RUNNEL = BUILD / "bin/runnel"


@pytest.fixture
def scoring(tmp_path):
    """A model, and a table whose rows are numbered."""
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 2], "x")
        root = tf.debugging.check_numerics(tf.sqrt(x[:, 0]), "negative", "root")
        tf.strings.as_string(tf.cast(x[:, 1], tf.int32), name="text")
        tf.add(root, x[:, 1], "y")
    (tmp_path / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    (tmp_path / "rows.csv").write_text("".join(f"{i},{i % 7}\n" for i in range(30_000)))
    return tmp_path


@pytest.mark.parametrize(("ranks", "over"), [(2, SHARED_MEMORY), (4, LOOPBACK)], ids=["2", "4"])
def test_the_command_scores_a_file_in_order(scoring, cli, ranks, over):
    run = [RUNNEL, "run", "model.pb"]
    alone = cli(*run[1:], "rows.csv", "--format", "csv", cwd=scoring).stdout
    assert alone.count("\n") == 30_001
    job = mpirun(ranks, *run, "rows.csv", "-o", "out.csv", over=over, cwd=scoring)
    assert (job.returncode, job.stdout + job.stderr) == (0, "")
    assert (scoring / "out.csv").read_text() == alone
    with (scoring / "rows.csv").open() as rows:
        job = mpirun(
            ranks, *run, "-", "--format", "csv", "-b", 100, over=over, cwd=scoring, stdin=rows
        )
    assert (job.returncode, job.stdout) == (0, alone)


def test_the_command_names_the_rank_whose_batch_failed(scoring):
    (scoring / "rows.csv").write_text("1,1\n-1,1\n1,1\n")
    (scoring / "out.csv").write_text("old")
    before = set(scoring.iterdir())
    job = mpirun(2, RUNNEL, "run", "model.pb", "rows.csv", "-b", 1, "-o", "out.csv", cwd=scoring)
    assert job.returncode == 1
    assert job.stderr.count("task 1 failed: node 'root'") == 1
    assert (set(scoring.iterdir()), (scoring / "out.csv").read_text()) == (before, "old")


def test_ranks_with_commands_of_their_own(scoring):
    def run(*options):
        first, second = ([RUNNEL, "run", "model.pb", x, *options] for x in ("[[4,1]]", "[[81,1]]"))
        return mpirun(1, *first, ":", "-n", 1, *second, cwd=scoring)

    refused, apart = run(), run("--no-mpi", "-f", "y", "--format", "jsonl")
    assert refused.returncode == 2 and "rank 1 has another command line" in refused.stderr
    assert sorted(json.loads(line)["y"] for line in apart.stdout.splitlines()) == [3, 10]
