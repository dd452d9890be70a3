"""The values of one file's samples, with or without an outcome."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from metafs_cli.core.arrays import Floats, Ints
from metafs_cli.core.decisions import Decision
from metafs_cli.data.assay import Assay
from metafs_cli.data.covariates import Covariates, take_covariates
from metafs_cli.data.scale import Scale, scale_of, some_genes

_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class Measurements:
    name: str
    values: Floats
    """The raw values, with genes in rows. They are C-contiguous, and finite or NaN."""
    genes: list[str]
    """The genes' names, which are all different."""
    samples: list[str]
    file_values: Floats | None = field(default=None, kw_only=True)
    """All of the file's genes, if `values` has only some. Library sizes and ranks need them."""
    library_sizes: Floats | None = field(default=None, kw_only=True)
    """The library sizes after thinning, or None if the counts were not thinned."""
    aliases: dict[str, list[str]] = field(default_factory=dict, kw_only=True)
    """The genes' other names in the file, by kind, such as `symbol`. A lacking name is ''."""
    matches: dict[str, int] = field(default_factory=dict, kw_only=True)
    """If genes were looked for in this file, how many were found by each route."""
    lacking: tuple[str, ...] = field(default=(), kw_only=True)
    """The genes of a model that were not found in this file. Their values are missing."""
    levels: dict[str, list[str]] = field(default_factory=dict, kw_only=True)
    """The features that were text, each with the words that its numbers stand for."""
    has_genes: bool = field(default=True, kw_only=True)
    """False where the features are something else, such as pixels or votes."""
    missing_values: list[str] | None = field(default=None, kw_only=True)
    """The user's codes for a missing value, or None if they were guessed."""
    scale_doubt: str | None = field(default=None, kw_only=True)
    """What to ask the user, if the values leave the choice of normalisation open."""
    assay: Assay | None = field(default=None, kw_only=True)
    """What the file's layout says about the values, if it is a known one."""
    is_ct: bool | None = field(default=None, kw_only=True)
    """Whether higher values mean less, if the layout or the user has said so."""
    is_standardised: bool = field(default=False, kw_only=True)
    """Whether the values are no longer raw, so that they must not be normalised again."""
    covariates: Covariates = field(default_factory=dict, kw_only=True)
    outcome_columns: tuple[str, ...] = field(default=(), kw_only=True)
    left_out: dict[str, str] = field(default_factory=dict, kw_only=True)
    """Columns that are not genes, each with the reason."""
    decisions: tuple[Decision, ...] = field(default=(), kw_only=True)
    """What was guessed or changed while the data were read."""

    @property
    def n_features(self) -> int:
        return len(self.values)

    @property
    def n_samples(self) -> int:
        return len(self.samples)

    def all_values(self) -> Floats:
        return self.values if self.file_values is None else self.file_values

    @cached_property
    def scale(self) -> Scale:
        return self.declared_scale or (scale_of(self.all_values()) if self.has_genes else "other")

    @property
    def declared_scale(self) -> Scale | None:
        return self.assay.scale if self.assay else None

    @cached_property
    def totals(self) -> Floats:
        """Each sample's sum over all of the file's genes: for counts, its library size."""
        if self.library_sizes is not None:
            return self.library_sizes
        values = self.all_values()
        return np.asarray(values.sum(axis=0, where=~np.isnan(values)))

    @cached_property
    def sizes(self) -> Floats:
        """Each sample's mean absolute value, over some thousands of the file's genes."""
        values = some_genes(self.all_values(), 5000)
        sums, counts = np.zeros((2, self.n_samples))
        for block in np.array_split(values, values.size // _BLOCK_CELLS + 1):
            present = ~np.isnan(block)
            sums += np.abs(block).sum(axis=0, where=present)
            counts += present.sum(axis=0)
        return np.asarray(sums / np.maximum(counts, 1))

    @cached_property
    def genes_with_gaps(self) -> Ints:
        return np.flatnonzero(np.isnan(self.values.sum(axis=1)))

    @cached_property
    def normal_scores(self) -> Floats:
        """The candidates' ranks among all of a sample's genes, as normal quantiles."""
        from scipy.special import ndtri

        scores = np.full_like(self.values, np.nan)
        for sample, column in enumerate(self.all_values().T):
            ordered, own = np.sort(column[~np.isnan(column)]), self.values[:, sample]
            order = np.argsort(own)[: np.count_nonzero(~np.isnan(own))]
            below, to = (np.searchsorted(ordered, own[order], side) for side in ("left", "right"))
            scores[order, sample] = ndtri((below + to) / (2 * len(ordered)))
        return scores

    def take_samples(self, rows: Ints) -> Self:
        return replace(
            self,
            values=self.values.take(rows, axis=1),
            file_values=None if self.file_values is None else self.file_values.take(rows, axis=1),
            samples=[self.samples[row] for row in rows],
            covariates=take_covariates(self.covariates, rows),
        )

    def recording(self, *decisions: Decision) -> Self:
        return replace(self, decisions=(*self.decisions, *decisions)) if decisions else self
