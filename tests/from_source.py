"""What the tests that install Runnel have in common. They work outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tools.prototypes import ROOT

DIST = ROOT / "build/dist"
DIGITS = ROOT / "examples/digits"


def run(*command, cwd=None, **variables):
    """The output of a command that must succeed, with nothing set that would help it find files."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("LD_", "PYTHON"))}
    done = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def needed(binary):
    return set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", binary)))


def foreign_libraries(folder):
    """What the programs and libraries in a folder need beyond it and the C and C++ runtimes."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert binaries
    runtimes = re.compile(r"ld-linux|(libc|libm|libgcc_s|libstdc\+\+)\.so")
    names = set().union(*map(needed, binaries)) - {path.name for path in files}
    return {name for name in names if not runtimes.match(name)}


def commit_working_tree(folder):
    """Makes `folder` a git repository of the checkout's files, as they are now."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgSign=false"]
    for arguments in ("init --initial-branch=main", "add --all", "commit --message=Snapshot"):
        run(*git, *arguments.split(), cwd=folder)
    return folder


class Reuse:
    """Lets a build from source take its objects from builds that `make test` has finished."""

    def __init__(self, folder, *builds):
        self.log = folder / "compiled.txt"
        self.log.touch()
        script = ROOT / "tools/reuse_objects.py"
        donors = ":".join(str(ROOT / build) for build in builds)
        launcher = f"{sys.executable};-IS;{script};{donors};{self.log}"
        self.variables = {"CMAKE_CXX_COMPILER_LAUNCHER": launcher}

    def compiled(self):
        """The names of the sources that were compiled after all, but for CMake's own."""
        names = {Path(line).name for line in self.log.read_text().splitlines()}
        return {name for name in names if not re.fullmatch(r"CMake.*|.*\.cxx", name)}
