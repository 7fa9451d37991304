"""Runs Octave with the package that `make octave` built, for tests and benchmarks."""

import os
import subprocess
from pathlib import Path

from tools import abi


class Octave:
    """Installs the package for a user whose home is `home`, where it then runs."""

    def __init__(self, home: Path) -> None:
        self.home = home
        package = max((abi.ROOT / "build/dist").glob("runnel-octave-*"), key=os.path.getmtime)
        self._evaluate('pkg ("install", "-local", getenv ("PACKAGE"))', PACKAGE=package)

    def run(self, code: str, **variables: Path) -> str:
        """What `code` prints. It can read `variables` with getenv."""
        return self._evaluate(f"pkg load runnel\n{code}", **variables)

    def _evaluate(self, code: str, **variables: Path) -> str:
        base = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8"}
        result = subprocess.run(
            ["octave-cli", "--quiet", "--no-history", "--eval", code],
            cwd=self.home,
            env=base | {name: str(path) for name, path in variables.items()},
            capture_output=True,
            text=True,
        )
        if result.returncode != 0 or result.stderr:
            raise RuntimeError(f"status {result.returncode}\n{result.stdout}{result.stderr}")
        return result.stdout
