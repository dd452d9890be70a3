"""Recognise the columns that name the samples."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.data.tables.cells import label_key, resembles_number
from metafs_cli.data.tables.table import Table

CLASS_NAMES = ("class", "label", "target")
_ENDPOINT = (
    r"(os|pfs|pfi|dfs|dfi|rfs|dss|dmfs|drfs|surv|(overall|(disease|progression|relapse|recurrence)"
    r"[ _.-]?(free|specific))?[ _.]?survival|follow[ _.-]?up|last[ _.]follow[ _.-]?up)"
)
_ENDPOINT_OR_GENE = rf"({_ENDPOINT}|efs|mfs|ttp|ttr|tdm|css|bcr|fu|death|relapse|recurrence)"
_MEASURE = r"(time|event|status|ind|indicator|cens|censor(ed)?|days?|months?|years?)"
OUTCOME_NAME = re.compile(
    r"_?(class(es)?|labels?|target|outcome|time|event|status|censor(ed)?|vital[ _.]?status|fustat"
    rf"|{_ENDPOINT}|{_ENDPOINT_OR_GENE}([ _.(]*{_MEASURE}\)?)+"
    rf"|([te]|{_MEASURE})[ _.]{_ENDPOINT_OR_GENE}"
    r"|(time|days|months|years)[ _.]?to[ _.].+|death|dead|deceased|relapse|recurrence)"
)
INDEX_NAME = re.compile(r"|#|unnamed: \d+(\.\d+)?|\.\.\.\d+|index|idx|level_0|row[ _.]?names?")
IDENTIFIER_NAME = re.compile(
    rf"{INDEX_NAME.pattern}|id|pid|id_ref|name|barcode|no\.|.*[ _.-]id"
    r"|(sample|patient|subject|participant|individual|donor|specimen|case|row|record)s?"
    r"([ _.-]?(id|name|no\.?|nr|num|number|index|code|barcode))?"
)
GENE_NAME = re.compile(r"(gene|probe|probeset|feature|entrez|symbol)s?([ _.]?(id|name|symbol))?")
_ENOUGH_ROWS = 10  # with fewer, a gene's counts may look like row numbers by chance


@dataclass(frozen=True)
class Identifier:
    column: int
    cells: list[str]
    is_row_number: bool = False
    """The column only numbers the rows, so it does not identify a sample across files."""

    @property
    def keys(self) -> list[str]:
        return [label_key(cell) for cell in self.cells]

    @property
    def repeated(self) -> str | None:
        seen = set()
        for key, cell in zip(self.keys, self.cells, strict=True):
            if key and key in seen:
                return cell
            seen.add(key)
        return None


def find_identifiers(table: Table, given: str | None, taken: Collection[int]) -> list[Identifier]:
    """Return the identifier columns that are not `taken`, with the best sample names first."""
    if table.sample_names and not given:
        return [Identifier(0, table.cells(0))]
    names = table.folded_names
    whole = _whole_number_columns(table.numbers)
    named = [
        column
        for column in table.named_like(IDENTIFIER_NAME.fullmatch)
        if (names[column] or column == 0) and _could_identify(table, column)
    ]
    by_value = _counting_columns(table.numbers, whole)
    if given is None:
        by_value += _leading_serial_numbers(table.numbers, whole)
        by_value += _distinct_text(table, taken, anywhere=all(_is_index(table, c) for c in named))
    chosen = table.matches(given)[:1] if given else []
    found = [
        Identifier(column, table.cells(column), _is_index(table, column))
        for column in dict.fromkeys(chosen + named + by_value)
        if column not in taken
    ]
    return sorted(
        found,
        key=lambda one: (
            one.column not in chosen,
            one.repeated is not None,
            one.is_row_number,
            not table.word_counts[one.column],
            bool(INDEX_NAME.fullmatch(names[one.column])),
        ),
    )


def shared_identifier(table: Table, labels: Table) -> str | None:
    """Find a column of both tables that has a different whole number for each sample."""
    for name in filter(None, labels.names[:100]) if labels.has_header else ():
        for column in table.matches(name):
            numbers = table.numbers[:, column]
            if (numbers == np.floor(numbers)).all() and _all_differ(numbers):
                return name
    return None


def _could_identify(table: Table, column: int) -> bool:
    """Rule out a column of measurements, which has fractions where identifiers have none."""
    numbers = table.numbers[:, column]
    numbers = numbers[~np.isnan(numbers)]
    if table.word_counts[column] > len(numbers):
        return True
    if column == 0 and len(np.unique(numbers)) == len(table):
        return True
    return len(numbers) > 0 and bool((numbers == np.floor(numbers)).all())


def _is_index(table: Table, column: int) -> bool:
    numbers = table.numbers[:, column]
    return numbers[0] in (0, 1) and bool((numbers == numbers[0] + np.arange(len(table))).all())


def _whole_number_columns(numbers: Floats) -> Ints:
    columns = np.arange(numbers.shape[1])
    for row in numbers:
        if not len(columns):
            break
        values = row[columns]
        columns = columns[np.isfinite(values) & (values == np.floor(values))]
    return columns


def _counting_columns(numbers: Floats, whole: Ints) -> list[int]:
    """Find columns of consecutive numbers. With ranks or few rows, they must also be in order."""
    n_rows = len(numbers)
    if n_rows < 3:
        return []
    spans = numbers.max(axis=0)[whole] - numbers.min(axis=0)[whole]
    shuffled = [c for c in whole[spans == n_rows - 1].tolist() if _all_differ(numbers[:, c])]
    if n_rows >= _ENOUGH_ROWS and len(shuffled) <= 3:
        return shuffled
    return [c for c in shuffled if (c == 0 or n_rows >= 6) and (np.diff(numbers[:, c]) == 1).all()]


def _leading_serial_numbers(numbers: Floats, whole: Ints) -> list[int]:
    """Find early columns of distinct whole numbers that increase or that precede measurements."""
    stands_out = len(whole) <= 0.1 * numbers.shape[1]
    return [
        column
        for column in whole[whole < 3].tolist()
        if len(numbers) >= _ENOUGH_ROWS
        and _all_differ(numbers[:, column])
        and ((column == 0 and stands_out) or (np.diff(numbers[:, column]) > 0).all())
    ]


def _distinct_text(table: Table, taken: Collection[int], anywhere: bool) -> list[int]:
    wordy = np.flatnonzero(2 * table.word_counts > len(table))[:20].tolist()
    for column in wordy:
        if column not in taken and (anywhere or column == 0):
            cells = table.cells(column)
            if len(set(cells)) == len(cells) and not all(map(resembles_number, cells)):
                return [column]
    return []


def _all_differ(values: Floats) -> bool:
    return len(np.unique(values)) == len(values)
