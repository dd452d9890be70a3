"""What an experiment was run on, and with."""

from collections import Counter

from metafs_cli.core.records import Cohort
from metafs_cli.core.text import count
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.table import Column, Table, text, text_column, whole
from metafs_cli.stats.tables.notes import budget_text, left_out_notes, settings_text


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
        described = ", ".join(filter(None, [model.pop("name"), settings_text(model)]))
        for cohort, suffix in ((record.cohort, ""), (record.test, " (external)")):
            if cohort:
                sizes = [whole(len(cohort.samples)), whole(record.n_features)]
                texts = map(text, (_outcome(cohort), described, record.citation))
                rows.append([text(record.name + suffix), text(record.task), *sizes, *texts])
    return Table("datasets", "Datasets", columns, rows, left_out_notes(analysis))


def parameters(analysis: ExperimentAnalysis) -> Table:
    """Paper B's Table 1."""
    columns = [*map(text_column, ("optimizer", "method", "parameters")), Column("citation", None)]
    rows = [
        [*map(text, (each.label, each.title, settings_text(each.parameters), each.citation))]
        for each in analysis.manifest.optimizers
    ]
    setup = analysis.manifest.experiment
    budget = budget_text(setup)
    cap = f", at most {count(setup.max_features, 'gene')}" if setup.max_features else ""
    common = f"For all: {count(setup.runs, 'run')}, population {setup.population}, {budget}{cap}."
    return Table("parameters", "Optimizer parameters", columns, rows, [common])


def _outcome(cohort: Cohort) -> str:
    if cohort.event is not None:
        events = sum(cohort.event)
        return f"{count(events, 'event')}, {len(cohort.event) - events:,} censored"
    return ", ".join(f"{name} ({size})" for name, size in Counter(cohort.labels).items())
