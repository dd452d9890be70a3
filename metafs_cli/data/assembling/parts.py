"""A dataset's tables of data and labels, and their columns that describe the samples."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from metafs_cli.core.arrays import Floats, Ints, Mask
from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import spell, suggest
from metafs_cli.core.text import count
from metafs_cli.data.assembling.join import label_rows
from metafs_cli.data.covariates import Covariates
from metafs_cli.data.inferring.missing import is_missing_code
from metafs_cli.data.inferring.names import is_technical
from metafs_cli.data.inferring.related import (
    PATIENT_NAME,
    TISSUE,
    patients_in_barcodes,
    tissues_in_barcodes,
)
from metafs_cli.data.outcomes import UNKNOWN
from metafs_cli.data.roles import Factor
from metafs_cli.data.sources.keys import NONE, FileKeys
from metafs_cli.data.tables.cells import label_key, tidy_label, to_number
from metafs_cli.data.tables.identifiers import (
    INDEX_NAME,
    Identifier,
    find_identifiers,
    shared_identifier,
)
from metafs_cli.data.tables.table import Table, distinct_names, listed, quoted

IGNORED = "ignored"
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median):?", re.IGNORECASE)
_ROLES = {
    "ignore": IGNORED,
    "group": "groups",
    "batch": "a batch",
    "cohort": "the cohorts",
    "covariates": "a covariate",
    "keep": "a filter",
}
_VARIABLES = {"covariates": "covariate", "subgroups": "subgroup column"}
_MOST_ANNOTATIONS = 200


@dataclass
class Part:
    """The table of data or of labels, with the roles found so far for its columns."""

    table: Table
    rows: Ints
    """The table's row for each sample, or -1 where it has none."""
    roles: dict[int, str] = field(default_factory=dict)
    identifiers: list[Identifier] = field(default_factory=list)

    def cells(self, column: int) -> list[str]:
        cells = [*self.table.cells(column), ""]
        return [cells[row] for row in self.rows]

    def known_cells(self, column: int) -> list[str]:
        """Return the cells with one spelling for each number, and '' for a word such as unknown."""
        return ["" if UNKNOWN.fullmatch(cell) else tidy_label(cell) for cell in self.cells(column)]


