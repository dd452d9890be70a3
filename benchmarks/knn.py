"""Whole KNN trials (20 x 100) beside a skilled user's own NumPy, on one core each.

The peer runs its own whole search, and remembers repeated subsets, as metafs does. It takes one
product for all samples or one for each fold, whichever is faster. Only metafs's time includes the
ranking for `maoa`, the final model and the front.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import get_args

from common import LUNG, print_table, seconds_per_call

# isort: split
import numpy as np
from numpy_swarm import Search, accuracy_at_once, accuracy_by_fold
from simulated import table_entry
from trials import PAPER_A, PAPER_B, prepare_runs, shapes, timed

from metafs_cli.objectives.rankings import rank
from metafs_cli.optimizers.encoding import TransferName

TRANSFERS = get_args(get_args(TransferName)[0])[1:]
ROWS = {name: {"name": name} for name in PAPER_A + PAPER_B} | {
    f"pso/{name}": {"name": "pso", "transfer": name} for name in TRANSFERS
}
# Samples, features, levels of a feature (0 if it is continuous) and classes.
TABLES = [(180, 13, 0, 3), (210, 60, 0, 2), (570, 30, 0, 2), (1_000, 13, 2, 2), (3_200, 36, 2, 2)]
UNTUNED_TABLES = [
    (150, 18, 4, 4), (270, 13, 0, 2), (100, 325, 3, 7), (350, 34, 0, 2), (435, 16, 2, 2),
    (700, 9, 10, 2), (960, 9, 3, 2), (1_600, 265, 2, 2), (5_000, 40, 0, 3),
]  # fmt: skip


def tables(folder, sizes):
    return {
        f"{n:,} x {features}{' discrete' * bool(levels)}": table_entry(
            folder, n, features, levels, classes
        )
        for n, features, levels, classes in sizes
    }


PARTS = {
    "lung": ("The lung sets", lambda _: {name: name for name in LUNG}),
    "simulated": ("Simulated genes", lambda folder: shapes(folder, "classification")),
    "tables": ("UCI shapes that served for tuning", lambda folder: tables(folder, TABLES)),
    "untuned": ("Other UCI shapes", lambda folder: tables(folder, UNTUNED_TABLES)),
}


def peer_seconds(job, problem):
    name, values = job.optimizer.origin.name, problem.values
    rng = np.random.default_rng(job.entry.run)
    if name == "maoa":
        values = values[rank(None, values, problem.outcome, rng)]
    data = values, problem.outcome.codes, problem.folds
    masks = [mask for mask in rng.random((5, len(values))) < 0.4 if mask.any()]
    scorers = accuracy_at_once(*data), accuracy_by_fold(*data)
    accuracy = min(scorers, key=lambda scorer: seconds_per_call(scorer, masks))
    budget, transfer = job.budget, job.optimizer.build().transfer
    shape, start = (budget.population, len(values)), time.process_time()
    getattr(Search(accuracy, shape, budget.iterations, transfer, rng), name)()
    return time.process_time() - start


def grid(title, folder, datasets, options):
    speedups, runners = [], {}

    def cell(name, row):
        """The two sides search differently by chance, so a short cell sums several runs."""
        jobs, runner = prepare_runs(folder, datasets[name], ROWS[row], runs=options.runs)
        runner, peer = runners.setdefault(name, runner), []
        while len(peer) < len(jobs) and sum(peer) < 0.5:
            peer.append(peer_seconds(jobs[len(peer)], runner.run_for(jobs[len(peer)]).problem))
        ours, theirs = np.mean([timed(job, runner)[0] for job in jobs[: len(peer)]]), np.mean(peer)
        speedups.append(theirs / ours)
        return f"{theirs / ours:.1f}x ({1000 * ours:,.1f})"

    print_table(
        f"{title}: speed-up over NumPy (metafs's milliseconds)",
        ["", *datasets],
        ((f"`{row}`", *(cell(name, row) for name in datasets)) for row in options.rows),
    )
    print(f"\nGeometric mean {geometric_mean(speedups):.1f}x, lowest {min(speedups):.1f}x.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--runs", type=int, default=20, help="at most, until NumPy has taken 0.5 s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for title, datasets in map(PARTS.get, options.parts):
            grid(title, Path(name), datasets(Path(name)), options)


if __name__ == "__main__":
    main()
