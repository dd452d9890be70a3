"""From a dataset's keys, or from arrays, to a validated dataset. Nothing here downloads."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from metafs_cli.core.errors import InputError
from metafs_cli.core.outcomes import Classes, Outcome, Survival
from metafs_cli.data.arrange import has_samples_in_columns, turned
from metafs_cli.data.assemble import assemble, number_groups
from metafs_cli.data.catalogue import CATALOGUE
from metafs_cli.data.cells import fold
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.genes import gene_values
from metafs_cli.data.outcome_columns import has_outcome, read_outcome
from metafs_cli.data.readers import read_table
from metafs_cli.data.readers.published import read_published
from metafs_cli.data.source import DataSource, FileKeys
from metafs_cli.data.table import Table, Texts, default_names, distinct_names, listed, quoted


def load(source: DataSource) -> Dataset:
    """Raises UnavailableError if a file, download or extra is out of reach, or else InputError."""
    dataset = _from_file(source.label, source) if source.path else _from_catalogue(source)
    test_keys = source.test_keys()
    if source.test is None or test_keys is None:
        return dataset
    shares_labels = bool(source.labels_file and not source.test.labels_file)
    test = _from_file(f"{dataset.name} (test)", test_keys, dataset, shares_labels)
    return replace(dataset, test=_as_external_cohort(str(test_keys.path), test, dataset))


def _from_catalogue(source: DataSource) -> Dataset:
    entry = CATALOGUE[source.label]
    entry.require()
    keys = FileKeys(classes=source.classes, ignore=source.ignore)
    if entry.task == "survival":
        keys = keys.model_copy(update={"time": "time", "event": "event"})
    table = read_published(entry)
    return replace(
        assemble(entry.name, table, table.labels, keys),
        citation=entry.citation,
        shares_patients_with=entry.shares_patients_with,
    )


def _from_file(
    name: str, keys: FileKeys, training: Dataset | None = None, shares_labels: bool = False
) -> Dataset:
    table = read_table(Path(str(keys.path)), keys)
    labels = table.labels
    if shares_labels and (labels is not None or has_outcome(table, keys)):
        shares_labels = False
        keys = keys.model_copy(update={"labels_file": None})
    if keys.labels_file:
        labels = read_table(Path(keys.labels_file), keys.model_copy(update={"sheet": None}))
    dropped = {}
    if has_samples_in_columns(table, labels, keys):
        ignore = keys.ignore or []
        dropped = dict.fromkeys(filter(table.matches, ignore), "ignored")
        table = turned(table, ignore)
        keys = keys.model_copy(update={"ignore": [n for n in ignore if n not in dropped]})
    dataset = assemble(
        name, table, labels, keys, training=training, labels_need_identifiers=shares_labels
    )
    return replace(dataset, left_out=dropped | dataset.left_out)


def _as_external_cohort(path: str, test: Dataset, training: Dataset) -> Dataset:
    """Number its classes as the training cohort does, and make sure that its patients are new."""
    if test.n_samples < 2:
        raise InputError(f"{path}: an external cohort needs two samples or more. Check `classes`.")
    if test.outcome.task != training.outcome.task:
        raise InputError(
            f"{path}: the external cohort must be {training.outcome.task} data too. "
            "Check the outcome's keys in `test`."
        )
    _refuse_shared_samples(path, test, training)
    if not (isinstance(test.outcome, Classes) and isinstance(training.outcome, Classes)):
        return test
    known = training.outcome.names
    codes = {fold(name): code for code, name in enumerate(known)}
    codes |= {name: code for code, name in enumerate(known)}
    renumbered = [codes.get(name, codes.get(fold(name), -1)) for name in test.outcome.names]
    if -1 in renumbered:
        raise InputError(
            f"{path}: class {quoted(test.outcome.names[renumbered.index(-1)])} is not among those "
            f"of {training.name} ({listed(known)}). Rename it or leave it out with `classes`."
        )
    return replace(test, outcome=Classes(np.array(renumbered)[test.outcome.codes], known))


def _refuse_shared_samples(path: str, test: Dataset, training: Dataset) -> None:
    seen = {hash(values.tobytes()): row for row, values in enumerate(training.values.T)}
    twins = [seen.get(hash(values.tobytes())) for values in test.values.T]
    for sample, values, twin in zip(test.samples, test.values.T, twins, strict=True):
        # Samples with few different values may agree by chance.
        if twin is not None and (len(np.unique(values)) >= 10 or (values % 1 > 0).sum() >= 3):
            raise InputError(
                f"{path}: sample {quoted(sample)} has the values of {training.name}'s sample "
                f"{quoted(training.samples[twin])}. An external cohort must hold other patients: "
                "remove the sample from one of the two."
            )


def from_arrays(
    values: ArrayLike,
    outcome: Outcome | ArrayLike,
    genes: Iterable[object] | None = None,
    groups: ArrayLike | None = None,
    name: str = "data",
) -> Dataset:
    """`values` has samples in rows, and every column is a gene. `outcome` may be plain labels."""
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: the values must be numbers ({error}).") from None
    if numbers.ndim != 2 or not numbers.size:
        raise InputError(f"{name}: expected samples by genes, not the shape {numbers.shape}.")
    n_samples, n_features = numbers.shape
    names = default_names(n_features) if genes is None else distinct_names(list(map(str, genes)))
    if len(names) != n_features:
        raise InputError(f"{name}: {len(names):,} names for {n_features:,} genes.")

    def side_table(**columns: ArrayLike) -> Table:
        arrays = {key: np.asarray(column) for key, column in columns.items()}
        for key, array in arrays.items():
            if array.shape != (n_samples,):
                raise InputError(
                    f"{name}: {n_samples:,} samples, but the {key} has the shape {array.shape}."
                )
        return Table.of_cells(
            name,
            {key: ["" if v is None else str(v) for v in a.tolist()] for key, a in arrays.items()},
        )

    if isinstance(outcome, Survival):
        labels = side_table(time=outcome.time, event=outcome.event)
    elif isinstance(outcome, Classes):
        labels = side_table(target=np.array(outcome.names)[outcome.codes])
    else:
        labels = side_table(target=outcome)
    rows = np.arange(n_samples)
    return Dataset(
        name,
        gene_values(Table(name, names, numbers, Texts(), rows + 1), rows, np.arange(n_features)),
        names,
        [str(row + 1) for row in rows],
        read_outcome(labels, list(range(len(labels.names))), rows, FileKeys())[0],
        None if groups is None else number_groups(side_table(group=groups), 0, rows),
    )
