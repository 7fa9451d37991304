"""Installs Runnel in each way that docs/installing.md has, and follows that page."""

import os
import re
import shutil

import numpy as np
import pytest
from from_source import (
    DIGITS,
    DIST,
    ROOT,
    Reuse,
    commit_working_tree,
    examples,
    foreign_libraries,
    run,
)

PAGE = "docs/installing.md"
NAMES = [
    "include/tensorflow",
    "lib/libtensorflow.so",
    "lib/libtensorflow.so.2",
    "lib/libtensorflow_framework.so",
    "lib/libtensorflow_framework.so.2",
    "lib/pkgconfig/tensorflow.pc",
]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    (tarball,) = DIST.glob("runnel-*-linux-*.tar.gz")
    run("tar", "-xzf", tarball, "--strip-components=1", "-C", folder)
    return folder


@pytest.fixture
def project(tmp_path):
    """A user's folder, with the two programs that the page names."""
    shutil.copy(DIGITS / "read_digit.c", tmp_path / "app.c")
    shutil.copy(ROOT / "examples/api/saved_model.cc", tmp_path / "app.cc")
    shutil.copy(ROOT / "examples/api/check.h", tmp_path)
    return tmp_path


def check_c(program, **variables):
    output = run(program, DIGITS / "model", DIGITS / "drawings/seven.txt", **variables)
    assert "That is a 7" in output


def check_cpp(program):
    assert run(program, DIGITS / "model") == "That is a 1.\n"


def check_command(command, folder):
    stroke = np.zeros((1, 16, 16), np.float32)
    stroke[0, 2:14, 8] = 1
    np.save(folder / "image.npy", stroke)
    run(command, "run", DIGITS / "model", "-i", "image=image.npy", "-o", "out.npz", cwd=folder)
    assert np.load(folder / "out.npz")["digit"] == [1]
    assert "Runnel" in run(command, "run", ROOT / "tests/regex.pbtxt")


def build_with_cmake(project, finding, *options, **variables):
    linking = examples(PAGE, "cmake")[0].replace("find_package(Runnel 0.1 REQUIRED)", finding)
    (project / "CMakeLists.txt").write_text(linking)
    run("cmake", "-S", project, "-B", project / "build", *options, **variables)
    run("cmake", "--build", project / "build", "--parallel", str(os.cpu_count()))
    check_c(project / "build/c_app")
    check_cpp(project / "build/cpp_app")


def test_the_tarball_needs_only_the_c_and_cpp_runtimes(prefix, tmp_path):
    assert foreign_libraries(prefix) == set()
    check_command(prefix / "bin/runnel", tmp_path)
    for path in prefix.rglob("*"):
        assert not path.is_file() or bytes(ROOT) not in path.read_bytes(), path


def test_the_tarball_has_the_licences_of_what_it_holds(prefix):
    notices = (prefix / "share/doc/runnel/THIRD_PARTY_NOTICES").read_text()
    found = re.findall(
        r"^runnel_depend\((\w+)", (ROOT / "cmake/dependencies.cmake").read_text(), re.M
    )
    assert re.findall(r"^======== (\w+) ========$", notices, re.M) == found != []


def test_the_tarball_has_each_shells_completion(prefix):
    for shell in ("bash", "fish", "zsh"):
        (script,) = prefix.glob(f"share/{shell}*/*/*runnel*")
        assert script.read_text() == run(prefix / "bin/runnel", "completion", shell)


