"""Several cohorts: sieve against glmnet in each held-out cohort, false claims on noise, and speed.

Each folder of `quality` has a GROUP__COHORT.csv.gz for each cohort, in the layout of quality.py.
glmnet gets the same cohorts, standardised one by one and stacked, with five random folds.
"""

from common import print_table, seconds_per_call  # isort: skip

import argparse
import tempfile
import time
import tracemalloc
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from glmnet import cv_glmnet
from signatures import seconds_and_gigabytes, select_command, study_of
from simulated import OUTCOMES, write_csv

from metafs_cli import SignatureClassifier, SignatureRegressor, SignatureSurvival
from metafs_cli.core.seeds import generator
from metafs_cli.data.arrays import cohorts_from_arrays
from metafs_cli.data.load import load
from metafs_cli.data.outcomes import outcome_from_python
from metafs_cli.data.preparing.splits import stratified_folds
from metafs_cli.data.sources.keys import DataSource
from metafs_cli.experiment.single import one_optimizer
from metafs_cli.linear.data import Training
from metafs_cli.runner.run import Run
from metafs_cli.signature.fitting import Fit, choose_genes
from metafs_cli.signature.recipe import Recipe

TUNED_ON = ["aml_subtype", "bladder_stage", "diarrhoea_16s", "tb_progression", "breast_drfs"]
MEASURES = ["score", "balanced accuracy", "genes", "seconds"]
GROWTH = [(5, 100, 2000), (5, 1000, 2000), (5, 100, 20_000), (50, 100, 2000)]
"""Sites, the samples of each, and genes: a usual study, and then each of them ten times as many."""
ESTIMATORS = {
    "classification": SignatureClassifier,
    "survival": SignatureSurvival,
    "regression": SignatureRegressor,
}


def groups_in(folders):
    groups = defaultdict(list)
    for path in sorted(path for folder in folders for path in folder.glob("*__*.csv.gz")):
        groups[path.name.partition("__")[0]].append(path)
    return {name: paths for name, paths in groups.items() if len(paths) > 2}


def measures(outcome, predictions, genes, seconds):
    scores = outcome.task.scores(outcome, predictions) if outcome.classes else {}
    headline = outcome.task.metric(outcome.task.headline_metric).value(outcome, predictions)
    return [headline, scores.get("balanced_accuracy", np.nan), genes, seconds]


def own_method(dataset, run, name):
    recipe = Recipe.of(dataset, one_optimizer(name))
    start = time.process_time()
    fit = Fit.of(run, recipe, choose_genes(run, recipe)[0])
    seconds, heldout = time.process_time() - start, run.heldout(fit.genes)
    return measures(heldout.outcome, fit.model.predict(heldout.values), len(fit.genes), seconds)


def glmnet(dataset, run):
    values, split = np.nan_to_num(dataset.values), run.split
    outcome = dataset.outcome.take(split.search_rows)
    folds = stratified_folds(outcome.strata, None, 5, generator(run.number))
    training = Training(values.take(split.search_rows, axis=1), outcome, folds)
    seconds, [(genes, said)] = cv_glmnet(training, values.take(split.heldout_rows, axis=1))
    return measures(run.heldout_outcome, said, len(genes), seconds)


def quality(folders):
    rows = []
    for group, paths in groups_in(folders).items():
        columns = set(pd.read_csv(paths[0], nrows=0).columns)
        task = next(task for task, keys in OUTCOMES.items() if set(keys.values()) <= columns)
        dataset = load(DataSource(cohorts=[*map(str, paths)], **OUTCOMES[task]), portable=True)
        recipe = Recipe.of(dataset, one_optimizer("sieve"))
        for number in range(1, len(paths) + 1):
            run = Run.prepare(dataset, recipe.pipeline, recipe.protocol, number)
            if number == 1:
                own_method(dataset, run, "sieve")  # This loads the compiled code.
            found = {name: own_method(dataset, run, name) for name in ("sieve", "lasso", "all")}
            for method, own in (found | {"glmnet": glmnet(dataset, run)}).items():
                rows.append([task, group in TUNED_ON, group, method, *own])
    table = pd.DataFrame(rows, columns=["task", "tuned on", "group", "method", *MEASURES])
    by_group = table.groupby(["task", "tuned on", "group", "method"]).mean()
    for keys in (["task", "group", "method"], ["task", "tuned on", "method"], ["task", "method"]):
        means = by_group.groupby(keys).mean().round(3).reset_index()
        print_table("Means over the held-out cohorts", [*keys, *MEASURES], means.to_numpy())


