"""Taking the genes out of a table, once all of their cells are known to be usable."""

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.errors import InputError
from metafs_cli.core.text import count
from metafs_cli.data.cells import fold, resembles_number
from metafs_cli.data.limits import check_size
from metafs_cli.data.table import Table, listed, quoted

_LARGEST = 1e150  # its square is still finite
_BLOCK_CELLS = 1 << 20


def gene_values(table: Table, rows: Ints, columns: Ints) -> Floats:
    """Genes by samples, with one bit pattern for zero and one for NaN, so that hashes agree."""
    check_size(table.origin, len(rows), len(columns))
    if not len(columns):
        raise table.error("no columns are left to be genes. Check `ignore` and `samples`.")
    _refuse_words(table, rows, columns)
    values = np.empty((len(columns), len(rows)))
    step = _BLOCK_CELLS // max(len(rows), 1)
    for start in range(0, len(columns), step):
        block = values[start : start + step]
        np.add(table.numbers.T[columns[start : start + step]][:, rows], 0.0, out=block)
        block[np.isnan(block)] = np.nan
        too_large = np.abs(block) > _LARGEST
        if too_large.any():
            gene, sample = np.argwhere(too_large)[0]
            place = table.place(rows[sample], columns[start + gene])
            raise _infinite(table, place, str(block[gene, sample]))
    return values


def _infinite(table: Table, place: str, cell: str) -> InputError:
    return table.error(
        f"{place}: {cell} is infinite or too large. Correct it (the logarithm of 0 is a usual "
        "cause), or empty the cell to mark it missing."
    )


def _refuse_words(table: Table, rows: Ints, columns: Ints) -> None:
    texts = table.texts
    words = np.flatnonzero(
        np.isin(texts.columns, columns)
        & np.isin(texts.rows, rows)
        & np.isnan(table.numbers[texts.rows, texts.columns])
    )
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
            f"{table.kind} out with `ignore`."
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
            f"{quoted(cell)}). Genes must be numbers: recode the text, or leave it out with "
            f"`ignore: [{', '.join(names[:20])}]`. Name identifiers with `id` or `group`."
        )
    raise table.error(
        f"{place}: {quoted(cell)} is not a number. Correct it, write NA if it is missing, or leave "
        f"the {table.kind} out with `ignore: [{table.names[column]}]`."
    )


def match_genes(table: Table, present: list[str], wanted: list[str]) -> list[int]:
    """Where each wanted gene is among those present: by name, or else apart from case."""
    exact = {gene: index for index, gene in enumerate(present)}
    spare = {fold(gene): exact[gene] for gene in sorted(exact.keys() - set(wanted))}
    found = [exact[gene] if gene in exact else spare.pop(fold(gene), -1) for gene in wanted]
    if absent := [gene for gene, index in zip(wanted, found, strict=True) if index < 0]:
        raise table.error(
            f"the external cohort lacks {len(absent):,} of the {len(wanted):,} genes: "
            f"{listed(absent)}. Genes are matched by name: rename them, or leave them out of "
            "the dataset with `ignore`."
        )
    return found