def test_find_package(prefix, project):
    build_with_cmake(project, "find_package(Runnel 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_pkg_config(prefix, project):
    (commands,) = (text for text in examples(PAGE, "sh") if "pkg-config" in text)
    run("sh", "-ec", commands, cwd=project, PREFIX=str(prefix))
    check_c(project / "c_app")
    check_cpp(project / "cpp_app")


@pytest.mark.parametrize("names", [["tensorflow"], ["tensorflow_framework", "tensorflow"]])
def test_libtensorflows_own_flags(prefix, project, names):
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", *(f"-l{name}" for name in names)]
    run("cc", "app.c", *flags, cwd=project)
    check_c(project / "a.out", LD_LIBRARY_PATH=str(prefix / "lib"))


def test_a_program_that_asks_for_the_framework_library_runs(prefix, project):
    libraries = [prefix / f"lib/lib{name}.so.2" for name in ("tensorflow_framework", "tensorflow")]
    run("cc", "app.c", f"-I{prefix}/include", "-Wl,--no-as-needed", *libraries, cwd=project)
    check_c(project / "a.out", LD_LIBRARY_PATH=str(prefix / "lib/runnel"))


@pytest.mark.parametrize(
    ("tags", "variable", "value"),
    [("enable", "LD_LIBRARY_PATH", "."), ("disable", "LD_PRELOAD", "libtensorflow.so.2")],
)
def test_moving_a_program_that_is_tied_to_another_library(prefix, project, tags, variable, value):
    """The other library is a copy that is then replaced by one with no functions."""
    shutil.copy(prefix / "lib/libtensorflow.so.2", project)
    path = f"-Wl,-rpath,{project},--{tags}-new-dtags"
    run("cc", "app.c", f"-I{prefix}/include/runnel/abi", "libtensorflow.so.2", path, cwd=project)
    run("cc", "-shared", "-xc", os.devnull, "-o", project / "libtensorflow.so.2")
    check_c(project / "a.out", **{variable: str(prefix / "lib/runnel" / value)})


def test_moving_a_cpp_program(prefix, project):
    (diff,) = examples("docs/moving.md", "diff")
    lines = [line[1:] for line in diff.splitlines() if not line.startswith("-")]
    (project / "app.cc").write_text("\n".join(lines))
    command = "c++ -std=c++20 app.cc $(pkg-config --cflags --libs runnel)"
    run("sh", "-c", command, cwd=project, PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    check_cpp(project / "a.out")


def test_fetch_content(project, tmp_path_factory):
    repository = commit_working_tree(tmp_path_factory.mktemp("repository"))
    fetching = examples(PAGE, "cmake")[1].replace("URL_OF_RUNNEL", repository.as_uri())
    reuse = Reuse(project, "build")
    build_with_cmake(project, fetching, "-GNinja", **reuse.variables)
    # So the runtime had the options of a release, though this project has no build type.
    assert reuse.compiled() == {"app.cc"}
    check_command(project / "build/_deps/runnel-build/bin/runnel", project)


def test_cmake_names_every_package_that_is_missing(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    with pytest.raises(AssertionError, match=r"apt-get install libcli11-dev .* zlib1g-dev"):
        run("cmake", "-S", ROOT, "-B", tmp_path, *nowhere)


def install_with_cmake(root):
    run("cmake", "--install", ROOT / "build", "--prefix", root / "usr")


def dpkg(root, *arguments):
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    forces = "--force-depends,not-root,script-chrootless,bad-path"
    run("dpkg", f"--root={root}", f"--log={root}/log", forces, *arguments)


def install_with_dpkg(root):
    dpkg(root, "--install", *DIST.glob("runnel_*.deb"))


@pytest.mark.parametrize("install", [install_with_cmake, install_with_dpkg])
def test_installing_twice_gives_libtensorflows_names(install, tmp_path):
    install(tmp_path)
    install(tmp_path)
    assert all((tmp_path / "usr" / name).exists() for name in NAMES)
    check_command(tmp_path / "usr/bin/runnel", tmp_path)


@pytest.mark.parametrize("install", [install_with_cmake, install_with_dpkg])
def test_a_real_libtensorflow_is_left_alone(install, project):
    usr = project / "usr"
    real = ["lib/libtensorflow.so.2.19.1", "include/tensorflow/c/c_api.h"]
    for name in real:
        (usr / name).parent.mkdir(parents=True)
        (usr / name).write_text("real")
    (usr / "lib/libtensorflow.so.2").symlink_to("libtensorflow.so.2.19.1")
    install(project)
    assert {(usr / name).read_text() for name in [*real, "lib/libtensorflow.so.2"]} == {"real"}
    assert not (usr / "lib/libtensorflow.so").exists()

    command = "cc app.c $(pkg-config --cflags --libs tensorflow)"
    run("sh", "-c", command, cwd=project, PKG_CONFIG_PATH=str(usr / "lib/runnel"))
    check_c(project / "a.out")


def test_removing_the_debian_package_removes_only_its_own(tmp_path):
    install_with_dpkg(tmp_path)
    real = tmp_path / "usr/lib/libtensorflow.so.2"
    real.unlink()
    real.write_text("real")
    dpkg(tmp_path, "--remove", "runnel")
    assert [path for path in (tmp_path / "usr").rglob("*") if path != real.parent] == [real]


def test_the_bundle_is_whole(tmp_path):
    run("cmake", "--install", ROOT / "build", "--component", "bundle", "--prefix", tmp_path)
    assert foreign_libraries(tmp_path) == set()
    names = {path.name.split(".")[0] for path in tmp_path.iterdir()}
    assert names == {"librunnel", "librunnel-re2", "LICENSE", "THIRD_PARTY_NOTICES"}
