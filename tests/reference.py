"""What `runnel doc` prints, for the tests of the reference."""

import functools
import re
import subprocess
import textwrap
from concurrent.futures import ThreadPoolExecutor

from conftest import BUILD, LIBRARY

from tools import abi


def doc(*arguments):
    return subprocess.check_output([BUILD / "bin/runnel", "doc", *arguments], text=True)


def matches(query):
    return [line.split("\t")[0] for line in doc("--list", query).splitlines()]


def sections(text):
    """The indented text under each heading."""
    found = re.findall(r"^(\S.*)\n((?: .*\n|\n)*)", text, re.M)
    return {heading: textwrap.dedent(body).strip("\n") + "\n" for heading, body in found}


@functools.cache
def ops():
    return {op.name: op for op in abi.Library(LIBRARY).ops()}


@functools.cache
def pages():
    """The sections of each op's page."""
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(ops(), map(sections, pool.map(doc, ops())), strict=True))


def inferred(op):
    """The attributes that follow from the inputs."""
    return {n for a in op.input_arg for n in (a.type_attr, a.number_attr, a.type_list_attr)}


def examples():
    """Each op's example, and what it printed."""
    shown = {op: page["Example"] for op, page in pages().items() if "Example" in page}
    return {op: tuple(text.split("\nResult:\n")) for op, text in shown.items()}
