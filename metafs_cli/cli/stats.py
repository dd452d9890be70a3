"""`metafs stats`: significance tests and the papers' tables."""

from pathlib import Path
from typing import Annotated

import typer

from metafs_cli.cli.compare import Alpha, AsJson, Control, Datasets, Optimizers
from metafs_cli.core.text import count


def stats(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            help="An experiment's results folder, or a folder that contains several. Or another "
            "tool's CSV file, with the columns dataset, optimizer and run, and columns of scores.",
        ),
    ],
    control: Control = None,
    datasets: Datasets = None,
    optimizers: Optimizers = None,
    alpha: Alpha = 0.05,
    measure: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="A column of results.csv to test. It can be repeated. "
            "[default: fitness, search_score, heldout_score, n_selected]",
        ),
    ] = None,
    minimize: Annotated[
        bool | None,
        typer.Option(
            "--minimize/--maximize",
            help="Whether a lower or a higher --measure is better. [default: lower for fitness, "
            "errors, genes and time, and otherwise higher]",
            show_default=False,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the tables. [default: tables/ in the results folder, or beside "
            "the CSV file]",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Test whether the optimizers differ significantly.

    It prints the main tables, and writes all tables as CSV, Markdown and LaTeX.
    """
    from metafs_cli.cli.console import notify
    from metafs_cli.cli.tables import show_json, show_sentences, show_table
    from metafs_cli.report.forking import run_all
    from metafs_cli.report.formats import describe, records, write_tables
    from metafs_cli.report.notes import named_status
    from metafs_cli.report.tables.registry import all_tables, screen_tables
    from metafs_cli.stats.analysis import Options
    from metafs_cli.stats.sources import open_path

    options = Options(control, alpha, measure or (), minimize, datasets or (), optimizers or ())
    analyses = open_path(path, options)
    described = []
    for name, analysis in analyses.items():
        tables = all_tables(analysis, run_all)
        home = analysis.source if analysis.source.is_dir() else analysis.source.parent
        folder = (out / name if len(analyses) > 1 else out) if out else home / "tables"
        write_tables(tables, folder, run=run_all)
        if as_json:
            data = {table.name: records(table) for table in tables}
            notes = {table.name: table.notes for table in tables}
            described.append(describe(analysis) | {"tables": data, "notes": notes})
        else:
            show_sentences(named_status(analysis))
            for table in screen_tables(analysis, tables):
                show_table(table)
            show_sentences([""])
        notify(f"Wrote {count(len(tables), 'table')} to {folder} as .csv, .md and .tex.")
    if as_json:
        show_json({"experiments": described})
