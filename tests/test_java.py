"""Runs the Java tests and the examples of their page on a copy of the jar, outside the checkout."""

import re
import shutil
import zipfile

import pytest
from from_source import foreign_libraries
from ranks import BUILD, mpirun
from test_octave import save_model

from tools import abi
from tools.java import Java

JUNIT = abi.ROOT / "build/java-tools/junit-platform-console-standalone.jar"


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    home = tmp_path_factory.mktemp("java")
    shutil.copytree(abi.ROOT / "examples/digits", home / "examples/digits")
    java = Java(home, JUNIT)
    java.compile((abi.ROOT / "bindings/java/tests").glob("*.java"))
    return java


def test_in_java(java, runnel):
    save_model(java.home / "model")
    ops = runnel.ops()
    (java.home / "ops.txt").write_text("\n".join(op.name for op in ops))
    # With a heap of one size, the process grows only by native memory.
    machine = ["-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-Xcheck:jni"]
    junit = ["execute", "--scan-classpath=classes", "--fail-if-no-tests", "--disable-ansi-colors"]
    printed = java.run(*machine, "org.junit.platform.console.ConsoleLauncher", *junit)
    assert "WARNING" not in printed


def test_two_ranks(java):
    plugin = ["-x", f"LD_LIBRARY_PATH={BUILD}/lib/runnel"]
    job = mpirun(2, *plugin, *java.command("Ranks"), cwd=java.home)
    assert (job.returncode, job.stderr) == (0, "")
    assert sorted(job.stdout.splitlines()) == ["rank 0", "rank 1"]


def test_the_examples_give_what_their_comments_say(java):
    page = (abi.ROOT / "docs/java.md").read_text()
    blocks = re.findall(r"```java\n(.*?)```", page, re.S)
    imports = re.compile(r"^import .*\n", re.M)
    code = "".join("{\n" + imports.sub("", block) + "}\n" for block in blocks)
    checked, count = re.subn(r"(?m)^( *)(.+); +// => (.+)$", r'\1check(\2, "\3");', code)
    assert count > 0
    assert re.search(r"build/dist/(\S+\.jar)", page)[1] == java.jar.name
    (java.home / "Page.java").write_text(
        "".join(imports.findall(page))
        + f"""class Page {{
          static void check(Object value, String expected) {{
            String shown = java.util.Arrays.deepToString(new Object[] {{value}});
            if (!shown.equals("[" + expected + "]")) throw new AssertionError(shown + expected);
          }}
          public static void main(String[] arguments) throws Exception {{ {checked} }}
        }}"""
    )
    assert java.run("Page.java") == ""


def test_the_jar_is_small_and_needs_no_other_library(java, tmp_path):
    assert java.jar.stat().st_size < 15e6
    zipfile.ZipFile(java.jar).extractall(tmp_path)
    assert foreign_libraries(tmp_path) == set()
    (jni,) = tmp_path.rglob("libjnirunnel.so")
    assert str(abi.ROOT).encode() not in jni.read_bytes()
