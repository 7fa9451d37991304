"""A short seeded pass of each fuzz target. `make fuzz` runs them for longer, under sanitizers."""

import subprocess

import fuzzing
import pytest
from conftest import BUILD

PROGRAM = BUILD / "bin/fuzz"


@pytest.fixture(scope="module")
def seeds():
    return fuzzing.seeds(step=4)


@pytest.mark.parametrize("target", fuzzing.targets(PROGRAM))
def test_mutated_inputs_are_used_or_refused(seeds, tmp_path, target):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = fuzzing.start(PROGRAM, target, seeds.get(target, []), tmp_path, "3000", **output)
    try:
        said = process.communicate(timeout=120)[0]
    finally:
        process.kill()
    assert process.returncode == 0, f"{tmp_path}/scratch/{target}/input: {said[-500:]}"
