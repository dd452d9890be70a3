"""`metafs report`: one HTML file, and the figures."""

from pathlib import Path
from typing import Annotated

import typer

from metafs_cli.cli.compare import Control
from metafs_cli.core.errors import InputError


def report(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="An experiment's folder, or a folder of them.")
    ],
    control: Control = None,
    alpha: Annotated[float, typer.Option(help="The significance level.")] = 0.05,
) -> None:
    """Write report.html, which opens offline, and every figure as PDF and PNG."""
    from metafs_cli.cli.console import notify, say
    from metafs_cli.report.build import report_on
    from metafs_cli.stats.analysis import Options
    from metafs_cli.stats.sources import open_analyses

    if not 0 < alpha < 1:
        raise InputError(f"--alpha is {alpha:g}. Give a level between 0 and 1, such as 0.05.")
    for analysis in open_analyses([path], Options(control, alpha)).values():
        for sentence in analysis.status:
            notify(sentence)
        page = report_on(analysis)
        say(f"Wrote {page}, and its figures to {page.with_name('figures')}.")
