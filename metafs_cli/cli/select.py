"""`metafs select`: a gene signature, and an honest estimate of its worth, without a YAML file."""

import dataclasses
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metafs_cli.cli.data_options import DataOptions, with_data_options
from metafs_cli.cli.run import Quiet, Replace, Workers, watching
from metafs_cli.cli.signature_options import Against, Align, Horizon, Json, Prevalence, check_times
from metafs_cli.core.errors import InputError

if TYPE_CHECKING:
    from metafs_cli.signature.study import Study

_GENES_ON_SCREEN = 10


@with_data_options
def select(
    data: DataOptions,
    optimizer: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The selection method: one of `metafs optimizers`, or FILE.py:CLASS.",
        ),
    ] = "sieve",
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Another model, such as knn.  [default: a linear one]"),
    ] = None,
    max_features: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The largest number of genes in the signature."),
    ] = None,
    min_sensitivity: Annotated[
        float | None,
        typer.Option(metavar="S", help="Set the cut-off for this sensitivity, such as 0.9."),
    ] = None,
    min_specificity: Annotated[
        float | None,
        typer.Option(metavar="S", help="Set the cut-off for this specificity, such as 0.9."),
    ] = None,
    against: Against = None,
    align: Align = "auto",
    at: Horizon = None,
    prevalence: Prevalence = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The random seed of the folds and the search.")
    ] = 0,
    out: Annotated[
        Path | None,
        typer.Option(
            file_okay=False,
            metavar="DIR",
            help="The folder for the results.  [default: results/<DATA>]",
        ),
    ] = None,
    as_json: Json = False,
    replace: Replace = False,
    workers: Workers = None,
    quiet: Quiet = False,
) -> None:
    """Find a gene signature, and estimate its score on new patients by cross-validation."""
    from msgspec import structs

    from metafs_cli.core.decisions import as_notices
    from metafs_cli.data.load import load
    from metafs_cli.experiment.feasibility import check_feasible
    from metafs_cli.experiment.single import one_optimizer
    from metafs_cli.linear.link import link_of
    from metafs_cli.runner.session import claimed, default_folder
    from metafs_cli.signature.against import Patients, contenders, with_comparisons
    from metafs_cli.signature.conclude import conclude
    from metafs_cli.signature.cutoff import with_required_cutoff
    from metafs_cli.signature.descriptions import check_subgroups
    from metafs_cli.signature.file import SIGNATURE_FILE
    from metafs_cli.signature.recipe import Recipe
    from metafs_cli.signature.selection import cross_validate
    from metafs_cli.signature.study import STUDY_REMEDY
    from metafs_cli.signature.validation import ask_about_outcome
    from metafs_cli.store.files import refuse_foreign
    from metafs_cli.store.reader import REPORT, SIGNATURE, STUDY_FILE

    source, method = data.source(), one_optimizer(optimizer, "--optimizer")
    normalize = data.normalization()
    dataset = load(source, portable=True, normalize=normalize)
    times = [] if at is None else [at]
    check_times(dataset.outcome.task, times)
    link = link_of(dataset.outcome.task).of_outcome(dataset.outcome)
    link.check_times(times)
    ask_about_outcome(dataset)
    check_subgroups(source.subgroups, [dataset])
    # An external cohort is for the locked model alone.
    test, dataset = dataset.test, dataclasses.replace(dataset, test=None)
    if test and source.test:
        test = dataclasses.replace(test, name=Path(source.test.path or test.name).name)
    dataset = with_required_cutoff(dataset, min_sensitivity, min_specificity)
    recipe = Recipe.of(
        dataset, method, model=model, normalize=normalize, seed=seed, max_features=max_features
    )
    shares = {
        "--min-sensitivity": min_sensitivity,
        "--min-specificity": min_specificity,
        "--prevalence": prevalence,
    }
    given = [option for option, share in shares.items() if share is not None]
    if given and not (recipe.is_linear and len(dataset.outcome.classes) == 2):
        raise InputError(f"{given[0]} needs two classes and the default model. Remove it.")
    warnings = check_feasible(dataset, recipe.pipeline, recipe.protocol)
    others = [
        contenders(
            against or [],
            source,
            Patients(own.samples, own.outcome, link),
            normalize,
            of_test=own is test,
        )
        for own in filter(None, (dataset, test))
    ]
    warnings += [notice for other in others[0] for notice in other.notices]
    decisions = recipe.pipeline.preprocess.decisions(dataset)
    folder, inputs = out or default_folder(dataset.name), [*source.files(), *(against or ())]
    refuse_foreign(folder, [SIGNATURE, SIGNATURE_FILE, STUDY_FILE, REPORT], STUDY_REMEDY, inputs)
    with claimed(folder):
        with watching(folder, quiet=quiet, title="Cross-validation") as observer:
            for notice in as_notices(dataset.name, decisions) + warnings:
                observer.notice(notice)
            fits = cross_validate(
                dataset,
                recipe,
                decisions,
                folder,
                observer,
                inputs=inputs,
                may_replace=replace,
                workers=workers,
            )

        from metafs_cli.report.signature.folder import write_study

        study = conclude(
            dataset,
            recipe,
            fits,
            test=test,
            align=align,
            horizon=at,
            prevalence=prevalence,
            warnings=warnings,
            is_given_list=bool(source.genes),
        )
        study = structs.replace(
            study,
            internal=with_comparisons(study.internal, others[0]),
            external=study.external and with_comparisons(study.external, others[-1]),
        )
        write_study(study, folder)
    _show(study, folder, as_json, shows_measures=bool(given))


def _show(study: "Study[Any]", folder: Path, as_json: bool, *, shows_measures: bool) -> None:
    from metafs_cli.cli.console import notify
    from metafs_cli.cli.tables import show_json, show_sentences, show_table
    from metafs_cli.report.signature import cohorts, sentences, tables
    from metafs_cli.report.signature.against import against_table
    from metafs_cli.report.signature.objects import study_object
    from metafs_cli.report.signature.subgroups import subgroups_of, subgroups_table
    from metafs_cli.store.reader import REPORT, SIGNATURE

    for notice in sentences.late_notices(study):
        notify(notice, "yellow")
    if as_json:
        show_json(study_object(study))
    else:
        show_sentences(sentences.verdict(study))
        shown = [tables.genes_table(study, _GENES_ON_SCREEN), tables.scores_table(study)]
        if shows_measures and (measures := tables.measures_of(study.internal)):
            shown.append(tables.measures_table(study.internal, measures))
        if study.internal.heterogeneity:
            shown.append(cohorts.cohort_scores_table(study.internal))
        shown += map(against_table, filter(None, (study.internal, study.external)))
        for table in shown:  # The report has the tables' explanations.
            show_table(dataclasses.replace(table, notes=()))
        for own in filter(None, (study.internal, study.external)):
            show_table(subgroups_table(own, subgroups_of(own)))
        show_sentences(
            ["", *sentences.smaller_panels(study), sentences.patients(study.internal, study)]
        )
    notify(f"\nThe genes:  {folder / SIGNATURE}\nThe report: {folder / REPORT}")
    if study.signature:
        notify(f"Next:       metafs predict {shlex.quote(str(folder))} NEW_SAMPLES")
