"""Making a dataset from Python's arrays, with the same checks as for files."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.task import Outcome
from metafs_cli.data.assembling.genes import genes_without_totals
from metafs_cli.data.cohorts.pooling import pool_cohorts
from metafs_cli.data.cohorts.shared_patients import GIVEN_GROUPS
from metafs_cli.data.covariates import Covariates, take_covariates
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.inferring import not_genes
from metafs_cli.data.inferring.guess import with_guesses
from metafs_cli.data.inferring.missing import blank_missing_codes, without_empty_samples
from metafs_cli.data.inferring.names import is_technical
from metafs_cli.data.matching import Wanted
from metafs_cli.data.measurements import Measurements
from metafs_cli.data.preparing.normalize import Normalize
from metafs_cli.data.roles import Factor
from metafs_cli.data.sources.keys import NONE, FileKeys
from metafs_cli.data.tables.limits import check_size
from metafs_cli.data.tables.table import Table, Texts, default_names, distinct_names


def from_arrays(
    name: str,
    values: Floats,
    outcome: Outcome,
    groups: Ints | None = None,
    genes: Sequence[str] | None = None,
    covariates: Covariates | None = None,
    keys: FileKeys | None = None,
) -> Dataset:
    """Make a dataset from `values`, which has samples in rows.

    Genes are named V1, V2, ... by default, and samples 1, 2, ... Columns that are not genes and
    samples without values are excluded, so callers must find genes and samples by name.
    Of the `keys`, those that override a guess apply, such as `include` and `missing_values`.

    """
    check_size(name, *values.shape)
    table, keys = _table(name, values, genes), keys or FileKeys()
    found = not_genes.outcome_copies(values, np.arange(len(values)), outcome)
    found |= {table.column(name, "ignore"): "ignored" for name in keys.ignore or ()}
    wanted = {table.names[table.column(name, "include")] for name in keys.include or ()}
    data, found = _measurements(table, found, wanted, keys.missing_values, outcome)
    dataset = Dataset(
        **vars(replace(data, covariates=covariates or {}, is_ct=keys.ct)),
        outcome=outcome,
        annotations={
            table.names[column]: table.cells(column)
            for column, why in found.items()
            if why != "ignored" or is_technical(table.names[column])
        },
    )
    return with_guesses(without_empty_samples(dataset.with_groups(groups)), keys)


def cohorts_from_arrays(
    name: str,
    values: Floats,
    outcome: Outcome,
    cohorts: Sequence[object],
    groups: Ints | None = None,
    genes: Sequence[str] | None = None,
    covariates: Covariates | None = None,
    keys: FileKeys | None = None,
    normalize: Normalize = "auto",
) -> Dataset:
    """Do the same as `from_arrays`, for samples of several cohorts, each on its own scale."""
    factor, members = Factor.of([*map(str, cohorts)]), []
    for code, level in enumerate(factor.levels):
        rows = np.flatnonzero(factor.codes == code)
        own, clinical = outcome.take(rows), take_covariates(covariates or {}, rows)
        if not own.varies:  # It will be excluded, so nothing is guessed about it.
            members.append(Dataset(level, values[rows].T, [], [*map(str, rows)], own))
            continue
        related = None if groups is None else groups[rows]
        member = from_arrays(level, values[rows], own, related, genes, clinical, keys)
        if groups is not None:  # The user's groups hold across the cohorts too.
            kept = groups[rows[np.array(member.samples, np.int64) - 1]]
            member = replace(member, patients={GIVEN_GROUPS: [*map(str, kept)]})
        members.append(member)
    return pool_cohorts(name, members, normalize, finds_patients=not keys or keys.group != NONE)


def measurements_from_arrays(
    name: str,
    values: Floats,
    genes: Sequence[str] | None,
    model: Wanted,
    covariates: Covariates | None = None,
    is_ct: bool | None = None,
) -> Measurements:
    """Return the samples for a model to predict, with all their genes and in their order."""
    table, others = _table(name, values, genes), set(model.not_genes)
    found = {c: "no gene of the training data" for c, n in enumerate(table.names) if n in others}
    data, _ = _measurements(table, found, set(model.names), model.missing_values)
    return replace(data, covariates=covariates or {}, is_ct=is_ct)


def _table(name: str, values: Floats, genes: Sequence[str] | None) -> Table:
    names = default_names(values.shape[1]) if genes is None else distinct_names([*map(str, genes)])
    return Table(name, names, values, Texts(), np.arange(len(values)) + 1)


def _measurements(
    table: Table,
    found: dict[int, str],
    wanted: Collection[str],
    codes: list[str] | None,
    outcome: Outcome | None = None,
) -> tuple[Measurements, dict[int, str]]:
    """Return the genes, and the reason for each column that is none. The `wanted` ones all are."""
    names, rows = table.names, np.arange(len(table))
    forced = {column for column, name in enumerate(names) if name in wanted}
    found = found | not_genes.design_columns(table) | not_genes.by_name(table)
    found = {c: why for c, why in found.items() if c not in forced and len(found) < len(names)}
    values, columns, totals = genes_without_totals(table, rows, found, forced)
    found |= totals
    data = Measurements(
        table.origin,
        values,
        [names[column] for column in columns],
        [str(row + 1) for row in rows],
        missing_values=codes,
        left_out={names[column]: reason for column, reason in sorted(found.items())},
        decisions=tuple(blank_missing_codes(values, codes, outcome)),
    )
    return data, found
