"""The steps that turn the tables of any format into a validated dataset."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import located, spell
from metafs_cli.core.task import Outcome
from metafs_cli.core.text import count
from metafs_cli.data.assembling.genes import (
    genes_without_totals,
    look_like_genes,
    unreadable_columns,
)
from metafs_cli.data.assembling.parts import IGNORED, Part, Parts
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.inferring import not_genes
from metafs_cli.data.inferring.missing import blank_missing_codes, without_empty_samples
from metafs_cli.data.matching import AS_WRITTEN, DROPPED, Wanted, gene_key
from metafs_cli.data.measurements import Measurements
from metafs_cli.data.outcomes import OutcomeCells, reader_for
from metafs_cli.data.scale import scale_of
from metafs_cli.data.sources.keys import FileKeys
from metafs_cli.data.tables.cells import tidy
from metafs_cli.data.tables.limits import check_size
from metafs_cli.data.tables.outcome_columns import find_outcome, has_outcome
from metafs_cli.data.tables.table import Table, distinct_names, listed


def assemble(
    name: str,
    table: Table,
    labels: Table | None,
    keys: FileKeys,
    *,
    chosen: Collection[str] = (),
    model: Wanted | None = None,
    labels_need_identifiers: bool = False,
    has_genes: bool | None = None,
) -> Dataset:
    """Make a dataset from a table with samples in rows. The `chosen` genes are never excluded.

    If a `model` is given, the table is an external cohort for that model.
    """
    parts = Parts(table, labels, keys, is_external=model is not None)
    columns, forced = _find_samples(parts, chosen, model, labels_need_identifiers)
    return _dataset(name, parts, columns, forced, chosen, model, has_genes)


def assemble_cohorts(
    name: str,
    table: Table,
    labels: Table | None,
    keys: FileKeys,
    *,
    chosen: Collection[str] = (),
    model: Wanted | None = None,
) -> list[Dataset]:
    """Do the same for a file that is one of several cohorts, or that has a column of cohorts.

    Like an external cohort, each may lack a class, or a column that an inherited key names.
    """
    parts = Parts(table, labels, keys, is_external=True)
    columns, forced = _find_samples(parts, chosen, model, labels_need_identifiers=False)
    cohorts = []
    for level, own in parts.by_cohort() if keys.cohort else [(name, parts)]:
        cohorts.append(_dataset(level, own, columns, forced, chosen, model, None))
        parts.keys = keys.model_copy(update={"task": cohorts[0].outcome.task_name})
    return cohorts


def _find_samples(
    parts: Parts, chosen: Collection[str], model: Wanted | None, labels_need_identifiers: bool
) -> tuple[list[int], set[int]]:
    """Pair the samples with their labels. Return the outcome's columns and the wanted genes'."""
    table, keys = parts.data.table, parts.keys
    check_size(table.origin, len(table), 0)
    holder = _outcome_holder(parts)
    columns = find_outcome(holder.table, keys, is_labels=holder is not parts.data)
    holder.roles.update(dict.fromkeys(columns, "outcome"))
    forced = _columns_named(table, model.names if model else [*chosen, *(keys.include or ())])
    parts.mark_columns({table.names[column] for column in forced})
    parts.pair_rows(columns if holder is parts.labels else [], labels_need_identifiers)
    parts.leave_out_summaries()
    parts.apply_keep()
    return columns, forced


def _dataset(
    name: str,
    parts: Parts,
    columns: list[int],
    forced: set[int],
    chosen: Collection[str],
    model: Wanted | None,
    has_genes: bool | None,
) -> Dataset:
    holder = _outcome_holder(parts)
    outcome = _read_outcome(parts, holder, columns)
    outcome_columns = tuple(holder.table.names[column] for column in columns)

    levels = _code_categories(parts, model, has_genes)
    table, found = parts.data.table, {}
    if model is None:
        found = not_genes.outcome_copies(table.numbers, parts.data.rows, outcome)
    for column in (
        c for name in outcome_columns if holder.table.has_header for c in table.matches(name)
    ):
        found[column] = not_genes.NAMED_LIKE_AN_OUTCOME
    # They get no role, so that a column of subgroups can still be recognised as the batch.
    for column in (c for name in parts.keys.subgroups or () for c in table.matches(name)):
        found[column] = "subgroups"
    batch, subgroups = parts.batches(), parts.clinical("subgroups")
    training = None if model else outcome
    data, excluded = _measurements(name, parts, found, forced, model, has_genes, training, chosen)
    dataset = Dataset(
        **vars(replace(data, outcome_columns=outcome_columns, levels=levels)),
        outcome=outcome,
        patients=parts.patients(),
        annotations=parts.annotations(excluded),
        subgroups=subgroups,
    )
    dataset = dataset.with_groups(parts.groups(), parts.keys.group)
    return without_empty_samples(dataset.with_batches(batch))


def assemble_measurements(
    name: str, table: Table, labels: Table | None, keys: FileKeys, model: Wanted
) -> Measurements:
    """Do the same as `assemble`, for samples whose outcome is not known. Any number is allowed."""
    parts = Parts(table, labels, keys, is_external=True)
    forced = _columns_named(table, model.names)
    parts.mark_columns({*(table.names[column] for column in forced), *model.outcome_columns})
    parts.pair_rows([], need_identifiers=False)
    parts.leave_out_summaries()
    parts.apply_keep()
    _code_categories(parts, model, None)
    return without_empty_samples(_measurements(name, parts, {}, forced, model, None)[0])


def _outcome_holder(parts: Parts) -> Part:
    """Return the labels, unless only the data have the outcome's columns."""
    labels, data, keys = parts.all[0], parts.data, parts.keys
    if keys.labels_file and not keys.outcome_columns:
        return labels
    only_in_data = has_outcome(data.table, keys) and not has_outcome(labels.table, keys)
    return data if only_in_data else labels


