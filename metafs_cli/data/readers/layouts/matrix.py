"""Turn an export's text into a matrix of numbers, with samples in rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Mask
from metafs_cli.core.errors import InputError, spell
from metafs_cli.data.readers.arrow import arrow_numbers, parse_numbers
from metafs_cli.data.readers.grid import decimal_mark
from metafs_cli.data.readers.layouts.declaration import pattern
from metafs_cli.data.readers.layouts.export import Export
from metafs_cli.data.tables.cells import is_missing
from metafs_cli.data.tables.limits import check_grid, check_size
from metafs_cli.data.tables.table import quoted

_BLOCK_CELLS = 1 << 18
_CELLS_SEEN = 600


@dataclass(frozen=True)
class Matrix:
    numbers: Floats
    gene_rows: Ints
    """For each gene, its first row in the export."""
    sample_places: Ints
    """For each sample, its column in the export, or its first row if the export is long."""
    row_samples: Ints | None = None
    """In a long export, the sample of each row that is used."""
    n_averaged: int = 0


def wide_matrix(export: Export, rows: Ints, columns: list[int]) -> Matrix:
    check_size(export.origin, len(columns), len(rows), may_turn=False)
    return Matrix(_numbers(export, rows, columns), rows, np.array(columns, np.int64))


def long_matrix(export: Export, rows: Ints, genes: Ints, samples: Ints) -> Matrix:
    """Pivot these rows, given a code for the gene and for the sample of every row."""
    (gene_rows, genes), (sample_rows, samples) = (_renumbered(c, rows) for c in (genes, samples))
    shape = len(sample_rows), len(gene_rows)
    check_size(export.origin, *shape, may_turn=False)
    check_grid(export.origin, *shape)
    values = _numbers(export, rows, list(export.roles.values))[0]
    cells = samples * shape[1] + genes
    numbers = np.full(shape[0] * shape[1], np.nan)
    known = np.flatnonzero(~np.isnan(values))
    cells, values = cells[known], values[known]
    numbers[cells] = values
    matrix = Matrix(numbers.reshape(shape), gene_rows, sample_rows, samples)
    differs: Mask = numbers[cells] != values
    if not differs.any():
        return matrix
    if not export.roles.layout.averages_repeats:
        raise InputError(
            f"{export.origin}: {_place(export, rows[known[differs][0]], -1)} has several different "
            "values. Keep one row for each sample and gene. If they come from different visits or "
            "tissues, give each its own sample name."
        )
    sizes, sums = (np.bincount(cells, weights, len(numbers)) for weights in (None, values))
    # The rounding hides the last digit, which depends on the order of the rows.
    numbers[sizes > 1] = (sums[sizes > 1] / sizes[sizes > 1]).round(10)
    return replace(matrix, n_averaged=int((sizes > 1).sum()))


def _renumbered(codes: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return the first of these rows for each code, and the rows' codes without unused ones."""
    first = np.full(codes.max(initial=0) + 1, -1)
    first[codes[rows[::-1]]] = rows[::-1]
    return first[first >= 0], (np.cumsum(first >= 0) - 1)[codes[rows]]


def _numbers(export: Export, rows: Ints, columns: list[int]) -> Floats:
    """Parse these rows of these columns, into one row for each column."""
    import pyarrow as pa
    import pyarrow.compute as pc

    numbers = np.empty((len(columns), len(rows)))
    if not numbers.size:
        return numbers
    mark = _mark_in_sample(export, rows, columns)
    step = max(1, _BLOCK_CELLS // export.n_rows)
    for start in range(0, len(columns), step):
        some = columns[start : start + step]
        cells = pa.concat_arrays([export.columns[column] for column in some])
        if len(rows) < export.n_rows:
            places = np.arange(len(some))[:, None] * export.n_rows + rows
            cells = cells.take(arrow_numbers(places.ravel()))
        content = bytes(cells.buffers()[2] or b"")
        if b" " in content or not content.isascii():
            cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\N{MINUS SIGN}", "-")
        has_number = parse_numbers(cells, mark, numbers[start : start + step].reshape(-1))
        others = np.flatnonzero(~has_number)
        if word := _first_word(export, cells.take(arrow_numbers(others))):
            column, row = divmod(int(others[word[0]]), len(rows))
            raise InputError(
                f"{export.origin}: {_place(export, rows[row], some[column])} is {quoted(word[1])}, "
                "which is not a plain number. Correct it, or write NA if it is missing. "
                f"{spell('layout', 'none')} reads the file as a plain table."
            )
    return numbers


def _first_word(export: Export, cells: Any) -> tuple[int, str] | None:
    """Find the first cell that does not stand for a missing value."""
    gap = pattern(export.roles.layout.missing)
    for word in cells.unique().to_pylist():
        if not (is_missing(word) or gap.fullmatch(word)):
            return cells.to_pylist().index(word), word
    return None


def _mark_in_sample(export: Export, rows: Ints, columns: list[int]) -> str:
    columns = columns[:: max(1, len(columns) // 30)]
    rows = np.ascontiguousarray(rows[:: max(1, len(rows) * len(columns) // _CELLS_SEEN)])
    sample = [
        (export.first_row + row, column, cell.strip())
        for column in columns
        for row, cell in zip(
            rows.tolist(), export.columns[column].take(arrow_numbers(rows)).to_pylist(), strict=True
        )
    ]
    if export.roles.measure.scale == "other":  # Logarithms are too small to group thousands.
        sample = [entry for entry in sample if not entry[2].lstrip("-").isdecimal()]
    may_group = export.semicolons or export.roles.measure.scale == "counts"
    return decimal_mark(export.origin, sample, may_group)


def _place(export: Export, row: int, column: int) -> str:
    roles = export.roles
    gene = export.columns[roles.genes][int(row)].as_py()
    if roles.samples is None:
        sample = export.header.names[column]
    else:
        sample = export.columns[roles.samples][int(row)].as_py()
    return f"the value of {quoted(gene)} in {quoted(sample)}"
