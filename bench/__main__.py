"""Runs the benchmark, and prints its tables in Markdown. Nothing else should be running."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

from bench import chart
from bench.engines import ENGINES
from tools.abi import ROOT

Figures = dict[str, float]

EXPORTS = ROOT / "build/bench"
PEERS = ["TensorFlow", "XLA", "ONNX Runtime", "OpenVINO"]
OURS, DEFAULT = "Runnel/default", "TensorFlow/default"
ONLY_AVX2 = {"RUNNEL_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


def python(*arguments: object, **environment: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, cwd=ROOT, env=os.environ | environment
    )


def last_line(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode:
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stderr}")
    return done.stdout.strip().rpartition("\n")[2]


def race(name: str, engines: list[str], **environment: str) -> dict[str, Figures]:
    """A peer that cannot run the workload, or gets it wrong, is left out."""
    folder = EXPORTS / name
    if not (folder / "data.npz").exists():
        last_line(python("-m", "bench.export", name, folder))
    runs = {
        engine: python("-m", "bench.timing", engine, folder, **environment) for engine in engines
    }
    return {
        e: json.loads(last_line(done))
        for e, done in runs.items()
        if done.returncode == 0 or e in (OURS, DEFAULT)
    }


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(
            f"{c:,.{1 if c < 100 else 0}f}" if isinstance(c, float) else str(c) for c in cells
        ),
        "|",
        flush=True,
    )


def header(*titles: str) -> None:
    print()
    row(*titles)
    row("---", *["--:"] * (len(titles) - 1))


def against_peers(names: list[str], chart_path: Path | None) -> None:
    header("Microseconds a call", *PEERS, "Runnel", "Speed-up")
    table, ratios = {}, {}
    for name in names:
        figures = table[name] = race(name, list(ENGINES))
        best = [
            min((f["us"] for e, f in figures.items() if e.startswith(peer)), default=None)
            for peer in PEERS
        ]
        ratios[name] = min(filter(None, best)) / figures[OURS]["us"]
        row(name, *(us or "-" for us in best), figures[OURS]["us"], f"{ratios[name]:.2f}x")

    header("Geometric mean", "Runnel's advantage")
    row("Speed, against the fastest peer on each", f"{geometric_mean(ratios.values()):.2f}x")
    for title, key in (
        ("Speed", "us"),
        ("Time from loading to the first answer", "first_ms"),
        ("Peak memory", "mb"),
    ):
        mean = geometric_mean(f[DEFAULT][key] / f[OURS][key] for f in table.values())
        row(f"{title}, against TensorFlow's defaults", f"{mean:.1f}x")
    narrow = [
        f[DEFAULT]["us"] / f[OURS]["us"]
        for f in (race(name, [OURS, DEFAULT], **ONLY_AVX2) for name in names)
    ]
    row(
        "Speed with AVX2 only, against TensorFlow's defaults",
        f"{geometric_mean(narrow):.1f}x; the least is {min(narrow):.2f}x",
    )
    if chart_path:
        chart_path.write_text(chart.draw("Runnel's speed-up over the fastest peer", ratios))


def in_a_server() -> None:
    theirs, ours = (
        json.loads(last_line(python("-m", "bench.serving", who)))
        for who in ("TensorFlow", "Runnel")
    )
    header("Microseconds", "TensorFlow", "Runnel")
    for title in ours:
        row(title, theirs[title], ours[title])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="only these, and not the server's cases")
    parser.add_argument("--chart", type=Path, help="also draw the speed-ups in this SVG file")
    arguments = parser.parse_args()
    listing = "from bench.workloads import WORKLOADS; print(*WORKLOADS)"
    against_peers(arguments.workloads or last_line(python("-c", listing)).split(), arguments.chart)
    if not arguments.workloads:
        in_a_server()


if __name__ == "__main__":
    main()