def _columns_named(table: Table, names: Collection[str]) -> set[int]:
    exact = set(names)
    loose = set(map(gene_key, exact.difference(table.names)))
    return {
        c
        for c, name in enumerate(table.names)
        if name in exact or (loose and gene_key(name) in loose)
    }


def _read_outcome(parts: Parts, holder: Part, columns: list[int]) -> Outcome:
    """Read the outcome, and exclude the samples that have none or belong to unwanted classes."""
    has_row = holder.rows >= 0
    cells = OutcomeCells(holder.table, columns, holder.rows[has_row], parts.keys, parts.is_external)
    reader = reader_for(cells)
    wanted, known = np.ones_like(has_row), has_row.copy()
    wanted[has_row], known[has_row] = reader.wanted(cells), reader.known(cells)
    if not wanted.all():
        parts.record_not_kept("classes", int((~wanted).sum()))
    if (lacking := wanted & ~known).any() or not wanted.any():
        written = (
            sorted(set(cells.take(lacking[has_row]).labels) - {""}) if len(columns) == 1 else []
        )
        how = f" (written as {listed(written, 3)})" if written else ""
        if 2 * lacking.sum() > wanted.sum() or not wanted.any():
            where = " and ".join(map(holder.table.describe, columns))
            raise holder.table.error(
                f"{lacking.sum():,} of the {count(int(wanted.sum()), 'sample')} have no outcome in "
                f"{where}{how}. Check that it is the right column, or choose the samples with "
                f"{spell('keep')}."
            )
        size = int(lacking.sum())
        text = f"Excluded for having no outcome{how}: {count(size, 'sample')}."
        parts.decisions.append(Decision(Code.SAMPLES_WITHOUT_OUTCOME, text, "classes", size))
    parts.keep(wanted & known)
    cells = replace(cells, rows=holder.rows)
    outcome: Outcome = reader.read(cells)
    parts.decisions += reader.decisions(cells)
    return outcome


def _code_categories(
    parts: Parts, model: Wanted | None, has_genes: bool | None
) -> dict[str, list[str]]:
    """Number the categories of text features. A table of genes has no such features."""
    table = parts.data.table
    if table.assay:
        return {}
    if model:
        levels = {c: words for name, words in model.levels.items() for c in table.matches(name)}
    else:
        free = [column for column in range(len(table.names)) if column not in parts.data.roles]
        if look_like_genes([table.names[c] for c in free]) if has_genes is None else has_genes:
            return {}
        levels = {column: words for column in free if (words := table.levels(column))}
    names = {tidy(table.names[column]): words for column, words in levels.items()}
    if levels:
        parts.data.table = table.coded(levels)
        text = f"Words are numbered from 0 in {count(len(names), 'feature')} ({listed(names, 3)})."
        parts.decisions.append(Decision(Code.CATEGORIES_NUMBERED, text, "ignore", len(names)))
    return names


def _measurements(
    name: str,
    parts: Parts,
    found: dict[int, str],
    forced: set[int],
    model: Wanted | None,
    has_genes: bool | None,
    outcome: Outcome | None = None,
    chosen: Collection[str] = (),
) -> tuple[Measurements, list[int]]:
    """Return the genes, and the columns that are not genes. Only training data give `outcome`."""
    table, rows, roles = parts.data.table, parts.data.rows, parts.data.roles
    found = found | table.not_gene_columns
    found |= not_genes.design_columns(table) | not_genes.by_name(table)
    if model:
        found |= dict.fromkeys(
            _columns_named(table, model.not_genes), "no gene of the training data"
        )
    if chosen or model:
        found = dict.fromkeys(unreadable_columns(table, rows), "not numbers") | found
    for column, name_ in enumerate(table.names):
        if not (name_ or table.word_counts[column] or np.isfinite(table.numbers[:, column]).any()):
            found[column] = "empty"
    roles = {c: reason for c, reason in found.items() if c not in forced} | roles

    codes = parts.keys.missing_values
    codes = model.missing_values if model and codes is None else codes
    values, columns, totals = genes_without_totals(table, rows, roles, forced, codes or ())
    roles |= totals
    written = [tidy(table.names[column]) for column in columns]
    genes = distinct_names([n or f"V{c + 1}" for n, c in zip(written, columns, strict=True)])
    covariates = parts.clinical("covariates")
    with located(table.origin):
        decisions = [*parts.decisions, *blank_missing_codes(values, codes, outcome)]
    is_qpcr = table.assay and table.assay.is_ct
    data = Measurements(
        name,
        values,
        genes,
        parts.sample_names(),
        aliases={kind: [names[c] for c in columns] for kind, names in table.aliases.items()}
        | ({} if genes == written else {AS_WRITTEN: written}),
        has_genes=has_genes is not False,
        missing_values=codes,
        assay=table.assay,
        is_ct=True if is_qpcr and parts.keys.ct is None else parts.keys.ct,
        covariates=covariates,
        left_out={name: DROPPED if why == IGNORED else why for name, why in table.left_out.items()}
        | {
            table.names[column] or f"{table.kind} {column + 1}": role
            for column, role in sorted(roles.items())
            if role not in ("outcome", "empty")
            and not (
                role == "identifiers" and column == 0 and (table.transposed or not table.names[0])
            )
        },
        decisions=tuple(decisions),
    )
    is_open = has_genes is None and not table.assay
    is_other = is_open and not look_like_genes(genes) and scale_of(values) == "other"
    return replace(data, has_genes=False) if is_other else data, [*roles]
