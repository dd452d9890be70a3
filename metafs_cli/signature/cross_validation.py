"""One fold of a signature's cross-validation: fit the recipe, and predict the held-out samples.

Each fit is recorded as a trial, so that `select` resumes and `stats` can read its folder.
"""

from dataclasses import dataclass
from typing import Any, Generic

import msgspec
from msgspec import Raw, Struct

from metafs_cli.core import clock
from metafs_cli.core.records import Trial, TrialEntry
from metafs_cli.core.task import Predictions, task_named
from metafs_cli.data.dataset import Dataset
from metafs_cli.linear.link import link_of
from metafs_cli.linear.model import LinearModel
from metafs_cli.objectives.final_model import FinalModel
from metafs_cli.runner.front_record import add_front
from metafs_cli.runner.run import RunCache
from metafs_cli.runner.trial import add_final_model, search_record
from metafs_cli.signature.calibrated import scored_fit
from metafs_cli.signature.evaluation import AnyLink, Predicted
from metafs_cli.signature.file import signature_keys
from metafs_cli.signature.fitting import Fit, choose_genes
from metafs_cli.signature.recipe import Recipe


@dataclass(frozen=True)
class FoldJob:
    entry: TrialEntry
    recipe: Recipe
    is_rival: bool
    """A rival is only scored. The signature's own folds also keep their `FoldDetails`."""


class FoldDetails(Struct, Generic[AnyLink], frozen=True):
    """What a fold of a linear signature keeps in its trial's `details`."""

    link: AnyLink
    panels: dict[int, Predicted]
    """The predictions of smaller panels, by their number of genes. 0 is the covariates alone."""


def fold_details(trial: Trial) -> FoldDetails[Any] | None:
    link = link_of(task_named(trial.task))
    return msgspec.json.decode(trial.details, type=FoldDetails[link] | None)  # type: ignore[valid-type]


class FoldRunner:
    """Runs the jobs of one dataset. A job that holds out nothing keeps its signature."""

    def __init__(self, dataset: Dataset) -> None:
        self._runs = RunCache(dataset)

    def __call__(self, job: FoldJob) -> Trial:
        recipe = job.recipe
        run = self._runs.get(recipe.pipeline, recipe.protocol, job.entry.run)
        run = run if recipe.uses_covariates else run.without_covariates()
        started = clock.now()
        result, scorer = choose_genes(run, recipe)
        seconds = clock.now() - started
        trial = search_record(job.entry, run, result, scorer, seconds)
        scored = scored_fit(scorer, result.subset)
        del scorer  # On large data, the final model needs the memory.
        fit = Fit.of(run, recipe, result, scored)
        is_final = not len(run.heldout_rows)
        final = FinalModel(run.problem, fit.genes, fit.model)
        add_final_model(trial, run, final, None if is_final else _predict_heldout(fit))
        # A signature's smaller panels take the place of held-out scores along the front.
        add_front(trial, run, None if recipe.is_linear else run.model(recipe.pipeline), result)
        if fit.is_optimizers_own:
            trial.own_heldout_score = trial.heldout_score
        if isinstance(fit.model, LinearModel) and not job.is_rival:
            details = signature_keys(fit.signature()) if is_final else _details(fit, fit.model)
            trial.details = Raw(msgspec.json.encode(details))
        return trial


def _predict_heldout(fit: Fit) -> Predictions:
    fitted = fit.run.preprocessed
    genes, rows = fitted.columns[fit.genes], fit.run.heldout_rows
    return fit.gene_model().predict(fitted.corrected, genes, rows)


def _details(fit: Fit, model: LinearModel) -> FoldDetails[Any]:
    smaller = filter(None, [fit.covariates_only(), *fit.smaller_panels()])
    panels = [Fit(fit.run, each.genes, each) for each in smaller]
    predicted = {len(panel.genes): Predicted.of(_predict_heldout(panel)) for panel in panels}
    return FoldDetails(model.link, predicted)
