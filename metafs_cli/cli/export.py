"""`metafs export`: a paper's folder."""

from pathlib import Path
from typing import Annotated

import typer

from metafs_cli.cli.compare import Alpha, Control, Datasets, Optimizers
from metafs_cli.core.errors import InputError


def export(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="An experiment's results folder.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, metavar="DIR", help="The folder to write.")],
    control: Control = None,
    datasets: Datasets = None,
    optimizers: Optimizers = None,
    alpha: Alpha = 0.05,
) -> None:
    """Write a LaTeX manuscript of an experiment's results.

    The folder gets main.tex with its references, tables and figures. It also gets the experiment
    file and the plug-ins, so that a reader can reproduce the results.
    """
    from metafs_cli.cli.console import notify, say
    from metafs_cli.export.folder import write_paper
    from metafs_cli.report.notes import named_status
    from metafs_cli.stats.analysis import Options
    from metafs_cli.stats.sources import open_analyses
    from metafs_cli.store.reader import STUDY_FILE

    options = Options(control, alpha, datasets=datasets or (), optimizers=optimizers or ())
    analysis, *others = open_analyses([results], options).values()
    if others:
        raise InputError(
            f"{results} holds several experiments. Give one, such as {analysis.source}."
        )
    if (analysis.source / STUDY_FILE).is_file():
        raise InputError(
            f"{analysis.source} is from 'metafs select', and only experiments can be exported. "
            "Its report.html has the methods paragraph, and 'metafs report' writes its figures."
        )
    for sentence in [*named_status(analysis), *write_paper(analysis, out)]:
        notify(sentence)
    say(f"Wrote {out / 'main.tex'}. Compile it with pdflatex, bibtex, and pdflatex twice more.")
