"""Times `runnel doc`, from starting the process to its end: python -m bench.doc"""

import statistics
import subprocess
import tempfile
import time

from tools import abi

COMMAND = [str(abi.ROOT / "build/bin/runnel"), "doc"]
QUERIES = ["reshape", "tf.linalg.inv", "variables", "res", "depthwise_convolutoin"]


def milliseconds(*arguments: str, runs: int) -> float:
    samples = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run([*COMMAND, *arguments], stdout=subprocess.DEVNULL, check=True)
        samples.append(1e3 * (time.perf_counter() - start))
    return statistics.median(samples)


def main() -> None:
    for query in QUERIES:
        print(f"{query:40} {milliseconds(query, runs=25):6.1f} ms")
    listing = subprocess.check_output([*COMMAND, "--list"], text=True)
    names = [line.split("\t")[0] for line in listing.splitlines()]
    slowest, name = max((milliseconds(name, runs=3), name) for name in names)
    print(f"{'the slowest page: ' + name:40} {slowest:6.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        print(f"{'--html':40} {milliseconds('--html', folder, runs=3):6.1f} ms")


if __name__ == "__main__":
    main()
