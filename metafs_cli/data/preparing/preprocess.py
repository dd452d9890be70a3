"""Normalisation, imputation and scaling, fitted on a run's search rows alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.decisions import Code, Decision
from metafs_cli.core.errors import InputError
from metafs_cli.core.settings import Settings
from metafs_cli.core.text import count
from metafs_cli.data.covariates import CovariateEncoder
from metafs_cli.data.dataset import Dataset
from metafs_cli.data.measurements import Measurements
from metafs_cli.data.outcomes import reader_of
from metafs_cli.data.preparing.align import SMALLEST_COHORT, TrainingScale, moments, scale_genes
from metafs_cli.data.preparing.batch_effects import batch_effects
from metafs_cli.data.preparing.confounding import corrections, without_confounding
from metafs_cli.data.preparing.detection import Detection, fit_detection, limits
from metafs_cli.data.preparing.normalize import (
    Normalization,
    Normalize,
    chosen_method,
    fit_normalization,
    guessed_normalization,
)
from metafs_cli.data.preparing.references import reference_decisions, with_references

_BLOCK = 2**16  # Values worked on at once, so that temporaries stay in cache.
_NAMED = 10
_ROUNDING = 1e-12  # What centring leaves of a gene that is constant within each batch.


class Inputs(NamedTuple):
    """What a model takes. Both arrays have a column for each sample, and no missing values."""

    values: Floats
    covariates: Floats | None
    """The encoded covariates, or None if there are no terms."""


@dataclass(frozen=True)
class Preprocessing:
    """The fitted steps from raw values to a model's inputs. It holds no sample's values.

    The arrays have an entry for each gene, on the normalised scale.
    """

    normalization: Normalization
    fill: Floats
    """What replaces a missing value."""
    mean: Floats
    deviation: Floats
    """A gene becomes `(x - mean) / deviation`. Under `minmax` these are its minimum and range."""
    covariate_coding: CovariateEncoder
    batch_effects: Floats | None = None
    """With a column for each batch of the training data. A saved signature has none."""

    def take(self, genes: Ints) -> Self:
        fill, mean, deviation = self.fill[genes], self.mean[genes], self.deviation[genes]
        effects = None if self.batch_effects is None else self.batch_effects[genes]
        return replace(self, fill=fill, mean=mean, deviation=deviation, batch_effects=effects)

    def for_new_data(self) -> Self:
        """Return the steps for samples of other batches than those of the training data."""
        return replace(self, batch_effects=None)

    def normalized(self, data: Measurements, genes: Ints, rows: Ints) -> Floats:
        """Return the normalised values, without batch effects but still with missing values."""
        values = self.normalization.apply(data, genes, rows)
        if self.batch_effects is not None:
            assert isinstance(data, Dataset) and data.outcome.batches is not None
            values -= self.batch_effects[:, data.outcome.batches[rows]]
        return values

    def transform(self, data: Measurements, genes: Ints, rows: Ints) -> Inputs:
        """Preprocess these samples. `genes` says where `data` has the fitted genes."""
        values = self.normalized(data, genes, rows)
        np.copyto(values, self.fill[:, None], where=np.isnan(values))
        values -= self.mean[:, None]
        values /= self.deviation[:, None]
        return Inputs(values, self.encode(data, rows))

    def encode(self, data: Measurements, rows: Ints) -> Floats | None:
        coding = self.covariate_coding
        return coding.transform(data.covariates, rows) if coding.terms else None

    def aligned(self, values: Floats, mean: Floats, deviation: Floats) -> Self:
        """Return the steps that first give a cohort's normalised `values` these moments."""
        own_mean, own_deviation = moments(values)
        # A gene that does not vary in this cohort says nothing, so it is 0 in every sample.
        varies = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
        stretch = np.where(varies, own_deviation / deviation, 0)
        return replace(
            self,
            fill=own_mean + (self.fill - mean) * stretch,
            mean=own_mean + (self.mean - mean) * stretch,
            deviation=np.where(varies, self.deviation * stretch, np.inf),
        )


