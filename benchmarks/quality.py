"""Sieve against R's cv.glmnet, mRMR and abess, on the same splits of real cohorts.

The folder has a NAME.csv.gz for each cohort, with samples in rows: `id`, then `class`, or `time`
and `event`, or `y`, and the genes. Columns named `clin_*` are left out. Each method's results are
kept under --out, so the same command resumes; delete a file there to measure it again.
"""

from common import print_table  # isort: skip

import argparse
import re
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from glmnet import cv_glmnet
from scipy.special import softmax
from simulated import OUTCOMES

from metafs_cli.core.seeds import generator
from metafs_cli.core.task import Predictions
from metafs_cli.data.load import load
from metafs_cli.data.preparing.preprocess import Preprocess
from metafs_cli.data.preparing.splits import RepeatedFolds
from metafs_cli.data.sources.keys import DataSource
from metafs_cli.linear.data import Training
from metafs_cli.linear.lasso import fit_lasso
from metafs_cli.linear.ridge import fit_ridge
from metafs_cli.linear.sieve import fit_sieve
from metafs_cli.optimizers.mrmr import MinimumRedundancy

CAPS = (5, 10, 20)
FEWEST_SAMPLES = 50
JUDGES = """
    aml_subtype__GSE13159 breast_drfs__GSE16446 breast_drfs__GSE25055 colorectal_msi__Denmark
    diabetes_metabolome dlbcl_os__RCHOP gastrectomy_microbiome lcl_sex__Montgomery lcl_sex__Pickrell
    mice_hdl nugent_score_16s obesity_microbiome ovarian_os__GSE8842 prostate_tumour__Yu
    surgical_infection_cytof tb_progression__SouthAfrica tcga_blca_os tcga_luad_os
""".split()  # noqa: SIM905
"""These were set aside, by lot, before sieve was designed."""
PATIENTS = {"labour_onset__train": r"^[^_]+", "cervical_mirna_counts": r"\d+$"}
"""Where patients have several samples: the part of a sample's name that names its patient."""


def read_cohort(path):
    name, columns = path.name.removesuffix(".csv.gz"), pd.read_csv(path, nrows=0).columns
    task = next(task for task, keys in OUTCOMES.items() if set(keys.values()) <= set(columns))
    ignored = [column for column in columns if column.startswith("clin_")] or None
    # The peers know nothing of batches, so all methods get the values without them.
    dataset = load(
        DataSource(path=str(path), task=task, ignore=ignored, batch="none", **OUTCOMES[task])
    )
    if name in PATIENTS:
        patients = [re.search(PATIENTS[name], sample)[0] for sample in dataset.samples]
        dataset = dataset.with_groups(np.unique(patients, return_inverse=True)[1])
    return dataset


# A method yields its cap (0 for none), its genes and its held-out predictions.


def applied(model, values):
    return model.genes, model.predict(values[model.genes])


def sieve(training, values, rng):
    model = fit_sieve(training, rng)
    yield 0, *applied(model, values)
    for cap in CAPS:
        yield cap, *applied(model.panel(cap), values)


def glmnet(training, values, rng):
    """For classes, glmnet's mean AUC is higher if its model may be empty, so that is allowed."""
    _, fits = cv_glmnet(training, values, CAPS, may_be_empty=bool(training.outcome.classes))
    for cap, fit in zip((0, *CAPS), fits, strict=True):
        yield cap, *fit


def lasso(training, values, rng):
    yield 0, *applied(fit_lasso(training), values)


def all_genes(training, values, rng):
    yield 0, *applied(fit_ridge(training, np.arange(len(values))), values)


def mrmr(training, values, rng):
    """Its genes get the same shrunken model as any given list."""
    context = SimpleNamespace(
        values=training.values, outcome=training.outcome, rng=rng, max_features=20, budget=20
    )
    panels = list(MinimumRedundancy().search(context))
    for cap in CAPS:
        yield cap, *applied(fit_ridge(training, panels[cap - 1]), values)


def abess(training, values, rng):
    import abess

    outcome = training.outcome
    for cap in CAPS:
        if outcome.classes:
            kind = abess.MultinomialRegression if outcome.classes[2:] else abess.LogisticRegression
            weights = len(outcome) / len(outcome.classes) / np.bincount(outcome.codes)
            model = kind(support_size=cap)
            model.fit(training.values.T, outcome.codes, sample_weight=weights[outcome.codes])
            scores = values.T @ model.coef_ + model.intercept_
            scores = scores if scores.ndim > 1 else np.column_stack([0 * scores, scores])
            said = Predictions(scores.argmax(axis=1), softmax(scores, axis=1))
        elif outcome.task.name == "survival":
            model = abess.CoxPHSurvivalAnalysis(support_size=cap)
            model.fit(training.values.T, np.column_stack([outcome.time, outcome.event]))
            said = Predictions(values.T @ model.coef_)
        else:
            model = abess.LinearRegression(support_size=cap).fit(training.values.T, outcome.values)
            said = Predictions(model.predict(values.T))
        yield cap, np.flatnonzero(model.coef_.reshape(len(values), -1).any(axis=1)), said


