"""Times the command on a million rows, beside NumPy: python -m bench.command

The model is an identity, so what is timed is reading and writing. The command's times are for its
whole process; NumPy's are for the calls alone.
"""

import json
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

RUNNEL = Path(__file__).parent.parent / "build/bin/runnel"
ROWS, COLUMNS, REPEATS = 1_000_000, 10, 3
GRAPH = """
node {name: "x" op: "Placeholder" attr {key: "dtype" value {type: %(type)s}}}
node {name: "y" op: "Identity" input: "x" attr {key: "T" value {type: %(type)s}}}
"""
TYPES = {"float32": "DT_FLOAT", "float64": "DT_DOUBLE", "int32": "DT_INT32"}


def seconds(call: Callable[[], object], repeats: int = REPEATS) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeats))


def run(source: Path, dtype: str, *more: object) -> None:
    model = source.with_name("identity.pbtxt")
    model.write_text(GRAPH % {"type": TYPES[dtype]})
    words = map(str, (RUNNEL, "run", model, source, *more))
    subprocess.run(list(words), check=True, stdout=subprocess.DEVNULL)


def report(name: str, ours: Callable[..., None], theirs: float) -> None:
    alone, together = seconds(partial(ours, "--threads", 1)), seconds(ours)
    print(f"{name:34}{alone:10.3f}{together:10.3f}{theirs:10.3f}{theirs / together:7.1f}x")


def compare_reading(name: str, path: Path, dtype: str, read: Callable[[], np.ndarray]) -> None:
    run(path, dtype, "-o", path.with_name("read.npy"))
    np.testing.assert_array_equal(np.load(path.with_name("read.npy")), read(), strict=True)
    report(name, partial(run, path, dtype), seconds(read))


def main() -> None:
    values = np.random.default_rng(0).normal(0, 100, (ROWS, COLUMNS))
    print(f"{'seconds':34}{'1 thread':>10}{'all':>10}{'NumPy':>10}{'speed':>8}")
    with tempfile.TemporaryDirectory() as folder:
        table, array, lines = (Path(folder) / f"rows.{kind}" for kind in ("csv", "npy", "jsonl"))
        for dtype, style in (("float32", "%.4f"), ("float64", "%.18e"), ("int32", "%d")):
            np.savetxt(table, values, style, ",")
            read = partial(np.loadtxt, table, dtype, delimiter=",")
            compare_reading(f"read CSV, {dtype} as {style}", table, dtype, read)

        lines.write_text("\n".join(map(json.dumps, values.round(4).tolist())))
        compare_reading(
            "read JSON lines, float32",
            lines,
            "float32",
            lambda: np.array(list(map(json.loads, lines.read_text().splitlines())), "float32"),
        )

        np.save(array, values.astype("float32"))
        report(
            "write CSV, float32",
            partial(run, array, "float32", "-o", table),
            seconds(lambda: np.savetxt(table, np.load(array), "%.9g", ","), repeats=1),
        )


if __name__ == "__main__":
    main()
