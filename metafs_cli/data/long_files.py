"""Reading a text file with very many samples in parts, so that it need not fit in memory."""

import gzip
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from metafs_cli.core.arrays import Ints
from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import InputError
from metafs_cli.core.text import decode
from metafs_cli.data.assembling.parts import Parts
from metafs_cli.data.load import measurements_of
from metafs_cli.data.matching import Wanted, gene_key
from metafs_cli.data.measurements import Measurements
from metafs_cli.data.readers.arrow import some_columns
from metafs_cli.data.readers.delimited import read_delimited, separator_of
from metafs_cli.data.readers.grid import parse_records
from metafs_cli.data.readers.layouts.find import find_export
from metafs_cli.data.readers.layouts.wide_qpcr import as_qpcr
from metafs_cli.data.readers.text import split_records
from metafs_cli.data.sources.keys import FileKeys
from metafs_cli.data.tables.limits import MAX_SAMPLES, some_rows
from metafs_cli.data.tables.table import Table

PART_BYTES = 1 << 22
_PIECE_CELLS = 1 << 15
_MOST_TIMES_LONGER = 8  # A part may be longer if only some of its columns are parsed.
_FEWEST_ROWS = 100  # So many rows show how a table is laid out.
# The kind of values and the scale are judged on a random sample, which must fit in memory.
_SAMPLE_BYTES, _SAMPLE_ROWS = 1 << 24, (500, 5000)
_BEST_COMPRESSION = 20
# In a smaller file, the random sample would be too much of the whole to save any time.
LARGE_BYTES, LARGE_ROWS = 4 * _SAMPLE_BYTES, 4 * _SAMPLE_ROWS[0]
_ABOUT_VALUES = (Code.SAMPLES_WITHOUT_VALUES, Code.MISSING_CODE)


