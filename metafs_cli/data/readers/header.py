"""Find the table among a file's records: skip any title, and decide whether there is a header."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise, takewhile

from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import InputError
from metafs_cli.data.readers.grid import parse_records
from metafs_cli.data.readers.text import CELL_BREAK, Record
from metafs_cli.data.sources.keys import FileKeys
from metafs_cli.data.tables.annotation import names_genes
from metafs_cli.data.tables.cells import fold, is_missing, is_number, is_numeric, to_number
from metafs_cli.data.tables.identifiers import IDENTIFIER_NAME, OUTCOME_NAME
from metafs_cli.data.tables.limits import check_grid
from metafs_cli.data.tables.table import Table, default_names, spread

_WHOLE = re.compile(r"[+-]?\d{1,18}([.,]0*)?")
_EDGE = 100


def find_table(
    origin: str, records: list[Record], keys: FileKeys, *, semicolons: bool = False
) -> Table:
    if len(records) < 2:
        raise InputError(
            f"{origin} {'has one row only' if records else 'is empty'}. Export the table again."
        )
    width = Counter(record.width for record in spread(records[::-1], 50)).most_common(1)[0][0]
    check_grid(origin, len(records), width)
    start = _after_title(records, width)
    has_header = _is_header(records[start], records[start + 1 :], width, keys)
    if not has_header and start and _filled(records[start - 1]) == width - 1:
        # Above row names and one column, the header has a single cell, as a title does.
        has_header = _is_header(records[start - 1], records[start:], width, keys)
        start -= has_header
    if has_header:
        names = _header_names(origin, records[start], records[start + 1 :], width)
    else:
        # Without a header, a sparse first row is a sample with missing values and not a title.
        start = next(i for i, r in enumerate(records) if i == start or _could_be_data(r, width))
        names = default_names(width - _ends_empty(records[start:]))
    has_title = not all(record.text.startswith("#") for record in records[:start])
    title = Decision(
        Code.TITLE_SKIPPED, f"Rows above row {records[start].line} were skipped as a title."
    )
    del records[: start + has_header]
    named = max((column + 1 for column, name in enumerate(names) if name), default=0)
    records[:] = [r if r.width == len(names) else _fitted(r, named, len(names)) for r in records]
    table = parse_records(origin, names, records, semicolons=semicolons)
    return replace(table, has_header=has_header, decisions=(title,) * has_title)


def _filled(record: Record) -> int:
    return sum(map(bool, record.cells(10 * _EDGE)))


def _could_be_data(record: Record, width: int) -> bool:
    row = _edges(record)
    return record.width == width and (_filled(record) > 1 or is_number(row[0]) or bool(row[-1]))


def _after_title(records: list[Record], width: int) -> int:
    # A single comment line of full width may be the header. cBioPortal writes several above it.
    comments = list(takewhile(lambda record: record.text.startswith("#"), records[:-2]))
    if sum(record.width == width for record in comments) > 1:
        row = _edges(records[len(comments)])
        if not any(map(is_number, row)):
            return len(comments)
    counts = sorted(_filled(record) for record in spread(records[len(records) // 2 :], 20))
    usual = counts[len(counts) // 2]
    for index, record in enumerate(records[: min(len(records) - 1, 1000)]):
        is_comment = record.text.startswith("#") and record.width != width
        is_phrase = record.width < min(width, usual) - 1 and not any(map(is_number, _edges(record)))
        is_pair = _filled(record) == 2 and usual == 3 and record.cell(0).endswith(":")
        if not (is_comment or is_phrase or is_pair or 2 * _filled(record) <= usual):
            return index
    return 0


def _is_header(first: Record, body: list[Record], width: int, keys: FileKeys) -> bool:
    """A doubtful row counts as data, so that a name in it causes an error and is not lost."""
    row = _edges(first)
    numbers = [cell for cell in row if is_numeric(cell)]
    could_be_names = len(set(numbers)) == len(numbers) and all(map(_WHOLE.fullmatch, numbers))
    if first.width == width - 1 and could_be_names:
        return True
    below = [_edges(record) for record in spread(body, 20) if record.width == width]
    words = Counter(
        _kind_of_word(cell, [cells[index] for cells in below if index < len(cells)], body, keys)
        for index, cell in enumerate(row)
        if not is_numeric(cell) and not is_missing(cell)
    )
    if words["column name"] or words["above numbers"] >= max(1, len(numbers)):
        return True
    if not numbers:
        return bool(words["above labels"] or not words["label"])
    if not could_be_names:
        return False
    # Different whole numbers may be identifiers, or the column numbers that pandas writes.
    if words["above numbers"] or words["above labels"] or not row[0]:
        return True
    values = [cell for cells in below for cell in cells if is_number(cell)]
    above_fractions = 2 * sum(not _WHOLE.fullmatch(cell) for cell in values) > len(values)
    steps = {to_number(b) - to_number(a) for a, b in pairwise(numbers[: _EDGE // 2])}
    return not words["label"] and (above_fractions or (steps == {1} and len(numbers) > 3))


def _kind_of_word(word: str, column: list[str], body: list[Record], keys: FileKeys) -> str:
    """Classify a word in the first row, using a sample of the cells below it."""
    name = fold(word)
    column = [fold(cell) for cell in column if not is_missing(cell)]
    if name in column:
        return "label"
    given = [fold(key) for key in [*keys.outcome_columns, keys.id, keys.group] if key]
    if (
        name in given
        or names_genes(name)
        or OUTCOME_NAME.fullmatch(name)
        or IDENTIFIER_NAME.fullmatch(name)
    ):
        return "column name"
    if 2 * sum(map(is_numeric, column)) > len(column):
        return "above numbers"
    if len(set(column)) == len(column):
        return "unknown"
    recurs = any(word in record.text and word in _edges(record) for record in body)
    return "label" if recurs else "above labels"


def _edges(record: Record) -> list[str]:
    """Return the cells at both ends of a row, where identifiers and outcomes usually are."""
    if record.width <= 2 * _EDGE:
        return record.cells()
    last = record.text.rsplit(CELL_BREAK, _EDGE)[1:]
    return record.cells(_EDGE) + [cell.strip() for cell in last]


def _ends_empty(records: list[Record]) -> bool:
    return all(record.text.rstrip(" ").endswith(CELL_BREAK) for record in records)


def _header_names(origin: str, header: Record, body: list[Record], width: int) -> list[str]:
    names = header.cells()
    names[0] = names[0].removeprefix("# ")
    if len(names) != width - 1 or (names[-1] and _ends_empty(body)):
        return names
    # R writes no name above its row names.
    row_names = [record.cell(0) for record in body]
    if len(set(row_names)) < len(body) or any(
        is_number(name) and not _WHOLE.fullmatch(name) for name in row_names[:1]
    ):
        raise InputError(
            f"{origin}: the header in row {header.line} has {len(names):,} names for {width:,} "
            "columns, and the first column does not hold row names. Add the missing name."
        )
    return ["", *names]


def _fitted(record: Record, named: int, width: int) -> Record:
    """Add or drop empty cells beyond the last named column."""
    extra = record.width - width
    if extra < 0 and record.width >= named:
        return Record(record.line, record.text + CELL_BREAK * -extra)
    if extra > 0:
        kept, *rest = record.text.rsplit(CELL_BREAK, extra)
        if not "".join(rest).strip():
            return Record(record.line, kept)
    return record
