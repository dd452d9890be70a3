"""One whole fit of sieve and of lasso against adelie and cv.glmnet (Debian's r-cran-glmnet)."""

from common import print_table, seconds_per_call  # isort: skip

import argparse
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from simulated import outcome_of, simulate

from metafs_cli.core.seeds import generator
from metafs_cli.core.task import TASK_NAMES, Predictions
from metafs_cli.data.outcomes import outcome_from_python
from metafs_cli.data.preparing.splits import stratified_folds
from metafs_cli.linear.data import Training
from metafs_cli.linear.lasso import fit_lasso
from metafs_cli.linear.sieve import fit_sieve

PARTS = ["peers", "growth", "dense"]


def run_peer(program, training, heldout_values, *arguments):
    """The lines that it prints, given a folder with the data and the name of their family."""
    outcome = training.outcome
    if outcome.task.name == "classification":
        family = "binomial" if len(outcome.classes) == 2 else "multinomial"
        columns = {"y": outcome.codes}
    elif outcome.task.name == "survival":
        family, columns = "cox", {"y": outcome.time, "event": outcome.event * 1}
    else:
        family, columns = "gaussian", {"y": outcome.values}
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(columns | {"fold": training.folds}).to_csv(
            f"{folder}/samples.csv", index=False
        )
        training.values.tofile(f"{folder}/training.bin")
        heldout_values.tofile(f"{folder}/heldout.bin")
        command = [*program, folder, family, *map(str, arguments)]
        return subprocess.check_output(command, text=True).splitlines()


def cv_glmnet(training, heldout_values, caps=(), *, may_be_empty=False):
    """Its seconds, and the genes and predictions at `lambda.min` and then under each cap.

    No user would publish a model without genes. So if `lambda.min` has none, it keeps up to three,
    unless it `may_be_empty`.
    """
    program, outcome = ["Rscript", Path(__file__).with_suffix(".R")], training.outcome
    seconds, *lines = run_peer(program, training, heldout_values, 3, *caps)
    fits = []
    for genes, numbers in zip(lines[::2], lines[1::2], strict=True):
        rows = np.array(numbers.split(), float).reshape(-1, heldout_values.shape[1])
        rows = np.vstack([1 - rows, rows]) if len(outcome.classes) == 2 else rows
        said = Predictions(rows.argmax(axis=0), rows.T) if outcome.classes else Predictions(rows[0])
        fits.append((np.array(genes.split(), int), said))
    best, small, *capped = fits
    return float(seconds), [best if len(best[0]) or may_be_empty else small, *capped]


def cohort(task, samples, genes):
    """Twenty genes carry the signal. All share ten factors, as real genes are correlated."""
    values, columns = simulate(task, samples, genes, informative=20, seed=1)
    rng = generator(samples, genes)
    values = values.to_numpy().T + rng.normal(0, 0.2, (genes, 10)) @ rng.normal(size=(10, samples))
    return standardised(task, values, columns, rng)


def dense_cohort(task, samples, genes):
    """A hundred factors correlate the genes strongly, and every gene carries some signal."""
    rng = generator(samples, genes)
    loadings = rng.normal(size=(genes, 100)) / np.arange(1, 101) ** 0.6
    values = loadings @ rng.normal(size=(100, samples)) + rng.normal(size=(genes, samples))
    risk = rng.normal(size=genes) @ values
    return standardised(task, values, outcome_of(task, 1.5 * risk / risk.std(), rng), rng)


def standardised(task, values, columns, rng):
    values = (values - values.mean(axis=1)[:, None]) / values.std(axis=1, ddof=1)[:, None]
    outcome = outcome_from_python(columns.squeeze(axis=1), task)
    folds = stratified_folds(outcome.strata, None, 5, rng)
    return Training(np.ascontiguousarray(values), outcome, folds)


def seconds_of(fit, training):
    """Each call gets a fresh copy, so that it pays for all its preparation."""
    return seconds_per_call(fit, [Training.of(training) for _ in range(3)])


def sieve(training):
    return fit_sieve(training, generator(0))


def against_peers(python):
    adelie = [python, Path(__file__).with_name("adelie_peer.py")]
    for samples, genes in [(200, 20_000), (2000, 2000)]:
        for task in TASK_NAMES:
            training = cohort(task, samples, genes)
            few = training.values[:, :2]
            peers = cv_glmnet(training, few)[0], float(run_peer(adelie, training, few)[-1])
            ours = [seconds_of(fit, training) for fit in (sieve, fit_lasso)]
            cells = [f"{seconds:.2f} ({seconds / min(peers):.2f})" for seconds in ours]
            yield f"{samples:,} x {genes:,}", task, *(f"{peer:.2f}" for peer in peers), *cells


def growth():
    signals = {"sparse": cohort, "dense": dense_cohort}
    for task, signal in product(TASK_NAMES, signals):
        cohorts = [signals[signal](task, samples, 2000) for samples in (1000, 10_000)]
        for name, fit in {"sieve": sieve, "lasso": fit_lasso}.items():
            few, many = (seconds_of(fit, training) for training in cohorts)
            yield task, signal, name, f"{few:.2f}", f"{many:.2f}", f"{many / few:.1f}"


def dense_lasso():
    for task in ("regression", "classification"):
        training = dense_cohort(task, 10_000, 2000)
        peer, [(genes, _)] = cv_glmnet(training, training.values[:, :2])
        own = f"{seconds_of(fit_lasso, training):.1f} ({len(fit_lasso(training).genes):,})"
        yield task, f"{peer:.1f} ({len(genes):,})", own


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adelie", default=".venv-adelie/bin/python", help="a Python that has it")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:2])
    options = parser.parse_args()
    if "peers" in options.parts:
        columns = ["Shape", "Task", "cv.glmnet", "adelie", "sieve", "lasso"]
        rows = against_peers(options.adelie)
        print_table("Seconds of one fit (share of the faster peer's)", columns, rows)
    if "growth" in options.parts:
        columns = ["Task", "Signal", "Method", "1,000 samples", "10,000 samples", "Ratio"]
        print_table("Seconds of one fit at 2,000 genes", columns, growth())
    if "dense" in options.parts:
        title = "Seconds (genes) on 10,000 x 2,000 with a dense signal"
        print_table(title, ["Task", "cv.glmnet", "lasso"], dense_lasso())