@dataclass(frozen=True)
class Preprocessed:
    """A run's search rows in the usable genes, which are those that vary among these rows."""

    values: Floats
    columns: Ints
    """Each usable gene's place in the dataset."""
    preprocessing: Preprocessing
    dataset: Dataset
    rows: Ints
    corrected: Dataset
    """The dataset after the corrections for confounding by depth and by missing values."""
    detection: Detection

    @property
    def added(self) -> list[Decision]:
        """The corrections that these search rows led to."""
        return [
            *self.corrected.decisions[len(self.dataset.decisions) :],
            *self.detection.decisions(),
        ]

    @cached_property
    def steps(self) -> list[Code]:
        """The corrections, references and imputations that these search rows led to."""
        with_gaps = np.intersect1d(self.corrected.genes_with_gaps, self.columns)
        at_limit = self.detection.at_limit[with_gaps]
        filled = {Code.GAPS_FILLED_AT_LIMIT: at_limit.any(), Code.GAPS_IMPUTED: not at_limit.all()}
        decisions = self.added + reference_decisions(self.preprocessing.normalization, self.dataset)
        return [decision.code for decision in decisions] + [code for code in filled if filled[code]]

    @cached_property
    def scale_genes(self) -> Ints:
        """The usable genes by which the scale of another cohort is judged."""
        return scale_genes(self.values, self.dataset.outcome.take(self.rows).strata)

    def scale_of(self, genes: Ints) -> TrainingScale:
        return TrainingScale.fit(
            self._normalized(genes), self.dataset.outcome.take(self.rows).strata
        )

    def is_another_scale(self, cohort: Measurements) -> bool:
        """Judge an experiment's external cohort. One that is too small to align is refused."""
        normalization, genes = self.preprocessing.normalization.for_file(cohort), self.scale_genes
        values = normalization.apply(cohort, self.columns[genes], np.arange(cohort.n_samples))
        if not normalization.is_negated and self.scale_of(genes).holds(values, len(self.rows)):
            return False
        if cohort.n_samples < SMALLEST_COHORT:
            raise InputError(
                f"{cohort.name} is on another scale than the training data, and "
                f"{count(cohort.n_samples, 'sample')} cannot be standardised as a cohort. Give "
                f"{SMALLEST_COHORT} or more, or process them as the training samples were."
            )
        return True

    def heldout(self, genes: Ints, rows: Ints) -> Inputs:
        """Preprocess some usable genes in other rows of the dataset."""
        return self.preprocessing.take(genes).transform(self.corrected, self.columns[genes], rows)

    def external(self, genes: Ints, cohort: Measurements, *, align: bool = False) -> Inputs:
        """Preprocess some usable genes in a cohort that has the dataset's genes."""
        normalization = self.preprocessing.normalization.for_file(cohort)
        own = replace(self.preprocessing.take(genes).for_new_data(), normalization=normalization)
        columns, rows = self.columns[genes], np.arange(cohort.n_samples)
        if align:
            values = normalization.apply(cohort, columns, rows)
            own = own.aligned(values, *moments(self._normalized(genes)))
        return own.transform(cohort, columns, rows)

    def _normalized(self, genes: Ints) -> Floats:
        own = self.preprocessing.take(genes)
        return own.normalized(self.corrected, self.columns[genes], self.rows)