def simulate(task, sizes, genes, effects, seed):
    """Cohorts that differ in each gene's level and spread, and in their share of cases.

    `effects` says which cohorts have an effect on five genes of their own, or is "shared".
    """
    rng, tables, outcomes = np.random.default_rng(seed), [], []
    for cohort, n in enumerate(sizes):
        values, state = rng.normal(size=(n, genes)), rng.normal(size=n)
        if effects == "shared" or cohort in effects:
            first = 0 if effects == "shared" else 5 * cohort
            values[:, first : first + 5] += 0.7 * state[:, None]
        spread, level = rng.uniform(0.5, 1.5, genes), 8 + rng.normal(size=genes)
        tables.append(values * spread + level)
        if task == "classification":
            outcomes.append(
                pd.DataFrame({"class": state > np.quantile(state, rng.uniform(0.2, 0.8))})
            )
        elif task == "regression":
            outcomes.append(pd.DataFrame({"y": state + rng.normal(size=n) + 2 * rng.normal()}))
        else:
            death = rng.exponential(np.exp(0.7 * rng.normal() - state))
            leaving = rng.exponential(3, n)
            outcomes.append(
                pd.DataFrame({"time": np.minimum(death, leaving), "event": death < leaving})
            )
    return np.vstack(tables), pd.concat(outcomes), np.repeat(np.arange(len(sizes)), sizes)


def claims(task, n_cohorts, effects, collections, folder):
    count = 0
    for seed in range(collections):
        sizes = np.random.default_rng(seed).integers(40, 100, n_cohorts)
        values, outcome, cohorts = simulate(task, sizes, 200, effects, seed)
        outcome = outcome_from_python(outcome, task)
        if task == "survival":
            outcome = outcome.in_unit("years")  # Else metafs asks about very different times.
        dataset = cohorts_from_arrays("data", values, outcome, cohorts)
        count += study_of(dataset, seed, folder).above_chance
    return f"{count} of {collections}"


def noise(tasks, collections, folder):
    for task in tasks:
        for n in (2, 6):
            # Half of the collections have an effect in one cohort, and half in each cohort.
            kinds = ([0], collections // 2), (range(n), collections // 2), ("shared", 10)
            yield [task, n, *(claims(task, n, *kind, folder) for kind in kinds)]


def speed(task, folder):
    values, outcome, cohorts = simulate(task, [200] * 6, 20_000, "shared", 0)
    table = pd.DataFrame(values.round(3)).add_prefix("G")
    paths = [folder / f"cohort{cohort}.csv" for cohort in range(6)]
    for cohort, path in enumerate(paths):
        write_csv(path, outcome[cohorts == cohort], table[cohorts == cohort])
    return [task, *seconds_and_gigabytes(select_command(task, folder / task, *paths))]


def growth(task, folder):
    """One file with a column of sites, which are taken for cohorts and then for batches."""
    for sites, samples, genes in GROWTH:
        values, outcome, codes = simulate(task, [samples] * sites, genes, "shared", 0)
        names, path = np.char.add("site", codes.astype(str)), folder / "sites.csv"
        write_csv(path, outcome.assign(site=names), pd.DataFrame(values.round(3)).add_prefix("G"))
        cells = []
        for role in ("cohort", "batch"):
            out = folder / f"{task}-{role}-{sites}-{samples}-{genes}"
            cells += seconds_and_gigabytes(select_command(task, out, path, f"--{role}=site"))
        estimator = ESTIMATORS[task](random_state=0)
        fit = partial(estimator.fit, values, outcome.squeeze(axis=1), cohorts=names)
        with warnings.catch_warnings(action="ignore"):  # These are the notices about the pooling.
            seconds = seconds_per_call(lambda call: call(), [fit, fit])
            tracemalloc.start()
            fit()
        cells += [f"{seconds:.2f}", f"{tracemalloc.get_traced_memory()[1] / 1e9:.2f}"]
        tracemalloc.stop()
        yield task, f"{sites} of {samples:,} x {genes:,}", *cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["quality", "noise", "speed", "growth"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--tasks", nargs="+", default=list(OUTCOMES))
    parser.add_argument("--collections", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.part == "quality":
            quality(options.folders)
        elif options.part == "noise":
            columns = ["Task", "Cohorts", "Effect in one", "Own effect in each", "Shared effect"]
            rows = noise(options.tasks, options.collections, Path(scratch))
            print_table('Called "better than chance"', columns, rows)
        elif options.part == "growth":
            columns = ["Task", "Sites", "--cohort, s", "GB", "--batch, s", "GB", "fit, s", "GB"]
            rows = (row for task in options.tasks for row in growth(task, Path(scratch)))
            print_table("select, and one fit to the cohorts from Python", columns, rows)
        else:
            rows = (speed(task, Path(scratch)) for task in options.tasks)
            print_table("select on six cohorts of 200 x 20,000", ["Task", "Seconds", "GB"], rows)
