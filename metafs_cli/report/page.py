"""The HTML page: which table and figure stands where, and filling in the template."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from metafs_cli.core.text import printable
from metafs_cli.report.figures.plate import Plate
from metafs_cli.report.findings import findings
from metafs_cli.report.methods import methods
from metafs_cli.report.wording import capital
from metafs_cli.stats.analysis import ExperimentAnalysis
from metafs_cli.stats.table import Cell, Column, Table

# Tables by name, and figures by name after a slash. Any other goes last.
_CHAPTERS = {
    "Scores": "leaderboard overall /heldout heldout /genes_against_score selection_gain own_models "
    "/confusion /kaplan_meier /heldout_score heldout_score",
    "Tests": "p_values /critical_difference mean_ranks friedman_tests wilcoxon friedman",
    "Genes": "/top_genes stability top_genes /n_selected n_selected share_kept",
    "The search": "/convergence /exploration /search_score search_score /fitness fitness "
    "log_likelihood /means means_over_datasets seconds evaluations",
    "Data and settings": "datasets /classes classifiers /classifiers parameters",
}
_ROOM = 88  # Digits beside the rows' names that fit a laptop's screen and a printed page.
_LONG = 60  # Rows from which a table starts folded.


class Panel(NamedTuple):
    """As many of a table's columns as fit side by side."""

    columns: list[Column]
    sections: list[tuple[str, list[list[Cell]]]]


def render_page(
    analysis: ExperimentAnalysis,
    lead: Sequence[str],
    first: Sequence[Table],
    exhibits: Sequence[Table | Plate],
    not_drawn: Sequence[str],
) -> bytes:
    environment = Environment(
        loader=PackageLoader("metafs_cli.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.tests["plate"] = lambda exhibit: isinstance(exhibit, Plate)
    environment.tests["folded"] = _folded
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.filters["panels"] = _panels
    page = environment.get_template("report.html").render(
        analysis=analysis,
        status=capital(" ".join(analysis.status).removeprefix(f"{analysis.name}: ")),
        lead=lead,
        first=first,
        findings=findings(analysis),
        chapters=_chapters(exhibits),
        not_drawn=not_drawn,
        methods=methods(analysis),
    )
    return page.encode()


def _chapters(exhibits: Sequence[Table | Plate]) -> dict[str, list[Table | Plate]]:
    by_name: dict[str, list[Table | Plate]] = {}
    for exhibit in exhibits:
        name = f"/{exhibit.kind}" if isinstance(exhibit, Plate) else exhibit.name
        by_name.setdefault(name, []).append(exhibit)
    chapters = {
        title: [exhibit for name in names.split() for exhibit in by_name.pop(name, [])]
        for title, names in _CHAPTERS.items()
    }
    chapters["More"] = [exhibit for rest in by_name.values() for exhibit in rest]
    return {title: own for title, own in chapters.items() if own}


def _folded(table: Table) -> bool:
    return table.lengthy or (len(table.rows) > _LONG and table.name != "leaderboard")


def _panels(table: Table) -> Iterator[Panel]:
    columns, rows = table.shown()
    name, values = table.sections, range(table.sections + 1, len(columns))
    numbers = [len(row[place].text) for row in rows for place in values if columns[place].numeric]
    needed = ceil(len(values) * (min(9, max(numbers, default=0)) + 1.5) / _ROOM)
    size = ceil(len(values) / needed) if values else 1
    sections = [
        (title, list(own))
        for title, own in groupby(rows, lambda row: ", ".join(c.text for c in row[:name] if c.text))
    ]
    for start in range(0, len(values) or 1, size):
        places = [name, *values[start : start + size]]
        yield Panel(
            [columns[place] for place in places],
            [(title, [[row[place] for place in places] for row in own]) for title, own in sections],
        )
