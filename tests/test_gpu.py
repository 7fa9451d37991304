"""The CUDA plug-in. Each test runs on the emulator, and on a real GPU if there is one."""

import json
import os
import pickle
import subprocess
import sys

import gpu_cases
import pytest
from conftest import BUILD, LIBRARY, VISIBLE_GPUS

from tools import abi

DIGITS = abi.ROOT / "examples/digits/model"

pytestmark = pytest.mark.skipif(
    not (BUILD / "lib/runnel/librunnel-cuda.so").exists(), reason="run `make cuda` first"
)


def run(environment, *command):
    return subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)


def output_of(environment, *command):
    done = run(environment, *command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    return os.environ | {
        "LD_PRELOAD": str(BUILD / "emulator/libcuda.so.1"),
        "EMULATOR_CACHE": str(tmp_path_factory.mktemp("kernels")),
        "PYTHONPATH": str(abi.ROOT),
    }


@pytest.fixture(scope="module", params=["emulated", "real"])
def gpu(request, emulated):
    """The environment of a process that has a GPU."""
    if request.param == "emulated":
        return emulated
    environment = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"}
    environment |= VISIBLE_GPUS | {"PYTHONPATH": str(abi.ROOT)}
    if "GPU" not in output_of(environment, BUILD / "bin/examples/towers"):
        pytest.skip("there is no GPU")
    return environment


def test_devices_and_kernels(gpu):
    assert "[       OK ] Gpu.ConfigsChooseTheDevices" in output_of(gpu, BUILD / "bin/gpu_tests")


def test_a_card_without_clusters(emulated):
    only = "--gtest_filter=*Products/tf32_small:*Recurrences/tf32_small"
    older = emulated | {"EMULATOR_CAPABILITY": "80"}
    assert "PASSED  ] 2 tests" in output_of(older, BUILD / "bin/gpu_tests", only)


def test_a_card_that_is_too_old_is_not_listed(emulated):
    older = emulated | {"EMULATOR_CAPABILITY": "75"}
    assert "GPU" not in output_of(older, BUILD / "bin/examples/towers")


def test_the_table_of_ops(gpu, emulated, tmp_path):
    cases = gpu_cases.record(step=4 if gpu is emulated else 1)
    if gpu is emulated:
        cases.pop("linear_algebra/Cholesky", None)  # It has a matrix for cuSOLVER.
    (tmp_path / "cases").write_bytes(pickle.dumps(cases))
    replay = abi.ROOT / "tests/gpu_replay.py"
    processes = min(8, len(os.sched_getaffinity(0)))
    output_of(gpu, sys.executable, replay, LIBRARY, tmp_path / "cases", processes)


def test_towers_train_on_several_devices(gpu):
    *devices, weights = output_of(gpu, BUILD / "bin/examples/towers", 2).splitlines()
    assert devices[1].endswith("/device:GPU:1")
    assert weights == "weights 1.00 -2.00 3.00"


@pytest.mark.parametrize(
    ("options", "on_gpu"),
    [
        ([], True),
        (["--device", "gpu"], True),
        (["--device", "/device:GPU:0"], True),
        (["--device", "CPU"], False),
    ],
)
def test_the_command_takes_a_device(gpu, options, on_gpu):
    command = [BUILD / "bin/runnel", "profile", DIGITS, "--json", "--seconds", "0.01", *options]
    steps = json.loads(output_of(gpu, *command))["steps"]
    assert any(step["op"] == "_OnGpu" for step in steps) == on_gpu


def test_the_command_refuses_a_device_that_is_not_there(gpu):
    for environment, device, reason in [
        (gpu, "GPU:99", "there is no device '/device:GPU:99'"),
        (os.environ, "GPU", "there is no device '/device:GPU:0'"),
        (os.environ, "TPU", "CPU|GPU[:N]"),
    ]:
        done = run(environment, BUILD / "bin/runnel", "bench", DIGITS, "--device", device)
        assert done.returncode != 0 and reason in done.stderr
