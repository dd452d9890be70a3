"""Putting the samples in rows, and pairing them with the rows of a table of labels."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from metafs_cli.core.arrays import Ints
from metafs_cli.data.cells import fold, label_key
from metafs_cli.data.outcome_columns import has_outcome
from metafs_cli.data.roles import (
    CLASS_NAMES,
    GENE_NAME,
    IDENTIFIER_NAME,
    Identifier,
    find_identifiers,
)
from metafs_cli.data.source import FileKeys
from metafs_cli.data.table import Table, listed, quoted


def has_samples_in_columns(table: Table, labels: Table | None, keys: FileKeys) -> bool:
    if table.genes_in_rows and keys.samples == "rows":
        raise table.error("this format has its samples in columns. Remove `samples`.")
    if table.genes_in_rows or keys.samples:
        return keys.samples != "rows"
    if labels is not None:
        known = {
            key
            for identifier in find_identifiers(labels, keys.id, ())
            if not identifier.is_row_number
            for key in identifier.keys
        }
        down, across = (
            len(known.intersection(map(label_key, names))) / len(names)
            for names in (table.cells(0), table.names)
        )
        if max(down, across) >= 0.5:
            return across > down
        return len(labels) != len(table) and len(table.names) - len(labels) in (0, 1)
    wanted = keys.outcome_columns or CLASS_NAMES
    if table.target or has_outcome(table, keys):
        # The header may be the row of labels: its cells then repeat, and the first column's do not.
        return (
            table.folded_names[0] in map(fold, wanted)
            and 2 * len(set(table.names[1:])) < len(table.names)
            and len(set(table.cells(0))) == table.word_counts[0] == len(table)
        )
    name_column = _gene_name_column(table, 0)
    return name_column is not None and not set(map(fold, wanted)).isdisjoint(
        map(fold, table.cells(name_column))
    )


def turned(table: Table, ignore: Collection[str]) -> Table:
    """The table with samples in rows, without the file's columns that are in `ignore`."""
    kept = np.ones(len(table.names), bool)
    for name in ignore:
        kept[table.matches(name)] = False
    name_column = _gene_name_column(table, int(kept.argmax()))
    kept[: 0 if name_column is None else name_column + 1] = False
    for column in np.flatnonzero(kept).tolist():
        kept[column] = bool(table.names[column]) or any(table.cells(column))
    if not kept.any():
        raise table.error("no column holds a sample. Check `samples` and `ignore`.")
    most_words = max(len(table) / 2, table.word_counts[kept].min() + 1)
    for column in np.flatnonzero(kept & (table.word_counts > most_words))[:1].tolist():
        raise table.error(
            f"{table.describe(column)} holds text, so it is not a sample. "
            f"Leave it out with `ignore: [{table.names[column]}]`."
        )
    return table.transpose(name_column, np.flatnonzero(kept))


def _gene_name_column(table: Table, first: int) -> int | None:
    """The `first` column, unless it holds measurements, or row numbers before the names."""
    cells = table.numbers[:, first]
    numbers = cells[np.isfinite(cells)]
    is_counter = len(numbers) == len(cells) and (np.diff(numbers) == 1).all()
    if is_counter and 2 * table.word_counts[first + 1 : first + 2].sum() > len(table):
        return first + 1
    if not table.has_header and table.word_counts[first] == 0:
        return None
    named = any(name.fullmatch(table.folded_names[first]) for name in (IDENTIFIER_NAME, GENE_NAME))
    serial = len(np.unique(numbers)) == len(numbers) and (numbers == np.floor(numbers)).all()
    return first if named or serial or table.word_counts[first] > len(numbers) else None


def label_rows(
    table: Table, samples: Identifier | None, labels: Table, candidates: list[Identifier]
) -> Ints | None:
    """Each sample's row among the labels, by identifier; None if only their order pairs them."""
    if samples is None:
        return None
    wanted = samples.keys
    if not samples.is_row_number:
        # Row numbers that happen to cover the identifiers count only if they are named alike.
        name = table.folded_names[samples.column] or None
        recognised = {c.column for c in candidates}
        real = [
            c for c in candidates if not c.is_row_number or labels.folded_names[c.column] == name
        ]
        candidates = real or [c for c in candidates if set(c.keys) >= set(wanted)]
        columns = (Identifier(c, labels.cells(c)) for c in range(min(len(labels.names), 100)))
        candidates += [
            c
            for c in columns
            if c.column not in recognised and 2 * len(set(wanted) & set(c.keys)) > len(wanted)
        ]
    if not candidates:
        return None
    best = max(
        candidates, key=lambda one: (len(set(wanted) & set(one.keys)), not one.is_row_number)
    )
    keys = best.keys
    sizes = Counter(keys)
    absent = [cell for key, cell in zip(wanted, samples.cells, strict=True) if key not in sizes]
    if absent and samples.is_row_number and (best.is_row_number or len(absent) == len(wanted)):
        return None
    if absent:
        raise labels.error(
            f"no label for {len(absent):,} of the {len(wanted):,} samples of {table.origin}: "
            f"{listed(absent, 3)}. Its {labels.describe(best.column)} has {listed(best.cells, 3)}. "
            "Add the samples, make the identifiers agree, or name their column with `id`."
        )
    for key, cell in zip(wanted, samples.cells, strict=True):
        if sizes[key] > 1:
            raise labels.error(f"sample {quoted(cell)} has {sizes[key]} rows. Keep one.")
    row_of = {key: row for row, key in enumerate(keys)}
    return np.array([row_of[key] for key in wanted])
