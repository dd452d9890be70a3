"""What a signature remembers of its training data, so that new files can be checked."""

from typing import Self

import numpy as np
from msgspec import Struct

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.data.outcomes import reader_of
from metafs_cli.data.preparing.align import TrainingScale
from metafs_cli.data.preparing.normalize import Normalization, Normalize
from metafs_cli.data.preparing.preprocess import Preprocessed
from metafs_cli.data.ranges import Range, check_level
from metafs_cli.linear.model import LinearModel
from metafs_cli.objectives.base import Predictor
from metafs_cli.signature.class_mix import ClassProfile
from metafs_cli.signature.covariance import GeneCovariance

_SHARE_STEPS = 20
_CLIP = 3.0  # Standard deviations. Without a limit, one extreme patient could make up a factor.


class CohortScale(Struct, frozen=True):
    """How one training cohort was normalised, and the moments of its genes and optional genes."""

    name: str
    normalization: Normalization
    mean: list[float]
    deviation: list[float]


class TrainingSummary(Struct, frozen=True):
    """It holds no sample's values. Signatures of format 1 lack the fields that have defaults."""

    n_samples: int
    n_features: int
    columns: list[int]
    """Where the genes, reference genes and optional genes stood among the training features."""
    scale_of_genes: TrainingScale
    scale_of_optional: TrainingScale
    """The optional genes are in no model. They show whether a file is on the training scale."""
    tie_shares: list[float] | None = None
    """For each gene, the largest share of a class or stratum that had one and the same value."""
    covariate_ranges: dict[str, Range] = {}
    outcome_range: Range | None = None
    """Only a continuous outcome has one."""
    class_profile: ClassProfile | None = None
    """Only a linear model of two classes has one."""
    cohorts: list[CohortScale] = []
    """If there were several, the largest is first. The signature is stored on that one's scale."""
    normalize: Normalize = "auto_log"
    """The choice by which each of several cohorts was normalised."""
    gene_covariance: GeneCovariance | None = None
    """Only a linear model has one."""
    n_aligned: int | None = None
    """If the signature was moved to another platform's scale, the samples that gave that scale."""

    @property
    def n_for_scale(self) -> int:
        return self.n_aligned or self.n_samples

    @property
    def scale_columns(self) -> list[int]:
        """The columns of the genes and the optional genes, which a `CohortScale` describes."""
        end = len(self.columns) - len(self.scale_of_optional.mean)
        return self.columns[: len(self.scale_of_genes.mean)] + self.columns[end:]

    @classmethod
    def of(cls, fitted: Preprocessed, genes: Ints, model: Predictor, references: list[int]) -> Self:
        dataset, rows, optional = fitted.dataset, fitted.rows, fitted.scale_genes
        outcome, profile = dataset.outcome.take(rows), None
        if isinstance(model, LinearModel) and model.link.positive_share is not None:
            is_positive = model.link.is_positive(outcome)
            profile = ClassProfile.fit(fitted.values[genes], is_positive, model.coefficients[0])
        covariance = None
        if isinstance(model, LinearModel):
            limit = model.clip or _CLIP
            patients = rows if dataset.groups is None else np.unique(dataset.groups[rows])
            covariance = GeneCovariance.fit(fitted.values[genes].clip(-limit, limit), len(patients))
        ties = _tie_shares(dataset.values[np.ix_(fitted.columns[genes], rows)], outcome.strata)
        numeric = [t.variable for t in fitted.preprocessing.covariate_coding.terms if not t.level]
        measured = reader_of(outcome.task).measured_values(outcome)
        return cls(
            n_samples=len(rows),
            n_features=dataset.n_features,
            columns=[
                *fitted.columns[genes].tolist(),
                *references,
                *fitted.columns[optional].tolist(),
            ],
            scale_of_genes=fitted.scale_of(genes),
            scale_of_optional=fitted.scale_of(optional),
            tie_shares=ties.tolist(),
            covariate_ranges={
                name: Range.of(np.asarray(dataset.covariates[name])[rows]) for name in numeric
            },
            outcome_range=None if measured is None else Range.of(measured),
            class_profile=profile,
            gene_covariance=covariance,
        )

    def check_outcome(self, observed: Floats, predicted: Floats, subject: str) -> None:
        """Refuse a continuous outcome that seems to be in another unit than in training."""
        if self.outcome_range:
            self.outcome_range.check(observed, subject)
        else:
            check_level(observed, predicted, subject)


def _tie_shares(values: Floats, strata: Ints) -> Floats:
    """The shares are rounded up, because a few patients estimate them poorly."""
    shares = np.zeros(len(values))
    for stratum in np.unique(strata):
        ordered = np.sort(values[:, strata == stratum], axis=1)
        places = np.arange(ordered.shape[1])
        is_start = np.diff(ordered, axis=1, prepend=np.nan) != 0
        longest = (places - np.maximum.accumulate(is_start * places, axis=1)).max(axis=1) + 1
        known = np.maximum((~np.isnan(ordered)).sum(axis=1), 1)
        shares = np.maximum(shares, longest / known)
    return np.ceil(shares * _SHARE_STEPS) / _SHARE_STEPS
