"""Another tool's results: a CSV with a row for each dataset, optimizer and run."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from charset_normalizer import from_bytes

from metafs_cli.core.errors import InputError
from metafs_cli.stats.measures import column_key
from metafs_cli.stats.scores import KEYS, Scores, tabulate

_NOT_SCORES = {*KEYS, "metric", "", "id", "index", "seed", "fold", "repeat", "unnamed:_0"}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}
_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)? ?%?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class _Row(NamedTuple):
    line: int
    cells: dict[str, str]


def read_long_form(path: Path, wanted: Sequence[str] = ()) -> Scores:
    """The columns that are wanted or, by default, every column of numbers."""
    rows, separator = _read_rows(path)
    numbers = {
        name: [row.cells[name] for row in rows]
        for name in rows[0].cells
        if name not in _NOT_SCORES
        and any(_number(row.cells[name], mark) is not None for row in rows for mark in ".,")
    }
    if not numbers:
        raise InputError(f"{path}: no column of scores. Add one beside {', '.join(KEYS)}.")
    if (keys := set(map(column_key, wanted))) and keys <= set(numbers):
        numbers = {name: cells for name, cells in numbers.items() if name in keys}
    mark = _decimal_mark([cell for cells in numbers.values() for cell in cells], separator)
    records = _identify(path, rows)
    for row, record in zip(rows, records, strict=True):
        record |= {name: _score(path, row, name, mark) for name in numbers}
    return tabulate(records, list(dict.fromkeys(record["optimizer"] for record in records)))


def _read_rows(path: Path) -> tuple[list[_Row], str]:
    """The rows below the header, which is the first line that names the three keys."""
    text = str(from_bytes(path.read_bytes()).best() or "")
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        try:
            lines = [(reader.line_num, [" ".join(c.split()) for c in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}. Save it as CSV.") from None
        for place, (_, cells) in enumerate(lines):
            if set(KEYS) <= set(map(column_key, cells)):
                body = [line for line in lines[place + 1 :] if any(line[1]) and line[1] != cells]
                return _name_cells(path, list(map(column_key, cells)), body), separator
    words = set(re.findall(r"\w+", text[:4096].lower()))
    lacking = " or ".join(f"'{key}'" for key in [key for key in KEYS if key not in words] or KEYS)
    raise InputError(
        f"{path}: no column {lacking}. Give an experiment's folder, or a CSV with the columns "
        f"{', '.join(KEYS)} and at least one score."
    )


def _name_cells(path: Path, header: list[str], body: list[tuple[int, list[str]]]) -> list[_Row]:
    if not body:
        raise InputError(f"{path}: no rows below the header. Add one for each run.")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}: two columns are called '{repeated[0]}'. Rename one.")
    one_short = all(len(cells) == len(header) + 1 for _, cells in body)
    if one_short and len({cells[0] for _, cells in body}) == len(body):
        header = ["", *header]  # R gives its column of row names no name.
    named = max(place for place, name in enumerate(header) if name) + 1
    for line, cells in body:
        if len(cells) < named or any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, but the header has {len(header)}. "
                "Correct that line, or remove it."
            )
    return [_Row(line, dict(zip(header[:named], cells, strict=False))) for line, cells in body]


def _identify(path: Path, rows: list[_Row]) -> list[dict[str, Any]]:
    """Each row's keys and metric. A name in another case is the same name."""
    spellings: dict[tuple[str, str], str] = {}
    seen: dict[tuple[str, ...], int] = {}
    metrics: dict[str, str] = {}
    records = []
    for line, cells in rows:
        if empty := [key for key in KEYS if not cells[key]]:
            raise InputError(
                f"{path}, line {line}: column '{empty[0]}' is empty. Fill it in, or remove the line."
            )
        names = {key: cells.get(key, "") for key in (*KEYS, "metric")}
        names["run"] = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", names["run"])
        names = {key: spellings.setdefault((key, n.casefold()), n) for key, n in names.items()}
        dataset, optimizer, run, metric = names.values()
        if (first := seen.setdefault((dataset, optimizer, run), line)) != line:
            raise InputError(
                f"{path}, line {line}: run {run} of {optimizer} on {dataset} is on line {first} "
                "too. Keep one row for each run, with a column for each score."
            )
        if metrics.setdefault(dataset, metric) != metric:
            raise InputError(
                f"{path}, line {line}: column 'metric' holds '{metric}', but '{metrics[dataset]}' "
                f"earlier for {dataset}. Keep to one metric for each dataset."
            )
        records.append(names)
    return records


def _decimal_mark(cells: list[str], separator: str) -> str:
    """A comma only where it cannot be one that groups thousands."""
    with_comma = [cell for cell in cells if _COMMA_NUMBER.fullmatch(cell)]
    if separator != ";" or any("." in cell for cell in cells):
        with_comma = [cell for cell in with_comma if not _MAYBE_THOUSANDS.fullmatch(cell)]
    return "," if with_comma else "."


def _number(cell: str, mark: str) -> float | None:
    if cell.lower() in _MISSING or "_" in cell or (mark == "," and "." in cell):
        return None
    plain = cell.replace(mark, ".").replace("\N{MINUS SIGN}", "-")
    try:
        return float(plain[:-1]) / 100 if plain.endswith("%") else float(plain)
    except ValueError:
        return None


def _score(path: Path, row: _Row, column: str, mark: str) -> float | None:
    cell = row.cells[column]
    if cell.lower() in _MISSING:
        return None
    if (value := _number(cell, mark)) is not None and math.isfinite(value):
        return value
    raise InputError(
        f"{path}, line {row.line}, column '{column}': '{cell}' is not a finite number written "
        f"like 1234{mark}5. Correct it, leave it empty, or choose another column with --measure."
    )
