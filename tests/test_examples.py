import subprocess

import pytest
from conftest import BUILD

PRINTED = {
    "variables": [
        "FAILED_PRECONDITION: node 'w' (VariableV2): the variable 'w' is uninitialized; run "
        "GlobalVariablesInitializer or its initializer 'w/Assign', or restore a checkpoint first",
        "float32 [2] 11 12",
        "CANCELLED: the session has been closed",
    ],
    "streaming_auc": ["is a local variable, so run LocalVariablesInitializer", "AUC 0.75"],
    "partial_run": ["9, then 4.5"],
    "callable": ["float32 [1,2] 4 6", "float32 [1,2] 8 12"],
    "eager": ["int32 [4] 2 6 12 20"],
    "saved_model": ["That is a 1."],
    "towers": ["/device:CPU:0", "weights 1.00 -2.00 3.00"],
}


@pytest.mark.parametrize("name", PRINTED)
def test_the_examples_of_the_cpp_api(name):
    program = BUILD / "bin/examples" / name
    lines = subprocess.check_output([program], text=True, cwd=BUILD.parent).splitlines()
    for line, expected in zip(lines, PRINTED[name], strict=True):
        assert expected in line
