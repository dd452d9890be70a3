"""A signature: the genes that one more search finds when no row is held out."""

import dataclasses

import msgspec
import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.outcomes import Survival, Task
from metafs_cli.experiment.load import Experiment
from metafs_cli.objectives.cox import Cox, fit_cox

SIGNATURE_METRICS: dict[Task, str] = {"classification": "balanced_accuracy", "survival": "c_index"}


def final_search(experiment: Experiment) -> Experiment:
    """One trial of the first optimizer, on every row. With an external cohort it repeats run 1."""
    return dataclasses.replace(
        experiment,
        protocol=msgspec.structs.replace(experiment.protocol, runs=1, validation="none"),
        contenders=experiment.contenders[:1],
        datasets={
            name: dataclasses.replace(dataset, test=None) if dataset.test else dataset
            for name, dataset in experiment.datasets.items()
        },
        notices=[],
    )


def hazard_ratios(experiment: Experiment, name: str, columns: Ints) -> Floats | None:
    """Per unit of each preprocessed gene, fitted on every row; None without a Cox model."""
    dataset, method = experiment.datasets[name], experiment.methods[name]
    if not (isinstance(method.model, Cox) and isinstance(dataset.outcome, Survival)):
        return None
    genes = method.preprocess.fit(dataset.values[columns], np.arange(dataset.n_samples)).values
    return np.exp(fit_cox(genes, dataset.outcome, method.model.penalty))
