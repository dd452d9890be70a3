"""Putting the samples in rows, and pairing them with the rows of a table of labels."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from metafs_cli.core.arrays import Ints
from metafs_cli.data.cells import fold, label_key
from metafs_cli.data.roles import CLASS_NAMES, IDENTIFIER_NAME, Identifier, find_identifiers
from metafs_cli.data.source import FileKeys
from metafs_cli.data.table import Table, listed, quoted


def has_samples_in_columns(table: Table, labels: Table | None, keys: FileKeys) -> bool:
    if table.genes_in_rows and keys.samples == "rows":
        raise table.error("this format has its samples in columns. Remove `samples`.")
    if table.genes_in_rows or keys.samples:
        return keys.samples != "rows"
    if labels is not None:
        known = {
            label_key(cell)
            for identifier in find_identifiers(labels, keys.id, ())
            if labels.word_counts[identifier.column]
            for cell in identifier.cells
        }
        down, across = (
            len(known.intersection(map(fold, names))) for names in (table.cells(0), table.names)
        )
        if down != across:
            return across > down
        return len(labels) != len(table) and len(table.names) - len(labels) in (0, 1)
    wanted = keys.outcome_columns or list(CLASS_NAMES)
    if table.target or any(map(table.matches, wanted)):
        return False
    name_column = _gene_name_column(table)
    return name_column is not None and not set(map(fold, wanted)).isdisjoint(
        map(fold, table.cells(name_column))
    )


def turned(table: Table, ignore: Collection[str]) -> tuple[Table, set[str]]:
    """The table with samples in rows, and the names in `ignore` that were columns of the file."""
    name_column = _gene_name_column(table)
    kept = np.ones(len(table.names), bool)
    kept[: 0 if name_column is None else name_column + 1] = False
    for name in ignore:
        kept[table.matches(name)] = False
    for column in np.flatnonzero(kept).tolist():
        if not table.names[column] and not any(table.cells(column)):
            kept[column] = False
        elif table.word_counts[column] > max(len(table) / 2, table.word_counts[kept].min() + 1):
            raise table.error(
                f"{table.describe(column)} holds text, so it is not a sample. "
                f"Leave it out with `ignore: [{table.names[column]}]`."
            )
    if not kept.any():
        raise table.error("no column holds a sample. Check `samples` and `ignore`.")
    return table.transpose(name_column, np.flatnonzero(kept)), set(filter(table.matches, ignore))


def _gene_name_column(table: Table) -> int | None:
    """The first column, unless it holds measurements, or row numbers before the names."""
    first = table.numbers[:, 0]
    numbers = first[np.isfinite(first)]
    is_counter = len(numbers) == len(first) and (np.diff(first) == 1).all()
    if is_counter and len(table.names) > 1 and 2 * table.word_counts[1] > len(table):
        return 1
    if not table.has_header and table.word_counts[0] == 0:
        return None
    corner = table.folded_names[0]
    named = IDENTIFIER_NAME.fullmatch(corner) or corner.startswith(("gene", "probe", "entrez"))
    serial = len(np.unique(numbers)) == len(numbers) and (numbers == np.floor(numbers)).all()
    return 0 if named or serial or table.word_counts[0] > len(numbers) else None


def label_rows(
    table: Table, samples: Identifier | None, labels: Table, candidates: list[Identifier]
) -> Ints | None:
    """Each sample's row among the labels, by identifier; None if only their order pairs them."""
    if samples is None:
        return None
    wanted = samples.keys
    if not samples.is_row_number:
        # Row numbers that happen to cover the identifiers count only if they are named alike.
        name = table.folded_names[samples.column]
        real = [
            c for c in candidates if not c.is_row_number or labels.folded_names[c.column] == name
        ]
        candidates = real or [c for c in candidates if set(c.keys) == set(wanted)]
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
