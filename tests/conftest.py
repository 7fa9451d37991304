import os
import shutil
import subprocess
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

from tools import abi

# Only test_gpu.py uses the machine's GPUs.
VISIBLE_GPUS = {k: v for k, v in os.environ.items() if k == "CUDA_VISIBLE_DEVICES"}
os.environ["CUDA_VISIBLE_DEVICES"] = ""

BUILD = abi.ROOT / os.environ.get("RUNNEL_BUILD", "build")
LIBRARY = BUILD / "lib/libtensorflow.so.2"


def instruction_sets():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {
        "baseline": set(),
        "avx2": {"avx2", "fma"},
        "avx512": {"avx512vl", "avx512dq", "avx512bw"},
    }
    return [name for name, needed in needs.items() if needed <= flags]


@pytest.fixture(scope="session", autouse=True)
def scratch_is_open_to_models(tmp_path_factory):
    os.environ["RUNNEL_ALLOW_PATHS"] = str(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="session")
def runnel():
    return abi.Library(LIBRARY)


@pytest.fixture(scope="session")
def every_isa(tmp_path_factory):
    """A copy of the library for each instruction set that this machine has."""
    libraries = {}
    for name in instruction_sets():
        folder = tmp_path_factory.mktemp(name)
        (folder / "runnel").symlink_to(LIBRARY.parent / "runnel")
        library = abi.Library(shutil.copy(LIBRARY, folder))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("RUNNEL_ISA", name)
            abi.Session(library, b"")  # The first session fixes the choice.
        libraries[name] = library
    return libraries


@pytest.fixture(scope="session")
def tensorflow():
    """The real library, through the same C ABI."""
    import tensorflow  # noqa: F401  (It loads what the library depends on.)

    return abi.Library(abi.tensorflow_library())


@pytest.fixture
def cli():
    def run(*arguments, cwd=None):
        return subprocess.run(
            [BUILD / "bin/runnel", *map(str, arguments)], capture_output=True, text=True, cwd=cwd
        )

    return run