@dataclass(frozen=True)
class _Needed:
    """The few columns of a wide file that a model needs, unless it normalises by all genes."""

    first: Table
    """The file's first rows."""
    separator: str
    columns: Ints

    @classmethod
    def find(cls, parts: Parts, model: Wanted, separator: str) -> Self | None:
        """Return None if the genes have other names here, because matching looks at all names."""
        table, keys = parts.data.table, set(map(gene_key, model.all_names))
        if parts.keys.platform or separator == " " or not set(model.names) <= set(table.names):
            return None
        columns = {*parts.data.roles, len(table.names) - 1}
        columns.update(c for c, name in enumerate(table.names) if gene_key(name) in keys)
        columns.update(c for name in model.covariates for c in table.matches(name))
        is_worthwhile = 2 * len(columns) < len(table.names)
        return cls(table, separator, np.array(sorted(columns))) if is_worthwhile else None

    def read(self, lines: Iterable[str], first_row: int) -> Table | None:
        """Return None if the lines are irregular, as they are with a separator inside quotes."""
        origin, width, pieces = self.first.origin, len(self.first.names), []
        rest, n_lines = iter(lines), 0
        while some := list(islice(rest, _PIECE_CELLS // width + 1)):
            text, n_lines = "".join(some).encode("latin-1"), n_lines + len(some)
            text += b"" if text.endswith(b"\n") else b"\n"
            if not (piece := some_columns(text, self.separator, width, self.columns)):
                return None
            pieces.append(piece)
        cut = decode(b"".join(pieces), origin).split("\n")
        records = split_records(origin, cut, self.separator)
        if len(records) != n_lines:
            return None
        names = [self.first.names[column] for column in self.columns]
        table = parse_records(origin, names, records, semicolons=self.separator == ";")
        return replace(table, positions=table.positions + first_row, decisions=self.first.decisions)


@dataclass
class LongFile:
    """A delimited file with a header, and many samples in its rows.

    Each call of `parts` reads the file again.
    """

    keys: FileKeys
    model: Wanted
    head: list[str]
    """The header, and the lines above it."""
    n_rows: int
    row_bytes: float
    name_column: int | None
    needed: _Needed | None
    _decisions: dict[Code, list[Decision]] = field(default_factory=dict)
    _seen: Counter[str] = field(default_factory=Counter)
    _n_named: int = 0

    @classmethod
    def find(cls, keys: FileKeys, model: Wanted, *, or_wide: bool = False) -> Self | None:
        """Return None for any other file, and for keys that need all samples at once.

        The file must have more samples than a dataset may have or, with `or_wide`, many bytes.
        """
        path = Path(str(keys.path))
        if keys.labels_file or keys.keep or keys.sheet or keys.samples == "columns":
            return None
        try:
            first = list(islice(_lines(path), _FEWEST_ROWS))
            row_bytes = len("".join(first[1:])) / _FEWEST_ROWS
            is_large = or_wide and path.stat().st_size > max(LARGE_BYTES, LARGE_ROWS * row_bytes)
            if len(first) < _FEWEST_ROWS or (not is_large and _is_clearly_short(path, row_bytes)):
                return None
            table = _table(keys, first)
        except (InputError, OSError):  # The usual reader knows more formats, and explains errors.
            return None
        if not table.has_header or set(table.names).isdisjoint(model.all_names):
            return None
        head = first[: table.positions[0] - 1]
        n_rows = sum(1 for _ in _lines(path)) - len(head)
        if n_rows <= MAX_SAMPLES and (not is_large or _has_layout(keys, first, table)):
            return None
        parts = Parts(table, None, keys, is_external=True)
        parts.mark_columns({*model.all_names, *model.outcome_columns})
        names = [
            one.column
            for one in parts.data.identifiers[:1]
            if table.names[one.column] or not one.is_row_number
        ]
        needed = _Needed.find(parts, model, separator_of([line.rstrip("\n") for line in first]))
        return cls(keys, model, head, n_rows, row_bytes, names[0] if names else None, needed)

    @property
    def needs_parts(self) -> bool:
        return self.n_rows > MAX_SAMPLES

    def needed_columns(self, is_plain: Callable[[Measurements], bool]) -> Measurements | None:
        """Return all samples, read from the needed columns alone, or None if others may matter.

        `is_plain` must hold both for them and for a random sample of the whole rows.
        """
        with suppress(InputError):  # Reading the whole file then gives the error.
            if not self.needed or not is_plain(sample := self._sample()):
                return None
            if sample.scale == "counts" or _has_doubtful_values(sample):
                return None
            if table := self.needed.read(self._body(), len(self.head)):
                names = self._names(table, self.needed.columns.tolist())
                data = measurements_of(replace(table, row_names=names), self.keys, self.model)
                return data if is_plain(data) and not _has_doubtful_values(data) else None
        return None

    def sample(self) -> Measurements:
        """Return a random sample of the rows, which is the same one every time."""
        try:
            data = self._sample()
        except InputError:
            # The parts give the error with its true row number.
            for _ in self.parts(needs_all_genes=True):
                pass
            raise
        if data.scale == "counts":  # Only all genes show whether a sample has no reads.
            self.needed = None
        return replace(data, decisions=())

    def parts(self, needs_all_genes: bool) -> Iterator[Measurements]:
        self._decisions.clear()
        self._seen.clear()
        self._n_named = 0
        needed, size = None if needs_all_genes else self.needed, PART_BYTES / self.row_bytes
        if needed:
            size *= min(len(needed.first.names) / len(needed.columns), _MOST_TIMES_LONGER)
        size = max(int(size), _FEWEST_ROWS)
        body, n_parts = self._body(), max(self.n_rows // size, 1)
        for part in range(n_parts):
            lines = list(islice(body, size if part < n_parts - 1 else None))
            if not any(map(str.strip, lines)):
                continue
            data = self._measured(lines, part * size, needed)
            for decision in data.decisions:
                self._decisions.setdefault(decision.code, []).append(decision)
            yield data

    @property
    def decisions(self) -> list[Decision]:
        """What was done in reading the parts. Each kind is told once."""
        return [_merged(same) for same in self._decisions.values()]

    def _sample(self) -> Measurements:
        size = int(np.clip(_SAMPLE_BYTES / self.row_bytes, *_SAMPLE_ROWS))
        chosen = set(some_rows(self.n_rows, size).tolist())
        lines = [line for row, line in enumerate(self._body()) if row in chosen]
        return measurements_of(_table(self.keys, self.head + lines), self.keys, self.model)

    def _body(self) -> Iterator[str]:
        return islice(_lines(Path(str(self.keys.path))), len(self.head), None)

    def _measured(self, lines: list[str], skipped: int, needed: _Needed | None) -> Measurements:
        """Any error, empty sample or code for a missing value is judged on all the columns."""
        names = None
        with suppress(InputError):
            if needed and (table := needed.read(lines, len(self.head) + skipped)):
                names = self._names(table, needed.columns.tolist())
                data = measurements_of(replace(table, row_names=names), self.keys, self.model)
                if not _has_doubtful_values(data):
                    return data
        table = self._part(lines, skipped)
        names = names or self._names(table, range(len(table.names)))
        return measurements_of(replace(table, row_names=names), self.keys, self.model)

    def _part(self, lines: list[str], skipped: int) -> Table:
        try:
            table = _table(self.keys, self.head + lines)
        except InputError:
            # Empty lines in place of the earlier rows give the error its true row number.
            _table(self.keys, [*self.head, "\n" * skipped, *lines])
            raise
        return replace(table, positions=table.positions + skipped)

    def _names(self, table: Table, columns: Sequence[int]) -> list[str]:
        """Number and suffix the samples as a file that is read at once would have them."""
        cells, names, seen = [""] * len(table), [], self._seen
        if self.name_column is not None:
            cells = table.cells(columns.index(self.name_column))
        for cell in cells:
            self._n_named += 1
            seen[cell] += 1
            names.append(
                f"{cell}__{seen[cell]}" if cell and seen[cell] > 1 else cell or str(self._n_named)
            )
        return names


def _has_layout(keys: FileKeys, lines: list[str], table: Table) -> bool:
    """Tell whether the first lines are those of an instrument's export, which has its own rules."""
    text = decode("".join(lines).encode("latin-1"), keys.path)
    return bool(find_export(table.origin, text, keys) or as_qpcr(table, keys).assay)


def _has_doubtful_values(data: Measurements) -> bool:
    return any(decision.code in _ABOUT_VALUES for decision in data.decisions)


def _lines(path: Path) -> Iterator[str]:
    """Yield the rows, each with its line break. Latin-1 keeps every byte until `_table`."""
    with (gzip.open if _is_compressed(path) else open)(path, "rt", encoding="latin-1") as file:
        try:
            for line in file:
                # A quoted cell may hold line breaks, which programs that write tabs avoid.
                while '"' in line and line.count('"') % 2 and "\t" not in line:
                    if not (more := file.readline()) or len(line) > PART_BYTES:
                        break
                    line += more
                yield line
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path} is damaged ({error}). Copy or download it again.") from None


def _is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _is_clearly_short(path: Path, row_bytes: float) -> bool:
    n_bytes = path.stat().st_size * (_BEST_COMPRESSION if _is_compressed(path) else 1)
    return 2 * n_bytes < MAX_SAMPLES * row_bytes


def _table(keys: FileKeys, lines: Iterable[str]) -> Table:
    text = decode("".join(lines).encode("latin-1"), keys.path)
    return read_delimited(str(keys.path), text.split("\n"), keys)


def _merged(same: list[Decision]) -> Decision:
    """A decision about columns is alike in every part. One about samples or values adds up."""
    first, total = same[0], sum(decision.count or 0 for decision in same)
    if len(same) == 1 or first.code not in _ABOUT_VALUES:
        return first
    text = f"{first.text} With the later rows of the file, there are {total:,}."
    return Decision(first.code, text, first.key, total)
