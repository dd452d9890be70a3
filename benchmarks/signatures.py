"""`select` and `predict`: their times, false claims, and how much the score hangs on the seed."""

from common import print_table  # isort: skip

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from simulated import OUTCOMES, outcome_of, simulate, simulated_entry

from metafs_cli import SignatureClassifier
from metafs_cli.data.arrays import from_arrays
from metafs_cli.data.outcomes import outcome_from_python
from metafs_cli.experiment.single import one_optimizer
from metafs_cli.runner.session import Observer
from metafs_cli.signature import selection
from metafs_cli.signature.conclude import conclude
from metafs_cli.signature.recipe import Recipe

METAFS = [sys.executable, "-m", "metafs_cli"]
READ = "import sys, pandas; pandas.read_csv(sys.argv[1])"
PARTS = ["speed", "predict", "noise", "seeds", "gain"]


def seconds(commands):
    """The median of all but the first, which compiles or loads what is compiled."""
    times = []
    for command in commands:
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return f"{statistics.median(times[1:]):.2f}"


def select_command(task, out, *arguments, workers=2):
    outcome = [f"--{key}={column}" for key, column in OUTCOMES[task].items()]
    return [*METAFS, "select", *arguments, *outcome, f"--workers={workers}", "--out", out]


def speed(task, shape, workers, folder):
    path = simulated_entry(folder, task, *shape)["path"]
    command = select_command(task, folder / "out", path, workers=workers)
    shutil.rmtree(folder / "out", ignore_errors=True)
    return [task, "{:,} x {:,}".format(*shape), *seconds_and_gigabytes(command)]


def seconds_and_gigabytes(command):
    """The memory is the peak of all processes together. Pages that they share count once."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return [f"{time.perf_counter() - start:.1f}", f"{peak / 1e9:.2f}"]


def speeds(workers, folder):
    for task in OUTCOMES:
        speed(task, (1000, 100), workers, folder)  # This compiles what is not yet compiled.
        for shape in ((200, 20_000), (10_000, 2000)):
            yield speed(task, shape, workers, folder)


def prediction(samples, folder):
    values, outcome = simulate("classification", 200, 2000, informative=20, seed=0)
    SignatureClassifier(random_state=0).fit(values, outcome["class"]).save(folder)
    path = simulated_entry(folder, "classification", samples, 2000)["path"]
    commands = [*METAFS, "predict", folder, path], [sys.executable, "-c", READ, path]
    return [f"{samples:,}", *(seconds([command] * 4) for command in commands)]


def study_of(dataset, seed, folder):
    """As the command makes it, but for the baselines, which bear on no verdict."""
    recipe = Recipe.of(dataset, one_optimizer("sieve"), seed=seed)
    decisions = recipe.pipeline.preprocess.decisions(dataset)
    with tempfile.TemporaryDirectory(dir=folder) as out:
        fits = selection.cross_validate(
            dataset, recipe, decisions, Path(out), Observer(), baselines=(), workers=1
        )
    return conclude(dataset, recipe, fits).internal


def study(values, outcome, seed, folder, covariates=None):
    arrays = values.to_numpy(), outcome_from_python(outcome)
    return study_of(from_arrays("data", *arrays, covariates=covariates), seed, folder)


def false_claims(task, samples, experiments, folder):
    found = [
        study(*simulate(task, samples, 500, 0, seed), seed, folder) for seed in range(experiments)
    ]
    mean = statistics.fmean(each.estimate.score for each in found)
    return [
        task,
        samples,
        f"{sum(each.above_chance for each in found)} of {experiments}",
        f"{mean:.3f}",
    ]


def over_seeds(task, informative, folder):
    found = [study(*simulate(task, 150, 1000, informative, 0), seed, folder) for seed in range(10)]
    scores = [each.estimate.score for each in found]
    repeats = statistics.median(len(each.tests) // 5 for each in found)
    return [
        task,
        informative,
        f"{statistics.fmean(scores):.3f}",
        f"{statistics.stdev(scores):.4f}",
        repeats,
    ]


def gains(task, own_signal, experiments, folder):
    """The stage bears on the outcome, and so may the first gene. Ten others mirror the stage."""
    claims = 0
    for seed in range(experiments):
        values, _ = simulate(task, 150, 200, 0, seed)
        rng = np.random.default_rng([seed, 1])
        stage = rng.integers(3, size=150)
        outcome = outcome_of(task, stage - 1 + own_signal * values["g0"].to_numpy(), rng)
        values.iloc[:, 1:11] += 1.5 * stage[:, None]
        covariates = {"stage": np.array(["I", "II", "III"])[stage].tolist()}
        claims += study(values, outcome, seed, folder, covariates).gain.low > 0
    return [task, "yes" if own_signal else "no", f"{claims} of {experiments}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:2])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--experiments", type=int, default=20, help="for each row")
    parser.add_argument("--repeats", type=int, help="at most so many, to save time")
    options = parser.parse_args()
    if options.repeats:
        selection.most_repeats = lambda *_: options.repeats
    with tempfile.TemporaryDirectory() as name:
        folder, many = Path(name), options.experiments
        tables = {
            "speed": (
                "`select` on a CSV, from start to report",
                ["task", "shape", "seconds", "GB, all processes"],
                speeds(options.workers, folder),
            ),
            "predict": (
                "Seconds on a CSV of 2,000 genes",
                ["samples", "`predict`", "`pandas.read_csv` alone"],
                (prediction(samples, folder) for samples in (1, 10_000)),
            ),
            "noise": (
                "Pure noise, with 500 genes",
                ["task", "samples", "better than chance", "mean held-out score"],
                (false_claims(task, size, many, folder) for task in OUTCOMES for size in (40, 100)),
            ),
            "seeds": (
                "Ten seeds on one cohort of 150 x 1,000",
                ["task", "informative genes", "mean score", "SD", "repeats"],
                (over_seeds(task, genes, folder) for task in OUTCOMES for genes in (0, 10)),
            ),
            "gain": (
                "Genes that mirror the stage, in 150 x 200",
                ["task", "a gene has its own signal", "gain claimed"],
                (gains(task, signal, many, folder) for task in OUTCOMES for signal in (0, 1.5)),
            ),
        }
        for part in options.parts:
            print_table(*tables[part])


if __name__ == "__main__":
    main()
