"""What an experiment was run on, and with."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from metafs_cli.core.records import Cohort
from metafs_cli.core.text import count
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.table import Column, Table, text, text_column, whole


def datasets(analysis: ExperimentAnalysis) -> Table:
    """Paper A's Table 1."""
    columns = [
        text_column("dataset"),
        Column("task", None),
        Column("samples", "samples"),
        Column("genes", "genes"),
        text_column("outcome"),
        text_column("model"),
        Column("citation", None),
    ]
    rows = []
    for record in analysis.manifest.datasets:
        model = dict(record.settings["model"])
        described = ", ".join(filter(None, [model.pop("name"), _settings(model)]))
        for cohort, suffix in ((record.cohort, ""), (record.test, " (external)")):
            if cohort:
                sizes = [whole(len(cohort.samples)), whole(record.n_features)]
                texts = map(text, (_outcome(cohort), described, record.citation))
                rows.append([text(record.name + suffix), text(record.task), *sizes, *texts])
    left_out = [f"Left out: {', '.join(analysis.manifest.left_out)}."]
    return Table("datasets", "Datasets", columns, rows, left_out * bool(analysis.manifest.left_out))


def parameters(analysis: ExperimentAnalysis) -> Table:
    """Paper B's Table 1."""
    columns = [*map(text_column, ("optimizer", "method", "parameters")), Column("citation", None)]
    rows = [
        [*map(text, (record.label, record.title, _settings(record.parameters), record.citation))]
        for record in analysis.manifest.optimizers
    ]
    setup = analysis.manifest.experiment
    budget = count(setup.iterations, "iteration")
    if setup.budget == "evaluations":
        budget = f"a budget of {count(setup.population * (setup.iterations + 1), 'evaluation')}"
    cap = f", at most {count(setup.max_features, 'gene')}" if setup.max_features else ""
    common = f"For all: {count(setup.runs, 'run')}, population {setup.population}, {budget}{cap}."
    return Table("parameters", "Optimizer parameters", columns, rows, [common])


def _outcome(cohort: Cohort) -> str:
    if cohort.event is not None:
        events = sum(cohort.event)
        return f"{count(events, 'event')}, {len(cohort.event) - events:,} censored"
    return ", ".join(f"{name} ({size})" for name, size in Counter(cohort.labels).items())


def _settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items() if value is not None)
