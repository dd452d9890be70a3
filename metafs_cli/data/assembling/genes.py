"""Extracting the genes' values from a table, and refusing cells that are not numbers."""

import re
from collections.abc import Collection
from itertools import product

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.errors import InputError, spell
from metafs_cli.core.text import count
from metafs_cli.data.inferring.depth import stray_totals
from metafs_cli.data.inferring.not_genes import DEPTH
from metafs_cli.data.tables.cells import fold, resembles_number
from metafs_cli.data.tables.limits import check_size
from metafs_cli.data.tables.table import Table, listed, quoted

_LARGEST = 1e150  # Its square is still finite.
_BLOCK_CELLS, _FEWEST_IN_BLOCK = 1 << 17, 64
_GENE = re.compile(
    r"[A-Z]{2}[A-Z0-9.-]+|.+_at"
    r"|(?i:(g|.*(gene?|probe|otu|mir))[_ -]?\d.*|(?!feat|att|var|col)[a-z]{2,6}\d[a-z0-9]*)"
)


def genes_without_totals(
    table: Table,
    rows: Ints,
    excluded: Collection[int],
    forced: Collection[int],
    missing: Collection[str] = (),
) -> tuple[Floats, list[int], dict[int, str]]:
    """Return the genes' values and columns, and the columns that turned out to be totals.

    The `excluded` columns are no genes, and the `forced` ones are never taken for totals.
    """
    columns = [column for column in range(len(table.names)) if column not in excluded]
    values = gene_values(table, rows, np.array(columns, np.int64), missing)
    found = stray_totals(values, [table.names[column] for column in columns])
    totals = {columns[row]: row for row in found if columns[row] not in forced}
    if totals:
        values = np.delete(values, [*totals.values()], axis=0)
    return values, [c for c in columns if c not in totals], dict.fromkeys(totals, DEPTH)


def gene_values(table: Table, rows: Ints, columns: Ints, missing: Collection[str] = ()) -> Floats:
    """Return genes by samples. Zero and NaN each get one bit pattern, so that hashes agree.

    The words in `missing` stand for a missing value, and any other word is refused.
    """
    check_size(table.origin, 0, len(columns))
    if not len(columns):
        raise table.error(
            f"no columns are left to be genes. Check {spell('ignore')} and {spell('samples')}."
        )
    _refuse_words(table, rows, columns, set(map(fold, missing)))
    values = np.empty((len(columns), len(rows)))
    # A block fits in the processor's cache, whichever way round the table is stored.
    height = max(min(len(rows), _BLOCK_CELLS // _FEWEST_IN_BLOCK), 1)
    width, is_too_large = _BLOCK_CELLS // height, False
    for top, left in product(range(0, len(rows), height), range(0, len(columns), width)):
        block = values[left : left + width, top : top + height]
        genes, samples = _run(columns[left : left + width]), _run(rows[top : top + height])
        if isinstance(genes, np.ndarray) and isinstance(samples, np.ndarray):
            genes = genes[:, None]
        np.add(table.numbers.T[genes, samples], 0.0, out=block)
        if not -_LARGEST <= block.min() <= block.max() <= _LARGEST:
            block[np.isnan(block)] = np.nan
            is_too_large |= bool((np.abs(block) > _LARGEST).any())
    if is_too_large:
        gene, sample = np.argwhere(np.abs(values) > _LARGEST)[0]
        raise _infinite(table, table.place(rows[sample], columns[gene]), str(values[gene, sample]))
    return values


def _run(places: Ints) -> slice | Ints:
    """Return consecutive places as a slice, which NumPy reads without a copy."""
    return slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places


def _infinite(table: Table, place: str, cell: str) -> InputError:
    return table.error(
        f"{place}: {cell} is infinite or too large. Correct it (the logarithm of 0 is a usual "
        "cause), or empty the cell to mark it missing."
    )


def _refuse_words(table: Table, rows: Ints, columns: Ints, missing: set[str]) -> None:
    texts = table.texts
    words = np.flatnonzero(
        np.isin(texts.columns, columns)
        & np.isin(texts.rows, rows)
        & np.isnan(table.numbers[texts.rows, texts.columns])
    )
    if missing:
        words = words[[fold(texts.cells[word]) not in missing for word in words]]
    if not len(words):
        return
    first = words[np.lexsort((texts.columns[words], texts.rows[words]))[0]]
    row, column, cell = int(texts.rows[first]), int(texts.columns[first]), texts.cells[first]
    place = table.place(row, column)
    if fold(cell).lstrip("+-") in ("inf", "infinity", "∞"):
        raise _infinite(table, place, cell)
    if resembles_number(cell):
        raise table.error(
            f"{place}: {quoted(cell)} is not a plain number. Save numbers with one kind of decimal "
            "mark and without thousands separators or symbols, or leave the "
            f"{table.kind} out with {spell('ignore')}."
        )
    wordy = [
        other
        for other in np.unique(texts.columns[words])[:100].tolist()
        if table.word_counts[other] >= np.isfinite(table.numbers[:, other]).sum()
    ]
    if column in wordy:
        names = [table.names[other] for other in wordy]
        raise table.error(
            f"text, not numbers, in {count(len(names), table.kind)}: {listed(names)} ({place} is "
            f"{quoted(cell)}). Genes must be numbers: recode the text, or exclude it with "
            f"{spell('ignore', names[:20])}. Name identifiers with {spell('id')}, and clinical "
            f"variables with {spell('covariates')}."
        )
    raise table.error(
        f"{place}: {quoted(cell)} is not a number. Correct it, write NA if it is missing, or leave "
        f"the {table.kind} out with {spell('ignore', [table.names[column]])}."
    )


def unreadable_columns(table: Table, rows: Ints) -> list[int]:
    """Return the columns that `gene_values` would refuse."""
    texts, numbers = table.texts, table.numbers
    is_word = np.isin(texts.rows, rows) & np.isnan(numbers[texts.rows, texts.columns])
    too_large = np.fmax(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) > _LARGEST
    return sorted({*texts.columns[is_word].tolist(), *np.flatnonzero(too_large).tolist()})


def look_like_genes(names: list[str]) -> bool:
    """Return whether the features are genes: there are many, or most have gene-like names."""
    return len(names) >= 100 or 2 * sum(bool(_GENE.fullmatch(n)) for n in names) >= len(names)
