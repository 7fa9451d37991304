"""Drives both libraries with the same calls."""

import importlib
import inspect
import pkgutil
import subprocess
import sys

import pytest
import scenarios
from conftest import LIBRARY
from driver import BOOL, Graph, Session, code_of
from tensorflow.core.protobuf.config_pb2 import ConfigProto, RunOptions

from tools import abi
from tools.prototypes import prototypes

SCENARIOS = {
    f"{module.name}/{name}": function
    for module in pkgutil.iter_modules(scenarios.__path__)
    for name, function in vars(importlib.import_module(f"scenarios.{module.name}")).items()
    if inspect.isgeneratorfunction(function) and not name.startswith("_")
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_both_libraries_see_the_same(runnel, tensorflow, name):
    assert list(SCENARIOS[name](runnel)) == list(SCENARIOS[name](tensorflow))


def test_loops_nest(runnel):
    def doubling(g, x, limit, step):
        def below(test, y):
            return test.add("Less", "below", y, test.const("limit", limit))

        return g.loop(
            "loop", [x], below, lambda body, y: [body.add("AddV2", "twice", y, step(body, y))]
        )[0]

    g = Graph(runnel)
    y = doubling(g, g.const("one", 1), 100, lambda body, y: doubling(body, y, 10, lambda _, z: z))
    assert Session(g).run([y]) == [136]


def test_a_timeout_stops_an_endless_loop(runnel):
    g = Graph(runnel)
    endless = g.loop("loop", [g.const("true", True, BOOL)], lambda _, x: x, lambda _, x: [x])
    assert code_of(Session(g).run, endless, options=RunOptions(timeout_in_ms=20)) == 4
    assert code_of(Session(g, ConfigProto(operation_timeout_in_ms=20)).run, endless) == 4


def test_the_library_exports_what_the_headers_declare():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARY], text=True)
    assert set(listing.split()) - {"VERS_1.0"} == {f"{name}@@VERS_1.0" for name in prototypes()}


CALL_WITH_NOTHING = """
import sys
from tools import abi
from tools.prototypes import prototypes
library = abi.Library(sys.argv[1])
for name, (_, parameters) in prototypes().items():
    print(name, flush=True)
    getattr(library, name)(*(kind() for kind in parameters))
"""


def test_no_function_crashes_on_nulls_and_zeros():
    run = subprocess.run(
        [sys.executable, "-c", CALL_WITH_NOTHING, LIBRARY],
        capture_output=True,
        text=True,
        cwd=abi.ROOT,
    )
    assert (run.returncode, run.stdout.split()[-1]) == (0, list(prototypes())[-1])


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("LoadLibrary", [b"ops.so"]),
        ("LoadPluggableDeviceLibrary", [b"device.so"]),
        ("RegisterFilesystemPlugin", [b"files.so"]),
        ("NewServer", [b"", 0]),
    ],
)
def test_plugins_and_servers_are_refused(runnel, function, arguments):
    with pytest.raises(abi.StatusError, match=r"plug-ins|gRPC") as refusal:
        runnel.checked(function, *arguments)
    assert refusal.value.code == 12