METHODS = {method.__name__: method for method in (sieve, glmnet, lasso, all_genes, mrmr, abess)}


def measure(dataset, method, runs):
    """For each cap: means over the runs, and the mean Jaccard overlap of two runs' genes."""
    rows, task = [], dataset.outcome.task
    for run in range(1, runs + 1):
        split = RepeatedFolds(0, 5, 5).split(dataset, run)
        prepared = Preprocess(normalize="auto_log").fit(dataset, split.search_rows)
        training = Training(prepared.values, dataset.outcome.take(split.search_rows), split.folds)
        values = prepared.heldout(np.arange(len(prepared.values)), split.heldout_rows).values
        truth = dataset.outcome.take(split.heldout_rows)
        for cap, genes, said in method(training, values, generator(0, run)):
            balanced = (
                task.metric("balanced_accuracy").value(truth, said) if truth.classes else None
            )
            score = task.metric(task.headline_metric).value(truth, said)
            rows.append((cap, score, balanced, len(genes), set(prepared.columns[genes])))
    by_cap = pd.DataFrame(rows, columns=["cap", "score", "balanced", "genes", "panel"])
    by_cap = by_cap.astype({"score": float, "balanced": float}).groupby("cap")
    means = by_cap[["score", "balanced", "genes"]].mean()
    means["overlap"] = by_cap.panel.agg(
        lambda panels: np.mean(
            [len(a & b) / max(len(a | b), 1) for a, b in combinations(panels, 2)]
        )
    )
    return means.assign(task=task.name)


def report(title, results):
    free = results[results.cap == 0].set_index(["method", "cohort"])
    measures = ["score", "balanced", "genes"]
    names = list(free.index.unique("method"))
    print_table(
        f"{title}: score (genes)",
        ["Cohort", *names],
        (
            (
                cohort,
                *("{:.3f} ({:,.0f})".format(*free.loc[(n, cohort), measures[::2]]) for n in names),
            )
            for cohort in free.index.unique("cohort")
        ),
    )
    rows = []
    for name in names:
        gains = free.loc[name].score - free.loc["glmnet"].score
        means = "{:.3f} {:.3f} {:,.1f}".format(*free.loc[name][measures].mean()).split()
        means = ["" if mean == "nan" else mean for mean in means]
        rows.append(
            (name, *means, f"{gains.mean():+.3f} ± {gains.sem():.3f}", f"{gains.min():+.3f}")
        )
    columns = ["Method", "Score", "Balanced accuracy", "Genes", "Gain on glmnet ± SE", "Worst gain"]
    print_table(f"{title}: means", columns, rows)
    capped = results[results.cap > 0].groupby(["method", "cap"], sort=False)
    print_table(
        f"{title}, capped: score (overlap of two runs' genes)",
        ["Method", *(f"{cap} genes" for cap in CAPS)],
        (
            (name, *(f"{row.score:.3f} ({row.overlap:.2f})" for row in own.itertuples()))
            for name, own in capped[["score", "overlap"]].mean().groupby("method", sort=False)
        ),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=Path("results/quality"))
    parser.add_argument("--part", choices=["judging", "tuning"], default="judging")
    parser.add_argument("--cohorts", nargs="+", metavar="NAME", help="only these")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument(
        "--runs", type=int, default=10, help="each five are one repeat of the folds"
    )
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    results = []
    for path in sorted(options.folder.glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        if (name in JUDGES) != (options.part == "judging") or name not in (
            options.cohorts or [name]
        ):
            continue
        dataset = read_cohort(path)
        for method in dict.fromkeys(["glmnet", *options.methods]):
            kept = options.out / f"{name}.{method}.{options.runs}.csv"
            if dataset.n_samples >= FEWEST_SAMPLES:
                if not kept.exists():
                    measure(dataset, METHODS[method], options.runs).to_csv(kept)
                results.append(pd.read_csv(kept).assign(cohort=name, method=method))
    for task, own in pd.concat(results).groupby("task"):
        report(task.capitalize(), own)


if __name__ == "__main__":
    main()
