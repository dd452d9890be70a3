"""Simulated cohorts, of any size."""

import numpy as np
import pandas as pd
from msgspec import json

OUTCOMES = {
    "classification": {"target": "class"},
    "survival": {"time": "time", "event": "event"},
    "regression": {"target": "y"},
}


def simulate(task, samples, genes, informative, seed):
    """The genes, and the outcome's columns. Two samples in five are cases, or are censored."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(samples, genes)).round(4)
    risk = values[:, :informative].sum(axis=1) / 2
    return pd.DataFrame(values).add_prefix("g"), outcome_of(task, risk, rng)


def outcome_of(task, risk, rng):
    samples = len(risk)
    if task == "classification":
        liability = risk + rng.normal(size=samples)
        outcome = {"class": np.where(liability > np.quantile(liability, 0.6), "case", "control")}
    elif task == "regression":
        outcome = {"y": risk + rng.normal(size=samples)}
    else:
        death, leaving = rng.exponential(np.exp(-risk)), rng.exponential(1.5, samples)
        outcome = {"time": np.minimum(death, leaving), "event": death <= leaving}
    return pd.DataFrame(outcome)


def table_entry(folder, samples, features, levels, classes):
    """An experiment file's entry for a table like those of the UCI suite.

    The features have this many `levels`, of unequal frequency, or are continuous if it is 0. The
    class depends on a third of them, and there is noise.
    """
    rng = np.random.default_rng([samples, features])
    values = rng.normal(size=(samples, features)) + rng.normal(size=(samples, 1)) / 2
    if levels:
        cuts = rng.normal(scale=0.7, size=(levels - 1, 1, features))
        values = (values > cuts).sum(axis=0)
    signal = values[:, : features // 3] @ rng.normal(size=features // 3)
    liability = signal / signal.std() + rng.normal(size=samples) / 2
    frame = pd.DataFrame(values.round(4)).add_prefix("f")
    frame["class"] = pd.qcut(liability, classes, labels=[f"c{code}" for code in range(classes)])
    path = folder / f"table-{samples}x{features}.csv"
    frame.to_csv(path, index=False)
    return {"path": str(path), "target": "class"}


def simulated_entry(folder, task, samples, genes):
    """An experiment file's entry for a CSV file in the folder, which is written if need be."""
    path = folder / f"{task}-{samples}x{genes}.csv"
    if not path.exists():
        values, outcome = simulate(task, samples, genes, informative=20, seed=1)
        write_csv(path, outcome, values)
    return {"path": str(path), **OUTCOMES[task]}


def write_csv(path, outcome, values):
    with path.open("wb") as file:  # pandas takes minutes over the largest.
        file.write(",".join([*outcome, *values]).encode() + b"\n")
        starts = outcome.to_csv(header=False, index=False).splitlines()
        for start, row in zip(starts, values.to_numpy(), strict=True):
            file.write(start.encode() + b"," + json.encode(row.tolist())[1:-1] + b"\n")
