"""What every reader returns: a grid of numbers, with the few cells that hold text beside it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal, Self, TypeVar

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.decisions import Decision
from metafs_cli.core.errors import InputError, spell, suggest
from metafs_cli.data.assay import Assay
from metafs_cli.data.tables.cells import fold, is_missing, number_text, resembles_number, to_number

Aliases = dict[str, list[str]]
"""For each kind of name (symbol, entrez, ensembl), every gene's name of that kind, or ''."""
Item = TypeVar("Item")

_MOST_LEVELS = 50
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)


@dataclass(frozen=True)
class Texts:
    """The original text of every cell that is not a number, and of some cells that are."""

    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    columns: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    cells: list[str] = field(default_factory=list)

    @classmethod
    def of_column(cls, column: int, cells: Sequence[str]) -> Self:
        rows = [row for row, cell in enumerate(cells) if not is_missing(cell)]
        return cls(np.array(rows, np.int64), np.full(len(rows), column), [cells[r] for r in rows])

    @classmethod
    def joined(cls, parts: Sequence["Texts"]) -> Self:
        parts = [cls(), *parts]
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.columns for part in parts]),
            [cell for part in parts for cell in part.cells],
        )

    def moved(self, rows: Ints, columns: Ints) -> Self:
        """Return the cells at new positions. A cell with a negative position is dropped."""
        kept = np.flatnonzero((rows >= 0) & (columns >= 0))
        return type(self)(rows[kept], columns[kept], [self.cells[i] for i in kept.tolist()])


