"""`metafs select`: a gene signature, and an honest estimate of its worth, without a YAML file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metafs_cli.cli import data_options as options
from metafs_cli.cli.run import Quiet, Replace, Workers, run_to_the_end
from metafs_cli.core.errors import InputError

if TYPE_CHECKING:
    from metafs_cli.experiment.load import Experiment
    from metafs_cli.stats.signature import Signature

SIGNATURE = "signature.csv"
FINAL_SEARCH = "final_search"

_CONCLUSIONS = (SIGNATURE, "report.html")
_GENES_ON_SCREEN = 15
_GENES_IN_REPORT = 200


def select(
    data: options.Data,
    target: options.Target = None,
    time: options.Time = None,
    event: options.Event = None,
    event_value: options.EventValue = None,
    id: options.Id = None,
    ignore: options.Ignore = None,
    group: options.Group = None,
    classes: options.Classes = None,
    labels_file: options.LabelsFile = None,
    samples: options.Samples = None,
    sheet: options.Sheet = None,
    test: options.Test = None,
    optimizer: Annotated[
        str, typer.Option(metavar="NAME", help="One of `metafs optimizers`, or FILE.py:CLASS.")
    ] = "sieve",
    max_features: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="At most so many genes.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the splits and searches.")] = 0,
    out: Annotated[
        Path | None,
        typer.Option(
            file_okay=False, metavar="DIR", help="The results' folder.  [default: results/<DATA>]"
        ),
    ] = None,
    replace: Replace = False,
    workers: Workers = None,
    quiet: Quiet = False,
) -> None:
    """Find a gene signature in your data, and estimate its worth on new patients."""
    from metafs_cli.cli.option_errors import in_terms_of_options
    from metafs_cli.runner.session import default_folder
    from metafs_cli.runner.signature import WHERE, signature_experiment
    from metafs_cli.store import lock

    with in_terms_of_options(WHERE):
        source = options.data_source(
            data,
            target=target,
            time=time,
            event=event,
            event_value=event_value,
            id=id,
            ignore=ignore,
            group=group,
            classes=classes,
            labels_file=labels_file,
            samples=samples,
            sheet=sheet,
            test=test,
        )
        experiment = signature_experiment(source, optimizer, seed=seed, max_features=max_features)
    folder = out or default_folder(experiment)
    _withdraw_conclusions(experiment, folder, replace)
    _tell_how_it_was_read(experiment)
    run_to_the_end(experiment, folder, replace=replace, workers=workers, quiet=quiet)
    with lock.hold(folder):
        _conclude(_signature(experiment, folder), folder)


def _withdraw_conclusions(experiment: "Experiment", folder: Path, replace: bool) -> None:
    """Before the trials change, so that an interruption leaves no signature of other settings."""
    from metafs_cli.runner.session import Observer, survey
    from metafs_cli.store import lock
    from metafs_cli.store.reader import MANIFEST

    if not (found := [name for name in _CONCLUSIONS if (folder / name).exists()]):
        return
    if not (replace or (folder / MANIFEST).exists()):
        raise InputError(
            f"{folder} holds a {found[0]} that metafs did not write. Give another --out, or "
            "--replace to write over it."
        )
    with lock.hold(folder):
        if survey(experiment, folder, Observer(), replace=replace).pending or replace:
            for name in found:
                (folder / name).unlink()


def _tell_how_it_was_read(experiment: "Experiment") -> None:
    from metafs_cli.cli.console import notify

    for dataset in experiment.datasets.values():
        if left_out := [f"{name} ({reason})" for name, reason in dataset.left_out.items()]:
            notify(f"Not used as genes: {', '.join(left_out)}.")
        for note in dataset.notes:
            notify(note)


def _signature(experiment: "Experiment", folder: Path) -> "Signature":
    from metafs_cli.runner.signature import final_search, hazard_ratios
    from metafs_cli.stats.analysis import ExperimentAnalysis
    from metafs_cli.stats.signature import Signature
    from metafs_cli.store.reader import open_experiment

    # Other settings have been refused by now, or allowed; earlier searches keep their files.
    inner = folder / FINAL_SEARCH
    run_to_the_end(final_search(experiment), inner, replace=True, workers=1, quiet=True)
    [final] = open_experiment(inner).trials
    ratios = hazard_ratios(experiment, final.dataset, final.gene_indices())
    return Signature(ExperimentAnalysis(open_experiment(folder)), final, ratios)


def _conclude(signature: "Signature", folder: Path) -> None:
    from metafs_cli.cli.console import notify
    from metafs_cli.cli.tables import show_sentences, show_table
    from metafs_cli.report.build import write_report
    from metafs_cli.stats.formats import as_csv
    from metafs_cli.store.files import write_atomically

    write_atomically(folder / SIGNATURE, as_csv(signature.genes()))
    scores, verdict = signature.scores(), signature.verdict()
    show_sentences([signature.data()])
    show_table(signature.genes(_GENES_ON_SCREEN))
    show_table(scores)
    show_sentences(["", *verdict])
    report = write_report(
        folder,
        lead=[signature.data(), *verdict],
        tables=[scores, signature.genes(_GENES_IN_REPORT)],
    )
    notify(f"\nThe genes:  {folder / SIGNATURE}\nThe report: {report}")