class Parts:
    """The data and the labels together, both with samples in rows.

    An external cohort inherits keys from the training data, so it may lack the columns they name.
    """

    def __init__(
        self, table: Table, labels: Table | None, keys: FileKeys, is_external: bool
    ) -> None:
        self.data = Part(table, np.arange(len(table)))
        self.labels = None if labels is None else Part(labels, self.data.rows)
        self.all = [self.labels, self.data] if self.labels else [self.data]
        self.keys = keys
        self.is_external = is_external
        self.decisions = [each for part in self.all for each in part.table.decisions]

    def __len__(self) -> int:
        return len(self.data.rows)

    def keep(self, kept: Mask) -> None:
        for part in self.all:
            part.rows = part.rows[kept]

    def mark_columns(self, genes: Collection[str]) -> None:
        """Assign roles to the identifier columns, and to the columns that the keys name."""
        for key, name in self.keys.named_columns:
            is_optional = self.is_external and key not in ("covariates", "cohort")
            if not (is_optional or (key, name) == ("keep", TISSUE) or self._find(name, key)):
                (self.all[0] if key in (*_VARIABLES, "keep") else self.data).table.column(name, key)
        id_name = self.keys.id
        if id_name is None and self.labels:
            id_name = shared_identifier(self.data.table, self.labels.table)
        for part in self.all:
            table = part.table
            self._mark_named(part, ("cohort", "batch", "ignore", "covariates"))
            given = id_name if id_name and table.matches(id_name) else None
            found = find_identifiers(table, given, part.roles)
            part.identifiers = [one for one in found if table.names[one.column] not in genes]
            self._mark_named(part, ("group", "keep"))
            for identifier in part.identifiers:
                role = "row numbers" if identifier.is_row_number else "identifiers"
                part.roles.setdefault(identifier.column, role)
            for column in _patient_columns(table):
                if table.names[column] not in genes:
                    part.roles.setdefault(column, "identifiers")

    def _mark_named(self, part: Part, keys: tuple[str, ...]) -> None:
        for key, name in self.keys.named_columns:
            for column in part.table.matches(name) if key in keys else ():
                part.roles.setdefault(column, _ROLES[key])

    def _find(self, name: str, key: str) -> tuple[Part, int] | None:
        for part in self.all:
            if found := part.table.matches(name):
                return part, found[0] if key == "ignore" else part.table.column(name, key)
        return None

    def pair_rows(self, outcome_columns: list[int], need_identifiers: bool) -> None:
        """Find each sample's row in the labels. `outcome_columns` are columns of the labels."""
        data, labels = self.data, self.labels
        if labels is None:
            return
        samples = data.identifiers[0] if data.identifiers else None
        rows = label_rows(data.table, samples, labels.table, labels.identifiers, outcome_columns)
        if need_identifiers and (rows is None or (samples and samples.is_row_number)):
            raise data.table.error(
                f"no identifiers tie its samples to {labels.table.origin}. Give the external "
                f"cohort its own labels, as {spell('test', '{path: ..., labels_file: ...}')}."
            )
        if rows is not None:
            labels.rows = rows
        elif len(labels.table) != len(data.table):
            raise labels.table.error(
                f"{count(len(labels.table), 'label')} for the {count(len(data.table), 'sample')} "
                f"of {data.table.origin}, and no identifiers to pair them by. Give one label a "
                f"sample, and check {spell('samples')}."
            )
        elif self.keys.labels_file:
            text = "The labels were paired with the samples by their order."
            self.decisions.append(Decision(Code.LABELS_PAIRED_BY_ORDER, text))

    def leave_out_summaries(self) -> None:
        """Exclude a spreadsheet's rows of totals or means, which would be taken for samples."""
        for identifier in self.data.identifiers:
            cells = self.data.cells(identifier.column)
            if 0 < len(found := list(filter(_SUMMARY.fullmatch, cells))) <= 3 < len(cells):
                self.keep(np.array([cell not in found for cell in cells]))
                text = f"Excluded as a summary of the samples: {listed(found)}."
                self.decisions.append(Decision(Code.SUMMARY_ROWS_EXCLUDED, text, count=len(found)))

    def by_cohort(self) -> Iterator[tuple[str, Self]]:
        """Yield the name and the samples of each cohort in the column that `cohort` names."""
        found = self._find(str(self.keys.cohort), "cohort")
        assert found
        part, column = found
        if size := int((part.rows < 0).sum()):
            text = f"Excluded for having no row in the labels: {count(size, 'sample')}."
            self.decisions.append(Decision(Code.SAMPLES_WITHOUT_OUTCOME, text, count=size))
            self.keep(part.rows >= 0)
        if "" in (cells := part.known_cells(column)):
            place = part.table.place(part.rows[cells.index("")], column)
            raise part.table.error(f"{place} has no cohort. Give every sample one.")
        cohorts = Factor.of(cells)
        for code, name in enumerate(cohorts.levels):
            own = copy(self)
            own.all = [replace(each, roles=dict(each.roles)) for each in self.all]
            own.labels, own.data = own.all[0] if self.labels else None, own.all[-1]
            own.decisions = [] if code else [*self.decisions]
            own.keep(cohorts.codes == code)
            yield name, own

    def apply_keep(self) -> None:
        before = len(self)
        for name, values in (self.keys.keep or {}).items():
            if found := self._find(name, "keep"):
                cells = found[0].cells(found[1])
            elif name == TISSUE and any(tissues := tissues_in_barcodes(self.sample_names())):
                cells = tissues
            elif self.is_external:
                text = f"It has no column {quoted(name)} for {spell('keep')}."
                self.decisions.append(Decision(Code.KEEP_COLUMN_ABSENT, text, "keep"))
                continue
            else:
                cells = []
            held, wanted = set(map(label_key, cells)), set(map(label_key, values))
            absent = [value for value in values if label_key(value) not in held]
            if absent and not (self.is_external and held & wanted):
                raise self.data.table.error(
                    f"{spell('keep')} asks for {quoted(absent[0])} in {quoted(name)}, which no "
                    f"sample has. {suggest(absent[0], filter(None, cells))}"
                )
            self.keep(np.array([label_key(cell) in wanted for cell in cells], np.bool_))
        if len(self) < before:
            self.record_not_kept("keep", before - len(self))

    def record_not_kept(self, key: str, size: int) -> None:
        text = f"{spell(key)} excludes {count(size, 'sample')}."
        self.decisions.append(Decision(Code.SAMPLES_NOT_KEPT, text, key, size))

    def sample_names(self) -> list[str]:
        """Return the samples' identifiers or, if they have none, their numbers from 1."""
        if names := self.data.table.row_names:
            return [names[row] for row in self.data.rows]
        numbers = [str(row + 1) for row in self.data.rows]
        for part in reversed(self.all):
            for identifier in part.identifiers[:1]:
                if not identifier.is_row_number or part.table.names[identifier.column]:
                    cells = part.cells(identifier.column)
                    return distinct_names([a or b for a, b in zip(cells, numbers, strict=True)])
        return numbers

    def groups(self) -> Ints | None:
        """Return the groups of the key `group`, numbered in order of first appearance."""
        name = self.keys.group
        if not name or name == NONE or not (found := self._find(name, "group")):
            return None
        part, column = found
        cells = part.cells(column)
        if "" in cells:
            place = part.table.place(part.rows[cells.index("")], column)
            raise part.table.error(f"{place} has no group. Give every sample one.")
        return Factor.of(cells).codes

    def batches(self) -> Factor | None:
        """Return the batches of the key `batch`, and record that they are used."""
        name = self.keys.batch
        if not name or name == NONE or not (found := self._find(name, "batch")):
            return None
        cells = found[0].known_cells(found[1])
        batch = Factor.of(cells, found[0].table.names[found[1]])
        text = (
            f"{quoted(name)} is used as the batch ({count(len(batch.levels), 'level')}), so genes "
            "count only for what they add to it."
        ) + " The samples without a batch form one of their own." * ("" in cells)
        self.decisions.append(Decision(Code.BATCH_USED, text, "batch", len(batch.levels)))
        return batch

    def annotations(self, excluded: Collection[int]) -> dict[str, list[str]]:
        """Return the labels' columns and the data's `excluded` ones, unless a key has used them.

        `ignore` says that a column is no gene. It may still be the batch.
        """
        found: dict[str, list[str]] = {}
        for part in reversed(self.all):
            names = part.table.names
            columns = [
                column
                for column in (sorted(excluded) if part is self.data else range(len(names)))
                if (role := part.roles.get(column))
                not in ("outcome", "groups", "a covariate", "the cohorts")
                and (role != IGNORED or is_technical(names[column]))
            ]
            found |= {names[c]: part.known_cells(c) for c in columns[:_MOST_ANNOTATIONS]}
        return found

    def patients(self) -> dict[str, list[str]]:
        return {source: names for source, names in self._patients() if any(names)}

    def _patients(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each source of patient names. Names local to a file get its path as a prefix."""
        for part in self.all:
            table = part.table
            named = [
                c
                for c in _patient_columns(table)
                if part.roles.get(c) in ("identifiers", "row numbers", "groups")
            ]
            first = [one.column for one in part.identifiers[:1]]
            for column in dict.fromkeys([*named, *(one.column for one in part.identifiers)]):
                cells = [*map(label_key, part.known_cells(column))]
                different = len(set(cells) - {""})
                where = f"{table.describe(column)} of {Path(table.origin).name}"
                yield f"the barcodes in {where}", patients_in_barcodes(cells)
                # An index repeats when tables are stacked, and a site or a study has many patients.
                name = table.folded_names[column]
                is_index = INDEX_NAME.fullmatch(name) and not table.word_counts[column]
                names_samples = column in first and not is_index
                if column in named and different > 2:
                    yield where, cells
                elif names_samples and different >= max(3, len(cells) / 8):
                    yield where, [cell and f"{table.origin}\n{cell}" for cell in cells]
        if self.labels and self.keys.labels_file and self.labels.identifiers:
            origin = self.labels.table.origin
            if len(set(self.labels.rows.tolist())) < len(self):
                yield (
                    f"their row of {Path(origin).name}",
                    [f"{origin}\n{row}" for row in self.labels.rows],
                )

    def clinical(self, key: str) -> Covariates:
        """Return the values of the columns that the key `covariates` or `subgroups` names."""
        found = {name: self._find(name, key) for name in getattr(self.keys, key) or ()}
        covariates = {name: _covariate(*place, key) for name, place in found.items() if place}
        for name, values in covariates.items():
            if not isinstance(values, list) and (is_code := is_missing_code(values)).any():
                size = int(is_code.sum())
                text = (
                    f"In the {_VARIABLES[key]} {quoted(name)}, {values[is_code][0]:g} is far "
                    f"outside the other values, so it is read as missing "
                    f"({count(size, 'value')})."
                )
                self.decisions.append(Decision(Code.MISSING_CODE, text, count=size))
                values[is_code] = np.nan
        return covariates


def _patient_columns(table: Table) -> list[int]:
    """Return the columns named like patients, except those with fractions, which are genes."""
    named, numbers = table.named_like(PATIENT_NAME.fullmatch), table.numbers
    return [c for c in named if not (numbers[:, c] > np.floor(numbers[:, c])).any()]


def _covariate(part: Part, column: int, key: str) -> Floats | list[str]:
    cells = part.known_cells(column)
    numbers = np.append(part.table.numbers[:, column], np.nan)[part.rows] + 0.0
    words = [row for row, cell in enumerate(cells) if cell and not abs(numbers[row]) < 1e150]
    if not words:
        return np.asarray(numbers)
    if len({cell for cell in cells if not np.isnan(to_number(cell))}) > 12:
        raise part.table.error(
            f"{part.table.place(part.rows[words[0]], column)}: {quoted(cells[words[0]])} is not a "
            f"number, as the {_VARIABLES[key]}'s other values are. Correct it, or write NA if it "
            "is missing."
        )
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        spellings.setdefault(cell.casefold(), cell)
    if len(spellings) > max(12, len(cells) / 4):
        raise part.table.error(
            f"{part.table.describe(column)} has {len(spellings):,} different words, too many for "
            f"a {_VARIABLES[key]}. Merge them, or remove it from {spell(key)}."
        )
    return [spellings[cell.casefold()] for cell in cells]