@dataclass(frozen=True)
class Table:
    origin: str
    """The file, for messages."""
    names: list[str]
    numbers: Floats
    """Rows by columns; NaN where a cell is missing or holds text."""
    texts: Texts
    positions: Ints
    """Each row's number in the file, from 1."""
    has_header: bool = True
    transposed: bool = False
    """The rows were the file's columns."""
    labels: "Table | None" = None
    """What the format says of each sample, apart from its genes."""
    target: str | None = None
    """The column of classes, if the format defines it."""
    samples_in: Literal["rows", "columns"] | None = None
    """The orientation, if the format defines it."""
    aliases: Aliases = field(default_factory=dict)
    """Each list has an entry per column, or per row while the samples are in columns."""
    declared_levels: dict[str, list[str]] = field(default_factory=dict)
    """The categories of the columns that the format declares nominal."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The file's columns that are not in this table, each with the reason."""
    decisions: tuple[Decision, ...] = ()
    row_names: list[str] | None = None
    """The samples' names, if the table is only a part of its file."""
    assay: Assay | None = None
    """What the layout says about the values, if it is a known one."""
    sample_names: tuple[list[str], ...] = ()
    """Set if a layout put the samples in rows. The first list is the first column, and the
    others are further spellings, such as whole file names, that the labels may use."""
    not_gene_columns: dict[int, str] = field(default_factory=dict)
    """The columns that the layout says are no candidates, each with the reason."""

    @classmethod
    def of_cells(cls, origin: str, columns: Mapping[str, Sequence[str]]) -> Self:
        """Build a small table from equally long columns of text."""
        numbers = np.array([[to_number(cell) for cell in cells] for cells in columns.values()]).T
        texts = Texts.joined([Texts.of_column(*column) for column in enumerate(columns.values())])
        return cls(origin, list(columns), numbers, texts, np.arange(len(numbers)) + 1)

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def folded_names(self) -> list[str]:
        return [fold(name) for name in self.names]

    @cached_property
    def _name_shapes(self) -> list[str]:
        return "\n".join(self.folded_names).translate(_DIGITS_AS_ZERO).split("\n")

    def named_like(self, test: Callable[[str], object]) -> list[int]:
        """Return the columns whose folded name passes a test, which must let 0 pass for any digit.

        Most names of genes and probes differ only in their digits, so few have to be tested.
        """
        passed = set(filter(test, set(self._name_shapes)))
        columns = [
            c for c, shape in enumerate(self._name_shapes if passed else ()) if shape in passed
        ]
        return [column for column in columns if test(self.folded_names[column])]

    @cached_property
    def word_counts(self) -> Ints:
        """How many cells of each column hold text that is not a number."""
        is_word = np.isnan(self.numbers[self.texts.rows, self.texts.columns])
        return np.bincount(self.texts.columns[is_word], minlength=len(self.names))

    def cells(self, column: int) -> list[str]:
        """Return a column as text, in its original spelling if that was kept, and '' for a gap."""
        own = np.flatnonzero(self.texts.columns == column)
        numbers, rows = self.numbers[:, column].copy(), self.texts.rows[own]
        numbers[rows] = np.nan
        cells, plain = [""] * len(self), np.flatnonzero(~np.isnan(numbers))
        for row, number in zip(plain.tolist(), numbers[plain].tolist(), strict=True):
            cells[row] = number_text(number)
        for row, index in zip(rows.tolist(), own.tolist(), strict=True):
            cells[row] = self.texts.cells[index]
        return cells

    def matches(self, name: str) -> list[int]:
        """Find the columns with exactly this name, or else with it apart from case and spaces."""
        if not self.has_header and name.isdecimal():
            name = f"V{name}"
        for wanted, names in ((name, self.names), (fold(name), self.folded_names)):
            if wanted in names:
                return [column for column, other in enumerate(names) if other == wanted]
        return []

    def column(self, name: str, key: str) -> int:
        """Find the one column that the dataset's `key` names."""
        found = self.matches(name)
        given = f"{spell(key)} names '{name}'"
        if not found:
            hint = (
                suggest(name, filter(None, self.names[:5000] + self.names[-100:]))
                if self.has_header
                else f"It has no header, so give a number from 1 to {len(self.names)}."
            )
            raise self.error(f"{given}, but there is no such {self.kind}. {hint}")
        if any(self.cells(other) != self.cells(found[0]) for other in found[1:]):
            raise self.error(f"{given}, but several {self.kind}s do. Rename one.")
        return found[0]

    @property
    def kind(self) -> str:
        """What a column of this table is in the file."""
        return "row" if self.transposed else "column"

    def describe(self, column: int) -> str:
        name = self.names[column]
        return f"{self.kind} {quoted(name) if name else column + 1}"

    def place(self, row: int, column: int) -> str:
        if self.transposed:
            return f"{self.describe(column)}, column {self.positions[row]}"
        return f"row {self.positions[row]}, {self.describe(column)}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.origin}: {message}")

    def levels(self, column: int) -> list[str] | None:
        """Return the categories of a categorical column, in declared or alphabetical order."""
        if not self.word_counts[column]:
            return None
        found = set(self.cells(column)) - {""}
        if found <= set(declared := self.declared_levels.get(self.names[column], [])):
            return declared
        levels = sorted(set(map(fold, found)))
        is_few = len(levels) <= min(_MOST_LEVELS, self.word_counts[column] / 2)
        return levels if is_few and not any(map(resembles_number, levels)) else None

    def coded(self, levels: Mapping[int, Sequence[str]]) -> Self:
        """Number the categories of these columns from 0, so that each column is one feature."""
        numbers = self.numbers.copy()
        for column, names in levels.items():
            codes = {key(n): code for key in (fold, str) for code, n in enumerate(names)}
            for row, cell in enumerate(self.cells(column)):
                if cell and cell not in codes and fold(cell) not in codes:
                    raise self.error(
                        f"{self.place(row, column)}: {quoted(cell)} is not among the categories "
                        f"{listed(names)}. Correct it, or empty the cell to mark it missing."
                    )
                numbers[row, column] = codes.get(cell, codes.get(fold(cell), np.nan))
        return replace(self, numbers=numbers)

    def without(self, reasons: Mapping[int, str]) -> Self:
        """Return the table without these columns, and record the reason for each."""
        kept = np.delete(np.arange(len(self.names)), list(reasons))
        new_columns = np.full(len(self.names), -1)
        new_columns[kept] = np.arange(len(kept))
        return replace(
            self,
            names=[self.names[column] for column in kept],
            numbers=self.numbers[:, kept],
            texts=self.texts.moved(self.texts.rows, new_columns[self.texts.columns]),
            left_out=self.left_out | {self.names[c]: why for c, why in reasons.items()},
        )

    def transpose(self, name_column: int | None, kept: Ints) -> Self:
        """Turn the `kept` columns into rows. The header becomes the first column."""
        names = default_names(len(self)) if name_column is None else self.cells(name_column)
        header = [self.names[column] for column in kept] if self.has_header else []
        offset = int(self.has_header)
        numbers = np.empty((offset + len(self), len(kept)))
        np.take(self.numbers, kept, axis=1, out=numbers[offset:], mode="clip")
        if self.has_header:
            numbers[0] = [to_number(name) for name in header]
            names = ["" if name_column is None else self.names[name_column], *names]
        new_rows = np.full(len(self.names), -1)
        new_rows[kept] = np.arange(len(kept))
        texts = self.texts.moved(new_rows[self.texts.columns], self.texts.rows + offset)
        return replace(
            self,
            names=names,
            numbers=numbers.T,
            texts=Texts.joined([Texts.of_column(0, header), texts]),
            positions=kept + 1,
            has_header=name_column is not None,
            transposed=True,
            samples_in="rows",
            aliases={kind: [""] * offset + cells for kind, cells in self.aliases.items()},
        )


def spread(items: Sequence[Item], number: int) -> Sequence[Item]:
    """Return about this `number` of items, evenly spaced from start to end."""
    return items[:: max(1, len(items) // number)]


def default_names(count: int) -> list[str]:
    return [f"V{number}" for number in range(1, count + 1)]


def distinct_names(names: list[str]) -> list[str]:
    """Add `__2`, `__3` and so on to repeated names, skipping any name that is already in use."""
    taken = set(names)
    if len(taken) == len(names):
        return names
    last_suffix: dict[str, int] = {}
    distinct = []
    for name in names:
        new = name
        if name not in last_suffix:
            last_suffix[name] = 1
        else:
            while new in taken:
                last_suffix[name] += 1
                new = f"{name}__{last_suffix[name]}"
            taken.add(new)
        distinct.append(new)
    return distinct


def quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= 80 else f"'{text[:77]}...'"


def listed(texts: Iterable[str], most: int = 6) -> str:
    first = list(islice(texts, most + 1))
    return ", ".join(map(quoted, first[:most])) + (", ..." if len(first) > most else "")
