"""A compiler launcher that takes an object from a finished build instead of compiling it again.

    reuse_objects.py BUILD[:BUILD...] LOG COMPILER ARGUMENT...

The wheel, and the tests that install from source, build the whole runtime in other folders, whose
paths would defeat a compiler cache. An object is taken if its source has the same name and text,
and its compiler the same options, but for paths. Headers are not compared: each BUILD must be up to
date, and of the same tree. The sources that had to be compiled are appended to LOG.
"""

import itertools
import json
import os
import shlex
import shutil
import sys

# These name files, or a precompiled header, which does not change the code.
TAKE_A_PATH = {"-c", "-o", "-MF", "-MT", "-isystem", "-include"}
IGNORED = ("-I", "-MD", "-Winvalid-pch")


def value_of(option: str, command: list[str]) -> str:
    return command[command.index(option) + 1]


def recipe(command: list[str]) -> tuple[str, list[str], bytes]:
    options = [
        word
        for before, word in itertools.pairwise(command)
        if not ({before, word} & TAKE_A_PATH or word.startswith(IGNORED))
    ]
    with open(value_of("-c", command), "rb") as source:
        return os.path.realpath(command[0]), sorted(options), source.read()


def find_object(builds: list[str], command: list[str]) -> str | None:
    name = os.sep + os.path.basename(value_of("-c", command))
    for build in builds:
        with open(os.path.join(build, "compile_commands.json")) as file:
            entries = [entry for entry in json.load(file) if entry["file"].endswith(name)]
        for entry in entries:
            other = shlex.split(entry["command"])
            path = os.path.join(entry["directory"], value_of("-o", other))
            if os.path.exists(path) and recipe(other) == recipe(command):
                return path
    return None


def main() -> None:
    builds, log, *command = sys.argv[1:]
    source, output = value_of("-c", command), value_of("-o", command)
    found = find_object(builds.split(":"), command)
    if found is None:
        with open(log, "a") as file:
            print(source, file=file)
        os.execv(command[0], command)
    shutil.copyfile(found, output)
    with open(value_of("-MF", command), "w") as file:
        file.write("{}: {} {}\n".format(*(p.replace(" ", "\\ ") for p in (output, source, found))))


if __name__ == "__main__":
    main()
