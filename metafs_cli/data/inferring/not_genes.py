"""Finding the columns that must not be candidate genes, and the reason for each."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.errors import InputError, spell
from metafs_cli.core.task import Outcome
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.gene_names.spelling import gene_key
from metafs_cli.data.inferring.names import (
    ANY_TECHNICAL,
    is_alteration,
    is_biological,
    is_technical,
)
from metafs_cli.data.inferring.related import could_name_patients
from metafs_cli.data.outcomes import reader_of
from metafs_cli.data.preparing.confounding import CLEAR, follows
from metafs_cli.data.scale import FEWEST_GENES, scale_of
from metafs_cli.data.tables.cells import resembles_number
from metafs_cli.data.tables.identifiers import OUTCOME_NAME
from metafs_cli.data.tables.table import Table, listed

DEPTH = "a measure of depth or quality"
NAMED_LIKE_AN_OUTCOME = "named like an outcome"

_NAMES = {
    NAMED_LIKE_AN_OUTCOME: OUTCOME_NAME.pattern,
    "a batch": r"(.*[ _.])?(batch|plate|lane|flow[ _.]?cell)([ _.]?(id|no|nr|number))?"
    r"|(seq(uencing)?[ _.]run|(scan|run|processing)[ _.]?date|sentrix[ _.].+)",
    "a read counter": r"(__)?(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique)"
    r"|n_(unmapped|multimapping|nofeature|ambiguous)|unassigned_.+",
    DEPTH: r"lib(rary)?[ _.]?size|(seq(uencing)?|read)[ _.]?depth"
    r"|(total|n|num|mapped)[ _.](counts?|reads|umis?|genes|features)(_by_counts)?"
    r"|(grand )?(totals?|sum):?|n(count|feature)_rna"
    r"|(size|norm)[ _.]?factors?|(pct|percent)[ _.](counts_)?(mt|mito)",
    "a clinical column": r"clin(ical)?[_.].+",
}
_ANY_NAME = re.compile("|".join(f"({pattern})" for pattern in _NAMES.values()))
_MANY_GENES = 500  # A table with fewer continuous columns may mix kinds of features.
_LARGE = 1000
_MOST_STRAYS = 10  # More columns of one kind are a block of features.


def by_name(table: Table) -> dict[int, str]:
    names = table.folded_names
    return {
        column: next(why for why, pattern in _NAMES.items() if re.fullmatch(pattern, names[column]))
        for column in table.named_like(_ANY_NAME.fullmatch)
    }


def design_columns(table: Table) -> dict[int, str]:
    """Return the columns that look like batches, and the text columns that look like patients."""
    technical = [c for c in table.named_like(ANY_TECHNICAL.search) if is_technical(table.names[c])]
    found = {}
    for column in technical if len(technical) <= _MOST_STRAYS else ():
        if table.word_counts[column] or 2 * len(set(table.cells(column))) <= len(table):
            found[column] = "a batch"
    for column in np.flatnonzero(2 * table.word_counts > len(table))[:_MOST_STRAYS].tolist():
        cells = table.cells(column)
        is_text = not (is_biological(table.names[column]) or any(map(resembles_number, cells)))
        if is_text and could_name_patients(cells):
            found.setdefault(column, "identifiers")
    return found


def outcome_copies(numbers: Floats, rows: Ints, outcome: Outcome) -> dict[int, str]:
    """Return the columns that leak the outcome in these `rows`, with the reason."""
    copies = reader_of(outcome.task).copies(outcome, numbers, rows)
    return dict.fromkeys(copies, "a copy of the outcome")


def discrete_features(dataset: Dataset, wanted: Collection[str]) -> list[int]:
    """Return the few whole-numbered or two-valued features among continuous ones.

    Mutations and the `wanted` names are known to be candidates, and are not returned.
    """
    some = dataset.values[:, :: max(1, dataset.n_samples // 32)].T.copy()
    low, high = np.fmin.reduce(some), np.fmax.reduce(some)
    is_whole = ~(some > np.floor(some)).any(axis=0)
    suspects = np.flatnonzero(is_whole | ~((low < some) & (some < high)).any(axis=0))
    if dataset.n_samples < 10 or 5 * len(suspects) > dataset.n_features:
        return []
    # Among large intensities, the largest are whole only because the file keeps few digits.
    largest = np.fmax.reduce(np.delete(high, suspects))
    found = []
    for gene in suspects[(high[suspects] < _LARGE) | (largest < _LARGE)].tolist():
        values = dataset.values[gene]
        levels, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
        # A gene at its floor in nearly all samples can have whole or few values by chance.
        varies = sizes.sum() - sizes.max(initial=0) >= max(4, 0.05 * len(values))
        if varies and (len(levels) == 2 or (levels == np.floor(levels)).all()):
            found.append(gene)
    # Estimated counts are whole for some genes and not for others.
    if len(found) > max(_MOST_STRAYS, 0.01 * dataset.n_features) or (
        found and scale_of(some.T) == "counts"
    ):
        return []
    keys = set(map(gene_key, wanted)) if found else set()
    names = {gene: dataset.genes[gene] for gene in found}
    return [g for g, name in names.items() if not (is_alteration(name) or gene_key(name) in keys)]


def without_discrete_columns(dataset: Dataset, discrete: list[int], may_ask: bool) -> Dataset:
    """Exclude those that are patients or clinical variables, and ask about those that may leak.

    One that is not associated with the outcome hardly matters. A small table may mix kinds of
    features and so keeps it, and a table of many genes does not.
    """
    patient_column = dataset.roles.patient and dataset.roles.patient.column
    n_continuous = dataset.n_features - len(discrete)
    reasons, doubtful = {}, []
    for gene in discrete:
        name, values = dataset.genes[gene], dataset.values[gene]
        rows = np.flatnonzero(~np.isnan(values))
        matters = follows(values[None, rows], dataset.outcome.take(rows), CLEAR)[0]
        if name == patient_column:
            reasons[gene] = "identifiers"
        elif n_continuous >= (FEWEST_GENES if matters else _MANY_GENES):
            reasons[gene] = "not continuous, as the genes are"
            doubtful += [name] if matters and not is_biological(name) else []
    if doubtful and may_ask:
        raise InputError(
            f"{dataset.name}: among its continuous genes, {listed(doubtful)} has only whole "
            "numbers or two values, and is associated with the outcome. If it is a feature, like a "
            f"mutation, set {spell('include', doubtful[:20])}. If it is clinical, or was derived "
            f"from the outcome, set {spell('ignore', doubtful[:20])}."
        )
    if not reasons:
        return dataset
    kept = [gene for gene in range(dataset.n_features) if gene not in reasons]
    return replace(
        dataset,
        values=dataset.values[kept],
        genes=[dataset.genes[gene] for gene in kept],
        aliases={kind: [names[g] for g in kept] for kind, names in dataset.aliases.items()},
        left_out=dataset.left_out | {dataset.genes[g]: why for g, why in reasons.items()},
    )
