"""Parse records into a table, one block of cells at a time.

Arrow sees each block as one long column, so the time is linear whatever the table's shape, and
its numbers are correctly rounded, so every spelling of a value gives the same bits.
"""

from collections import Counter

import numpy as np

from metafs_cli.core.arrays import Floats
from metafs_cli.core.errors import InputError
from metafs_cli.core.text import count
from metafs_cli.data.readers.arrow import (
    arrow_numbers,
    arrow_strings,
    as_mask,
    parse_numbers,
    split_cells,
)
from metafs_cli.data.readers.text import CELL_BREAK, Record
from metafs_cli.data.tables.cells import MISSING, is_number, may_group_thousands
from metafs_cli.data.tables.limits import check_grid
from metafs_cli.data.tables.table import Table, Texts, quoted, spread

_BLOCK_CELLS = 1 << 16


def parse_records(
    origin: str, names: list[str], records: list[Record], *, semicolons: bool = False
) -> Table:
    """Parse records that have one cell for each name. `records` is emptied to save memory."""
    width = len(names)
    check_grid(origin, len(records), width)
    for record in records:
        if record.width != width:
            raise wrong_width(origin, record, width)
    sample = [
        (record.line, column, cell)
        for record in spread(records, 60)
        for column, cell in enumerate(record.cells(200))
    ]
    mark = decimal_mark(origin, sample, semicolons)
    positions = np.array([record.line for record in records], np.int64)
    numbers = np.empty((len(records), width))
    texts = []
    step = max(1, _BLOCK_CELLS // width)
    for start in range(0, len(numbers), step):
        block = [record.text for record in records[start : start + step]]
        records[start : start + step] = [Record(0, "")] * len(block)
        texts.append(_parse_block(block, mark, numbers[start : start + step], start))
    records.clear()
    return Table(origin, names, numbers, Texts.joined(texts), positions)


def wrong_width(origin: str, record: Record, width: int) -> InputError:
    return InputError(
        f"{origin}: row {record.line} has {count(record.width, 'cell')} instead of {width:,}; it "
        f"starts with {quoted(record.cell(0))}. Look for a missing or extra separator, or "
        "remove the row if it is not data."
    )


def _parse_block(block: list[str], mark: str, out: Floats, first_row: int) -> Texts:
    import pyarrow.compute as pc

    text = CELL_BREAK.join(block).replace("\N{MINUS SIGN}", "-")
    cells = split_cells(text, CELL_BREAK)
    if not text.isascii() or " " in text or "\t" in text:
        cells = pc.utf8_trim_whitespace(cells)
    has_number = parse_numbers(cells, mark, out.reshape(-1)).reshape(out.shape)

    # The first column often holds names, whose spelling matters even if they look like numbers.
    has_number[:, 0] &= mark != "."
    places = np.flatnonzero(~has_number)
    others = cells.take(arrow_numbers(places))
    is_text = pc.invert(pc.is_in(others, arrow_strings(MISSING)))
    rows, columns = np.divmod(places[as_mask(is_text)], out.shape[1])
    return Texts(rows + first_row, columns, others.filter(is_text).to_pylist())


def decimal_mark(origin: str, sample: list[tuple[int, int, str]], points_may_group: bool) -> str:
    """Return the more common decimal mark in some cells, each given with its row and column.

    Numbers with the other mark are later reported as text.
    """
    if not (points_may_group or any("," in cell for _, _, cell in sample)):
        return "."
    sample = [entry for entry in sample if is_number(entry[2])]
    uses = Counter(mark for _, _, cell in sample for mark in ".," if mark in cell)
    mark = "," if uses[","] > uses["."] else "."
    if mark == "," or points_may_group:
        marked = [entry for entry in sample if mark in entry[2]]
        with_whole_numbers = {column for _, column, cell in sample if mark not in cell}
        if all(may_group_thousands(cell) for _, _, cell in marked):
            for line, column, cell in marked:
                if column in with_whole_numbers:
                    raise InputError(
                        f"{origin}: row {line}, column {column + 1}: '{cell}' may have a decimal "
                        "mark or a thousands separator. Save the file with commas between cells, "
                        "decimal points and no thousands separators."
                    )
    return mark
