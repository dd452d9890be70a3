"""Time `stats`, `compare`, `report` and `export` from the command line, imports included.

    python benchmarks/analysis.py [RUNS ...]

The experiments are made up: 18 optimizers on five datasets of 7,129 genes, with about 3,000
genes selected in every trial. The default of 12 and 120 runs gives 1,080 and 10,800 trials,
for which it needs about 1 GB of temporary disk space.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.stats.synthetic import Data, Method, write

COMMANDS = ("stats", "compare", "report", "export")
REPEATS = 3
GENES = 7129
DATASETS = [
    Data("two_classes", sizes=(86, 10), genes=GENES),
    Data("five_classes", sizes=(139, 21, 20, 17, 6), genes=GENES),
    Data("three_classes", sizes=(40, 30, 20), genes=GENES),
    Data("survival", "c_index", (100, 140), GENES),
    Data("small_survival", "c_index", (60, 30), GENES),
]
METHODS = [Method(f"method-{number}", number / 8, genes=3500) for number in range(18)]


def seconds(command: str, folder: Path) -> float:
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "metafs_cli", command, folder]
    arguments += ["--out", folder / "paper"] * (command == "export")
    done = subprocess.run(arguments, capture_output=True, check=False)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start


def main() -> None:
    print(f"| Trials | {' | '.join(f'`{command}`' for command in COMMANDS)} |")
    print("|---:" * (1 + len(COMMANDS)) + "|")
    for runs in map(int, sys.argv[1:] or (12, 120)):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            trials = len(write(folder, DATASETS, METHODS, runs=runs, iterations=100).trials)
            medians = [
                statistics.median(seconds(command, folder) for _ in range(REPEATS))
                for command in COMMANDS
            ]
        print(f"| {trials:,} | {' | '.join(f'{median:.2f} s' for median in medians)} |", flush=True)


if __name__ == "__main__":
    main()
