"""`metafs report`: one HTML file, and the figures."""

from pathlib import Path
from typing import Annotated

import typer

from metafs_cli.cli.compare import Alpha, Control, Datasets, Optimizers


def report(
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="A results folder, or a folder that contains several."),
    ],
    control: Control = None,
    datasets: Datasets = None,
    optimizers: Optimizers = None,
    alpha: Alpha = 0.05,
) -> None:
    """Write a report with the findings, tables, figures and methods.

    The report is one file, report.html, which opens offline. Every figure is also written to
    figures/ as PDF and PNG.
    """
    from metafs_cli.cli.console import notify, say
    from metafs_cli.report.build import write_report
    from metafs_cli.report.notes import named_status
    from metafs_cli.stats.analysis import Options
    from metafs_cli.stats.sources import open_analyses
    from metafs_cli.store.reader import STUDY_FILE

    options = Options(control, alpha, datasets=datasets or (), optimizers=optimizers or ())
    for analysis in open_analyses([path], options).values():
        for sentence in named_status(analysis):
            notify(sentence)
        if (analysis.source / STUDY_FILE).is_file():
            from metafs_cli.report.signature.page import write_study_report
            from metafs_cli.signature.study import read_study

            page = write_study_report(read_study(analysis.source), analysis.source)
        else:
            page = write_report(analysis)
        say(f"Wrote {page}, and its figures to {page.with_name('figures')}.")
