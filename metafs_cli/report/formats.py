"""Tables as CSV, Markdown and JSON, and writing them to a folder."""

import re
from collections import ChainMap
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from metafs_cli.report.forking import Run, run_here
from metafs_cli.report.latex import as_latex
from metafs_cli.report.notes import named_status
from metafs_cli.report.table import Cell, Table, Value
from metafs_cli.report.wrapping import one_line
from metafs_cli.stats.analysis import Analysis, ExperimentAnalysis
from metafs_cli.store.files import Kind, csv_bytes, replace_own

_JOBS = 16
# Markdown needs no escape for an underscore within a word.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def as_csv(table: Table) -> bytes:
    return csv_bytes(*table.data())


def as_markdown(table: Table) -> bytes:
    columns, rows = table.shown()
    lines = [
        f"### {_escape(table.title)}",
        "",
        _line(_escape(column.heading or "") for column in columns),
        _line("---:" if column.numeric else ":---" for column in columns),
    ]
    section: list[Cell] = []
    for row in rows:
        repeated = table.sections if row[: table.sections] == section else 0
        section = row[: table.sections]
        texts = (f"**{_escape(c.text)}**" if c.bold else _escape(c.text) for c in row[repeated:])
        lines.append(_line([*[""] * repeated, *texts]))
    lines += [f"\n{_escape(note)}" for note in table.notes]
    return "\n".join([*lines, ""]).encode()


def write_tables(
    tables: Sequence[Table], folder: Path, kind: Kind = "table", run: Run = run_here
) -> None:
    formats = {"tex": as_latex, "md": as_markdown, "csv": as_csv}

    def rendered(some: Sequence[Table]) -> dict[str, bytes]:
        return {f"{t.name}.{suffix}": render(t) for t in some for suffix, render in formats.items()}

    longest_first = sorted(tables, key=lambda table: -len(table.rows))
    files = ChainMap(*run([partial(rendered, longest_first[n::_JOBS]) for n in range(_JOBS)]))
    replace_own(folder, kind, files, "Move it away, or give another --out.")


def records(table: Table) -> list[dict[str, Value]]:
    keys, rows = table.data()
    return [dict(zip(keys, row, strict=True)) for row in rows]


def describe(analysis: Analysis) -> dict[str, Any]:
    """Describe an analysis for programs, to go with its tables."""
    facts: dict[str, Any] = {
        "name": analysis.name,
        "path": str(analysis.source),
        "control": analysis.control,
        "alpha": analysis.alpha,
        "status": named_status(analysis),
    }
    if isinstance(analysis, ExperimentAnalysis):
        finished, planned = analysis.progress
        facts |= {
            "state": analysis.state,
            "trials_finished": finished,
            "trials_planned": planned,
            "validation": analysis.manifest.experiment.validation,
            "left_out": analysis.manifest.left_out,
        }
    return facts


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


@cache
def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)
