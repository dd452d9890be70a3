"""The HTML page, and writing it with its figures."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from metafs_cli.core.text import printable
from metafs_cli.report.figures.rendered import Rendered
from metafs_cli.report.findings import Finding
from metafs_cli.report.methods import Methods
from metafs_cli.report.table import Cell, Column, Table
from metafs_cli.store.files import refuse_foreign, replace_own
from metafs_cli.store.reader import REPORT

# The width in digits that fits a laptop's screen and a printed page, beside the rows' names.
_ROOM = 88
_LONG = 40  # A table with this many rows or more is folded at first.

Exhibit = Table | Rendered
Sections = list[tuple[str, list[list[Cell]]]]


@dataclass(frozen=True)
class Page:
    """The parts of a report, from top to bottom."""

    kicker: str
    title: str
    status: str
    unfinished: bool = False
    lead: Sequence[str] = ()
    first: Sequence[Exhibit] = ()
    findings: Sequence[Finding] = ()
    chapters: Mapping[str, Sequence[Exhibit]] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    methods: Methods | None = None


def write_page(folder: Path, page: Page) -> Path:
    """Write `report.html`, and each of its figures to `figures/` as PDF and PNG."""
    exhibits = [each for own in (page.first, *page.chapters.values()) for each in own]
    files: dict[str, bytes] = {}
    for figure in exhibits:
        if isinstance(figure, Rendered):
            files |= {f"{figure.name}.pdf": figure.pdf, f"{figure.name}.png": figure.png}
    html, remedy = render_page(page), "Rename it or move it."
    refuse_foreign(folder, [REPORT], remedy)
    replace_own(folder / "figures", "figure", files, remedy)
    replace_own(folder, "report", {REPORT: html}, remedy)
    return folder / REPORT


def render_page(page: Page) -> bytes:
    environment = Environment(
        loader=PackageLoader("metafs_cli.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.tests["table"] = lambda exhibit: isinstance(exhibit, Table)
    environment.tests["long"] = lambda table: len(table.rows) > _LONG
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.filters["blocks"] = _blocks
    return environment.get_template("report.html").render(page=page).encode()


def _blocks(table: Table) -> Iterator[tuple[list[Column], Sections]]:
    """Split the table into parts of as many columns as fit side by side."""
    columns, rows = table.shown()
    name, values = table.sections, range(table.sections + 1, len(columns))
    widths = [max((len(row[p].text) for row in rows), default=0) for p in values]
    needed = ceil(sum(min(18, width) + 1.5 for width in widths) / _ROOM)
    size = ceil(len(values) / needed) if values else 1
    sections = [
        (title, list(own))
        for title, own in groupby(rows, lambda row: ", ".join(c.text for c in row[:name] if c.text))
    ]
    for start in range(0, len(values) or 1, size):
        places = [name, *values[start : start + size]]
        yield (
            [columns[place] for place in places],
            [(title, [[row[place] for place in places] for row in own]) for title, own in sections],
        )
