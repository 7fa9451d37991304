"""Starts programs under mpirun. As a program itself, it is a rank that runs scripts of steps."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

from tools import abi

BUILD = abi.ROOT / os.environ.get("RUNNEL_BUILD", "build")
TIMEOUT = 90
BARRIER, LEAVE = "barrier", "leave"

# The ranks stay on this machine, and may outnumber its cores.
SHARED_MEMORY = ["--mca", "btl", "self,vader"]
LOOPBACK = ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
LOCAL = [
    *("--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", str(TIMEOUT)),
    *("--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "mpi_yield_when_idle", "1"),
]


def command(ranks, *program, over=SHARED_MEMORY):
    return ["mpirun", *LOCAL, *over, "-n", str(ranks), *map(str, program)]


def mpirun(ranks, *program, over=SHARED_MEMORY, **options):
    return subprocess.run(
        command(ranks, *program, over=over),
        **{"stdin": subprocess.DEVNULL, "text": True, **options},
        capture_output=True,
        timeout=TIMEOUT + 10,
    )


def outcome(session, step):
    """A step is fetches, feeds and targets. It gives arrays, or a status's code and message."""
    try:
        return session.run(*step)
    except abi.StatusError as error:
        return error.code, str(error)


def run_scripts(scripts, folder, over=SHARED_MEMORY):
    """Each script has a graph, a config and the steps of each rank, which it runs in one session.

    Returns for each script the outcomes of each rank.
    """
    (folder / "scripts").write_bytes(pickle.dumps(scripts))
    ranks = len(next(iter(scripts.values()))[2])
    environment = {**os.environ, "PYTHONPATH": str(abi.ROOT), "OPENBLAS_NUM_THREADS": "1"}
    job = mpirun(ranks, sys.executable, __file__, folder, over=over, env=environment)
    assert (job.returncode, job.stdout + job.stderr) == (0, "")
    outcomes = [pickle.loads((folder / str(rank)).read_bytes()) for rank in range(ranks)]
    return {name: [of_rank[name] for of_rank in outcomes] for name in scripts}


def main(folder):
    library = abi.Library(BUILD / "lib/libtensorflow.so.2")
    rank, size = abi.c.c_int(), abi.c.c_int()
    library.checked("Runnel_JoinCluster", abi.c.byref(rank), abi.c.byref(size))
    outcomes = {}
    for name, (graph, config, steps) in pickle.loads((folder / "scripts").read_bytes()).items():
        assert len(steps) == size.value
        session = abi.Session(library, graph, config, target="mpi")
        outcomes[name] = []
        for step in [*steps[rank.value], BARRIER]:
            if step == BARRIER:
                library.checked("Runnel_Barrier", 0)
            elif step == LEAVE:
                session = None
            else:
                outcomes[name].append(outcome(session, step))
    (folder / str(rank.value)).write_bytes(pickle.dumps(outcomes))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
