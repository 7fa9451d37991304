"""Installs the Python package in each way, outside the checkout, and runs its tests there."""

import json
import shutil
import sys
import sysconfig
import venv

import keras
import numpy as np
import pytest
from from_source import (
    DIGITS,
    DIST,
    ROOT,
    Reuse,
    commit_working_tree,
    examples,
    foreign_libraries,
    run,
)

# The regular expression shows that the module and the command each find RE2.
CHECK = """
import sys, numpy, runnel
assert runnel.__file__.startswith(sys.prefix)
print(runnel.load(sys.argv[1])(image=numpy.zeros((2, 16, 16)))["probabilities"].shape)
print(runnel.Session(sys.argv[2]).run("new"))
"""


def install(folder, what, cwd=None, **variables):
    """Makes a virtual environment that has `what`, and also sees the tests' own packages."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        what,
        cwd=cwd,
        **variables,
    )
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "tests.pth").write_text(sysconfig.get_path("purelib"))
    return folder


def check(environment):
    regex = ROOT / "tests/regex.pbtxt"
    printed = run(environment / "bin/python", "-c", CHECK, DIGITS / "model", regex, cwd=environment)
    assert printed == "(2, 10)\nb'Runnel'\n"
    assert "Runnel" in run(environment / "bin/runnel", "run", regex)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    (wheel,) = DIST.glob("runnel_runtime-*.whl")
    return install(tmp_path_factory.mktemp("venv"), wheel)


def test_the_wheel_is_whole(installed):
    check(installed)
    (package,) = installed.glob("lib/*/site-packages/runnel")
    assert foreign_libraries(package) == set()
    assert run("nm", "-Dj", "--defined-only", *package.glob("_native.*.so")) == "PyInit__native\n"
    assert {"py.typed", "_native.pyi"} < {path.name for path in package.iterdir()}
    licenses = list(package.parent.glob("runnel_runtime-*/licenses/*"))
    assert len(licenses) == 4
    assert all("WARRANTIES" in path.read_text() for path in licenses)


def test_the_packages_own_tests_and_the_examples_of_its_page(installed, tmp_path):
    shutil.copytree(ROOT / "bindings/python/tests", tmp_path, dirs_exist_ok=True)
    shutil.copytree(DIGITS, tmp_path / "examples/digits")
    (tmp_path / "page.txt").write_text("\n".join(examples("docs/python.md", "python")))
    tests = ["page.txt", *tmp_path.glob("test_*.py")]
    run(installed / "bin/python", "-m", "pytest", "-q", "--tb=short", *tests, cwd=tmp_path)


def test_the_readme_runs_a_model_from_keras(installed, tmp_path):
    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(2, "softmax")])
    model.export(tmp_path / "my_model", verbose=False)
    rows = np.arange(12).reshape(4, 3) / 10
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",")

    (commands,) = (text for text in examples("README.md", "sh") if "my_model" in text)
    run("/bin/sh", "-ec", commands, cwd=tmp_path, PATH=str(installed / "bin"))
    from_command = np.loadtxt(tmp_path / "results.csv", delimiter=",", skiprows=1)
    (code,) = examples("README.md", "python")
    program = f"rows = {rows.tolist()}\n{code}print(outputs['output_0'].tolist())"
    from_python = json.loads(run(installed / "bin/python", "-c", program, cwd=tmp_path))
    np.testing.assert_allclose([from_command, from_python], [model(rows)] * 2, rtol=1e-5)


@pytest.mark.parametrize("way", ["clone", "git URL"])
def test_pip_builds_it_from_source(tmp_path, way):
    clone = commit_working_tree(tmp_path / "clone")
    reuse = Reuse(tmp_path, "build", "build/python")
    what, cwd = (".", clone) if way == "clone" else (f"git+{clone.as_uri()}", tmp_path)
    check(install(tmp_path / "venv", what, cwd, **reuse.variables))
    assert reuse.compiled() == set()
