"""Runs Java programs on the jar that `make java` built, for tests and benchmarks."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tools import abi


class Java:
    """Copies the jar to a user whose home is `home`, where programs then run."""

    def __init__(self, home: Path, *libraries: Path) -> None:
        self.home = home
        built = max((abi.ROOT / "build/dist").glob("runnel-*.jar"), key=os.path.getmtime)
        self.jar = Path(shutil.copy(built, home))
        self.path = os.pathsep.join(map(str, [home / "classes", self.jar, *libraries]))

    def compile(self, sources: Iterable[Path]) -> None:
        flags = ["-Xlint:all,-path", "-Werror", "-encoding", "UTF-8", "-d", "classes"]
        self._call("javac", "-cp", self.path, *flags, *map(str, sources))

    def command(self, *arguments: str) -> list[str]:
        return ["java", "-cp", self.path, f"-Duser.home={self.home}", *arguments]

    def run(self, *arguments: str) -> str:
        """What the program prints. It must write nothing to standard error."""
        return self._call(*self.command(*arguments))

    def _call(self, *command: str) -> str:
        result = subprocess.run(
            command,
            cwd=self.home,
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if result.returncode != 0 or result.stderr:
            raise RuntimeError(f"status {result.returncode}\n{result.stdout}{result.stderr}")
        return result.stdout