class Preprocess(Settings):
    normalize: Normalize = "auto"
    impute: Literal["median", "mean"] = "median"
    scale: Literal["standard", "minmax", "none"] = "standard"

    def decisions(self, dataset: Dataset, *, is_trained_on: bool = True) -> list[Decision]:
        """Return all that is done to the dataset, in reading it and in fitting to all its rows."""
        decisions = [*guessed_normalization(self.normalize, dataset), *dataset.decisions]
        if not is_trained_on:
            return decisions
        is_counts = chosen_method(self.normalize, dataset) == "counts"
        rows = np.arange(dataset.n_samples)
        if dataset.reference_genes:
            decisions += reference_decisions(self.normalization(dataset, rows), dataset)
        detection = fit_detection(dataset, rows)
        decisions += detection.decisions()
        decisions += corrections(dataset, rows, detection.at_limit, is_counts=is_counts)
        if names := [f"{name} ({reason})" for name, reason in dataset.left_out.items()]:
            more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
            text = f"not used as genes: {', '.join(names[:_NAMED])}{more}."
            decisions.append(Decision(Code.COLUMNS_EXCLUDED, text, "include", len(names)))
        return decisions + reader_of(dataset.outcome.task).model_decisions(dataset.outcome)

    def normalization(
        self, dataset: Dataset, rows: Ints, corrected: Dataset | None = None
    ) -> Normalization:
        """Fit the normalisation to these rows. `corrected` has the counts after any thinning."""
        corrected = corrected or dataset
        plain = fit_normalization(self.normalize, dataset, rows, corrected.library_sizes)
        return with_references(plain, corrected, rows)

    def fit(self, dataset: Dataset, rows: Ints) -> Preprocessed:
        method = chosen_method(self.normalize, dataset)
        detection = fit_detection(dataset, rows)
        corrected = without_confounding(
            dataset.for_training(rows), rows, detection.at_limit, is_counts=method == "counts"
        )
        normalization = self.normalization(dataset, rows, corrected)
        excluded = detection.excluded.copy()
        excluded[normalization.reference_rows(dataset)] = True
        out = np.empty((dataset.n_features, len(rows)))
        parts, effects, batches = [], [], dataset.outcome.batches
        kept = 0
        step = max(_BLOCK // len(rows), 16)
        for start in range(0, len(out), step):
            genes = slice(start, start + step)
            block = np.ascontiguousarray(normalization.apply(corrected, genes, rows).T)
            low, high = np.fmin.reduce(block), np.fmax.reduce(block)
            varies = low < high
            if batches is not None:
                effects.append(batch_effects(block, batches[rows], batches.max() + 1))
                block -= effects[-1].T[batches[rows]]
                rounding = _ROUNDING * np.fmax(high, -low)
                low, high = np.fmin.reduce(block), np.fmax.reduce(block)
                varies = high - low > rounding
            varies &= ~excluded[genes]
            usable = np.flatnonzero(varies & normalization.measurable(corrected, genes, rows))
            if len(usable) < len(low):
                block, low, high = block.take(usable, axis=1), low[usable], high[usable]
            fill = self._fill(block)
            if dataset.assay and (side := dataset.assay.undetected):
                fill = np.where(detection.at_limit[genes][usable], limits(block, side), fill)
            np.copyto(block, fill, where=np.isnan(block))
            offset, unit = self._scaling(block, low, high)
            block -= offset
            block /= unit
            out[kept : kept + len(usable)] = block.T
            kept += len(usable)
            parts.append((start + usable, fill, offset, unit))
        columns, fill, offset, unit = map(np.concatenate, zip(*parts, strict=True))
        removed = np.concatenate(effects)[columns] if effects else None
        coding = CovariateEncoder.fit(dataset.covariates, rows)
        preprocessing = Preprocessing(normalization, fill, offset, unit, coding, removed)
        return Preprocessed(out[:kept], columns, preprocessing, dataset, rows, corrected, detection)

    def _fill(self, block: Floats) -> Floats:
        if self.impute == "mean":
            return np.asarray(np.nanmean(block, axis=0))
        ordered = np.sort(np.ascontiguousarray(block.T))  # Far quicker than nanmedian.
        present = len(block) - np.isnan(block).sum(axis=0)
        genes = np.arange(len(ordered))
        return np.asarray((ordered[genes, (present - 1) // 2] + ordered[genes, present // 2]) / 2)

    def _scaling(self, block: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        if self.scale == "standard":
            # The squares of tiny values underflow. Scaling by a power of two changes no digit.
            size = np.ldexp(1.0, np.frexp(high - low)[1])
            return block.mean(axis=0), (block / size).std(axis=0, ddof=1) * size
        if self.scale == "minmax":
            return block.min(axis=0), np.ptp(block, axis=0)  # A fill may lie beyond the values.
        return np.zeros(len(low)), np.ones(len(low))
