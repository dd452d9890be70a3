"""Fitting a signature: choosing its genes on some training rows, and fitting their model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from metafs_cli.core.arrays import Ints
from metafs_cli.data.cohorts.pooled import PooledCohorts
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.matching import Wanted
from metafs_cli.experiment.budget import Budget
from metafs_cli.linear.data import Training
from metafs_cli.linear.link import link_of
from metafs_cli.linear.model import LinearFit, LinearModel
from metafs_cli.linear.ridge import fit_ridge
from metafs_cli.objectives.base import Predictor, Scorer
from metafs_cli.runner.run import Run
from metafs_cli.runner.search import SearchResult
from metafs_cli.signature.calibrated import scored_fit
from metafs_cli.signature.cohort_scales import with_cohort_scales
from metafs_cli.signature.model import GeneModel, Signature
from metafs_cli.signature.recipe import Recipe
from metafs_cli.signature.training import TrainingSummary

_PANEL_SIZES = (1, 2, 3, 5, 10, 20, 50)


def fit_signature(dataset: Dataset, recipe: Recipe) -> Signature:
    """Follow the recipe on all samples of the dataset."""
    run = final_run(dataset, recipe)
    result, scorer = choose_genes(run, recipe)
    scored = scored_fit(scorer, result.subset)
    del scorer  # On large data, the final model needs the memory.
    return Fit.of(run, recipe, result, scored).signature()


def final_run(dataset: Dataset, recipe: Recipe) -> Run:
    return Run.prepare(dataset, recipe.pipeline, recipe.final().protocol, 1)


def choose_genes(run: Run, recipe: Recipe) -> tuple[SearchResult, Scorer]:
    optimizer = recipe.optimizer
    budget = Budget.of(recipe.protocol, optimizer.population)
    return run.search(optimizer.build(), budget, recipe.pipeline, keeps_own_model=recipe.is_linear)


@dataclass(frozen=True)
class Fit:
    """Some of a run's usable genes, and their model, fitted to the run's search rows."""

    run: Run
    genes: Ints
    predictor: Predictor
    is_optimizers_own: bool = False

    @classmethod
    def of(
        cls, run: Run, recipe: Recipe, result: SearchResult, scored: LinearFit | None = None
    ) -> Self:
        """Sieve and LASSO bring their own linear model. Other optimizers only choose the genes.

        `scored` is the recipe's model of these genes, if the search has already fitted it.
        """
        own = result.answer.predictor if result.answer else None
        if recipe.is_linear and isinstance(own, LinearFit):
            return cls(run, result.subset.genes, own, is_optimizers_own=True)
        if scored:
            return cls(run, result.subset.genes, scored)
        return cls.of_genes(run, recipe, result.subset.genes)

    @classmethod
    def of_genes(cls, run: Run, recipe: Recipe, genes: Ints) -> Self:
        return cls(run, genes, run.model(recipe.pipeline).fit(run.problem, genes))

    @property
    def model(self) -> Predictor:
        """A signature's genes are always standardised, so a linear fit needs no scaling."""
        return self.predictor.model if isinstance(self.predictor, LinearFit) else self.predictor

    def gene_model(self) -> GeneModel:
        return GeneModel(self.run.preprocessed.preprocessing.take(self.genes), self.model)

    def covariates_only(self) -> LinearFit | None:
        problem = self.run.problem
        if problem.covariates is None:
            return None
        return fit_ridge(Training.of(problem), self.genes[:0])

    def smaller_panels(self) -> list[LinearFit]:
        """Return the optimizer's own models of other sizes, or those of the strongest genes."""
        if not isinstance(own := self.predictor, LinearFit):
            return []
        if self.is_optimizers_own:
            return [own.panel(size) for size in _PANEL_SIZES] if own.panel else []
        strengths = np.abs(own.model.coefficients).max(axis=0)
        ranked = self.genes[np.argsort(-strengths, kind="stable")]
        training = Training.of(self.run.problem)
        sizes = [size for size in _PANEL_SIZES if size < len(ranked)]
        return [fit_ridge(training, np.sort(ranked[:size])) for size in sizes]

    def signature(self) -> Signature:
        """Add what a new file needs: the genes' names, and a summary of the training data."""
        fitted, outcome, model = self.run.preprocessed, self.run.problem.outcome, self.model
        dataset, optional, clinical = fitted.dataset, fitted.scale_genes, self.covariates_only()
        if isinstance(model, LinearModel):
            link = model.link
        else:
            link = link_of(outcome.task).of_outcome(outcome)
        steps = dataset.members[0] if isinstance(dataset, PooledCohorts) else fitted.preprocessing
        references = steps.normalization.reference_rows(dataset)
        signature = Signature(
            preprocessing=fitted.preprocessing.take(self.genes).for_new_data(),
            model=model,
            task=outcome.task.name,
            wanted=Wanted.of(
                dataset, fitted.columns[self.genes], fitted.columns[optional], references
            ),
            training=TrainingSummary.of(fitted, self.genes, model, references),
            link=link,
            covariates_only=clinical.model if clinical else None,
        )
        if isinstance(dataset, PooledCohorts):
            return with_cohort_scales(signature, dataset)
        return signature
