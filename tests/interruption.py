"""Interrupts a save at each of its changes to files in turn."""

import ctypes
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools import abi


def interruptions(folder, action, fault):
    """What each attempt left of `folder`/work, in order. The last was not interrupted.

    `action` is code that may use `abi`, `library` and `folder`. `fault` is "kill" or "full".
    """
    from conftest import LIBRARY

    shim = LIBRARY.with_name("libinterruption.so")
    assert shim.exists()
    preload = f"{os.environ.get('LD_PRELOAD', '')} {shim}"
    subprocess.run(
        [sys.executable, __file__, LIBRARY, folder, action, fault],
        env=os.environ | {"LD_PRELOAD": preload, "PYTHONPATH": str(abi.ROOT)},
        check=True,
    )
    return sorted(folder.glob("attempt*"))


def attempt(library, folder, action, changes, kill):
    shim = ctypes.CDLL(None)
    shim.strike_after(changes, kill)
    try:
        exec(action, {"abi": abi, "library": library, "folder": folder})
    except abi.StatusError as error:
        os._exit(1 if "No space left" in str(error) else 2)
    os._exit(shim.has_struck())


def main(library, folder, action, fault):
    library, folder = abi.Library(library), Path(folder)
    before = (folder / "work").rename(folder / "before")
    for changes in itertools.count():
        shutil.copytree(before, folder / "work")
        if os.fork() == 0:
            attempt(library, folder, action, changes, fault == "kill")
        code = os.waitstatus_to_exitcode(os.wait()[1])
        assert code in (0, -9 if fault == "kill" else 1), (changes, code)
        (folder / "work").rename(folder / f"attempt{changes:03}")
        if code == 0:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
