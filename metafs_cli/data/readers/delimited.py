"""Read delimited text, such as CSV and TSV."""

import re

from metafs_cli.data.readers.header import find_table
from metafs_cli.data.readers.text import CELL_BREAK, split_records
from metafs_cli.data.sources.keys import FileKeys
from metafs_cli.data.tables.cells import is_numeric
from metafs_cli.data.tables.table import Table, spread

_QUOTED_WORDS = re.compile(r'"[^"]*"')


def read_delimited(origin: str, lines: list[str], keys: FileKeys) -> Table:
    separator = separator_of(lines)
    records = split_records(origin, lines, separator)
    return find_table(origin, records, keys, semicolons=separator == ";")


def separator_of(lines: list[str]) -> str:
    """Return the separator that occurs in most lines and yields the most numbers.

    `csv.Sniffer` is misled by decimal commas and by titles.
    """
    filled = [line for line in lines if line and not line.isspace()]
    sample = [
        _QUOTED_WORDS.sub(lambda cell: "0" if is_numeric(cell[0][1:-1]) else "x", line[:4000])
        for line in spread(filled[len(filled) // 2 :], 20)
    ]

    def share_of_numbers(separator: str) -> float:
        cells = [cell.strip() for line in sample for cell in line.strip(" ").split(separator)]
        return sum(map(is_numeric, cells)) / len(cells)

    candidates = [
        s for s in "\t;,| " if 2 * sum(s in line.strip(" ") for line in sample) > len(sample)
    ]
    if candidates == [" "] and 2 * len(set(filled[:1000])) <= len(filled[:1000]):
        return CELL_BREAK  # one column of labels that have spaces in them
    if len(candidates) > 1 and share_of_numbers(" ") < 0.5:
        candidates = [s for s in candidates if s != " "]
    return max(candidates, key=share_of_numbers, default=",")
